"""Steps that remove inputs and rules."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

import numpy as np

from fuzzydsl.arrays import Flags, Floats
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.data.decoding import OutputDecoder
from fuzzydsl.errors import TrainingError, listing
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.editing import (
    inputs_for_expects,
    keep_inputs,
    keep_rules,
    protected_inputs,
    without_unused_terms,
)
from fuzzydsl.model.finishing import remove_unused_missing_terms
from fuzzydsl.model.frames import output_frames
from fuzzydsl.model.model import Model
from fuzzydsl.training.compact.elimination import eliminate_inputs, eliminate_rules, filter_removable_inputs
from fuzzydsl.training.compact.evidence import require_rules
from fuzzydsl.training.coverage.baseline import get_datasets
from fuzzydsl.training.coverage.required_rules import RequiredRules
from fuzzydsl.training.dataset import Dataset, encode_targets
from fuzzydsl.training.generation.empty_cells import compute_missing_scores
from fuzzydsl.training.run import Run
from fuzzydsl.training.steps.least_squares import NothingFiresError, has_formulas, solve_formulas

# A larger candidate must bring the error down to this share of the least so far.
_EARNED = 0.95


def _openness(model: Model, on: str) -> Floats:
    values = getattr(model.gates, f"{on}_open", None)
    if values is None:
        raise TrainingError(
            f"there are no gates on {on} for zeta to apply to; remove zeta to prune by the loss, "
            f"or put fit(gate = {on}) before this step, with no rebuild between"
        )
    sizes: Floats = np.abs(values)
    return sizes


def _count_open(sizes: Floats, zeta: float) -> int:
    high, low = sizes.max(), sizes.min()
    return len(sizes) if zeta == 1 or high == low else int((sizes > high - zeta * (high - low)).sum())


def _survivors(
    sizes: Floats, is_protected: Flags, zeta: float, keep: int | None, least: int, most: int | None
) -> Flags:
    """The protected, and the others whose gates are most open."""
    free = np.flatnonzero(~is_protected)
    is_kept = is_protected.copy()
    if not len(free):
        return is_kept
    count = keep or max(_count_open(sizes[free], zeta), least)
    is_kept[free[np.argsort(-sizes[free], kind="stable")[: min(count, most or count)]]] = True
    return is_kept


def _kept_inputs(
    model: Model, run: Run, zeta: float, keep: int | None = None, least: int | None = None, most: int | None = None
) -> Flags:
    sizes = _openness(model, "features")
    # An input that its gate does not act on has shown nothing either way.
    is_gated = np.zeros(len(sizes), bool)
    if model.gates and model.gates.features_in == "conditions":
        terms = model.input_terms
        is_gated[terms.variables[terms.have_shape("gaussian", "deformable")]] = True
        # Nor does a gate on the degrees of values show the effect of an empty cell.
        is_gated &= compute_missing_scores(model, run.data.for_model(model)) == 0
    else:
        for formula in (formula for rule in model.rules for formula in rule.formulas()):
            is_gated[formula.inputs] = True
    is_protected = protected_inputs(model) | ~is_gated
    return inputs_for_expects(model, _survivors(sizes, is_protected, zeta, keep, least or 1, most))


def _with_every_output(model: Model, is_kept: Flags, merits: Floats) -> Flags:
    for output in range(len(model.outputs)):
        numbers = np.array([concluding.number for concluding in model.concluding_on(output)])
        if not is_kept[numbers].any():
            is_kept[numbers[merits[numbers].argmax()]] = True
    return is_kept


def _kept_rules(
    model: Model, zeta: float, keep: int | None = None, least: int | None = None, most: int | None = None
) -> Flags:
    sizes, is_fixed = _openness(model, "rules"), np.array([rule.fixed for rule in model.rules])
    least = least or max(output.width for output in model.outputs)
    return _with_every_output(model, _survivors(sizes, is_fixed, zeta, keep, least, most), sizes)


def _limits(options: Choice) -> list[int | None]:
    return [options[name] for name in ("keep", "least", "most")]


def _uses_gates(model: Model, options: Choice, on: str) -> bool:
    return "zeta" in options.given or getattr(model.gates, f"{on}_open", None) is not None


def _get_count_range(options: Choice, default_least: int, total: int) -> tuple[int, int]:
    """The fewest and the most parts to keep without gates."""
    keep, least, most = _limits(options)
    max_count = min(keep or total, most or total)
    return min(keep or least or default_least, max_count), max_count


def _add_required_inputs(model: Model, is_kept: Flags, run: Run) -> Flags:
    removed = np.flatnonzero(~is_kept)
    removed = removed[np.argsort(_openness(model, "features")[removed], kind="stable")]
    return ~np.isin(np.arange(len(is_kept)), filter_removable_inputs(model, run, removed.tolist()))


def _note_required(run: Run, count: int, noun: str) -> None:
    if count > 0:
        run.note(f"kept {count} more {noun} than requested, since without them no rule would fire on some inputs")


def prune_features(model: Model, options: Choice, run: Run) -> Model:
    require_rules(model, "prune_features")
    if _uses_gates(model, options, "features"):
        is_selected = _kept_inputs(model, run, options["zeta"], *_limits(options))
        pruned = keep_inputs(model, np.flatnonzero(_add_required_inputs(model, is_selected, run)))
        _note_required(run, len(pruned.inputs) - int(is_selected.sum()), "inputs")
    else:
        min_count, max_count = _get_count_range(options, 1, len(model.inputs))
        pruned = eliminate_inputs(model, run, min_count, max_count)
        _note_required(run, int((~protected_inputs(pruned)).sum()) - max_count, "inputs")
    names = listing(variable.name for variable in pruned.inputs)
    run.note(f"kept {len(pruned.inputs)} of {len(model.inputs)} inputs: {names}")
    return pruned


def _finish_rule_pruning(model: Model, pruned: Model, required_count: int, run: Run) -> Model:
    _note_required(run, required_count, "rules")
    run.note(f"kept {len(pruned.rules)} of {len(model.rules)} rules")
    return without_unused_terms(remove_unused_missing_terms(pruned))


def _keep_selected_rules(model: Model, is_selected: Flags, merits: Floats, run: Run) -> Model:
    is_kept = is_selected
    if not is_selected.all():
        is_kept = RequiredRules(model, *get_datasets(run)).add_required(is_selected, merits)
    return _finish_rule_pruning(model, keep_rules(model, is_kept), int((is_kept & ~is_selected).sum()), run)


def prune_rules(model: Model, options: Choice, run: Run) -> Model:
    require_rules(model, "prune_rules")
    if _uses_gates(model, options, "rules"):
        is_selected = _kept_rules(model, options["zeta"], *_limits(options))
        return _keep_selected_rules(model, is_selected, _openness(model, "rules"), run)
    min_count, max_count = _get_count_range(options, max(output.width for output in model.outputs), len(model.rules))
    pruned = eliminate_rules(model, run, min_count, max_count)
    return _finish_rule_pruning(model, pruned, sum(not rule.fixed for rule in pruned.rules) - max_count, run)


def _compute_row_errors(model: Model, data: Dataset) -> Floats:
    """Rows × outputs of squared errors of the probabilities or the scaled numbers, and NaN where there is no value.

    Unlike accuracy, these rarely tie on few rows.
    """
    data = data.for_model(model)
    scores, scales, columns = Predictor(model)(data.rows, data.has_missing), output_frames(model).scales, []
    for number, output in enumerate(model.outputs):
        decoder, targets = OutputDecoder(model, number), encode_targets(model, number, data)
        if output.categories:
            errors = decoder.probabilities(scores) - targets
        else:
            errors = (decoder.scores(scores) - targets) / (output.deviation or scales[number])
        columns.append(np.where(np.isnan(targets), 0, errors**2).sum(1))
    return np.column_stack(columns)


def _average_errors(row_errors: Floats, weights: Floats | None) -> Floats:
    """The mean error of each candidate, from candidates × rows × outputs.

    A row that a candidate leaves unfired counts with the worst error that any candidate has there, and at least 1.
    """
    worst = np.fmax.reduce(row_errors, axis=0, initial=1.0)
    means: Floats = np.average(np.where(np.isnan(row_errors), worst, row_errors).sum(2), axis=1, weights=weights)
    return means


def _smallest_first(choices: list[Flags], count: int) -> list[Flags]:
    """The distinct choices. With none, all `count` are kept."""
    distinct = {flags.tobytes(): flags for flags in choices}
    return sorted(distinct.values(), key=np.count_nonzero) or [np.ones(count, bool)]


def _candidates(model: Model, options: Choice, run: Run) -> Iterator[Model]:
    """The pruned models, each with the inputs and rules that coverage requires."""
    if model.gates is None:
        raise TrainingError("there are no gates to prune by; put fit(gate = ...) before this step")
    inputs, rules = [], []
    if model.gates.features is not None:
        least, most = options["least_features"], options["most_features"]
        inputs = [_kept_inputs(model, run, zeta, least=least, most=most) for zeta in options["features"]]
        inputs = [_add_required_inputs(model, is_kept, run) for is_kept in inputs]
    if model.gates.rules is not None:
        rules = [_kept_rules(model, zeta, most=options["most_rules"]) for zeta in options["rules"]]
    for kept_inputs in _smallest_first(inputs, len(model.inputs)):
        narrowed, completed = keep_inputs(model, np.flatnonzero(kept_inputs)), rules
        if rules:
            required = RequiredRules(narrowed, *get_datasets(run))
            completed = [required.add_required(is_kept, _openness(model, "rules")) for is_kept in rules]
        for kept_rules in _smallest_first(completed, len(model.rules)):
            yield without_unused_terms(remove_unused_missing_terms(keep_rules(narrowed, kept_rules)))


def search_pruning(model: Model, options: Choice, run: Run) -> Model:
    learning, held_out = run.split(run.held_out_share)
    scored_rows, candidates = held_out or learning, list(_candidates(model, options, run))
    refits = options["refit"] and has_formulas(model)
    solved, row_errors = [], []
    for candidate in candidates:
        with suppress(NothingFiresError):
            row_errors.append(
                _compute_row_errors(solve_formulas(candidate, learning) if refits else candidate, scored_rows)
            )
            solved.append(candidate)
    best, least_error = model, math.inf
    for candidate, error in zip(
        solved, _average_errors(np.array(row_errors), scored_rows.weights) if solved else (), strict=True
    ):
        if error < least_error * _EARNED:
            best, least_error = candidate, error
    if options["most_rules"] and model.gates and model.gates.rules is not None:
        _note_required(run, sum(not rule.fixed for rule in best.rules) - options["most_rules"], "rules")
    run.note(
        f"kept {len(best.inputs)} of {len(model.inputs)} inputs and {len(best.rules)} of {len(model.rules)} rules, "
        f"the best of {len(candidates)} on held-out rows"
    )
    return solve_formulas(best, run.data) if refits else best


def _compute_midranks(values: Floats, weights: Floats) -> Floats:
    """In each column, the weight of the rows below each value plus half the weight of those equal to it."""
    from scipy.stats import rankdata

    if (weights == 1).all():
        return np.asarray(rankdata(values, axis=0) - 0.5)
    cumulative = np.pad(weights[values.argsort(0)].cumsum(0), ((1, 0), (0, 0)))
    below, through = (rankdata(values, method, axis=0).astype(np.intp) for method in ("min", "max"))
    midranks: Floats = (np.take_along_axis(cumulative, below - 1, 0) + np.take_along_axis(cumulative, through, 0)) / 2
    return midranks


def _separations(shares: Floats, targets: Floats, weights: Floats, is_class: bool) -> Floats:
    """For each rule, the largest weighted Mann–Whitney z between two classes. Numbers are split at their median."""
    is_labelled = ~np.isnan(targets)
    shares, groups, weights = shares[is_labelled], targets[is_labelled], weights[is_labelled]
    if not is_class and len(groups):
        groups = (groups > np.quantile(groups, 0.5, weights=weights, method="inverted_cdf")).astype(float)
    best = np.zeros(shares.shape[1])
    for first, second in combinations(np.unique(groups), 2):
        is_pair, is_first = (groups == first) | (groups == second), groups == first
        size, other_size = weights[is_first].sum(), weights[groups == second].sum()
        u = (weights * is_first)[is_pair] @ _compute_midranks(shares[is_pair], weights[is_pair]) - size**2 / 2
        pairs = size * other_size
        best = np.maximum(best, np.abs(u - pairs / 2) / math.sqrt(pairs * (size + other_size + 1) / 12))
    return best


def select_rules(model: Model, options: Choice, run: Run) -> Model:
    if max(options["peak"], options["separation"]) >= 1:
        return _finish_rule_pruning(model, model, 0, run)
    data = run.data.for_model(model)
    weights = np.ones(len(data)) if data.weights is None else data.weights / data.weights.mean()
    numbers = np.array([concluding.number for concluding in model.concluding_on(0)])
    shares = Predictor(model)(data.rows, data.has_missing, "weights 0")
    merits, is_kept = np.zeros(len(model.rules)), np.ones(len(model.rules), bool)
    # A row below the mean weight counts in proportion, so that a weight near 0 acts like a removed row.
    merits[numbers] = (shares * weights.clip(max=1)[:, None]).max(0)
    is_kept[numbers] = [model.rules[number].fixed for number in numbers]
    separations = _separations(shares, data.targets[:, 0], weights, bool(model.outputs[0].categories))
    for merit, share in ((merits[numbers], options["peak"]), (separations, options["separation"])):
        is_kept[numbers[np.argsort(-merit, kind="stable")[: math.ceil(share * len(numbers))]]] = True
    return _keep_selected_rules(model, _with_every_output(model, is_kept, merits), merits, run)
