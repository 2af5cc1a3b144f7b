"""Rewrites the terms and rules of singleton outputs, which tools aggregate by rule, by term or by value."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from fuzzydsl.errors import listing
from fuzzydsl.formats.polylines import points_of
from fuzzydsl.formats.report import Report
from fuzzydsl.formats.system import (
    WEIGHTED_AVERAGE,
    Block,
    Shape,
    System,
    Term,
    Variable,
    conclusions_of,
    get_weight,
    junction,
    parts_of,
    words_of,
)
from fuzzydsl.syntax import tree

type Use = tuple[Block, tree.Rule, tree.Description]


def uses_by_term(system: System, output: Variable) -> dict[str, list[Use]]:
    uses: dict[str, list[Use]] = {}
    for block in system.blocks:
        for rule in block.rules:
            for conclusion in conclusions_of(rule):
                if conclusion.variable.text == output.name.text:
                    uses.setdefault(words_of(conclusion)[-1], []).append((block, rule, conclusion))
    return uses


def has_shared_terms(system: System, output: Variable) -> bool:
    return any(len(uses) > 1 for uses in uses_by_term(system, output).values())


def has_hedged_use(uses: dict[str, list[Use]]) -> bool:
    return any(len(conclusion.words) > 1 for term_uses in uses.values() for *_, conclusion in term_uses)


def _get_value_key(term: Term) -> Hashable:
    if isinstance(term.shape, Shape):
        return term.shape
    coefficients = frozenset((name, value) for name, value in term.shape.coefficients.items() if value)
    return (term.shape.bias, coefficients) if coefficients else Shape("singleton", (term.shape.bias,))


def find_equal_terms(system: System, output: Variable) -> dict[str, str]:
    """Maps the name of each concluded term to that of an earlier concluded term with the same value, if any."""
    uses, first_names = uses_by_term(system, output), dict[Hashable, str]()
    names = {
        term.name.text: first_names.setdefault(_get_value_key(term), term.name.text)
        for term in output.terms
        if term.name.text in uses
    }
    return {name: first_name for name, first_name in names.items() if name != first_name}


def unify_equal_terms(system: System, output: Variable) -> None:
    """Makes the rules that conclude one value name one term, so that aggregation by term is aggregation by value."""
    uses = uses_by_term(system, output)
    for name, first_name in find_equal_terms(system, output).items():
        for *_, conclusion in uses[name]:
            conclusion.words[-1] = tree.Word(first_name, span=conclusion.words[-1].span)


def _get_spike_height(term: Term) -> float:
    """Returns the degree of a term that is nonzero at a single point, and 0 for any other term."""
    if not isinstance(term.shape, Shape) or term.is_crisp:
        return 0.0
    if term.shape.name == "pi_shape":
        return float(len(set(term.shape.numbers)) == 1)
    points = points_of(term.shape)
    if not points or points[0] != points[-1] or points[0][1]:
        return 0.0
    return max(degree for _, degree in points)


def convert_zero_width_terms(system: System, output: Variable, report: Report) -> bool:
    """Converts `output`'s terms to singletons if all concluded terms have zero width, and returns whether it did."""
    name, uses = output.name.text, uses_by_term(system, output)
    spikes = [term for term in output.terms if term.name.text in uses and _get_spike_height(term)]
    if not spikes:
        return False
    if len(spikes) < len(uses):
        message = f"zero-width terms of '{name}' have no area, so they do not affect the spec's result"
        report.note(spikes[0].span, f"{message}: {listing(term.name.text for term in spikes)}")
        return False
    if has_hedged_use(uses) or any(_get_spike_height(term) != 1 for term in spikes):
        message = f"the terms of '{name}' have zero width, and a hedge or a height on such a term is not supported"
        report.refuse(spikes[0].span, message, "remove the hedge, or write the height as the rule's weight")
        return False
    report.note(spikes[0].span, f"the terms of '{name}' have zero width, so they are converted to singletons")
    if unused := [term.name.text for term in output.terms if _get_spike_height(term) != 1]:
        report.note(output.span, f"unused terms of '{name}' that are not singletons are left out: {listing(unused)}")
    output.terms = [
        replace(term, shape=Shape("singleton", term.shape.numbers[:1]))
        for term in output.terms
        if isinstance(term.shape, Shape) and _get_spike_height(term) == 1
    ]
    output.resolution = None
    output.defuzzify = WEIGHTED_AVERAGE if output.defuzzify == "centroid" else output.defuzzify
    return True


def merge_shared_terms(system: System, output: Variable) -> dict[str, list[Use]]:
    """Joins the rules that share a term with `or`, in place of `output.aggregate`. Returns those that it cannot."""
    unmerged = {
        name: uses
        for name, uses in uses_by_term(system, output).items()
        if len(uses) > 1 and not _merge(uses, output.aggregate)
    }
    for block in system.blocks:
        block.rules = [rule for rule in block.rules if rule.conclusions]
    return unmerged


def _merge(uses: Sequence[Use], aggregate: str) -> bool:
    """Moves the conclusions to one new rule, if `or` can stand for the aggregate, and says whether it can."""
    block, first, conclusion = uses[0]
    premises = [rule.premise for _, rule, _ in uses if not isinstance(rule.premise, str)]
    if len(premises) < len(uses):
        return False
    if any(other is not block or get_weight(rule) != get_weight(first) for other, rule, _ in uses):
        return False
    if block.operators.get("or") != aggregate and not (block.used("or") or any(map(_negates_group, block.rules))):
        block.operators["or"] = aggregate
    if block.operators.get("or") != aggregate or (get_weight(first) != 1 and aggregate != "max"):
        return False
    comments: list[str] = []
    for _, rule, own in uses:
        rule.conclusions = [other for other in rule.conclusions if other is not own]
        comments += () if rule.conclusions else rule.notes.above
    merged = tree.Rule(None, junction("or", premises), [conclusion], first.weight, span=first.span)
    block.rules.append(replace(merged, notes=tree.Notes(tuple(comments))))
    return True


def _negates_group(rule: tree.Rule) -> bool:
    return any(isinstance(part, tree.Negation) for part in parts_of(rule.premise))
