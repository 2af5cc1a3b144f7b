"""The syntax tree. Equality ignores positions, comments and how a number is spelled."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fuzzydsl.syntax.diagnostics import NOWHERE, Span


@dataclass(slots=True)
class Node:
    span: Span = field(default=NOWHERE, compare=False, kw_only=True, repr=False)


def span_of(source: Node | None) -> Span:
    return source.span if source else NOWHERE


@dataclass(slots=True)
class Word(Node):
    text: str
    quoted: bool = field(default=False, compare=False)


@dataclass(slots=True)
class Number(Node):
    value: float
    text: str = field(compare=False)


@dataclass(slots=True)
class Vector(Node):
    values: list[float]
    text: str | None = field(default=None, compare=False)


@dataclass(slots=True)
class Star(Node):
    pass


@dataclass(slots=True)
class Stretch(Node):
    """The columns from one to another, in a list."""

    first: Label
    last: Label


@dataclass(slots=True)
class List(Node):
    items: list[Value]


@dataclass(slots=True)
class Labels(Node):
    items: list[Label]


@dataclass(slots=True)
class Mapping(Node):
    pairs: list[tuple[Label, Value]]


@dataclass(slots=True)
class Argument(Node):
    name: Word | None
    value: Value


@dataclass(slots=True)
class Call(Node):
    name: Word
    arguments: list[Argument]


type Label = Word | Number
type Value = Word | Number | Vector | List | Labels | Mapping | Call | Stretch | Star


@dataclass(slots=True)
class Description(Node):
    """`variable is hedge ... term`, in a condition or a conclusion."""

    variable: Word
    words: list[Value]


@dataclass(slots=True)
class Negation(Node):
    """`not`, or another hedge, before a whole condition."""

    inner: Condition
    hedge: str = "not"


@dataclass(slots=True)
class Junction(Node):
    connective: str
    parts: list[Condition]


type Condition = Description | Negation | Junction


@dataclass(slots=True)
class Centred(Node):
    """`(variable - origin)`."""

    variable: Word
    sign: str
    origin: Value


@dataclass(slots=True)
class Addend(Node):
    negative: bool
    factors: list[Value | Centred | Description]


@dataclass(slots=True)
class Formula(Node):
    addends: list[Addend]


@dataclass(slots=True)
class Equation(Node):
    """`name = formula`, or a formula for each class."""

    name: Word
    right: Formula | list[tuple[Label, Formula]]


@dataclass(slots=True)
class Claim(Node):
    name: Word
    relation: str
    value: Label | None
    tolerance: Label | None = None


class Notes(NamedTuple):
    """The comments of a line. An empty string above it is a blank line."""

    above: tuple[str, ...] = ()
    beside: str = ""


@dataclass(slots=True)
class Line(Node):
    notes: Notes = field(default=Notes(), compare=False, kw_only=True, repr=False)


@dataclass(slots=True)
class Term(Line):
    name: Word
    shape: Value
    fixed: bool = False


@dataclass(slots=True)
class Rule(Line):
    name: Word | None
    # A condition, or the word `always` or `otherwise`.
    premise: Condition | str
    conclusions: list[Description | Equation]
    weight: Label | None = None
    options: list[Argument] = field(default_factory=list)
    attention: list[Equation] = field(default_factory=list)
    fixed: bool = False
    override: bool = False


@dataclass(slots=True)
class Step(Line):
    call: Value


@dataclass(slots=True)
class Declaration(Line):
    """A top-level line of the form `keyword name subject (options) from source { body }`."""

    keyword: str
    name: Word | Star | None = None
    subject: Value | None = None
    options: list[Argument] = field(default_factory=list)
    source: Value | None = None
    body: list[Line] | None = field(default=None, compare=False)
    closing: Notes = field(default=Notes(), compare=False, repr=False)


@dataclass(slots=True)
class Expect(Line):
    givens: list[Argument]
    claims: list[Claim]


@dataclass(slots=True)
class Require(Line):
    output: Word
    label: Label | None
    direction: str
    variable: Word


type Statement = Declaration | Expect | Require


@dataclass(slots=True)
class Document:
    statements: list[Statement]
    closing: Notes = field(default=Notes(), compare=False)
