"""The list commands."""

from generators import command
from manners import ask_without_waiting


def key(draw):
    return draw.key_of("list")


def element(draw):
    """Some are about as long as one can be without lying apart."""
    return b"x" * draw.randint(253, 257) if draw.chance(0.04) else draw.member()


def distance(draw):
    return draw.among(draw.randint(0, 3), draw.randint(0, 12), draw.randint(0, 1600))


def index(draw):
    return draw.number(draw.among(distance(draw), -distance(draw) - 1))


def end(draw):
    return draw.word("LEFT", "RIGHT")


@command("LPUSH", "RPUSH", weight=6)
@command("LPUSHX", "RPUSHX")
def push(draw):
    if draw.chance(0.1):
        return [key(draw), *(draw.member() if draw.chance(0.1) else m for m in draw.crowd())]
    return [key(draw), *draw.several(lambda: element(draw))]


@command("LLEN")
def llen(draw):
    return [key(draw)]


@command("LINDEX", weight=2)
def lindex(draw):
    return [key(draw), index(draw)]


@command("LSET", weight=2)
def lset(draw):
    """Redis cuts this index to 32 bits."""
    place = draw.number(draw.among(distance(draw), -distance(draw) - 1), (1 << 31) - 1, -(1 << 31))
    return [key(draw), place, element(draw)]


@command("LRANGE", weight=2)
@command("LTRIM")
def key_and_range(draw):
    if draw.chance(0.5):
        return [key(draw), distance(draw), -distance(draw) - 1]
    return [key(draw), index(draw), index(draw)]


@command("LPOP", "RPOP")
def pop(draw):
    return [key(draw), *([draw.number(distance(draw))] if draw.chance(0.5) else [])]


@command("BLPOP", "BRPOP", ask=ask_without_waiting)
def blocking_pop(draw):
    return [*draw.several(lambda: key(draw), 3), draw.timeout()]


@command("LMPOP")
def lmpop(draw):
    keys = draw.several(lambda: key(draw), 3)
    counts = draw.options(lambda: [draw.word("COUNT"), draw.number(distance(draw))])
    key_count = len(keys) + (draw.among(-1, 1) if draw.chance(0.05) else 0)
    return [draw.number(key_count), *keys, end(draw), *counts]


@command("BLMPOP", ask=ask_without_waiting)
def blmpop(draw):
    return [draw.timeout(), *lmpop(draw)]


@command("RPOPLPUSH")
def rpoplpush(draw):
    return [key(draw), key(draw)]


@command("BRPOPLPUSH", ask=ask_without_waiting)
def brpoplpush(draw):
    return [*rpoplpush(draw), draw.timeout()]


@command("LMOVE", weight=2)
def lmove(draw):
    return [key(draw), key(draw), end(draw), end(draw)]


@command("BLMOVE", ask=ask_without_waiting)
def blmove(draw):
    return [*lmove(draw), draw.timeout()]


@command("LPOS", weight=3)
def lpos(draw):
    options = draw.options(
        lambda: [draw.word("RANK"), draw.number(draw.randint(-4, 4))],
        lambda: [draw.word("COUNT"), draw.number(draw.randint(-1, 4))],
        lambda: [draw.word("MAXLEN"), draw.number(distance(draw))],
    )
    return [key(draw), element(draw), *options]


@command("LINSERT", weight=3)
def linsert(draw):
    return [key(draw), draw.word("BEFORE", "AFTER"), element(draw), element(draw)]


@command("LREM", weight=2)
def lrem(draw):
    return [key(draw), draw.number(draw.randint(-3, 3)), element(draw)]
