"""A model's weighted scores on a dataset, with the number of rows on which no rule fires."""

import numpy as np

from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.data.metrics import all_scores, count_unfired_rows
from fuzzydsl.model.model import Model
from fuzzydsl.model.rounding import rounded
from fuzzydsl.training.dataset import Dataset


def score_dataset(model: Model, predictor: Predictor, data: Dataset) -> dict[str, float]:
    """Each output's accuracy or RMSE, followed by the counts in `UNFIRED_COUNTS`."""
    data = data.for_model(model)
    scores, unfired = predictor.predict_with_overrides(data.rows, data.has_missing)
    metrics = all_scores(model, scores, data.targets, weights=data.weights)
    return metrics | count_unfired_rows(model, unfired, data.targets)


def round_score(score: float) -> float | None:
    """A score as it is recorded: a count exactly, a metric to four significant digits, and NaN as None."""
    if isinstance(score, int):
        return score
    return float(rounded(score, score, 4)) if np.isfinite(score) else None
