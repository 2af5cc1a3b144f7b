"""The names of learned terms are true of the training rows."""

import numpy as np
import pandas as pd
import pytest

import fuzzydsl
from fuzzydsl.backend.probing import Probe
from fuzzydsl.resources import stock_specs
from tests.training.samples import recipe


def create_table(row_count=120, seed=0):
    """A uniform, a skewed and a zero-inflated input."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.uniform(20, 69, row_count),
            "income": rng.lognormal(3, 1, row_count),
            "gain": (rng.random(row_count) < 0.1) * rng.uniform(900, 1000, row_count),
        }
    )
    return table.assign(label=(table.age / 10 + np.log(table.income) + rng.normal(size=row_count) > 7.5).astype(int))


def get_centres(trained, variable):
    """The centre of each named term of one input, in the saved text."""
    model = fuzzydsl.loads(trained.to_text()).model
    terms = model.input_terms
    ids = [term for term in np.flatnonzero(terms.named) if model.inputs[terms.variables[term]].name == variable]
    return dict(zip(terms.names[ids], terms.centres[ids], strict=True))


def assert_names_are_true(trained, table):
    model = fuzzydsl.loads(trained.to_text()).model
    if len(ids := np.flatnonzero(model.input_terms.named)):
        degrees = Probe.of_terms(model, ids).degrees(table[trained.input_names].to_numpy(float))
        assert degrees.min(0).max() <= 0.1
        assert degrees.max(0).min() >= 0.9


@pytest.mark.parametrize("spec", sorted({*stock_specs()} - {"compact", "cftl", "fine_tune"}))
def test_every_named_term_of_a_stock_spec_nearly_fails_and_nearly_holds(spec):
    params = {name: 5 for name in fuzzydsl.load(spec).model.plan.params if name.endswith("epochs")}
    assert_names_are_true(
        fuzzydsl.train(spec, create_table(), params=params | {"shrink_folds": "none"}), create_table()
    )


@pytest.mark.parametrize("selection", ["inputs *", "input gain"])
def test_a_term_that_no_row_is_near_is_written_in_place(selection):
    model = fuzzydsl.train(recipe("round", f"{selection} from grid(3)"), create_table()[["gain", "label"]])
    assert list(get_centres(model, "gain")) == ["low", "high"]
    assert "if gain is gaussian(500, " in model.to_text()


def test_the_check_passes_over_empty_cells():
    table = create_table()[["gain", "label"]].assign(gain=[0, 1000, np.nan] * 40)
    model = fuzzydsl.train(recipe("round", "inputs * (missing = 500) from grid(3)"), table)
    assert list(get_centres(model, "gain")) == ["low", "high"]


def test_a_periodic_term_holds_across_the_ends_of_the_range():
    table = pd.DataFrame({"hour": [23.9, 6, 12, 15] * 5, "y": np.arange(20.0)})
    model = fuzzydsl.train(recipe("round", "input hour in [0, 24] (periodic) from grid(4)"), table)
    assert sorted(get_centres(model, "hour").values()) == [0, 6, 12]


@pytest.mark.parametrize(
    ("ages", "expected"),
    [
        ([22, 45, 67], ["low", "medium", "high"]),
        ([45, 67], ["medium", "high"]),
        ([22, 32, 67], ["very_low", "low", "high"]),
        ([42, 45, 48], ["around_42", "around_45", "around_48"]),
    ],
)
def test_a_word_says_where_its_term_lies(ages, expected):
    table = pd.DataFrame({"age": np.repeat(ages, 10), "y": np.arange(10.0 * len(ages))})
    inputs = f"input age in [20, 69] (mean = 45, deviation = 14) from clusters({len(ages)}, width = 0.05)"
    assert get_centres(fuzzydsl.train(recipe("round", inputs), table), "age") == dict(zip(expected, ages, strict=True))


def test_a_word_that_a_written_rule_uses_stays():
    rules = "rules tsk {\n if gain is medium then label = 1\n always label = 0\n}"
    table = create_table()[["gain", "label"]]
    assert "medium" in get_centres(
        fuzzydsl.train(recipe("round", "input gain from grid(3)", rules, "label"), table), "gain"
    )


def test_transfer_renames_the_terms_that_it_moves(tmp_path):
    table = pd.DataFrame({"age": np.repeat([42, 45, 48], 10) + np.linspace(-0.1, 0.1, 30), "y": np.arange(30.0)})
    inputs = "input age in [0, 100] (mean = 45, deviation = 20, missing = 45) from clusters(3, width = 0.05)"
    fuzzydsl.train(recipe("round", inputs), table).save(tmp_path / "source.fz")
    assert "around_42" in (tmp_path / "source.fz").read_text()
    spec = f'fuzzydsl 1\nrules from transfer("{(tmp_path / "source.fz").as_posix()}")\nphase move {{\n align\n}}\n'
    moved = fuzzydsl.train(spec, table.assign(age=table.age + 100))
    assert "around_4" not in moved.to_text()
    assert_names_are_true(moved, table.assign(age=table.age + 100))


@pytest.mark.parametrize(("declaration", "width"), [("in [20, 69] (missing = 45)", 40), ("in [20, 200]", 9)])
def test_retraining_keeps_the_names_that_an_author_wrote(declaration, width):
    inputs = f"input age {declaration} {{\n low = gaussian(20, 9)\n medium = gaussian(110, {width})\n}}"
    table = create_table()[["age", "label"]]
    model = fuzzydsl.train(fuzzydsl.train(recipe("fit(epochs = 1)", inputs), table), table)
    assert list(get_centres(model, "age")) == ["low", "medium"]


@pytest.mark.parametrize(("source", "spec"), [("mcfis", "cftl"), ("anfis", "fine_tune")])
def test_transfer_treats_the_copies_of_an_in_place_term_as_one(source, spec, tmp_path):
    trained = fuzzydsl.train(source, create_table(), params={"terms": 3, "shrink_folds": "none"})
    trained.save(tmp_path / "source.fz")
    assert (~trained.model.input_terms.named).sum() >= 3
    table = create_table(seed=1)
    model = fuzzydsl.train(spec, table, params={"source": tmp_path / "source.fz", "folds": "none"})
    terms = model.model.input_terms
    assert len({(terms.variables[term], *terms.numbers_of(term)) for term in range(len(terms))}) <= 9
    assert model.evaluate(table)["accuracy"] > 0.65
    assert_names_are_true(model, table)


def test_compile_names_only_the_terms_that_the_rows_reach():
    module = fuzzydsl.compile(recipe("round", "inputs * from grid(3)"), create_table()[["gain", "label"]])
    assert list(get_centres(fuzzydsl.loads(fuzzydsl.export(module)), "gain")) == ["low", "high"]


@pytest.mark.parametrize(("kind", "step", "expected"), [("widths", 3, []), ("positions", 1.5, ["medium", "high"])])
def test_export_replaces_the_names_that_a_torch_loop_has_made_false(kind, step, expected):
    trained = fuzzydsl.train(recipe("round", "inputs * from grid(3)"), create_table()[["age", "label"]])
    module = fuzzydsl.compile(trained.to_text())
    assert fuzzydsl.export(module) == trained.to_text()
    (parameter,) = (value for name, value in module.named_parameters() if name.endswith(kind))
    parameter.data += step
    assert list(get_centres(fuzzydsl.loads(fuzzydsl.export(module)), "age")) == expected


@pytest.mark.parametrize(("width", "has_note"), [(10, True), (100, False)])
def test_a_note_names_a_written_term_that_training_has_made_indistinct(width, has_note):
    table = pd.DataFrame({"age": np.linspace(20, 69, 50)})
    table["y"] = np.exp(-((table.age - 20) ** 2) / (2 * 60**2))
    rules = "rules vote {\n if age is young then y = 1\n}"
    inputs = f"input age {{\n young = gaussian(20, {width})\n}}"
    model = fuzzydsl.train(recipe("fit(optimizer = adam(rate = 0.05))", inputs, rules, "y"), table)
    assert list(get_centres(model, "age")) == ["young"]
    assert any("'age is young' does not reach" in note for note in model.history.notes) == has_note
