"""Pub/sub, among three connections."""

from generators import aside, command
from manners import ask_unordered, same_kind

CHANNELS = (b"a", b"a", b"b", b"ab", b"A", b"k:1", b"", b"\0", b"*", b"a\r\nb")


def in_fixed_order(output: bytes) -> bytes:
    """Neither the order of patterns nor that of a client's subscriptions is specified."""
    is_unordered = output.count(b"pmessage") > 1 or output.count(b"unsubscribe") > 1
    return b" ".join(sorted(output.split(b"\r\n"))) if is_unordered else output


def said(*names, **options):
    return aside(*names, tidy=in_fixed_order, **options)


def channel(draw):
    return draw.choice(CHANNELS)


def pattern(draw):
    return draw.among(b"*", b"a*", b"?", draw.pattern())


@said("SUBSCRIBE", "SSUBSCRIBE", weight=2)
def subscribe(draw):
    return draw.several(lambda: channel(draw), 3)


@said("PSUBSCRIBE")
def psubscribe(draw):
    """No pattern may match a notification, as an observed scenario's include one server's peeks."""
    patterns = draw.several(lambda: pattern(draw), 2)
    return [b"a" + text for text in patterns] if draw.is_observed else patterns


@said("UNSUBSCRIBE", "SUNSUBSCRIBE")
@command("PUBSUB NUMSUB", "PUBSUB SHARDNUMSUB")
def channels_or_none(draw):
    return subscribe(draw)[1:]


@said("PUNSUBSCRIBE")
@command("PUBSUB CHANNELS", "PUBSUB SHARDCHANNELS", ask=ask_unordered)
def pattern_or_none(draw):
    return draw.several(lambda: pattern(draw), 2)[1:]


@said("PUBLISH", "SPUBLISH", weight=4)
def publish(draw):
    return [channel(draw), draw.value()]


@said("PING", "ECHO", weight=0.5)
def ping(draw):
    return draw.several(draw.junk, 2)[1:]


@said("MULTI", "RESET", "DISCARD", weight=0.3)
@said("EXEC")
@command("PUBSUB NUMPAT")
@command("PUBSUB HELP", weight=0.1, agree=same_kind)
def nothing(_draw):
    return []
