"""Writes a draft into a model as terms and rules, in the form that reads best."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.model.frames import input_frames, output_frames
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import ALWAYS, NUMERIC, AllOf, Condition, Equals, Formula, Hedged, Rule, joined
from fuzzydsl.model.terms import CATEGORY, DEGREES, MISSING, Shaped, TermsBuilder
from fuzzydsl.training.compact.draft import Draft, Premise, Task
from fuzzydsl.training.compact.newton import evaluate_draft
from fuzzydsl.training.compact.proposals import is_negation
from fuzzydsl.training.compact.vocabulary import LINEAR_SCALE, Kind, Term
from fuzzydsl.training.compact.votes import count_conditions, new_rule, votes_from, with_base_moved

_RISING_PREFERENCE = 0.1


class _DraftRule(NamedTuple):
    premise: Premise
    # One for each score.
    weights: Floats


def _get_lone_set(task: Task, premise: Premise) -> Term | None:
    """The set of categories that is a premise's only condition, if it is one and is not negated."""
    term = task.vocabulary.terms[premise[0] // 2]
    return term if len(premise) == 1 and not premise[0] % 2 and term.kind == Kind.CATEGORIES else None


def _separate_nested_sets(task: Task, rules: list[_DraftRule]) -> Iterator[_DraftRule]:
    """Rewrites one-condition rules on nested sets as rules on disjoint sets, so that each category has one vote."""
    vocabulary = task.vocabulary
    sets = {index: term for index, rule in enumerate(rules) if (term := _get_lone_set(task, rule.premise))}
    for index, rule in enumerate(rules):
        if (term := sets.get(index)) is None or task.width < len(rule.weights):
            yield rule
            continue
        members = set(term.members)
        others = {other: set(one.members) for other, one in sets.items() if one.column == term.column}
        weights = np.sum([rules[other].weights for other, own in others.items() if members <= own], axis=0)
        if remaining := members.difference(*(own for own in others.values() if own < members)):
            yield _DraftRule((2 * vocabulary.add(term._replace(members=tuple(sorted(remaining)))),), weights)


def _centre_reference_groups(task: Task, rules: list[_DraftRule]) -> tuple[list[_DraftRule], Floats]:
    """Rules and a shift of the base that predict the same on the rows, and give an unseen label a typical vote.

    A label that no rule names gets the vote 0. Of the disjoint sets on an input and the categories in none of them,
    the group whose vote is nearest the mean becomes that reference, unless rows have shown what pooled labels get.
    """
    vocabulary, columns = task.vocabulary, task.vocabulary.columns
    shift = np.zeros(len(task.offsets))
    for column, variable in enumerate(columns.variables) if task.has_free_base and task.width == len(shift) else ():
        own = [rule for rule in rules if any(vocabulary.terms[one // 2].column == column for one in rule.premise)]
        sets = [_get_lone_set(task, rule.premise) for rule in own]
        if variable.unseen is None or not own or not all(sets) or len(columns.skipped_rows[column]):
            continue
        counts = columns.get_category_counts(column)
        groups = [term.members for term in sets if term]
        groups.append(tuple(sorted(set(np.flatnonzero(counts).tolist()).difference(*groups, [variable.unseen]))))
        weights = np.vstack([*(rule.weights for rule in own), np.zeros_like(shift)])
        sizes = np.array([counts[list(group)].sum() for group in groups])
        reference = np.linalg.norm(weights - sizes @ weights / sizes.sum(), axis=1).argmin()
        if counts[variable.unseen] < columns.min_support <= sizes[-1]:
            rules = [rule for rule in rules if rule.premise not in [one.premise for one in own]] + [
                _DraftRule((2 * vocabulary.add(Term(column, Kind.CATEGORIES, members=group)),), votes)
                for index, (group, votes) in enumerate(zip(groups, weights - weights[reference], strict=True))
                if index != reference
            ]
            shift += weights[reference]
    return rules, shift


def _should_flip(task: Task, premise: Premise, mean_truth: float, shared_literals: set[int]) -> bool:
    """Whether a one-condition rule reads better on the complement, with the opposite weights."""
    literal, term = premise[0], task.vocabulary.terms[premise[0] // 2]
    if term.kind == Kind.LINEAR or not task.may_flip(premise):
        return False
    if is_negation(task, literal) or is_negation(task, literal ^ 1):
        return is_negation(task, literal)
    if term.kind == Kind.RAMP and (literal in shared_literals) != (literal ^ 1 in shared_literals):
        return literal ^ 1 in shared_literals
    # A rule describes the smaller part of the rows, and a rising ramp is preferred where they are about equal.
    return mean_truth > 0.5 + (-_RISING_PREFERENCE if literal % 2 else _RISING_PREFERENCE)


class _RuleWriter:
    def __init__(self, model: Model, output: int, task: Task, draft: Draft) -> None:
        self._model, self._output, self._task, self._draft = model, output, task, draft
        self._frames, self._output_scale = input_frames(model), float(output_frames(model).scales[output])
        self.terms = TermsBuilder(model.input_terms)
        self._ids: dict[int, int] = {}

    def _get_input(self, literal: int) -> int:
        vocabulary = self._task.vocabulary
        return int(vocabulary.columns.inputs[vocabulary.terms[literal // 2].column])

    def _create_shape(self, literal: int) -> Shaped:
        """The shape of a literal that is not written with `not`."""
        term, index = self._task.vocabulary.terms[literal // 2], self._get_input(literal)
        variable = self._model.inputs[index]
        if term.kind == Kind.MISSING:
            return Shaped(MISSING, [0])
        if term.kind == Kind.CATEGORIES:
            complement = self._task.vocabulary.find_complement(term) if literal % 2 else None
            if len(members := term.members if complement is None else (complement,)) == 1:
                return Shaped(CATEGORY, members)
            return Shaped(DEGREES, np.isin(np.arange(len(variable.categories or ())), members).astype(float).tolist())
        corners = self._frames.origins[index] + self._frames.scales[index] * self._draft.corners[literal // 2]
        if variable.periodic and variable.range:
            corners -= (corners.mean() - variable.range[0]) // variable.period * variable.period
        if term.kind == Kind.BAND:
            return Shaped("trapezoid", corners.tolist())
        return Shaped("ramp_down" if literal % 2 else "ramp_up", corners.tolist())

    def _create_condition(self, literal: int) -> Condition:
        if is_negation(self._task, literal):
            return Hedged("not", self._create_condition(literal ^ 1))
        term = self._task.vocabulary.terms[literal // 2]
        if term.kind == Kind.WRITTEN:
            return AllOf(np.array(term.members))
        if literal not in self._ids or len(term.members) > 1:
            shape, numbers, _ = self._create_shape(literal)
            self._ids[literal] = self.terms.add_many(
                [self._get_input(literal)], shape, np.array([numbers], float), generated=bool(term.corners)
            )[0]
        return AllOf(np.array([self._ids[literal]]))

    def create_rule(self, rule: _DraftRule) -> Rule:
        votes = self.convert_weights(rule.weights)
        if self._task.vocabulary.terms[rule.premise[0] // 2].kind != Kind.LINEAR:
            literals = sorted(rule.premise, key=self._get_input)
            condition = joined("and", [self._create_condition(literal) for literal in literals])
            return new_rule(self._model, condition, self._output, votes)
        inputs = np.array([self._get_input(rule.premise[0])])
        # Of two classes, the one that gains from a larger value gets the slope.
        slopes = (votes - votes.min() if len(votes) == 2 else votes) * LINEAR_SCALE / self._frames.scales[inputs]
        formulas = tuple(
            Formula(0.0, inputs, np.array([slope]), self._frames.origins[inputs], np.array([NUMERIC]))
            if slope
            else None
            for slope in slopes.tolist()
        )
        return Rule(None, ALWAYS, (Equals(self._output, formulas),))

    def convert_weights(self, weights: Floats) -> Floats:
        return votes_from(self._model, self._output, weights, self._output_scale)


def write_draft(model: Model, block: int, output: int, task: Task, draft: Draft) -> Model:
    """The model with the draft's rules in this block, the most important first, and its `otherwise` rules last."""
    rules = list(_separate_nested_sets(task, list(map(_DraftRule, draft.premises, draft.to_dense(), strict=True))))
    rules, base_shift = _centre_reference_groups(task, rules)
    truth = task.compute_truth([rule.premise for rule in rules], evaluate_draft(task, draft).degrees)
    weights = np.array([rule.weights for rule in rules]).reshape(len(rules), len(draft.base))
    # What a rule adds to all classes alike changes no probability.
    sizes = np.linalg.norm(weights - weights.mean(1, keepdims=True) * (len(draft.base) > 1), axis=1)
    shared_literals = {literal for premise in draft.premises if premise[1:] for literal in premise}
    writer, base, new_rules = _RuleWriter(model, output, task, draft), draft.base + base_shift, []
    for index in np.argsort(-truth.std(1) * sizes, kind="stable").tolist():
        rule = rules[index]
        if _should_flip(task, rule.premise, float(truth[index].mean()), shared_literals):
            base += rule.weights
            rule = _DraftRule((rule.premise[0] ^ 1,), -rule.weights)
        if rule.weights.any():
            new_rules.append(writer.create_rule(rule))
    model = with_base_moved(model, output, writer.convert_weights(base))
    old = model.blocks[block].rules
    last = max((index + 1 for index, rule in enumerate(old) if count_conditions(rule)), default=0)
    grown = model.blocks[block]._replace(rules=(*old[:last], *new_rules, *old[last:]))
    blocks = (*model.blocks[:block], grown, *model.blocks[block + 1 :])
    return replace(model, blocks=blocks, input_terms=writer.terms.build())
