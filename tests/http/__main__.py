"""Checks the HTTP port with its real readers: a browser, promtool and redis_exporter's names."""

import argparse
import sys
import traceback
from pathlib import Path

import metrics
import page
import patience
from browser import Browser
from rig import Rig


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shrike", type=Path)
    parser.add_argument("--tools", type=Path, required=True, help="has promtool and the exporter")
    parser.add_argument("--screenshots", type=Path, required=True, help="a folder to put them in")
    parser.add_argument("--only", default="", help="runs the checks with this in their names")
    arguments = parser.parse_args()

    checks = metrics.CHECKS + page.CHECKS + patience.CHECKS
    checks = [check for check in checks if arguments.only in check.__name__]
    failed = 0
    with Browser() as browser:
        for check in checks:
            name = check.__name__.replace("_", " ")
            try:
                with Rig(arguments) as rig:
                    check(rig, browser)
                print(f"ok      {name}", flush=True)
            except (AssertionError, OSError):
                print(f"FAILED  {name}\n{traceback.format_exc()}", flush=True)
                failed += 1
    print(f"{len(checks) - failed} passed, {failed} failed")
    return failed > 0


sys.exit(main())
