"""Removing and reordering inputs, terms and rules, with every index that refers to them."""

from dataclasses import replace
from itertools import compress

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.model.frames import resting_values
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import Formula, IsTerm, Rule, renumbered, terms_in
from fuzzydsl.syntax import tree


def new_numbers(kept: Ints, count: int) -> Ints:
    """For each of `count` old indices, its place in `kept`, or -1."""
    numbers = np.full(count, -1)
    numbers[kept] = np.arange(len(kept))
    return numbers


def _taken(values: Floats | None, kept: Ints) -> Floats | None:
    return None if values is None else values[kept]


def keep_input_terms(model: Model, kept: Ints) -> Model:
    """Conditions on the other terms are dropped. The terms of overrides that `kept` lacks are put after it."""
    override_terms = np.flatnonzero(model.input_terms.override_keys >= 0)
    return _take_input_terms(model, np.append(kept, np.setdiff1d(override_terms, kept)) if model.overrides else kept)


def _take_input_terms(model: Model, kept: Ints) -> Model:
    new_ids = new_numbers(kept, len(model.input_terms))
    model = model.map_rules(lambda _, rule: rule._replace(condition=renumbered(rule.condition, new_ids)))
    return replace(model, input_terms=model.input_terms.take(kept))


def _without_checks_on(model: Model, gone: set[str]) -> tuple[tree.Expect | tree.Require, ...]:
    """A requirement on an input that nothing reads holds by itself, and its value in an `expect` does not matter."""
    checks: list[tree.Expect | tree.Require] = []
    for check in model.checks:
        if isinstance(check, tree.Expect):
            givens = [given for given in check.givens if given.name and given.name.text not in gone]
            checks.append(replace(check, givens=givens))
        elif check.variable.text not in gone:
            checks.append(check)
    return tuple(checks)


def _with_inputs_held(model: Model, numbers: Ints) -> Model:
    """Formulas on the inputs' new numbers. An input that has none stays at its mean, or at its usual category."""
    resting = resting_values(model)

    def held(formula: Formula, _: int | None) -> Formula:
        is_gone = numbers[formula.inputs] < 0
        gone, rest = formula.take(np.flatnonzero(is_gone)), formula.take(np.flatnonzero(~is_gone))
        values = np.where(gone.is_numeric, resting[gone.inputs] - gone.origins, 0.0)
        for place in np.flatnonzero(gone.categories >= 0).tolist():
            values[place] = model.inputs[gone.inputs[place]].missing == gone.categories[place]
        return rest._replace(bias=formula.bias + float(gone.coefficients @ values), inputs=numbers[rest.inputs])

    return model.map_rules(lambda _, rule: rule.map_formulas(held))


def _with_members_renumbered(model: Model, numbers: Ints) -> Model:
    """A group that is left empty goes, and a view takes its attention scores with it."""
    groups = []
    for group in model.groups:
        if (stays := np.flatnonzero(numbers[group.members] >= 0)).size:
            groups.append(group._replace(members=numbers[group.members[stays]], slopes=_taken(group.slopes, stays)))
    view_stays = [(numbers[view.members] >= 0).any() for view in model.views]
    if not all(view_stays):
        model = model.map_rules(lambda _, rule: rule._replace(attention=tuple(compress(rule.attention, view_stays))))
    return replace(model, groups=tuple(groups))


def keep_inputs(model: Model, kept: Ints) -> Model:
    """These inputs, in this order. The others leave the conditions, and are held at their means in formulas."""
    if np.array_equal(kept, np.arange(len(model.inputs))):
        return model
    numbers, gates = new_numbers(kept, len(model.inputs)), model.gates
    new = _with_members_renumbered(_with_inputs_held(model, numbers), numbers)
    new = _take_input_terms(new, np.flatnonzero(numbers[model.input_terms.variables] >= 0))
    if gates:
        gates = gates._replace(features=_taken(gates.features, kept), features_open=_taken(gates.features_open, kept))
    gone = {model.inputs[number].name for number in np.flatnonzero(numbers < 0).tolist()}
    return replace(
        new,
        inputs=tuple(model.inputs[number] for number in kept.tolist()),
        input_terms=replace(new.input_terms, variables=numbers[new.input_terms.variables]),
        checks=_without_checks_on(model, gone),
        gates=gates,
    )


def keep_rules(model: Model, is_kept: Flags) -> Model:
    kept, gates = np.flatnonzero(is_kept), model.gates
    gates = gates and gates._replace(rules=_taken(gates.rules, kept), rules_open=_taken(gates.rules_open, kept))
    return replace(model.map_rules(lambda number, rule: rule if is_kept[number] else None), gates=gates)


def protected_inputs(model: Model) -> Flags:
    """The inputs that no step may remove: those of fixed terms, fixed rules and overrides."""
    protected = np.zeros(len(model.inputs), bool)
    terms = model.input_terms
    protected[terms.variables[terms.are_protected]] = True
    for rule in model.rules:
        if rule.fixed:
            protected[terms.variables[terms_in(rule.condition)]] = True
            for formula in rule.formulas():
                protected[formula.inputs] = True
    return protected


def inputs_for_expects(model: Model, is_kept: Flags) -> Flags:
    """`is_kept`, and one input for each `expect` line that would otherwise be left with nothing given."""
    is_kept = is_kept.copy()
    expects = [check for check in model.checks if isinstance(check, tree.Expect) and check.givens]
    number_of = {variable.name: number for number, variable in enumerate(model.inputs)} if expects else {}
    for expect in expects:
        given = [number_of[given.name.text] for given in expect.givens if given.name]
        is_kept[given[0]] |= not is_kept[given].any()
    return is_kept


def without_unused_terms(model: Model) -> Model:
    is_used = model.input_terms.are_protected.copy()
    is_used[model.condition_terms] = True
    if not is_used.all():
        model = keep_input_terms(model, np.flatnonzero(is_used))
    is_used = model.output_terms.fixed.copy()
    is_used[[c.term for rule in model.rules for c in rule.conclusions if isinstance(c, IsTerm)]] = True
    if is_used.all():
        return model
    new_ids = new_numbers(np.flatnonzero(is_used), len(is_used)).tolist()

    def renumber(_: int, rule: Rule) -> Rule:
        return rule._replace(
            conclusions=tuple(
                c._replace(term=new_ids[c.term]) if isinstance(c, IsTerm) else c for c in rule.conclusions
            )
        )

    return replace(model.map_rules(renumber), output_terms=model.output_terms.take(np.flatnonzero(is_used)))
