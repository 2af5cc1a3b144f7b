"""The rules of one model, in a form that can be compared with those of another."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import NamedTuple

from fuzzydsl.model.model import Model
from fuzzydsl.model.printing.rules import RulePrinter
from fuzzydsl.model.rules import Block, Conclusion, Equals, Formula, IsClass, IsTerm, Rule
from fuzzydsl.review.diff.blocks import block_key
from fuzzydsl.review.diff.changes import Numbering
from fuzzydsl.review.diff.conditions import Conditions, TermTable, named_in
from fuzzydsl.review.diff.formulas import ZERO, Formulas, Line
from fuzzydsl.review.diff.spelling import spelled
from fuzzydsl.syntax.formatter import one_line


class Fact(NamedTuple):
    """What is compared, and its text unless that is its own spelling. It has changed only when both differ."""

    meaning: Hashable
    text: str | None = None

    @property
    def shown(self) -> str | None:
        return None if self.meaning is None else self.text or spelled(self.meaning)


# A formula that is 0 throughout still counts in the mean of the rules.
_FORMULA = Fact("formula", "a formula")


class DescribedRule(NamedTuple):
    # The index in `Model.rules`.
    number: int
    rule: Rule
    block: Block
    # All but the condition. Formulas go by what they give.
    facts: dict[str, Fact]
    lines: dict[str, Line]
    # The meanings of the condition, and of the rest.
    condition: int
    rest: int

    @property
    def targets(self) -> Hashable:
        """The classes, terms and formula targets that it concludes on, without their numbers."""
        return frozenset([*self.lines, *(item for item in self.facts.items() if item[0].startswith("then "))])


class RuleReader:
    """Describes the rules of one model in terms that can be compared with the other's."""

    def __init__(self, model: Model, other: Model, numbering: Numbering, factors: Numbering) -> None:
        self._model, self._numbering, self._formulas = model, numbering, Formulas(model, factors)
        inputs = TermTable(model.input_terms, model.inputs, named_in(other.input_terms, other.inputs), numbering)
        self.conditions = Conditions(inputs, numbering)
        named = named_in(other.output_terms, other.outputs)
        self._outputs = TermTable(model.output_terms, model.outputs, named, numbering)
        self._attended = [f"attention {one.name}" for one in model.views or model.outputs]

    @cached_property
    def _printer(self) -> RulePrinter:
        return RulePrinter(self._model)

    def text(self, described: DescribedRule) -> str:
        return one_line(self._printer.rule(described.rule._replace(name=None), described.block))

    def _conclusion(self, conclusion: Conclusion) -> tuple[str, Fact]:
        output = self._model.outputs[conclusion.output]
        if isinstance(conclusion, IsClass):
            return f"then {output.name} is", Fact((output.categories or ())[conclusion.label])
        if isinstance(conclusion, IsTerm):
            text = " ".join([*conclusion.hedges, self._outputs.shown(conclusion.term)])
            return f"then {output.name} is", Fact((conclusion.hedges, self._outputs.meanings[conclusion.term]), text)
        return f"then {output.name}", _FORMULA

    def _targets(self, rule: Rule) -> Iterator[tuple[str, Formula | None]]:
        for conclusion in rule.conclusions:
            if isinstance(conclusion, Equals):
                output = self._model.outputs[conclusion.output]
                targets = [f"score of {output.name} is {label}" for label in output.categories or ()] or [output.name]
                yield from zip(targets, conclusion.formulas, strict=True)
        yield from zip(self._attended, rule.attention, strict=False)

    def _described(self, number: int, rule: Rule, block: Block, method: Fact) -> DescribedRule:
        gain, bias = rule.norm or (1.0, 0.0)
        facts = {
            "block": method,
            **dict(map(self._conclusion, rule.conclusions)),
            "weight": Fact(1.0 if rule.weight is None else rule.weight),
            "gain": Fact(gain),
            "bias": Fact(bias),
            "fixed": Fact(rule.fixed),
        }
        lines = {target: self._formulas.line(formula) for target, formula in self._targets(rule) if formula}
        meanings = [(what, fact.meaning) for what, fact in facts.items()]
        meanings += [(target, line.meaning) for target, line in lines.items() if line.meaning != ZERO.meaning]
        condition = self.conditions.meaning(rule.condition)
        return DescribedRule(number, rule, block, facts, lines, condition, self._numbering[frozenset(meanings)])

    def rules(self, became: dict[Hashable, Hashable]) -> list[DescribedRule]:
        """`became` has the block that each of this model's is in the new one."""
        described: list[DescribedRule] = []
        for block in self._model.blocks:
            key = block_key(block)
            method = Fact(became.get(key, key), spelled(block.method))
            described += [self._described(n, rule, block, method) for n, rule in enumerate(block.rules, len(described))]
        return described
