"""The registry of generators. Each file in families/ fills it, and is found by its name alone."""

from __future__ import annotations

import importlib
from functools import partial
from pathlib import Path
from typing import Callable, NamedTuple

from asides import Aside
from resp import to_bytes
from steps import Command, Frame


class Generator(NamedTuple):
    family: str
    name: str
    weight: float
    make: Callable  # from a Draw to a step


GENERATORS: list[Generator] = []

# For a family, the commands that are left out of any scenario in which it takes part.
CLASHES: dict[str, set[str]] = {}


def family_of(function) -> str:
    return function.__module__.split(".")[-1]


def register(function, name: str, weight: float, make):
    GENERATORS.append(Generator(family_of(function), name, weight, make))


def generating(names, weight: float, make_step):
    """A decorator. `make_step` takes a Draw, the family, the command's name and its words."""

    def decorate(function):
        def make(draw, name):
            words = [*map(draw.word, name.split()), *function(draw)]
            return make_step(draw, family_of(function), name, words)

        for name in names:
            register(function, name, weight, partial(make, name=name))
        return function

    return decorate


def command(*names: str, weight: float = 1, **manner):
    """Marks a function from a Draw to these commands' arguments. `manner` is `ask` or `agree`."""

    def make_step(draw, _family, name, words):
        return Command(draw.spoil(words), name=name, **manner)

    return generating(names, weight, make_step)


def aside(*names: str, weight: float = 1, speakers: int = 3, spoils: bool = True, tidy=bytes):
    """The same, for commands that are sent on one of the family's own connections."""

    def make_step(draw, family, name, words):
        words = draw.spoil(words) if spoils else tuple(map(to_bytes, words))
        return Aside(words, name=name, speaker=f"{family} {draw.randint(1, speakers)}", tidy=tidy)

    return generating(names, weight, make_step)


def frame(weight: float = 1):
    """Marks a function from a Draw to raw bytes."""

    def decorate(function):
        name = function.__name__
        register(function, name, weight, lambda draw: Frame(function(draw), name))
        return function

    return decorate


def load_families() -> list[str]:
    families = sorted(path.stem for path in Path(__file__).with_name("families").glob("*.py"))
    for family in families:
        importlib.import_module(f"families.{family}")
    return families
