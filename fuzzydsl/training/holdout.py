"""A recipe's scores on rows that it was not trained on, with those of the trivial baseline."""

from typing import NamedTuple

import numpy as np

from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.data.metrics import all_scores
from fuzzydsl.errors import DataError
from fuzzydsl.model.fingerprint import data_digest
from fuzzydsl.model.model import Model
from fuzzydsl.model.record import record_of
from fuzzydsl.training.crossval import find_records
from fuzzydsl.training.dataset import Dataset, balanced_sample
from fuzzydsl.training.driver import run_phases
from fuzzydsl.training.measuring import commonest, summarise
from fuzzydsl.training.run import Run, Watcher
from fuzzydsl.training.scoring import round_score, score_dataset

MIN_ROW_COUNT = 10
# Bounds the cost of the second run on large data.
MAX_TRAINING_ROW_COUNT = 10_000
_HELD_OUT_SHARE = 0.2
# A score that decodes to a probability of 1, whether scores are logits or shares.
_CERTAIN_SCORE = 1e3


class HeldOutScores(NamedTuple):
    # The result of `score_dataset`, and the baseline's value for each metric in it.
    scores: dict[str, float]
    baseline: dict[str, float]
    row_count: int
    training_row_count: int


def _is_trained_on(model: Model, data: Dataset) -> bool:
    record = record_of(model)
    if record.get("rows") != len(data):
        return False
    if record.get("data") == data_digest(model, data.digest()):
        return True
    if model.is_recipe:
        return False
    # The hash changes with the order of the rows and with pruned inputs, but the recorded means and scores do not.
    means = zip(model.inputs, summarise(data.rows, data.weights), strict=True)
    scores = score_dataset(model, Predictor(model), data)
    return all(variable.mean in (None, summary.mean) for variable, summary in means) and all(
        record.get(f"training_{name}") in (None, round_score(score)) for name, score in scores.items()
    )


def check_not_trained_on(spec: Model, data: Dataset) -> None:
    """Raises if `spec` is, or transfers from, a model whose record shows that `data` was its training data."""
    if _is_trained_on(spec, data):
        raise DataError(
            "the starting model was already trained on these rows, so none of them is held out from it; "
            "use the recipe that it was trained from, or other rows"
        )


def _score_baseline(model: Model, training: Dataset, test: Dataset) -> dict[str, float]:
    """The scores on `test` of always predicting the most frequent class, or the mean, of `training`."""
    parts = []
    for output, targets, summary in zip(
        model.outputs, training.targets.T, summarise(training.targets, training.weights), strict=True
    ):
        if output.categories:
            parts.append((np.arange(output.width) == commonest(targets, training.weights)) * _CERTAIN_SCORE)
        else:
            parts.append(np.array([summary.mean]))
    return all_scores(model, np.tile(np.concatenate(parts), (len(test), 1)), test.targets, weights=test.weights)


def _compare_with_baseline(model: Model, training: Dataset, test: Dataset) -> HeldOutScores:
    scores = score_dataset(model, Predictor(model), test)
    return HeldOutScores(scores, _score_baseline(model, training, test), len(test), len(training))


def split_held_out(data: Dataset, seed: int) -> tuple[Dataset, Dataset]:
    """At most `MAX_TRAINING_ROW_COUNT` training rows, and a stratified fifth of `data` that is disjoint from them."""
    records, record_indices = find_records(data)
    if len(records) < MIN_ROW_COUNT:
        raise DataError(
            f"holding out a fifth takes at least {MIN_ROW_COUNT} distinct rows; the data has {len(records)}"
        )
    rng = np.random.default_rng([seed, 2])
    is_test = np.isin(record_indices, balanced_sample(records, round(_HELD_OUT_SHARE * len(records)), rng))
    indices = np.flatnonzero(~is_test)
    if len(indices) > MAX_TRAINING_ROW_COUNT:
        # Only the targets are sampled, so that the discarded rows are never copied.
        targets = Dataset((), data.rows[indices, :0], data.targets[indices])
        indices = indices[balanced_sample(targets, MAX_TRAINING_ROW_COUNT, rng)]
    return data.take(indices), data.take(np.flatnonzero(is_test))


def score_on_validation(model: Model, data: Dataset, run: Run) -> HeldOutScores:
    """Scores `model`, which `run` trained on `data`, on the run's validation rows."""
    assert run.validation is not None
    if np.array_equal(run.validation.rows, data.rows, equal_nan=True):
        raise DataError("the validation rows are the training rows")
    check_not_trained_on(run.recipe, run.validation)
    return _compare_with_baseline(model, data, run.validation)


def score_on_split(training: Dataset, test: Dataset, run: Run, watcher: Watcher) -> HeldOutScores:
    """Repeats the finished `run` on `training` alone, in this process, and scores the result on `test`."""
    rerun = Run(training.canonical(), run.seed, device=run.device, watcher=watcher, unlabelled=run.unlabelled)
    return _compare_with_baseline(run_phases(run.recipe, rerun), training, test)
