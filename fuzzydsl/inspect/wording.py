"""Rules, conditions and numbers in words."""

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fuzzydsl.model.model import Model

_LONGEST_TITLE = 19
# Controls, line separators, overrides of the writing direction, and what UTF-8 or XML cannot hold.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def rule_names(model: Model) -> list[str]:
    """Each rule's name, or else its place in the file, as `#3`."""
    return [f"#{number}" if rule.name is None else rule.name for number, rule in enumerate(model.rules, 1)]


def figure(value: float | None, digits: int = 4) -> str:
    """A number for a reader: a few significant digits, and all of its whole part up to a billion."""
    if value is None or math.isnan(value):
        return "–"
    return f"{value:.0f}" if 10**digits - 0.5 <= abs(value) < 1e9 else f"{value + 0.0:.{digits}g}"


def percent(share: float | None) -> str:
    if share is None or math.isnan(share):
        return "–"
    if 0.9995 <= share < 1 - 1e-12:
        return ">99.9%"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that a name cannot steer a terminal or break a page."""
    return _CONTROLS.sub(lambda match: ascii(match.group())[1:-1], text)


def shortened(text: str, longest: int = 200) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def column_titles(labels: Sequence[str]) -> list[str]:
    """Labels short enough to stand over columns of figures, unless that would make two of them alike."""
    titles = [shortened(label, _LONGEST_TITLE) for label in labels]
    return titles if len(set(titles)) == len(titles) else list(labels)
