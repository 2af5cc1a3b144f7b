"""A rule base as the search holds it, and the truth of its premises on the rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats, Ints, Singles
from fuzzydsl.training.compact.losses import Loss
from fuzzydsl.training.compact.vocabulary import Kind, Vocabulary

# A literal is twice a term's id, plus 1 if it is negated. A premise lists them in ascending order.
type Premise = tuple[int, ...]

# The least ridge on a vote for a class by categories alone. A few rows of one class would else get any log-odds.
_CATEGORY_RIDGE = 0.15


class Task(NamedTuple):
    """What is constant throughout one search."""

    vocabulary: Vocabulary
    loss: Loss
    # The scores that the model's other rules give.
    offsets: Singles
    has_free_base: bool
    # The most conditions in a rule, terms on an input, and scores that a rule changes.
    length: int
    terms: int
    width: int
    ridge: float
    pull: float
    cost: float

    def may_flip(self, premise: Premise) -> bool:
        """Whether negation is equivalent to the opposite weight, with the base absorbing the difference."""
        return len(premise) == 1 and self.has_free_base and not len(self.vocabulary.get_skipped_rows(premise[0] // 2))

    def get_ridges(self, premises: Sequence[Premise]) -> Floats:
        terms, crisp = self.vocabulary.terms, (Kind.CATEGORIES, Kind.MISSING)
        is_crisp = [all(terms[literal // 2].kind in crisp for literal in premise) for premise in premises]
        return np.where(is_crisp, max(self.ridge, _CATEGORY_RIDGE * self.loss.is_for_classes), self.ridge)

    def get_weight_bounds(self, premises: Sequence[Premise], scores: Ints) -> tuple[Floats, Floats]:
        """The least and the greatest weights, for each premise and its `scores`, that keep every requirement."""
        low, high, vocabulary = np.full(scores.shape, -np.inf), np.full(scores.shape, np.inf), self.vocabulary
        for rule, premise in enumerate(premises) if vocabulary.has_requirements else ():
            for term_id, is_negated in (divmod(literal, 2) for literal in premise):
                term = vocabulary.terms[term_id]
                signs = vocabulary.get_signs(term.column, vocabulary.get_trend(term))
                may_raise, may_lower = signs[::-1] if is_negated else signs
                high[rule, ~may_raise[scores[rule]]] = 0
                low[rule, ~may_lower[scores[rule]]] = 0
        return low, high

    def compute_truth(self, premises: Sequence[Premise], degrees: Mapping[int, Singles]) -> Singles:
        """Premises × rows. `degrees` are those of the tuned terms."""
        truth = np.empty((len(premises), self.offsets.shape[1]), np.float32)
        literals = {one: self.compute_literal(one, degrees) for one in {one for own in premises for one in own}}
        for row, (first, *others) in zip(truth, premises, strict=True):
            np.multiply(literals[first], literals[others.pop()] if others else 1, out=row)
            for literal in others:
                row *= literals[literal]
        return truth

    def compute_literal(self, literal: int, degrees: Mapping[int, Singles]) -> Singles:
        term_id, is_negated = divmod(literal, 2)
        values = degrees[term_id] if term_id in degrees else self.vocabulary.get_degrees(term_id)
        values = 1 - values if is_negated else values
        if len(rows := self.vocabulary.get_skipped_rows(term_id)):
            values = values.copy()
            values[rows] = 1
        return values


def list_reductions(premises: Iterable[Premise]) -> list[tuple[Premise, int]]:
    """Each premise less one of its conditions, with the index of its rule. A lone condition leaves an empty premise."""
    return [(rest, rule) for rule, premise in enumerate(premises) for rest in combinations(premise, len(premise) - 1)]


def list_terms(premises: Iterable[Premise]) -> list[int]:
    return sorted({literal // 2 for premise in premises for literal in premise})


@dataclass(frozen=True, eq=False)
class Draft:
    premises: tuple[Premise, ...]
    # Rules × width: the scores that each rule changes, and by how much.
    scores: Ints
    weights: Floats
    base: Floats
    # The corners of the terms that have been tuned.
    corners: Mapping[int, Floats] = field(default_factory=dict)

    @staticmethod
    def create_empty(task: Task) -> Draft:
        weights = np.empty((0, task.width))
        return Draft((), weights.astype(np.intp), weights, np.zeros(len(task.offsets)))

    @cached_property
    def condition_count(self) -> int:
        return sum(map(len, self.premises))

    @cached_property
    def terms(self) -> list[int]:
        return list_terms(self.premises)

    def to_dense(self, weights: Floats | None = None) -> Floats:
        """Rules × all scores."""
        dense = np.zeros((len(self.premises), len(self.base)))
        dense[np.arange(len(dense))[:, None], self.scores] = self.weights if weights is None else weights
        return dense

    def add_rule(self, premise: Premise, scores: Ints, weights: Floats) -> Draft:
        return replace(
            self,
            premises=(*self.premises, premise),
            scores=np.vstack([self.scores, scores]),
            weights=np.vstack([self.weights, weights]),
        )

    def remove_rules(self, rules: list[int]) -> Draft:
        kept = [rule for rule in range(len(self.premises)) if rule not in rules]
        premises = tuple(self.premises[rule] for rule in kept)
        return replace(self, premises=premises, scores=self.scores[kept], weights=self.weights[kept])
