"""Clients that come, leave some state on the server, and go without warning."""

import contextlib
import socket
import struct

from resp import encode
from traffic import DATABASES, Traffic

MOST_VISITORS = 40
RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Visitors:
    def __init__(self, traffic: Traffic):
        self.traffic = traffic
        self.present = []
        self.count = 0

    def errand(self) -> list:
        draw = self.traffic
        number, seconds = draw.below(4), draw.random.choice([0, 0.02])
        return draw.random.choice(
            [
                [("BLPOP", f"queue:{number}", "queue:none", seconds)] * 3,
                [("BLMOVE", f"queue:{number}", "queue:0", "LEFT", "RIGHT", seconds)],
                [("BZPOPMIN", f"jobs:{number}", seconds)] * 3,
                [("XREAD", "BLOCK", 0, "STREAMS", f"feed:{number}", "$")] * 3,
                [("SET", draw.small("string"), draw.value()), ("WAIT", 2, 0)],
                [("SUBSCRIBE", f"news:{number}", f"own:{self.count}")],
                [("PSUBSCRIBE", "news:*", f"own:{self.count}:*")],
                [("SSUBSCRIBE", f"news:{number}")],
                [("SUBSCRIBE", "__keyevent@0__:expired", "__keyevent@0__:evicted")],
                [("HELLO", 3), ("CLIENT", "TRACKING", "ON"), ("GET", draw.small("string"))],
                [("HELLO", 3), ("CLIENT", "TRACKING", "ON", "BCAST", "PREFIX", "hash:1")],
                [("CLIENT", "SETNAME", self.count), ("KEYS", "queue:*")],
                [("GET", "string:large")] * 4,
                draw.transaction()[:-1],
                draw.sorted_sets(),
            ]
        )

    def admit(self, port: int):
        """One arrives, and reads no reply. Some stop in the middle of a request."""
        draw = self.traffic
        request = b"".join(map(encode, [("SELECT", draw.below(DATABASES)), *self.errand()]))
        if draw.below(3) == 0:
            unfinished = encode(("SET", "unfinished", draw.value(20_000)))
            request += unfinished[: draw.below(len(unfinished))]
        visitor = socket.create_connection(("127.0.0.1", port))
        if draw.below(2):
            visitor.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
        with contextlib.suppress(ConnectionError):
            visitor.sendall(request)
        self.present.append(visitor)
        self.count += 1
        if len(self.present) > MOST_VISITORS or draw.below(4) == 0:
            self.present.pop(-1 - draw.below(len(self.present))).close()

    def dismiss(self):
        while self.present:
            self.present.pop().close()
