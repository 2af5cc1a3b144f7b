"""Makes a model that training has left into one that a person would want to read. It predicts the same."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, count

import numpy as np

from fuzzydsl.arrays import Ints
from fuzzydsl.model.editing import (
    inputs_for_expects,
    keep_input_terms,
    keep_inputs,
    protected_inputs,
    without_unused_terms,
)
from fuzzydsl.model.model import Model
from fuzzydsl.model.plan import Plan
from fuzzydsl.model.rules import AllOf, Formula, Rule, renumbered, terms_in
from fuzzydsl.model.term_words import WIDE_RULE_SIZE, name_generated_terms
from fuzzydsl.model.terms import CATEGORY, MISSING
from fuzzydsl.model.variables import Group

# Past this many coefficients or in-place conditions in the model, numbers are written as vectors.
_MANY_COEFFICIENTS = 10_000
_MANY_CONDITIONS_IN_PLACE = 5_000


def free_names(stem: str, taken: Iterable[str | None], first: int = 1) -> Iterator[str]:
    used = set(taken)
    return (name for number in count(first) if (name := f"{stem}{number}") not in used)


def named_rules(model: Model) -> Model:
    """Names every rule but the constant ones with no condition."""
    names = free_names("r", model.rule_names)

    def name_rule(_: int, rule: Rule) -> Rule:
        reads_inputs = len(terms_in(rule.condition)) or any(len(formula.inputs) for formula in rule.formulas())
        return rule._replace(name=next(names)) if rule.name is None and reads_inputs else rule

    return model.map_rules(name_rule)


class _Grouper:
    """Finds or makes the groups that let long runs of numbers be written as vectors."""

    def __init__(self, model: Model) -> None:
        self.groups = {group.members.tobytes(): group for group in reversed(model.groups)}
        self.all = list(model.groups)
        taken = {part.name for parts in (model.inputs, model.outputs, model.groups) for part in parts}
        self._names = chain([] if "features" in taken else ["features"], free_names("features_", taken, 2))
        self._is_plain = np.array([variable.is_plain for variable in model.inputs])
        self._view_of = model.view_of
        # A view's members keep the view's own order, so that the view itself is the group.
        self._rank = np.arange(len(model.inputs))
        for view in model.views:
            self._rank[view.members] = np.sort(view.members)

    def order(self, inputs: Ints, kinds: Ints) -> Ints:
        """An order that puts together the entries of one view and kind. A negative kind is no part of a vector."""
        kinds = np.where(self._is_plain[inputs], kinds, -1)
        keys = np.where(kinds < 0, np.iinfo(np.intp).max, (self._view_of[inputs] + 1) * 1000 + kinds)
        order = np.lexsort((self._rank[inputs], keys))
        for run in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            members = inputs[run]
            if (
                len(run) > 1
                and kinds[run[0]] >= 0
                and members.tobytes() not in self.groups
                and np.diff(self._rank[members]).all()
            ):
                self.all.append(Group(next(self._names), members))
                self.groups[members.tobytes()] = self.all[-1]
        return order


def _vectorised(model: Model) -> Model:
    terms = model.input_terms
    sizes = [len(formula.inputs) for rule in model.rules for formula in rule.formulas()]
    longest_formula = 1 if sum(sizes) > _MANY_COEFFICIENTS else WIDE_RULE_SIZE
    # An input with both named and in-place terms would need another group for each combination of them.
    kinds = np.where(terms.fit_vectors & ~np.isin(terms.variables, terms.variables[terms.named]), terms.shapes, -1)
    longest_condition = 1 if (kinds[model.condition_terms] >= 0).sum() > _MANY_CONDITIONS_IN_PLACE else WIDE_RULE_SIZE
    if max(sizes, default=0) <= longest_formula and all(
        len(terms_in(r.condition)) <= longest_condition for r in model.rules
    ):
        return model
    grouper = _Grouper(model)
    orders: dict[bytes, Ints] = {}

    def as_vectors(formula: Formula, _: int | None) -> Formula:
        if len(formula.inputs) <= longest_formula:
            return formula
        if (key := formula.inputs.tobytes() + formula.categories.tobytes()) not in orders:
            orders[key] = grouper.order(formula.inputs, np.where(formula.is_numeric, 0, -1))
        return formula.take(orders[key])

    def change(_: int, rule: Rule) -> Rule:
        if rule.fixed:
            return rule
        if (
            isinstance(rule.condition, AllOf)
            and len(ids := rule.condition.terms) > longest_condition
            and (kinds[ids] >= 0).any()
        ):
            rule = rule._replace(condition=AllOf(ids[grouper.order(terms.variables[ids], kinds[ids])]))
        return rule.map_formulas(as_vectors)

    model = model.map_rules(change)
    return replace(model, groups=tuple(grouper.all))


def _unshared(model: Model) -> Model:
    """A term with no name is written in each rule that uses it, so each gets its own."""
    terms, uses = model.input_terms, model.condition_terms
    is_own = ~terms.named & ~terms.have_shape(CATEGORY, MISSING)
    if np.bincount(uses[is_own[uses]]).max(initial=0) <= 1:
        return model
    copies = [np.arange(len(terms))]
    next_id = len(terms)

    def change(_: int, rule: Rule) -> Rule:
        nonlocal next_id
        if not isinstance(rule.condition, AllOf):
            return rule
        ids = rule.condition.terms.copy()
        copies.append(ids[is_own[ids]])
        ids[is_own[ids]] = np.arange(next_id, next_id := next_id + len(copies[-1]))
        return rule._replace(condition=AllOf(ids))

    model = model.map_rules(change)
    return without_unused_terms(replace(model, input_terms=terms.take(np.concatenate(copies))))


def share_equal_terms(model: Model) -> Model:
    """Makes equal in-place terms of one input a single term again, as they were before `finish` wrote them out."""
    terms = model.input_terms
    new_ids = np.arange(len(terms))
    for family in terms.families(np.flatnonzero(~terms.named & ~model.held_terms())):
        keys = np.column_stack([terms.variables[family.ids], terms.values[family.places]])
        _, firsts, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        new_ids[family.ids] = family.ids[firsts[inverse]]
    is_kept = new_ids == np.arange(len(terms))
    if is_kept.all():
        return model
    model = model.map_rules(lambda _, rule: rule._replace(condition=renumbered(rule.condition, new_ids)))
    return keep_input_terms(model, np.flatnonzero(is_kept))


def reworded(model: Model) -> Model:
    """Gives generated terms new words where a training loop has moved them away from their old ones."""
    terms = model.input_terms
    return name_generated_terms(replace(model, input_terms=replace(terms, generated=terms.generated & terms.named)))


def remove_unused_missing_terms(model: Model) -> Model:
    """An input that accepted empty cells only through such a term gets `missing = skip`."""
    is_unused = model.input_terms.have_shape(MISSING)
    is_unused[model.condition_terms] = False
    if not is_unused.any():
        return model
    result, inputs = keep_input_terms(model, np.flatnonzero(~is_unused)), list(model.inputs)
    for index in np.flatnonzero(model.accepts_empty & ~result.accepts_empty).tolist():
        inputs[index] = inputs[index]._replace(missing="skip")
    return replace(result, inputs=tuple(inputs))


def finish(model: Model, keeps_inputs: bool = False) -> Model:
    blocks = tuple(
        block._replace(method=block.method.without("over", "using")) for block in model.blocks if block.rules
    )
    model = replace(model, blocks=blocks, plan=Plan(), gates=None)
    model = without_unused_terms(remove_unused_missing_terms(model))
    is_kept = inputs_for_expects(model, model.used_inputs | protected_inputs(model) | keeps_inputs)
    # A model needs an input, and a view counts in the fusion even when no rule reads it.
    is_kept[0] |= not is_kept.any()
    for view in model.views:
        is_kept[view.members[0]] |= not is_kept[view.members].any()
    model = keep_inputs(model, np.flatnonzero(is_kept))
    model = replace(
        model,
        inputs=tuple(v if v.scale == "standard" else v._replace(scale="standard") for v in model.inputs),
    )
    return named_rules(_vectorised(_unshared(name_generated_terms(model))))
