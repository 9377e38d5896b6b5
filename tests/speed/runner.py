"""A server that is being timed: it takes batches of requests, and tells what they cost it."""

from __future__ import annotations

import os
import socket
import time
from pathlib import Path

from resp import encode
from server import Server

CONNECTIONS = 8
END = b"end of the batch"
ENDING = encode(["ECHO", END])
SCRIPT = "return redis.call(unpack(ARGV))"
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
        replies = []
        for first in range(0, len(batches), CONNECTIONS):
            turn = list(zip(self.sockets, batches[first : first + CONNECTIONS]))
            for one, batch in turn:
                one.sendall(batch + ENDING)
            replies += [receive(one) for one, _ in turn]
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


def receive(one: socket.socket) -> bytes:
    replies = bytearray()
    while not replies.endswith(END + b"\r\n"):
        if not (more := one.recv(1 << 18)):
            raise ConnectionError("the server closed a connection")
        replies += more
    return bytes(replies[: replies.rindex(b"$")])
