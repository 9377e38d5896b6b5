"""The HyperLogLog commands. The final comparison of the strings shows that the bytes agree."""

from generators import command

REGISTERS = 1 << 14
HEADER_SIZE = 16


def is_damaged(string: bytes) -> bool:
    """Whether it is sparse, with runs that do not cover the registers exactly."""
    if not string.startswith(b"HYLL\1"):
        return False
    covered, rest = 0, iter(string[HEADER_SIZE:])
    for byte in rest:
        if byte & 0x80:
            covered += (byte & 3) + 1
        elif byte & 0x40:
            covered += ((byte & 0x3F) << 8) + next(rest, REGISTERS) + 1
        else:
            covered += byte + 1
    return covered != REGISTERS


def sound_key(draw):
    """For the commands in which Redis may overlook damage that Shrike refuses."""
    key = draw.key_of("hll")
    return b"hll:spare" if is_damaged(draw.peek("GET", key) or b"") else key


def zeros(draw, count):
    """A run of zeros, now and then longer than it need be."""
    if count <= 64 and draw.chance(0.9):
        return bytes([count - 1])
    return (0x4000 | count - 1).to_bytes(2, "big")


def runs(draw):
    """Crowded runs that no encoder would write: unjoined, and with zeros beside zeros."""
    body, left = b"", REGISTERS
    for _ in range(draw.among(3, 40, 3000)):
        if left <= 400:
            break
        if draw.chance(0.8):
            count = draw.randint(1, 4)
            body += bytes([0x80 | draw.among(0, 0, 0, 1, 1, 2, 31) << 2 | count - 1])
        else:
            count = draw.among(1, 1, 1, 2, 3, 5, 9, draw.randint(60, 130))
            body += zeros(draw, count)
        left -= count
    return body + zeros(draw, left)


@command("SET")
def foreign(draw):
    """A string from elsewhere, sound or not."""
    if draw.chance(0.3):
        form, body = 0, draw.text(REGISTERS * 6 // 8)
    else:
        form, body = 1, runs(draw)
    count = draw.randbytes(7) + draw.among(b"\0", b"\x80", b"\x80")
    string = b"HYLL" + bytes([form, 0, draw.among(0, 7), 0]) + count + body
    spoilt = (string + b"\0", string[:16], string[:15], b"HYLL\2" + string[5:], b"h" + string[1:])
    return [draw.key_of("hll"), draw.choice(spoilt) if draw.chance(0.25) else string]


@command("PFADD", weight=12)
def pfadd(draw):
    if draw.chance(0.3):
        count = draw.among(0, 30, 30, 300, 300, 1500)
        return [sound_key(draw), *(draw.randbytes(draw.randint(1, 19)) for _ in range(count))]
    return [sound_key(draw), *draw.several(draw.member)]


@command("PFCOUNT", "PFMERGE", weight=5)
def several_keys(draw):
    return draw.several(lambda: draw.key_of("hll"), draw.among(1, 4))


@command("PFDEBUG", weight=2)
def pfdebug(draw):
    action = (
        draw.word("GETREG") if draw.chance(0.03) else draw.word("DECODE", "ENCODING", "TODENSE")
    )
    return [action, sound_key(draw)]


@command("DEL")
def forget(draw):
    return [draw.key_of("hll")]
