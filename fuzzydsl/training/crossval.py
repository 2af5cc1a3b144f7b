"""Cross-validation. Everything but the kinds of the columns is learned inside each fold."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from fuzzydsl.arrays import Ints
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.data.metrics import UNFIRED_COUNTS
from fuzzydsl.errors import DataError, FuzzyError
from fuzzydsl.model.model import Model
from fuzzydsl.training.binding import Bound
from fuzzydsl.training.dataset import Dataset, distinct_rows
from fuzzydsl.training.driver import run_phases
from fuzzydsl.training.run import Run
from fuzzydsl.training.scoring import score_dataset


def find_records(data: Dataset) -> tuple[Dataset, Ints]:
    """The units that a random split assigns, and each row's index among them.

    Rows that training merges as copies of one record form one unit, so that they stay on one side of the split.
    """
    if len(data.canonical()) == len(data):
        return data, np.arange(len(data))
    first_indices, record_indices = distinct_rows(np.hstack([data.rows, data.targets]).view(np.int64))
    return data.take(first_indices), record_indices


def splits(model: Model, data: Dataset, folds: int, repeats: int, split: str, seed: int) -> list[tuple[Ints, Ints]]:
    """Training and test rows. `random` keeps the classes' shares; `time` tests on rows after those it learned from."""
    from sklearn import model_selection

    if split not in ("random", "time") or folds < 2 or repeats < 1:
        raise FuzzyError(
            "cross-validation needs at least 2 folds, at least 1 repeat, and a split of 'random' or 'time'"
        )
    records, record_indices = find_records(data)
    if len(records) < folds + (split == "time"):
        rows = "labelled rows" if len(records) == len(data) else "distinct labelled rows"
        raise DataError(f"{len(records)} {rows} are too few for {folds} folds; use fewer folds")
    if split == "time":
        return list(model_selection.TimeSeriesSplit(folds).split(data.rows)) * repeats
    labels = np.nan_to_num(records.targets[:, 0], nan=-1)
    is_stratified = model.outputs[0].categories and np.unique(labels, return_counts=True)[1].max() >= folds
    splitter = model_selection.RepeatedStratifiedKFold if is_stratified else model_selection.RepeatedKFold
    # A class with fewer rows than folds is simply absent from some test folds.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        pairs = splitter(n_splits=folds, n_repeats=repeats, random_state=seed % 2**32).split(records.rows, labels)
        test_masks = [np.isin(record_indices, test_records) for _, test_records in pairs]
    return [(np.flatnonzero(~is_test), np.flatnonzero(is_test)) for is_test in test_masks]


def _score_fold(bound: Bound, rows: tuple[Ints, Ints], seed: int, device: str, threads: int) -> dict[str, float]:
    torch.set_num_threads(threads)
    started, data = time.perf_counter(), bound.data
    run = Run(data.take(rows[0]).canonical(), seed, device=device, unlabelled=bound.unlabelled_rows)
    trained = run_phases(bound.model, run)
    seconds = time.perf_counter() - started
    scores = score_dataset(trained, Predictor(trained), data.take(rows[1]))
    return scores | trained.stats() | {"seconds": seconds, "test_rows": len(rows[1])}


def _summary(folds: list[dict[str, float]]) -> dict[str, Any]:
    summary: dict[str, Any] = {}
    for name in dict.fromkeys(name for scores in folds for name in scores):
        values = [scores[name] for scores in folds if name in scores]
        if name in (*UNFIRED_COUNTS, "test_rows"):
            summary[name] = sum(values)
        else:
            summary |= {name: float(np.mean(values)), f"{name}_deviation": float(np.std(values))}
    return summary | {"folds": folds}


def cross_validate(
    candidates: list[Bound],
    rows: list[tuple[Ints, Ints]],
    seed: int,
    jobs: int | None,
    device: str,
    on_fold: Callable[[dict[str, float]], None],
) -> list[dict[str, Any]]:
    """For each candidate: the mean and `_deviation` of each figure, the total of each row count, and the `folds`."""
    import joblib

    threads = torch.get_num_threads()
    each = max(threads // joblib.effective_n_jobs(jobs), 1)
    tasks = (
        joblib.delayed(_score_fold)(bound, pair, seed + number, device, each)
        for bound in candidates
        for number, pair in enumerate(rows)
    )
    results = []
    try:
        for scores in joblib.Parallel(jobs, return_as="generator")(tasks):
            results.append(scores)
            on_fold(scores)
    finally:
        torch.set_num_threads(threads)
    return [_summary(results[first : first + len(rows)]) for first in range(0, len(results), len(rows))]
