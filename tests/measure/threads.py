"""What bounds a server with I/O threads: the CPU of the one thread that executes commands."""

import subprocess
from pathlib import Path
from statistics import median

from subject import requests

KEYS = 3_000_000
REQUESTS = 400_000


def executor_seconds(server) -> float:
    pid = server.process.pid
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e9


def costs_of_get(server) -> tuple[float, float]:
    """In ns: for the executor, and for all threads."""
    options = f"-p {server.port} -q -c 200 -n {REQUESTS} -r {KEYS} GET key:__rand_int__"
    before = executor_seconds(server), server.cpu_seconds()
    subprocess.run([server.shrike, "benchmark", *options.split()], check=True, capture_output=True)
    after = executor_seconds(server), server.cpu_seconds()
    return tuple((end - start) * 1e9 / REQUESTS for start, end in zip(before, after))


def threads(start):
    """The ns of CPU for an unpipelined GET over 200 connections, median of 3."""
    for count in 2, 4:
        with start("--io-threads", str(count), is_metered=False) as server:
            server.pipe(requests(["SET", "key:000#########", "v" * 32], range(KEYS)))
            executor, whole = zip(*(costs_of_get(server) for _ in range(3)))
            yield f"io-threads {count}, the executor", median(executor)
            yield f"io-threads {count}, all threads", median(whole)
