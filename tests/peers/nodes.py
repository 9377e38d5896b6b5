"""Clusters of real processes, and a client that follows their redirections."""

from __future__ import annotations

import binascii
import contextlib
import functools
import itertools
import socket
import subprocess
import threading
import time
from pathlib import Path

from following import info, wait_until
from resp import TIMEOUT_SECONDS, Connection
from server import Server
from transfer import Mismatch, run

# The node timeout is long, so that a busy machine starts no failover.
OPTIONS = ("--cluster-enabled", "yes", "--cluster-node-timeout", "60000")
OPTIONS += ("--cluster-ping-interval", "200", "--appendonly", "no")
OPTIONS += ("--cluster-replica-validity-factor", "0", "--enable-debug-command", "yes")
OPTIONS += ("--repl-diskless-sync-delay", "0", "--repl-diskless-load", "swapdb")


@functools.cache
def tag_for(slot: int) -> int:
    return next(t for t in itertools.count() if binascii.crc_hqx(b"%d" % t, 0) % 16384 == slot)


def key_for(kind: str, index: int) -> str:
    """A key near the start of one of three primaries' ranges, which is where a reshard begins."""
    slot = (0, 5461, 10923)[index % 3] + index // 3
    return f"{kind}:{{{tag_for(slot)}}}"


def hold_port() -> socket.socket:
    """While it is open, the system gives its port to nobody, but a server may listen there."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


class Node(Server):
    def __init__(self, program: Path, *options: str):
        self.holders = hold_port(), hold_port()
        port, bus_port = (holder.getsockname()[1] for holder in self.holders)
        super().__init__(program, *OPTIONS, *options, "--cluster-port", str(bus_port))
        self.fixed_port = port
        self.address = f"127.0.0.1:{port}"
        self.id = None

    def __exit__(self, *_):
        super().__exit__()
        for holder in self.holders:
            holder.close()

    def start(self):
        super().start()
        self.id = self.call("CLUSTER", "MYID").decode()

    def call(self, *words):
        with Connection(self.port) as connection:
            return run(connection, *words)

    def replication(self) -> dict[str, str]:
        with Connection(self.port) as connection:
            return info(connection, "replication")

    def lines(self) -> dict[str, list[str]]:
        """The fields of CLUSTER NODES, by id."""
        lines = map(str.split, self.call("CLUSTER", "NODES").decode().splitlines())
        return {fields[0]: fields for fields in lines}

    def is_up(self) -> bool:
        return b"cluster_state:ok" in self.call("CLUSTER", "INFO")

    def sees_follow(self, replica: Node, primary: Node) -> bool:
        fields = self.lines().get(replica.id)
        return bool(fields) and fields[3] == primary.id and "fail" not in fields[2]


class Cluster(contextlib.ExitStack):
    """Is run with --cluster, as an operator would. `cli` is the words that start the client."""

    def __init__(self, *cli):
        super().__init__()
        self.cli = cli
        self.nodes: list[Node] = []

    def running(self) -> list[Node]:
        return [node for node in self.nodes if node.running()]

    def launch(self, program: Path, *options: str) -> Node:
        node = self.enter_context(Node(program, *options))
        node.start()
        self.nodes.append(node)
        return node

    def try_to_manage(self, *words) -> subprocess.CompletedProcess:
        return subprocess.run(
            [*self.cli, "--cluster", *map(str, words), "--cluster-yes"],
            input="yes\n" * 10,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=2 * TIMEOUT_SECONDS,
            check=False,
        )

    def manage(self, *words):
        result = self.try_to_manage(*words)
        if result.returncode:
            raise Mismatch(f"--cluster {words[0]} failed:\n{result.stdout[-2000:]}")

    def wait_until_sound(self):
        def is_sound():
            nodes = self.running()
            ids = {node.id for node in self.nodes}
            return all(node.is_up() and node.lines().keys() == ids for node in nodes) and (
                self.try_to_manage("check", nodes[0].address).returncode == 0
            )

        wait_until(is_sound, "all nodes agreed")

    def create(self, *programs: Path, replicas: int = 0) -> list[Node]:
        nodes = [self.launch(program) for program in programs]
        self.manage("create", *(node.address for node in nodes), "--cluster-replicas", replicas)
        self.wait_until_sound()
        return nodes

    def add(self, program: Path, primary: Node | None = None) -> Node:
        node = self.launch(program)
        role = ("--cluster-slave", "--cluster-master-id", primary.id) if primary else ()
        self.manage("add-node", node.address, self.nodes[0].address, *role)
        if primary:
            self.wait_until_follows(node, primary)
        self.wait_until_sound()
        return node

    def remove(self, node: Node):
        self.nodes.remove(node)
        self.manage("del-node", self.nodes[0].address, node.id)
        node.stop()

    def wait_until_follows(self, replica: Node, primary: Node):
        def follows():
            state = replica.replication()
            link = state.get("master_port"), state.get("master_link_status")
            return link == (str(primary.port), "up") and all(
                node.sees_follow(replica, primary) for node in self.running()
            )

        wait_until(follows, f"{replica.program.name} followed {primary.program.name}")

    def report(self) -> str:
        ends = ("\n".join(node.log().splitlines()[-12:]) for node in self.nodes)
        return "".join(f"\n\n{n.program.name} {n.id}:\n{end}" for n, end in zip(self.nodes, ends))


class Router(contextlib.ExitStack):
    """Sends a command to the node that last had its key, and on from there."""

    def __init__(self, cluster: Cluster):
        super().__init__()
        self.cluster = cluster
        self.connections = {}
        self.homes = {}

    def send(self, port: int, *commands):
        if port not in self.connections:
            self.connections[port] = self.enter_context(Connection(port))
        return self.connections[port].pipeline(*commands)[-1]

    def call(self, *words):
        key, prefix, reply = words[1], (), "silence"
        port = self.homes.get(key)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            port = port or self.cluster.running()[0].port
            try:
                reply = self.send(port, *prefix, words)
            except OSError:
                self.connections.pop(port, None)
                port, prefix = None, ()
                continue
            if reply.kind != "-":
                self.homes[key] = port
                return reply.plain()
            code = reply.value.split()[0]
            prefix = (("ASKING",),) if code == b"ASK" else ()
            if code in (b"MOVED", b"ASK"):
                port = int(reply.value.rpartition(b":")[2])
            elif code in (b"CLUSTERDOWN", b"TRYAGAIN", b"LOADING"):
                time.sleep(0.01)
            else:
                break
        raise Mismatch(f"{words} got no answer but {reply}")


class Writer(threading.Thread):
    """Pushes serial numbers onto lists, so that a lost or doubled write shows."""

    KEYS = 90
    MAX_WRITES = 100_000

    def __init__(self, cluster: Cluster):
        super().__init__(daemon=True)
        self.cluster = cluster
        self.stopping = threading.Event()
        self.count = 0
        self.problem = None

    def __enter__(self):
        self.start()
        wait_until(lambda: self.count >= self.KEYS or self.problem, "each list was written")
        return self

    def __exit__(self, kind, *_):
        self.stopping.set()
        self.join()
        if not kind:
            self.check()

    def run(self):
        try:
            with Router(self.cluster) as router:
                while self.count < self.MAX_WRITES and not self.stopping.wait(0.001):
                    router.call("RPUSH", key_for("list", self.count % self.KEYS), self.count)
                    self.count += 1
        except Mismatch as problem:
            self.problem = problem

    def check(self):
        if self.problem:
            raise self.problem
        with Router(self.cluster) as router:
            for index in range(self.KEYS):
                found = list(map(int, router.call("LRANGE", key_for("list", index), 0, -1)))
                if found != list(range(index, self.count, self.KEYS)):
                    raise Mismatch(f"After {self.count} writes, list {index} is {found}")
