"""Connections that stay blocked, until a command of this family or another makes a key ready."""

from generators import CLASHES, aside, command

# When it makes several keys ready at once, Redis serves them in the order of its hash table.
CLASHES["waiting"] = {"SWAPDB"}
# And it leaves them waiting when a stored result replaces a value of another type.
CLASHES["waiting"] |= {"SORT", "ZUNIONSTORE", "ZINTERSTORE", "ZDIFFSTORE", "ZRANGESTORE"}
CLASHES["waiting"] |= {"GEOSEARCHSTORE", "GEORADIUS", "GEORADIUSBYMEMBER"}

KEYS = ("wait:1", "wait:2", "wait:3")


def key(draw, kind):
    return draw.choice(KEYS) if draw.chance(0.7) else draw.key_of(kind)


def keys(draw, kind):
    return draw.several(lambda: key(draw, kind), 3)


def wait(*names, **options):
    """Never spoiled, since that could make a timeout of some other argument."""
    return aside(*names, speakers=5, spoils=False, **options)


@wait("BLPOP", "BRPOP")
def pop(draw):
    return [*keys(draw, "list"), 0]


@wait("BZPOPMIN", "BZPOPMAX")
def pop_scored(draw):
    return [*keys(draw, "zset"), 0]


@wait("BLMOVE", weight=2)
def move(draw):
    ends = draw.word("LEFT", "RIGHT"), draw.word("LEFT", "RIGHT")
    return [key(draw, "list"), key(draw, "list"), *ends, 0]


@wait("BLMPOP")
def pop_several(draw):
    names = keys(draw, "list")
    return [0, len(names), *names, "LEFT", "COUNT", draw.randint(1, 3)]


@command("RPUSH", weight=5)
def push(draw):
    return [key(draw, "list"), *draw.several(draw.member, 3)]


@command("ZADD", weight=2)
def add_scored(draw):
    return [key(draw, "zset"), 1, draw.member(), 2, draw.member()]


@command("DEL")
def delete(draw):
    return keys(draw, "list")


@command("RENAME", "COPY")
def transfer(draw):
    return [key(draw, "list"), key(draw, "list")]


@command("MOVE", weight=0.5)
def move_away(draw):
    return [draw.choice(KEYS), draw.randint(0, 1)]


@command("SELECT", weight=0.5)
def select(draw):
    return [draw.among(0, 0, 1)]
