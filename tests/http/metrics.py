"""/metrics, judged by promtool and compared with what redis_exporter makes of the same server."""

import re
import subprocess

from rig import Rig, fetch, wait_for

from server import free_port

# The exporter's word on itself, a figure of KeyDB's, and a setting that here may be "auto".
EXPORTERS_OWN = re.compile(r"redis_(exporter_|target_|last_key_groups|db_keys_cached|config_io_)")
# A scrape changes none of these.
STEADY = re.compile(
    r"redis_(db_keys|keyspace_|config_|memory_max|errors_|connected_slaves|slave_info|aof_enabled"
    r'|.*_status|master_link_up|cluster_s|latency_spike|commands_total\{cmd="(set|get|eval)")'
)


def use(client):
    client.call("CONFIG", "SET", "maxmemory", "1gb", "latency-monitor-threshold", 1)
    client.pipeline(["SET", "a", 1, "EX", 1000], ["GET", "a"], ["GET", "b"], ["LPOP", "a"])
    client.call("EVAL", "for i = 1, 2000000 do end", 0)


def each_kind(rig: Rig):
    primary, client, replica = rig.start_pair()
    use(client)
    client.call("WAIT", 1, 0)
    node, _ = rig.start("--cluster-enabled", "yes", "--cluster-port", str(free_port()))
    return primary, replica, node


def samples(text: str) -> dict:
    """Without the labels that only one of the two has."""
    text = re.sub(r',(shrike_version|redis_build_id)="[^"]*"', "", text)
    found = {}
    for name, labels, value in re.findall(r"^(\w+)(?:\{(.*)\})? (\S+)$", text, re.M):
        series = f"{name}{{{','.join(sorted(labels.split(',')))}}}"
        assert series not in found, f"{series} comes twice"
        found[series] = float(value)
    return found


def promtool_finds_no_fault(rig: Rig):
    """It would have units spelled otherwise than in some of the names that dashboards use."""
    servers = each_kind(rig)
    with servers[0].connect() as client:
        client.call("HOTKEYS", "START", "METRICS", 1, "CPU")
        for code in b'A"B', b"A\\", b"\xff\t", b"%FF%09", b"a=b,c{}":
            client.call("EVAL", "return {err = ARGV[1] .. ' x'}", 0, code)
    for server in servers:
        text = fetch(server.http_port, "/metrics")
        assert len(samples(text)) > 100
        command = [rig.arguments.tools / "promtool", "check", "metrics"]
        result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        excused = re.compile(
            r"redis_\w+_(duration_sec|per_sec|time_ms|time_ms_total) .*abbreviated units"
        )
        faults = [line for line in result.stderr.splitlines() if line and not excused.match(line)]
        assert not faults and result.returncode in (0, 3), faults


def the_exporters_series_are_all_there(rig: Rig):
    port = free_port()
    command = [rig.arguments.tools / "prometheus-redis-exporter", "-redis.addr="]
    command += [f"-web.listen-address=127.0.0.1:{port}", "-include-system-metrics"]
    exporter = rig.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    rig.callback(exporter.terminate)

    def scrape(server):
        try:
            return fetch(port, f"/scrape?target=127.0.0.1:{server.port}")
        except ConnectionRefusedError:
            return None

    for server in each_kind(rig):
        theirs = samples(wait_for(lambda server=server: scrape(server), "the exporter"))
        ours = samples(fetch(server.http_port, "/metrics"))
        missing = [name for name in theirs if name not in ours and not EXPORTERS_OWN.match(name)]
        assert len(theirs) > 100 and not missing, missing
        steady = [name for name in theirs if name in ours and STEADY.match(name)]
        wrong = {name: (ours[name], theirs[name]) for name in steady if ours[name] != theirs[name]}
        assert len(steady) > 10 and not wrong, (steady, wrong)


CHECKS = [promtool_finds_no_fault, the_exporters_series_are_all_there]
