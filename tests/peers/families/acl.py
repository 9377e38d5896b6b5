"""Random rules for two users, their descriptions, and other families' commands judged by them."""

import dataclasses
import functools
import hashlib
import re

from generators import CLASHES, GENERATORS, command, generating, register
from manners import ask_ignoring, ask_unordered, ask_without_waiting, items, same_kind, tidied
from resp import Reply, quote, to_bytes
from steps import Command

USERS = ("ann", "bob")
PASSWORDS = ("one", "two", "")
CATEGORIES = (
    *("keyspace", "read", "write", "set", "sortedset", "list", "hash", "string", "bitmap"),
    *("hyperloglog", "geo", "stream", "pubsub", "admin", "fast", "slow", "blocking", "dangerous"),
    *("connection", "transaction", "scripting", "array"),
)
NAMES = (
    *("xgroup", "xinfo", "object", "config", "config|get", "select|0", "select|1", "ping|a"),
    *("get|a", "get|b", "cluster", "cluster|info", "vadd", "arset", "replicaof", "auth"),
)
FLAGS = ("on", "off", "nopass", "resetpass", "sanitize-payload", "skip-sanitize-payload")
WRONG = (
    *("junk", "+", "-@", "+@junk", "-junk", "+junk|a", "-get|a", "+get|", "+config|junk", "%", ")"),
    *("+config|get|a", "%X~a", "%RR~a", "%~a", "~a b", "&a b", "#12", "(on)", "((+get))", "(+get"),
)
# Their commands speak of the connection or of chance, or are no commands.
ALOOF_FAMILIES = {"acl", "connection", "protocol"}


def unspoiled(*names, weight=1, **manner):
    """Junk would make users that Shrike refuses, such as one with no name."""

    def make_step(_draw, _family, name, words):
        return Command(tuple(map(to_bytes, words)), name=name, **manner)

    return generating(names, weight, make_step)


def user(draw):
    return draw.choice(USERS)


# ---- Rules


def pattern(draw) -> bytes:
    """No space, NUL, quote or parenthesis: the first two are errors, and the rest are syntax."""
    text = draw.among(draw.key()[:40], draw.key()[:1] + b"*", draw.pattern(), b"*")
    return re.sub(rb"[\s\0'\"()]", b"?", text)


@functools.cache
def command_names() -> list:
    return [g.name for g in GENERATORS if re.fullmatch("[A-Z_ ]+", g.name)]


def selector_rule(draw) -> bytes:
    sign = draw.among("+", "+", "-")
    known = draw.choice(command_names()).replace(" ", "|")
    rules = (
        (5, draw.among(b"~", b"~", b"%R~", b"%W~", b"%rw~") + pattern(draw)),
        (2, b"&" + pattern(draw)),
        (4, f"{sign}@{draw.word(*CATEGORIES)}"),
        (2, sign + draw.word(known)),
        (2, sign + draw.word(*NAMES)),
        (3, draw.word("+@all", "+@all", "allcommands", "resetkeys")),
        (1, draw.word("-@all", "nocommands", "allkeys", "allchannels", "resetchannels")),
    )
    weights, choices = zip(*rules)
    return to_bytes(draw.choices(choices, weights)[0])


def rule(draw) -> list:
    if draw.chance(0.1):
        text = b"(" + b" ".join(draw.several(lambda: selector_rule(draw), 5)) + b")"
        return draw.among([text], text.split())
    if draw.chance(0.1):
        password = draw.choice(PASSWORDS)
        digest = hashlib.sha256(password.encode()).hexdigest()
        return [draw.among(f">{password}", f"<{password}", f"#{digest}", f"!{digest}")]
    if draw.chance(0.1):
        return [draw.word(*FLAGS, "clearselectors", "reset")]
    return [draw.choice(WRONG) if draw.chance(0.03) else selector_rule(draw)]


@tidied
def ask_hiding_passwords(reply: Reply) -> Reply:
    """Shrike does not repeat a password in an error."""
    return Reply(reply.kind, re.sub(rb"(?s)(['( ][<>#!]).*'", rb"\1'", reply.value))


@unspoiled("ACL SETUSER", weight=6, ask=ask_hiding_passwords)
def setuser(draw):
    opening = draw.among([], ["on", "nopass"], ["on", "nopass", "resetkeys", "+@all"])
    return [user(draw), *opening, *(w for r in draw.several(lambda: rule(draw), 5) for w in r)]


# ---- Descriptions


@command("ACL GETUSER", weight=2)
@command("ACL DELUSER", weight=0.1)
def one_user(draw):
    return [user(draw)]


@command("ACL LIST", "ACL USERS", "ACL WHOAMI", weight=0.5)
def nothing(_draw):
    return []


@command("ACL CAT", weight=0.3, ask=ask_unordered)
def cat(draw):
    """Only categories that hold no command that Shrike lacks."""
    return draw.among([], [draw.word("set", "sortedset", "list", "hash", "geo", "transaction")])


@command("ACL GENPASS", weight=0.2, agree=same_kind)
def genpass(draw):
    return draw.among([], [draw.integer()])


TIMES = ("age-seconds", "client-info", "entry-id", "timestamp-created", "timestamp-last-updated")


@tidied
def ask_for_log(reply: Reply) -> Reply:
    """Shrike keeps only the start of a long key."""

    def cut(part: Reply) -> Reply:
        if items(part):
            return Reply(part.kind, tuple(map(cut, items(part))))
        return Reply(part.kind, part.value[:4096]) if part.kind == "$" else part

    return cut(ask_ignoring(*TIMES).tidy(reply))


@command("ACL LOG", ask=ask_for_log)
def log(draw):
    return draw.among([], [1], [3], [0], ["RESET"])


# ---- Other families' commands


@dataclasses.dataclass(frozen=True)
class AsUser(Command):
    """If the user cannot log in, the default user runs it."""

    user: str = ""

    def run(self, connection):
        connection.call("AUTH", self.user, PASSWORDS[0])
        reply = super().run(connection)
        connection.call("AUTH", "default", "")
        return reply

    def __str__(self):
        return f"AUTH {self.user} {PASSWORDS[0]}\n{super().__str__()}\nAUTH default {quote(b'')}"


def may_have_odd_count(step) -> bool:
    """Of "1.0 key", Redis refuses the key first and Shrike the count."""
    numbers = [word for word in step.words[1:3] if re.match(rb"\s*[+-]?\d", word)]
    return not all(re.fullmatch(rb"-?[1-9]\d{0,8}|0", word) for word in numbers)


@functools.cache
def lenders() -> list:
    clashing = set().union(*CLASHES.values())
    return [g for g in GENERATORS if g.family not in ALOOF_FAMILIES and g.name not in clashing]


def borrowed(draw, fits):
    while True:
        step = draw.choice(lenders()).make(draw)
        if isinstance(step, Command) and step.words and fits(step) and not may_have_odd_count(step):
            return step


def dry_run(draw):
    words = borrowed(draw, lambda _step: True).words
    return Command((b"ACL", b"DRYRUN", user(draw).encode(), *words), name="ACL DRYRUN")


def real_run(draw):
    """Only what takes one call, since the user may not be allowed any other."""

    def fits(step):
        is_one_call = hasattr(step.ask, "tidy") and step.ask is not ask_without_waiting
        return type(step) is Command and is_one_call

    step = borrowed(draw, fits)
    return AsUser(step.words, step.ask, step.agree, "as a user", user(draw))


register(dry_run, "ACL DRYRUN", 12, dry_run)
register(real_run, "as a user", 12, real_run)
