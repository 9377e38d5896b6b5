"""Carries data of every type from a peer to Shrike and back, by file and by DUMP and RESTORE."""

import random
import shutil
from pathlib import Path
from typing import NamedTuple

from contents import DATABASES, LIBRARY_READER, VALUE_READERS
from manners import FIXED_DEADLINES_MS
from resp import Connection
from server import Server

LATER_MS = FIXED_DEADLINES_MS.start
# Peers check the insides of what they load only if they are asked to.
OPTIONS = ("--appendonly", "no", "--proto-max-bulk-len", "64mb", "--sanitize-dump-payload", "yes")

# Both sides of each point at which the encoding of a number or of a length changes.
INTEGERS = [
    sign * (1 << bits) + step
    for bits in (0, 7, 12, 15, 23, 31, 63)
    for sign in (1, -1)
    for step in (-1, 0)
]
LENGTHS = [0, 1, 20, 21, 63, 64, 125, 126, 4095, 4096, 16377, 16379, 16383, 16384, 70_000]


def texts(rng: random.Random):
    yield from (*INTEGERS, "-0", "007", "+1", "1 ", "1.5", "-")
    yield from (rng.randbytes(length) for length in LENGTHS)
    yield from (b"z" * length for length in LENGTHS if length)


def strings(rng):
    for number, text in enumerate(texts(rng)):
        yield "SET", f"string:{number}", text
        yield "SET", text, number, "PXAT", LATER_MS + number
    yield "SETRANGE", "string:huge", 3 << 20, "end"
    yield "PFADD", "sparse", *range(10)
    yield "PFADD", "dense", *range(20_000)


def collections(rng):
    samples = {
        "one": ["a"],
        "small": ["b", 3, "", "a", -70_000],
        "integers": range(-200, 200),
        "varied": list(texts(rng)),
        "large": [f"item:{n}" for n in range(5000)],
    }
    scores = ["inf", "-inf", "0", "1e-310", "1.7976931348623157e308", "0.1", "-3", "0.1"]
    for name, items in samples.items():
        yield "RPUSH", f"list:{name}", *items
        yield "SADD", f"set:{name}", *items
        yield "HSET", f"hash:{name}", *(x for pair in zip(items, reversed(items)) for x in pair)
        yield "ZADD", f"zset:{name}", *(x for item in items for x in (rng.choice(scores), item))
    for kind in ("list", "set", "hash", "zset"):
        yield "PEXPIREAT", f"{kind}:large", LATER_MS


def streams(rng):
    yield "XGROUP", "CREATE", "stream:empty", "", "$", "MKSTREAM"
    yield "XADD", "stream:emptied", "MAXLEN", 0, "5-5", "a", 1
    for number, text in enumerate(texts(rng), 1):
        yield "XADD", "stream:varied", f"{number}-{1000 - number}", "a", text, text, "b"
    yield "XADD", "stream:huge", "1-0", "a", b"z" * (1 << 21)
    yield "XADD", "stream:wide", "1-1", *range(66_000)  # More than a listpack can count.
    for key, count in (("stream:spent", 3), ("stream:spent-first", 150)):
        yield from (("XADD", key, f"{number}-0", "a", 1) for number in range(1, count + 1))
        last = min(count, 100)  # Of the first node, which is left with deleted entries alone.
        yield from (("XDEL", key, f"{last}-0"), ("XTRIM", key, "MINID", last))
    top = (1 << 64) - 1
    for entry in ("0-1", f"0-{top}", f"{top}-0", f"{top}-{top}"):
        yield "XADD", "stream:ends", entry, "a", 1
    yield "XGROUP", "CREATE", "stream:ends", "g", 0
    yield "XREADGROUP", "GROUP", "g", "c", "STREAMS", "stream:ends", ">"

    key = "stream:large"
    for number in range(1, 5000):
        yield "XADD", key, f"{number}-0", "a" if number % 7 else "b", number
    for group in ("first", "second", "idle"):
        yield "XGROUP", "CREATE", key, group, 0
    yield "XREADGROUP", "GROUP", "first", "", "COUNT", 3000, "STREAMS", key, ">"
    for consumer in range(150):
        yield "XREADGROUP", "GROUP", "second", consumer, "COUNT", 9, "STREAMS", key, ">"
    yield "XGROUP", "CREATECONSUMER", key, "second", "newcomer"
    yield "XCLAIM", key, "first", "claimant", 0, "700-0", "RETRYCOUNT", 300
    yield "XDEL", key, *(f"{n}-0" for n in (*range(201, 420), 500, 4999))
    yield "XTRIM", key, "MINID", 50


def other_databases(_rng):
    yield from (("SELECT", 15), ("SET", "far", "away"), ("SELECT", 0))


def libraries(_rng):
    for name, padding in (("gone", 0), ("short", 0), ("long", 5000)):
        code = f"""#!lua name={name}
            redis.register_function('{name}', function(keys) return keys end)
            redis.register_function{{function_name = '{name}_too', callback = function() end,
                description = 'Does nothing', flags = {{'no-writes', 'allow-stale'}}}}"""
        yield "FUNCTION", "LOAD", code + " " * padding
    yield "FUNCTION", "DELETE", "gone"


def disputed_lengths(_rng):
    """Redis 7.0 encodes these otherwise than the later servers, and they cannot read each other."""
    for length in (16_378, 2_097_146):
        yield "XADD", "stream:disputed", f"{length}-0", "a", b"z" * length


def field_deadlines(_rng):
    yield "HPEXPIREAT", "hash:small", LATER_MS, "FIELDS", 2, "a", "b"
    yield "HPEXPIREAT", "hash:one", LATER_MS, "FIELDS", 1, "a"
    for number in range(0, 5000, 20):
        yield "HPEXPIREAT", "hash:large", LATER_MS + number, "FIELDS", 1, f"item:{number}"


def producers(_rng):
    yield "XCFGSET", "stream:emptied", "IDMP-DURATION", 5000, "IDMP-MAXSIZE", 7
    yield "XADD", "stream:produced", "1-1", "a", 1
    yield "XCFGSET", "stream:produced", "IDMP-DURATION", 86400, "IDMP-MAXSIZE", 200
    for number in (*range(600), 599):
        yield "XADD", "stream:produced", "IDMP", f"p{number % 2}", f"m{number}", "*", "a", number


def released_entries(_rng):
    ids = [f"{number}-0" for number in range(900, 600, -1)]
    yield "XNACK", "stream:large", "first", "FAIL", "IDS", len(ids), *ids


ORDINARY = (strings, collections, streams, other_databases, libraries)


class Journey(NamedTuple):
    peer: str
    dialect: str
    extras: tuple
    header: bytes  # of the file that Shrike should write

    def __str__(self):
        return f"{self.header.decode()} to {self.peer} as {self.dialect}"


JOURNEYS = (
    Journey("redis-7.0", "redis", (), b"REDIS0010"),
    Journey("valkey", "redis", (disputed_lengths,), b"REDIS0010"),
    Journey("redis", "valkey", (disputed_lengths,), b"REDIS0010"),
    Journey("redis", "redis", (field_deadlines,), b"REDIS0012"),
    Journey("redis", "redis", (producers,), b"REDIS0013"),
    Journey("redis", "redis", (field_deadlines, producers, released_entries), b"REDIS0014"),
    Journey("valkey", "valkey", (field_deadlines,), b"VALKEY080"),
)


class Mismatch(Exception):
    pass


def run(connection: Connection, *words):
    reply = connection.call(*words)
    if reply.kind == "-":
        raise Mismatch(f"{words[0]} {words[1:2]!r:.80} failed: {reply}")
    return reply.plain()


def every_key(connection: Connection):
    """Yields each key while its database is selected."""
    for database in range(DATABASES):
        run(connection, "SELECT", database)
        yield from ((database, key) for key in run(connection, "KEYS", "*"))


def read_value(connection: Connection, key: bytes):
    """In a form that does not depend on the server's version."""
    kind = run(connection, "TYPE", key)
    reply = VALUE_READERS[kind](key).run(connection)
    value = reply.plain()
    if kind == b"zset":
        return [(name, float(score)) for name, score in value]
    if kind == b"hash" and reply.value[1].kind == "-":  # It knows of no deadlines.
        return [value[0], [b"-1"] * len(value[0])]
    if kind == b"stream":
        value[b"backwards"] = run(connection, "XREVRANGE", key, "+", "-")
    return value


def read_everything(server: Server) -> dict:
    with server.connect() as connection:
        run(connection, "HELLO", 3)
        return {"libraries": LIBRARY_READER.run(connection).plain()} | {
            (database, key): [read_value(connection, key), run(connection, "PEXPIRETIME", key)]
            for database, key in every_key(connection)
        }


# Version 10 has no active times, and the servers estimate the lag in different ways.
UNCOMPARED = {b"active-time", b"lag"}


def difference(a, b, where: str):
    """Describes the first. Of a stream's properties, only those that both report are compared."""
    if a == b:
        return None
    if isinstance(a, dict) and isinstance(b, dict):
        is_report = any(name in a for name in (b"backwards", b"pel-count"))
        names = (a.keys() & b.keys()) - UNCOMPARED if is_report else a.keys() | b.keys()
        inner = ((a.get(name), b.get(name), name) for name in names)
    elif isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        inner = zip(a, b, range(len(a)))
    else:
        return f"{where}: {a!r:.200} became {b!r:.200}"
    found = (difference(x, y, f"{where} {name!r:.60}") for x, y, name in inner if x != y)
    return next(filter(None, found), None)


def dump_of(server: Server) -> Path:
    return Path(server.folder.name, "dump.rdb")


def header_of(server: Server) -> bytes:
    return dump_of(server).read_bytes()[:9]


def carry_file(source: Server, target: Server):
    with source.connect() as connection:
        run(connection, "SAVE")
    shutil.copy(dump_of(source), dump_of(target))
    with target.connect() as connection:
        while connection.call("PING").kind == "-":  # It is still loading.
            continue


def carry_payloads(source: Server, target: Server):
    with source.connect() as giver, target.connect() as taker:
        run(taker, "FUNCTION", "RESTORE", run(giver, "FUNCTION", "DUMP"))
        for database, key in every_key(giver):
            deadline = max(int(run(giver, "PEXPIRETIME", key)), 0)
            run(taker, "SELECT", database)
            run(taker, "RESTORE", key, deadline, run(giver, "DUMP", key), "ABSTTL")


def travel(journey: Journey, shrike: Path, peer: Path):
    with Server(peer, *OPTIONS) as origin:
        with origin.connect() as connection:
            for maker in (*ORDINARY, *journey.extras):
                for words in maker(random.Random(1)):
                    run(connection, *words)
        original = read_everything(origin)
        for carry in (carry_file, carry_payloads):
            ours = Server(shrike, *OPTIONS, "--rdb-dialect", journey.dialect)
            with ours, Server(peer, *OPTIONS) as home:
                for source, target in ((origin, ours), (ours, home)):
                    carry(source, target)
                    where = f"After {carry.__name__} to {target.program.name}, at"
                    if problem := difference(original, read_everything(target), where):
                        raise Mismatch(problem)
                if carry is carry_file and header_of(ours) != journey.header:
                    raise Mismatch(f"The header is {header_of(ours)}")


def check_journey(journey: Journey, shrike: Path, peer: Path) -> list[str]:
    return problems_of(travel, journey, shrike, peer)


def problems_of(attempt, *arguments) -> list[str]:
    try:
        attempt(*arguments)
    except (Mismatch, OSError, SystemExit) as problem:
        if isinstance(problem, SystemExit) and isinstance(problem.code, int):
            raise  # A signal, and not a server that refused to start.
        return [str(problem)]
    return []
