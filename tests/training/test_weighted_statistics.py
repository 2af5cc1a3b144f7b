"""Row weights in metrics and in what training measures."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fuzzydsl
from fuzzydsl.api.modules import model_to_compile
from fuzzydsl.data.metrics import Tallies

SPEC = """fuzzydsl 1
input x (missing = mean) {
  low = triangle(-1, 0, 1)
}
input hour in [0, 24] (periodic, missing = mean) {
  night = triangle(-3, 0, 3)
}
inputs [colour]
output y
output label in {a, b, c}
rules tsk(order = 0) {
  if x is low and hour is night then y = 1 and label is a
}
phase finish {
  round(digits = 6)
}
"""


@pytest.mark.parametrize("scale", [1, 1e-9, 1e9])
def test_measured_statistics_are_weighted(scale):
    frame = pd.DataFrame({"x": [0, 1, 4, None], "hour": [0, 6, 12, None], "colour": ["red", "red", "blue", "red"]})
    frame = frame.assign(y=[1.5, 2.5, 3.5, 9.5], label=["a", "b", "c", "a"])
    weights = np.array([0.5, 1.5, 3.25, 0.75])
    model = model_to_compile(SPEC, frame, weights=weights * scale)
    (x, hour, colour), y = model.inputs, model.outputs[0]
    for variable, values in ((x, frame.x[:3]), (y, frame.y)):
        mean = np.average(values, weights=weights[: len(values)])
        deviation = np.sqrt(np.cov(values, aweights=weights[: len(values)], ddof=0))
        assert (variable.mean, variable.deviation) == pytest.approx((mean, deviation), abs=1e-3)
    assert x.missing == x.mean
    assert hour.missing == pytest.approx(np.arctan2(1.5, 0.5 - 3.25) * 12 / np.pi, abs=0.01)
    assert colour.missing == "skip"
    *_, colour = model_to_compile(SPEC.replace("tsk(order = 0)", "vote"), frame, weights=weights * scale).inputs
    assert colour.categories[colour.missing] == "blue"


def test_weighted_metrics_tallied_in_chunks_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    weights, numbers, labels = rng.exponential(size=90), rng.normal(5, size=90), rng.integers(3, size=90)
    weights[:5] = 0
    predicted, shares = numbers + rng.normal(size=90), rng.dirichlet([1, 1, 1], 90)
    scores, targets = np.column_stack([predicted, shares]), np.column_stack([numbers, labels])
    tallies = Tallies(fuzzydsl.loads(SPEC).model)
    for chunk in np.split(np.arange(90), [20, 70]):
        tallies.add(scores[chunk], targets[chunk], weights[chunk])
    weighted = {"sample_weight": weights}
    assert tallies.scores() == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(numbers, predicted, **weighted),
            "mae": metrics.mean_absolute_error(numbers, predicted, **weighted),
            "r2": metrics.r2_score(numbers, predicted, **weighted),
            "accuracy_label": metrics.accuracy_score(labels, shares.argmax(1), **weighted),
            "balanced_accuracy_label": metrics.balanced_accuracy_score(labels, shares.argmax(1), **weighted),
            "f1_label": metrics.f1_score(labels, shares.argmax(1), average="macro", **weighted),
            "auc_label": metrics.roc_auc_score(labels, shares, multi_class="ovr", **weighted),
            "brier_label": metrics.brier_score_loss(labels, shares, **weighted),
            "log_loss_label": metrics.log_loss(labels, shares, **weighted),
        }
    )
