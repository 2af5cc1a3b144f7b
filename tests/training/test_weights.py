"""Row weights are relative, and never become copies of rows."""

import numpy as np
import pytest

import fuzzydsl
from fuzzydsl.training.dataset import Dataset

VALIDATED = """fuzzydsl 1
inputs * from clusters(5)
output *
rules tsk(and = geometric_mean) from coco
phase learn { fit(epochs = 60, optimizer = adam(rate = 0.05), validation = 0.2, metrics = [accuracy]) }
"""
GRID = "fuzzydsl 1\ninputs * from quantiles(1)\noutput *\nrules tsk from coco\nphase learn { round }\n"


def make_noisy_rows(row_count=100, input_count=4):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, input_count))
    return X, 3 * X[:, 0] + rng.normal(size=row_count)


@pytest.mark.parametrize("spec", ["compact", "htsk", "dg_tsk", "mcfis"])
def test_scaling_all_weights_gives_the_same_text(spec):
    X, y = make_noisy_rows()
    weights = np.arange(100) % 4 + 1
    texts = {fuzzydsl.train(spec, X, y, weights=weights * scale).to_text() for scale in (1, 0.37, 1e-30, 1e307)}
    assert len(texts) == 1
    assert fuzzydsl.train(spec, X, y, weights=np.full(100, 10)).to_text() == fuzzydsl.train(spec, X, y).to_text()


@pytest.mark.parametrize("is_repeated", [False, True])
def test_random_labels_are_not_learned_through_the_validation_split(is_repeated):
    X, _ = make_noisy_rows(input_count=20)
    y, counts = np.random.default_rng(1).integers(2, size=100), np.arange(100) % 2 + 4
    arguments = (X.repeat(counts, 0), y.repeat(counts)) if is_repeated else (X, y)
    (fit,) = fuzzydsl.train(VALIDATED, *arguments, weights=None if is_repeated else counts).history.fits
    assert fit.epochs[-1]["accuracy"] > 0.95
    assert fit.epochs[-1]["validation_accuracy"] < 0.75


def test_whole_weights_train_like_repeated_rows():
    X, y = make_noisy_rows()
    counts = np.arange(100) % 4
    weighted = fuzzydsl.train("htsk", X, y, weights=counts)
    repeated = fuzzydsl.train("htsk", X.repeat(counts, 0), y.repeat(counts))
    np.testing.assert_array_equal(weighted.predict(X), repeated.predict(X))


def test_discrete_rows_that_are_equal_by_chance_stay_separate():
    rows = np.random.default_rng(0).integers(3, size=(60, 3)).astype(float)
    data = Dataset(("a", "b", "c"), rows, rows.sum(1, keepdims=True)).canonical()
    assert (len(data), data.weights) == (60, None)


def test_terms_are_placed_by_weight():
    x = np.linspace(0, 10, 101)
    model = fuzzydsl.train(GRID, x[:, None], x, weights=np.where(x > 8, 1000.5, 1)).model
    # Nearly all the weight lies evenly between 8 and 10.
    assert model.input_terms.centres == pytest.approx([9.05], abs=0.1)


def test_balanced_class_weights_count_the_row_weights():
    spec = """fuzzydsl 1
    input x in [0, 1]
    output y in {a, b}
    rules tsk { always y = { a: 1, b: 0 } }
    phase learn { fit(epochs = 300, optimizer = adam(rate = 0.05), class_weights = balanced) }
    """
    X, y = np.linspace(0, 1, 10)[:, None], np.array(["a", "b"] * 5)
    model = fuzzydsl.train(spec, X, y, weights=np.where(y == "a", 4, 1))
    np.testing.assert_allclose(model.predict_proba(X), 0.5, atol=1e-3)
