"""The stock spec `compact` beside CART, FIGS, ex-fuzzy and histogram boosting: accuracy, size and time.

All methods get the same folds. The size is the number of conditions and linear terms, or of splits in trees. Times
are CPU seconds for one fit. `compact` and LightGBM read each table as it is; the other peers get categories as
indicators and medians in empty cells.
"""

import sys
import time
import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from common import arguments, arrays, duration, frame, geometric_mean, header, row, timed
from ex_fuzzy.evolutionary_fit import BaseFuzzyRulesClassifier
from ex_fuzzy.evolutionary_fit_regression import BaseFuzzyRulesRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from matplotlib.figure import Figure
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fuzzydsl

# The __init__ of imodels 3.0.4 fails with scikit-learn 1.10, in a model other than FIGS, so it is not executed.
sys.modules["imodels"] = module_from_spec(find_spec("imodels"))
from imodels.tree.figs import FIGSClassifier, FIGSRegressor  # noqa: E402

CLASSES = ("iris", "wine", "wdbc", "wbcd", "sonar", "pima", "vehicle", "bankloan", "dermatology", "forest_types")
NUMBERS = ("auto_mpg", "concrete", "power_plant", "bike_hourly", "wine_quality_red", "wine_quality_white")
# With the number of the ten folds that each is scored on.
OTHERS = {"heart_cleveland": 10, "penguins": 10, "colon": 10, "srbct": 10, "leukemia": 10, "magic": 2, "letter": 1}
# The larger mixed tables, in the subdirectory `tables`, and whether each has a class as its target.
TABLES = dict.fromkeys(("adult", "telco_churn", "spambase"), True) | dict.fromkeys(
    ("california_housing", "ames", "airfoil"), False
)
FOLDS = 10
# ex-fuzzy's genetic search is slow, so it gets only the first folds, and at most this many training rows.
SLOW_FOLDS, SLOW_ROWS = 2, 1000
# The budgets that are plotted, as shares of the default, and the folds that they are scored on.
SHARES, PLOTTED_FOLDS = (1 / 3, 2 / 3, 1, 2), 5
PLOT = Path(__file__).parent.parent / "docs" / "images" / "compact-size.png"


class Result(NamedTuple):
    # Accuracy in percent, or RMSE.
    score: float
    size: float
    seconds: float


def _compact(X: Any, y: Any, budget: int, is_class: bool) -> tuple[Any, int]:
    model = fuzzydsl.train("compact", X, y, params={"conditions": budget}, task="class" if is_class else "number")
    return model, model.stats()["conditions"] + model.stats()["linear_terms"]


def _cart(X: Any, y: Any, budget: int, is_class: bool) -> tuple[Any, int]:
    kind = DecisionTreeClassifier if is_class else DecisionTreeRegressor
    model = kind(max_leaf_nodes=budget + 1, random_state=0).fit(X, y)
    return model, model.get_n_leaves() - 1


def _figs(X: Any, y: Any, budget: int, is_class: bool) -> tuple[Any, int]:
    model = (FIGSClassifier if is_class else FIGSRegressor)(max_rules=budget, random_state=0).fit(X, y)
    return model, model.complexity_


def _ex_fuzzy(X: Any, y: Any, budget: int, is_class: bool) -> tuple[Any, int]:
    """It has no budget of conditions, so it gets that many rules, of up to 3 conditions each."""
    rows = np.random.default_rng(0).permutation(len(y))[:SLOW_ROWS]
    model = (BaseFuzzyRulesClassifier if is_class else BaseFuzzyRulesRegressor)(nRules=budget, nAnts=3)
    model.fit(X[rows], y[rows])
    return model, sum(int((np.array(rule.antecedents) >= 0).sum()) for rule in model.rule_base.get_rules())


def _boosting(X: Any, y: Any, budget: int, is_class: bool) -> tuple[Any, int]:
    model = (HistGradientBoostingClassifier if is_class else HistGradientBoostingRegressor)(random_state=0).fit(X, y)
    return model, sum(tree.get_n_leaf_nodes() - 1 for trees in model._predictors for tree in trees)


METHODS: dict[str, Callable[[Any, Any, int, bool], tuple[Any, int]]] = {
    "compact": _compact,
    "CART": _cart,
    "FIGS": _figs,
    "ex-fuzzy": _ex_fuzzy,
    "boosting": _boosting,
}


@cache
def _data(folder: Path, name: str) -> tuple[Any, np.ndarray, np.ndarray]:
    X, y = arrays(folder, name)
    return (
        frame(folder, name).iloc[:, :-1],
        X,
        y.astype(float) if name in NUMBERS else np.unique(y, return_inverse=True)[1],
    )


@cache
def _fold(folder: Path, name: str, method: str, share: float, fold: int) -> Result:
    (table, X, y), is_class = _data(folder, name), name not in NUMBERS
    budget = round(share * max(12, 3 * len(set(y)) * is_class))
    train, test = list((StratifiedKFold if is_class else KFold)(FOLDS, shuffle=True, random_state=0).split(X, y))[fold]
    inputs = table.iloc if method == "compact" else X
    started = time.process_time()
    model, size = METHODS[method](inputs[train], y[train], budget, is_class)
    seconds, predicted = time.process_time() - started, model.predict(inputs[test])
    score = 100 * np.mean(predicted == y[test]) if is_class else np.sqrt(np.mean((predicted - y[test]) ** 2))
    return Result(float(score), size, seconds)


def scored(folder: Path, name: str, method: str, share: float = 1, folds: int = FOLDS) -> Result:
    folds = min(folds, SLOW_FOLDS) if method == "ex-fuzzy" else folds
    return mean([_fold(folder, name, method, share, fold) for fold in range(folds)])


def mean(results: Sequence[Result]) -> Result:
    return Result(*np.mean(results, axis=0).tolist())


def _cell(result: Result, form: str = ".1f") -> str:
    return f"{result.score:{form}} ({result.size:,.0f}; {duration(result.seconds)})"


def classes(folder: Path) -> None:
    header(f"Accuracy in % (size; time), {FOLDS} folds; ex-fuzzy on the first {SLOW_FOLDS}", "Data", *METHODS)
    for name in CLASSES:
        row(name, *(_cell(scored(folder, name, method)) for method in METHODS))
    for label, folds in (("**Mean**", FOLDS), (f"Mean on the first {SLOW_FOLDS} folds", SLOW_FOLDS)):
        means = [mean([scored(folder, name, method, folds=folds) for name in CLASSES]) for method in METHODS]
        row(label, *map(_cell, means))


def numbers(folder: Path) -> None:
    title = f"RMSE (size; time), {FOLDS} folds; ex-fuzzy on the first {SLOW_FOLDS}, with at most {SLOW_ROWS:,} rows"
    header(title, "Data", *METHODS)
    for name in NUMBERS:
        row(name, *(_cell(scored(folder, name, method), "#.4g") for method in METHODS))
    changes = []
    for method in METHODS:
        folds = SLOW_FOLDS if method == "ex-fuzzy" else FOLDS
        ratios = [scored(folder, n, method).score / scored(folder, n, "CART", folds=folds).score for n in NUMBERS]
        changes.append(f"{geometric_mean(ratios) - 1:+.1%}")
    row("**Against CART**, geometric mean", *changes)


def others(folder: Path) -> None:
    methods = ("compact", "CART", "boosting")
    header("Other sets: accuracy in % (size; time)", "Data", "Rows × inputs", "Folds", *methods)
    for name, folds in OTHERS.items():
        shape = "{:,} × {:,}".format(*_data(folder, name)[0].shape)
        # Boosting is slow on thousands of inputs.
        fitted = methods if _data(folder, name)[1].shape[1] < 1000 else methods[:2]
        cells = [_cell(scored(folder, name, one, folds=folds)) if one in fitted else "not run" for one in methods]
        row(name, shape, folds, *cells)


def _fit_lightgbm(X: Any, y: Any, is_class: bool) -> tuple[Any, Callable[[Any], Any]]:
    """The fitted model, and the conversion of text columns to the categories that it needs."""
    types = {name: X[name].astype("category").dtype for name in X.select_dtypes(exclude="number")}

    def convert(table: Any) -> Any:
        return table.assign(
            **{
                name: table[name].astype("category").cat.set_categories(dtype.categories)
                for name, dtype in types.items()
            }
        )

    kind = LGBMClassifier if is_class else LGBMRegressor
    return kind(n_jobs=torch.get_num_threads(), verbose=-1).fit(X.astype(types), y), convert


def compare_tables(directory: Path) -> None:
    header("AUC or R² (time) on one 75/25 split", "Data", "compact, 12 conditions", "LightGBM", "Ratio of the times")
    scores = []
    for name, is_class in TABLES.items():
        table = frame(directory / "tables", name)
        X, X_test, y, y_test = train_test_split(table.iloc[:, :-1], table.iloc[:, -1], test_size=0.25, random_state=0)
        seconds, (model, _) = timed(partial(_compact, X, y, 12, is_class), 5)
        peer_seconds, (peer, convert) = timed(partial(_fit_lightgbm, X, y, is_class), 5)
        pairs = ((model, X_test), (peer, convert(X_test)))
        scores.append(
            [
                roc_auc_score(y_test, one.predict_proba(test)[:, 1])
                if is_class
                else r2_score(y_test, one.predict(test))
                for one, test in pairs
            ]
        )
        cells = (f"{s:.3f} ({duration(t)})" for s, t in zip(scores[-1], (seconds, peer_seconds), strict=True))
        row(name, *cells, seconds / peer_seconds)
    row("**Mean**", *(f"{score:.3f}" for score in np.mean(scores, axis=0)), "")


def sizes(folder: Path) -> None:
    methods = ("compact", "CART", "FIGS")
    curves = {
        m: [mean([scored(folder, name, m, share, PLOTTED_FOLDS) for name in CLASSES]) for share in SHARES]
        for m in methods
    }
    header(
        f"Mean accuracy in % (size; time) against the budget, on the first {PLOTTED_FOLDS} folds",
        "Share of the default budget",
        *methods,
    )
    for place, share in enumerate(SHARES):
        row(f"{share:.2g}", *(_cell(curves[method][place]) for method in methods))
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for method, curve in curves.items():
        axes.plot([result.size for result in curve], [result.score for result in curve], "o-", label=method)
    boosting = mean([scored(folder, name, "boosting", folds=PLOTTED_FOLDS) for name in CLASSES])
    axes.axhline(boosting.score, color="grey", linestyle="--", label=f"boosting, {boosting.size:,.0f} splits")
    axes.set(xlabel="Conditions or splits", ylabel=f"Mean accuracy on {len(CLASSES)} data sets (%)", xlim=0)
    axes.legend(loc="center right")
    axes.grid(alpha=0.3)
    PLOT.parent.mkdir(exist_ok=True)
    figure.savefig(PLOT, dpi=120)


def rows(folder: Path) -> None:
    header("Time against rows: 16 generated inputs, 2 classes", "Rows", "Time", "Accuracy on 10,000 more")
    X, y = make_classification(1_010_000, 16, n_informative=6, random_state=0)
    for count in (1000, 10_000, 100_000, 1_000_000):
        started = time.process_time()
        model = fuzzydsl.train("compact", X[:count], y[:count])
        seconds = time.process_time() - started
        row(f"{count:,}", duration(seconds), 100 * float(np.mean(model.predict(X[-10_000:]) == y[-10_000:])))


PARTS = {part.__name__: part for part in (classes, numbers, others, sizes, rows)} | {"tables": compare_tables}

if __name__ == "__main__":
    given = arguments(__doc__, list(PARTS))
    warnings.simplefilter("ignore")
    # The first call pays for the imports.
    fuzzydsl.train("compact", *make_classification(random_state=0))
    for part in given.parts:
        PARTS[part](given.data)
