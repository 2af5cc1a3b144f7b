"""What the three writers share."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from fuzzydsl.formats import polylines, vocabulary
from fuzzydsl.formats.deviations import report_deviations
from fuzzydsl.formats.dialects import format_signature
from fuzzydsl.formats.report import Report, printable
from fuzzydsl.formats.shapes import FLL_SHAPES, Form, spelled
from fuzzydsl.formats.singletons import convert_zero_width_terms, merge_shared_terms, unify_equal_terms, uses_by_term
from fuzzydsl.formats.system import (
    WEIGHTED_SUM,
    Block,
    Linear,
    Shape,
    System,
    Term,
    Variable,
    conclusions_of,
    words_of,
)
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Span
from fuzzydsl.syntax.literals import number, numbers_text


def spaced(numbers: Iterable[float]) -> str:
    return numbers_text(float(value) + 0.0 for value in numbers).replace(",", "")


def format_condition(condition: tree.Condition | str, keyword: Callable[[str], str]) -> str:
    """A condition in words. Brackets leave nothing to an engine's precedence."""
    match condition:
        case tree.Description(variable):
            *hedges, term = words_of(condition)
            return " ".join([variable.text, *map(keyword, ("is", *hedges)), term])
        case tree.Negation(inner):
            return f"{keyword('not')} ({format_condition(inner, keyword)})"
        case tree.Junction(connective, parts):
            texts = [
                ("({})" if isinstance(p, tree.Junction) else "{}").format(format_condition(p, keyword)) for p in parts
            ]
            return f" {keyword(connective)} ".join(texts)
    return condition


def sentence(rule: tree.Rule, keyword: Callable[[str], str] = str.lower, between: str = " and ") -> str:
    conclusions = between.join(format_condition(conclusion, keyword) for conclusion in conclusions_of(rule))
    weight = f" {keyword('with')} {rule.weight.text}" if rule.weight else ""
    return f"{keyword('if')} {format_condition(rule.premise, keyword)} {keyword('then')} {conclusions}{weight}"


def _toggled(description: tree.Description) -> tree.Description:
    first, *rest = description.words
    return replace(description, words=rest if rest and first == tree.Word("not") else [tree.Word("not"), first, *rest])


class Writer:
    """Turns a system into lines, and reports what the format cannot hold."""

    # What starts a comment.
    marker = "#"
    dialect: str
    has_resolution = False

    def __init__(self, system: System, report: Report, title: str) -> None:
        self.system, self.report, self.title = system, report, title

    def lines(self) -> Iterable[str]:
        raise NotImplementedError

    def text(self) -> str:
        for output in self.system.outputs:
            convert_zero_width_terms(self.system, output, self.report)
            # In a mamdani block, singletons with equal values are one point of the aggregated set.
            if output.is_weighted and output.aggregate != "sum":
                unify_equal_terms(self.system, output)
        report_deviations(self.system, self.report, [self.dialect], self.has_resolution)
        body = list(self.lines())
        self.report.finish()
        notes = [f"# Note: {message}." for message in self.report.notes]
        header = self.comments([*self.system.comments, *notes, format_signature(self.dialect)])
        lines = [*header, *body, *self.comments(self.system.closing)]
        return "".join(line + "\n" for line in lines)

    def comments(self, comments: Iterable[str], indent: str = "") -> list[str]:
        return [f"{indent}{self.marker} {printable(line[1:]).strip()}".rstrip() for line in comments]

    def rule_comments(self, rule: tree.Rule, indent: str = "") -> list[str]:
        """A rule's comments and its name, for formats whose rules have none."""
        return self.comments([*rule.notes.above, *([f"# {rule.name.text}:"] if rule.name else [])], indent)

    def refuse(self, span: Span, what: str, hint: str = "") -> None:
        self.report.refuse(span, f"{self.title} cannot hold {what}", hint)

    def spell(self, meaning: str, table: Mapping[str, str], key: str, span: Span) -> str:
        name = vocabulary.spelling(meaning, table)
        if name is None:
            self.refuse(span, f"'{key} = {meaning}'", f"it has {', '.join(dict.fromkeys(table.values()))}")
        return name or ""

    def operator(self, block: Block, key: str, table: Mapping[str, str]) -> str | None:
        """A block's operator in the format. One that no rule needs is left out if the format lacks it."""
        if (key == "imply" and key in block.operators) or block.used(key):
            return self.spell(block.operators[key], table, key, block.span)
        return vocabulary.spelling(block.operators.get(key, ""), table)

    def shape_in(self, term: Term, table: Mapping[str, Form]) -> tuple[str, list[float]]:
        """A term's shape and numbers in the format."""
        if isinstance(term.shape, Linear):
            coefficients = [term.shape.coefficients.get(variable.name.text, 0.0) for variable in self.system.inputs]
            found = spelled(Shape("linear", (*coefficients, term.shape.bias)), table)
        else:
            found = spelled(term.shape, table)
        if found is None:
            self.refuse(term.span, f"the shape '{term.shape[0]}'")
            return "", []
        self.check_finite(term, found[1])
        return found

    def check_finite(self, term: Term, numbers: Iterable[float]) -> None:
        if not all(map(math.isfinite, numbers)):
            self.refuse(term.span, "a number this large")

    def fuzzylite_shape(self, term: Term, variable: Variable) -> tuple[str, list[float]]:
        if isinstance(term.shape, Linear) or variable.is_weighted or not (points := polylines.points_of(term.shape)):
            return self.shape_in(term, FLL_SHAPES)
        if term.shape.name == "singleton":
            return "Rectangle", [*term.shape.numbers * 2]
        if term.shape.name == "points":
            return "Discrete", [value for point in polylines.leaning(points) for value in point]
        return self.shape_in(term, FLL_SHAPES)

    def lose_clip(self, variable: Variable, is_output: bool) -> None:
        if not variable.clip or not variable.range:
            return
        low, high = variable.range
        values = [term.shape.numbers[0] if isinstance(term.shape, Shape) else math.inf for term in variable.terms]
        is_mean_inside = variable.defuzzify != WEIGHTED_SUM and all(low <= x <= high for x in values)
        if not is_output or (variable.is_crisp and not is_mean_inside):
            self.report.lose("clip", variable.span, f"{self.title} cannot hold the 'clip' of '{variable.name.text}'")

    def lose_clipped_default(self, output: Variable) -> None:
        low, high = output.range if output.clip and output.range else (-math.inf, math.inf)
        if output.default is not None and output.may_be_silent and not low <= output.default <= high:
            self.report.lose("default", output.span, f"fuzzylite would clip the 'default' of '{output.name.text}'")

    def note_resolution(self, output: Variable) -> None:
        if output.resolution:
            message = f"{self.title} has no resolution; its engine chooses how finely to sample '{output.name.text}'"
            self.report.note(output.span, message)

    def without_groups(self, condition: tree.Condition, block: Block, is_negated: bool = False) -> tree.Condition:
        """The condition with each `not` moved onto the terms, by De Morgan's laws."""
        match condition:
            case tree.Description():
                return _toggled(condition) if is_negated else condition
            case tree.Negation(inner, hedge):
                if hedge != "not":
                    self.refuse(condition.span, f"'{hedge}' on a group of conditions", "put hedges on the terms")
                elif vocabulary.DUALS.get(block.operators["and"]) != block.operators["or"]:
                    hint = "negate the terms, or pair the operators: min with max, product with probabilistic_sum"
                    self.refuse(condition.span, "'not' on a group of conditions", hint)
                return self.without_groups(inner, block, not is_negated)
            case tree.Junction(connective, conditions):
                connective = {"and": "or", "or": "and"}[connective] if is_negated else connective
                parts: list[tree.Condition] = []
                for part in (self.without_groups(inner, block, is_negated) for inner in conditions):
                    parts += part.parts if isinstance(part, tree.Junction) and part.connective == connective else [part]
                return tree.Junction(connective, parts, span=condition.span)

    def refuse_hedged_conclusions(self, rule: tree.Rule) -> None:
        for conclusion in conclusions_of(rule):
            if len(conclusion.words) > 1:
                self.refuse(rule.span, f"'{words_of(conclusion)[0]}' on a concluded term", "give the set its own term")

    def suit_fuzzylite(self) -> None:
        self.sum_over_rules()
        for block in self.system.blocks:
            block.rules = [self._fuzzylite_rule(rule, block) for rule in block.rules]

    def _fuzzylite_rule(self, rule: tree.Rule, block: Block) -> tree.Rule:
        """The rule with no hedge on a group. One on the whole condition goes first in the conclusions."""
        self.refuse_hedged_conclusions(rule)
        premise, weight, hedges = rule.premise, rule.weight, []
        assert not isinstance(premise, str)
        while isinstance(premise, tree.Negation) and premise.hedge != "not":
            if isinstance(weight, tree.Number):
                if premise.hedge not in vocabulary.HEDGE_POWERS:
                    break
                weight = number(weight.value ** (1 / vocabulary.HEDGE_POWERS[premise.hedge]))
            hedges.append(tree.Word(premise.hedge))
            premise = premise.inner
        first, *others = conclusions_of(rule)
        conclusions: list[tree.Description | tree.Equation] = [replace(first, words=[*hedges, *first.words]), *others]
        return replace(rule, premise=self.without_groups(premise, block), conclusions=conclusions, weight=weight)

    def sum_over_rules(self) -> None:
        """For engines that add up the rules on singletons: those that share a term become one, joined by `or`."""
        for output in self.system.outputs:
            self.check_singleton_defuzzifier(output)
            if output.is_weighted and output.aggregate != "sum":
                self._merge_rules(output)

    def check_singleton_defuzzifier(self, output: Variable) -> None:
        if output.is_crisp and not output.is_weighted:
            self.refuse(output.span, f"'defuzzify = {output.defuzzify}' over singletons", "use the centroid")

    def _merge_rules(self, output: Variable) -> None:
        for uses in uses_by_term(self.system, output).values():
            for _, rule, _ in uses:
                self.refuse_hedged_conclusions(rule)
        for term, uses in merge_shared_terms(self.system, output).items():
            what = f"'aggregate = {output.aggregate}' over the rules that conclude the singleton '{term}'"
            self.refuse(uses[1][1].span, what, "its engines add such rules up; write aggregate = sum")
