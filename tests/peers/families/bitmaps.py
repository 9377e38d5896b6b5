"""The bitmap commands."""

from draw import INT64_MAX
from generators import command
from server import MAX_STRING

MAX_BITS = 8 * MAX_STRING
BAD_TYPES = ("u64", "i65", "u0", "i0", "i-1", "u08", "U8", "I8", "i", "8", "f8", "")


def offset(draw):
    usual = 8 * draw.size() + draw.randint(-9, 9) if draw.chance(0.2) else draw.randint(0, 150)
    return draw.number(usual, -1, MAX_BITS - 1, MAX_BITS, 1 << 32, INT64_MAX, "#1")


def bit(draw):
    return draw.number(draw.randint(0, 1), -1, 2, 1 << 32)


def bit_range(draw):
    """Any leading part of: start, end, unit."""
    unit = draw.among("BYTE", "BIT")
    scale = 8 if unit == "BIT" else 1
    return [draw.index(scale), draw.index(scale), draw.word(unit)][: draw.among(0, 1, 2, 2, 3, 3)]


def field_operation(draw, verb):
    if verb == "OVERFLOW":
        return [draw.word(verb), draw.word("WRAP", "SAT", "FAIL")]
    width = draw.among(1, 2, 8, 32, 62, 63, 64, draw.randint(1, 63), draw.randint(1, 63))
    kind = "i64" if width == 64 else f"{draw.among('i', 'u')}{width}"
    place = draw.among(draw.randint(0, 150), f"#{draw.randint(0, 9)}")
    if draw.chance(0.15):
        place = draw.among(offset(draw), offset(draw), f"#{draw.among(-1, '', 1 << 32, 'x')}")
    words = [draw.word(verb), draw.choice(BAD_TYPES) if draw.chance(0.03) else kind, place]
    if verb == "GET":
        return words
    edge = draw.among(1, -1) * (1 << draw.among(width - 1, min(width, 62))) + draw.randint(-1, 1)
    return [*words, draw.among(edge, draw.randint(-9, 9), draw.integer())]


def field_operations(draw, *verbs):
    operations = draw.several(lambda: field_operation(draw, draw.choice(verbs)))
    return [draw.key(), *(word for operation in operations for word in operation)]


@command("SETBIT", weight=2)
def setbit(draw):
    return [draw.key(), offset(draw), bit(draw)]


@command("GETBIT")
def getbit(draw):
    return [draw.key(), offset(draw)]


@command("BITCOUNT", weight=2)
def bitcount(draw):
    return [draw.key(), *bit_range(draw)]


@command("BITPOS", weight=3)
def bitpos(draw):
    return [draw.key(), bit(draw), *bit_range(draw)]


@command("BITOP", weight=3)
def bitop(draw):
    operation = draw.word("AND", "OR", "XOR", "NOT", "DIFF", "DIFF1", "ANDOR", "ONE")
    return [operation, draw.key(), *draw.several(draw.key, draw.among(1, 3, 3, 20))]


@command("BITFIELD", weight=4)
def bitfield(draw):
    return field_operations(draw, "GET", "SET", "INCRBY", "OVERFLOW")


@command("BITFIELD_RO")
def bitfield_ro(draw):
    return field_operations(draw, *["GET"] * 12, "SET", "INCRBY", "OVERFLOW")
