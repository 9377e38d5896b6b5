"""What the Python scenarios share: the server's address, and waiting."""

import os
import time

URL = os.environ["REDIS_URL"]
TIMEOUT_SECONDS = 60


def until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def run(*checks):
    for check in checks:
        print(check.__name__, flush=True)
        check()
    print("All checks passed", flush=True)
