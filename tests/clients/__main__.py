"""Has real client libraries do real work on a server. docs/test-scenarios.md says more."""

import argparse
import re
import signal
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cost import print_costs
from scenarios import SCENARIOS, UNKNOWN, Scenario
from stage import Failure, Stage

# Scenarios spend most of their time waiting for delays and polls.
AT_ONCE = 4


def parse_options():
    parser = argparse.ArgumentParser(prog="tests/clients", description=__doc__)
    add = parser.add_argument
    add("servers", type=Path, nargs="+", help="Shrike, or a peer")
    add("--libraries", type=Path, required=True, help="where `make test-clients` put them")
    add("--only", default="", metavar="TEXT", help="the scenarios with this in their names")
    add("--verbose", action="store_true", help="show the commands that got errors")
    add("--measure", action="store_true", help="print the CPU time of a BullMQ job instead")
    return parser.parse_args()


def count_errors(info: dict) -> Counter:
    """How many errors each command got. Those of unknown commands go under UNKNOWN."""
    errors = Counter()
    for name, text in info.items():
        if name.startswith("cmdstat_"):
            counts = re.findall(r"(?:rejected|failed)_calls=(\d+)", text)
            errors[name.removeprefix("cmdstat_")] = sum(map(int, counts))
    errors[UNKNOWN] = int(info["total_error_replies"]) - sum(errors.values())
    return +errors


def check_errors(stage: Stage, scenario: Scenario) -> dict:
    """Libraries swallow many errors, so the server is asked which it gave."""
    info = stage.info("all")
    errors = count_errors(info)
    connections = int(info["total_connections_received"]) - 1  # The last one is ours.
    if errors.keys() - scenario.refused or errors[UNKNOWN] > connections:
        raise Failure(f"unexpected errors on {connections} connections: {dict(errors)}")
    return dict(errors)


def run(program: Path, scenario: Scenario, options) -> tuple[bool, str]:
    started = time.monotonic()
    with Stage(program, options.libraries) as stage:
        try:
            scenario.prepare(stage)
            stage.start_server()
            scenario.play(stage)
            errors = check_errors(stage, scenario)
            stage.server.stop()
        except Exception:
            return False, f"FAIL  {scenario.name}\n{traceback.format_exc()}{stage.outputs()}"
    report = f"ok    {scenario.name} ({time.monotonic() - started:.1f} s)"
    return True, f"{report}, with errors for {errors}" if options.verbose else report


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Each stage's reaper cleans up.
    options = parse_options()
    if options.measure:
        print_costs(options.servers, options.libraries)
        return 0
    chosen = [scenario for scenario in SCENARIOS if options.only in scenario.name]
    runs = [(program, scenario) for program in options.servers for scenario in chosen]
    passed = 0
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for ok, report in pool.map(lambda pair: run(*pair, options), runs):
            print(report, flush=True)
            passed += ok
    print(f"{passed} passed, {len(runs) - passed} failed")
    return 0 if 0 < passed == len(runs) else 1


sys.exit(main())
