"""Writes the Fuzzy Control Language. jFuzzyLogic and fuzzylite each refuse the other's ACCU, so each has a writer."""

import re
from collections.abc import Iterator
from dataclasses import replace

from fuzzydsl.formats import polylines, vocabulary
from fuzzydsl.formats.dialects import FUZZYLITE, JFUZZYLOGIC
from fuzzydsl.formats.shapes import JFUZZYLOGIC_SHAPES
from fuzzydsl.formats.system import (
    WEIGHTED_SUM,
    Block,
    Linear,
    Shape,
    Term,
    Variable,
    conclusions_of,
    parts_of,
    words_of,
)
from fuzzydsl.formats.writing import Writer, sentence, spaced
from fuzzydsl.syntax import tree

_NUMBERED = re.compile(r"r([0-9]+)")


def _points_text(points: list[polylines.Point]) -> str:
    return " ".join(f"({spaced([x])}, {spaced([degree])})" for x, degree in points)


def _range_text(variable: Variable) -> list[str]:
    return [f"  RANGE := ({spaced(variable.range).replace(' ', ' .. ')});"] if variable.range else []


class _FclWriter(Writer):
    marker = "//"

    def declaration(self, variable: Variable) -> list[str]:
        return [f"  {variable.name.text} : REAL;"]

    def term_text(self, term: Term, variable: Variable) -> str:
        raise NotImplementedError

    def settings(self, variable: Variable, is_output: bool) -> list[str]:
        raise NotImplementedError

    def operators(self, block: Block) -> dict[str, str | None]:
        raise NotImplementedError

    def rule_text(self, rule: tree.Rule) -> str:
        raise NotImplementedError

    def lines(self) -> Iterator[str]:
        system = self.system
        yield f"FUNCTION_BLOCK {system.name}"
        yield from ["", "VAR_INPUT", *(line for variable in system.inputs for line in self.declaration(variable))]
        yield from ["END_VAR", "", "VAR_OUTPUT", *(f"  {output.name.text} : REAL;" for output in system.outputs)]
        yield "END_VAR"
        for variable in system.inputs:
            yield from self._variable("FUZZIFY", variable)
        for output in system.outputs:
            self.note_resolution(output)
            yield from self._variable("DEFUZZIFY", output)
        yield from self._blocks()
        yield from ["", "END_FUNCTION_BLOCK"]

    def _variable(self, keyword: str, variable: Variable) -> Iterator[str]:
        yield from ["", *self.comments(variable.comments), f"{keyword} {variable.name.text}"]
        for term in variable.terms:
            yield from self.comments(term.notes.above, "  ")
            yield f"  TERM {term.name.text} := {self.term_text(term, variable)};"
        yield from [*self.settings(variable, keyword == "DEFUZZIFY"), f"END_{keyword}"]

    def _blocks(self) -> Iterator[str]:
        labels = _labels(self.system.rules)
        for count, block in enumerate(self.system.blocks, 1):
            yield from ["", *self.comments(block.comments), f"RULEBLOCK rules{count}"]
            yield from (f"  {key} : {name};" for key, name in self.operators(block).items() if name)
            for rule in block.rules:
                yield from self.comments(rule.notes.above, "  ")
                yield f"  RULE {next(labels)} : {self.rule_text(rule)};"
            yield "END_RULEBLOCK"


def _labels(rules: list[tree.Rule]) -> Iterator[str]:
    """The rules' names where each has its own, and else their places. IEC has numbers only, so `r7` is 7."""
    names = [rule.name.text for rule in rules if rule.name]
    if len(set(names)) < len(rules):
        return map(str, range(1, len(rules) + 1))
    return (name[1:] if _NUMBERED.fullmatch(name) else name for name in names)


def _default_text(output: Variable) -> list[str]:
    return [] if output.default is None else [f"  DEFAULT := {spaced([output.default])};"]


class JFuzzyLogicWriter(_FclWriter):
    dialect = JFUZZYLOGIC

    def lines(self) -> Iterator[str]:
        for output in self.system.outputs:
            self.check_singleton_defuzzifier(output)
        yield from super().lines()

    def declaration(self, variable: Variable) -> list[str]:
        return super().declaration(variable) + _range_text(variable)

    def term_text(self, term: Term, variable: Variable) -> str:
        shape = term.shape
        if isinstance(shape, Linear):
            self.check_finite(term, [shape.bias, *shape.coefficients.values()])
            products = [f"({spaced([value])} * {name})" for name, value in shape.coefficients.items()]
            return f"FUNCTION {' + '.join([spaced([shape.bias]), *products])}"
        if shape.name == "singleton":
            self.check_finite(term, shape.numbers)
            return spaced(shape.numbers)
        # Points are all that IEC has, but jFuzzyLogic takes the wrong end of a vertical side between them.
        points = polylines.points_of(shape)
        if points and (shape.name == "points" or polylines.leaning(points) == points):
            return _points_text(polylines.leaning(points))
        if shape.name == "cosine":
            term = replace(term, shape=Shape("half_cosine", (shape.numbers[0], shape.numbers[1] / 2)))
        if shape.name == "gaussian2" and shape.numbers[0] > shape.numbers[2]:
            self.refuse(term.span, "a gaussian2 whose flanks overlap")
        name, numbers = self.shape_in(term, JFUZZYLOGIC_SHAPES)
        return f"{name} {spaced(numbers)}"

    def settings(self, variable: Variable, is_output: bool) -> list[str]:
        self.lose_clip(variable, is_output)
        if not is_output:
            return []
        if variable.defuzzify == WEIGHTED_SUM:
            self.refuse(variable.span, f"the weighted sum that '{variable.name.text}' is", "FLL and FIS can")
        method = vocabulary.spelling(variable.defuzzify, vocabulary.IEC_METHODS)
        return [f"  METHOD : {method};", *_default_text(variable), *_range_text(variable)]

    def _connectives(self, block: Block) -> dict[str, str | None]:
        conjunction, disjunction = block.used("and"), block.used("or")
        if conjunction and disjunction and vocabulary.FCL_PAIRS.get(conjunction, disjunction) != disjunction:
            hint = f"there, 'and = {conjunction}' goes with 'or = {vocabulary.FCL_PAIRS[conjunction]}'"
            self.refuse(block.span, f"'or = {disjunction}' beside 'and = {conjunction}'", hint)
        if not conjunction and not disjunction:
            return {"AND": vocabulary.spelling(block.operators["and"], vocabulary.JFUZZYLOGIC_AND) or "MIN"}
        return {
            "AND": conjunction and self.operator(block, "and", vocabulary.JFUZZYLOGIC_AND),
            "OR": disjunction and self.operator(block, "or", vocabulary.JFUZZYLOGIC_OR),
        }

    def rule_text(self, rule: tree.Rule) -> str:
        self.refuse_hedged_conclusions(rule)
        for part in parts_of(rule.premise):
            while isinstance(part, tree.Description) and words_of(part)[:-1][:2] == ["not", "not"]:
                part.words = part.words[2:]
            hedges = words_of(part)[:-1] if isinstance(part, tree.Description) else [getattr(part, "hedge", "not")]
            for hedge in set(hedges) - {"not"}:
                self.refuse(rule.span, f"the hedge '{hedge}'", "FLL can, and so can --dialect fuzzylite")
        return sentence(rule, str.upper, ", ")

    def operators(self, block: Block) -> dict[str, str | None]:
        first = conclusions_of(block.rules[0])[0].variable
        output = next(output for output in self.system.outputs if output.name == first)
        return self._connectives(block) | {
            "ACT": self.operator(block, "imply", vocabulary.JFUZZYLOGIC_ACT),
            "ACCU": self.spell(output.aggregate, vocabulary.JFUZZYLOGIC_ACCU, "aggregate", block.span),
        }


class FuzzyliteFclWriter(_FclWriter):
    dialect = FUZZYLITE

    def lines(self) -> Iterator[str]:
        self.suit_fuzzylite()
        yield from super().lines()

    def term_text(self, term: Term, variable: Variable) -> str:
        name, numbers = self.fuzzylite_shape(term, variable)
        if name == "Discrete":
            return _points_text(list(zip(numbers[::2], numbers[1::2], strict=True)))
        return f"{name} {spaced(numbers)}".removeprefix("Constant ")

    def settings(self, variable: Variable, is_output: bool) -> list[str]:
        self.lose_clip(variable, is_output)
        if not is_output:
            return _range_text(variable)
        accumulation = self.spell(variable.aggregate, vocabulary.FUZZYLITE_FCL_S_NORMS, "aggregate", variable.span)
        return [
            *_range_text(variable),
            f"  METHOD : {vocabulary.spelling(variable.defuzzify, vocabulary.FCL_METHODS)};",
            f"  ACCU : {'UnboundedSum' if variable.is_weighted else accumulation};",
            *_default_text(variable),
        ]

    def operators(self, block: Block) -> dict[str, str | None]:
        return {
            "AND": self.operator(block, "and", vocabulary.FUZZYLITE_FCL_T_NORMS),
            "OR": self.operator(block, "or", vocabulary.FUZZYLITE_FCL_S_NORMS),
            "ACT": self.operator(block, "imply", vocabulary.FUZZYLITE_FCL_T_NORMS),
        }

    def rule_text(self, rule: tree.Rule) -> str:
        return sentence(rule)
