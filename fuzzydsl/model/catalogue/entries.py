"""What a catalogue entry is: a name, a signature and a one-line meaning."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

REQUIRED = ...


class Type(NamedTuple):
    """The values that a parameter takes: those of `kind`, and the plain `words`."""

    kind: str
    low: float = -math.inf
    high: float = math.inf
    open_low: bool = False
    open_high: bool = False
    category: str = ""
    item: Type | None = None
    words: tuple[str, ...] = ()

    def otherwise(self, *words: str) -> Type:
        return self._replace(words=words)


NUMBER = Type("number")
POSITIVE = Type("number", low=0, open_low=True)
NON_NEGATIVE = Type("number", low=0)
FRACTION = Type("number", low=0, high=1)
SHARE = Type("number", low=0, high=1, open_high=True)
FLAG = Type("flag")
TEXT = Type("text")
LABEL = Type("label")
# One number for all members of a group, or one for each.
NUMBERS = Type("numbers")


def whole(low: float, high: float = 1e9) -> Type:
    return Type("whole", low=low, high=high)


def one_of(*words: str) -> Type:
    return Type("word", words=words)


def choice(category: str) -> Type:
    return Type("choice", category=category)


def template(category: str) -> Type:
    """A choice whose required numbers come from the data."""
    return Type("template", category=category)


def list_of(item: Type) -> Type:
    return Type("list", item=item)


def by_label(item: Type) -> Type:
    return Type("mapping", item=item)


class Parameter(NamedTuple):
    name: str
    type: Type
    default: Any = REQUIRED
    meaning: str = ""
    # For shapes: how the number follows a change of unit, and what it is to training.
    role: str = ""


class Entry(NamedTuple):
    name: str
    meaning: str
    parameters: tuple[Parameter, ...] = ()


class Category(NamedTuple):
    noun: str
    title: str
    entries: Mapping[str, Entry]


def entry(name: str, meaning: str, *parameters: Parameter) -> Entry:
    return Entry(name, meaning, parameters)


def category(noun: str, title: str, *entries: Entry) -> Category:
    return Category(noun, title, {one.name: one for one in entries})
