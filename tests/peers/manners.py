"""Ways to ask and to agree, for the commands whose replies need not be the same bytes."""

from __future__ import annotations

import select
from collections import Counter
from typing import Callable

from resp import Connection, Reply, encode

# Absolute deadlines are drawn from here, early in 2100. Relative ones never land in this range.
FIXED_DEADLINES_MS = range(4_102_444_800_000, 4_102_445_800_000)
# An integer above this, in a reply that may hold times, is one.
EARLIEST_INSTANT_MS = 10**12


def items(reply: Reply) -> tuple[Reply, ...]:
    return reply.value if isinstance(reply.value, tuple) else ()


def pairs(reply: Reply) -> list[tuple[Reply, ...]]:
    """Of a map, of a flat array, or of an array of pairs."""
    flat = items(reply)
    if flat and items(flat[0]):
        return [pair.value for pair in flat]
    return [flat[i : i + 2] for i in range(0, len(flat), 2)]


# ---- Ways to ask. Each is run on both servers, and returns what is to be compared.


def tidied(tidy: Callable[[Reply], Reply]):
    """Makes a way to ask of a function that tidies the reply. It also serves inside MULTI."""

    def ask(connection: Connection, words) -> Reply:
        return tidy(connection.call(*words))

    ask.tidy = tidy
    return ask


def unobservable(ask):
    """Marks a way to ask whose effects vary, as with the number of calls that it makes."""
    ask.is_observable = False
    return ask


@tidied
def ask_once(reply: Reply) -> Reply:
    return reply


@tidied
def ask_unordered(reply: Reply) -> Reply:
    return Reply(reply.kind, tuple(sorted(reply.value))) if items(reply) else reply


@tidied
def ask_unordered_pairs(reply: Reply) -> Reply:
    if not items(reply) or items(reply.value[0]):
        return ask_unordered.tidy(reply)
    return Reply(reply.kind, tuple(item for pair in sorted(pairs(reply)) for item in pair))


def ask_ignoring(*fields: str):
    """Compares only the type of what follows these names, at any depth."""
    names = {field.encode() for field in fields}

    def tidy(reply: Reply) -> Reply:
        if not items(reply):
            return reply
        inner = (
            Reply(item.kind, b"?") if i % 2 and reply.value[i - 1].value in names else tidy(item)
            for i, item in enumerate(reply.value)
        )
        return Reply(reply.kind, tuple(inner))

    return tidied(tidy)


def ask_whole_scan(cursor_at: int, in_pairs: Callable = lambda _words: False):
    """Follows the cursor to its end. The order and the repeats of what it finds are unspecified."""

    @unobservable
    def ask(connection: Connection, words) -> Reply:
        found = set()
        reply = connection.call(*words)
        while reply.kind == "*":
            cursor, page = reply.value
            found.update(pairs(page) if in_pairs(words) else zip(page.value))
            if cursor.value == b"0":
                whole = tuple(item for group in sorted(found) for item in group)
                return Reply("*", (cursor, Reply(page.kind, whole)))
            reply = connection.call(*words[:cursor_at], cursor.value, *words[cursor_at + 1 :])
        return reply

    return ask


def ask_sample(population: Callable, in_pairs: Callable = lambda _words: False, settle=None):
    """For `COMMAND key [count ...]`, which picks at random. A fair pick is reduced to its shape.

    `population(connection, key)` returns what may be picked: replies, or tuples of two.
    `settle(connection, key, picked, everything)` makes the data the same whatever was picked.
    """

    def shape(reply: Reply) -> Reply:
        inner = tuple(map(shape, items(reply)))
        return Reply(reply.kind, inner if isinstance(reply.value, tuple) else b"(picked)")

    def ask(connection: Connection, words) -> Reply:
        if len(words) < 2:
            return connection.call(*words)
        everything = [e if type(e) is tuple else (e,) for e in population(connection, words[1])]
        reply = connection.call(*words)
        if reply.kind in "-_" or reply.value in (None, ()):
            return reply
        picked = pairs(reply) if in_pairs(words) else list(zip(items(reply) or [reply]))
        allowed = Counter(entry[: len(picked[0])] for entry in everything)
        may_repeat = len(words) > 2 and words[2].startswith(b"-")
        if Counter(set(picked) if may_repeat else picked) - allowed:
            return reply
        if settle:
            names = ([entry[0].value for entry in group] for group in (picked, everything))
            settle(connection, words[1], *names)
        return shape(reply)

    return ask


def ask_without_waiting(connection: Connection, words) -> Reply:
    """For a command that may block: the wait is ended as if its time were up."""
    identity = connection.call("CLIENT", "ID").value
    connection.socket.sendall(encode(words))
    while not select.select([connection.socket], [], [], 0.001)[0]:
        connection.companion("helper").call("CLIENT", "UNBLOCK", identity)
    return connection.read()


ask_without_waiting.tidy = ask_once.tidy  # Nothing blocks inside MULTI.

# ---- Ways to agree. `slack_ms` bounds how far apart the two servers read their clocks.


def equal(ours: Reply, theirs: Reply, _slack_ms: int) -> bool:
    return ours == theirs


def same_kind(ours: Reply, theirs: Reply, _slack_ms: int) -> bool:
    """For replies that depend on the server's insides, or are in its own words."""
    return ours == theirs or (ours.kind == theirs.kind and ours.kind != "-")


def same_time(unit_ms: int, least: int = 0):
    """Integers from `least` up, at any depth, agree within the slack; fixed deadlines exactly."""

    def agree(ours: Reply, theirs: Reply, slack_ms: int) -> bool:
        if ours == theirs or ours.kind != theirs.kind:
            return ours == theirs
        if items(ours) and len(items(ours)) == len(items(theirs)):
            return all(agree(a, b, slack_ms) for a, b in zip(ours.value, theirs.value))
        if ours.kind != ":":
            return False
        a, b = int(ours.value), int(theirs.value)
        if min(a, b) < least or b * unit_ms in FIXED_DEADLINES_MS:
            return False
        return abs(a - b) <= slack_ms // unit_ms + 1

    return agree


# For a reply that holds both counts and Unix times in milliseconds.
same_instants = same_time(1, EARLIEST_INSTANT_MS)
