"""Debugs a script with the real redis-cli --ldb, and compares the screen with Redis's."""

import subprocess
from pathlib import Path

from server import Server
from transfer import OPTIONS, Mismatch, problems_of, run

SCRIPT = """\
local function double(n)
  return n * 2
end
local count = redis.call('INCRBY', KEYS[1], ARGV[1])
local items = {count, 'a\\n', {b = double(count)}}
redis.debug(items)
redis.breakpoint()
return redis.call('MGET', KEYS[1], 'missing')
"""
TOUR = (
    *("step", "next", "print count", "list", "whole", "break 2", "break", "continue", "trace"),
    *("print", "print KEYS", "break 0", "eval 'x' .. 1 + 1", "redis strlen hits", "maxlen 99"),
    *("continue", "step"),
)
ABORT = ("step", "step", "abort")
RESTART = ("step", "step", "restart", "step", "step", "abort")


def sit(program: Path, cli: Path, option: str, commands) -> tuple:
    """Returns the screen, and the value that is left."""
    with Server(program, *OPTIONS) as server, server.connect() as connection:
        script = Path(server.folder.name, "script.lua")
        script.write_text(SCRIPT)
        arguments = ["-p", str(server.port), "--no-raw", option, "--eval", script, "hits", ",", "5"]
        screen = subprocess.run(
            [cli, *arguments],
            input="\n".join(commands) + "\n",
            env={"REDISCLI_HISTFILE": "/dev/null"},
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        return screen.stdout, run(connection, "GET", "hits")


def compare(shrike: Path, redis: Path, cli: Path, option: str, commands):
    ours, theirs = (sit(program, cli, option, commands) for program in (shrike, redis))
    if ours != theirs or "session ended" not in ours[0]:
        raise Mismatch("Shrike:\n{}\nLeft: {}\n\nRedis:\n{}\nLeft: {}".format(*ours, *theirs))


def check_debugger(shrike: Path, peers: dict):
    """Yields each check's name and its problems. Redis 8.8's own redis-cli crashes at a restart."""
    sittings = (
        ("tour", "redis", TOUR),
        ("abort", "redis", ABORT),
        ("restart", "redis-7.0", RESTART),
    )
    for option in ("--ldb", "--ldb-sync-mode"):
        for name, maker, commands in sittings:
            if peers[maker]:
                cli = peers[maker].with_name("redis-cli")
                problems = problems_of(compare, shrike, peers["redis"], cli, option, commands)
                yield f"redis-cli {option}: {name}", problems
