"""Checks the HTTP port with its real readers: a browser, promtool and redis_exporter's names."""

import argparse
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import metrics
import page
import patience
from browser import Browser
from rig import Rig


def passes(check, arguments, *tools) -> bool:
    name = check.__name__.replace("_", " ")
    try:
        with Rig(arguments) as rig:
            check(rig, *tools)
    except (AssertionError, OSError):
        print(f"FAILED  {name}\n{traceback.format_exc()}", flush=True)
        return False
    print(f"ok      {name}", flush=True)
    return True


def run(checks, arguments, *tools) -> list[bool]:
    return [passes(each, arguments, *tools) for each in checks if arguments.only in each.__name__]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shrike", type=Path)
    parser.add_argument("--tools", type=Path, required=True, help="has promtool and the exporter")
    parser.add_argument("--screenshots", type=Path, required=True, help="a folder to put them in")
    parser.add_argument("--only", default="", help="runs the checks with this in their names")
    arguments = parser.parse_args()

    # Those that only wait do so beside the others.
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run, patience.CHECKS, arguments)
        results = run(metrics.CHECKS, arguments)
        with Browser() as browser:
            results += run(page.CHECKS, arguments, browser)
        results += waiting.result()
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return not all(results)


sys.exit(main())
