"""A server under measurement."""

import os
import struct
import threading
import time
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from resp import Connection, encode
from server import Server


def requests(template: list, numbers: Iterable[int]):
    """The command once for each number, whose nine digits stand in for `#########`."""
    pattern = encode(template).replace(b"#" * 9, b"%09d")
    return (pattern % number for number in numbers)


class Subject(Server):
    def __init__(self, program: Path, meter: Path, *options: str, is_metered: bool = True):
        super().__init__(program, *options)
        self.meter_path = Path(self.folder.name, "meter")
        self.meter_path.write_bytes(bytes(8))
        self.shrike = meter.with_name("shrike")
        if is_metered:
            self.environment = {
                "LD_PRELOAD": str(meter.absolute()),
                "PASS_METER": str(self.meter_path),
            }
        self.client = self.connect()

    def call(self, *arguments):
        return self.client.call(*arguments).plain()

    def info(self, field: str) -> int:
        return int(self.call("INFO").split(b"\n%b:" % field.encode())[1].split()[0])

    def keys(self) -> int:
        return int(self.call("DBSIZE"))

    def holds_under(self, size: float) -> bool:
        return self.info("used_memory_dataset") < size

    def pipe(self, stream: Iterable[bytes]):
        """Sends requests as fast as the server takes them, and waits for the last reply."""

        def send():
            parts = iter(stream)
            while chunk := b"".join(islice(parts, 20000)):
                connection.socket.sendall(chunk)
            connection.socket.sendall(encode(["ECHO", "done"]))

        with Connection(self.port) as connection:
            sender = threading.Thread(target=send)
            sender.start()
            tail = b""
            while not tail.endswith(b"done\r\n"):
                if not (received := connection.socket.recv(1 << 20)):
                    raise ConnectionError("the server closed the connection")
                tail = tail[-6:] + received[-6:]
            sender.join()

    def fill(self, numbers: Iterable[int], value_len: int = 32, *options):
        self.pipe(requests(["SET", "key:#########", "v" * value_len, *options], numbers))

    def longest_pass_ms(self) -> float:
        """Since the last call."""
        with self.meter_path.open("r+b") as meter:
            (nanoseconds,) = struct.unpack("q", meter.read(8))
            os.pwrite(meter.fileno(), bytes(8), 0)
        return nanoseconds / 1e6

    def resident(self) -> int:
        rollup = Path(f"/proc/{self.process.pid}/smaps_rollup").read_text()
        return int(rollup.split("Rss:")[1].split()[0]) * 1024

    def cpu_seconds(self) -> float:
        return time.clock_gettime((~self.process.pid << 3) | 2)


def seconds_until(condition, limit: float, step: float = 0.002) -> float:
    start = time.monotonic()
    while not condition() and time.monotonic() - start < limit:
        time.sleep(step)
    return time.monotonic() - start
