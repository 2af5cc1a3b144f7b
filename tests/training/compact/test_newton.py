"""The search has its own arithmetic. It has to agree with differences, and with the compiler."""

import numpy as np
import pandas as pd
import pytest

from fuzzydsl.api.training import bound_to, source_of
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.training.compact.evidence import evidence, scores_in
from fuzzydsl.training.compact.growing import create_task, with_bases
from fuzzydsl.training.compact.newton import Fit
from fuzzydsl.training.compact.scanning import Scanner
from fuzzydsl.training.compact.search import Search
from fuzzydsl.training.compact.writing import write_draft
from fuzzydsl.training.preparation import prepare
from fuzzydsl.training.run import Run

OUTPUTS = {"squared": "y", "poisson": "y (link = log)", "logistic": "y in {0, 1}", "softmax": "y in {0, 1, 2, 3}"}


@pytest.fixture(params=OUTPUTS, scope="module")
def searched(request):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 10, (300, 3)), columns=["a", "b", "hour"]).assign(
        kind=rng.choice(list("pqrst"), 300)
    )
    level = (X.a > 5) * (X.b < 6) * 2 + np.cos(X.hour * 0.628) + (X.kind < "r") + rng.normal(0, 0.3, 300)
    X.loc[::7, "a"] = np.nan
    y = pd.qcut(level, 2 if request.param == "logistic" else 4, labels=False)
    inputs = "input a (missing = skip)\ninput hour in [0, 10] (periodic)\ninputs *"
    text = f"fuzzydsl 1\n{inputs}\noutput {OUTPUTS[request.param]}\nrules vote\nphase p {{ grow }}"
    bound = bound_to(
        source_of(text),
        X.assign(y=y),
        weights=rng.uniform(0.5, 2, 300),
        task=None if "{" in OUTPUTS[request.param] else "number",
    )
    run = Run(bound.data, 0)
    model = prepare(bound.model, run)
    data = evidence(model, run, 1000)
    model = with_bases(model, 0, [0], data)
    task = create_task(model, 0, 0, data, Choice("step", "grow"))
    assert task.loss.kind == request.param
    return model, data, task, Search(task, Scanner(model, task.vocabulary, True), 8).run()


def test_the_written_rules_score_as_the_draft_did(searched):
    model, data, task, draft = searched
    assert max(map(len, draft.premises)) > 1
    new = write_draft(model, 0, 0, task, draft)
    differences = scores_in(new, 0, Predictor(new)(data.rows, True)) - Fit.create(task, draft, 1.0).evaluation.scores
    # A softmax does not see what is added to all classes.
    assert np.abs(differences - differences.mean(0) * (task.loss.kind == "softmax")).max() < 1e-4


def test_the_gradient_matches_differences(searched):
    _, _, task, draft = searched
    objective = Fit.create(task, draft, 1.0).objective
    parameters = objective.start * np.where(np.arange(len(objective.start)) < objective.weights.stop, 0.8, 0.97)
    parameters = parameters.clip(objective.low + 0.02, objective.high - 0.02)
    gradient = objective.approximate(objective.evaluate(parameters), 1.0).gradient
    for index, step in enumerate(np.eye(len(parameters)) * 0.0005):
        evaluations = [objective.evaluate(parameters + sign * step) for sign in (-1, 0, 1)]
        # The two sides differ where a corner passes a row within the step.
        differences = np.diff([one.loss + one.penalty for one in evaluations]) / 0.0005
        tolerance = 0.05 + 0.02 * abs(gradient[index])
        assert differences.min() - tolerance < gradient[index] < differences.max() + tolerance


def test_histograms_are_the_sums_over_each_bin(searched):
    _, data, task, _ = searched
    columns, statistics = task.vocabulary.columns, np.random.default_rng(0).normal(size=(2, len(data)))
    histograms = np.split(columns.compute_histograms(statistics.astype(np.float32)), columns.bin_starts[1:-1])
    column = data.names.index("kind")
    expected = pd.DataFrame(statistics.T).groupby(data.rows[:, column]).sum()
    assert histograms[column][expected.index.astype(int)] == pytest.approx(expected.to_numpy(), abs=1e-3)
    column = data.names.index("a")
    assert histograms[column][-1] == pytest.approx(statistics[:, np.isnan(data.rows[:, column])].sum(1), abs=1e-3)
    assert histograms[column].sum(0) == pytest.approx(statistics.sum(1), abs=1e-3)
