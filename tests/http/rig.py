"""What the checks share: servers with an HTTP port, and waiting."""

import contextlib
import time
from http.client import HTTPConnection

from resp import TIMEOUT_SECONDS
from server import Server, free_port


def wait_for(probe, what: str):
    """Returns the first result that is true."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := probe()):
        assert time.monotonic() < deadline, f"{what} never came"
        time.sleep(0.05)
    return result


def fetch(port: int, path: str) -> str:
    with contextlib.closing(HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)) as http:
        http.request("GET", path)
        answer = http.getresponse()
        assert answer.status == 200, f"{path} gave {answer.status}"
        return answer.read().decode()


class Rig(contextlib.ExitStack):
    """Ends all that one check has started."""

    def __init__(self, arguments):
        super().__init__()
        self.arguments = arguments

    def start(self, *options: str):
        """Returns the server, which also has `http_port`, and a connection to it."""
        port = free_port()
        server = Server(self.arguments.shrike, "--http-port", str(port), *options)
        server.http_port = port
        return self.enter_context(server), self.enter_context(server.connect())

    def start_pair(self):
        """Returns a primary, a connection to it, and its replica."""
        primary, client = self.start("--repl-diskless-sync-delay", "0", "--appendonly", "yes")
        replica, _ = self.start("--replicaof", "127.0.0.1", str(primary.port))
        wait_for(lambda: b"state=online" in client.call("INFO").value, "the replica")
        return primary, client, replica
