"""A primary and its replica under traffic, in rounds. Each ends at rest, with a comparison."""

import os
import shutil
import time
from collections import Counter

from node import Node, Usage, wait_until
from traffic import BALLAST_BYTES, DATABASES, EXPECTED_ERRORS, SHORT_LIFE_MS, Traffic
from visitors import Visitors

POLICIES = ["allkeys-lru", "allkeys-lfu", "allkeys-lru", "allkeys-random"]
LOADS = ["disabled", "swapdb", "on-empty-db"]
LEAST_STEPS = 20
CACHED_SCRIPTS = 500


def unexpected_errors(reply):
    if reply.kind == "*" and reply.value:
        for item in reply.value:
            yield from unexpected_errors(item)
    elif reply.kind == "-" and not reply.value.startswith(EXPECTED_ERRORS):
        yield reply


class Soak:
    def __init__(self, primary: Node, replica: Node, seed: int, cpu_share: float):
        self.primary, self.replica = self.nodes = primary, replica
        self.traffic = Traffic(seed)
        self.visitors = Visitors(self.traffic)
        self.cpu_share = cpu_share
        self.started = time.monotonic()
        self.counts = Counter()

    def cpu_seconds(self) -> float:
        return sum(os.times()[:4]) + sum(node.cpu_seconds() for node in self.nodes)

    def send(self, commands: list):
        for command, reply in zip(commands, self.primary.client.pipeline(*commands)):
            for error in unexpected_errors(reply):
                raise AssertionError(f"{str(command)[:200]} gave {error}")
        self.counts["commands"] += len(commands)

    def fill(self):
        """Brings the data up to `maxmemory`, and the cache of scripts up to its limit."""
        self.send([self.traffic.library()])
        self.send([("EVAL", f"return {number}", 0) for number in range(CACHED_SCRIPTS)])
        keys = int(self.primary.info()["maxmemory"]) // BALLAST_BYTES // DATABASES
        for database in range(DATABASES):
            populate = ("DEBUG", "POPULATE", keys, "ballast", BALLAST_BYTES)
            self.send([("SELECT", database), populate])

    # ---- Upsets, which come in the midst of traffic

    def save(self):
        self.primary.client.call("BGSAVE", "SCHEDULE")  # refused if one is running

    def rewrite(self):
        for node in self.nodes:
            node.client.call("BGREWRITEAOF")  # likewise

    def cut_link(self):
        self.primary.call("CLIENT", "KILL", "TYPE", "replica")

    def swap_databases(self):
        self.send([("SWAPDB", 0, 1 + self.traffic.below(DATABASES - 1))])

    def force_full_sync(self):
        self.replica.call("CONFIG", "SET", "repl-diskless-load", self.traffic.random.choice(LOADS))
        self.replica.call("REPLICAOF", "NO", "ONE")
        self.replica.call("SET", "astray", 1)
        self.replica.call("REPLICAOF", "127.0.0.1", self.primary.port)

    # ---- Rounds

    def step(self):
        self.send(self.traffic.batch())
        self.visitors.admit(self.primary.port)
        ahead = self.cpu_seconds() / self.cpu_share - (time.monotonic() - self.started)
        time.sleep(min(max(ahead, 0), 0.1))

    def run_round(self, number: int, until: float):
        """A full sync comes first in its round, so that it cannot mend what has gone wrong."""
        for node in self.nodes:
            node.call("CONFIG", "SET", "io-threads", 3 if number % 2 else 1)
        self.primary.call("CONFIG", "SET", "maxmemory-policy", POLICIES[number // 2 % 4])
        upsets = [self.save, self.rewrite, self.cut_link, self.swap_databases]
        self.traffic.random.shuffle(upsets)
        if number % 3 == 1:
            upsets.insert(0, self.force_full_sync)
        for done, upset in enumerate(upsets):
            now, steps = time.monotonic(), 0
            end = now + (until - now) / (len(upsets) - done)
            upset()
            while steps < LEAST_STEPS // len(upsets) or time.monotonic() < end:
                self.step()
                steps += 1
        self.rest()
        self.compare()

    def is_in_step(self) -> bool:
        ahead, behind = self.primary.info(), self.replica.info()
        return behind["master_link_status"] == "up" and all(
            ahead[name] == behind[name] for name in ("master_replid", "master_repl_offset")
        )

    def rest(self):
        self.visitors.dismiss()
        wait_until(self.primary.is_idle, "the visitors have gone")
        time.sleep(SHORT_LIFE_MS / 1000)
        wait_until(self.is_in_step, "the replica has caught up")
        wait_until(lambda: all(node.is_idle() for node in self.nodes), "the files are at rest")

    def expect_same(self, other: Node, name: str):
        """Keys that are due may still be on their way out."""
        wait_until(lambda: other.contents() == self.primary.contents(), f"{name} is equal")
        self.counts["comparisons"] += 1

    def compare_restarted(self, origin: Node, file: str, *options):
        """A copy of a running server's file is what `kill -9` would leave."""
        with Node(origin.program, *options) as restarted:
            copy = shutil.copytree if (origin.path / file).is_dir() else shutil.copy
            copy(origin.path / file, restarted.path / file)
            restarted.open()
            self.expect_same(restarted, f"a server started from {file}")
            restarted.close()

    def compare(self):
        self.expect_same(self.replica, "the replica")
        self.compare_restarted(self.primary, "appendonlydir", "--appendonly", "yes")

    def compare_other_files(self):
        self.compare_restarted(self.replica, "appendonlydir", "--appendonly", "yes")
        self.primary.call("SAVE")
        self.compare_restarted(self.primary, "dump.rdb")

    def usage_when_empty(self) -> list[Usage]:
        """Eviction would hide a leak by making room for it, so it is looked for with no data."""
        self.send([("FLUSHALL", "SYNC"), ("SCRIPT", "FLUSH"), ("FUNCTION", "FLUSH")])
        self.rest()
        usages = []
        for node in self.nodes:
            node.call("CONFIG", "SET", "io-threads", 1, "appendonly", "no")  # with their buffers
            wait_until(node.has_given_back, "an empty server has given its memory back")
            usages.append(node.usage(less="mem_total_replication_buffers"))
            node.call("CONFIG", "SET", "appendonly", "yes")
        return usages
