"""Times every data command on Shrike and on other servers. docs/performance.md has the method.
With --check it times nothing, and tests that each such command has a workload that does work."""

from __future__ import annotations

import argparse
import csv
import os
import random
import re
import sys
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from statistics import geometric_mean, median

from runner import Runner
from stocks import SIZES, Stock
from trial import INTERFACES, Refused, Trial, make
from workloads import EXEMPT, WORKLOADS

DATA_GROUPS = {"string", "bitmap", "list", "set", "hash", "sorted-set", "stream", "hyperloglog"}
DATA_GROUPS |= {"geo", "generic"}
STOCK_ITEMS, REQUESTS = 600_000, 6400


def stocked(runners: list[Runner], workloads: list, sizes: list, total_items: int):
    """Yields each workload with each size of its stock, which the servers then hold."""
    for kind, size in product(dict.fromkeys(workload.kind for workload in workloads), sizes):
        if kind == "counter" and size != SIZES[0]:
            continue
        stock = Stock(kind, size, total_items)
        for runner in runners:
            runner.client.call("FLUSHALL", "SYNC")
            make(runner, stock, range(len(stock.keys)))
        yield from ((workload, stock) for workload in workloads if workload.kind == kind)


def data_commands(runner: Runner) -> set[str]:
    with runner.connect() as connection:
        connection.call("HELLO", 3)
        table = connection.call("COMMAND", "DOCS").plain()
    return {
        name.decode().upper().replace("|", " ")
        for command, docs in table.items()
        if docs[b"group"].decode() in DATA_GROUPS
        for name in docs.get(b"subcommands", [command])
    }


def check(shrike: Runner) -> int:
    faults, tests = [], 0
    for name in sorted(data_commands(shrike) - EXEMPT):
        tests += 1
        if not any(f"{workload.template} ".startswith(f"{name} ") for workload in WORKLOADS):
            faults.append(f"{name} has no workload")
    for workload, stock in stocked([shrike], WORKLOADS, SIZES[:2], 40_000):
        tests += 1
        try:
            for interface in INTERFACES:
                Trial(workload, stock, interface, 64).cost_ns(shrike)
        except Refused as why:
            faults.append(f"{workload.template}, on a {stock.size.name} {stock.kind}: {why}")
    print(*faults, f"{tests - len(faults)} passed, {len(faults)} failed", sep="\n")
    return len(faults)


def costs_ns(runners: list[Runner], rounds: int, *what) -> list[float]:
    """Shrike's, and then those of the others that have the command. They take turns to go first."""
    costs = {runner: [] for runner in runners}
    for _ in range(rounds):
        trial = Trial(*what, REQUESTS)
        for runner in random.sample(runners, len(runners)):
            try:
                costs[runner].append(trial.cost_ns(runner))
            except Refused:
                if runner is runners[0]:
                    raise
    return [median(figures) for figures in costs.values() if figures]


def measure(runners: list[Runner], options) -> list[dict]:
    workloads = [w for w in WORKLOADS if re.search(options.only, f"{w.kind} {w.template}")]
    sizes = [size for size in SIZES if size.name in (options.size or size.name)]
    interfaces = options.via or INTERFACES
    print(f"{'CPU ns, and the ratio':62}" + "".join(f"{name:>16}" for name in interfaces))
    results = []
    for workload, stock in stocked(runners, workloads, sizes, STOCK_ITEMS):
        line = f"{stock.size.name} {stock.kind}: {workload.template}"
        print(f"{line:62.62}", end="")
        for interface in interfaces:
            ours, *theirs = costs_ns(runners, options.rounds, workload, stock, interface)
            ratio = min(theirs) / ours if theirs else None
            print(f"{ours:10.0f}{ratio:6.2f}" if ratio else f"{ours:10.0f}{'':6}", end="")
            facts = {"kind": stock.kind, "size": stock.size.name, "via": interface}
            results.append({"command": workload.template, **facts, "ns": ours, "ratio": ratio})
        print(flush=True)
    return [result for result in results if result["ratio"]]


def summarize(results: list[dict]):
    print(f"\n{'':12}{'Figures':>8}{'Geometric mean':>16}{'Under 2':>9}{'Under 1':>9}")
    groups = {"all": results}
    for fact in "via", "size", "kind":
        for result in results:
            groups.setdefault(result[fact], []).append(result)
    for name, group in groups.items():
        ratios = [result["ratio"] for result in group]
        short = "".join(f"{sum(ratio < bar for ratio in ratios):9}" for bar in (2, 1))
        print(f"{name:12}{len(ratios):8}{geometric_mean(ratios):16.2f}{short}")
    print("\nThe worst:")
    for result in sorted(results, key=lambda result: result["ratio"])[:25]:
        print("{ratio:6.2f}  {via:6}  {size} {kind}: {command}".format_map(result))


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("servers", nargs="+", type=Path, help="Shrike, and then the others")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--only", default="", help="a regular expression, such as '^hash HSET'")
    parser.add_argument("--size", action="append", choices=[size.name for size in SIZES])
    parser.add_argument("--via", action="append", choices=INTERFACES)
    parser.add_argument("--rounds", type=int, default=1, help="takes the median of so many")
    parser.add_argument("--save", type=Path, help="a CSV file for the figures, for plot.gp")
    options = parser.parse_args()
    random.seed(1)
    cores = sorted(os.sched_getaffinity(0))
    with ExitStack() as stack:
        runners = [stack.enter_context(Runner(program, cores[0])) for program in options.servers]
        if options.check:
            return check(runners[0]) > 0
        os.sched_setaffinity(0, cores[-1:])
        results = measure(runners, options)
    if results:
        summarize(results)
    if results and options.save:
        with options.save.open("w", newline="") as file:
            csv.writer(file).writerows([results[0].keys(), *(row.values() for row in results)])
    return False


sys.exit(main())
