"""Inline commands, and frames that are damaged or past a limit."""

from generators import frame
from resp import encode
from server import MAX_STRING

# Its answer, or the lack of one, shows whether the connection outlived what came before.
PROBE = b"PING\r\n"

LENGTHS = (
    *(b"", b"0", b"-1", b"-2", b"-0", b"+1", b"01", b" 1", b"1 ", b"1x", b"x", b"1.0"),
    *(b"%d" % n for n in (MAX_STRING, MAX_STRING + 1, (1 << 31) - 1, 1 << 31, 1 << 63, 1 << 64)),
)
INLINE_PARTS = (
    *(b"a", b"bc", b"12", b" ", b" ", b"\t", b"\r", b"\v", b"\xff", b"*", b"$", b"#"),
    *(b'"', b"'", b'"a b"', b"'a b'", b'""', b"\\", b'\\"', b"\\'", b"\\n", b"\\x41", b"\\x4"),
)


def request(draw) -> bytes:
    text = bytes(draw.choices(b"abc\r\n$*", k=draw.randint(0, 12)))
    return encode(draw.among(["PING"], ["ECHO", text], ["SET", "k", text], ["GET", "k"]))


@frame(weight=0.3)
def inline_command(draw):
    start = draw.among(b"ECHO ", b"echo ", b"  ECHO\t", b'"ECHO" ', b"MSET ", b"nosuch ", b"")
    rest = b"".join(draw.choices(INLINE_PARTS, k=draw.randint(0, 6)))
    return start + rest + draw.among(b"\r\n", b"\n", b"\r\n\r\n") + PROBE


@frame(weight=0.1)
def odd_length(draw):
    length = draw.choice(LENGTHS)
    header = draw.among(b"*%b\r\n$4\r\n", b"*1\r\n$%b\r\n", b"*2\r\n$4\r\nECHO\r\n$%b\r\n")
    return request(draw) + header % length + b"PING\r\n" + PROBE


@frame(weight=0.3)
def damaged_pipeline(draw):
    data = b"".join(draw.several(lambda: request(draw), 3))
    place = draw.randrange(len(data))
    patch = draw.among(b"", b"\r", b"\n", b" ", b"*", b"$", b":", b"-", b"0", b"9", b"x", b"\xff")
    return data[:place] + patch + data[place + draw.randint(0, 1) :] + PROBE


@frame(weight=0.05)
def cut_short(draw):
    data = request(draw) + request(draw)
    return data[: draw.randrange(len(data))]


@frame(weight=0.02)
def endless_line(draw):
    """Not a bulk length: Shrike sends the protocol error for that one too, and Redis nothing."""
    return draw.among(b"", b"*") + b"1" * draw.among(60_000, 70_000)


@frame(weight=0.01)
def web_request(draw):
    """A browser that is tricked into talking to the port is cut off."""
    return draw.among(b"POST / HTTP/1.1\r\n", b"Host: localhost\r\n", b"post\r\n") + PROBE
