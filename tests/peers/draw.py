"""Seeded random arguments: mostly sensible, often at an edge, now and then wrong.

No draw makes a result depend on timing. Deadlines are long past or hours away, and no two relative
ones are close, so that GT and LT never turn on the milliseconds between two commands.
"""

from __future__ import annotations

import random

from manners import FIXED_DEADLINES_MS
from resp import Connection, to_bytes
from server import MAX_STRING

INT64_MAX = (1 << 63) - 1
INT64_MIN = -(1 << 63)

# Where the store changes a record's layout, and where Redis changes an encoding.
SIZE_EDGES = (20, 44, 64, 128, 256, 4096, 8192)

SHORT_KEYS = (b"a", b"b", b"c", b"ab", b"abc", b"A", b"k:1", b"k:2", b"12")
ODD_KEYS = (b"", b"\0", b"a\0b", b"\xff\xfe", b"a\r\nb", b"*", b"a?", b"[a]", b"\\", b"^", b"-")
JUNK = (b"", b" ", b"junk", b"\0", b"\xff", b"a\r\nb", b"%s%n", b"'", b"j" * 200)

EXTREME_INTEGERS = tuple(
    sign * (1 << bits) + step for bits in (31, 32, 53, 63) for sign in (1, -1) for step in (-1, 0)
)
NOT_INTEGERS = (
    *(b"", b"-", b"+1", b"01", b"-0", b" 1", b"1 ", b"1\0", b"1.0", b"1e3", b"0x10", b"one"),
    *(1 << 64, (1 << 64) - 1, 10**30),
)
ODD_FLOATS = (
    *(b"inf", b"-inf", b"+Infinity", b"nan", b"-0.0", b".5", b"5.", b".", b"1e", b"+1.5", b"1,5"),
    *(b"1e17", b"1e-17", b"1e-18", b"1e308", b"1e4932", b"-1e4932", b"1e5000", b"1e-5000"),
    *(b"0x1p4", b"0.1234567890123456789012", b"1." + b"0" * 5200),
)

PATTERN_BYTES = 64  # Shrike refuses some longer patterns as too costly.
PATTERN_PARTS = (
    *(b"*", b"*", b"*", b"?", b"a", b"b", b"A", b"k:", b"1", b"\0", b"\xff", b"\\", b"\\*"),
    *(b"[ab]", b"[^a]", b"[a-c]", b"[c-a]", b"[a-\xff]", b"[\\]]", b"[", b"]", b"^", b"-"),
)

# The limits of collections' small forms: the default, then what half the scenarios choose from.
FORM_LIMITS = {
    "hash-max-listpack-entries": (512, 0, 2, 5),
    "hash-max-listpack-value": (64, 4, 64),
    "set-max-intset-entries": (512, 0, 3, 6),
    "set-max-listpack-entries": (128, 0, 2, 5),
    "set-max-listpack-value": (64, 4, 64),
    "zset-max-listpack-entries": (128, 0, 2, 5),
    "zset-max-listpack-value": (64, 4, 64),
    "list-max-listpack-size": (-2, -1, 1, 4),
    "hll-sparse-max-bytes": (3000, 0, 40, 200),
    "stream-node-max-entries": (100, 1, 3, 5),
}
DEFAULT_LIMITS = {name: choices[0] for name, choices in FORM_LIMITS.items()}


class Draw(random.Random):
    """The source of one scenario, whose commands meet on a few keys."""

    def __init__(self, seed: str, reference: Connection, observed_share: float):
        super().__init__(seed)
        self.reference = reference
        self.keys = [self.new_key() for _ in range(self.randint(2, 7))]
        self.typed_keys = []  # those that key_of has given so far
        self.lifetimes = set()
        self.limits = DEFAULT_LIMITS
        if self.chance(0.5):
            self.limits = {name: self.choice(choices[1:]) for name, choices in FORM_LIMITS.items()}
        self.is_observed = self.chance(observed_share)
        self.numeric_members = self.chance(0.25)
        self.members = [self.new_member() for _ in range(self.randint(3, 14))]

    def __new__(cls, seed, *_others):
        return super().__new__(cls, seed)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def among(self, *choices):
        return self.choice(choices)

    def several(self, make, most: int = 4) -> list:
        return [make() for _ in range(self.randint(1, most))]

    def peek(self, *words) -> bytes | None:
        """A string from Redis, with which to make a condition true. It can be sent back."""
        reply = self.reference.call(*words)
        return reply.value if reply.kind == "$" and len(reply.value or b"") <= MAX_STRING else None

    # ---- Strings

    def size(self) -> int:
        """At an edge, or up to a header and a short key below it."""
        if self.chance(0.05):
            return self.randint(9000, 50_000)
        return self.choice(SIZE_EDGES) + self.among(-2, -1, -1, 0, 0, 1, -self.randint(3, 20))

    def text(self, size: int) -> bytes:
        """Random bytes. Few kinds of them give LCS matches and BITPOS long runs."""
        alphabet = self.among(b"ab", b"acgt", b"\0", b"\xff", b"\0\0\0\x10", bytes(range(256)))
        return self.randbytes(size).translate((alphabet * 256)[:256])

    def new_key(self) -> bytes:
        if self.chance(0.25):
            return self.text(self.size())
        return self.choice(ODD_KEYS if self.chance(0.25) else SHORT_KEYS)

    def key(self) -> bytes:
        """A key of any type, and most often a string."""
        if self.typed_keys and self.chance(0.3):
            return self.choice(self.typed_keys)
        return self.new_key() if self.chance(0.03) else self.choice(self.keys)

    def pattern(self) -> bytes:
        if self.chance(0.1):
            return self.key()[:PATTERN_BYTES]
        return b"".join(self.choices(PATTERN_PARTS, k=self.among(0, 1, 1, 2, 2, 3, 4, 6)))

    def counter(self) -> bytes:
        """Mostly a key that other commands leave alone, so that it stays a number."""
        return self.among(b"count", b"count", self.key())

    def value(self):
        roll = self.random()
        if roll < 0.3:
            return self.integer() if roll < 0.22 else self.float()
        return self.text(self.randint(0, 24) if roll < 0.7 else self.size())

    def junk(self) -> bytes:
        """Never a number nor a keyword, so it is harmless in any place."""
        return self.choice(JUNK)

    def word(self, *keywords: str) -> str:
        """One of the keywords, in any case."""
        keyword = self.choice(keywords)
        return self.among(keyword.lower(), keyword.title()) if self.chance(0.2) else keyword

    # ---- Collections

    def key_of(self, kind: str) -> bytes:
        """Mostly one of three keys that are meant for this kind of value."""
        if self.chance(0.07):
            return self.key()
        key = f"{kind}:{self.among(1, 1, 1, 2, 2, 3)}".encode()
        if key not in self.typed_keys:
            self.typed_keys.append(key)
        return key

    def new_member(self) -> bytes:
        if self.chance(0.98 if self.numeric_members else 0.2):
            return to_bytes(self.integer() if self.chance(0.3) else self.randint(-3, 30))
        if self.chance(0.1):
            return self.text(self.size())
        return self.choice(ODD_KEYS if self.chance(0.2) else SHORT_KEYS)

    def member(self) -> bytes:
        """An element, member or field, mostly from a small pool, so that commands meet on it."""
        return self.new_member() if self.chance(0.1) else self.choice(self.members)

    def crowd(self) -> list[bytes]:
        """Distinct members: about as many as a small form holds by default, or far more."""
        count = self.among(20, 127, 129, 511, 513, 1500) + self.randint(-1, 1)
        form, first = b"%d" if self.numeric_members else b"m%d", self.among(0, 0, 100)
        return [form % i for i in self.sample(range(first, first + count), count)]

    def timeout(self):
        """In seconds, for a command that is asked without waiting."""
        return self.number(self.among(0, 1, "0.001", "2.5"), -1, "-0.5", "inf", "nan", "1e300")

    # ---- Numbers

    def number(self, usual, *edges):
        """Mostly `usual`; else one of the edges, an extreme, or no integer at all."""
        roll = self.random()
        if roll < 0.05:
            return self.choice(NOT_INTEGERS)
        return self.choice(edges or EXTREME_INTEGERS) if roll < 0.17 else usual

    def integer(self):
        near_limit = self.among(INT64_MAX - self.randint(0, 9), INT64_MIN + self.randint(0, 9))
        usual = self.among(self.randint(-9, 9), self.randint(-20_000, 20_000))
        return self.number(near_limit if self.chance(0.1) else usual)

    def float(self):
        if self.chance(0.4):
            return self.choice(ODD_FLOATS) if self.chance(0.5) else self.integer()
        return f"{self.uniform(-100, 100):.{self.randint(0, 6)}{self.among('f', 'f', 'e')}}"

    def index(self, unit: int = 1):
        """A position from either end of a string, counted in 1/unit bytes."""
        distance = self.size() * unit if self.chance(0.2) else self.randint(0, 12 * unit)
        return self.number(self.among(distance, distance, -distance - 1))

    def database(self):
        return self.number(self.among(0, 0, 1, 1, 2, 15), -1, 16, *EXTREME_INTEGERS)

    # ---- Time

    def lifetime(self, unit_ms: int):
        """A relative deadline."""
        while (hours := self.randint(3, 100_000)) in self.lifetimes:
            pass
        self.lifetimes.add(hours)
        usual = hours * 3_600_000 // unit_ms
        most = INT64_MAX // unit_ms
        huge = most // 2 + usual
        return self.number(usual, 0, -1, -usual, huge, most, most + 1, -most - 2, INT64_MIN)

    def deadline(self, unit_ms: int):
        """An absolute deadline. Equal ones are likely, and so are both sides of a half second."""
        offset_ms = self.among(0, 1, 499, 500, 999, 1000, 2000, 60_000)
        most = INT64_MAX // unit_ms
        usual = (FIXED_DEADLINES_MS.start + offset_ms) // unit_ms
        return self.number(usual, 0, -1, 1, 1_000_000_000, most, most + 1, INT64_MIN)

    def expiry(self, *others: str) -> list:
        """EX, PX, EXAT or PXAT with its time, or one of the other keywords."""
        keyword = self.among("EX", "PX", "EXAT", "PXAT", *others)
        if keyword in others:
            return [self.word(keyword)]
        make = self.deadline if keyword.endswith("AT") else self.lifetime
        return [self.word(keyword), make(1000 if keyword.startswith("E") else 1)]

    # ---- Options

    def flag(self, *keywords: str):
        """For `options`: a group of keywords that take no argument."""
        return lambda: [self.word(*keywords)]

    def options(self, *groups) -> list:
        """Some of the groups, in any order. One drawn twice is a repeat or a conflict."""
        chosen = [group for group in groups if self.chance(0.4)]
        while self.chance(0.12):
            chosen.append(self.choice(groups))
        self.shuffle(chosen)
        return [word for group in chosen for word in group()]

    def spoil(self, words: list) -> tuple[bytes, ...]:
        """Now and then cuts a command short, adds to it, or puts junk in an argument's place."""
        roll, place = self.random(), self.randint(1, max(1, len(words) - 1))
        if roll < 0.04:
            words = words[:place]
        elif roll < 0.07:
            words = [*words, self.junk()]
        elif roll < 0.09:
            words = [*words[:place], self.junk(), *words[place + 1 :]]
        return tuple(map(to_bytes, words))
