"""What TLS costs, with client certificates checked. The load comes from redis-benchmark."""

import socket
import ssl
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from server import free_port

MAKE_CERTS = Path(__file__).parents[2] / "utils/make-test-certs"


class Door:
    """A server's TLS port, and the certificates that it takes."""

    def __init__(self, folder: Path):
        self.port = free_port()
        self.folder = folder
        self.context = ssl.create_default_context(cafile=folder / "ca.crt")
        self.context.load_cert_chain(folder / "client.crt", folder / "client.key")

    def server_options(self) -> list:
        files = {"cert": "server.crt", "key": "server.key", "ca-cert": "ca.crt"}
        options = ["--tls-port", str(self.port)]
        for setting, name in files.items():
            options += [f"--tls-{setting}-file", str(self.folder / name)]
        return options

    def ping(self) -> ssl.SSLSocket:
        plain = socket.create_connection(("127.0.0.1", self.port))
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        connection = self.context.wrap_socket(plain, server_hostname="localhost")
        connection.sendall(b"PING\r\n")
        connection.recv(7)
        return connection

    def get(self, count: int, depth: int):
        options = f"--tls --cacert ca.crt --cert client.crt --key client.key -p {self.port} -q"
        options += f" -n {count} -P {depth} -r 100000 GET key:__rand_int__"
        subprocess.run(
            ["redis-benchmark", *options.split()], cwd=self.folder, check=True, capture_output=True
        )


@contextmanager
def start_with_tls(start, *key_kind: str):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([MAKE_CERTS, *key_kind, folder], check=True, capture_output=True)
        door = Door(Path(folder))
        with start(*door.server_options()) as server:
            door.ping().close()
            yield server, door


def cpu_seconds_of(server, work, *arguments) -> float:
    before = server.cpu_seconds()
    work(*arguments)
    return server.cpu_seconds() - before


def shake_hands(door: Door, count: int):
    for _ in range(count):
        door.ping().close()


def tls(start):
    """The CPU and memory that TLS takes. redis-benchmark must be on the path."""
    with start_with_tls(start) as (server, door):
        server.call("MSET", *(word for n in range(100_000) for word in (f"key:{n:012}", "v" * 32)))
        for depth, count in (1, 100_000), (16, 1_600_000), (64, 3_200_000):
            connecting = cpu_seconds_of(server, door.get, 50 * depth, depth)
            seconds = cpu_seconds_of(server, door.get, count, depth) - connecting
            yield f"ns for a GET at depth {depth}", seconds * 1e9 / count
    for name, key_kind in ("P-256", ()), ("RSA 2048", ("--rsa",)):
        with start_with_tls(start, *key_kind) as (server, door):
            seconds = cpu_seconds_of(server, shake_hands, door, 300)
            yield f"µs for a handshake, {name}", seconds * 1e6 / 300
    with start_with_tls(start) as (server, door), ExitStack() as connections:
        before = server.resident()
        for _ in range(1000):
            connections.enter_context(door.ping())
        time.sleep(6)
        yield "bytes for each of 1,000 idle connections", (server.resident() - before) / 1000
