"""Pairs the rules of two models by what they say. `diff` and retraining share it."""

from collections.abc import Hashable

import numpy as np

from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import terms_in
from fuzzydsl.review.diff.changes import Numbering, Pairing, pair_up
from fuzzydsl.review.diff.conditions import named_in
from fuzzydsl.review.diff.descriptions import DescribedRule, RuleReader
from fuzzydsl.review.diff.similarity import pair_similar_rules


def _get_condition_inputs(model: Model, described: DescribedRule) -> set[str]:
    indices = model.input_terms.variables[terms_in(described.rule.condition)]
    return {model.inputs[index].name for index in indices.tolist()}


def _has_condition(described: DescribedRule) -> bool:
    return bool(len(terms_in(described.rule.condition)))


class RuleMatcher:
    """`old` and `new` must give the same names to the variables that they share."""

    def __init__(self, old: Model, new: Model) -> None:
        self._old, self._new = old, new
        numbering, self.factors = Numbering(), Numbering()
        self.old_reader = RuleReader(old, new, numbering, self.factors)
        self.new_reader = RuleReader(new, old, numbering, self.factors)

    def _find_comparable_conditions(self, new_rules: list[DescribedRule]) -> set[int]:
        """The conditions whose inputs have the same term names in both models. On others, `high` may have shifted."""
        old, new = self._old, self._new
        renamed = {name for name, _ in named_in(old.input_terms, old.inputs) ^ named_in(new.input_terms, new.inputs)}
        is_renamed = np.array([variable.name in renamed for variable in new.inputs], bool)[new.input_terms.variables]
        return {
            one.condition for one in new_rules if len(ids := terms_in(one.rule.condition)) and not is_renamed[ids].any()
        }

    def _find_continued_names(self, old_rules: list[DescribedRule], new_rules: list[DescribedRule]) -> set[str | None]:
        """The names that identify one rule. Between two training runs, an equal name may be only an equal rank."""
        old, new = self._old, self._new
        is_same_run = not (old.trained and new.trained) or old.trained == new.trained
        return {
            after.rule.name
            for before, after in pair_up(old_rules, new_rules, lambda one: one.rule.name).pairs
            if is_same_run
            or before.rest == after.rest
            or _get_condition_inputs(old, before) & _get_condition_inputs(new, after)
        }

    def pair_rules(self, became: dict[Hashable, Hashable]) -> Pairing[DescribedRule]:
        """The pairs in the order of the new rules. `became` is the second result of `block_changes`."""
        old_rules, new_rules = self.old_reader.rules(became), self.new_reader.rules({})
        comparable = self._find_comparable_conditions(new_rules)
        equal, removed, added = pair_up(
            old_rules,
            new_rules,
            lambda one: (one.rule.name, one.condition, one.rest),
            lambda one: (one.condition, one.rest),
            lambda one: (one.rule.name, one.condition) if one.rule.name and one.condition in comparable else None,
            lambda one: (one.condition, one.targets) if one.condition in comparable else None,
        )
        similar, removed, added = pair_similar_rules(self._old, removed, self._new, added)
        continued_names = self._find_continued_names(removed, added)
        edited, removed, added = pair_up(
            removed,
            added,
            lambda one: one.rule.name if one.rule.name in continued_names else None,
            lambda one: one.condition if _has_condition(one) or not one.rule.name else None,
            lambda one: None if one.rule.name else one.rest,
        )
        return Pairing(sorted(equal + similar + edited, key=lambda pair: pair[1].number), removed, added)
