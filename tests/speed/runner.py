"""A server that is being timed: it takes batches of requests, and tells what they cost it."""

from __future__ import annotations

import os
import select
import socket
import time
from pathlib import Path

from resp import encode
from server import Server

CONNECTIONS = 50
ENDING, END = encode(["ECHO", "end of the batch"]), b"$16\r\nend of the batch\r\n"
# With the call as its last act, a script would pass the reply on without making Lua values of it.
SCRIPT = "local reply = redis.call(unpack(ARGV)) return reply"
QUIET_NS = 100_000  # CPU time in a millisecond, below which a server has nothing left to do


class Runner(Server):
    def __init__(self, program: Path, core: int):
        super().__init__(program, "--proto-max-bulk-len", "512mb")
        self.twin = Server(program)
        self.client = self.connect()
        self.twin.start()
        for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), {core})
        self.sha = self.client.call("SCRIPT", "LOAD", SCRIPT).value
        self.sockets = [
            socket.create_connection(("127.0.0.1", self.port)) for _ in range(CONNECTIONS)
        ]
        for one in self.sockets:
            one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def __exit__(self, *_):
        self.twin.__exit__()
        super().__exit__()

    def changes(self) -> int:
        report = self.client.call("INFO", "persistence").value
        return int(report.split(b"rdb_changes_since_last_save:")[1].split()[0])

    def run(self, batches: list[bytes]) -> list[bytes]:
        """Sends a batch on each connection, waits for all their replies, and so on to the last."""
        replies, batches = [], [batch + ENDING for batch in batches]
        for first in range(0, len(batches), CONNECTIONS):
            turn = batches[first : first + CONNECTIONS]
            for one, batch in zip(self.sockets, turn):
                one.sendall(batch)
            replies += receive(self.sockets[: len(turn)])
        return replies

    def cost(self, batches: list[bytes]) -> tuple[int, list[bytes]]:
        """The CPU ns of all its threads, kernel included, and of any work that it has put off."""
        before = self.settled_cpu_ns()
        replies = self.run(batches)
        return self.settled_cpu_ns() - before, replies

    def settled_cpu_ns(self) -> int:
        clock = (~self.process.pid << 3) | 2
        last, now = -QUIET_NS, time.clock_gettime_ns(clock)
        while now - last >= QUIET_NS or self.is_runnable():
            time.sleep(0.001)
            last, now = now, time.clock_gettime_ns(clock)
        return now

    def is_runnable(self) -> bool:
        """A running thread's time shows only at the kernel's next tick."""
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/stat")
        return any(") R " in stat.read_text() for stat in threads)


def receive(sockets: list[socket.socket]) -> list[bytes]:
    """It never sleeps: waking it would cost the server more than a batch of quick commands."""
    replies = {one.fileno(): bytearray() for one in sockets}
    unfinished, waiting = len(sockets), select.poll()
    for one in sockets:
        waiting.register(one, select.POLLIN)
    while unfinished:
        for descriptor, _ in waiting.poll(0):
            if not (more := os.read(descriptor, 1 << 16)):
                raise ConnectionError("the server closed a connection")
            replies[descriptor] += more
            if replies[descriptor].endswith(END):
                waiting.unregister(descriptor)
                unfinished -= 1
    return [reply[: -len(END)] for reply in replies.values()]
