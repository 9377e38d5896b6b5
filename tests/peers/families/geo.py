"""The geo commands.

Searches keep to keys of their own, whose members all lie at different places and off the map's
eastern and northern edges: Redis breaks ties in no fixed way, and overlooks those edges.
"""

from generators import command

METRES = {"M": 1, "KM": 1000, "FT": 0.3048, "MI": 1609.34}
MAX_LATITUDE = 85.05112878
# Longitude, latitude, and how many degrees the points scatter.
REGIONS = (
    *((13.4, 38.1, 2), (-73.98, 40.76, 0.02), (0, 0, 0.3), (180, -17, 1)),
    *((20, 70, 1), (-60, -81, 1), (0, 0, 180)),
)
ODD_COORDINATES = (180, -180, MAX_LATITUDE, -MAX_LATITUDE, 85.06, 180.0001, 0, "-0", "1e300")


def region(draw):
    """A scenario keeps to one, so that its searches find something."""
    if not hasattr(draw, "region"):
        draw.region = draw.choice(REGIONS)
    return draw.region


def point(draw):
    longitude, latitude, scatter = region(draw)
    longitude += draw.uniform(-scatter, scatter)
    latitude += draw.uniform(-1, 1) * min(scatter, 84)
    return [round((longitude + 180) % 360 - 180, draw.among(7, 9, 17)), round(latitude, 8)]


def odd_point(draw):
    return [draw.choice(ODD_COORDINATES) if draw.chance(0.7) else draw.float() for _ in "xy"]


def searched_key(draw):
    """Now and then one that is missing or of another type."""
    key = draw.key()
    if draw.chance(0.05) and draw.reference.call("TYPE", key).value != b"zset":
        return key
    return draw.among(b"places:1", b"places:1", b"places:2")


def any_key(draw):
    return searched_key(draw) if draw.chance(0.6) else draw.key_of("zset")


def unit(draw):
    return draw.word(*METRES)


def lengths(draw, count):
    """Some lengths, and their unit."""
    name = unit(draw)
    most = min(region(draw)[2] * 250_000, 3_000_000) / METRES[name.upper()]
    usual = [round(most * draw.random() ** 2, 3) for _ in range(count)]
    return [*(draw.number(length, 0, -1, "inf", "nan", "1e9") for length in usual), name]


def centre(draw):
    return [181, 0] if draw.chance(0.02) else point(draw)


def search_options(draw, *others):
    def count():
        words = [draw.word("COUNT"), draw.number(draw.among(1, 2, 5, 40), 0, -1, (1 << 63) - 1)]
        return [*words, draw.word("ANY")] if draw.chance(0.3) else words

    stray = [draw.word("ANY", "STOREDIST", "WITHDIST")] if draw.chance(0.03) else []
    return [*draw.options(draw.flag("ASC", "DESC"), count, *others), *stray]


def details(draw):
    return [draw.flag(word) for word in ("WITHCOORD", "WITHDIST", "WITHHASH")]


def area(draw):
    parts = [
        lambda: [draw.word("FROMMEMBER"), draw.member()],
        lambda: [draw.word("FROMLONLAT"), *centre(draw)],
        lambda: [draw.word("BYRADIUS"), *lengths(draw, 1)],
        lambda: [draw.word("BYBOX"), *lengths(draw, 2)],
    ]
    chosen = [draw.choice(parts[:2]), draw.choice(parts[2:])]
    if draw.chance(0.08):
        chosen = draw.choices(parts, k=3)
    draw.shuffle(chosen)
    return [word for part in chosen for word in part()]


def radius_options(draw):
    def store():
        return [draw.word("STORE", "STOREDIST"), draw.key_of("zset")]

    return search_options(draw, *draw.among(details(draw), details(draw), [store]))


@command("GEOADD", weight=5)
def geoadd(draw):
    names = draw.crowd() if draw.chance(0.1) else draw.several(draw.member, 6)
    options = draw.options(draw.flag("NX", "XX"), draw.flag("CH")) if draw.chance(0.5) else []
    key, place = searched_key(draw), point
    if draw.chance(0.2):
        key, place, names = draw.key_of("zset"), odd_point, names[:2]
    return [key, *options, *(word for name in names for word in (*place(draw), name))]


@command("GEOPOS", "GEOHASH")
def by_name(draw):
    return [any_key(draw), *(draw.crowd() if draw.chance(0.05) else draw.several(draw.member))]


@command("GEODIST", weight=2)
def geodist(draw):
    return [any_key(draw), draw.member(), draw.member(), *draw.options(lambda: [unit(draw)])]


@command("GEOSEARCH", weight=6)
def geosearch(draw):
    return [searched_key(draw), *area(draw), *search_options(draw, *details(draw))]


@command("GEOSEARCHSTORE", weight=2)
def geosearchstore(draw):
    source = searched_key(draw)
    if draw.chance(0.05):
        return [source, source, *area(draw)]
    return [draw.key_of("zset"), source, *area(draw), *search_options(draw, draw.flag("STOREDIST"))]


@command("GEORADIUS", "GEORADIUS_RO")
def georadius(draw):
    return [searched_key(draw), *centre(draw), *lengths(draw, 1), *radius_options(draw)]


@command("GEORADIUSBYMEMBER", "GEORADIUSBYMEMBER_RO")
def georadiusbymember(draw):
    return [searched_key(draw), draw.member(), *lengths(draw, 1), *radius_options(draw)]
