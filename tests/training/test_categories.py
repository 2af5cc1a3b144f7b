"""Which categories a trained input lists, and what it reads all other labels as."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fuzzydsl
from fuzzydsl.api.model import FuzzyModel
from fuzzydsl.api.training import bound_to, source_of
from fuzzydsl.errors import DataError
from fuzzydsl.training import crossval
from fuzzydsl.training.level_variance import compute_variance_ratio
from fuzzydsl.training.preparation import prepare
from fuzzydsl.training.run import Run
from fuzzydsl.training.unused_categories import remove_unused_categories

ROOF_EFFECTS = {"metal": -40.0, "slate": 40.0, "tile": 0.0}


def create_houses(row_count=300, rare_roofs=("thatch",)):
    rng = np.random.default_rng(0)
    area, roofs = rng.uniform(50, 250, row_count), rng.choice(list(ROOF_EFFECTS), row_count).tolist()
    price = 100 + area + [ROOF_EFFECTS[roof] for roof in roofs] + rng.normal(0, 3, row_count)
    for row, roof in enumerate(rare_roofs):
        area[row], roofs[row], price[row] = 240, roof, 30
    return pd.DataFrame({"area": area, "roof": roofs, "price": price})


def create_levels(level_count, rows_per_level, effect, x_effect=1.0):
    rng = np.random.default_rng(1)
    codes = rng.permutation(np.repeat(np.arange(level_count), rows_per_level))
    x = rng.normal(size=len(codes))
    y = x_effect * x + effect * rng.normal(size=level_count)[codes] + rng.normal(size=len(codes))
    return pd.DataFrame({"x": x, "level": [f"z{code:04}" for code in codes], "y": y})


def prepare_inputs(spec, frame):
    bound = bound_to(source_of(spec), frame)
    return {
        variable.name: variable for variable in prepare(bound.model, Run(bound.data, 0), pools_categories=True).inputs
    }


def get_policies(variable):
    return [variable.categories[int(index)] for index in (variable.missing, variable.unseen)]


def test_a_vote_model_reads_rare_unseen_and_empty_cells_as_one_category():
    frame = create_houses()
    frame.loc[5:20, "roof"] = None
    roof = prepare_inputs("compact", frame)["roof"]
    assert set(roof.categories) == {*ROOF_EFFECTS, "other"}
    assert get_policies(roof) == ["other", "other"]


def test_the_pool_takes_a_free_name():
    roof = prepare_inputs("compact", create_houses().replace("tile", "Other"))["roof"]
    assert set(roof.categories) == {"metal", "slate", "Other", "unlisted"}
    assert get_policies(roof) == ["unlisted", "unlisted"]


@pytest.mark.parametrize("spec", ["htsk", "mhtsk", "dg_tsk", "mcfis", "tsk"])
def test_other_rules_read_a_single_row_and_unseen_labels_as_the_typical_category(spec):
    model = fuzzydsl.train(spec, create_houses(), params={"shrink_folds": "none"})
    assert "thatch" not in model.to_text()
    prices = model.predict({"area": 150, "roof": ["tile", "thatch", "glass"]})
    assert prices[1:] == pytest.approx([prices[0]] * 2)
    assert prices[0] == pytest.approx(250, abs=30)


def test_enough_rare_rows_form_a_category_that_is_learned():
    frame = create_houses(rare_roofs=[f"rare{row}" for row in range(30)])
    model = fuzzydsl.train("htsk", frame)
    assert model.model.inputs[1].categories == (*ROOF_EFFECTS, "other")
    assert model.predict({"area": 240, "roof": "glass"}) == pytest.approx(30, abs=15)


@pytest.mark.parametrize(
    ("level_count", "rows_per_level", "effect", "x_effect", "is_kept"),
    [(60, 10, 0, 1, False), (60, 50, 0, 1, False), (1200, 2, 0, 1, False), (1200, 2, 8, 1, True),
     (100, 20, 1, 1, True), (25, 6, 3, 1, True), (100, 8, 2, 50, True), (8, 30, 0, 1, True)],
)  # fmt: skip
def test_small_levels_stay_only_where_they_predict(level_count, rows_per_level, effect, x_effect, is_kept):
    inputs = prepare_inputs("compact", create_levels(level_count, rows_per_level, effect, x_effect))
    assert [len(v.categories) for v in inputs.values() if v.categories] == [level_count + 1] * is_kept


@pytest.mark.parametrize(("effect", "is_kept"), [(0, False), (5, True)])
def test_small_levels_are_judged_on_classes_too(effect, is_kept):
    frame = create_levels(200, 5, effect)
    frame["y"] = pd.qcut(frame.y, 3, labels=["low", "middle", "high"])
    assert ("level" in prepare_inputs("compact", frame)) == is_kept


def test_a_single_row_is_rare_among_levels_that_predict():
    frame = create_levels(100, 3, 10)
    frame.loc[0, "level"] = "single"
    categories = prepare_inputs("compact", frame)["level"].categories
    assert len(categories) == 101 and "single" not in categories


def test_the_variance_ratio_follows_from_the_f_statistic():
    frame = create_levels(40, 6, 1)
    statistic = stats.f_oneway(*(group.y for _, group in frame.groupby("level"))).statistic
    ratio = compute_variance_ratio(pd.factorize(frame.level)[0], frame[["y"]].to_numpy())
    assert 6 / (6 + ratio) == pytest.approx(1 - 1 / statistic)


@pytest.mark.parametrize("mark", ["x", 1.0])
def test_a_column_of_one_value_and_empty_cells_is_an_input_of_a_vote_model(mark):
    frame = create_houses(rare_roofs=())
    model = fuzzydsl.train("compact", frame.assign(roof=frame.roof.map({"slate": mark})))
    marked, empty = model.predict({"area": 150, "roof": [mark, None]})
    assert marked - empty == pytest.approx(60, abs=10)


def test_a_written_rule_can_test_an_undeclared_category_for_empty_cells():
    frame = create_houses(rare_roofs=()).replace("slate", None)
    spec = "fuzzydsl 1\ninput roof\noutput price\nrules vote {\nif roof is missing then price = 1\n}\n"
    model = fuzzydsl.train(spec + "phase learn {\nleast_squares(ridge = 0)\n}\n", frame)
    model = fuzzydsl.loads(model.to_text())
    assert model.predict({"roof": [None]}) == pytest.approx(frame.price[frame.roof.isna()].mean(), abs=0.1)


def test_a_declared_list_stays_whole_and_refuses_other_labels():
    spec = "fuzzydsl 1\ninput roof in {metal, slate, tile, thatch, reed}\noutput price\n"
    model = fuzzydsl.train(spec + "rules vote\nphase learn {\n  grow\n}\n", create_houses())
    assert model.model.inputs[0].categories == ("metal", "slate", "tile", "thatch", "reed")
    with pytest.raises(DataError, match=r"no category 'glass'.*\(unseen = CATEGORY\)"):
        model.predict({"roof": "glass"})


def test_a_compiled_recipe_lists_every_label():
    module = fuzzydsl.compile("htsk", create_houses())
    assert module.to_model().inputs[1].categories == ("metal", "slate", "thatch", "tile")
    assert "unseen" not in fuzzydsl.export(module)


@pytest.mark.parametrize("label", ["NA", "reed"])
def test_a_rare_label_stays_if_it_would_be_an_empty_cell_or_an_expect_names_it(label):
    spec = fuzzydsl.load("compact").to_text() + "expect area = 100, roof = reed gives price > 0\n"
    categories = prepare_inputs(spec, create_houses(rare_roofs=["NA", "reed", "None"]))["roof"].categories
    assert label in categories and "None" not in categories


@pytest.mark.parametrize("spec", ["compact", "htsk"])
def test_recorded_scores_are_those_of_the_saved_model_on_rare_and_unseen_labels(spec):
    training = create_houses(rare_roofs=["thatch", "SLATE", "None", "copper"])
    validation = create_houses(60, ["glass", "thatch", "Metal"])
    model = fuzzydsl.loads(fuzzydsl.train(spec, training, validation=validation).to_text())
    for name, frame in (("training", training), ("validation", validation)):
        rmse = np.sqrt(np.square(model.predict(frame) - frame.price).mean())
        assert model.trained[f"{name}_rmse"] == pytest.approx(rmse, rel=1e-3)


def test_each_fold_learns_its_own_categories(monkeypatch):
    frame = create_houses(400)
    frame.loc[300:, "roof"] = "glass"
    models, run_phases = [], crossval.run_phases
    monkeypatch.setattr(crossval, "run_phases", lambda *given: models.append(run_phases(*given)) or models[-1])
    fuzzydsl.crossval("htsk", frame, folds=4, split="time", params={"epochs": 2, "shrink_folds": "none"})
    assert ["glass" in model.inputs[1].categories for model in models] == [False, False, False, True]


def load_as_trained(categories, rules):
    """A model whose input counts as learned, since its line lists no categories."""
    text = f"fuzzydsl 1\ninput roof in {{{categories}}} (missing = other, unseen = other)\ninput x\noutput y\n{rules}\n"
    model = fuzzydsl.loads(text).model
    roof = model.inputs[0]._replace(source=replace(model.inputs[0].source, subject=None))
    return replace(model, inputs=(roof, model.inputs[1]))


VOTES = "rules vote {\nif roof is slate and x is sigmoid(0, 1) then y = 25\notherwise y = 1\n}"
FORMULAS = """rules tsk {
if roof is {other: 0.5, a: 0.5, b: 1, c: 0.5, d: 0.5} then y = 2 * (roof is a) + 2 * (roof is other) + 2 * (roof is d)
if x is sigmoid(0, 1) then y = 0 * (roof is a) + 3 * (roof is d) + 4 * x
}"""


@pytest.mark.parametrize(
    ("categories", "rules", "expected"),
    [
        ("other, metal, slate, tile", VOTES, "slate, other"),
        ("metal, slate, tile, other", VOTES, "slate, other"),
        ("other, metal, slate", VOTES, "slate, other"),
        ("metal, slate, other", VOTES, "metal, slate"),
        ("other, NA, SLATE, None, slate", VOTES, "NA, SLATE, slate, other"),
        ("other, a, b, slate", VOTES + "\nexpect roof = b, x = 0 gives y = 1", "b, slate, other"),
        ('other, "7", "007", "8"', VOTES.replace("slate", "7"), "7, 007, other"),
        ("a, b, c, d, other", FORMULAS, "b, c, d, other"),
        ("a, b, other", VOTES.replace("slate", "other"), "a, b, other"),
    ],
)
def test_unused_categories_are_removed_and_no_prediction_changes(categories, rules, expected):
    before = load_as_trained(categories, rules)
    after = fuzzydsl.loads(FuzzyModel(remove_unused_categories(before)).to_text())
    assert ", ".join(after.model.inputs[0].categories) == expected
    rows = {"roof": [*before.inputs[0].categories, "glass", None], "x": 0.5}
    assert after.predict(rows).tolist() == FuzzyModel(before).predict(rows).tolist()


def test_a_column_of_yes_and_no_keeps_both_names():
    frame = create_houses(rare_roofs=())
    frame["roof"] = np.where(frame.roof == "slate", "Yes", "No")
    roof = fuzzydsl.train("compact", frame).model.inputs[1]
    assert roof.categories[:2] == ("No", "Yes")
