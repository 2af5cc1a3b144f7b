"""The `merge_terms` and `merge_rules` steps. Two things are alike if their degrees are close on every row."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.backend.probing import Probe
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.editing import keep_input_terms, keep_rules
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import Block, Equals, Formula, Rule, renumbered, terms_in
from fuzzydsl.model.terms import CATEGORY
from fuzzydsl.training.compact.evidence import evidence
from fuzzydsl.training.compact.grown_terms import flag_grown_terms, remove_unused_grown_terms
from fuzzydsl.training.compact.votes import votes_of, voting
from fuzzydsl.training.coverage.baseline import filter_safe_edits, get_datasets
from fuzzydsl.training.monotone.demands import demands_of
from fuzzydsl.training.monotone.trends import condition_trend, term_trend
from fuzzydsl.training.run import Run

_ROWS = 1000
_TERMS_AT_ONCE = 2000


def _alike(degrees: Floats, may_go: Flags, within: float) -> Iterator[tuple[int, int]]:
    """Each column that may go, with the nearest earlier one that stays, if that is near enough."""
    staying: list[int] = []
    means, peaks = degrees.mean(0), degrees.max(0)
    for column in range(degrees.shape[1]):
        # Relative to the peak, or any two things that hardly ever hold would be alike.
        reach = within * peaks[column]
        near = np.array(staying, np.intp)[np.abs(means[staying] - means[column]) <= reach]
        distances = np.abs(degrees[:, near] - degrees[:, [column]]).max(0)
        if may_go[column] and reach and distances.min(initial=np.inf) <= reach:
            yield column, int(near[distances.argmin()])
        else:
            staying.append(column)


def _by_input(model: Model, ids: Ints, rows: Floats) -> Iterator[tuple[Ints, Floats]]:
    """The terms on each input that has several, with their degrees."""
    variables = model.input_terms.variables
    ids = ids[np.argsort(variables[ids], kind="stable")]
    groups = [group for group in np.split(ids, np.flatnonzero(np.diff(variables[ids])) + 1) if len(group) > 1]
    step = max(_TERMS_AT_ONCE // max(map(len, groups), default=1), 1)
    for chunk in (groups[start : start + step] for start in range(0, len(groups), step)):
        degrees = Probe.of_terms(model, np.concatenate(chunk)).degrees(rows)
        yield from zip(
            chunk, np.split(degrees, np.cumsum([len(group) for group in chunk[:-1]], dtype=int), 1), strict=True
        )


def _filter_merges[T](model: Model, run: Run, merges: list[T], apply_merges: Callable[[list[T]], Model]) -> list[T]:
    safe = filter_safe_edits(model, get_datasets(run), merges, apply_merges)
    if skipped := len(merges) - len(safe):
        run.note(f"skipped {skipped} of {len(merges)} merges, which would leave inputs on which no rule fires")
    return safe


def _apply_term_merges(model: Model, merges: list[tuple[int, int]]) -> Model:
    """Each merge is a term and the term that replaces it."""
    new_ids = np.arange(len(model.input_terms))
    for removed, kept in merges:
        new_ids[removed] = kept
    model = model.map_rules(lambda _, rule: rule._replace(condition=renumbered(rule.condition, new_ids)))
    return keep_input_terms(model, np.unique(new_ids))


def merge_terms(model: Model, options: Choice, run: Run) -> Model:
    terms, is_held = model.input_terms, model.held_terms()
    uses = np.bincount(model.condition_terms, minlength=len(terms))
    # The term that stays is a fixed one, else the author's, else the one that more rules use.
    ids = np.lexsort((-uses, flag_grown_terms(terms) | ~terms.named, ~is_held))
    ids = ids[((uses > 0) & ~terms.have_shape(CATEGORY) & ~terms.are_complex)[ids]]
    required, merges = {demand.variable for demand in demands_of(model)}, []
    for own, degrees in _by_input(model, ids, evidence(model, run, _ROWS).rows):
        for gone, kept in (own[list(pair)].tolist() for pair in _alike(degrees, ~is_held[own], options["within"])):
            if terms.variables[gone] not in required or term_trend(model, gone) == term_trend(model, kept):
                merges.append((gone, kept))
    if not (merges := _filter_merges(model, run, merges, partial(_apply_term_merges, model))):
        return model
    run.note(f"merged {len(merges)} of {len(ids)} terms into others")
    return remove_unused_grown_terms(_apply_term_merges(model, merges))


def _blended(first: Formula | None, second: Formula | None, shares: Floats) -> Formula | None:
    """The sum of two formulas, each times its share, about the origins of the first."""
    if not (parts := [(formula, share) for formula, share in zip((first, second), shares, strict=True) if formula]):
        return None
    inputs, origins, categories = (
        np.concatenate([getattr(formula, name) for formula, _ in parts]) for name in ("inputs", "origins", "categories")
    )
    coefficients = np.concatenate([formula.coefficients * share for formula, share in parts])
    _, firsts, places = np.unique(np.column_stack([inputs, categories]), axis=0, return_index=True, return_inverse=True)
    bias = sum(formula.bias * share for formula, share in parts) + coefficients @ (origins[firsts][places] - origins)
    summed = np.bincount(places, coefficients, len(firsts)).astype(float)
    return Formula(float(bias), inputs[firsts], summed, origins[firsts], categories[firsts])


def _joined(model: Model, block: Block, first: Rule, second: Rule) -> Rule | None:
    """One rule that does the work of two with the same truth, if there is such a rule."""
    weights = np.array([1.0 if rule.weight is None else rule.weight for rule in (first, second)])
    outputs = [conclusion.output for conclusion in first.conclusions]
    if outputs != [one.output for one in second.conclusions] or any(r.attention or r.norm for r in (first, second)):
        return None
    votes, more = votes_of(model, first), votes_of(model, second)
    if block.kind == "vote" and votes is not None and more is not None:
        return voting(model, first, outputs[0], votes + more)
    pairs = list(zip(first.conclusions, second.conclusions, strict=True))
    if all(not isinstance(one, Equals) and one == other for one, other in pairs):
        if not block.concludes_sets:
            return first._replace(weight=float(weights.sum()))
        is_absorbed = block.kind == "mamdani" and block.method["aggregate"].name == "max"
        return first._replace(weight=(first, second)[weights.argmax()].weight) if is_absorbed else None
    shares = weights if block.kind == "vote" else weights / (weights.sum() or 1)
    conclusions = []
    for one, other in pairs:
        if not isinstance(one, Equals) or not isinstance(other, Equals):
            return None
        formulas = zip(one.formulas, other.formulas, strict=True)
        conclusions.append(Equals(one.output, tuple(_blended(*pair, shares) for pair in formulas)))
    return first._replace(conclusions=tuple(conclusions), weight=None if block.kind == "vote" else float(weights.sum()))


def _find_rule_merges(model: Model, block: Block, rows: Floats, within: float) -> Iterator[tuple[int, int]]:
    """Indices in the block of a rule to remove and of the rule that absorbs it, which is the shorter."""
    free = [n for n, rule in enumerate(block.rules) if not rule.fixed and len(terms_in(rule.condition))]
    free.sort(key=lambda number: len(terms_in(block.rules[number].condition)))
    if len(free) < 2 or block.kind == "complex_mamdani":
        return
    truth = Probe(model, (block.rules[number].condition for number in free), block.method).degrees(rows)
    required = [demand.variable for demand in demands_of(model)]
    for gone, kept in ((free[a], free[b]) for a, b in _alike(truth, np.ones(len(free), bool), within)):
        pair = block.rules[kept], block.rules[gone]
        trends = [[condition_trend(model, rule.condition, block.method, one) for one in required] for rule in pair]
        if trends[0] == trends[1] and _joined(model, block, *pair):
            yield gone, kept


def _apply_rule_merges(model: Model, merges: list[tuple[int, int]]) -> Model:
    """Each merge is the index of a rule and that of the rule that absorbs it."""
    blocks, rules = [block for block, _ in model.rules_with_blocks()], list(model.rules)
    is_kept = np.ones(len(rules), bool)
    for removed, kept in merges:
        if rule := _joined(model, blocks[kept], rules[kept], rules[removed]):
            rules[kept], is_kept[removed] = rule, False
    return keep_rules(model.map_rules(lambda index, _: rules[index]), is_kept)


def merge_rules(model: Model, options: Choice, run: Run) -> Model:
    rows, first, merges = evidence(model, run, _ROWS).rows, 0, []
    for block in model.blocks:
        merges += [(first + a, first + b) for a, b in _find_rule_merges(model, block, rows, options["within"])]
        first += len(block.rules)
    if not (merges := _filter_merges(model, run, merges, partial(_apply_rule_merges, model))):
        return model
    merged = _apply_rule_merges(model, merges)
    run.note(f"merged {len(model.rules) - len(merged.rules)} of {len(model.rules)} rules into others")
    return remove_unused_grown_terms(merged)
