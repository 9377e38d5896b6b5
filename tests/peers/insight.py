"""Compares what the two servers say of themselves: INFO's fields, GETKEYS and MONITOR's lines."""

from __future__ import annotations

import fnmatch
import re
from pathlib import Path

from draw import Draw
from generators import GENERATORS
from resp import Connection
from server import Server
from steps import Command

PAGE = "docs/compatibility.md"
COMMANDS_OF_EACH_KIND = 12
# They would wait, or change what the connection is sent.
UNMONITORED = {"blocking", "pubsub", "connection", "transaction", "admin"}


def field_names(server: Server) -> set[str]:
    """As "Section/name". Each server has used the same commands by then."""
    with server.connect() as connection:
        connection.pipeline(["FLUSHALL"], ["CONFIG", "RESETSTAT"], ["SET", "a", "b"], ["LPOP", "a"])
        lines = connection.call("INFO", "everything").value.decode().splitlines()
    names, section = set(), ""
    for line in filter(None, lines):
        if line.startswith("# "):
            section = line[2:]
        else:
            names.add(f"{section}/{line.partition(':')[0]}")
    return names


def listed_as_absent() -> list[str]:
    """Glob patterns."""
    text = (Path(__file__).resolve().parents[2] / PAGE).read_text()
    table = re.search(r"^\| Absent \|.*?\n\n", text, re.M | re.S)[0]
    return [
        name for row in table.splitlines() for name in re.findall(r"`(.+?)`", row.split(" | ")[0])
    ]


def check_info_fields(shrike: Server, redis: Server) -> list[str]:
    ours, theirs = field_names(shrike), field_names(redis)
    listed = {
        name for absent in listed_as_absent() for name in fnmatch.filter(theirs, f"*/{absent}")
    }
    groups = {
        f"Neither in INFO nor listed as absent in {PAGE}": theirs - ours - listed,
        "Listed as absent, but in INFO": listed & ours,
    }
    return [f"{title}: {', '.join(sorted(names))}" for title, names in groups.items() if names]


def generated(reference: Connection, seed: int, names) -> list[Command]:
    """Commands of each of these names, valid and not."""
    steps = []
    for generator in (g for g in GENERATORS if g.name in names):
        draw = Draw(f"{seed} {generator.name}", reference, 0)
        steps += (generator.make(draw) for _ in range(COMMANDS_OF_EACH_KIND))
    return [step for step in steps if isinstance(step, Command)]


def difference(step: Command, ours, theirs) -> str:
    return f"{step!s:.1000}\n\nShrike: {ours!s:.1000}\nRedis:  {theirs!s:.1000}"


def is_miscounted(reference: Connection, step: Command) -> bool:
    """Redis guesses at the keys after a count such as `1.0`, though the command refuses it."""
    replies = reference.pipeline(["MULTI"], step.words, ["EXEC"])
    return (
        re.search("not an integer|numkeys|Number of keys|Bad number", str(replies[-1])) is not None
    )


def check_getkeys(shrike: Server, redis: Server, seed: int, table: dict) -> list[str]:
    problems = {}
    with shrike.connect() as ours, redis.connect() as theirs:
        for step in generated(theirs, seed, table):
            for subcommand in (b"GETKEYS", b"GETKEYSANDFLAGS"):
                question = Command((b"COMMAND", subcommand, *step.words))
                replies = question.run(ours), question.run(theirs)
                if replies[0] != replies[1] and not is_miscounted(theirs, step):
                    problems.setdefault(step.name, difference(question, *replies))
    return list(problems.values())


def monitored(connection: Connection, step: Command) -> list[bytes]:
    """The lines that a command causes, without their times and ports."""
    monitor = connection.companion("monitor")
    connection.pipeline(step.words, ["ECHO", "the end"])
    lines = []
    while not (line := monitor.read().value).endswith(b'"ECHO" "the end"'):
        lines.append(re.sub(rb"^\S+ (\[\d+ [^:\]]+)\S*", rb"\1", line))
    return lines


def check_monitor(shrike: Server, redis: Server, seed: int, table: dict) -> list[str]:
    unwanted = {f"@{category}".encode() for category in UNMONITORED}
    names = {name for name, facts in table.items() if not unwanted & set(facts["categories"])}
    problems = {}
    with shrike.connect() as ours, redis.connect() as theirs:
        steps = generated(theirs, seed, names)[::4]
        for connection in (ours, theirs):
            connection.call("FLUSHALL")
            connection.companion("monitor").call("MONITOR")
        for step in steps:
            lines = monitored(ours, step), monitored(theirs, step)
            if lines[0] != lines[1]:
                problems.setdefault(step.name, difference(step, *lines))
    return list(problems.values())
