"""Shrike's clusters under redis-cli and the reverse, and its nodes beside Redis's and Valkey's."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from following import catch_up, wait_until
from nodes import Cluster, Node, Router, Writer, key_for
from transfer import Mismatch, run

# For each type, how a key is made and how it is read.
TYPES = {
    "string": (("SET", "text", "EX", 100_000), ("GET",)),
    "hash": (("HSET", "field", "value"), ("HGETALL",)),
    "set": (("SADD", 1, 2, 3), ("SCARD",)),
    "zset": (("ZADD", 1, "a", 2, "b"), ("ZRANGE", 0, -1, "WITHSCORES")),
    "stream": (("XADD", "1-1", "field", "value"), ("XRANGE", "-", "+")),
}


def on_every_type(cluster: Cluster, column: int) -> list:
    with Router(cluster) as router:
        commands = [(kind, commands[column]) for kind, commands in TYPES.items()]
        return [
            router.call(name, key_for(kind, index), *rest)
            for kind, (name, *rest) in commands
            for index in range(12)
        ]


def fill(cluster: Cluster) -> list:
    on_every_type(cluster, 0)
    return on_every_type(cluster, 1)


def expect_intact(cluster: Cluster, original: list):
    if on_every_type(cluster, 1) != original:
        raise Mismatch("The keys have changed")


def slot_count(node: Node) -> int:
    runs = [run.split("-") for run in node.lines()[node.id][8:]]
    return sum(int(run[-1]) - int(run[0]) + 1 for run in runs)


def reshard(cluster: Cluster, source: Node, target: Node, count: int):
    expected = slot_count(target) + count
    ends = "--cluster-from", source.id, "--cluster-to", target.id
    cluster.manage("reshard", source.address, *ends, "--cluster-slots", count)
    cluster.wait_until_sound()
    if slot_count(target) != expected:
        raise Mismatch(f"The target has {slot_count(target)} slots, and not {expected}")


def mend(cluster: Cluster, source: Node, target: Node):
    """Leaves one slot halfway through a move, and another without an owner."""
    key = source.call("RANDOMKEY")
    slot = source.call("CLUSTER", "KEYSLOT", key)
    target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
    source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
    if cluster.try_to_manage("check", source.address).returncode == 0:
        raise Mismatch("--cluster check has overlooked an open slot")
    cluster.manage("fix", source.address)
    cluster.wait_until_sound()
    if target.call("EXISTS", key) != b"1":
        raise Mismatch("--cluster fix has not moved the key")

    slot = next(
        s for s in range(1000, 5000) if source.call("CLUSTER", "COUNTKEYSINSLOT", s) == b"0"
    )

    def is_uncovered():
        for node in [source, *cluster.nodes]:
            with node.connect() as connection:
                connection.call("CLUSTER", "DELSLOTS", slot)
        return not any(node.is_up() for node in cluster.nodes)

    wait_until(is_uncovered, "the slot had no owner")
    cluster.manage("fix", source.address)
    cluster.wait_until_sound()


def recover_hidden_keys(cluster: Cluster, owner: Node, other: Node):
    """Redis counts no keys in a slot that it neither owns nor imports."""
    key, stray = key_for("string", 0), key_for("stray", 0)
    with other.connect() as connection:
        connection.pipeline(
            ("CLUSTER", "SETSLOT", 0, "IMPORTING", owner.id),
            ("ASKING",),
            ("SET", stray, 1),
            ("CLUSTER", "SETSLOT", 0, "STABLE"),
        )
    owner.call("CLUSTER", "DELSLOTS", 0)
    cluster.manage("fix", owner.address)
    if owner.call("EXISTS", key, stray) != b"2":
        raise Mismatch("--cluster fix has left keys behind")


def spare_other_databases(cluster: Cluster, _shrike: Path, valkey: Path):
    source, target = (cluster.launch(valkey, "--cluster-databases", "2") for _ in range(2))
    cluster.manage("create", source.address, target.address, "--cluster-allow-small")
    key = key_for("string", 0)
    ends = "--cluster-from", source.id, "--cluster-to", target.id, "--cluster-slots", 1
    with source.connect() as connection:
        connection.pipeline(("SELECT", 1), ("SET", key, 1))
        result = cluster.try_to_manage("reshard", source.address, *ends)
        if "has keys in db1" not in result.stdout or run(connection, "GET", key) != b"1":
            raise Mismatch(f"--cluster reshard has overlooked database 1:\n{result.stdout}")


def manage(cluster: Cluster, shrike: Path, peer: Path):
    server = peer or shrike
    first, second, third, *_ = cluster.create(*[server] * 6, replicas=1)
    original = fill(cluster)
    if peer:
        recover_hidden_keys(cluster, first, second)
    with Writer(cluster):
        added = cluster.add(server)
        reshard(cluster, first, added, 10)
        weights = [f"{added.id}=1", *(f"{node.id}=120" for node in (first, second, third))]
        cluster.manage("rebalance", first.address, "--cluster-weight", *weights)
        cluster.wait_until_sound()
        if abs(slot_count(added) - 16384 / 361) > 3:
            raise Mismatch(f"--cluster rebalance has given {slot_count(added)} slots")
        reshard(cluster, added, first, slot_count(added))
        cluster.remove(added)
        cluster.wait_until_sound()
    mend(cluster, first, second)
    expect_intact(cluster, original)


def move_over(cluster: Cluster, shrike: Path, peer: Path):
    old = cluster.create(peer, peer, peer)
    original = fill(cluster)
    with Writer(cluster):
        new = [cluster.add(shrike, primary) for primary in old]
        for step, (former, successor) in enumerate(zip(old, new)):
            successor.call("CLUSTER", "FAILOVER")
            cluster.wait_until_follows(former, successor)
            if step == 0:
                reshard(cluster, old[1], successor, 20)
                reshard(cluster, successor, old[1], 20)
        for former in old:
            cluster.remove(former)
        cluster.wait_until_sound()
    expect_intact(cluster, original)


def set_node_timeout(cluster: Cluster, milliseconds: int):
    for node in cluster.running():
        node.call("CONFIG", "SET", "cluster-node-timeout", milliseconds)


def is_up_at_leisure(cluster: Cluster) -> bool:
    """A primary wrongly taken for failed stays so for two node timeouts, which must be short."""
    set_node_timeout(cluster, 60000)
    if all(node.is_up() for node in cluster.running()):
        return True
    set_node_timeout(cluster, 1000)
    return False


def fail_over(cluster: Cluster, primary: Node, replica: Node):
    with primary.connect() as source, replica.connect() as copy:
        catch_up(source, copy)
    primary.process.kill()
    primary.process.wait()
    set_node_timeout(cluster, 1000)
    wait_until(lambda: slot_count(replica), f"{replica.program.name} took over")
    wait_until(lambda: is_up_at_leisure(cluster), "the cluster was up again")


def share_secret(peers: list[Node]) -> bool:
    """Redis's nodes settle on one among themselves. DEBUG gives its checksum."""
    return len({node.call("DEBUG", "INTERNAL_SECRET") for node in peers}) == 1


def survive(cluster: Cluster, shrike: Path, peer: Path):
    """Each election needs a vote from either kind of node."""
    primary, second, _ = cluster.create(peer, peer, shrike)
    peers = [primary, second] if peer.name == "redis-server" else None
    replica = cluster.add(shrike, primary)
    original = fill(cluster)
    for _ in range(2):
        fail_over(cluster, primary, replica)
        expect_intact(cluster, original)
        primary.start()
        cluster.wait_until_follows(primary, replica)
        primary, replica = replica, primary
    if peers:
        wait_until(lambda: share_secret(peers), "Redis's nodes had one secret")


def problems_of(case, cli: list, shrike: Path, peer: Path) -> list[str]:
    with Cluster(*cli) as cluster:
        try:
            case(cluster, shrike, peer)
            for node in cluster.nodes:
                if status := node.stop():
                    raise Mismatch(f"{node.id} has ended with status {status}")
        except (Mismatch, OSError, SystemExit, subprocess.TimeoutExpired) as problem:
            return [f"{problem}{cluster.report()}"]
    return []


def check_clusters(shrike: Path, peers: dict):
    """Yields each case's name and its problems. They mostly wait, so they run side by side."""
    cli, own_cli = [peers["redis"].with_name("redis-cli")], [shrike, "cli"]
    cases = {"redis-cli --cluster manages Shrike": (manage, cli, None)}
    for name in filter(peers.get, ("redis", "valkey")):
        cases[f"shrike cli --cluster manages {name}"] = manage, own_cli, peers[name]
        cases[f"a cluster of {name} becomes Shrike's"] = move_over, cli, peers[name]
        cases[f"failover to and from {name}"] = survive, cli, peers[name]
    if valkey := peers.get("valkey"):
        cases["Valkey's other databases are spared"] = spare_other_databases, own_cli, valkey
    with ThreadPoolExecutor(len(cases)) as pool:
        outcomes = {
            name: pool.submit(problems_of, case, client, shrike, peer)
            for name, (case, client, peer) in cases.items()
        }
        for name, outcome in outcomes.items():
            yield name, outcome.result()
