"""Inputs, outputs and groups of inputs."""

from typing import NamedTuple

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.syntax import tree

# The name of an output that the data will name.
WILDCARD = "*"


class Input(NamedTuple):
    name: str
    range: tuple[float, float] | None = None
    categories: tuple[str, ...] | None = None
    mean: float | None = None
    deviation: float | None = None
    # What stands in an empty cell: a number or a category's index. Else `skip`, or `mean` until that is known.
    missing: float | str | None = None
    column: str | None = None
    unit: str | None = None
    periodic: bool = False
    clip: bool = False
    scale: str = "standard"
    # The index of the category that every label outside `categories` is encoded as. With None it is an error.
    unseen: int | None = None
    generator: Choice | None = None
    source: tree.Declaration | None = None

    @property
    def is_plain(self) -> bool:
        """Whether it is a number on a line, as formulas and vectors need."""
        return self.categories is None and not self.periodic

    @property
    def unseen_label(self) -> str | None:
        """The category that `unseen` names. None also while training has yet to choose one."""
        categories = self.categories or ()
        return categories[self.unseen] if self.unseen is not None and self.unseen < len(categories) else None

    @property
    def period(self) -> float:
        """The length of a periodic input's range, else 0."""
        return self.range[1] - self.range[0] if self.periodic and self.range else 0.0


class Output(NamedTuple):
    name: str
    range: tuple[float, float] | None = None
    categories: tuple[str, ...] | None = None
    mean: float | None = None
    deviation: float | None = None
    # A number or a class's index. A label, while the classes are still to come from the data.
    default: float | str | None = None
    column: str | None = None
    unit: str | None = None
    clip: bool = False
    link: str = "identity"
    scores: str | None = None
    positive: str | None = None
    threshold: float | None = None
    labels: str = "auto"
    generator: Choice | None = None
    source: tree.Declaration | None = None

    @property
    def width(self) -> int:
        """How many numbers a module gives for it."""
        return len(self.categories) if self.categories else 1


def column_of(variable: Input | Output) -> str:
    return variable.name if variable.column is None else variable.column


class Group(NamedTuple):
    name: str
    members: Ints
    is_view: bool = False
    weight: float | None = None
    # For per-row attention over views: how each member, less its mean, moves this view's score.
    slopes: Floats | None = None
    source: tree.Declaration | None = None


_WORDS = (
    "typical",
    "low high",
    "low medium high",
    "very_low low high very_high",
    "very_low low medium high very_high",
    "very_low low fairly_low fairly_high high very_high",
    "very_low low fairly_low medium fairly_high high very_high",
)
MOST_WORDS = len(_WORDS)


def words_for(count: int) -> list[str]:
    """Names for that many generated terms, from the lowest to the highest."""
    return _WORDS[count - 1].split() if count <= MOST_WORDS else [f"level_{n + 1}" for n in range(count)]
