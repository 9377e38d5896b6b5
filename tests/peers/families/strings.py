"""The string commands."""

from draw import INT64_MAX
from generators import command
from server import MAX_STRING


def ask_past_stray_reply(connection, words):
    """Redis answers twice to a SET with GET and a malformed digest. The error is what counts."""
    first = connection.call(*words)
    second = connection.call("PING")
    if second.kind != "-":
        return first
    connection.read()
    return second


def condition(draw, key):
    """A test of the key's value or digest, which about half the time names the present one."""
    if draw.chance(0.5):
        present = draw.peek("GET", key) if draw.chance(0.5) else None
        return [draw.word("IFEQ", "IFNE"), draw.value() if present is None else present]
    digest = draw.peek("DIGEST", draw.among(key, key, draw.key())) or b"0123456789abcdef"
    if draw.chance(0.3):
        digest = draw.among(digest.upper(), digest[1:], digest + b"0", b"z" * 16, b"")
    return [draw.word("IFDEQ", "IFDNE"), digest]


@command("MSET", "MSETNX")
def pairs(draw):
    return [word for _ in range(draw.randint(1, 4)) for word in (draw.key(), draw.value())]


@command("GET", "GETDEL", "STRLEN", "DIGEST")
def key_alone(draw):
    return [draw.key()]


@command("SET", "APPEND", weight=3)
@command("SETNX", "GETSET")
def key_and_value(draw):
    return [draw.key(), draw.value()]


@command("SET", weight=6, ask=ask_past_stray_reply)
def set_with_options(draw):
    key = draw.key()

    def guard():
        return [draw.word("NX", "XX")] if draw.chance(0.4) else condition(draw, key)

    options = draw.options(guard, draw.flag("GET"), lambda: draw.expiry("KEEPTTL"))
    return [key, draw.value(), *options, *(["PERSIST"] if draw.chance(0.01) else [])]


@command("SETEX")
def setex(draw):
    return [draw.key(), draw.lifetime(1000), draw.value()]


@command("PSETEX")
def psetex(draw):
    return [draw.key(), draw.lifetime(1), draw.value()]


@command("GETEX", weight=2)
def getex(draw):
    foreign = [draw.word("KEEPTTL", "NX", "GET")] if draw.chance(0.03) else []
    expiries = [draw.expiry("PERSIST") for _ in range(draw.among(0, 1, 1, 1, 1, 2))]
    return [draw.key(), *(word for expiry in expiries for word in expiry), *foreign]


@command("DELEX", weight=2)
def delex(draw):
    key = draw.key()
    return [key, *(w for _ in range(draw.among(0, 1, 1, 1, 1, 2)) for w in condition(draw, key))]


@command("MGET")
def mget(draw):
    return draw.several(draw.key)


@command("MSETEX", weight=3)
def msetex(draw):
    words = pairs(draw)
    count = len(words) // 2
    stated = draw.number(count, 0, -1, count - 1, count + 1, 1 << 31, 1 << 62, INT64_MAX)
    foreign = [draw.word("GET", "PERSIST")] if draw.chance(0.03) else []
    # With a deadline in the past, Redis stores the keys and lets them expire. Observers can tell.
    expiry = ["PX", draw.lifetime(1)] if draw.is_observed else draw.expiry("KEEPTTL")
    options = draw.options(draw.flag("NX", "XX"), lambda: expiry)
    return [stated, *words, *options, *foreign]


@command("SET", weight=2)
def set_counter(draw):
    return [draw.counter(), draw.float() if draw.chance(0.2) else draw.integer()]


@command("INCR", "DECR")
def incr(draw):
    return [draw.counter()]


@command("INCRBY", "DECRBY")
def incrby(draw):
    return [draw.counter(), draw.integer()]


@command("INCRBYFLOAT", weight=2)
def incrbyfloat(draw):
    return [draw.counter(), draw.float()]


@command("INCREX", weight=6)
def increx(draw):
    in_floats = draw.chance(0.4)

    def number():
        return draw.float() if draw.chance(0.9 if in_floats else 0.03) else draw.integer()

    def step():
        return [draw.word("BYFLOAT" if in_floats != draw.chance(0.05) else "BYINT"), number()]

    def bound(keyword):
        return lambda: [draw.word(keyword), number()]

    def expiry():
        return draw.expiry("PERSIST") + ([draw.word("ENX")] if draw.chance(0.3) else [])

    groups = [bound("LBOUND"), bound("UBOUND"), draw.flag("SATURATE"), expiry]
    if not in_floats or draw.chance(0.1):
        groups.append(step)
    if draw.chance(0.1):
        groups.append(draw.flag("ENX", "KEEPTTL"))
    return [draw.counter(), *(step() if in_floats else []), *draw.options(*groups)]


@command("GETRANGE", "SUBSTR")
def getrange(draw):
    return [draw.key(), draw.index(), draw.index()]


@command("SETRANGE", weight=2)
def setrange(draw):
    usual = draw.size() if draw.chance(0.3) else draw.randint(0, 30)
    offset = draw.number(usual, -1, MAX_STRING - 1, MAX_STRING, 1 << 29, 1 << 32, INT64_MAX)
    return [draw.key(), offset, draw.among(b"", b"x", draw.value(), draw.value())]


@command("LCS", weight=3)
def lcs(draw):
    def shortest():
        return [draw.word("MINMATCHLEN"), draw.number(draw.randint(-1, 4))]

    flags = map(draw.flag, ("IDX", "WITHMATCHLEN"))
    length = [draw.word("LEN")] if draw.chance(0.2) else []
    return [draw.key(), draw.key(), *length, *draw.options(shortest, *flags)]
