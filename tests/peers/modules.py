"""Runs the modules' Tcl tests on Redis, with the very same files, which proves the ABI."""

import os
import re
import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent


def run_module_tests(modules, redis):
    """Prints their report, less its total, and returns how many have passed and failed."""
    result = subprocess.run(
        [TESTS / "run", "--server", redis, *sorted(TESTS.glob("server/module_*.tcl"))],
        env={**os.environ, "TEST_MODULES": str(modules)},
        stdout=subprocess.PIPE,
        errors="replace",
        check=False,
    )
    total = re.search(r"^(\d+) passed, (\d+) failed\n\Z", result.stdout, re.MULTILINE)
    print(result.stdout[: total.start() if total else None], end="", flush=True)
    return (int(total[1]), int(total[2])) if total else (0, 1)
