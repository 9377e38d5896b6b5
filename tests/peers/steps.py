"""The steps of a scenario: what is sent to both servers, and when their answers agree."""

from __future__ import annotations

import dataclasses
from typing import Callable

from manners import ask_once, equal
from resp import Connection, Reply, quote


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
