"""Compares Shrike with a real Redis. docs/testing.md says how to read and extend the results."""

import argparse
import signal
import sys
import time
from pathlib import Path

import command_table
from differential import Comparison, check_family
from generators import GENERATORS, load_families
from server import Server


def parse_options(families):
    parser = argparse.ArgumentParser(prog="tests/peers", description=__doc__)
    add = parser.add_argument
    add("--shrike", type=Path, required=True, help="the server under test")
    add("--redis", type=Path, required=True, help="redis-server 8.8")
    add("--seed", type=int, default=1, help="the first scenario's seed (%(default)s)")
    add("--scenarios", type=int, default=60, help="for each family and protocol (%(default)s)")
    add("--only", choices=[*families, "table"], help="one family, or the command table's checks")
    add("--without", action="append", default=[], metavar="NAME", help="skip a command or family")
    add("--observed", type=float, default=0.1, help="share that compares effects (%(default)s)")
    add("--alone", action="store_true", help="mix in no other family but strings and keys")
    return parser.parse_args()


def run_checks(options, families, shrike, redis):
    """Yields each check's name and its problems."""
    ours, theirs = tables = command_table.read_table(shrike), command_table.read_table(redis)
    if options.only in (None, "table"):
        yield "every command is built or listed as missing", command_table.check_missing(*tables)
        yield "COMMAND INFO agrees", command_table.check_info(*tables)
        yield "every command on keys has a generator", command_table.check_generators(*tables)

    seeds = range(options.seed, options.seed + options.scenarios)
    without = set(options.without) | (theirs.keys() - ours.keys())
    if options.alone:
        without |= set(families) - {options.only, "strings", "keys"}
    usable = {g.family for g in GENERATORS if not {g.name, g.family} & without}
    for family in (f for f in families if f in usable and options.only in (None, f)):
        for resp in (2, 3):
            comparison = Comparison(shrike, redis, resp, options.observed)
            problems = check_family(comparison, family, seeds, without)
            yield f"{family} in RESP{resp}", problems

    status = shrike.stop()
    yield "the server exits cleanly", [f"Exit status {status}:\n{shrike.log()}"] if status else []


def main() -> int:
    families = load_families()
    options = parse_options(families)
    # Leaving by an exception stops the servers.
    for fatal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(fatal, lambda number, _frame: sys.exit(128 + number))

    passed = failed = 0
    with Server(options.shrike) as shrike, Server(options.redis) as redis:
        started = time.monotonic()
        for name, problems in run_checks(options, families, shrike, redis):
            seconds, started = time.monotonic() - started, time.monotonic()
            print(f"{name:<46}{seconds:5.1f} s  {'FAILED' if problems else 'ok'}", flush=True)
            for problem in problems:
                print(f"\n{problem}\n", flush=True)
            passed += not problems
            failed += bool(problems)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


sys.exit(main())
