"""The data that workloads run on: many keys of one kind and size, and names for their parts."""

from __future__ import annotations

import random
import string
from typing import NamedTuple

from resp import encode

KEY = b"<key>"
FAR_OFF = 4_000_000_000  # A Unix time that no run will see.
NOUNS = ["cart", "feed", "invoice", "ip", "leaderboard", "quota", "session", "thumbnail", "user"]


class Size(NamedTuple):
    name: str
    items: int  # in a collection
    bytes: int  # in a string
    whole_depth: int  # of a pipeline of commands that go through a whole value


SIZES = [Size("small", 7, 23, 64), Size("medium", 90, 700, 64), Size("large", 6000, 37000, 8)]


def bulk(word: bytes) -> bytes:
    return b"$%d\r\n%b\r\n" % (len(word), word)


class Stock:
    """Keys come in pairs, whose collections have half their items in common."""

    def __init__(self, kind: str, size: Size, total_items: int):
        self.kind, self.size, self.chance = kind, size, random.Random(1)
        is_string = kind in ("string", "bitmap", "counter")
        # What a command that goes through a whole value costs, in items.
        self.weight = size.bytes // 64 + 4 if is_string else size.items
        self.keys = [self.key_name(n) for n in range(max(total_items // self.weight // 2, 1) * 2)]
        places = range(size.items * 2 + 10)
        self.names = sorted(self.item_name(place) for place in places)
        self.values = [self.letters(self.chance.randint(5, 31)) for _ in places]
        self.text = self.letters(size.bytes)
        self.recipes = [self.recipe(half * (size.items // 2)) for half in (0, 1)]

    def key_name(self, number: int) -> bytes:
        tenant, noun = self.chance.randrange(5000), self.chance.choice(NOUNS)
        return f"t{tenant}:{noun}:{number * 2654435761 % 2**32:x}".encode()

    def item_name(self, place: int) -> bytes:
        if self.kind == "int-set":
            return b"%d" % (place * 7919 + 1000)
        return b"%b.%d" % (self.letters(self.chance.randint(2, 14)), place)

    def letters(self, count: int) -> bytes:
        return "".join(self.chance.choices(string.ascii_lowercase, k=count)).encode()

    def score(self, place: int) -> bytes:
        return b"0" if self.kind == "lex-zset" else b"%.2f" % (place * 13.37 + 5)

    def entry_id(self, place: int) -> bytes:
        return b"%d-0" % (1_700_000_000_000 + place * 37)

    # Points lie about 100 m apart, whatever their number.
    def longitude(self, place: int) -> bytes:
        return b"%.6f" % (13.3 + place * 0.618034 % 1 * 0.0015 * self.size.items**0.5)

    def latitude(self, place: int) -> bytes:
        return b"%.6f" % (52.4 + place / self.size.items * 0.0009 * self.size.items**0.5)

    def recipe(self, first: int) -> list[bytes]:
        """The requests that make one key, cut at each place for its name."""
        places = range(first, first + self.size.items)
        requests = b"".join(map(encode, [["DEL", KEY], *self.commands(places)]))
        return requests.split(bulk(KEY))

    def commands(self, places: range) -> list[list]:
        def adding(command: str, *parts, order=None):
            order = order or self.chance.sample(places, len(places))
            return [command, KEY, *(part(place) for place in order for part in parts)]

        name, value = self.names.__getitem__, self.values.__getitem__
        names = [name(place) for place in places]
        blank = self.size.bytes // 4
        return {
            "string": lambda: [["SET", KEY, self.text]],
            "bitmap": lambda: [["SET", KEY, bytes(blank) + self.text[blank:]]],
            "counter": lambda: [["SET", KEY, 48213]],
            "list": lambda: [adding("RPUSH", name, order=places)],
            "set": lambda: [adding("SADD", name)],
            "int-set": lambda: [adding("SADD", name)],
            "hash": lambda: [adding("HSET", name, value)],
            "int-hash": lambda: [adding("HSET", name, lambda place: place * 31)],
            "ttl-hash": lambda: [
                adding("HSET", name, value),
                ["HEXPIREAT", KEY, FAR_OFF, "FIELDS", len(names), *names],
            ],
            "zset": lambda: [adding("ZADD", self.score, name)],
            "lex-zset": lambda: [adding("ZADD", self.score, name)],
            "geo": lambda: [adding("GEOADD", self.longitude, self.latitude, name)],
            "hyperloglog": lambda: [adding("PFADD", name)],
            "stream": lambda: [
                *(
                    ["XADD", KEY, self.entry_id(p), "who", name(p), "what", value(p)]
                    for p in places
                ),
                ["XGROUP", "CREATE", KEY, "idle", 0],
                ["XGROUP", "CREATE", KEY, "busy", 0],
                ["XREADGROUP", "GROUP", "busy", "first", "STREAMS", KEY, ">"],
            ],
        }[self.kind]()

    def making(self, key: int) -> bytes:
        return bulk(self.keys[key]).join(self.recipes[key % 2])

    def column(self, field: str, offset: int, picks: list[tuple[int, int]]) -> list[bytes]:
        """What a field of a template stands for, in each pair of a key and an index in it."""
        keys, size = self.keys, self.size
        of_key = {
            "key": keys.__getitem__,
            "other": lambda key: keys[key ^ 1],
            "new": lambda key: keys[key] + b":new",
            "text": lambda _: self.text,
            "prose": lambda _: self.text[: int(size.bytes**0.5) * 4],
        }
        of_index = {
            "index": lambda index: b"%d" % index,
            "byte": lambda index: b"%d" % (index * (size.bytes - 8) // size.items),
            "bit": lambda index: b"%d" % (index * (size.bytes - 8) // size.items * 8 + 1),
        }
        of_place = {
            "item": self.names.__getitem__,
            "fresh": lambda place: self.names[place] + b"1",
            "value": lambda place: self.values[-place],
            "score": self.score,
            "id": self.entry_id,
            "longitude": self.longitude,
            "latitude": self.latitude,
        }
        if field in of_key:
            return [of_key[field](key) for key, _ in picks]
        indexes = [min(index + offset, size.items - 1) for _, index in picks]
        if field in of_index:
            return list(map(of_index[field], indexes))
        starts = (key % 2 * (size.items // 2) for key, _ in picks)
        return [of_place[field](start + index) for start, index in zip(starts, indexes)]
