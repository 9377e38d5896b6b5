"""Scripts: other families' commands called from Lua, conversions, the libraries, and errors."""

import hashlib

from generators import CLASHES, GENERATORS, command, register
from manners import ask_once, equal
from steps import Command

DATA_FAMILIES = {"bitmaps", "hashes", "hyperloglog", "keys", "lists", "sets", "sorted_sets"}
DATA_FAMILIES |= {"streams", "strings"}
NUMBERS = ["0", "1", "-1", "7.9", "-7.9", "0.1", "1/3", "255", "256", "-33", "65536", "2^31"]
NUMBERS += ["-2^31", "2^53", "2^63", "1e14", "1e15", "1e30", "1/0"]
STRINGS = ["''", "'a'", "'12'", "'-0'", "' 1'", "'0x10'", "'a b'", r"'\0\255/'", "('x'):rep(300)"]
WRAPPERS = [
    "return redis.call(unpack(ARGV))",
    "return {redis.pcall(unpack(ARGV))}",
    "return {pcall(redis.call, unpack(ARGV))}",
    "return type(redis.call(unpack(ARGV)))",
    "#!lua\nreturn coroutine.wrap(function() return redis.call(unpack(ARGV)) end)()",
    "#!lua flags=no-writes\nreturn redis.call(unpack(ARGV))",
    "redis.setresp(3) return redis.call(unpack(ARGV))",
]
MOST_ARGUMENTS = 7000  # for unpack


def wrapped(draw):
    """Only a command whose reply must be the same bytes is wrapped."""
    clashing = set().union(*CLASHES.values())
    generators = [g for g in GENERATORS if g.family in DATA_FAMILIES and g.name not in clashing]
    while True:
        step = draw.choice(generators).make(draw)
        is_exact = type(step) is Command and step.ask is ask_once and step.agree is equal
        if is_exact and len(step.words) <= MOST_ARGUMENTS:
            source = draw.choice(WRAPPERS).encode()
            return Command((b"EVAL", source, b"0", *step.words), name="EVAL")


register(wrapped, "EVAL", 20, wrapped)


def value(draw, depth=2) -> str:
    """A Lua expression."""
    if depth == 0 or draw.chance(0.6):
        return draw.choice(draw.among(NUMBERS, STRINGS, ["nil", "true", "false"]))
    if draw.chance(0.6):
        return "{" + ", ".join(value(draw, depth - 1) for _ in range(draw.randint(0, 4))) + "}"
    key = draw.among("ok", "err", "double", "big_number", "map", "set", "other", "[2]", "[1.5]")
    return f"{{{key} = {value(draw, depth - 1)}}}"


def values(draw) -> str:
    return ", ".join(value(draw) for _ in range(draw.randint(0, 3)))


def scalars(draw) -> str:
    return ", ".join(value(draw, 0) for _ in range(draw.among(0, 1, 1, 2, 3)))


def packing(draw) -> str:
    fields = [*"><!xbBhHlLTiIfdsc", "!2", "i3", "I6", "c2", "c0"]
    form = "".join(draw.choices(fields, k=draw.randint(1, 4)))
    arguments = ", ".join(draw.choices([*NUMBERS[:-2], "'12'", "'abc'"], k=4))
    packed = f"struct.pack('{form}', {arguments})"
    return draw.among(packed, f"struct.size('{form}')", f"struct.unpack('{form}', {packed})")


def searching(draw) -> str:
    pieces = [*"aab1.*+-?()[]^$%", "()", "(.)", "(a*)", "%a", "%D", "%z", "%1", "%b()", "%f[%w]"]
    pieces += ["[a-c]", "[^a]", "[]%d-]", r"\0"]
    pattern = "".join(draw.choices(pieces, k=draw.randint(0, 6)))
    subject = "".join(draw.choices([*"aaabb1 ()]-^%", r"\0"], k=draw.randint(0, 9)))
    both, position = f"'{subject}', '{pattern}'", draw.among("nil", "nil", 0, 3, -2, 20)
    replacement = draw.among("''", "'<%0%1>'", "'%2%'", "7", "{a = 'A', b = {}}", "type", "nil")
    return draw.among(
        f"string.find({both}, {position}, {draw.among('nil', 'nil', 'true')})",
        f"string.match({both}, {position})",
        f"string.gsub({both}, {replacement}, {position})",
        f"(function(f) return {{f()}}, {{f()}}, {{f()}} end)(string.gmatch({both}))",
    )


def library_call(draw) -> str:
    functions = "tonumber tostring bit.tohex bit.bxor redis.sha1hex redis.error_reply"
    functions += " redis.status_reply redis.setresp redis.set_repl cjson.decode cmsgpack.unpack"
    return draw.among(
        f"{draw.choice(functions.split())}({scalars(draw)})",
        f"redis.call('ECHO', {value(draw, 1)})",
        f"cjson.encode({values(draw)})",
        f"cjson.decode(cjson.encode({value(draw)}))",
        f"cmsgpack.pack({values(draw)})",
        f"cmsgpack.unpack(cmsgpack.pack({values(draw)}):sub(1, {draw.among(-1, -1, -2, 2)}))",
        f"unpack({value(draw)}, {draw.randint(-1, 2)}, {draw.among('nil', 0, 3)})",
        f"math.randomseed({draw.randint(-9, 9)}), math.random({draw.among('', 9, '-5, 5', 0)})",
        packing(draw),
    )


def source(draw) -> str:
    return draw.among(
        f"return {value(draw, 3)}",
        f"redis.setresp(3) return {value(draw, 3)}",
        f"return {{{library_call(draw)}}}",
        f"return {{{library_call(draw)}}}",
        f"return {{{searching(draw)}}}",
        f"\nerror({value(draw, 1)})",
        f"local ok, error = pcall(error, {value(draw, 1)}) return {{ok, error}}",
        "return {KEYS, ARGV}",
    )


def keys_and_arguments(draw) -> list:
    return [draw.among(0, 0, 0, 1, 2, -1), *draw.several(draw.key, 3)]


@command("EVAL", weight=20)
@command("EVAL_RO", weight=2)
def evaluate(draw):
    return [source(draw), *keys_and_arguments(draw)]


def cached_source(draw) -> str:
    """Scripts outlast scenarios, so these are few, and never those of EVAL, which are evicted."""
    shebang = draw.among("", "#!lua\n", "#!lua flags=no-writes\n", "#!lua flags=odd\n")
    return shebang + draw.among("return KEYS", "return redis.call('DEL', KEYS[1])", "return (")


def digest(draw) -> str:
    return hashlib.sha1(cached_source(draw).encode()).hexdigest()


@command("SCRIPT LOAD")
def load(draw):
    return [cached_source(draw)]


@command("EVALSHA", "EVALSHA_RO")
def evaluate_cached(draw):
    return [digest(draw), *keys_and_arguments(draw)]


@command("SCRIPT EXISTS")
def exists(draw):
    return draw.several(lambda: digest(draw))


@command("SCRIPT FLUSH", "SCRIPT KILL", weight=0.1)
def nothing(_draw):
    return []
