"""The steps of a scenario: what is sent to both servers, and when their answers agree."""

from __future__ import annotations

import dataclasses
from typing import Callable

from resp import Connection, Reply, quote

# Absolute deadlines are drawn from here, early in 2100. Relative ones never land in this range.
FIXED_DEADLINES_MS = range(4_102_444_800_000, 4_102_445_800_000)

# ---- Ways to ask


def ask_once(connection: Connection, words) -> Reply:
    return connection.call(*words)


def ask_unordered(connection: Connection, words) -> Reply:
    kind, value = reply = connection.call(*words)
    return Reply(kind, tuple(sorted(value))) if isinstance(value, tuple) else reply


# ---- Ways to agree. `slack_ms` bounds how far apart the two servers read their clocks.


def equal(ours: Reply, theirs: Reply, _slack_ms: int) -> bool:
    return ours == theirs


def same_kind(ours: Reply, theirs: Reply, _slack_ms: int) -> bool:
    """For replies that depend on the server's insides, or are in its own words."""
    return ours == theirs or (ours.kind == theirs.kind and ours.kind != "-")


def same_time(unit_ms: int):
    """Times agree within the slack, but codes and fixed deadlines agree exactly."""

    def agree(ours: Reply, theirs: Reply, slack_ms: int) -> bool:
        if ours == theirs or not ours.kind == theirs.kind == ":":
            return ours == theirs
        a, b = int(ours.value), int(theirs.value)
        if min(a, b) < 0 or b * unit_ms in FIXED_DEADLINES_MS:
            return False
        return abs(a - b) <= slack_ms // unit_ms + 1

    return agree


@dataclasses.dataclass(frozen=True)
class Command:
    words: tuple[bytes, ...]
    ask: Callable = ask_once
    agree: Callable = equal
    name: str = ""  # of the generator that made it

    def run(self, connection: Connection) -> Reply:
        return self.ask(connection, self.words)

    def __str__(self):
        return " ".join(map(quote, self.words))

    def shorter(self):
        """Smaller forms to try. Only the tail goes, so that no number moves to a risky place."""
        for count in range(1, len(self.words)):
            yield dataclasses.replace(self, words=self.words[:count])

    def replacing(self, old: bytes, new: bytes) -> Command:
        return dataclasses.replace(self, words=tuple(new if w == old else w for w in self.words))


@dataclasses.dataclass(frozen=True)
class Frame:
    """Raw bytes, sent on a connection of their own."""

    request: bytes
    name: str = ""
    words = ()
    agree = staticmethod(equal)

    def run(self, connection: Connection) -> Reply:
        with Connection(connection.port) as own:
            return Reply("bytes ", own.exchange(self.request))

    def __str__(self):
        text = "".join(
            chr(b) if 32 <= b < 127 and b not in b"\\%'" else f"\\{b:03o}" for b in self.request
        )
        text = text.replace("\\015", "\\r").replace("\\012", "\\n")
        return f"printf -- '{text}' | nc -N 127.0.0.1 6379"

    def shorter(self):
        for request in without_chunks(self.request):
            yield dataclasses.replace(self, request=request)

    def replacing(self, _old: bytes, _new: bytes) -> Frame:
        return self


def without_chunks(sequence):
    """The sequence less one half, then less one quarter, and so on down to single items."""
    size = len(sequence)
    while size > max(1, len(sequence) // 200):
        size = (size + 1) // 2
        for start in range(0, len(sequence), size):
            yield sequence[:start] + sequence[start + size :]
