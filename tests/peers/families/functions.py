"""Functions. A library has only one name that can clash, since Redis finds clashes in any order."""

from contents import ask_for_libraries
from generators import command, register
from manners import same_kind
from resp import to_bytes
from steps import Command

LIBRARIES = ("a", "b", "B", "c_1")
FUNCTIONS = ("f", "F", "g", "h")
FLAGS = ("'no-writes'", "'allow-oom'", "'ALLOW-STALE'", "'no-cluster'", "'allow-cross-slot-keys'")
BODIES = (
    "return {keys, args}",
    "return redis.call('APPEND', keys[1], args[1])",
    "return redis.pcall('STRLEN', keys[1])",
    "redis.setresp(3) return {map = {a = true}}",
    "error('no')",
    "x = 1",
    "return cjson.encode(args)",
)
FAULTS = ("(", "x = 1", "redis.call('PING')", "math.abs(1)", "redis.register_function('x')")


def registration(draw) -> str:
    name = draw.choice(FUNCTIONS) if draw.chance(0.95) else draw.among("", "a-b")
    callback = f"function(keys, args) {draw.choice(BODIES)} end"
    if draw.chance(0.4):
        return f"redis.register_function('{name}', {callback})"
    flags = ", ".join(draw.sample(FLAGS, draw.randint(0, 3)))
    more = draw.among("", "", "description = 'text'", "description = 5", "odd = 1")
    named = f"function_name = '{name}', callback = {callback}, flags = {{{flags}}}, {more}"
    return f"redis.register_function{{{named}}}"


def code(draw) -> bytes:
    heading = f"#!lua name={draw.choice(LIBRARIES)}"
    if draw.chance(0.1):
        heading = draw.among("", "#!lua", "#!js name=a", "#!lua name=", "#!lua name=a x=1")
    fault = draw.choice(FAULTS) if draw.chance(0.1) else ""
    return f"{heading}\n{registration(draw)}\n{fault}".encode()


@command("FUNCTION LOAD", weight=8)
def load(draw):
    return [*draw.among([], ["REPLACE"], ["replace"]), code(draw)]


@command("FCALL", weight=12)
@command("FCALL_RO", weight=3)
def call(draw):
    return [draw.choice(FUNCTIONS), draw.among(1, 1, 1, 0, 3, -1, "x"), draw.key(), draw.member()]


@command("FUNCTION DELETE", weight=2)
def delete(draw):
    return [draw.choice(LIBRARIES)]


@command("FUNCTION FLUSH", weight=0.3)
def flush(draw):
    return draw.among([], ["SYNC"], ["async"], ["odd"])


def listing(draw):
    """It gets no junk, whose line breaks Redis would put in its error as they are."""
    pattern = ["LIBRARYNAME", draw.among("*", "b", "?", "c*")]
    options = [*draw.among([], pattern), *draw.among([], ["WITHCODE"], ["odd"], ["libraryname"])]
    words = tuple(map(to_bytes, ["FUNCTION", "LIST", *options]))
    return Command(words, ask_for_libraries, name="FUNCTION LIST")


register(listing, "FUNCTION LIST", 2, listing)


@command("FUNCTION RESTORE", weight=3)
def restore(draw):
    """The payload is of version 10, and its checksum of 0 is not checked."""
    text = code(draw)
    payload = b"\xf5" + (0x4000 | len(text)).to_bytes(2, "big") + text + b"\x0a" + bytes(9)
    return [payload, *draw.among([], ["APPEND"], ["replace"], ["REPLACE"], ["FLUSH"], ["odd"])]


@command("FUNCTION STATS", "FUNCTION KILL", weight=0.5)
@command("FUNCTION DUMP", weight=0.5, agree=same_kind)
def nothing(_draw):
    return []
