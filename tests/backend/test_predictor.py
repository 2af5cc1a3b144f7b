from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import fuzzydsl
from fuzzydsl.backend import chunks, predictor
from fuzzydsl.graph.tabulation import tabulate_centroids
from tests.backend.reference import interpret
from tests.backend.running import model_from
from tests.training.samples import blobs

ROOT = Path(__file__).parents[2]
TIPPER = ROOT / "examples" / "tipper.fz"
ROWS = np.random.default_rng(0).uniform(0, 10, (50, 2))


def rows_for(model, rng, count=9):
    def column(variable):
        values = (
            rng.integers(len(variable.categories), size=count)
            if variable.categories
            else rng.uniform(*variable.range or (0, 1), count)
        )
        return np.where((rng.random(count) < 0.2) & (variable.missing is not None), np.nan, values)

    return np.column_stack([column(variable) for variable in model.inputs])


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests" / "syntax" / "format_1").glob("*.fz")), ids=lambda path: path.stem
)
@pytest.mark.parametrize("small", [0, 2**20], ids=["as a large chunk", "as a small chunk"])
def test_a_replay_gives_the_bits_of_a_first_call(path, small, monkeypatch):
    monkeypatch.setattr(chunks, "_SMALL_CHUNK_NUMBERS", small)
    model, rng = fuzzydsl.load(path).model, np.random.default_rng(0)
    used = predictor.Predictor(model)
    for _ in range(4):
        used(rows_for(model, rng), True)
    rows = rows_for(model, rng)
    np.testing.assert_array_equal(used(np.asfortranarray(rows), True), predictor.Predictor(model)(rows, True))


@pytest.mark.filterwarnings("ignore:no rule fires")
def test_a_padded_batch_keeps_nothing_of_the_one_before():
    model = fuzzydsl.load(TIPPER)
    model.predict(np.full((48, 2), 1e50))
    for count in (41, 47, 48, 43):
        assert model.predict(ROWS[:count]).tolist() == fuzzydsl.load(TIPPER).predict(ROWS[:count]).tolist()
        assert model.predict(ROWS[:count]) == pytest.approx(interpret(model.model, ROWS[:count])[:, 0], abs=0.03)


def test_results_outlive_later_calls_modes_and_threads():
    model = fuzzydsl.load(TIPPER)
    with torch.inference_mode():
        singles = [model.predict(row[None]) for row in ROWS]
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(lambda row: model.predict(row[None]), ROWS))
    assert model.predict(ROWS[:1]) == singles[0]
    assert np.concatenate(singles).tolist() == np.concatenate(threaded).tolist() == pytest.approx(model.predict(ROWS))


# With seeds 2 and 7 the terms overlap so much that the set is quicker.
@pytest.mark.filterwarnings("ignore:no rule fires")
@pytest.mark.parametrize("seed", range(10))
def test_tabulated_centroids_are_those_of_the_joined_set(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    shapes = [("triangle", 3), ("trapezoid", 4), ("pi_shape", 4)]
    terms = ""
    for number in range(5):
        shape, count = shapes[rng.integers(3)]
        terms += f"t{number} = {shape}{tuple(np.sort(2 * number + rng.integers(-6, 7, count) / 2.1).tolist())}\n"
    rules = "".join(
        f"if x is triangle({n - 2}, {n}, {n + 2}) then y is {'very ' * (n == 3)}t{rng.integers(5)}\n" for n in range(7)
    )
    text = (
        f"fuzzydsl 1\ninput x in [0, 10]\noutput y in [0, 8] (default = -1) {{\n{terms}}}\nrules mamdani {{\n{rules}}}"
    )
    graphs = []
    monkeypatch.setattr(
        predictor, "tabulate_centroids", lambda graph: graphs.append(tabulate_centroids(graph)) or graphs[0]
    )
    tabulated = fuzzydsl.loads(text).predict(ROWS[:, :1])
    monkeypatch.setattr(predictor, "tabulate_centroids", lambda graph: graph)
    assert tabulated == pytest.approx(fuzzydsl.loads(text).predict(ROWS[:, :1]), abs=1e-9)
    assert (tabulated == -1).any()
    assert ("cut" in {node.op for node in graphs[0].nodes}) == (seed not in (2, 7))


@pytest.mark.parametrize("spec", ["adatsk", "logtsk", "htsk_ln_relu"])
@pytest.mark.parametrize("mode", [torch.inference_mode, lambda: torch.autocast("cpu")], ids=["inference", "autocast"])
def test_a_callers_mode_changes_nothing(spec, mode):
    X, y = blobs()
    many = np.random.default_rng(0).normal(size=(40_000, X.shape[1]))
    usual = fuzzydsl.train(spec, X, y, params={"epochs": 25})
    with mode():
        assert fuzzydsl.train(spec, X, y, params={"epochs": 25}).to_text() == usual.to_text()
        scores = fuzzydsl.loads(usual.to_text()).scores(many)
    np.testing.assert_array_equal(scores, usual.scores(many))


@pytest.mark.parametrize("row_count", [0, 1, 9, 200_000])
def test_unfired_rows_are_flagged_for_each_output(row_count):
    model = model_from(
        "input x in [0, 10] {\nlow = triangle(0, 0, 3)\nhigh = triangle(7, 10, 10)\n}",
        "output with_default (default = 0)",
        "output always_fired",
        "output without_default in [0, 1]",
        "rules tsk {\nif x is low then with_default = 0\nif x is high then with_default = 4",
        "always always_fired = 1\n}",
        "rules mamdani {\nif x is high then without_default is triangle(0, 0.5, 1)\n}",
    )
    rows = np.random.default_rng(0).uniform(0, 10, (row_count, 1))
    x = rows[:, 0]
    scores, unfired = predictor.Predictor(model).predict_with_unfired(rows, False)
    np.testing.assert_array_equal(unfired, np.column_stack([(x >= 3) & (x <= 7), x < 0, x <= 7]), strict=True)
    np.testing.assert_allclose(scores[:, :2], np.column_stack([4 * (x > 7), np.ones(row_count)]))
    np.testing.assert_array_equal(np.isnan(scores[:, 2]), x <= 7)
