"""Transactions and watches on three connections, while other families change the keys."""

from generators import aside


@aside("MULTI", "EXEC", weight=4)
@aside("DISCARD", "UNWATCH")
@aside("RESET", "PING", "NOSUCH", weight=0.2)
def nothing(_draw):
    return []


@aside("WATCH", weight=3)
def watch(draw):
    return draw.several(draw.key, 3)


@aside("INCR", "DEL", "STRLEN", "PERSIST", "TYPE", "LPOP")
def key_alone(draw):
    return [draw.key()]


@aside("SET", "RPUSH", "RENAME")
def two_keys(draw):
    return [draw.key(), draw.key()]


@aside("FLUSHDB", weight=0.2, spoils=False)
def flush(_draw):
    """Without ASYNC the reply would come at a moment of the server's choosing."""
    return ["ASYNC"]


@aside("SELECT", weight=0.3)
def select(draw):
    return [draw.database()]


@aside("SWAPDB", weight=0.3)
def swapdb(draw):
    return [draw.database(), draw.database()]
