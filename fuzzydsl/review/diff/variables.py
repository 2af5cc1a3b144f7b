"""Differences in variables, their terms and their views."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from fuzzydsl.model.model import Model
from fuzzydsl.model.printing.variables import named_terms
from fuzzydsl.model.terms import Terms
from fuzzydsl.model.variables import Input, Output, column_of
from fuzzydsl.review.diff.changes import Change, Detail, Facts, Pairing, by_name, differences, edited, pair_up
from fuzzydsl.review.diff.spelling import facts, shape_text, spelled


class _Term(NamedTuple):
    name: str
    shape: str
    fixed: bool


class _Variable(NamedTuple):
    name: str
    column: str
    facts: Facts
    terms: list[_Term]
    is_used: bool


def variable_facts(variable: Input | Output) -> dict[str, str]:
    values = {key: value for key, value in variable._asdict().items() if key not in ("name", "column", "source")}
    if labels := variable.categories:
        for key in {"missing", "default", "unseen"} & values.keys():
            values[key] = labels[int(values[key])] if isinstance(values[key], int | float) else values[key]
    elif values.get("missing") == "mean" and variable.mean is not None:
        values["missing"] = variable.mean
    values["from"] = values.pop("generator")
    return facts({key: value for key, value in values.items() if value != variable._field_defaults.get(key)})


def _described(variables: Sequence[Input | Output], terms: Terms, used: Sequence[bool]) -> list[_Variable]:
    ids_of = named_terms(terms)
    described = []
    for number, variable in enumerate(variables):
        ids = ids_of.get(number, ())
        own = [_Term(terms.names[term], shape_text(terms, term, variables), bool(terms.fixed[term])) for term in ids]
        described.append(_Variable(variable.name, column_of(variable), variable_facts(variable), own, used[number]))
    return described


def _term_changes(variable: str, old: list[_Term], new: list[_Term]) -> list[Change]:
    pairs, removed, added = pair_up(old, new, lambda term: term.name, lambda term: term.shape)
    changes = [Change("term", "removed", f"{variable} is {term.name}", text=term.shape) for term in removed]
    for before, after in (pair for pair in pairs if pair[0] != pair[1]):
        details = differences(*({"shape": term.shape, "fixed": spelled(term.fixed)} for term in (before, after)))
        is_moved = before.shape != after.shape and before.shape.partition("(")[0] == after.shape.partition("(")[0]
        names = f"{variable} is {before.name}", f"{variable} is {after.name}"
        changes += edited("term", *names, details, "moved" if is_moved else "changed")
    return changes + [Change("term", "added", f"{variable} is {term.name}", text=term.shape) for term in added]


def _definition(variable: _Variable) -> Hashable:
    return frozenset(variable.facts.items()), frozenset(variable.terms)


def _definition_without_names(variable: _Variable) -> Hashable:
    return frozenset(variable.facts.items()), tuple(sorted(term.shape for term in variable.terms))


def _pair_unique(
    old: list[_Variable], new: list[_Variable], key_of: Callable[[_Variable], Hashable]
) -> Pairing[_Variable]:
    counts = Counter(map(key_of, old + new))
    return pair_up(old, new, lambda variable: key if counts[key := key_of(variable)] == 2 else None)


def _variable_changes(kind: str, old: list[_Variable], new: list[_Variable]) -> tuple[list[Change], dict[str, str]]:
    pairs, removed, added = pair_up(old, new, lambda one: one.name, lambda one: one.column)
    # Under a new name and column, a variable is known by its definition, if no other candidate has the same.
    for definition in (_definition, _definition_without_names):
        alike, removed, added = _pair_unique(removed, added, definition)
        pairs += alike
    changes = [Change(kind, "dropped", variable.name) for variable in removed]
    for before, after in pairs:
        details = differences({"column": before.column, **before.facts}, {"column": after.column, **after.facts})
        if before.is_used != after.is_used:
            details += (Detail("read by rules", spelled(before.is_used), spelled(after.is_used)),)
        changes += edited(kind, before.name, after.name, details)
        changes += _term_changes(after.name, before.terms, after.terms)
    for variable in added:
        changes.append(Change(kind, "added", variable.name, differences({}, variable.facts)))
        changes += _term_changes(variable.name, [], variable.terms)
    return changes, {before.name: after.name for before, after in pairs}


def variable_changes(old: Model, new: Model) -> tuple[list[Change], dict[str, str]]:
    """The changes, and the new name of each variable that both models have."""
    inputs = (_described(m.inputs, m.input_terms, (m.used_inputs | m.is_recipe).tolist()) for m in (old, new))
    outputs = (_described(m.outputs, m.output_terms, [True] * len(m.outputs)) for m in (old, new))
    of_inputs, input_names = _variable_changes("input", *inputs)
    of_outputs, output_names = _variable_changes("output", *outputs)
    return of_inputs + of_outputs, input_names | output_names


def with_names(model: Model, names: dict[str, str]) -> Model:
    """The model with its variables and views renamed, so that a rename does not show as a change to every rule."""
    inputs = tuple(one._replace(name=names.get(one.name, one.name)) for one in model.inputs)
    outputs = tuple(one._replace(name=names.get(one.name, one.name)) for one in model.outputs)
    groups = tuple(one._replace(name=names.get(one.name, one.name)) for one in model.groups)
    return replace(model, inputs=inputs, outputs=outputs, groups=groups)


def _views(model: Model) -> dict[str, Facts]:
    views: dict[str, Facts] = {}
    for view in model.views:
        names = [model.inputs[member].name for member in view.members.tolist()]
        slopes = [0.0] * len(names) if view.slopes is None else view.slopes.tolist()
        members = {
            f"input {name}": f"slope {spelled(slope)}" if slope else "member"
            for name, slope in zip(names, slopes, strict=True)
        }
        views[view.name] = {"weight": spelled(1.0 if view.weight is None else view.weight)} | members
    return views


def view_changes(old: Model, new: Model) -> tuple[list[Change], dict[str, str]]:
    """The changes, and the new name of each view that both have. A plain group is only a way of writing."""
    pairs, removed, added = pair_up(
        list(_views(old).items()), list(_views(new).items()), lambda view: view[0], lambda view: frozenset(view[1])
    )
    changes = by_name("view", dict(removed), dict(added))
    for (old_name, before), (name, after) in pairs:
        changes += edited("view", old_name, name, differences(before, after))
    return changes, {before[0]: after[0] for before, after in pairs}
