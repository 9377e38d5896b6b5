"""SORT and SORT_RO, with the commands that make what they sort and the keys that they follow.

Redis leaves two orders open: that of a set which is not sorted, and that of items whose BY texts
are equal, which for a whole list is the list's own in practice.
"""

from generators import command
from manners import items, unobservable
from resp import Reply

LIST, SET, ZSET = b"sort:list", b"sort:set", b"sort:zset"
WEIGHTS = (b"w:*", b"w:*", b"h:*->f", b"h:*->g", b"w:*->f", b"h:*", b"h:*->", b"*", b"w:*:*")
CONSTANTS = (b"nosort", b"#", b"", b"w:\0*")


def item(draw):
    if draw.chance(0.04 if draw.numeric_members else 0.5):
        return draw.among(b"", b"a", b"B", b"ab", b"\xff", b" 1", b"long prefix 1", b"long prefix")
    return draw.among(draw.randint(-2, 9), draw.randint(0, 3), "-0", "1.0", "1e1", "inf", "0x3")


def many_items(draw):
    return draw.crowd() if draw.chance(0.05) else draw.several(lambda: item(draw), 6)


def weight(draw):
    return draw.among(draw.float(), b"a\0b", b"a\0c") if draw.chance(0.05) else item(draw)


@command("RPUSH", weight=2)
def fill_list(draw):
    return [LIST, *many_items(draw)]


@command("SADD")
def fill_set(draw):
    return [SET, *many_items(draw)]


@command("ZADD")
def fill_zset(draw):
    return [ZSET, *(word for name in many_items(draw) for word in (draw.randint(0, 5), name))]


@command("SET", weight=2)
def set_weight(draw):
    return [f"w:{draw.randint(0, 5)}", weight(draw)]


@command("HSET", weight=2)
def set_field(draw):
    return [f"h:{draw.randint(0, 5)}", draw.among("f", "g"), weight(draw)]


@command("DEL", weight=0.5)
def delete(draw):
    return [draw.among(LIST, SET, ZSET)]


def options(draw, *groups):
    def get():
        return [draw.word("GET"), draw.among("#", "#", *WEIGHTS, *CONSTANTS)]

    return draw.options(get, get, draw.flag("ASC", "DESC"), *groups)


def limit(draw):
    return lambda: [draw.word("LIMIT"), *(draw.number(draw.randint(-2, 8)) for _ in range(2))]


def by(draw, patterns):
    return lambda: [draw.word("BY"), draw.choice(patterns)]


def store(draw):
    """Not where a client may wait: Redis wakes none for a list that replaces another type."""
    return lambda: [draw.word("STORE"), draw.among(LIST, b"sort:out", b"sort:out", b"w:1")]


@command("SORT", weight=5)
@command("SORT_RO", weight=2)
def sort_list(draw):
    choices = draw.among(
        (limit(draw), by(draw, WEIGHTS + CONSTANTS)),
        (limit(draw), by(draw, CONSTANTS), draw.flag("ALPHA")),
        (by(draw, WEIGHTS), draw.flag("ALPHA")),
    )
    return [draw.among(LIST, LIST, LIST, b"w:1", b"none"), *options(draw, store(draw), *choices)]


@unobservable
def ask_length_if_order_is_open(connection, words):
    reply = connection.call(*words)
    upper = [word.upper() for word in words]
    patterns = [words[i + 1] for i, word in enumerate(upper[:-1]) if word == b"BY"]
    is_unsorted = any(b"*" not in pattern.split(b"\0")[0] for pattern in patterns)
    is_open = words[1:2] == (SET,) if is_unsorted else patterns and b"ALPHA" in upper
    return Reply("*", b"%d items" % len(items(reply))) if is_open and items(reply) else reply


@command("SORT", weight=5, ask=ask_length_if_order_is_open)
@command("SORT_RO", weight=2, ask=ask_length_if_order_is_open)
def sort_any(draw):
    choices = draw.among(
        (store(draw), by(draw, WEIGHTS + CONSTANTS)),
        (store(draw), by(draw, CONSTANTS), draw.flag("ALPHA")),
        (by(draw, WEIGHTS), draw.flag("ALPHA")),
    )
    return [draw.among(LIST, SET, SET, ZSET, ZSET), *options(draw, limit(draw), *choices)]
