"""Steps that look past a command's reply: inside MULTI, and at what other clients see of it."""

from __future__ import annotations

import dataclasses
import re

from manners import items
from resp import Connection, Reply
from steps import Command

MOST_WATCHED = 12
ALL_EVENTS = "AKEmnocSTIV"


@dataclasses.dataclass(frozen=True)
class Wrapper:
    """Its `run` returns the inner step's reply, and then some more that must be equal."""

    step: Command | Wrapper

    name = property(lambda self: self.step.name)
    words = property(lambda self: self.step.words)

    def agree(self, ours: Reply, theirs: Reply, slack_ms: int) -> bool:
        return items(ours)[1:] == items(theirs)[1:] and self.step.agree(
            ours.value[0], theirs.value[0], slack_ms
        )

    def shorter(self):
        yield self.step
        yield from map(type(self), self.step.shorter())

    def replacing(self, old: bytes, new: bytes):
        return type(self)(self.step.replacing(old, new))


class Queued(Wrapper):
    """A command in a transaction of its own."""

    def run(self, connection: Connection) -> Reply:
        _, queued, result = connection.pipeline(["MULTI"], self.words, ["EXEC"])
        inner = self.step.ask.tidy(result.value[0]) if items(result) else result
        return Reply("*", (inner, queued))

    def __str__(self):
        return f"MULTI\n{self.step}\nEXEC"


class Observed(Wrapper):
    """Also compares the notifications, the hits and misses, and the watches that it spoils."""

    def run(self, connection: Connection) -> Reply:
        listener = listener_of(connection)
        _, description = connection.pipeline(["CONFIG", "RESETSTAT"], ["CLIENT", "INFO"])
        database = re.search(rb" db=(\d+)", description.value)[1]
        names = list(dict.fromkeys(self.words[1:]))[:MOST_WATCHED]
        # The first key has a watcher to itself, so that a source is told from a destination.
        groups = [group for group in (names[:1], names[1:]) if group]
        watchers = [connection.companion(f"watcher {i}") for i in range(len(groups))]
        for watcher, group in zip(watchers, groups):
            watcher.pipeline(["SELECT", database], ["WATCH", *group])
        take_events(listener)

        reply = self.step.run(connection)

        counts = re.findall(rb"keyspace_(?:hit|misse)s:\d+", connection.call("INFO", "stats").value)
        if {b"BLOCK", b"CLAIM"} <= set(map(bytes.upper, self.words)):
            counts = []  # Redis looks again by the clock, for as long as it waits.
        spoiled = [w.pipeline(["MULTI"], ["EXEC"])[1].value is None for w in watchers]
        facts = b" ".join([*sorted(counts), b"spoiled:%a" % spoiled])
        return Reply("*", (reply, Reply("", facts), *take_events(listener)))

    def __str__(self):
        return f"{self.step}    # observed"


def listener_of(connection: Connection) -> Connection:
    if "listener" not in connection.companions:
        connection.call("CONFIG", "SET", "notify-keyspace-events", ALL_EVENTS)
        connection.companion("listener").call("PSUBSCRIBE", "__*")
    return connection.companion("listener")


def take_events(listener: Connection) -> list[Reply]:
    events = []
    message = listener.call("PING").plain()
    while message[0] == b"pmessage":
        events.append(Reply("", b" ".join(message[2:])))
        message = listener.read().plain()
    return events


def vary(step, draw):
    """The step, perhaps in a transaction, and observed if its scenario is."""
    if type(step) is not Command or not getattr(step.ask, "is_observable", True):
        return step
    if hasattr(step.ask, "tidy") and draw.chance(0.05):
        step = Queued(step)
    return Observed(step) if draw.is_observed else step
