"""Measures what a load generator does not: stalls, memory and hit rates. Linux only.
It prints figures and asserts nothing. docs/performance.md explains them."""

import argparse
import random
import resource
import time
from contextlib import ExitStack
from functools import partial
from itertools import accumulate, product
from pathlib import Path

from resp import Connection, encode
from scale import many_connections, many_keys
from subject import Subject, requests, seconds_until
from threads import threads
from tls import tls

MILLION = 1_000_000


def stalls(start):
    """The longest loop pass, in ms of CPU."""
    with start() as server:
        server.longest_pass_ms()
        server.fill(range(30 * MILLION))
        yield "growing to 30 million keys", server.longest_pass_ms()
        server.call("KEYS", "*none*")
        yield "KEYS on them", server.longest_pass_ms()
        server.call("CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", "1gb")
        seconds_until(lambda: server.info("used_memory_dataset") < 1 << 30, 25, 0.1)
        time.sleep(5)
        yield "evicting 40% of them, and compacting", server.longest_pass_ms()
        server.call("FLUSHALL")
        time.sleep(2)
        yield "FLUSHALL", server.longest_pass_ms()
    with start() as server:
        server.fill(range(MILLION), 32, "PXAT", int(time.time() * 1000) + 5000)
        server.longest_pass_ms()
        seconds_until(lambda: server.keys() == 0, 60, 0.1)
        time.sleep(2)
        yield "a million keys expiring at once", server.longest_pass_ms()


def collections(start):
    """The same for a collection of 10 million items."""
    item = "item:#########"
    ends = {
        "deleting": ["DEL", "c"],
        "overwriting": ["SET", "c", 1],
        "expiring": ["PEXPIRE", "c", 5],
    }
    for name, command in {
        "list": ["RPUSH", "c", item],
        "set": ["SADD", "c", item],
        "hash": ["HSET", "c", item, "value"],
        "sorted set": ["ZADD", "c", 1, item],
        "stream": ["XADD", "c", "*", "field", item],
    }.items():
        with start() as server:
            server.longest_pass_ms()
            server.pipe(requests(command, range(10 * MILLION)))
            yield f"growing a {name}", server.longest_pass_ms()
            server.call("RENAME", "c", "original")
            held = server.info("used_memory_dataset")
            for doing, end in ends.items():
                server.call("COPY", "original", "c", "REPLACE")
                if doing == "expiring":  # A copy may share its parts, so free the last of them too.
                    server.call("DEL", "original")
                    seconds_until(partial(server.holds_under, held * 1.1), 20, 0.05)
                    held = 0
                time.sleep(0.1)
                server.longest_pass_ms()
                server.call(*end)
                seconds_until(partial(server.holds_under, held * 1.05 + MILLION), 20, 0.05)
                time.sleep(0.5)
                yield f"{doing} it", server.longest_pass_ms()


def save_under(server, command, count):
    """Takes a snapshot while the command runs on random ones of `count` items."""
    numbers = random.Random(1)
    server.longest_pass_ms()
    server.call("BGSAVE")
    most_bytes = 0
    while server.info("rdb_bgsave_in_progress"):
        most_bytes = max(most_bytes, server.info("current_cow_peak"))
        server.pipe(requests(command, (numbers.randrange(count) for _ in range(500))))
    time.sleep(1)
    return server.longest_pass_ms(), most_bytes / (1 << 20)


def snapshots(start):
    """The longest loop pass in ms of CPU, and the extra memory, as BGSAVE runs under writes."""
    member = "item:#########"
    for name, count, fill, change in (
        (
            "30 million keys",
            30 * MILLION,
            ["SET", "key:#########", "v" * 32],
            ["SET", "key:#########", "w" * 32],
        ),
        (
            "a sorted set of 10 million",
            10 * MILLION,
            ["ZADD", "z", 1, member],
            ["ZINCRBY", "z", 1, member],
        ),
    ):
        with start() as server:
            server.pipe(requests(fill, range(count)))
            longest_ms, most_mib = save_under(server, change, count)
            yield f"{name}, ms", longest_ms
            yield f"{name}, MiB", most_mib


def expiry(start):
    """The ms from their deadline until 1,000 keys among a million others are gone, worst of 5."""
    for name, options in ("others without deadlines", ()), ("others with them", ("EX", 3600)):
        with start() as server:
            server.fill(range(MILLION), 32, *options)
            delays = []
            for attempt in range(5):
                deadline = time.time() + 0.3 + attempt * 0.023
                server.fill(range(MILLION, MILLION + 1000), 32, "PXAT", int(deadline * 1000))
                time.sleep(deadline - time.time())
                delays.append(seconds_until(lambda: server.keys() == MILLION, 3))
            yield name, max(delays) * 1000


def fields(start):
    """The longest loop pass, in ms of CPU, as 10 million hash fields come and expire at once."""
    ten_pairs = [word for i in range(10) for word in (f"f{i}", "v")]
    for name, key, pairs, count in (
        ("one hash", "h", ["f#########", "v"], 10 * MILLION),
        ("a million hashes", "h#########", ten_pairs, MILLION),
    ):
        with start() as server:
            deadline = int(time.time()) + 10 + 2 * count // MILLION
            command = ["HSETEX", key, "EXAT", deadline, "FIELDS", len(pairs) // 2, *pairs]
            server.longest_pass_ms()
            server.pipe(requests(command, range(count)))
            yield f"filling {name}", server.longest_pass_ms()
            seconds_until(lambda: server.keys() == 0, 120, 0.1)
            time.sleep(2)
            yield f"expiring {name}", server.longest_pass_ms()


def shrinking(start):
    """Resident memory as a percentage of its peak, 30 s after deleting 90% of keys at random."""
    for count in MILLION, 5 * MILLION:
        with start() as server:
            server.fill(range(count))
            peak = server.resident()
            doomed = random.Random(1).sample(range(count), count // 10 * 9)
            server.pipe(requests(["DEL", "key:#########"], doomed))
            time.sleep(30)
            yield f"{count:,} keys", 100 * server.resident() / peak


def idling(start):
    """What doing nothing costs."""
    with start("--maxclients", "10100") as server, ExitStack() as connections:
        before = server.resident()
        for _ in range(10000):
            connections.enter_context(Connection(server.port)).call("PING")
        time.sleep(3)
        yield "bytes for each of 10,000 connections", (server.resident() - before) / 10000
        server.fill(range(MILLION), 32, "EX", 3600)
        time.sleep(3)
        before = server.cpu_seconds()
        time.sleep(10)
        yield "% of a core, with those and a million keys", (server.cpu_seconds() - before) * 10


def overhead(start):
    """Resident bytes for each key, beyond its 13 bytes and its value."""
    shapes = [(count, 32) for count in (100_000, 400_000, 1_500_000, 7 * MILLION)]
    shapes += [(MILLION, size) for size in (8, 20, 64, 100, 200, 500)]
    shapes += [(300_000, 1000), (100_000, 4096)]
    for count, size in shapes:
        with start() as server:
            server.fill(range(1), size)
            before = server.resident()
            server.fill(range(count), size)
            time.sleep(3)
            yield f"{count:,} of {size} bytes", (server.resident() - before) / count - 13 - size


def hits(start):
    """The hit rate in %, for a Zipf load on a million keys of which a tenth or less fit."""
    weights = list(accumulate(1 / rank**0.99 for rank in range(1, MILLION + 1)))
    load = random.Random(1).choices(range(MILLION), cum_weights=weights, k=3 * MILLION)
    for policy in "allkeys-lru", "allkeys-lfu", "allkeys-random":
        for size, limit in (100, "16mb"), (950, "64mb"):
            with start("--maxmemory", limit, "--maxmemory-policy", policy) as server:
                # GET's count of hits, and a cache's way of filling, in one command.
                command = ["SET", "key:#########", "v" * size, "NX", "GET"]
                pattern = encode(command).replace(b"#" * 9, b"%09d")
                began = time.monotonic()
                for at in range(0, len(load), 200):
                    if at == MILLION:
                        server.call("CONFIG", "RESETSTAT")
                    server.client.socket.sendall(b"".join(pattern % n for n in load[at : at + 200]))
                    for _ in range(200):
                        server.client.read()
                    time.sleep(max(began + at / 200_000 - time.monotonic(), 0))
                found, missed = server.info("keyspace_hits"), server.info("keyspace_misses")
                yield f"{policy}, {size} bytes in {limit}", 100 * found / (found + missed)


def publishing(start):
    """The server's CPU for each PUBLISH of 32 bytes, in ns."""
    request = encode(["PUBLISH", "news", "v" * 32])
    message_len = len(encode(["message", "news", "v" * 32]))
    for listeners, (publishers, depth) in product((1, 100), ((1, 1), (50, 1), (50, 16), (50, 64))):
        with start() as server, ExitStack() as stack:
            connections = [
                stack.enter_context(Connection(server.port)) for _ in range(listeners + publishers)
            ]
            for connection in connections[:listeners]:
                connection.call("SUBSCRIBE", "news")
            count, before, end = 0, server.cpu_seconds(), time.monotonic() + 1
            while time.monotonic() < end:
                for connection in connections[listeners:]:
                    connection.socket.sendall(request * depth)
                for connection in connections[:listeners]:
                    connection.input.read(publishers * depth * message_len)
                for connection in connections[listeners:]:
                    connection.input.read(depth * len(f":{listeners}\r\n"))
                count += publishers * depth
            name = f"from {publishers} at depth {depth}, to {listeners}"
            yield name, (server.cpu_seconds() - before) * 1e9 / count


def main():
    in_order = [stalls, collections, snapshots, expiry, fields]
    in_order += [shrinking, idling, overhead, many_keys, many_connections]
    in_order += [hits, publishing, tls, threads]
    groups = {group.__name__: group for group in in_order}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("servers", nargs="+", type=Path, help="a column for each")
    parser.add_argument("--meter", type=Path, required=True, help="pass_meter.so")
    parser.add_argument("--only", action="append", choices=groups)
    arguments = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    for name in arguments.only or groups:
        print(f"\n{name}: {groups[name].__doc__}", flush=True)
        starts = [partial(Subject, program, arguments.meter) for program in arguments.servers]
        for row in zip(*[list(groups[name](start)) for start in starts]):
            print(f"  {row[0][0]:46}" + "".join(f"{figure:10.2f}" for _, figure in row), flush=True)


main()
