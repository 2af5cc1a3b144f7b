"""Builds the switched models that ablations run, and predicts which rows each ablation changes.

A condition on an input with `missing = skip` is left out where that input is NaN, which makes the input a switch.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.backend.probing import Probe
from fuzzydsl.model.frames import resting_values
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import AllOf, Condition, Hedged, Joined, joined, terms_in
from fuzzydsl.model.terms import CATEGORY, MISSING, SHAPE_CODES, TermsBuilder
from fuzzydsl.model.variables import Input
from fuzzydsl.training.compact.ablation import SwitchedModel

_TINY = 1e-300


def _renumber_terms(condition: Condition, indices: Iterator[int]) -> Condition:
    match condition:
        case AllOf(terms):
            return AllOf(np.array([next(indices) for _ in terms], np.intp))
        case Hedged(_, inner):
            return condition._replace(inner=_renumber_terms(inner, indices))
        case Joined(connective, parts):
            return Joined(connective, tuple(_renumber_terms(part, indices) for part in parts))


def separate_terms(model: Model) -> Model:
    """The same model, with term n used only by condition n."""
    indices = count()
    separated = model.map_rules(lambda _, rule: rule._replace(condition=_renumber_terms(rule.condition, indices)))
    return replace(separated, input_terms=model.input_terms.take(model.condition_terms))


def _add_input_copies(model: Model, rows: Floats, copied: Ints, copy_of_term: Ints) -> SwitchedModel:
    """Appends a copy of each input in `copied`, and moves term t to copy `copy_of_term[t]`. Each copy is a switch.

    `is missing` is never skipped, so it becomes a category of a second copy, which tells whether the cell is empty.
    """
    input_count, terms = len(model.inputs), model.input_terms
    tests_missing = terms.have_shape(MISSING)
    tested = np.unique(copy_of_term[tests_missing])
    switches = np.tile(input_count + np.arange(len(copied))[:, None], 1 + bool(len(tested)))
    switches[tested, -1] = input_count + len(copied) + np.arange(len(tested))
    originals = np.append(copied, copied[tested])
    views = tuple(
        view._replace(
            members=np.append(view.members, added := input_count + np.flatnonzero(np.isin(originals, view.members))),
            slopes=None if view.slopes is None else np.append(view.slopes, np.zeros(len(added))),
        )
        for view in model.views
    )
    copies = tuple(model.inputs[index]._replace(missing="skip") for index in copied.tolist())
    copies += (Input("", categories=("empty", "present"), missing="skip"),) * len(tested)
    shapes = np.where(tests_missing, SHAPE_CODES[CATEGORY], terms.shapes)
    terms = replace(terms, variables=switches[copy_of_term, -1 * tests_missing], shapes=shapes)
    fills = np.array([np.nan if isinstance(v.missing, str | None) else v.missing for v in model.inputs], float)
    tested_inputs, columns = np.unique(copied[tested], return_inverse=True)
    return SwitchedModel(
        replace(model, inputs=model.inputs + copies, input_terms=terms, groups=views),
        np.hstack([rows, np.where(np.isnan(rows), fills, rows), ~np.isnan(rows[:, tested_inputs])]),
        np.concatenate([np.arange(input_count), input_count + copied, 2 * input_count + columns]),
        switches,
        np.full(switches.shape, np.nan),
    )


def switch_conditions(model: Model, rows: Floats) -> SwitchedModel:
    separated = separate_terms(model)
    return _add_input_copies(separated, rows, separated.input_terms.variables, np.arange(len(separated.input_terms)))


def switch_inputs(model: Model, rows: Floats) -> SwitchedModel:
    """A removed input leaves the conditions, and formulas read the value at which `keep_inputs` holds it."""
    indices = np.arange(len(model.inputs))
    switched, held = _add_input_copies(model, rows, indices, model.input_terms.variables), resting_values(model)
    for index, variable in enumerate(model.inputs):
        if variable.categories:
            held[index] = variable.missing if isinstance(variable.missing, int | float) else -1
    return switched._replace(
        switches=np.column_stack([switched.switches, indices]),
        off_values=np.column_stack([switched.off_values, held]),
    )


def switch_rules(model: Model, rows: Floats) -> SwitchedModel:
    """Adds a condition to each rule that is skipped, or else false. The model must have no views."""
    input_count, rule_count = len(model.inputs), len(model.rules)
    switches, builder = input_count + np.arange(rule_count), TermsBuilder(model.input_terms)
    terms = builder.add_many(switches, CATEGORY, np.ones((rule_count, 1)))[:, None]
    switched = model.map_rules(
        lambda n, rule: rule._replace(condition=joined("and", [rule.condition, AllOf(terms[n])]))
    )
    inputs = model.inputs + (Input("", categories=("off", "on"), missing="skip"),) * rule_count
    return SwitchedModel(
        replace(switched, inputs=inputs, input_terms=builder.build()),
        np.column_stack([rows, np.full(len(rows), np.nan)]),
        np.minimum(np.arange(len(inputs)), input_count),
        switches[:, None],
        np.zeros((rule_count, 1)),
    )


def _iterate_rule_degrees(model: Model, rows: Floats) -> Iterator[tuple[Floats, Floats]]:
    """For each rule, rows × its conditions' degrees, and the strongest firing on each row if `and` were `min`."""
    used = np.unique(model.condition_terms)
    degrees = Probe.of_terms(model, used).degrees(rows) if len(used) else np.empty((len(rows), 0))
    columns = [np.searchsorted(used, terms_in(rule.condition)) for rule in model.rules]
    strongest = np.full(len(rows), _TINY)
    for own in columns:
        np.fmax(strongest, degrees[:, own].min(1, initial=1), out=strongest)
    return ((np.nan_to_num(degrees[:, own]), strongest) for own in columns)


def iterate_rule_importances(model: Model, rows: Floats) -> Iterator[Floats]:
    """For each rule, its firing relative to the strongest on each row."""
    for rule, (degrees, strongest) in zip(model.rules, _iterate_rule_degrees(model, rows), strict=True):
        yield degrees.min(1, initial=1) / strongest if isinstance(rule.condition, AllOf) else np.ones(len(rows))


def iterate_condition_importances(model: Model, rows: Floats) -> Iterator[Floats]:
    """For each condition, how far its removal raises its rule's firing, relative to the strongest on each row."""
    for rule, (degrees, strongest) in zip(model.rules, _iterate_rule_degrees(model, rows), strict=True):
        lowest, second = np.partition(np.pad(degrees, ((0, 0), (0, 2)), constant_values=1), 1)[:, :2].T
        for own in degrees.T:
            others = np.where(own == lowest, second, lowest)
            yield others * (1 - own) / (others + strongest) if isinstance(rule.condition, AllOf) else np.ones(len(rows))
