"""Client-side caching, among connections that read and write a few keys of their own."""

from generators import CLASHES, aside

# Redis tells nobody of a swap.
CLASHES["tracking"] = {"SWAPDB"}


def key(draw):
    return draw.choice((b"t:a", b"t:ab", b"t:b", b"t:z\r\n"))


def prefix(draw):
    """Shrike sends the shortest prefix's message first. Among these, that is Redis's order too."""
    return draw.choice((b"t:", b"t:a", b"t:b", b"t:z\r\n"))


@aside("CLIENT TRACKING", weight=3, spoils=False)
def tracking(draw):
    options = draw.among([], [], [b"OPTIN"], [b"OPTOUT"], [b"BCAST", b"PREFIX", prefix(draw)])
    return [b"ON", *options, *draw.among([], [b"NOLOOP"])]


@aside("CLIENT CACHING", weight=2)
def caching(draw):
    return [draw.among(b"YES", b"NO")]


@aside("GET", "STRLEN", "TYPE", "INCR", "GETDEL", weight=3, spoils=False)
def one_key(draw):
    return [key(draw)]


@aside("MGET", "EXISTS", "DEL", weight=2, spoils=False)
def keys(draw):
    return draw.several(lambda: key(draw), 3)


@aside("CLIENT TRACKINGINFO", "CLIENT GETREDIR", "EXEC")
@aside("MULTI", weight=0.4)
def nothing(_draw):
    return []
