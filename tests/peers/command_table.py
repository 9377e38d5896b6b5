"""Checks Shrike's command table against Redis's, the compatibility page and the generators."""

from __future__ import annotations

import re
from pathlib import Path

from generators import GENERATORS
from server import Server

PAGE = "docs/compatibility.md"


def read_table(server: Server) -> dict[str, dict]:
    """What COMMAND INFO says of each name in COMMAND LIST, by names such as "CLIENT PAUSE"."""
    with server.connect() as connection:
        connection.call("HELLO", 3)
        names = connection.call("COMMAND", "LIST").plain()
        rows = connection.call("COMMAND", "INFO", *names).plain()
    return {name.decode().upper().replace("|", " "): facts(row) for name, row in zip(names, rows)}


def facts(row: list) -> dict:
    name, arity, flags, first, last, step, categories, tips, key_specs, _subcommands = row
    for spec in key_specs:
        spec.pop(b"notes", None)
        spec[b"flags"].sort()
    return {
        "name": name,
        "arity": arity,
        "flags": sorted(flags),
        "key positions": [first, last, step],
        "categories": sorted(categories),
        "tips": sorted(tips),
        "key specs": key_specs,
    }


def listed_as_missing() -> set[str]:
    page = Path(__file__).resolve().parents[2] / PAGE
    text = page.read_text() if page.exists() else ""
    section = re.search(r"^## Missing commands\n(.*?)(?=^## |\Z)", text, re.M | re.S)
    names = re.findall(r"`([A-Z_][A-Z0-9_.\-\s]*)`", section[1] if section else "")
    return {" ".join(name.split()) for name in names}


def check_missing(ours: dict, theirs: dict) -> list[str]:
    listed = listed_as_missing()
    unlisted = {name for name in theirs if not {name, name.split()[0]} & listed}
    groups = {
        f"Neither built nor listed as missing in {PAGE}": unlisted - ours.keys(),
        "Listed as missing, but built": listed & ours.keys(),
        "Listed as missing, but not in Redis": listed - theirs.keys(),
    }
    return [f"{title}: {', '.join(sorted(names))}" for title, names in groups.items() if names]


def check_info(ours: dict, theirs: dict) -> list[str]:
    return [
        f"{name}, {fact}:\nShrike: {ours[name][fact]}\nRedis:  {expected}"
        for name in sorted(ours.keys() & theirs.keys())
        for fact, expected in theirs[name].items()
        if ours[name][fact] != expected
    ]


def check_rules(shrike: Server, theirs: dict) -> list[str]:
    """A user's rules from Redis must load, whether or not their commands are built."""
    rules = [f"-{name.replace(' ', '|')}" for name in sorted(theirs)]
    with shrike.connect() as connection:
        replies = connection.pipeline(*(["ACL", "SETUSER", "ann", rule] for rule in rules))
        connection.call("ACL", "DELUSER", "ann")
    return [str(reply) for reply in replies if reply.kind == "-"]


def check_generators(ours: dict, _theirs: dict) -> list[str]:
    generated = {generator.name for generator in GENERATORS}
    names = sorted(name for name in ours if ours[name]["key specs"] and name not in generated)
    return [f"No generator in tests/peers/families: {', '.join(names)}"] if names else []
