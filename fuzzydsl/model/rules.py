"""Rules and their blocks. Terms and variables are referred to by index."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.syntax import tree

NO_INDICES = np.empty(0, np.intp)
# The entries of `Formula.categories` for an addend `2 * x` and for an addend `2 * (x is missing)`.
NUMERIC, IS_MISSING = -1, -2


class AllOf(NamedTuple):
    """Plain conditions joined by `and`, one for each term. With no terms it always holds."""

    terms: Ints


class Hedged(NamedTuple):
    hedge: str
    inner: Condition
    # Written `not (x is low)` rather than `x is not low`.
    prefixed: bool = False


class Joined(NamedTuple):
    connective: str
    parts: tuple[Condition, ...]


type Condition = AllOf | Hedged | Joined
ALWAYS = AllOf(NO_INDICES)


def terms_in(condition: Condition) -> Ints:
    """The term of each condition, in the order written."""
    match condition:
        case AllOf(terms):
            return terms
        case Hedged(_, inner):
            return terms_in(inner)
        case Joined(_, parts):
            return np.concatenate([terms_in(part) for part in parts])


def joined(connective: str, parts: list[Condition]) -> Condition:
    """Parts under one connective. Nested uses of the same connective are one chain."""
    flat: list[Condition] = []
    for part in parts:
        flat += part.parts if isinstance(part, Joined) and part.connective == connective else [part]
    if connective == "and" and all(isinstance(part, AllOf) for part in flat):
        return AllOf(np.concatenate([NO_INDICES, *map(terms_in, flat)]))
    return flat[0] if len(flat) == 1 else Joined(connective, tuple(flat))


def renumbered(condition: Condition, new_ids: Ints) -> Condition:
    """The condition with each term replaced by its new id. Those whose new id is negative are left out."""
    match condition:
        case AllOf(terms):
            ids = new_ids[terms]
            return AllOf(ids[ids >= 0])
        case Hedged(_, inner):
            inner = renumbered(inner, new_ids)
            return condition._replace(inner=inner) if len(terms_in(inner)) else ALWAYS
        case Joined(connective, parts):
            kept = [new for part in parts if len(terms_in(new := renumbered(part, new_ids)))]
            return joined(connective, kept) if kept else ALWAYS


class Formula(NamedTuple):
    """bias + Σ coefficient · (input − origin). For a category, the factor is 1 where the input has it."""

    bias: float
    inputs: Ints = NO_INDICES
    coefficients: Floats = np.empty(0)
    origins: Floats = np.empty(0)
    # A category's index, `NUMERIC`, or `IS_MISSING`, whose factor is 1 on an empty cell. Only `NUMERIC` has an origin.
    categories: Ints = NO_INDICES

    @property
    def is_numeric(self) -> Flags:
        """The addends that multiply an input's value. The others multiply 0 or 1."""
        return np.equal(self.categories, NUMERIC)

    @property
    def tests_missing(self) -> Flags:
        """The addends that multiply `(x is missing)`."""
        return np.equal(self.categories, IS_MISSING)

    def flag_slopes(self, input_index: int) -> Flags:
        """The addends that multiply the value of this input, and not its `is missing`."""
        return np.equal(self.inputs, input_index) & self.is_numeric

    def take(self, addends: Ints) -> Formula:
        columns = (self.inputs, self.coefficients, self.origins, self.categories)
        return Formula(self.bias, *(column[addends] for column in columns))  # type: ignore[arg-type]


def joined_addends(formulas: Sequence[Formula]) -> Formula:
    """All their addends in one, so that thousands of short formulas take a few calls."""
    return Formula(0.0, *(np.concatenate(parts) for parts in list(zip(Formula(0.0), *formulas, strict=True))[1:]))


class IsTerm(NamedTuple):
    output: int
    term: int
    hedges: tuple[str, ...] = ()


class IsClass(NamedTuple):
    output: int
    label: int


class Equals(NamedTuple):
    """One formula for a number, or one for each class. A class that is left out scores 0."""

    output: int
    formulas: tuple[Formula | None, ...]


type Conclusion = IsTerm | IsClass | Equals


class Rule(NamedTuple):
    name: str | None
    condition: Condition
    conclusions: tuple[Conclusion, ...]
    weight: float | None = None
    fixed: bool = False
    # The gain and the bias under a layer norm.
    norm: tuple[float, float] | None = None
    # A score for each view, or one where there are no views.
    attention: tuple[Formula | None, ...] = ()
    source: tree.Rule | None = None

    def conclusion_on(self, output: int) -> Conclusion | None:
        return next((conclusion for conclusion in self.conclusions if conclusion.output == output), None)

    def formulas(self) -> Iterator[Formula]:
        for conclusion in self.conclusions:
            if isinstance(conclusion, Equals):
                yield from filter(None, conclusion.formulas)
        yield from filter(None, self.attention)

    def count_addends(self) -> int:
        """The addends on inputs in its formulas. One that the scores of several classes share counts once."""
        addends = joined_addends(list(self.formulas()))
        return len(set(zip(addends.inputs.tolist(), addends.categories.tolist(), strict=True)))

    def map_formulas(self, change: Callable[[Formula, int | None], Formula]) -> Rule:
        """Applies `change` to each formula and its output, which is None for an attention score."""
        conclusions = tuple(
            Equals(c.output, tuple(f and change(f, c.output) for f in c.formulas)) if isinstance(c, Equals) else c
            for c in self.conclusions
        )
        return self._replace(conclusions=conclusions, attention=tuple(f and change(f, None) for f in self.attention))


class Block(NamedTuple):
    # The kind of inference, with its operators.
    method: Choice
    rules: tuple[Rule, ...] = ()
    generator: Choice | None = None
    source: tree.Declaration | None = None

    @property
    def kind(self) -> str:
        return self.method.name

    @property
    def concludes_sets(self) -> bool:
        """Whether its rules conclude fuzzy sets, which are joined and defuzzified."""
        return self.method.takes("defuzzify")


class Override(NamedTuple):
    """A rule that decides the class where its condition holds to 0.5 or more, and enters no score."""

    # The block that it is written in, whose `and` and `or` it uses.
    block: Block
    # It has a name, and each conclusion is an `IsClass`.
    rule: Rule
