"""The laws on generated recipes, and on every stock spec."""

import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import fuzzydsl
from fuzzydsl.model.catalogue.shapes import BUMPS
from fuzzydsl.model.variables import words_for
from fuzzydsl.resources import SPECS
from tests.laws.laws import assert_all_laws, assert_text_is_stable, assert_text_is_the_model

STOCK = sorted(path.stem for path in SPECS.glob("*.fz"))
SHAPES = [shape for shape in BUMPS if shape not in ("singleton", "complex_gaussian")]
STEPS = (
    "fit(epochs = 3)",
    "fit(epochs = 3, batch_norm = true, drop_rules = 0.1)\nround(digits = 3)",
    "fit(epochs = 3, gate = both)\nprune_features(zeta = 0.7)\nprune_rules(zeta = 0.7)\nfit(epochs = 1)",
    "least_squares()\nround(digits = 5)",
    "fit(epochs = 2, gate = features)",
)


def data(seed, width=4, has_classes=False, is_messy=True):
    """Two prefixes of numeric columns, and if it is messy a category, empty cells and awkward names."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(48, width))
    signal = values[:, 0] - values[:, -1] + rng.normal(size=48) / 4
    names = [f"{'ab'[2 * column // width]}_{column}" for column in range(width)]
    table = pd.DataFrame(values * rng.choice([1e-3, 1, 50], width) + rng.choice([0, 3], width), columns=names)
    if is_messy:
        table.iloc[::7, 0] = np.nan
        table["a_ and 负债"] = rng.choice(["not", "a b", "7"], 48)
        table['b_"mean"'] = rng.random(48)
    table["if"] = np.where(signal > 0, "or", "1") if has_classes else signal * 10 + 100
    return table


def random_recipe(seed):
    rng = random.Random(seed)
    count, shape, has_views = rng.choice((2, 3, 9)), SHAPES[seed % len(SHAPES)], seed % 3 == 2
    terms = f"(scale = {rng.choice(('standard', 'minmax'))}) from {rng.choice(('grid', 'clusters', 'quantiles'))}"
    selections = [f'view {name} = inputs "{name}_*"' for name in "ab"] if has_views else ["inputs *"]
    options = [f"and = {rng.choice(('geometric_mean', 'ada_softmin', 'dombi(power = 2)'))}"]
    options += [f"normalise = {rng.choice(('sum', 'sum', 'layer_norm', 'inverse_log'))}"]
    options += ["attention = self_attention"] * rng.randrange(2)
    options += [f"fuse = {rng.choice(('learned', 'attention', 'mean'))}"] * has_views
    lines = ["# A recipe.", "fuzzydsl 1", *(f"{line} {terms}({count}, {shape})" for line in selections), "output *"]
    lines += [f"rules tsk({', '.join(options)}) from {'en_frb' if seed % 8 == 4 else 'coco'}  # beside"]
    return "\n".join([*lines, "phase learn {", STEPS[seed % len(STEPS)], "}"])


def assert_words_are_in_order(model):
    terms = model.input_terms
    for number, variable in enumerate(model.inputs):
        own = np.flatnonzero(terms.named & (terms.variables == number))
        if len(own) > 1 and not variable.categories:
            ranks = [words_for(7).index(name) for name in terms.names[own] if not name.startswith("around_")]
            assert ranks == sorted(ranks)
            assert (np.diff(terms.centres[own]) >= 0).all()


@pytest.mark.parametrize("seed", range(15))
def test_a_random_recipe(seed):
    recipe, table = fuzzydsl.loads(random_recipe(seed)), data(seed, 56 if seed % 4 == 1 else 4, seed % 2 == 0)
    trained = assert_all_laws(lambda: fuzzydsl.train(recipe, table, seed=seed), table)
    assert_words_are_in_order(fuzzydsl.loads(trained.to_text()).model)


@pytest.mark.parametrize("name", STOCK)
def test_a_stock_spec(name, tmp_path):
    table = data(0, has_classes=STOCK.index(name) % 2 == 0 or name == "cftl", is_messy=False)
    params = {key: 2 for key in fuzzydsl.load(name).model.plan.params if key.endswith("epochs")}
    if "source" in fuzzydsl.load(name).model.plan.params:
        params["source"] = tmp_path / "source.fz"
        fuzzydsl.train("mcfis" if name == "cftl" else "htsk", table[::2]).save(params["source"])
    assert_all_laws(lambda: fuzzydsl.train(name, table, params=params), table)


@pytest.mark.parametrize("categorical_view", "ab")
def test_views_keep_their_order_when_only_some_declare_their_members(categorical_view):
    table = data(0, 56, is_messy=False)
    table.columns = [*(f"{'abcd'[column // 14]}_{column}" for column in range(56)), "y"]
    table.insert(0, f"{categorical_view}_category", np.resize(["x", "y", "z"], 48))
    trained = fuzzydsl.train("mda_tsk", table, params={"rules": 3, "epochs": 1, "shrink_folds": "none"})
    loaded = fuzzydsl.loads(trained.to_text())
    assert [view.name for view in loaded.model.views] == [view.name for view in trained.model.views]
    assert_text_is_stable(trained.to_text())
    assert_text_is_the_model(trained, table)


def test_a_fresh_process_predicts_the_same_bits(tmp_path):
    table = data(1, 56)
    trained = fuzzydsl.train("mda_tsk", table, params={"rules": 3, "epochs": 3})
    trained.save(tmp_path / "model.fz")
    table.to_pickle(tmp_path / "rows.pickle")
    script = (
        "import fuzzydsl, pandas; print(fuzzydsl.load('model.fz').scores(pandas.read_pickle('rows.pickle')).tolist())"
    )
    printed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed.stdout.strip() == str(trained.scores(table).tolist())


@pytest.mark.parametrize("name", ["htsk", "anfis"])
def test_a_columns_origin_and_unit_do_not_matter(name):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 3))
    labels = rows[:, 0] * rows[:, 1] > 0

    def predictions(X):
        trained = fuzzydsl.train(name, X[:200], labels[:200], params={"epochs": 15})
        return fuzzydsl.loads(trained.to_text()).predict(X[200:])

    plain = predictions(rows)
    assert (plain == labels[200:]).mean() > 0.85
    np.testing.assert_array_equal(predictions(rows * [1, 1e-7, 1] + [1.7e9, 0, 0]), plain)
