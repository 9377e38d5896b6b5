"""The commands on whole databases."""

import time

from generators import command
from resp import TIMEOUT_SECONDS


def ask_once_swept(connection, words):
    """DBSIZE counts due keys until they are removed, which each server does in its own time."""
    live = len(connection.call("KEYS", "*").value)
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        reply = connection.call(*words)
        if reply.kind != ":" or int(reply.value) <= live or time.monotonic() > deadline:
            return reply
        time.sleep(0.005)


@command("SELECT")
def select(draw):
    return [draw.database()]


@command("SWAPDB")
def swapdb(draw):
    return [draw.database(), draw.database()]


@command("DBSIZE", ask=ask_once_swept)
def dbsize(_draw):
    return []


@command("FLUSHDB", weight=0.2)
@command("FLUSHALL", weight=0.1)
def flush(draw):
    return draw.options(draw.flag("SYNC", "ASYNC"))
