"""The sorted-set commands.

No score is stored as a negative zero, whose sign Redis keeps in its large form alone.
"""

import struct

from draw import INT64_MAX, INT64_MIN
from generators import command
from manners import ask_sample, ask_whole_scan, ask_without_waiting, items, pairs, unobservable
from resp import Reply

EDGE_SCORES = (
    *("inf", "-inf", "+inf", "Infinity", "1e308", "-1e308", "5e-324", "1e23", "1e-7", "0x1p4"),
    *(".5", "5.", "+3", "007", "12345.12345678", "0.1234567890123456789012"),
    *(
        sign * (1 << bits) + step
        for bits in (7, 15, 47, 53, 62)
        for sign in (1, -1)
        for step in (-1, 0)
    ),
)
NOT_SCORES = ("", " 1", "1 ", "nan", "1e999", "1e-999", "1\0", "(", "1e", ".", "one", "--1")


def key(draw):
    return draw.key_of("zset")


def score(draw):
    roll = draw.random()
    if roll < 0.1:
        return draw.choice(NOT_SCORES if roll < 0.02 else EDGE_SCORES)
    if roll < 0.15:
        return repr(struct.unpack(">d", draw.randbytes(8))[0])
    return (
        draw.randint(-4, 8)
        if roll < 0.75
        else repr(round(draw.uniform(-4, 8), draw.among(1, 3, 20)) + 0.0)
    )


def position(draw):
    return draw.number(draw.randint(-6, 6) if draw.chance(0.8) else draw.randint(-600, 600))


@command("ZADD", weight=10)
def zadd(draw):
    flags = (
        draw.options(
            draw.flag("NX", "XX"), draw.flag("GT", "LT"), draw.flag("CH"), draw.flag("INCR")
        )
        if draw.chance(0.4)
        else []
    )
    if draw.chance(0.08):
        spread = draw.among(1, 8, 1000)
        return [key(draw), *flags, *(w for m in draw.crowd() for w in (draw.randrange(spread), m))]
    members = draw.several(draw.member, draw.among(1, 4))
    return [key(draw), *flags, *(word for m in members for word in (score(draw), m))]


@command("ZINCRBY", weight=2)
def zincrby(draw):
    return [key(draw), "NX" if draw.chance(0.02) else score(draw), draw.member()]


@command("ZREM", weight=2)
@command("ZMSCORE")
def key_and_members(draw):
    return [key(draw), *(draw.crowd() if draw.chance(0.08) else draw.several(draw.member))]


@command("ZCARD")
def zcard(draw):
    return [key(draw)]


@command("ZSCORE")
def zscore(draw):
    return [key(draw), draw.member()]


@command("ZRANK", "ZREVRANK")
def zrank(draw):
    return [
        key(draw),
        draw.among(draw.member(), draw.member(), b"m110"),
        *draw.options(draw.flag("WITHSCORE")),
    ]


# ---- Ranges


def ask_unless_unspecified(connection, words):
    """A range of names means something only where all scores are equal."""
    upper = [word.upper() for word in words]
    if len(words) > 2 and (upper[0].endswith((b"LEX", b"LEXCOUNT")) or b"BYLEX" in upper):
        source = words[2 if upper[0] == b"ZRANGESTORE" else 1]
        ends = (pairs(connection.call("ZRANGE", source, at, at, "WITHSCORES")) for at in (0, -1))
        if len({pair[1] for end in ends for pair in end}) > 1:
            return connection.call("PING")
    return connection.call(*words)


def score_bounds(draw):
    def bound(usual):
        text = draw.among(
            usual,
            usual,
            score(draw),
            score(draw),
            draw.choice(NOT_SCORES) if draw.chance(0.1) else "-0",
        )
        return draw.among("", "", "(") + str(text)

    return [bound(draw.among("-inf", 0)), bound(draw.among("+inf", 5))]


def name_bounds(draw):
    def bound(usual):
        if draw.chance(0.08):
            return draw.among(b"", b"a", b"-a", b"+\0a", b"-", b"+", b"[", b"(")
        return (
            usual
            if draw.chance(0.35)
            else draw.among(b"[", b"(") + draw.among(draw.member(), b"m11", b"m110")
        )

    return [bound(b"-"), bound(b"+")]


def source_and_bounds(draw, basis, backwards):
    if basis == "BYLEX":
        source, bounds = draw.key_of("index"), name_bounds(draw)
    elif basis == "BYSCORE":
        source, bounds = key(draw), score_bounds(draw)
    else:
        return [key(draw), position(draw), position(draw)]
    return [source, *(reversed(bounds) if backwards else bounds)]


def range_options(draw, basis):
    def limit():
        return [
            draw.word("LIMIT"),
            *(draw.number(draw.among(0, 0, 1, 2, 70, -1)) for _ in range(2)),
        ]

    scores = draw.flag("WITHSCORES")
    groups = {None: [scores], "BYSCORE": [scores, limit], "BYLEX": [limit]}[basis]
    if draw.chance(0.1):
        groups = [scores, limit, draw.flag("REV", "BYSCORE", "BYLEX")]
    return draw.options(*groups)


@command("ZADD", weight=3)
def add_to_index(draw):
    members = draw.crowd() if draw.chance(0.15) else draw.several(draw.member)
    return [draw.key_of("index"), *(word for member in members for word in (0, member))]


@command("ZRANGE", weight=5, ask=ask_unless_unspecified)
def zrange(draw):
    basis, backwards = draw.among(None, "BYSCORE", "BYLEX"), draw.chance(0.4)
    flags = [draw.word(flag) for flag in (basis, backwards and "REV") if flag]
    groups = [flags, range_options(draw, basis)]
    draw.shuffle(groups)
    return [*source_and_bounds(draw, basis, backwards), *groups[0], *groups[1]]


@command("ZRANGESTORE", weight=2, ask=ask_unless_unspecified)
def zrangestore(draw):
    return [key(draw), *zrange(draw)]


def ranged(name, basis, backwards=False, has_options=True):
    @command(name, ask=ask_unless_unspecified)
    def generate(draw):
        return source_and_bounds(draw, basis, backwards) + (
            range_options(draw, basis) if has_options else []
        )


ranged("ZREVRANGE", None)
ranged("ZREMRANGEBYRANK", None, has_options=False)
for by, counter in (("BYSCORE", "ZCOUNT"), ("BYLEX", "ZLEXCOUNT")):
    ranged(f"ZRANGE{by}", by)
    ranged(f"ZREVRANGE{by}", by, backwards=True)
    ranged(f"ZREMRANGE{by}", by, has_options=False)
    ranged(counter, by, has_options=False)


# ---- Popping


def count(draw):
    return draw.number(draw.among(0, 1, 1, 2, 3, 70, 200, -1))


def counted(draw, keys):
    return [draw.number(len(keys), 0, -1, len(keys) - 1, len(keys) + 1, INT64_MAX), *keys]


@command("ZPOPMIN", "ZPOPMAX")
def zpop(draw):
    return [key(draw), *([count(draw)] if draw.chance(0.6) else [])]


@command("BZPOPMIN", "BZPOPMAX", ask=ask_without_waiting)
def bzpop(draw):
    return [*draw.several(lambda: key(draw), 3), draw.timeout()]


@command("ZMPOP")
def zmpop(draw):
    keys = draw.several(lambda: key(draw), 3)
    return [
        *counted(draw, keys),
        draw.word("MIN", "MAX"),
        *draw.options(lambda: [draw.word("COUNT"), count(draw)]),
    ]


@command("BZMPOP", ask=ask_without_waiting)
def bzmpop(draw):
    return [draw.timeout(), *zmpop(draw)]


# ---- Algebra


def operands(draw):
    return draw.several(
        lambda: draw.key_of(draw.among("zset", "zset", "zset", "index", "set")),
        draw.among(2, 3, 3, 12),
    )


@command("SADD", weight=2)
def add_to_plain_set(draw):
    return [draw.key_of("set"), *(draw.crowd() if draw.chance(0.1) else draw.several(draw.member))]


def formula(draw, weights, *others):
    keys = operands(draw)

    def weighted():
        return [
            draw.word("WEIGHTS"),
            *(draw.choice(NOT_SCORES if draw.chance(0.02) else weights) for _ in keys),
        ]

    def aggregate():
        return [draw.word("AGGREGATE"), draw.word("SUM", "MIN", "MAX", "COUNT")]

    return [*counted(draw, keys), *draw.options(weighted, aggregate, *others)]


@command("ZUNION", "ZINTER", weight=2)
def combined(draw):
    return formula(
        draw,
        (1, 2, "0.1", "0.7", -1, 0, "inf", "-inf"),
        draw.flag("WITHSCORES"),
        draw.flag("WITHSCORES"),
    )


@command("ZUNIONSTORE", "ZINTERSTORE", weight=2)
def combined_into_key(draw):
    return [key(draw), *formula(draw, (1, 2, "1.1", "3.7", "inf"))]


@command("ZDIFF")
def zdiff(draw):
    if draw.chance(0.1):
        return combined(draw)
    return [*counted(draw, operands(draw)), *draw.options(draw.flag("WITHSCORES"))]


@command("ZDIFFSTORE")
def zdiffstore(draw):
    return [key(draw), *(zdiff(draw) if draw.chance(0.1) else counted(draw, operands(draw)))]


@command("ZINTERCARD")
def zintercard(draw):
    if draw.chance(0.1):
        return combined(draw)
    return [
        *counted(draw, operands(draw)),
        *draw.options(lambda: [draw.word("LIMIT"), count(draw)]),
    ]


# ---- In no particular order


@unobservable
def ask_scan_by_value(connection, words):
    """In its large form, Redis gives ZSCAN's scores more digits than anywhere else."""
    reply = ask_whole_scan(2, lambda _words: True)(connection, words)
    if reply.kind != "*":
        return reply
    cursor, page = reply.value
    found = (
        Reply(e.kind, float(e.value).hex().encode()) if i % 2 else e
        for i, e in enumerate(items(page))
    )
    return Reply("*", (cursor, Reply(page.kind, tuple(found))))


ask_scan_by_value.is_observable = False


@command("ZSCAN", ask=ask_scan_by_value)
def zscan(draw):
    groups = [
        lambda: [draw.word("MATCH"), draw.pattern()],
        lambda: [draw.word("COUNT"), count(draw)],
    ]
    if draw.chance(0.1):
        groups.append(lambda: draw.among(["NOVALUES"], ["TYPE", "zset"]))
    return [key(draw), 0, *draw.options(*groups)]


def scored_members(connection, name):
    return pairs(connection.call("ZRANGE", name, 0, -1, "WITHSCORES"))


@command("ZRANDMEMBER", weight=2, ask=ask_sample(scored_members, lambda words: len(words) > 3))
def zrandmember(draw):
    if draw.chance(0.2):
        return [key(draw)]
    usual = draw.among(0, 1, 2, 5, 40, 2000) * draw.among(1, -1)
    wanted = draw.among(INT64_MIN, INT64_MAX, 1 << 62, "x") if draw.chance(0.1) else usual
    return [key(draw), wanted, *draw.options(draw.flag("WITHSCORES"))]
