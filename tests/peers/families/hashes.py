"""The hash commands, and the deadlines of fields."""

from draw import INT64_MAX, INT64_MIN
from generators import command
from manners import (
    ask_sample,
    ask_unordered,
    ask_unordered_pairs,
    ask_whole_scan,
    pairs,
    same_time,
)

DEADLINE_MAX_MS = (1 << 46) - 1


def key(draw):
    return draw.key_of("hash")


def field(draw):
    """Now and then one that a crowd brings."""
    return b"m%d" % draw.randint(0, 140) if draw.chance(0.1) else draw.member()


def value(draw):
    return draw.value() if draw.chance(0.3) else draw.among(b"", b"v", draw.randint(-9, 999))


def names(draw):
    return draw.crowd() if draw.chance(0.03) else draw.several(lambda: field(draw))


def with_values(draw, fields):
    make = (lambda: value(draw)) if len(fields) < 10 else (lambda: draw.randint(0, 999))
    return [word for name in fields for word in (name, make())]


def clause(draw, has_values=False):
    fields = names(draw)
    count = len(fields)
    stated = draw.number(count, *[count] * 8, 0, -1, count - 1, count + 1, 1 << 31, INT64_MAX)
    return [draw.word("FIELDS"), stated, *(with_values(draw, fields) if has_values else fields)]


def around(draw, options, middle):
    """The groups of options before the clause, or now and then after it."""
    groups = [*options, middle]
    if draw.chance(0.02):
        groups.append(middle)
    if draw.chance(0.2):
        draw.shuffle(groups)
    return [word for group in groups for word in group]


def time(draw, unit_ms, absolute):
    if draw.chance(0.05):
        return 0
    if not absolute:
        return draw.lifetime(unit_ms)
    latest = DEADLINE_MAX_MS // unit_ms
    return draw.among(latest, latest + 1) if draw.chance(0.05) else draw.deadline(unit_ms)


def lifetimes(draw, own, foreign):
    def one():
        keyword = draw.among("EX", "PX", "EXAT", "PXAT", own)
        if keyword == own:
            return [draw.word(foreign if draw.chance(0.1) else own)]
        return [draw.word(keyword), time(draw, 1000 if keyword[0] == "E" else 1, "AT" in keyword)]

    return [one() for _ in range(draw.among(0, 0, *[1] * 12, 2))]


def flags(draw, *keywords):
    return [[draw.word(*keywords)] for _ in range(draw.among(*[0] * 6, *[1] * 6, 2))]


@command("HSET", weight=8)
@command("HMSET")
def hset(draw):
    return [key(draw), *with_values(draw, names(draw))]


@command("HSETNX")
def hsetnx(draw):
    return [key(draw), field(draw), value(draw)]


@command("HGET", "HEXISTS", "HSTRLEN")
def one_field(draw):
    return [key(draw), field(draw)]


@command("HMGET", "HDEL", weight=2)
def several_fields(draw):
    return [key(draw), *names(draw)]


@command("HLEN")
@command("HKEYS", "HVALS", ask=ask_unordered)
@command("HGETALL", ask=ask_unordered_pairs)
def key_alone(draw):
    return [key(draw)]


@command("HINCRBY", weight=2)
def hincrby(draw):
    return [key(draw), field(draw), draw.integer()]


@command("HINCRBYFLOAT", weight=2)
def hincrbyfloat(draw):
    return [key(draw), field(draw), draw.float()]


def has_word(word):
    return lambda words: word in (each.upper() for each in words[3:])


@command("HSCAN", ask=ask_whole_scan(2, lambda words: not has_word(b"NOVALUES")(words)))
def hscan(draw):
    def match():
        return [draw.word("MATCH"), draw.pattern()]

    def count():
        return [draw.word("COUNT"), draw.number(draw.randint(1, 50), 0, -1, INT64_MAX)]

    foreign = ["TYPE", "hash"] if draw.chance(0.03) else []
    return [key(draw), 0, *draw.options(match, count, draw.flag("NOVALUES")), *foreign]


def all_pairs(connection, name):
    return [tuple(pair) for pair in pairs(connection.call("HGETALL", name))]


@command("HRANDFIELD", weight=2, ask=ask_sample(all_pairs, has_word(b"WITHVALUES")))
def hrandfield(draw):
    if draw.chance(0.2):
        return [key(draw)]
    usual = draw.randint(-6, 6) * draw.among(1, 1, 1, 50)
    count = draw.number(usual, INT64_MAX, INT64_MAX // 2, INT64_MAX // 2 + 1, INT64_MIN)
    return [key(draw), count, *([draw.word("WITHVALUES")] if draw.chance(0.5) else [])]


@command("HGETDEL", "HPERSIST")
@command("HTTL", "HEXPIRETIME", agree=same_time(1000))
@command("HPTTL", "HPEXPIRETIME", agree=same_time(1))
def clause_alone(draw):
    return [key(draw), *clause(draw)]


def expire(draw, unit_ms, absolute):
    rest = around(draw, flags(draw, "NX", "XX", "GT", "LT"), clause(draw))
    return [key(draw), time(draw, unit_ms, absolute), *rest]


@command("HEXPIRE")
def hexpire(draw):
    return expire(draw, 1000, absolute=False)


@command("HPEXPIRE")
def hpexpire(draw):
    return expire(draw, 1, absolute=False)


@command("HEXPIREAT")
def hexpireat(draw):
    return expire(draw, 1000, absolute=True)


@command("HPEXPIREAT", weight=2)
def hpexpireat(draw):
    return expire(draw, 1, absolute=True)


@command("HGETEX", weight=3)
def hgetex(draw):
    return [key(draw), *around(draw, lifetimes(draw, "PERSIST", "KEEPTTL"), clause(draw))]


@command("HSETEX", weight=4)
def hsetex(draw):
    options = flags(draw, "FNX", "FXX") + lifetimes(draw, "KEEPTTL", "PERSIST")
    return [key(draw), *around(draw, options, clause(draw, has_values=True))]
