"""Plays scenarios on a Shrike that keeps a log, and checks that a second Shrike and a Redis, each
started from that log, hold the same data as the first."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import re
import shutil
import time
from pathlib import Path

from contents import LIBRARY_READER, VALUE_READERS, final_checks
from differential import Comparison, Difference, choose_generators, configure
from draw import Draw
from effects import vary
from manners import ask_ignoring
from resp import Connection, Reply, to_bytes
from server import Server
from steps import Command

OPTIONS = ("--appendonly", "yes", "--appendfsync", "no", "--enable-debug-command", "yes")
OPTIONS += ("--hz", "500")
SHORTEST_LIVES_MS = 30
SETTLING_SECONDS = 5
WAITS_FOR_EXPIRY = {"DBSIZE"}
FAMILIES_THAT_WRITE_NOTHING = {"connection", "protocol", "pubsub"}

ask_for_stream = ask_ignoring("radix-tree-keys", "radix-tree-nodes", "seen-time", "active-time")
READERS = VALUE_READERS | {
    b"stream": lambda key: dataclasses.replace(VALUE_READERS[b"stream"](key), ask=ask_for_stream)
}


class HurriedDraw(Draw):
    """Nothing is compared until the end, so many deadlines may come in mid-scenario."""

    def lifetime(self, unit_ms: int):
        if unit_ms == 1 and self.chance(0.6):
            return self.randint(1, SHORTEST_LIVES_MS)
        return super().lifetime(unit_ms)


def words(*arguments) -> Command:
    return Command(tuple(map(to_bytes, arguments)), name=arguments[0])


def hide_fields(draw: Draw):
    """Makes so many fields due at once that the next several commands meet some that are hidden."""
    fields = [*draw.members, *(f"m{i}" for i in range(2500))]
    key = draw.key_of("hash")
    yield words("HSET", key, *(word for field in fields for word in (field, 7)))
    spared = draw.among(0, 1, 5)
    yield words("HPEXPIRE", key, 1, "FIELDS", len(fields) - spared, *fields[spared:])
    yield words("DEBUG", "SLEEP", 0.002)


def makes_producers_forget(step) -> bool:
    """Redis refuses a logged message whose name was used before, even if that had expired."""
    return (b"IDMP-DURATION", b"1") in zip(map(bytes.upper, step.words), step.words[1:])


def wait_until_loaded(connection: Connection):
    while connection.call("PING").value.startswith(b"LOADING"):
        time.sleep(0.002)


def wait_until_quiet(server: Server):
    """Until neither a rewrite nor a client that was left waiting can change the log."""
    busy = re.compile(rb"aof_rewrite_(in_progress|scheduled):1|connected_clients:(?!1\r)")
    with server.connect() as connection:
        connection.call("CONFIG", "SET", "rdb-key-save-delay", 0)
        while busy.search(connection.call("INFO").value):
            time.sleep(0.002)


def copy_log(original: Server, copy: Server):
    source, destination = (Path(server.folder.name, "appendonlydir") for server in (original, copy))
    destination.mkdir()
    for path in source.iterdir():
        with contextlib.suppress(FileNotFoundError):  # what a rewrite has replaced goes meanwhile
            shutil.copy(path, destination)


def difference_in_data(live: Connection, copy: Connection, is_shrike: bool):
    """Returns the commands that show one and their two replies, or None."""
    digest = words("DEBUG", "FULL-DIGEST")
    if is_shrike and all(check.run(live) == check.run(copy) for check in (digest, LIBRARY_READER)):
        return None
    # Each check must run before the next is made, since that goes by the selected database.
    for checks in itertools.chain(final_checks(live, READERS), [[digest]] if is_shrike else []):
        for check in checks:
            ours, theirs = check.run(live), check.run(copy)
        if ours != theirs:
            return checks, ours, theirs
    return None


class Replay(Comparison):
    """Its servers are programs, which are started afresh for each play."""

    def __init__(self, shrike: Path, redis: Path):
        super().__init__(shrike, redis, resp=2, observed_share=0)

    def try_scenario(self, seed: str, family: str, without: set[str]) -> Difference | None:
        def make_steps(reference):
            draw = HurriedDraw(seed, reference, self.observed_share)
            yield from (configure({name: limit}) for name, limit in draw.limits.items())
            yield words("DEBUG", "SET-ACTIVE-EXPIRE", draw.among(0, 1))
            for generator in choose_generators(draw, family, without | WAITS_FOR_EXPIRY):
                if family == "hashes" and draw.chance(0.02):
                    yield from hide_fields(draw)
                if draw.chance(0.01):
                    yield words("BGREWRITEAOF")
                step = generator.make(draw)
                if not makes_producers_forget(step):
                    yield vary(step, draw)

        return self.play(make_steps)

    def play(self, make_steps) -> Difference | None:
        with Server(self.shrike, *OPTIONS) as server:
            played = []
            with server.connect() as live:
                wait_until_loaded(live)
                # A rewrite stands still to the end, so all later changes must pass the write gate.
                live.call("CONFIG", "SET", "rdb-key-save-delay", 2_000_000_000)
                for step in make_steps(live):
                    played.append(step)
                    step.run(live)
            wait_until_quiet(server)
            for program in (self.shrike, self.redis):
                if found := self.compare_copy(server, program):
                    return Difference(played, *found)
        return None

    def compare_copy(self, original: Server, program: Path):
        with Server(program, *OPTIONS) as copy, original.connect() as live:
            copy_log(original, copy)
            self.last_log = f"The copy is {program.name}."
            with copy.connect() as connection:
                wait_until_loaded(connection)
                live.call("DEBUG", "SET-ACTIVE-EXPIRE", 1)
                # Each server removes what is due in its own time.
                deadline = time.monotonic() + SETTLING_SECONDS
                while found := difference_in_data(live, connection, program == self.shrike):
                    if time.monotonic() > deadline:
                        return found
                    time.sleep(0.01)
            # Redis goes on past a logged command that fails.
            if "CRITICAL" in copy.log():
                return [], Reply("", b"no error"), Reply("", copy.log().encode()[-900:])
        return None

    def describe(self, difference: Difference) -> str:
        lines = [*map(str, [*difference.steps, *difference.checks]), ""]
        lines += [f"Live: {difference.ours!s:.1000}", f"Copy: {difference.theirs!s:.1000}"]
        return "\n".join([*lines, self.last_log])
