"""Keeps a primary and a replica busy for a long time: no leak, and no difference in the data."""

import argparse
import signal
import sys
import time
import traceback
from pathlib import Path

from node import Node, Usage
from soak import Soak

MIB = 1 << 20
ROLES = "primary", "replica"
ROUND_SECONDS = 30
LEAST_ROUNDS = 4
# By how much the later figure may pass the earlier, with the data at `maxmemory` and with none.
# Buffers that are kept for reuse, and pages that the allocator has yet to return, come and go.
FULL_SLACK = Usage(used_bytes=8 * MIB, resident_bytes=32 * MIB, descriptors=2)
EMPTY_SLACK = Usage(used_bytes=3 * MIB, resident_bytes=32 * MIB, descriptors=2)
EVENTS = [
    *("expired_keys", "expired_subkeys", "evicted_keys", "evicted_scripts", "rdb_saves"),
    *("aof_rewrites", "sync_full", "sync_partial_ok", "io_threaded_reads_processed"),
    "total_connections_received",
]


def show(label: str, usages: list[Usage]):
    cells = (f"{used / MIB:10.1f}{rss / MIB:8.1f}{files:5}" for used, rss, files in usages)
    print(f"{label:<24}", *cells, flush=True)


def peaks(samples: list[list[Usage]]) -> list[Usage]:
    return [Usage(*map(max, zip(*of_node))) for of_node in zip(*samples)]


def expect_flat(name: str, earlier: list[Usage], later: list[Usage], slack: Usage):
    show(f"{name}, earlier", earlier)
    show(f"{name}, later", later)
    for role, before, after in zip(ROLES, earlier, later):
        for gauge, old, new, allowed in zip(Usage._fields, before, after, slack):
            assert new <= old + allowed, f"the {role}'s {gauge} grew from {old} to {new}"


def run(soak: Soak, seconds: float):
    rounds = max(LEAST_ROUNDS, round(seconds / ROUND_SECONDS))
    warm_up = max(2, rounds // 6)

    def play(numbers: range) -> list[list[Usage]]:
        samples = []
        soak.fill()
        for number in numbers:
            soak.run_round(number, soak.started + seconds * (number + 1) / rounds)
            samples.append([node.usage() for node in soak.nodes])
            show(f"round {number + 1} of {rounds}", samples[-1])
        return samples

    print(f"{'MiB and descriptors':<24}", *(f"{r:>10}{'RSS':>8}{'fds':>5}" for r in ROLES))
    play(range(warm_up))
    empty = soak.usage_when_empty()
    samples = play(range(warm_up, rounds))
    soak.compare_other_files()
    half = len(samples) // 2
    expect_flat("peak at rest", peaks(samples[:half]), peaks(samples[half:]), FULL_SLACK)
    expect_flat("emptied", empty, soak.usage_when_empty(), EMPTY_SLACK)

    info = soak.primary.info()
    figures = {**soak.counts, **{name: int(info[name]) for name in EVENTS}}
    for name, count in figures.items():
        print(f"{name:<30}{count:>12,}")
    elapsed = time.monotonic() - soak.started
    print(f"{elapsed:.0f} s, at {soak.cpu_seconds() / elapsed:.2f} of a core")
    assert all(figures.values()), "some kind of event has never happened"
    assert soak.replica.info()["unexpected_error_replies"] == "0", "the replica has met errors"


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/soak", description=__doc__)
    parser.add_argument("--server", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cpu", type=float, default=0.3, help="the share of a core to use in all")
    parser.add_argument("--maxmemory", default="64mb")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))

    shared = ("--appendonly", "yes", "--repl-diskless-sync-delay", 0)
    limits = ("--maxmemory", options.maxmemory, "--maxmemory-policy", "allkeys-lru")
    with (
        Node(options.server, *shared, *limits, "--notify-keyspace-events", "Exe") as primary,
        Node(options.server, *shared) as replica,
    ):
        try:
            primary.open()
            replica.open()
            replica.call("REPLICAOF", "127.0.0.1", primary.port)
            run(Soak(primary, replica, options.seed, options.cpu), options.minutes * 60)
            replica.close()
            primary.close()
        except (AssertionError, OSError):
            print(primary.log(), replica.log(), traceback.format_exc(), sep="\n\n")
            print("0 passed, 1 failed")
            return 1
    print("1 passed, 0 failed")
    return 0


sys.exit(main())
