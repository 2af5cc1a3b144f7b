"""Reads the rules and formulas that FCL and FLL write in words."""

import math
from collections.abc import Iterator

from fuzzydsl import limits
from fuzzydsl.formats.report import printable
from fuzzydsl.formats.scanning import finite_of, is_number
from fuzzydsl.formats.system import Linear, junction
from fuzzydsl.model.catalogue.shapes import HEDGES
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Mistake, Span
from fuzzydsl.syntax.literals import number

# FuzzyLite's `x is any`, which always holds.
ANY = "any"
_AFTER_TERM = frozenset({"and", "or", "then", "with", ")", ",", ";", "", "rule", "end_ruleblock"})


class Cursor:
    """Walks over words. Past the last, the word is empty."""

    def __init__(self, words: Iterator[tree.Word], start: int) -> None:
        self._words = words
        self.word = tree.Word("", span=Span(start, start))
        self.take()

    def take(self) -> tree.Word:
        self.last = self.word
        self.word = next(self._words, None) or tree.Word("", span=Span(self.last.span.end, self.last.span.end))
        # Keywords are in any case.
        self.key = self.word.text.lower()
        return self.last

    def accept(self, *keys: str) -> bool:
        return self.key in keys and bool(self.take())

    def expect(self, key: str) -> None:
        if not self.accept(key):
            raise self.unexpected(f"'{key}'")

    def name(self, noun: str) -> tree.Word:
        if not any(letter.isalnum() or letter == "_" for letter in self.key):
            raise self.unexpected(noun)
        return self.take()

    def read_identifier(self, noun: str) -> tree.Word:
        """Reads the name of a variable, a term or a rule outside a formula, where '-' is not an operator."""
        return self.name(noun)

    def unexpected(self, wanted: str, hint: str = "") -> Mistake:
        found = f"'{printable(self.word.text[:40])}'" if self.key else "the end"
        return Mistake(self.word.span, f"expected {wanted}, but found {found}", hint)

    def since(self, first: tree.Word) -> Span:
        return first.span.to(self.last.span)


def _check_depth(cursor: Cursor, depth: int) -> None:
    if depth >= limits.NESTING:
        message = f"this is nested too deeply; {limits.NESTING} levels is the limit"
        raise Mistake(cursor.word.span, message, "split it into several rules")


def _description(cursor: Cursor) -> tree.Description:
    variable = cursor.read_identifier("a variable")
    cursor.expect("is")
    words: list[tree.Value] = []
    word = cursor.read_identifier("a term")
    while word.text.lower() in HEDGES.entries and cursor.key not in _AFTER_TERM:
        _check_depth(cursor, len(words))
        words.append(tree.Word(word.text.lower(), span=word.span))
        word = cursor.read_identifier("a term")
    return tree.Description(variable, [*words, word], span=cursor.since(variable))


class RuleReader:
    """Reads one rule, from its `if`."""

    def __init__(self, cursor: Cursor, is_left_to_right: bool = False) -> None:
        """With `is_left_to_right`, `and` and `or` have equal precedence. Otherwise `and` binds tighter."""
        self._cursor, self._is_left_to_right = cursor, is_left_to_right
        # Whether an `and` follows an `or` with no brackets, so that precedence matters.
        self.needs_precedence = False
        # The levels of nesting that left-to-right grouping has added to the rule.
        self._added_depth = 0

    def _operand(self, depth: int) -> tree.Condition:
        cursor, first = self._cursor, self._cursor.word
        _check_depth(cursor, depth)
        if cursor.accept("not"):
            inner = self._operand(depth + (cursor.key != "("))
            return tree.Negation(inner, span=cursor.since(first))
        if cursor.accept("("):
            inner = self._condition(depth + 1)
            cursor.expect(")")
            return inner
        return _description(cursor)

    def _condition(self, depth: int) -> tree.Condition:
        alternatives = [[self._operand(depth)]]
        while self._cursor.accept("and", "or"):
            if self._cursor.last.text.lower() == "or":
                alternatives.append([])
            alternatives[-1].append(self._operand(depth))
        self.needs_precedence |= any(len(parts) > 1 for parts in alternatives[1:])
        if not self._is_left_to_right:
            return junction("or", [junction("and", parts) for parts in alternatives])
        disjuncts = [junction("and", alternatives[0])]
        for first, *conjuncts in alternatives[1:]:
            disjuncts.append(first)
            if conjuncts:
                self._added_depth += 2
                _check_depth(self._cursor, depth + self._added_depth)
                disjuncts = [junction("and", [junction("or", disjuncts), *conjuncts])]
        return junction("or", disjuncts)

    def _conclusion(self) -> tuple[tree.Description, tree.Number | None]:
        cursor = self._cursor
        is_bracketed = cursor.accept("(")
        conclusion = _description(cursor)
        if is_bracketed:
            cursor.expect(")")
        if not cursor.accept("with"):
            return conclusion, None
        weight = number(finite_of(cursor.take()))
        weight.span = cursor.last.span
        return conclusion, weight

    def read(self) -> list[tree.Rule]:
        """One rule, or one for each conclusion where these have weights of their own."""
        cursor, first = self._cursor, self._cursor.word
        cursor.expect("if")
        premise = self._condition(0)
        cursor.expect("then")
        weighted = [self._conclusion()]
        while cursor.accept("and", ","):
            weighted.append(self._conclusion())
        span = cursor.since(first)
        if any(weight for _, weight in weighted[:-1]):
            return [tree.Rule(None, premise, [conclusion], weight, span=span) for conclusion, weight in weighted]
        return [tree.Rule(None, premise, [conclusion for conclusion, _ in weighted], weighted[-1][1], span=span)]


def _scaled(linear: Linear, factor: float) -> Linear:
    return Linear(linear.bias * factor, {name: value * factor for name, value in linear.coefficients.items()})


def _not_linear(span: Span) -> Mistake:
    return Mistake(span, "a Function term that is not linear is not supported", "a formula adds multiples of inputs")


def _factor(cursor: Cursor, depth: int) -> Linear:
    _check_depth(cursor, depth)
    if cursor.accept("-", "+", "~"):
        sign = 1 if cursor.last.text == "+" else -1
        return _scaled(_factor(cursor, depth + 1), sign)
    if cursor.accept("("):
        factor = _sum(cursor, depth + 1)
        cursor.expect(")")
    elif is_number(cursor.key):
        factor = Linear(finite_of(cursor.take()), {})
    else:
        factor = Linear(0.0, {cursor.name("a number or an input").text: 1.0})
    if cursor.key in ("(", "^", "%"):
        raise _not_linear(cursor.last.span.to(cursor.word.span))
    return factor


def _product(cursor: Cursor, depth: int) -> Linear:
    first = cursor.word
    # The constants are gathered apart, so that a long chain of them costs no more than its length.
    varying, constant = Linear(1.0, {}), 1.0
    operator = "*"
    while operator:
        factor = _factor(cursor, depth)
        if factor.coefficients and (varying.coefficients or operator == "/"):
            raise _not_linear(cursor.since(first))
        if factor.coefficients:
            varying = factor
        else:
            constant = constant * factor.bias if operator == "*" else constant / (factor.bias or math.nan)
        operator = cursor.last.text if cursor.accept("*", "/") else ""
    return _scaled(varying, constant)


def _sum(cursor: Cursor, depth: int) -> Linear:
    bias, coefficients = _product(cursor, depth)
    # A sign is left for the next factor, which may be a signed number.
    while cursor.key.startswith(("+", "-")):
        addend = _product(cursor, depth)
        bias += addend.bias
        for name, value in addend.coefficients.items():
            coefficients[name] = coefficients.get(name, 0.0) + value
    return Linear(bias, coefficients)


def read_formula(cursor: Cursor) -> Linear:
    first = cursor.word
    formula = _sum(cursor, 0)
    if not all(map(math.isfinite, (formula.bias, *formula.coefficients.values()))):
        raise Mistake(cursor.since(first), "this formula has no finite value", "look for a division by zero")
    return formula
