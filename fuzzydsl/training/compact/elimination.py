"""Backward elimination of whole rules and inputs by loss increase, for models that have no gates."""

from itertools import repeat

import numpy as np

from fuzzydsl.arrays import Flags
from fuzzydsl.errors import TrainingError
from fuzzydsl.model.editing import inputs_for_expects, keep_inputs, keep_rules, protected_inputs
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import AllOf
from fuzzydsl.training.compact.ablation import Ablation
from fuzzydsl.training.compact.evidence import evidence
from fuzzydsl.training.compact.switching import iterate_rule_importances, switch_inputs, switch_rules
from fuzzydsl.training.compact.votes import base_of
from fuzzydsl.training.coverage.baseline import filter_safe_edits, get_datasets
from fuzzydsl.training.coverage.required_rules import RequiredRules
from fuzzydsl.training.run import Run

# The log-likelihood that a rule or an input must gain to stay, and the size of the sample of rows.
_COST, _MAX_ROWS = 1.0, 5000


def _eliminate_rules_once(model: Model, run: Run, min_count: int, max_count: int) -> Model:
    is_candidate = np.array([not rule.fixed for rule in model.rules])
    free_count = int(is_candidate.sum())
    if free_count <= min_count:
        return model
    outputs = range(len(model.outputs))
    is_candidate[[base for output in outputs if (base := base_of(model, output)) is not None]] = False
    rules_of = [np.array([one.number for one in model.concluding_on(output)]) for output in outputs]
    required, data = RequiredRules(model, *get_datasets(run)), evidence(model, run, _MAX_ROWS)

    def can_remove(is_removed: Flags, rule: int) -> bool:
        is_kept = ~is_removed & (np.arange(len(is_removed)) != rule)
        is_enough = free_count - (~is_kept).sum() >= min_count and all(is_kept[own].any() for own in rules_of)
        return bool(is_enough) and required.covers_witnesses(is_kept)

    is_candidate &= [can_remove(np.zeros(len(model.rules), bool), rule) for rule in range(len(model.rules))]
    ablation = Ablation(model, switch_rules(model, data.rows), data)
    increases = ablation.rank(is_candidate, iterate_rule_importances(model, data.rows))
    while True:
        is_removed = ablation.select_removals(increases, _COST, free_count - max_count, can_remove)
        # Where the search finds a gap, it adds a witness that `can_remove` respects in the next iteration.
        if np.array_equal(required.add_required(~is_removed, increases), ~is_removed):
            return ablation.shift_bases(keep_rules(model, ~is_removed), is_removed) if is_removed.any() else model


def eliminate_rules(model: Model, run: Run, min_count: int, max_count: int) -> Model:
    """Keeps from `min_count` to `max_count` rules that are not fixed, or more where coverage requires them."""
    has_layer_norm = any(b.kind == "tsk" and b.method["normalise"].name == "layer_norm" for b in model.blocks)
    if model.views or has_layer_norm:
        raise TrainingError(
            "with views or a layer norm, prune_rules needs gates; put fit(gate = rules) before this step"
        )
    while (pruned := _eliminate_rules_once(model, run, min_count, max_count)) is not model:
        model = pruned
    return model


def filter_removable_inputs(model: Model, run: Run, inputs: list[int]) -> list[int]:
    """Those of `inputs` whose joint removal preserves coverage. Removing an operand of `and` always does."""
    if all(isinstance(rule.condition, AllOf) for rule in model.rules):
        return inputs
    indices = np.arange(len(model.inputs))
    return filter_safe_edits(
        model, get_datasets(run), inputs, lambda gone: keep_inputs(model, np.delete(indices, gone))
    )


def _eliminate_inputs_once(model: Model, run: Run, min_count: int, max_count: int) -> Model:
    is_candidate = ~protected_inputs(model)
    if (free_count := int(is_candidate.sum())) <= min_count:
        return model

    def can_remove(is_removed: Flags, index: int) -> bool:
        is_kept = ~is_removed & (np.arange(len(is_removed)) != index)
        removed = np.flatnonzero(~is_kept).tolist()
        return (
            free_count - len(removed) >= min_count
            and np.array_equal(inputs_for_expects(model, is_kept), is_kept)
            and filter_removable_inputs(model, run, removed) == removed
        )

    data = evidence(model, run, _MAX_ROWS)
    ablation = Ablation(model, switch_inputs(model, data.rows), data)
    increases = ablation.rank(is_candidate, repeat(np.ones(len(data)), len(model.inputs)))
    is_removed = ablation.select_removals(increases, _COST, free_count - max_count, can_remove)
    if not is_removed.any():
        return model
    return ablation.shift_bases(keep_inputs(model, np.flatnonzero(~is_removed)), is_removed)


def eliminate_inputs(model: Model, run: Run, min_count: int, max_count: int) -> Model:
    """Keeps from `min_count` to `max_count` inputs that are not protected, or more where coverage requires them."""
    while (pruned := _eliminate_inputs_once(model, run, min_count, max_count)) is not model:
        model = pruned
    return model
