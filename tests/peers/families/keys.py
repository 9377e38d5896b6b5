"""The commands on keys of any type, and on their deadlines."""

import time

from draw import INT64_MIN
from generators import command
from manners import ask_unordered, ask_whole_scan, same_kind, same_time, unobservable
from resp import Reply

TYPES = ("STRING", "STRING", "LIST", "SET", "HASH", "ZSET", "STREAM", "NOTHING")


@unobservable
def ask_and_outwait(connection, words):
    """Afterwards the key is due for certain, though it may not have been removed yet."""
    reply = connection.call(*words)
    time.sleep(0.003)
    return reply


def ask_once_settled(connection, words):
    """Redis's MEMORY USAGE sees a due key until something else has removed it."""
    connection.call("EXISTS", *words[2:3])
    return connection.call(*words)


def ask_for_any_key(connection, words):
    reply = connection.call(*words)
    return Reply("$", b"(a key)") if reply in connection.call("KEYS", "*").value else reply


def expire_arguments(draw, when):
    return [draw.key(), when, *draw.options(draw.flag("NX", "XX"), draw.flag("GT", "LT"))]


def same_encoding(ours, theirs, _slack_ms):
    """Redis keeps a looser form than it needs after a float increment, or under a shorter name.

    A collection's form depends on its history, differently in each. The Tcl tests cover those.
    """
    looser = {b"int": (b"embstr", b"raw"), b"embstr": (b"raw",)}
    forms = {b"listpack", b"listpackex", b"intset", b"quicklist", b"hashtable", b"skiplist"}
    return (
        ours == theirs
        or theirs.value in looser.get(ours.value, ())
        or {ours.value, theirs.value} <= forms
    )


@command("TYPE", "PERSIST", "OBJECT FREQ")
@command("OBJECT ENCODING", agree=same_encoding)
@command("OBJECT IDLETIME", "OBJECT REFCOUNT", weight=0.3, agree=same_kind)
@command("MEMORY USAGE", weight=0.3, ask=ask_once_settled, agree=same_kind)
@command("DUMP", weight=0.3, agree=same_kind)
@command("TTL", "EXPIRETIME", agree=same_time(1000))
@command("PTTL", "PEXPIRETIME", agree=same_time(1))
def key_alone(draw):
    return [draw.key()]


@command("DEL", "UNLINK", "EXISTS", "TOUCH", weight=0.7)
def keys(draw):
    return draw.several(draw.key, 3)


@command("RENAME", "RENAMENX")
def rename(draw):
    return [draw.key(), draw.key()]


@command("COPY", weight=2)
def copy(draw):
    options = draw.options(draw.flag("REPLACE"), lambda: [draw.word("DB"), draw.database()])
    return [draw.key(), draw.key(), *options]


@command("MOVE")
def move(draw):
    return [draw.key(), draw.database()]


@command("EXPIRE")
def expire(draw):
    return expire_arguments(draw, draw.lifetime(1000))


@command("PEXPIRE")
def pexpire(draw):
    return expire_arguments(draw, draw.lifetime(1))


@command("EXPIREAT")
def expireat(draw):
    return expire_arguments(draw, draw.deadline(1000))


@command("PEXPIREAT")
def pexpireat(draw):
    return expire_arguments(draw, draw.deadline(1))


@command("PEXPIRE", weight=0.3, ask=ask_and_outwait)
def fall_due(draw):
    """Not among observers, since each server removes the key at a moment of its own."""
    return [draw.key(), 0 if draw.is_observed else 1]


@command("KEYS", weight=3, ask=ask_unordered)
def keys_matching(draw):
    return [draw.pattern()]


@command("SCAN", weight=2, ask=ask_whole_scan(1))
def scan(draw):
    return [
        0,
        *draw.options(
            lambda: [draw.word("MATCH"), draw.pattern()],
            lambda: [draw.word("COUNT"), draw.number(draw.randint(1, 20), 0, -1, 1 << 40)],
            lambda: [draw.word("TYPE"), draw.word(*TYPES)],
        ),
    ]


@command("SCAN", weight=0.3, agree=same_kind)
def scan_from_anywhere(draw):
    """Redis lets a cursor below the least 64-bit integer wrap around. Shrike refuses it."""
    cursor = draw.integer()
    return [max(cursor, INT64_MIN) if isinstance(cursor, int) else cursor]


@command("RANDOMKEY", weight=0.5, ask=ask_for_any_key)
@command("OBJECT HELP", weight=0.1, agree=same_kind)
def nothing(_draw):
    return []


@command("MSET", weight=0.05)
def many_keys(draw):
    """Enough to make a table grow, and a scan take several calls."""
    return [word for i in range(draw.randint(20, 300)) for word in (f"k:{i}", i)]
