"""The set commands."""

from draw import INT64_MAX, INT64_MIN
from generators import command
from manners import ask_sample, ask_unordered, ask_whole_scan, items


def members_of(connection, key):
    return items(connection.call("SMEMBERS", key))


def remove_the_lowest_instead(connection, key, picked, everything):
    """Works the same whatever was picked, and keeps the key's deadline unless the key is gone."""
    if len(picked) == len(everything):
        return
    for member in picked:
        connection.call("SADD", key, member)
    connection.call("SREM", key, *sorted(everything)[: len(picked)])


def count(draw):
    return draw.among(0, 1, 1, 2, 3, 5, 15, 120, 500, 2000)


def operands(draw):
    return draw.several(lambda: draw.key_of("set"), draw.among(2, 3, 3, 20))


@command("SADD", weight=8)
@command("SREM", weight=3)
@command("SMISMEMBER")
def key_and_members(draw):
    return [draw.key_of("set"), *(draw.crowd() if draw.chance(0.08) else draw.several(draw.member))]


@command("SISMEMBER")
def key_and_member(draw):
    return [draw.key_of("set"), draw.member()]


@command("SCARD")
@command("SMEMBERS", ask=ask_unordered)
def key_alone(draw):
    return [draw.key_of("set")]


@command("SMOVE", weight=2)
def smove(draw):
    return [draw.key_of("set"), draw.key_of("set"), draw.member()]


@command("SPOP", ask=ask_sample(members_of, settle=remove_the_lowest_instead))
def spop(draw):
    return [draw.key_of("set"), *([draw.number(count(draw))] if draw.chance(0.6) else [])]


@command("SRANDMEMBER", ask=ask_sample(members_of))
def srandmember(draw):
    """A huge negative count would keep Redis busy for good."""
    number = draw.number(count(draw) * draw.among(1, -1), INT64_MAX, INT64_MIN, 1 << 32)
    return [draw.key_of("set"), *([number] if draw.chance(0.8) else [])]


@command("SSCAN", ask=ask_whole_scan(2))
def sscan(draw):
    options = draw.options(
        lambda: [draw.word("MATCH"), draw.pattern()],
        lambda: [draw.word("COUNT"), draw.number(draw.among(3, 10, 1000), 0, -1, INT64_MAX)],
    )
    foreign = draw.among(["NOVALUES"], ["TYPE", "set"]) if draw.chance(0.05) else []
    return [draw.key_of("set"), 0, *options, *foreign]


@command("SINTER", "SUNION", "SDIFF", ask=ask_unordered)
def algebra(draw):
    return operands(draw)


@command("SINTERSTORE", "SUNIONSTORE", "SDIFFSTORE")
def stored_algebra(draw):
    return [draw.key_of("set"), *operands(draw)]


@command("SINTERCARD")
def sintercard(draw):
    keys = operands(draw)
    limits = draw.options(lambda: [draw.word("LIMIT"), draw.number(count(draw))])
    return [draw.number(len(keys), 0, -1, len(keys) - 1, len(keys) + 1, INT64_MAX), *keys, *limits]
