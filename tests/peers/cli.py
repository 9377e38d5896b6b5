"""Runs `shrike cli` and the real redis-cli against one real Redis, and compares their stdout."""

import json
import random
import re
import subprocess
from pathlib import Path

from nodes import Cluster
from resp import TIMEOUT_SECONDS
from server import Server
from transfer import Mismatch, problems_of

FORMATS = ("--no-raw", "--raw", "--csv", "--json", "--quoted-json")
SCRIPT = b"""\
SET k "a b\\x00\\xff"
3 INCR n

GET k
HSET h f v
HGETALL h
ZADD z 1.5 m
ZRANGE z 0 -1 WITHSCORES
XADD x 1-1 f v
XINFO GROUPS x
XREAD STREAMS x 0
INFO cluster
CLUSTER NODES
nonsense 'a b'
MULTI
SELECT 1
GET k
EXEC
SUBSCRIBE a b
PSUBSCRIBE c
PING
UNSUBSCRIBE a b
PUNSUBSCRIBE
UNSUBSCRIBE
COMMAND DOCS getex
quit
PING
"""
TRACKING = b"CLIENT TRACKING on\nGET k\nSET k 1\nPING\nGET k\nFLUSHALL\nPING\n"
DATA = b'SET a hello\nSET "b\\x01 c" 1234567\nRPUSH l 1 2 3\nHSET h f v\nSADD s 1 2\nXADD x 1 f v\n'
CALLS = (
    (["-r", "3", "-d", ",", "-D", ";", "EVAL", "return {1, {2, 3}}", "0"], b""),
    (["-x", "ECHO"], b"a\0b\n"),
    (["-X", "tag", "ECHO", "tag"], b"a\r\n"),
    (["--quoted-input", "ECHO", '"a\\x00"'], b""),
    (["-e", "GET"], b""),
    (["--name", "ada", "-n", "2", "CLIENT", "GETNAME"], b""),
    (["--eval", "/dev/stdin", "a", "b", ",", "c", ",", "d"], b"return {KEYS, #KEYS, ARGV}"),
    (["--pipe"], b"SET k v\r\nINCR k\r\n*1\r\n$4\r\nPING\r\n"),
    (["-3", "--show-pushes", "yes"], TRACKING),
    (["-3", "--show-pushes", "yes", "--no-raw"], TRACKING),
    (["--scan"], b""),
    (["--scan", "--no-raw", "--quoted-pattern", '"b\\x01*"'], b""),
)
DEBUGGED = "local n = redis.call('INCR', KEYS[1])\nredis.debug({n})\nreturn {n, 'a'}\n"


def lua_string(draw: random.Random, alphabet) -> str:
    return '"' + "".join(f"\\{draw.choice(alphabet):03}" for _ in range(draw.randrange(6))) + '"'


def lua_value(draw: random.Random, depth: int = 0) -> str:
    """Text that is printed unquoted stays printable, since redis-cli does not escape it."""
    kind = draw.randrange(12 if depth < 4 else 7)
    text = lua_string(draw, range(32, 127))
    scalars = (
        lua_string(draw, range(256)),
        str(draw.randint(-1000, 1000)),
        draw.choice(("true", "false")),
        f"{{double={draw.choice(('1.5', '-2', '1e100', '1/0'))}}}",
        f"{{ok={text}}}",
        f"{{err='ERR ' .. {text} .. '.'}}",
        f"{{verbatim_string={{format='txt', string={text}}}}}",
    )
    if kind < len(scalars):
        return scalars[kind]
    if kind == 7:
        return f"{{set={{[{draw.choice(scalars[:2])}]=true}}}}"
    items = [
        lua_value(draw, depth + 1) for _ in range(draw.choice((0, 1, 1, 2, 3, 11 - 2 * depth)))
    ]
    if kind < 10:
        return f"{{{','.join(items)}}}"
    return f"{{map={{{','.join(f'[{i + 1}]={item}' for i, item in enumerate(items))}}}}}"


def random_replies(seed: int) -> bytes:
    draw = random.Random(seed)
    scripts = (f"redis.setresp(3); return {lua_value(draw)}" for _ in range(150))
    return "".join(f"EVAL {json.dumps(script)} 0\n" for script in scripts).encode()


def output(cli: list, port: int, arguments: list, text: bytes) -> bytes:
    command = [*cli, "-p", str(port), *arguments]
    return subprocess.run(
        command, input=text, capture_output=True, timeout=TIMEOUT_SECONDS, check=False, env={}
    ).stdout


def like_redis(text: bytes) -> bytes:
    """Its --quoted-json leaves a string's own quotes unescaped."""
    return text.replace(rb"\\\"", rb'\\"')


def summary(report: bytes) -> bytes:
    """redis-cli lists the types in an order that differs from run to run."""
    return b"\n".join(sorted(report.partition(b"-------- summary")[2].split(b"\n")))


def compare(clis: list, port: int, arguments: list, text: bytes = b"", tidy=bytes, data=DATA):
    outputs = []
    for cli in clis:
        output(clis[1], port, [], b"FLUSHALL\n" + data)
        outputs.append(tidy(output(cli, port, arguments, text)).split(b"\n"))
    if outputs[1] == [b""] and "-e" not in arguments:
        raise Mismatch(f"{arguments}: redis-cli has printed nothing")
    for number, (ours, theirs) in enumerate(zip(*([*lines, None] for lines in outputs))):
        if ours != theirs:
            raise Mismatch(f"{arguments}, line {number + 1}:\nShrike: {ours}\nRedis:  {theirs}")


def compare_formats(clis: list, port: int, seed: int):
    for flag in FORMATS:
        for protocol in ("-2", "-3"):
            compare(clis, port, [flag, protocol], SCRIPT, data=b"")
            compare(clis, port, [flag, protocol], random_replies(seed), tidy=like_redis)


def compare_modes(clis: list, server: Server):
    for arguments, text in CALLS:
        compare(clis, server.port, arguments, text)
    for flag in ("--bigkeys", "--memkeys", "--hotkeys"):
        compare(clis, server.port, [flag], tidy=summary)
    compare(clis, server.port, ["--latency", "-i", "0.05"], tidy=lambda o: re.sub(rb"\d+", b"0", o))
    script = Path(server.folder.name, "script.lua")
    script.write_text(DEBUGGED)
    for flag in ("--ldb", "--ldb-sync-mode"):
        steps = b"step\nprint\neval 1 +  1\nlist\ncontinue\nGET n\n"
        compare(clis, server.port, ["--no-raw", flag, "--eval", script, "n"], steps)


def compare_redirects(clis: list, redis: Path):
    with Cluster(clis[1][0]) as cluster:
        port = cluster.create(redis, redis, redis)[0].port
        compare(clis, port, ["-c"], b"GET foo\nGET bar\nGET c\nGET c\n", data=b"")
        compare(clis, port, ["-c", "GET", "foo"], tidy=lambda text: b"=" + text, data=b"")


def check_cli(shrike: Path, redis: Path, seed: int):
    """Yields each check's name and its problems."""
    clis = [[shrike, "cli"], [redis.with_name("redis-cli")]]
    with Server(redis, "--maxmemory-policy", "allkeys-lfu") as server:
        server.start()
        yield "shrike cli: formats", problems_of(compare_formats, clis, server.port, seed)
        yield "shrike cli: flags and modes", problems_of(compare_modes, clis, server)
    yield "shrike cli: redirects", problems_of(compare_redirects, clis, redis)
