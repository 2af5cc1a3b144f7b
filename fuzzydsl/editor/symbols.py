"""Where each name of a spec is declared and used. It works on the lines that parse, whatever errors there are."""

from typing import NamedTuple

from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Span
from fuzzydsl.syntax.parser import Parsed

_NAMES_OF = {"input": "variable", "output": "variable", "group": "variable", "view": "variable", "param": "param"}


class Symbol(NamedTuple):
    # variable, term, rule or param. A variable may be a group, and a term may be a category or a class.
    kind: str
    name: str
    variable: str = ""


class Occurrence(NamedTuple):
    symbol: Symbol
    span: Span


class Definition(NamedTuple):
    span: Span
    line: tree.Line


class Symbols:
    def __init__(self, parsed: Parsed) -> None:
        self.parsed = parsed
        self.definitions: dict[Symbol, Definition] = {}
        self.occurrences: list[Occurrence] = []
        declarations = [line for line in parsed.document.statements if isinstance(line, tree.Declaration)]
        for declaration in declarations:
            self._declare(declaration)
        for line in parsed.document.statements:
            self._read(line)

    def at(self, offset: int) -> Occurrence | None:
        found = (one for one in self.occurrences if one.span.start <= offset <= one.span.end)
        return next((one for one in found if one.symbol in self.definitions), None)

    def spans_of(self, symbol: Symbol) -> list[Span]:
        return sorted(one.span for one in self.occurrences if one.symbol == symbol)

    def _use(self, kind: str, word: object, variable: str = "") -> None:
        if isinstance(word, tree.Word | tree.Number):
            self.occurrences.append(Occurrence(Symbol(kind, word.text, variable), word.span))

    def _define(self, kind: str, word: object, line: tree.Line, variable: str = "") -> None:
        if isinstance(word, tree.Word | tree.Number):
            self.definitions.setdefault(Symbol(kind, word.text, variable), Definition(word.span, line))
            self._use(kind, word, variable)

    def _declare(self, line: tree.Declaration) -> None:
        name = line.name.text if isinstance(line.name, tree.Word) else ""
        if line.keyword in _NAMES_OF:
            self._define(_NAMES_OF[line.keyword], line.name, line)
        if line.keyword in ("input", "output") and isinstance(line.subject, tree.Labels):
            for label in line.subject.items:
                self._define("term", label, line, name)
        for member in line.body or ():
            if isinstance(member, tree.Term | tree.Rule):
                is_term = isinstance(member, tree.Term)
                self._define("term" if is_term else "rule", member.name, member, name if is_term else "")

    def _read(self, line: tree.Line) -> None:
        match line:
            case tree.Declaration(keyword) if keyword not in ("trained", "ignore"):
                self._read_declaration(line)
            case tree.Term(_, value) | tree.Step(value):
                self._read_value(value)
            case tree.Rule(_, premise, conclusions, weight, options, attention):
                for part in (premise, *conclusions, weight, *options, *attention):
                    self._read_value(part)
            case tree.Expect(givens, claims):
                for given in givens:
                    self._read_setting(given.name, given.value)
                for claim in claims if givens else ():
                    if claim.value is None:
                        self._use("rule", claim.name)
                    else:
                        self._read_setting(claim.name, claim.value)
            case tree.Require(output, label, _, variable):
                self._read_setting(output, label)
                self._use("variable", variable)

    def _read_declaration(self, line: tree.Declaration) -> None:
        if line.keyword in ("inputs", "group", "view"):
            # A list declares those of its members that have no line of their own.
            for item in line.subject.items if isinstance(line.subject, tree.List) else ():
                for word in (item.first, item.last) if isinstance(item, tree.Stretch) else (item,):
                    self._define("variable", word, line)
        elif not isinstance(line.subject, tree.Labels):
            self._read_value(line.subject)
        for part in (*line.options, line.source):
            self._read_value(part)
        for member in line.body or ():
            self._read(member)

    def _read_setting(self, variable: tree.Word | None, value: object) -> None:
        """A variable with one of its terms, or with a value."""
        self._use("variable", variable)
        if variable and isinstance(value, tree.Word | tree.Number):
            self._use("term", value, variable.text)
        if variable and isinstance(value, tree.Labels):
            for label in value.items:
                self._use("term", label, variable.text)
        self._read_value(value)

    def _read_value(self, node: object) -> None:
        children: list[object] = []
        match node:
            case tree.Word(quoted=False):
                self._use("param", node)
            case tree.Argument(tree.Word(option), value) if option.lower() in ("over", "using"):
                for item in value.items if isinstance(value, tree.List) else [value]:
                    self._use("variable", item)
                children = [] if isinstance(value, tree.List) else [value]
            case tree.Description(variable, words):
                self._read_setting(variable, words[-1])
            case tree.Equation(name, tree.Formula() as formula):
                self._read_setting(name, formula)
            case tree.Equation(name, list(scores)):
                self._use("variable", name)
                for label, score in scores:
                    self._use("term", label, name.text)
                    children.append(score)
            case tree.Centred(variable, _, origin):
                self._use("variable", variable)
                children = [origin]
            case tree.Addend(_, factors):
                for factor in factors:
                    if isinstance(factor, tree.Word):
                        self._use("variable", factor)
                children = [*factors]
            case tree.Argument(_, child) | tree.Negation(child):
                children = [child]
            case tree.Call(_, parts) | tree.List(parts) | tree.Junction(_, parts) | tree.Formula(parts):
                children = [*parts]
            case tree.Mapping(pairs):
                children = [value for _, value in pairs]
        for part in children:
            self._read_value(part)
