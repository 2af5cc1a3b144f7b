"""The `shrink` step: cross-validation decides how far an overfitted model moves towards the trivial baseline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.data.decoding import OutputDecoder
from fuzzydsl.errors import FuzzyError
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Model
from fuzzydsl.training.compact.evidence import require_rules
from fuzzydsl.training.dataset import Dataset, balanced_folds, balanced_sample, encode_targets, scaled_inputs, split
from fuzzydsl.training.descent.feeding import compute_row_weights
from fuzzydsl.training.level_variance import compute_variance_ratio, encode_codes, iterate_targets
from fuzzydsl.training.rerun import rerun_steps
from fuzzydsl.training.ridge import Piece, solve_ridge
from fuzzydsl.training.run import Run, Step
from fuzzydsl.training.shrinking import SHRINK_FACTORS, compute_baseline, shrink_output

_MIN_ROW_COUNT = 10
# Indices into `SHRINK_FACTORS`.
_UNCHANGED, _BASELINE = 0, len(SHRINK_FACTORS) - 1
_LINEAR_SAMPLE_SIZE, _TRAINING_SAMPLE_SIZE = 300, 2000
# Where a linear model explains this share of the held-out variance, the data is not noisy.
_MIN_LINEAR_R2 = 0.5
# Below this variance ratio, level means from two rows each explain that share too.
_MAX_VARIANCE_RATIO = 0.5
# Fitting P numbers to N rows of noise explains about P / N of the variance. A search over inputs explains more.
_OPTIMISM_FACTOR = 4
# Overfitting of up to this share of the variance is not worth a cross-validation.
_NEGLIGIBLE_OPTIMISM = 0.04
# A factor must beat the reference by this many standard errors.
_SELECTION_Z_SCORE = 1
# The remaining folds are skipped once the unchanged model beats the baseline by this many standard errors.
_EARLY_EXIT_Z_SCORE = 3


def _compute_errors(model: Model, output: int, predicted: Floats, data: Dataset) -> Floats:
    """Each row's squared error. For classes it is the Brier score plus 1 for a wrong class. 0 with no label."""
    targets = encode_targets(model, output, data)
    errors = np.square(predicted - targets).sum(1)
    if model.outputs[output].categories:
        errors = errors / 2 + (predicted.argmax(1) != targets.argmax(1))
    row_errors: Floats = np.nan_to_num(errors) * (1.0 if data.weights is None else data.weights)
    return row_errors


def _weight_outputs(model: Model, run: Run) -> list[Dataset]:
    """For each output, the run's data with the row weights that the last `fit` used, its `class_weights` included."""
    class_weights = next((step["class_weights"] for step, _ in reversed(run.trail) if step.name == "fit"), "none")
    return [
        replace(run.data, weights=compute_row_weights(model, output, run.data, class_weights))
        for output in range(len(model.outputs))
    ]


class _RelativeLoss:
    """The loss of each output on each row, in units of the baseline's mean loss."""

    def __init__(self, model: Model, datasets: Sequence[Dataset]) -> None:
        self._datasets = datasets
        self._baselines = [compute_baseline(model, output, data)[None] for output, data in enumerate(self._datasets)]
        self._scales = [
            float(_compute_errors(model, output, baseline, data).mean()) or 1.0
            for output, (baseline, data) in enumerate(zip(self._baselines, self._datasets, strict=True))
        ]

    def compute(self, model: Model, indices: Ints) -> Floats:
        """Outputs × the rows at `indices`. A row on which no rule fires has the baseline's loss."""
        rows = self._datasets[0].take(indices).for_model(model)
        scores, losses = Predictor(model)(rows.rows, rows.has_missing), []
        for output, (baseline, data) in enumerate(zip(self._baselines, self._datasets, strict=True)):
            decoder = OutputDecoder(model, output)
            predicted = decoder.probabilities(scores) if decoder.output.categories else decoder.scores(scores)
            predicted = np.where(np.isnan(predicted), baseline, predicted)
            losses.append(_compute_errors(model, output, predicted, data.take(indices)) / self._scales[output])
        return np.array(losses)


def _sample_indices(data: Dataset, count: int, rng: np.random.Generator) -> Ints:
    return np.arange(len(data)) if len(data) <= count else balanced_sample(data, count, rng)


def _has_linear_signal(model: Model, data: Dataset, rng: np.random.Generator) -> bool:
    """Whether ridge regression on all inputs of `model` predicts every output well on held-out rows."""
    parts = split(data.take(_sample_indices(data, _LINEAR_SAMPLE_SIZE, rng)).for_model(model), 1 / 3, rng)
    inputs = np.split(scaled_inputs(model, np.vstack([part.rows for part in parts])), [len(parts[0])])
    training, test = (Piece(np.ones((len(values), 1)), values - inputs[0].mean(0)) for values in inputs)
    for output in range(len(model.outputs)):
        baseline = compute_baseline(model, output, parts[0])
        known, unknown = (np.nan_to_num(encode_targets(model, output, part) - baseline) for part in parts)
        (solution,) = solve_ridge([training], known, None)
        if np.square(unknown - test.times(solution)).sum() > (1 - _MIN_LINEAR_R2) * np.square(unknown).sum():
            return False
    return True


def _has_level_signal(model: Model, data: Dataset) -> bool:
    """Whether the levels of some input predict each output well. Folds would split small levels, and hide that."""
    data = data.for_model(model)
    columns = [encode_codes(data.rows[:, i], len(v.categories)) for i, v in enumerate(model.inputs) if v.categories]
    return all(
        any(compute_variance_ratio(codes[has_label], targets) < _MAX_VARIANCE_RATIO for codes in columns)
        for has_label, targets in iterate_targets(model, data)
    )


def _may_overfit(model: Model, run: Run, loss: _RelativeLoss) -> bool:
    """False where a check that trains no model shows that `model` beats the baseline, or cannot be much worse."""
    rng = np.random.default_rng([run.seed, 3])
    optimism = _OPTIMISM_FACTOR * (model.stats()["numbers"] + len(run.data.names)) / len(run.data)
    if optimism < _NEGLIGIBLE_OPTIMISM:
        return False
    # Solved formulas and rules copied from rows can interpolate, and so lose to the baseline despite a clear signal.
    can_interpolate = model.blocks[0].concludes_sets or any(step.name == "least_squares" for step, _ in run.trail)
    if not can_interpolate and (
        _has_linear_signal(run.trail[0][1], run.data, rng) or _has_level_signal(model, run.data)
    ):
        return False
    if optimism >= 1:
        return True
    training_losses = loss.compute(model, _sample_indices(run.data, _TRAINING_SAMPLE_SIZE, rng)).mean(1)
    return bool(optimism > 1 - training_losses.max())


def _shrink_outputs(model: Model, datasets: Sequence[Dataset], factors: Sequence[float]) -> Model:
    for output, (data, factor) in enumerate(zip(datasets, factors, strict=True)):
        model = shrink_output(model, output, data, factor)
    return model


def _iterate_fold_losses(
    run: Run, fold_count: int, datasets: Sequence[Dataset], loss: _RelativeLoss, steps: Mapping[str, Step]
) -> Iterator[Floats]:
    """For each fold, the held-out losses as outputs × `SHRINK_FACTORS` × rows."""
    for fold, held_out in enumerate(balanced_folds(run.data, fold_count, np.random.default_rng([run.seed, 4]))):
        try:
            model = rerun_steps(run, held_out, run.seed + fold, steps)[-1]
        except FuzzyError:
            # The other rows may be too few to train on, as when they lack a class. The other folds decide.
            continue
        training = [data.take(np.delete(np.arange(len(data)), held_out)) for data in datasets]
        candidates = (_shrink_outputs(model, training, [factor] * len(datasets)) for factor in SHRINK_FACTORS)
        yield np.stack([loss.compute(candidate, held_out) for candidate in candidates], axis=1)


def _is_significant(gains: Floats, z_score: float) -> Flags:
    """Whether the mean of `gains` over their last axis is above 0 by `z_score` standard errors."""
    flags: Flags = gains.mean(-1) > z_score * gains.std(-1) / np.sqrt(gains.shape[-1])
    return flags


def _beats_baseline(losses: Floats) -> bool:
    gains = losses[_BASELINE] - losses[_UNCHANGED]
    return len(gains) >= _MIN_ROW_COUNT and bool(_is_significant(gains, _EARLY_EXIT_Z_SCORE))


def _select_factor(losses: Floats, reference: int) -> int:
    """An index into `SHRINK_FACTORS`: the least loss among `reference` and the factors that significantly beat it."""
    if _beats_baseline(losses):
        return _UNCHANGED
    gains = losses[reference] - losses
    # One adverse pseudo-observation keeps a gain on very few rows, and no loss on any, from passing as significant.
    is_eligible = _is_significant(np.hstack([gains, -np.abs(gains).max(1, keepdims=True)]), _SELECTION_Z_SCORE)
    is_eligible[reference] = True
    return int(np.where(is_eligible, losses.mean(1), np.inf).argmin())


def _get_reference(model: Model, output: int, run: Run) -> int:
    """The index of the factor that applies unless the held-out rows show that another is better.

    A transferred model and fixed rules rest on more than these rows, so too few rows are no reason to discard them.
    """
    has_fixed_rules = any(one.rule.fixed for one in model.concluding_on(output))
    return _UNCHANGED if run.recipe.transferred or has_fixed_rules else _BASELINE


def _describe_change(name: str, losses: Floats, index: int) -> str:
    before, after = losses[[_UNCHANGED, index]].mean(1)
    if after > before:
        return (
            f"on {losses.shape[1]} rows, the rules for {name} are not significantly better than the baseline in "
            f"cross-validation ({before:.2f} times its loss), so they are reduced to it; "
            "shrink(folds = none) keeps them"
        )
    change = "shrunk towards the baseline" if SHRINK_FACTORS[index] else "reduced to the baseline"
    return (
        f"the rules for {name} overfit, so they are {change}: the cross-validated loss goes from "
        f"{before:.2f} to {after:.2f} times the baseline's"
    )


def shrink_model(model: Model, options: Choice, run: Run, steps: Mapping[str, Step]) -> Model:
    if options["folds"] == "none" or len(run.data) < _MIN_ROW_COUNT:
        return model
    require_rules(model, "shrink")
    datasets = _weight_outputs(model, run)
    loss = _RelativeLoss(model, datasets)
    if not _may_overfit(model, run, loss):
        return model
    losses = np.zeros((len(datasets), len(SHRINK_FACTORS), 0))
    for fold_losses in _iterate_fold_losses(run, min(options["folds"], len(run.data)), datasets, loss, steps):
        losses = np.concatenate([losses, fold_losses], axis=2)
        if all(map(_beats_baseline, losses)):
            return model
    if not losses.size:
        return model
    indices = [_select_factor(own, _get_reference(model, output, run)) for output, own in enumerate(losses)]
    for output, own, index in zip(model.outputs, losses, indices, strict=True):
        if index != _UNCHANGED:
            run.note(_describe_change(output.name, own, index))
    return _shrink_outputs(model, datasets, [SHRINK_FACTORS[index] for index in indices])
