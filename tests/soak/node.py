"""A server of the soak, with a connection to it and its gauges."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from resp import TIMEOUT_SECONDS
from server import Server

EMPTY_RESIDENT_BYTES = 48 << 20


class Usage(NamedTuple):
    used_bytes: int
    resident_bytes: int
    descriptors: int


def wait_until(condition, what: str):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain until {what}"
        time.sleep(0.01)


class Node(Server):
    def __init__(self, program: Path, *options):
        super().__init__(program, "--enable-debug-command", "yes", *map(str, options))
        self.path = Path(self.folder.name)
        self.client = None

    def open(self):
        self.client = self.connect()
        wait_until(lambda: self.info()["loading"] == "0", "the data is loaded")

    def close(self):
        self.client.__exit__()
        assert self.stop() == 0, f"a server has not stopped cleanly:\n{self.log()}"

    def call(self, *arguments):
        reply = self.client.call(*arguments)
        assert reply.kind != "-", f"{arguments} gave {reply}"
        return reply.plain()

    def info(self) -> dict[str, str]:
        lines = self.call("INFO").decode().splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def is_idle(self) -> bool:
        """Whether it has no client but this one, and is leaving its files alone."""
        info = self.info()
        work = ["rdb_bgsave_in_progress", "aof_rewrite_in_progress", "aof_rewrite_scheduled"]
        clients = self.call("CLIENT", "LIST").count(b"\n") - int(info["connected_slaves"])
        return all(info[name] == "0" for name in work) and clients == 1 + (info["role"] == "slave")

    def has_given_back(self) -> bool:
        self.call("MEMORY", "PURGE")
        info = self.info()
        is_freed = info["lazyfree_pending_objects"] == "0"
        return is_freed and int(info["used_memory_rss"]) < EMPTY_RESIDENT_BYTES

    def contents(self) -> tuple:
        return self.call("DEBUG", "FULL-DIGEST"), self.call("FUNCTION", "LIST", "WITHCODE")

    def usage(self, less: str = "") -> Usage:
        """`less` names a part of `used_memory` to leave out."""
        info = self.info()
        descriptors = len(os.listdir(f"/proc/{self.process.pid}/fd"))
        used = int(info["used_memory"]) - int(info.get(less, 0))
        return Usage(used, int(info["used_memory_rss"]), descriptors)

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
