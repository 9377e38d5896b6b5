"""Compares Shrike with a real Redis. docs/test-peers.md says how to read and extend the results."""

import argparse
import contextlib
import signal
import sys
import time
from pathlib import Path

import command_table
import insight
import mirror
from chain import check_chain
from cli import check_cli
from cluster import check_clusters
from debugger import check_debugger
from differential import Comparison, check_family
from following import Follower
from generators import GENERATORS, load_families
from logs import check_logs
from migration import check_migrations
from modules import run_module_tests
from one_node import check_nodes
from replay import FAMILIES_THAT_WRITE_NOTHING, Replay
from search import check_search
from sentinel import check_sentinels
from server import Server
from transfer import JOURNEYS, check_journey


def parse_options(families):
    parser = argparse.ArgumentParser(prog="tests/peers", description=__doc__)
    add = parser.add_argument
    add("--shrike", type=Path, required=True, help="the server under test")
    add("--redis", type=Path, required=True, help="redis-server 8.8")
    add("--valkey", type=Path, help="valkey-server 9.1, for the transfers to and from it")
    add("--old-redis", type=Path, help="redis-server 7.0, likewise")
    add("--search", type=Path, help="RediSearch's module, to load in both")
    add("--modules", type=Path, help="the folder of the test modules, to test on Redis")
    add("--seed", type=int, default=1, help="the first scenario's seed (%(default)s)")
    add("--scenarios", type=int, default=60, help="for each family and protocol (%(default)s)")
    add("--replays", type=int, default=15, help="logged scenarios for each family (%(default)s)")
    add("--mirrors", type=int, default=2, help="of those, with real peers (%(default)s)")
    add("--nodes", type=int, default=4, help="those on one-node clusters (%(default)s)")
    add(
        "--only",
        choices=[
            *families,
            "table",
            "transfer",
            "logs",
            "replication",
            "sentinel",
            "cluster",
            "ldb",
            "search",
            "modules",
            "cli",
            "slots",
        ],
        help="one family or other check",
    )
    add("--without", action="append", default=[], metavar="NAME", help="skip a command or family")
    add("--observed", type=float, default=0.1, help="share that compares effects (%(default)s)")
    add("--alone", action="store_true", help="mix in no other family but strings and keys")
    return parser.parse_args()


def run_checks(options, families, shrike, redis, stack):
    """Yields each check's name and its problems. Further servers are entered in `stack`."""
    ours, theirs = tables = command_table.read_table(shrike), command_table.read_table(redis)
    if options.only in (None, "table"):
        yield "every command is built or listed as missing", command_table.check_missing(*tables)
        yield "rules may name every command", command_table.check_rules(shrike, theirs)
        yield "COMMAND INFO agrees", command_table.check_info(*tables)
        yield "every command on keys has a generator", command_table.check_generators(*tables)
        yield (
            "INFO's fields are there or listed as absent",
            insight.check_info_fields(shrike, redis),
        )
        yield "COMMAND GETKEYS agrees", insight.check_getkeys(shrike, redis, options.seed, ours)
        yield "MONITOR agrees", insight.check_monitor(shrike, redis, options.seed, ours)

    peers = {"redis": options.redis, "valkey": options.valkey, "redis-7.0": options.old_redis}
    for journey in JOURNEYS:
        if options.only in (None, "transfer") and peers[journey.peer]:
            yield str(journey), check_journey(journey, options.shrike, peers[journey.peer])
    if options.only in (None, "transfer"):
        yield from check_migrations(options.shrike, peers)
    if options.only in (None, "logs"):
        yield from check_logs(options.shrike, peers)
    for name, program in peers.items():
        if options.only in (None, "replication") and program:
            yield from check_chain(name, options.shrike, program)
    if options.only in (None, "sentinel"):
        yield from check_sentinels(options.shrike, options.redis, options.valkey)
    if options.only in (None, "cluster"):
        yield from check_clusters(options.shrike, peers)
    if options.only in (None, "search") and options.search:
        yield from check_search(options.search, options.shrike, options.redis)
    if options.only in (None, "ldb"):
        yield from check_debugger(options.shrike, peers)
    if options.only in (None, "cli"):
        yield from check_cli(options.shrike, options.redis, options.seed)

    seeds = range(options.seed, options.seed + options.scenarios)
    without = set(options.without) | (theirs.keys() - ours.keys())
    if options.alone:
        without |= set(families) - {options.only, "strings", "keys"}
    usable = {g.family for g in GENERATORS if not {g.name, g.family} & without}
    if options.only in (None, "slots"):
        yield from check_nodes(options, [f for f in families if f in usable], set(without))
    followers = [stack.enter_context(Follower(p)) for p in (options.shrike, options.redis)]
    mirrors = {}
    for name in filter(peers.get, ("redis", "valkey")):
        pair = [stack.enter_context(Server(peers[name], *mirror.OPTIONS)) for _ in range(2)]
        mirrors[name] = mirror.Mirror(*pair, followers[0])
    for family in (f for f in families if f in usable and options.only in (None, f)):
        for resp in (2, 3):
            comparison = Comparison(shrike, redis, resp, options.observed)
            problems = check_family(comparison, family, seeds, without)
            yield f"{family} in RESP{resp}", problems
        if family in FAMILIES_THAT_WRITE_NOTHING:
            continue
        replayed = range(options.seed, options.seed + options.replays)
        mirrored, rest = replayed[: options.mirrors], replayed[options.mirrors :]
        problems = []
        for replicas, some in ((followers, mirrored), (followers[:1], rest)):
            replay = Replay(options.shrike, options.redis, replicas)
            problems += check_family(replay, family, some, without)
        yield f"{family} in logs and replicas", problems
        for name, comparison in mirrors.items():
            yield f"{family} from {name}", check_family(comparison, family, mirrored, without)

    status = shrike.stop()
    yield "the server exits cleanly", [f"Exit status {status}:\n{shrike.log()}"] if status else []


def main() -> int:
    families = load_families()
    options = parse_options(families)
    # Leaving by an exception stops the servers.
    for fatal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(fatal, lambda number, _frame: sys.exit(128 + number))

    passed = failed = 0
    if options.only in (None, "modules") and options.modules:
        passed, failed = run_module_tests(options.modules, options.redis)
    stack = contextlib.ExitStack()
    with Server(options.shrike) as shrike, Server(options.redis) as redis, stack:
        started = time.monotonic()
        for name, problems in run_checks(options, families, shrike, redis, stack):
            seconds, started = time.monotonic() - started, time.monotonic()
            print(f"{name:<46}{seconds:5.1f} s  {'FAILED' if problems else 'ok'}", flush=True)
            for problem in problems:
                print(f"\n{problem}\n", flush=True)
            passed += not problems
            failed += bool(problems)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


sys.exit(main())
