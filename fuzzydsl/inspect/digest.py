"""A rule on one line. One that is too wide to read keeps its most telling parts, and says what it leaves out."""

from collections import Counter
from functools import cached_property

import numpy as np

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.inspect.importance import Importance
from fuzzydsl.inspect.wording import counted, percent
from fuzzydsl.model.model import Model
from fuzzydsl.model.printing.rules import RulePrinter
from fuzzydsl.model.rules import AllOf, Block, Conclusion, Condition, Equals, Rule, renumbered, terms_in
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.formatter import condition_text, one_line, value_text

# Up to these sizes, a part of a rule is shown whole.
_MOST_CONDITIONS = 8
_MOST_ADDENDS = 12
_MOST_CLASSES = 6
_MOST_MEMBERS = 12
# Past them, this much of it is.
_KEPT_CONDITIONS = 4
_KEPT_ADDENDS = 6
_KEPT_CLASSES = 3
_KEPT_MEMBERS = 6


def _largest(sizes: Floats, count: int) -> Ints:
    """The places of the largest sizes, in their own order."""
    return np.sort(np.argsort(-sizes, kind="stable")[:count])


def _count(conclusions: tuple[Conclusion, ...]) -> tuple[int, int]:
    formulas = [f for conclusion in conclusions if isinstance(conclusion, Equals) for f in conclusion.formulas if f]
    return len(formulas), sum(len(formula.inputs) for formula in formulas)


def _truncate_sets(node: tree.Condition | tree.Value | str) -> int:
    """Truncates the long sets and mappings under `node` in place, and returns the number of categories removed."""
    match node:
        case tree.Labels(members) | tree.Mapping(members) if len(members) > _MOST_MEMBERS:
            removed_count = len(members) - _KEPT_MEMBERS
            del members[_KEPT_MEMBERS:]
            return removed_count
        case tree.Negation(inner):
            return _truncate_sets(inner)
        case tree.Junction(_, children) | tree.Description(_, children):
            return sum(map(_truncate_sets, children))
    return 0


def _format_omissions(parts: list[str], category_count: int) -> str:
    parts = parts + [f"{category_count:,} categories"] * bool(category_count)
    return f" ‹leaves out {', '.join(parts)}›" if parts else ""


def format_shape(shape: tree.Value, full: bool) -> str:
    """A term's shape. Unless `full`, a long set is truncated in place."""
    omissions = _format_omissions([], 0 if full else _truncate_sets(shape))
    return value_text(shape) + omissions


class Digest:
    def __init__(self, model: Model, full: bool = False) -> None:
        self._model, self._full = model, full
        self._printer = RulePrinter(model)
        self._blocks = [block for block, _ in model.rules_with_blocks()]

    @cached_property
    def importance(self) -> Importance:
        return Importance(self._model)

    def _short_condition(self, condition: Condition) -> Condition:
        ids = terms_in(condition)
        if self._full or len(ids) <= _MOST_CONDITIONS:
            return condition
        kept = ids[_largest(self.importance.of_terms[ids], _KEPT_CONDITIONS)]
        if isinstance(condition, AllOf):
            return AllOf(kept)
        new_ids = np.full(ids.max() + 1, -1)
        new_ids[kept] = kept
        return renumbered(condition, new_ids)

    def _short_conclusion(self, rule: Rule, conclusion: Conclusion) -> Conclusion:
        classes, addends = _count((conclusion,))
        if not isinstance(conclusion, Equals) or (classes <= _MOST_CLASSES and addends <= _MOST_ADDENDS):
            return conclusion
        is_given = [formula is not None for formula in conclusion.formulas]
        kept = _largest(np.where(is_given, self.importance.at_centre(rule, conclusion), -np.inf), _KEPT_CLASSES)
        each = _KEPT_ADDENDS // min(classes, _KEPT_CLASSES)
        formulas = (
            formula.take(_largest(self.importance.of_addends(formula), each)) if formula and score in kept else None
            for score, formula in enumerate(conclusion.formulas)
        )
        return conclusion._replace(formulas=tuple(formulas))

    def _short_rule(self, rule: Rule) -> Rule:
        if self._full:
            return rule
        is_attention_long = sum(len(score.inputs) for score in rule.attention if score) > _KEPT_ADDENDS
        return rule._replace(
            condition=self._short_condition(rule.condition),
            conclusions=tuple(self._short_conclusion(rule, conclusion) for conclusion in rule.conclusions),
            attention=() if is_attention_long else rule.attention,
        )

    def _sizes(self, rule: Rule) -> Counter[str]:
        classes, addends = _count(rule.conclusions)
        scores = sum(score is not None for score in rule.attention)
        conditions = len(terms_in(rule.condition))
        return Counter({"condition": conditions, "class score": classes, "addend": addends, "attention score": scores})

    def _weight(self, rule: Rule) -> float:
        return sum(float(self.importance.of_addends(f).sum()) for f in rule._replace(attention=()).formulas())

    def _left_out(self, rule: Rule, short: Rule) -> list[str]:
        parts = []
        for noun, count in (self._sizes(rule) - self._sizes(short)).items():
            parts.append(counted(count, noun))
            if noun == "addend" and (whole := self._weight(rule)):
                parts[-1] += f" with {percent(1 - self._weight(short) / whole)} of the slopes"
        return parts

    def format_rule(self, rule: Rule, block: Block) -> str:
        """A rule or an override, without its name."""
        rule = rule._replace(name=None, source=None)
        short = self._short_rule(rule)
        line = self._printer.rule(short, block)
        omissions = _format_omissions(self._left_out(rule, short), 0 if self._full else _truncate_sets(line.premise))
        return one_line(line) + omissions

    def text(self, number: int) -> str:
        """The rule at this place in `Model.rules`, without its name."""
        return self.format_rule(self._model.rules[number], self._blocks[number])

    def condition_text(self, condition: Condition) -> str:
        short = self._short_condition(condition)
        left_out = len(terms_in(condition)) - len(terms_in(short))
        node = self._printer.condition(short)
        category_count = 0 if self._full else _truncate_sets(node)
        return condition_text(node) + _format_omissions(
            [counted(left_out, "condition")] * bool(left_out), category_count
        )
