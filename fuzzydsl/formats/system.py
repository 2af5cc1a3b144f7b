"""What the three formats have in common: variables with named terms, and rules that name them.

Shapes and operators have the catalogue's names, and spans point into the file being converted.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import NOWHERE, Span

# The two ways to reduce an output whose terms are numbers or formulas.
WEIGHTED_AVERAGE = "weighted_average"
WEIGHTED_SUM = "weighted_sum"


class Shape(NamedTuple):
    name: str
    numbers: tuple[float, ...]


class Linear(NamedTuple):
    bias: float
    # By the input's name.
    coefficients: dict[str, float]


@dataclass
class Term:
    name: tree.Word
    shape: Shape | Linear
    span: Span = NOWHERE
    notes: tree.Notes = field(default_factory=tree.Notes)

    @property
    def is_crisp(self) -> bool:
        """Whether it is a number or a formula."""
        return isinstance(self.shape, Linear) or self.shape.name == "singleton"


@dataclass
class Variable:
    name: tree.Word
    span: Span = NOWHERE
    comments: list[str] = field(default_factory=list)
    range: tuple[float, float] | None = None
    terms: list[Term] = field(default_factory=list)
    clip: bool = False
    # The rest is for outputs.
    default: float | None = None
    may_be_silent: bool = True
    aggregate: str = "max"
    defuzzify: str = "centroid"
    resolution: int | None = None

    @property
    def is_weighted(self) -> bool:
        return self.defuzzify in (WEIGHTED_AVERAGE, WEIGHTED_SUM)

    @property
    def is_crisp(self) -> bool:
        return all(term.is_crisp for term in self.terms)


@dataclass
class Block:
    span: Span = NOWHERE
    comments: list[str] = field(default_factory=list)
    # By `and`, `or` and `imply`.
    operators: dict[str, str] = field(default_factory=dict)
    rules: list[tree.Rule] = field(default_factory=list)

    def used(self, connective: str) -> str | None:
        """The operator of a connective, if a rule has that connective."""
        parts = (part for rule in self.rules for part in parts_of(rule.premise))
        is_used = any(isinstance(part, tree.Junction) and part.connective == connective for part in parts)
        return self.operators.get(connective) if is_used else None


@dataclass
class System:
    name: str = ""
    comments: list[str] = field(default_factory=list)
    inputs: list[Variable] = field(default_factory=list)
    outputs: list[Variable] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    closing: list[str] = field(default_factory=list)
    # FuzzyLite applies a conclusion's hedge to the rule's firing strength, and the others to the term.
    hedges_firing: bool = False

    @property
    def rules(self) -> list[tree.Rule]:
        return [rule for block in self.blocks for rule in block.rules]


def parts_of(condition: tree.Condition | str) -> Iterator[tree.Condition]:
    """A condition and all those inside it."""
    if not isinstance(condition, str):
        yield condition
    if isinstance(condition, tree.Negation):
        yield from parts_of(condition.inner)
    elif isinstance(condition, tree.Junction):
        for part in condition.parts:
            yield from parts_of(part)


def conclusions_of(rule: tree.Rule) -> list[tree.Description]:
    return [conclusion for conclusion in rule.conclusions if isinstance(conclusion, tree.Description)]


def get_weight(rule: tree.Rule) -> float:
    return rule.weight.value if isinstance(rule.weight, tree.Number) else 1.0


def has_hedged_conclusion(rule: tree.Rule) -> bool:
    return any(len(conclusion.words) > 1 for conclusion in conclusions_of(rule))


def words_of(description: tree.Description) -> list[str]:
    """The hedges, outermost first, and then the term."""
    return [word.text for word in description.words if isinstance(word, tree.Word)]


def described(variable: str, words: list[str], span: Span) -> tree.Description:
    return tree.Description(tree.Word(variable, span=span), [tree.Word(word, span=span) for word in words], span=span)


def junction(connective: str, parts: list[tree.Condition]) -> tree.Condition:
    if len(parts) == 1:
        return parts[0]
    return tree.Junction(connective, parts, span=parts[0].span.to(parts[-1].span))


def comments_of(notes: tree.Notes) -> list[str]:
    return [line for line in (*notes.above, notes.beside) if line]
