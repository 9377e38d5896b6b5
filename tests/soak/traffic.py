"""Seeded commands of every type, on a bounded set of keys."""

import random

# A deadline either passes soon or outlasts the run, so a short rest leaves the data still.
SHORT_LIFE_MS = 200
LONG_LIFE_MS = 7 * 24 * 3600 * 1000
DATABASES = 3
BALLAST_BYTES = 2000

# The errors that the commands below can meet, since keys come and go under them.
EXPECTED_ERRORS = (
    b"BUSYGROUP",
    b"NOGROUP",
    b"ERR no such key",
    b"ERR index out of range",
    b"ERR source and destination objects are the same",
    b"ERR The XGROUP subcommand requires the key",
)

LIBRARY = """#!lua name=soak
redis.register_function('rotate', function(keys, args)
    local item = redis.call('LPOP', keys[1]) or args[1]
    redis.call('RPUSH', keys[1], item)
    return cjson.encode({version = %d, length = #item})
end)"""

SCRIPT = """-- %d
for i = 1, tonumber(ARGV[1]) do
    redis.call('HINCRBY', KEYS[1], 'n' .. i, i)
    redis.call('ZADD', KEYS[2], math.random(1000), redis.call('SPOP', KEYS[3]) or 'm' .. i)
end
return redis.call('TIME')"""


class Traffic:
    """Each family is a method that returns a few commands."""

    def __init__(self, seed: int):
        self.random = random.Random(seed)
        self.noise = self.random.randbytes(1 << 16).hex().encode()
        self.families = [
            *(self.strings, self.bits, self.counts, self.places, self.keys, self.ballast),
            *(self.lists, self.sets, self.hashes, self.sorted_sets, self.streams) * 2,
            *(self.scripts, self.transaction, self.messages),
        ]

    def batch(self) -> list:
        commands = [("SELECT", self.below(DATABASES))]
        for family in self.random.choices(self.families, k=40):
            commands += family()
        return commands

    def below(self, limit: int) -> int:
        return self.random.randrange(limit)

    def some(self, *commands) -> list:
        return self.random.sample(commands, 2)

    def value(self, longest: int = 40) -> bytes:
        if self.below(4) == 0:
            return b"%d" % self.below(100_000)
        start = self.below(1 << 16)
        return self.noise[start : start + self.below(longest if self.below(50) else 8 * longest)]

    def life_ms(self) -> int:
        return 1 + self.below(SHORT_LIFE_MS) if self.below(2) else LONG_LIFE_MS

    def small(self, kind: str) -> str:
        return f"{kind}:{self.below(300)}"

    def pick(self, kind: str) -> tuple[str, int, list[str]]:
        """A key, the most members that it may have, and some of them. A few keys grow large."""
        is_large = self.below(3) == 0
        key, size = (f"{kind}:large:{self.below(2)}", 5000) if is_large else (self.small(kind), 30)
        prefix = "" if key.endswith("0") else "m"
        return key, size, [f"{prefix}{self.below(size)}" for _ in range(30 if is_large else 3)]

    def ballast(self) -> list:
        """New keys without end, which only eviction removes."""
        return [("SET", f"ballast:{self.below(1 << 40)}", self.value(2 * BALLAST_BYTES))]

    def strings(self) -> list:
        key = self.small("string")
        return self.some(
            ("SET", key, self.value(300)),
            ("SET", key, self.value(), "PX", self.life_ms(), "GET"),
            ("MSET", key, self.value(), self.small("string"), self.value()),
            ("APPEND", key, self.value()),
            ("GETEX", key, "PX", self.life_ms()),
            ("SETRANGE", "string:large", self.below(400_000), self.value(1000)),
            ("INCRBYFLOAT", self.small("number"), self.below(100) / 8),
            ("MGET", key, self.small("string")),
        )

    def bits(self) -> list:
        return self.some(
            ("SETBIT", self.small("bits"), self.below(4000), self.below(2)),
            ("BITFIELD", self.small("bits"), "INCRBY", "u8", self.below(4000), 7),
            ("BITOP", "XOR", self.small("bits"), self.small("bits"), self.small("bits")),
        )

    def counts(self) -> list:
        key, _, members = self.pick("hll")
        return self.some(("PFADD", key, *members), ("PFCOUNT", key), ("PFMERGE", "hll:all", key))

    def places(self) -> list:
        key, _, members = self.pick("geo")
        point = (self.below(3000) / 100, self.below(3000) / 100)
        return self.some(
            ("GEOADD", key, *point, members[0]),
            ("GEOSEARCH", key, "FROMLONLAT", *point, "BYRADIUS", 100, "km"),
            ("ZREM", key, members[1]),
        )

    def lists(self) -> list:
        key, size, members = self.pick("list")
        commands = self.some(
            ("RPUSH", key, *(self.value() for _ in members)),
            ("LPUSH", key, *members),
            ("LPOP", key, 2),
            ("LSET", key, self.below(size), self.value()),
            ("LINSERT", key, "BEFORE", members[0], self.value()),
            ("LREM", key, 1, members[0]),
            ("LMOVE", key, key, "LEFT", "RIGHT"),
            ("LRANGE", key, -10, -1),
        )
        return [*commands, ("LTRIM", key, -size, -1)]

    def sets(self) -> list:
        key, _, members = self.pick("set")
        return self.some(
            ("SADD", key, *members),
            ("SREM", key, *members[:5]),
            ("SPOP", key, 2),
            ("SRANDMEMBER", key, 5),
            ("SINTERSTORE", self.small("set"), key, self.small("set")),
        )

    def hashes(self) -> list:
        key, _, members = self.pick("hash")
        fields = ("FIELDS", 2, *members[:2])
        return self.some(
            ("HSET", key, *(word for field in members for word in (field, self.value()))),
            ("HSETEX", key, "PX", self.life_ms(), "FIELDS", 1, members[0], self.value()),
            ("HPEXPIRE", key, self.life_ms(), *fields),
            ("HPERSIST", key, *fields),
            ("HGETDEL", key, *fields),
            ("HSCAN", key, 0),
        )

    def sorted_sets(self) -> list:
        key, _, members = self.pick("zset")
        score = self.below(1000)
        return self.some(
            ("ZADD", key, *(word for name in members for word in (self.below(8000) / 8, name))),
            ("ZINCRBY", key, 0.1, members[0]),
            ("ZPOPMIN", key, 2),
            ("ZREMRANGEBYSCORE", key, score, score + 2),
            ("ZRANGESTORE", self.small("zset"), key, 0, 9),
            ("ZRANK", key, members[0]),
        )

    def streams(self) -> list:
        key, size, members = self.pick("stream")
        group, consumer = f"g{self.below(2)}", f"c{self.below(4)}"
        add = ("XADD", key, "MAXLEN", "~", size, "LIMIT", 1000, "*", "field", self.value())
        return [add] * (len(members) // 3) + self.some(
            ("XGROUP", "CREATE", key, group, "$"),
            ("XREADGROUP", "GROUP", group, consumer, "COUNT", 10, "STREAMS", key, ">"),
            ("XAUTOCLAIM", key, group, consumer, 0, 0, "COUNT", 10),
            ("XGROUP", "DELCONSUMER", key, group, consumer),
            ("XTRIM", key, "MAXLEN", size, "DELREF"),
            ("XREVRANGE", key, "+", "-", "COUNT", 3),
            ("XINFO", "GROUPS", key),
        )

    def keys(self) -> list:
        kind = self.random.choice(["string", "list", "set", "hash", "zset", "stream"])
        key, other = self.small(kind), self.small(kind)
        if self.below(300) == 0:
            key, other = f"{kind}:large:{self.below(2)}", f"{kind}:copy"
        return self.some(
            ("UNLINK", key),
            ("PEXPIRE", key, self.life_ms()),
            ("RENAME", key, other),
            ("COPY", key, other, "DB", self.below(DATABASES), "REPLACE"),
            ("SCAN", self.below(1 << 50)),
            ("SORT", self.small("list"), "ALPHA", "STORE", self.small("list")),
        )

    def scripts(self) -> list:
        """Most scripts are new, so the cache of them must be bounded."""
        if self.below(100) == 0:
            return [self.library()]
        keys = self.small("tally"), self.small("rank"), self.small("set")
        return [
            ("EVAL", SCRIPT % self.below(1 << 30), 3, *keys, self.below(10)),
            ("FCALL", "rotate", 1, self.small("list"), self.value()),
        ]

    def library(self) -> tuple:
        return "FUNCTION", "LOAD", "REPLACE", LIBRARY % self.below(1000)

    def transaction(self) -> list:
        watch = ("WATCH", self.small("hash"))
        end = ("EXEC",) if self.below(10) else ("DISCARD",)
        return [watch, ("MULTI",), *self.strings(), *self.hashes(), *self.lists(), end]

    def messages(self) -> list:
        """What the visitors wait for."""
        number = self.below(4)
        return self.some(
            ("PUBLISH", f"news:{number}", self.value(200)),
            ("SPUBLISH", f"news:{number}", self.value(200)),
            ("RPUSH", f"queue:{number}", self.value()),
            ("LTRIM", f"queue:{number}", 0, 0),
            ("ZADD", f"jobs:{number}", number, "job"),
            ("XADD", f"feed:{number}", "MAXLEN", 10, "*", "field", self.value()),
        )
