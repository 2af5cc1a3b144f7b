"""The `prune_conditions` step."""

from collections.abc import Sequence

import numpy as np

from fuzzydsl.arrays import Flags
from fuzzydsl.errors import TrainingError
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.editing import keep_rules
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import AllOf, renumbered, terms_in
from fuzzydsl.training.compact.ablation import Ablation
from fuzzydsl.training.compact.evidence import evidence, require_rules
from fuzzydsl.training.compact.growing import budget_of
from fuzzydsl.training.compact.grown_terms import remove_unused_grown_terms
from fuzzydsl.training.compact.switching import iterate_condition_importances, separate_terms, switch_conditions
from fuzzydsl.training.compact.votes import base_of, votes_of, with_base_moved
from fuzzydsl.training.coverage.baseline import CoverageBaseline, can_lose_coverage, get_datasets
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.run import Run


def _remove_conditions(model: Model, is_removed: Flags) -> Model:
    ids, rules = np.where(is_removed, -1, model.condition_terms), separate_terms(model).rules
    new = model.map_rules(lambda n, rule: rule._replace(condition=renumbered(rules[n].condition, ids)))
    pairs = zip(model.rules, new.rules, strict=True)
    is_emptied = np.array([len(terms_in(old.condition)) > len(terms_in(now.condition)) == 0 for old, now in pairs])
    kept = keep_rules(new, ~is_emptied)
    for rule in (new.rules[number] for number in np.flatnonzero(is_emptied).tolist()):
        if (votes := votes_of(new, rule)) is not None:
            kept = with_base_moved(kept, rule.conclusions[0].output, votes)
    return kept


def _get_min_sizes(model: Model) -> list[int]:
    """The conditions that each rule must keep. Its last may go only if it can then be added to an `otherwise`."""
    has_base = [base_of(model, output) is not None for output in range(len(model.outputs))]
    return [
        len(terms_in(rule.condition))
        if rule.fixed
        else int(not (has_base[rule.conclusions[0].output] and votes_of(model, rule) is not None))
        for rule in model.rules
    ]


def _prune_once(model: Model, data: Dataset, covered: Sequence[Dataset], cost: float, excess: int) -> Model:
    sizes = np.array([len(terms_in(rule.condition)) for rule in model.rules])
    rule_of, max_removals = np.repeat(np.arange(len(sizes)), sizes), sizes - _get_min_sizes(model)
    if not (is_candidate := max_removals[rule_of] > 0).any():
        return model
    baseline = CoverageBaseline(model, *covered) if can_lose_coverage(model) else None

    def can_remove(is_removed: Flags, condition: int) -> bool:
        rule = rule_of[condition]
        if is_removed[rule_of == rule].sum() >= max_removals[rule]:
            return False
        # Removing an operand of `and` never stops a rule from firing.
        if baseline is None or isinstance(model.rules[rule].condition, AllOf):
            return True
        return baseline.is_preserved_by(_remove_conditions(model, is_removed | (np.arange(len(rule_of)) == condition)))

    ablation = Ablation(model, switch_conditions(model, data.rows), data)
    increases = ablation.rank(is_candidate, iterate_condition_importances(model, data.rows))
    is_removed = ablation.select_removals(increases, cost, excess, can_remove)
    return ablation.shift_bases(_remove_conditions(model, is_removed), is_removed) if is_removed.any() else model


def prune_conditions(model: Model, options: Choice, run: Run) -> Model:
    require_rules(model, "prune_conditions")
    before = len(model.condition_terms)
    budget = before if options["most"] is None else budget_of(model, options["most"])
    data, covered, cost = evidence(model, run, options["rows"]), get_datasets(run), options["cost"]
    while (pruned := _prune_once(model, data, covered, cost, len(model.condition_terms) - budget)) is not model:
        model = pruned
    if (left := len(model.condition_terms)) > budget:
        if left > sum(np.minimum(_get_min_sizes(model), [len(terms_in(rule.condition)) for rule in model.rules])):
            reason = "removing any of them would leave inputs on which no rule fires; raise the budget"
        else:
            reason = "these rules need one each; raise the budget, or use prune_rules first"
        raise TrainingError(f"{left} conditions are left and the budget is {budget}, but {reason}")
    if left == before:
        return model
    run.note(f"pruned {before - left} of {before} conditions")
    return remove_unused_grown_terms(model)
