"""Whether costs stay level as keys and connections grow in number."""

import os
import subprocess
from statistics import median

MILLION = 1_000_000
KEY, VALUE = "key:__rand_int__", "v" * 32
PAYLOAD_BYTES = 16 + 32


def cost_ns(server, options: str, count: int, *command: str) -> float:
    """With the server on the first core, and the load on the last."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(server.process.pid, cores[:1])
    load = f"taskset -c {cores[-1]} {server.shrike} benchmark -p {server.port} -q -n {count}"
    before = server.cpu_seconds()
    subprocess.run([*load.split(), *options.split(), *command], check=True, capture_output=True)
    return (server.cpu_seconds() - before) * 1e9 / count


def fill(server, keys: int):
    cost_ns(server, f"-P 64 -r {keys} --sequential", keys, "SET", KEY, VALUE)


def many_keys(start):
    """CPU ns for a request at depth 64, median of 3, and resident bytes beyond a key's own."""
    with start(is_metered=False) as server:
        empty = server.resident()
        for count in 3 * MILLION, 10 * MILLION, 30 * MILLION:
            fill(server, count)
            for command in ["GET", KEY], ["SET", KEY, VALUE]:
                costs = (cost_ns(server, f"-P 64 -r {count}", 2 * MILLION, *command) for _ in "123")
                yield f"{count:,} keys, {command[0]}", median(costs)
            yield f"{count:,} keys, bytes", (server.resident() - empty) / count - PAYLOAD_BYTES


def many_connections(start):
    """CPU ns for a GET on 3 million keys, with all the connections busy. Connecting is included."""
    with start("--maxclients", "10100", is_metered=False) as server:
        fill(server, 3 * MILLION)
        for depth, count in (1, 600_000), (16, 6 * MILLION):
            for clients in 50, 1000, 10_000:
                options = f"-P {depth} -c {clients} -r {3 * MILLION}"
                yield f"{clients:,} at depth {depth}", cost_ns(server, options, count, "GET", KEY)
