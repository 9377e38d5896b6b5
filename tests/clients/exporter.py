"""prometheus-redis-exporter scrapes a server whose contents are known."""

import socket
from http.client import HTTPConnection

from stage import TIMEOUT_SECONDS, Failure, Stage, free_port, wait_until

COMMANDS = """
CONFIG SET maxmemory 1000000000 slowlog-log-slower-than 0
SET visits 42 EX 1000
GET visits
GET absent
RPUSH queue a b c
XADD events 1-1 kind click
XADD events 2-1 kind scroll
XGROUP CREATE events readers 0
XREADGROUP GROUP readers ada COUNT 1 STREAMS events >
"""

EXPECTED = {
    "redis_up": 1,
    'redis_exporter_last_scrape_error{err=""}': 0,
    "redis_config_maxmemory": 1e9,
    "redis_memory_max_bytes": 1e9,
    "redis_aof_enabled": 1,
    "redis_connected_slaves": 0,
    "redis_keyspace_misses_total": 1,
    'redis_db_keys{db="db0"}': 3,
    'redis_db_keys_expiring{db="db0"}': 1,
    'redis_commands_total{cmd="xadd"}': 2,
    'redis_key_value{db="db0",key="visits"}': 42,
    'redis_key_size{db="db0",key="queue"}': 3,
    'redis_stream_length{db="db0",stream="events"}': 2,
    'redis_stream_group_messages_pending{db="db0",group="readers",stream="events"}': 1,
}

POSITIVE = [
    "redis_connected_clients",
    "redis_memory_used_bytes",
    "redis_memory_used_rss_bytes",
    "redis_net_input_bytes_total",
    "redis_slowlog_length",
    "redis_start_time_seconds",
]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def read_metrics(port: int) -> dict:
    connection = HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)
    connection.request("GET", "/metrics")
    lines = connection.getresponse().read().decode().splitlines()
    connection.close()
    samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {name: float(value) for name, value in samples}


def scrape(stage: Stage):
    for command in COMMANDS.strip().splitlines():
        stage.call(*command.split())
    port = free_port()
    exporter = stage.start(
        stage.libraries / "debian/usr/bin/prometheus-redis-exporter",
        f"-redis.addr={stage.environment['REDIS_URL']}",
        f"-web.listen-address=127.0.0.1:{port}",
        f"-connection-timeout={TIMEOUT_SECONDS}s",
        "-check-keys=visits,que*",
        "-check-streams=events",
        "-export-client-list",
        "-include-system-metrics",
    )
    wait_until(lambda: exporter.has_ended() or is_listening(port), "the exporter")
    metrics = read_metrics(port)
    wrong = [name for name, value in EXPECTED.items() if metrics.get(name) != value]
    wrong += [name for name in POSITIVE if metrics.get(name, 0) <= 0]
    if wrong:
        raise Failure(", ".join(f"{name} is {metrics.get(name)}" for name in wrong))
    if not any(name.startswith("redis_connected_clients_details") for name in metrics):
        raise Failure("the exporter could not read CLIENT LIST")
    if "level=error" in exporter.output():
        raise Failure("the exporter logged an error")
