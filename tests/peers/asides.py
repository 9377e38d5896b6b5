"""Commands on other connections, which may stay subscribed, blocked or in MULTI between steps."""

from __future__ import annotations

import dataclasses
import select
from typing import Callable

from resp import Connection, Reply, encode
from steps import Command

# A server that has answered this many PINGs in turn has sent all that earlier requests caused.
SETTLING_ROUNDS = 2
# Longer requests and replies may take further rounds.
ONE_ROUND_BYTES = 8000


def hear(main: Connection, speakers: dict[str, Connection]) -> dict[str, bytes]:
    """All that each speaker has been sent."""
    heard = dict.fromkeys(speakers, b"")
    more = True
    while more:
        for _ in range(SETTLING_ROUNDS):
            main.call("PING")
        more = False
        ready = select.select([speaker.socket for speaker in speakers.values()], [], [], 0)[0]
        for name, speaker in speakers.items():
            if speaker.socket in ready:
                received = speaker.socket.recv(1 << 24)
                heard[name] += received
                more |= len(received) > ONE_ROUND_BYTES
    return heard


@dataclasses.dataclass(frozen=True)
class Aside(Command):
    """What is compared is all that its family's speakers have been sent since their last step."""

    speaker: str = ""  # a family's name and a number
    tidy: Callable = bytes

    def run(self, connection: Connection) -> Reply:
        if self.speaker not in connection.companions:
            protocol = 3 if connection.call("HELLO").kind == "%" else 2
            connection.companion(self.speaker).call("HELLO", protocol)
        own = connection.companion(self.speaker)
        family = self.speaker.split()[0]
        speakers = {n: c for n, c in connection.companions.items() if n.split()[0] == family}
        # Commands behind a blocked one would run at a moment of the server's choosing.
        if not own.is_blocked:
            request = encode(self.words)
            own.socket.sendall(request)
            for _ in range(len(request) // ONE_ROUND_BYTES):
                connection.call("PING")
            own.is_blocked = True
        heard = hear(connection, speakers)
        for name, speaker in speakers.items():
            speaker.is_blocked &= not heard[name]
        said = (Reply(f"{name}: ", self.tidy(heard[name])) for name in sorted(heard))
        return Reply("*", tuple(reply for reply in said if reply.value))

    def __str__(self):
        return f"{super().__str__()}    # on connection '{self.speaker}'"
