"""What ends by itself after ten seconds, which is too long for the Tcl suite to wait."""

import json
import socket
import time

from rig import Rig, fetch

from resp import TIMEOUT_SECONDS


def a_stalled_request_and_the_search_for_keys_end(rig: Rig):
    server, client = rig.start()
    client.call("SET", "seen", 1)
    fetch(server.http_port, "/status.json")
    with socket.create_connection(("127.0.0.1", server.http_port), TIMEOUT_SECONDS) as stalled:
        stalled.sendall(b"GET / HTTP/1.1\r\n")
        assert stalled.recv(1) == b""
    time.sleep(0.5)
    for _ in range(3):
        client.call("GET", "seen")
    assert json.loads(fetch(server.http_port, "/status.json"))["hot"] == []


CHECKS = [a_stalled_request_and_the_search_for_keys_end]
