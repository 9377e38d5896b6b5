"""The registry of generators. Each file in families/ fills it, and is found by its name alone."""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import Callable, NamedTuple

from steps import Command, Frame


class Generator(NamedTuple):
    family: str
    name: str
    weight: float
    make: Callable  # from a Draw to a step


GENERATORS: list[Generator] = []


def register(function, name: str, weight: float, make):
    GENERATORS.append(Generator(function.__module__.split(".")[-1], name, weight, make))


def command(*names: str, weight: float = 1, **manner):
    """Marks a function from a Draw to these commands' arguments. `manner` is `ask` or `agree`."""

    def maker(function, name):
        def make(draw):
            words = [*map(draw.word, name.split()), *function(draw)]
            return Command(draw.spoil(words), name=name, **manner)

        return make

    def decorate(function):
        for name in names:
            register(function, name, weight, maker(function, name))
        return function

    return decorate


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
