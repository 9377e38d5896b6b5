"""One workload on one stock, through one interface: the same requests for each server."""

from __future__ import annotations

import random
import re
from itertools import repeat

from resp import encode
from runner import Runner
from stocks import Stock, bulk
from workloads import Workload

INTERFACES = ["socket", "multi", "lua"]
DEPTH = 64
TRANSACTION = 8  # commands between MULTI and EXEC
FIELD = re.compile(r"(.*){([a-z]+)(\+\d+)?}")
ERROR = re.compile(rb"(?:^|\r\n)-([A-Z]{3,} [^\r]*)")
NOTHING = re.compile(rb"(?:(?:\$-1|\*-?\d+|:0|:-[12]|\+QUEUED|\+OK)\r\n)*")


class Refused(Exception):
    """The server has answered with an error, or the workload has given it nothing to do."""


def grouped(requests: list[bytes], count: int) -> list[bytes]:
    return [b"".join(requests[at : at + count]) for at in range(0, len(requests), count)]


class Trial:
    def __init__(self, workload: Workload, stock: Stock, interface: str, most_requests: int):
        self.workload, self.stock, self.interface = workload, stock, interface
        self.depth = stock.size.whole_depth if workload.is_whole else DEPTH
        # Few enough keys that they are quickly made again, and no item of one is met twice.
        most_items = most_requests * (16 if workload.is_whole else 8)
        count = min(most_items // stock.weight, most_requests, len(stock.keys)) // workload.weight
        self.keys = random.sample(range(len(stock.keys)), max(count, 2))
        indexes = range(0, stock.size.items - 1, 2)
        each = 1 if workload.is_whole else min(most_requests // len(self.keys), len(indexes) // 3)
        self.picks = [(key, index) for key in self.keys for index in random.sample(indexes, each)]
        random.shuffle(self.picks)
        self.columns = {}

    def column(self, word: str, runner: Runner):
        if word == "{port}":
            return repeat(bulk(b"%d" % runner.twin.port))
        if word == "{payload}":
            return repeat(bulk(runner.client.call("DUMP", self.stock.keys[0]).value))
        if not (field := FIELD.fullmatch(word)):
            return repeat(bulk(word.encode()))
        if word not in self.columns:
            prefix = field[1].encode()
            values = self.stock.column(field[2], int(field[3] or 0), self.picks)
            self.columns[word] = [bulk(prefix + value) for value in values]
        return self.columns[word]

    def requests(self, template: str, runner: Runner) -> list[bytes]:
        columns = [self.column(word, runner) for word in template.split()]
        counts = repeat(b"*%d\r\n" % len(columns), len(self.picks))
        return list(map(b"".join, zip(counts, *columns)))

    def batches(self, runner: Runner) -> list[bytes]:
        prefix = f"EVALSHA {runner.sha.decode()} 0 " if self.interface == "lua" else ""
        requests = self.requests(prefix + self.workload.template, runner)
        if self.interface != "multi":
            return grouped(requests, self.depth)
        begin, end = encode(["MULTI"]), encode(["EXEC"])
        transactions = [begin + body + end for body in grouped(requests, TRANSACTION)]
        return grouped(transactions, self.depth // TRANSACTION)

    def cost_ns(self, runner: Runner) -> float:
        """For each request. The stock is left as it was."""
        changes = runner.changes()
        for template in self.workload.before:
            runner.run(grouped(list(dict.fromkeys(self.requests(template, runner))), DEPTH))
        prepared = runner.changes()
        cost, replies = runner.cost(self.batches(runner))
        final = runner.changes()
        self.restore(runner, has_changed=final > changes)
        if error := ERROR.search(replies[0]):
            raise Refused(error[1].decode())
        if final == prepared and all(map(NOTHING.fullmatch, replies)):
            raise Refused("it changes nothing and finds nothing")
        return cost / len(self.picks)

    def restore(self, runner: Runner, has_changed: bool):
        runner.client.call("CONFIG", "SET", "maxmemory-policy", "noeviction")
        if not has_changed:
            return
        keys = set(self.keys)
        if "{other}" in self.workload.template and not self.workload.is_whole:
            keys |= {key ^ 1 for key in keys}
        make(runner, self.stock, sorted(keys))
        runner.run(grouped(self.requests("DEL {new}", runner), 1000))
        runner.client.pipeline(["SELECT", 1], ["FLUSHDB"], ["SELECT", 0])


def make(runner: Runner, stock: Stock, keys):
    runner.run(grouped([stock.making(key) for key in keys], max(4000 // stock.weight, 1)))
