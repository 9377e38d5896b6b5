"""The stream commands.

Nothing may turn on the clock. So an id is left to the server only once the stream's last id is in
the future, and an entry is idle either for moments or for a number of hours of its own.
"""

from generators import aside, command
from manners import (
    ask_ignoring,
    ask_without_waiting,
    items,
    same_instants,
    same_kind,
    same_time,
    tidied,
)
from resp import Reply

MOST = (1 << 64) - 1
FUTURE_MS = 5 * 10**12
HOUR_MS = 3_600_000
ODD_IDS = (
    *("0", "0-0", "0-1", "-", "+", "$", ">", "(", "(-", "(+", "(0-0", "1-", "-1", "1--1", "1-2-3"),
    *("007-08", "+3-+1", " 4", "4 ", "2--0", b"3\0x", b"+\0", "*-1", "1-1-*", "0" * 127, "0" * 128),
    *(MOST, MOST + 1, f"3-{MOST}", f"3-{MOST + 1}", f"{MOST}-{MOST}", f"({MOST}-{MOST}"),
)


def key(draw):
    return "stream:1" if draw.chance(0.6) else draw.key_of("stream")


def group(draw):
    return draw.among("g", "g", "g", "g", "h", "h", "", "g\0")


def consumer(draw):
    return draw.among("ann", "ann", "bob", "an", "", b"\xff")


def last_id(draw, name):
    """Two numbers, or None if the key is no stream."""
    facts = items(draw.reference.call("XINFO", "STREAM", name))
    return tuple(map(int, facts[7].value.split(b"-"))) if facts else None


def some_id(draw, name):
    """Mostly that of an entry, or near the last."""
    if draw.chance(0.06):
        return draw.choice(ODD_IDS)
    entries = items(draw.reference.call("XRANGE", name, "-", "+", "COUNT", 30))
    if entries and draw.chance(0.7):
        return draw.choice(entries).value[0].value.decode()
    ms, seq = last_id(draw, name) or (0, 0)
    ms = max(0, ms - draw.randint(-1, 6))
    return draw.among(ms, f"{ms}-{draw.randint(0, 2)}", f"{ms}-{seq}")


def ids(draw, name):
    return draw.several(lambda: some_id(draw, name))


def counted_ids(draw, name):
    chosen = ids(draw, name)
    return [draw.word("IDS"), draw.number(len(chosen), 0, -1, len(chosen) + 1, 1), *chosen]


def bound(draw, name, end):
    if draw.chance(0.4):
        return end
    text = some_id(draw, name)
    return f"({text}" if draw.chance(0.25) and not isinstance(text, bytes) else text


def count(draw):
    return draw.number(draw.randint(1, 5), 0, -1, 1000, 1 << 63)


def valued(draw, keyword, make):
    return lambda: [draw.word(keyword), make()]


def policy(draw):
    return draw.flag("KEEPREF", "DELREF", "ACKED")


def threshold(draw, name):
    kind = draw.among("MAXLEN", "MINID")
    value = some_id(draw, name) if kind == "MINID" else draw.number(draw.randint(0, 14))
    sign = draw.among([], ["="], ["~"], ["~"])
    limited = draw.chance(0.4 if sign == ["~"] else 0.03)
    limit = [draw.word("LIMIT"), draw.number(draw.randint(0, 8))] if limited else []
    return [draw.word(kind), *sign, value, *limit]


def new_id(draw, name):
    ms, seq = last_id(draw, name) or (0, 0)
    if draw.chance(0.03):
        return draw.choice(ODD_IDS)
    if ms >= FUTURE_MS and draw.chance(0.7):
        return "*"
    if ms < FUTURE_MS and draw.chance(0.05):
        return FUTURE_MS
    later = ms + draw.among(1, 1, 2, 200)
    return draw.among(later, later, f"{later}-2", f"{later}-*", f"{ms}-*", f"{ms}-{seq + 1}", ms)


def fields(draw):
    if draw.chance(0.6):
        return ["a", draw.value(), "b", draw.member()]
    return [word for _ in range(draw.randint(1, 3)) for word in (draw.member(), draw.member())]


def message_name(draw):
    return draw.among("p", "p", "q", "q", "r", "s", "")


# ---- Entries


def ask_adding(connection, words):
    """Junk in place of the key can leave an id to the clock after all. That key must then go."""
    reply = connection.call(*words)
    if reply.kind == "$" and reply.value and 10**12 < int(reply.value.split(b"-")[0]) < FUTURE_MS:
        return connection.call("DEL", words[1])
    return reply


@command("XADD", weight=14, ask=ask_adding)
def add(draw):
    name = key(draw)
    return [name, new_id(draw, name), *fields(draw)]


@command("XADD", weight=5, ask=ask_adding)
def add_with_options(draw):
    name = key(draw)
    chosen_id = new_id(draw, name)
    groups = [draw.flag("NOMKSTREAM"), policy(draw), lambda: threshold(draw, name)]
    is_exhausted = (last_id(draw, name) or (0, 0))[0] == MOST  # Redis would keep an empty producer.
    if not is_exhausted and (chosen_id == "*" or draw.chance(0.1)):
        named = [draw.word("IDMP"), message_name(draw), message_name(draw)]
        groups += [lambda: draw.among(named, [draw.word("IDMPAUTO"), message_name(draw)])]
    content = draw.among(fields(draw), ["a", 1, "b", 2], ["b", 2, "a", 1])
    return [name, *draw.options(*groups), chosen_id, *content]


@command("XTRIM", weight=2)
def trim(draw):
    name = key(draw)
    first = threshold(draw, name) if draw.chance(0.95) else ["LIMIT", draw.randint(0, 1)]
    return [name, *first, *draw.options(policy(draw))]


@command("XLEN", "XINFO GROUPS")
def key_alone(draw):
    return [key(draw)]


@command("XRANGE", weight=2)
def forward(draw):
    name = key(draw)
    limit = draw.options(valued(draw, "COUNT", lambda: count(draw)))
    return [name, bound(draw, name, "-"), bound(draw, name, "+"), *limit]


@command("XREVRANGE", weight=2)
def backward(draw):
    name, first, last, *limit = forward(draw)
    return [name, last, first, *limit]


@command("XDEL")
def delete(draw):
    name = key(draw)
    return [name, *ids(draw, name)]


@command("XDELEX")
def delete_with_policy(draw):
    name = key(draw)
    parts = [draw.options(policy(draw)), counted_ids(draw, name)]
    return [name, *(word for part in draw.sample(parts, 2) for word in part)]


@command("XSETID")
def set_id(draw):
    name = key(draw)
    added = valued(draw, "ENTRIESADDED", lambda: draw.number(draw.randint(0, 40), -1, 1 << 40))
    deleted = valued(draw, "MAXDELETEDID", lambda: some_id(draw, name))
    target = FUTURE_MS if draw.chance(0.2) else some_id(draw, name)
    return [name, target, *draw.options(added, deleted)]


@command("XCFGSET", weight=0.5)
def configure(draw):
    duration = valued(draw, "IDMP-DURATION", lambda: draw.number(100, 0, 1, 86400, 86401))
    size = valued(draw, "IDMP-MAXSIZE", lambda: draw.number(draw.randint(1, 3), 0, 10000, 10001))
    return [key(draw), *draw.options(duration, size, size)]


@command("XIDMPRECORD")
def record(draw):
    """A record of an entry from the past would expire whenever each server next looked."""
    name = key(draw)
    entries = items(draw.reference.call("XRANGE", name, FUTURE_MS, "+", "COUNT", 3))
    choices = [entry.value[0].value for entry in entries] or [FUTURE_MS, "-"]
    return [name, message_name(draw), message_name(draw), draw.choice(choices)]


# ---- Reading


def without_idle_times(reply: Reply) -> Reply:
    """Pending and claimed entries are four items, of which the third depends on the clock."""
    inner = tuple(map(without_idle_times, items(reply)))
    if len(inner) == 4 and inner[0].kind == "$" and inner[2].kind == ":":
        hours = int(inner[2].value) // HOUR_MS
        inner = (*inner[:2], Reply(":", b"%d" % min(hours, 200_000)), inner[3])
    return Reply(reply.kind, inner) if inner else reply


def ask_for_claims(connection, words):
    return without_idle_times(ask_without_waiting(connection, words))


ask_for_claims.tidy = without_idle_times


def idle_time(draw):
    return draw.number(draw.among(0, 0, HOUR_MS), -1, 1 << 62)


def read_options(draw, *more):
    block = valued(draw, "BLOCK", lambda: draw.number(0, -1, (1 << 63) - 1))
    return draw.options(valued(draw, "COUNT", lambda: count(draw)), block, *more)


def streams(draw, *symbols):
    names = [key(draw) for _ in range(draw.among(1, 1, 1, 2, 3))]
    starts = [draw.among(*symbols, some_id(draw, name)) for name in names]
    return [draw.word("STREAMS"), *names, *starts]


@command("XREAD", weight=2, ask=ask_without_waiting)
def read(draw):
    foreign = draw.among(["NOACK"], ["CLAIM", 0], ["GROUP", "g", "c"]) if draw.chance(0.05) else []
    return [*read_options(draw), *foreign, *streams(draw, "$", "+", 0)]


@command("XREADGROUP", weight=8, ask=ask_for_claims)
def read_in_group(draw):
    claim = valued(draw, "CLAIM", lambda: idle_time(draw))
    options = read_options(draw, claim, *[draw.flag("NOACK")] * draw.chance(0.3))
    who = [draw.word("GROUP"), group(draw), consumer(draw)] if draw.chance(0.98) else ["NOACK"] * 3
    return [*who, *options, *streams(draw, ">", ">", ">", ">", 0)]


@aside("XREAD", speakers=2, spoils=False, weight=0.3)
def wait_alone(draw):
    return ["BLOCK", 0, *streams(draw, "$", "$", "+")]


# ---- Groups


def place(draw, *more):
    name = key(draw)
    entries_read = valued(draw, "ENTRIESREAD", lambda: draw.number(draw.randint(-2, 12)))
    start = draw.among(0, 0, "$", some_id(draw, name))
    return [name, group(draw), start, *draw.options(entries_read, *more)]


@command("XGROUP CREATE", weight=4)
def create_group(draw):
    return place(draw, draw.flag("MKSTREAM"))


@command("XGROUP SETID")
def move_group(draw):
    return place(draw)


@command("XGROUP DESTROY", weight=0.2)
@command("XINFO CONSUMERS", ask=ask_ignoring("idle"), agree=same_time(1))
def key_and_group(draw):
    return [key(draw), group(draw)]


@command("XGROUP CREATECONSUMER", "XGROUP DELCONSUMER", weight=0.5)
def key_group_and_consumer(draw):
    return [key(draw), group(draw), consumer(draw)]


@command("XGROUP HELP", "XINFO HELP", weight=0.05, agree=same_kind)
def nothing(_draw):
    return []


@command("XINFO STREAM", weight=2, ask=ask_ignoring("radix-tree-nodes"), agree=same_instants)
def describe(draw):
    full = [draw.word("FULL"), *draw.options(valued(draw, "COUNT", lambda: count(draw)))]
    return [key(draw), *(full if draw.chance(0.7) else [])]


# ---- Pending entries


@command("XACK", weight=2)
def acknowledge(draw):
    name = key(draw)
    return [name, group(draw), *ids(draw, name)]


@command("XACKDEL", weight=2)
def acknowledge_and_delete(draw):
    name, *rest = delete_with_policy(draw)
    return [name, group(draw), *rest]


@command("XNACK", weight=2)
def release(draw):
    name = key(draw)
    retries = valued(draw, "RETRYCOUNT", lambda: draw.number(draw.randint(-1, 5)))
    parts = [draw.options(retries, draw.flag("FORCE")), counted_ids(draw, name)]
    rest = (word for part in draw.sample(parts, 2) for word in part)
    return [name, group(draw), draw.word("SILENT", "FAIL", "FATAL"), *rest]


@command("XPENDING", weight=3, ask=tidied(without_idle_times))
def list_pending(draw):
    name = key(draw)
    if draw.chance(0.3):
        return [name, group(draw)]
    idle = [draw.word("IDLE"), idle_time(draw)] if draw.chance(0.3) else []
    owner = [consumer(draw)] if draw.chance(0.3) else []
    window = [bound(draw, name, "-"), bound(draw, name, "+"), count(draw)]
    return [name, group(draw), *idle, *window, *owner]


@command("XCLAIM", weight=3)
def claim(draw):
    name = key(draw)
    options = draw.options(
        valued(draw, "IDLE", lambda: draw.number(draw.lifetime(1), 0, -5, 1 << 62)),
        valued(draw, "TIME", lambda: draw.number(draw.randint(0, 2), -1, FUTURE_MS)),
        valued(draw, "RETRYCOUNT", lambda: draw.number(draw.randint(-1, 5))),
        valued(draw, "LASTID", lambda: some_id(draw, name)),
        draw.flag("FORCE"),
        draw.flag("JUSTID"),
    )
    return [name, group(draw), consumer(draw), idle_time(draw), *ids(draw, name), *options]


@command("XAUTOCLAIM", weight=2)
def claim_in_order(draw):
    name = key(draw)
    limit = valued(draw, "COUNT", lambda: draw.among(count(draw), 1, (1 << 59)))
    options = draw.options(limit, draw.flag("JUSTID"))
    return [name, group(draw), consumer(draw), idle_time(draw), bound(draw, name, "-"), *options]
