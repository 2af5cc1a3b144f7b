"""What changed in meaning between two specs, whatever their layout."""

from dataclasses import replace

from fuzzydsl.model.model import Model
from fuzzydsl.model.record import is_edited, remove_scores
from fuzzydsl.review.diff.changes import Change, Facts, by_name, differences, edited, pair_up
from fuzzydsl.review.diff.overrides import get_override_changes
from fuzzydsl.review.diff.rules import rule_changes
from fuzzydsl.review.diff.spelling import facts, options_of, spelled
from fuzzydsl.review.diff.variables import variable_changes, variable_facts, view_changes, with_names
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.formatter import one_line

__all__ = ["Change", "compare"]


def _check_with_names(check: tree.Expect | tree.Require, names: dict[str, str]) -> tree.Expect | tree.Require:
    def renamed(word: tree.Word) -> tree.Word:
        return tree.Word(names.get(word.text, word.text))

    if isinstance(check, tree.Require):
        return replace(check, output=renamed(check.output), variable=renamed(check.variable))
    givens = [replace(given, name=given.name and renamed(given.name)) for given in check.givens]
    return replace(check, givens=givens, claims=[replace(claim, name=renamed(claim.name)) for claim in check.claims])


def _check_meaning(check: tree.Expect | tree.Require) -> object:
    if isinstance(check, tree.Require):
        return check.output.text, spelled(check.label), check.direction, check.variable.text
    givens = frozenset((spelled(given.name), spelled(given.value)) for given in check.givens)
    return givens, frozenset((c.name.text, c.relation, spelled(c.value), spelled(c.tolerance)) for c in check.claims)


def _check_changes(old: Model, new: Model, names: dict[str, str]) -> list[Change]:
    _, removed, added = pair_up([_check_with_names(check, names) for check in old.checks], new.checks, _check_meaning)
    lines = {"removed": removed, "added": added}
    return [Change("check", action, "", text=one_line(check)) for action in lines for check in lines[action]]


def _selections(model: Model) -> dict[str, Facts]:
    selections: dict[str, Facts] = {}
    for wildcard in model.plan.wildcards:
        line = wildcard.source
        own = facts({"columns": wildcard.selection, "weight": wildcard.weight}) | variable_facts(wildcard.template)
        selections[f"{line.keyword} {spelled(line.name or wildcard.selection)}"] = own
    return selections


def _phases(model: Model) -> dict[str, Facts]:
    phases: dict[str, Facts] = {}
    for phase in model.plan.phases:
        own = {"steps": ", ".join(step.name for step in phase.steps)}
        names = [step.name for step in phase.steps]
        for place, step in enumerate(phase.steps):
            earlier = names[:place].count(step.name)
            label = f"{step.name} {earlier + 1}" if earlier else step.name
            own |= {f"{label}, {option}": text for option, text in options_of(step).items()}
        phases[phase.name] = own
    return phases


def _recipe(model: Model) -> Facts:
    plan = model.plan
    own = {f"param {name}": value for name, value in plan.params.items()}
    return facts(own | {"ignore": sorted(plan.ignored) or None, "phases": [p.name for p in plan.phases] or None})


def _record(model: Model) -> Facts:
    options = model.trained.options if model.trained else []
    return facts({option.name.text: option.value for option in options if option.name})


def _get_record_changes(old: Model, new: Model) -> list[Change]:
    """The scores in the record of an edited model are not that model's, so they are omitted."""
    if _record(old) == _record(new):
        return []
    records = (_record(remove_scores(model) if is_edited(model) else model) for model in (old, new))
    return edited("record", "", "", differences(*records))


def _get_model_facts(model: Model, other: Model) -> Facts:
    """The name of `model`, and the order of the variables that `other` also has: arrays and exports go by position."""
    shared_names = {variable.name for variables in (other.inputs, other.outputs) for variable in variables}
    orders = {
        f"order of {kind}": [variable.name for variable in variables if variable.name in shared_names]
        for kind, variables in (("inputs", model.inputs), ("outputs", model.outputs))
    }
    return facts({"name": model.name, **orders})


def compare(old: Model, new: Model, most_details: int | None = None) -> list[Change]:
    """The changes that lead from `old` to `new`. Either may be a recipe. A rule lists at most so many details."""
    of_variables, names = variable_changes(old, new)
    renamed = with_names(old, names)
    of_views, view_names = view_changes(renamed, new)
    return [
        *edited("model", "", "", differences(_get_model_facts(renamed, new), _get_model_facts(new, renamed))),
        *of_variables,
        *by_name("selection", _selections(old), _selections(new)),
        *of_views,
        *rule_changes(with_names(renamed, view_names), new, most_details),
        *get_override_changes(renamed, new, most_details),
        *_check_changes(old, new, names),
        *edited("recipe", "", "", differences(_recipe(old), _recipe(new))),
        *by_name("phase", _phases(old), _phases(new)),
        *_get_record_changes(old, new),
    ]
