"""The stock specs' accuracy, beside the published figures and highFIS on the same folds."""

import time
from pathlib import Path

import numpy as np
import peer
from common import arguments, arrays, frame, header, row
from sklearn.model_selection import RepeatedStratifiedKFold

import fuzzydsl
from fuzzydsl.resources import stock_specs

PUBLISHED = {
    ("fsre_adatsk", "iris"): "96.5 / 2.1 / 6.1",
    ("fsre_adatsk", "wine"): "97.3 / 6.3 / 6.3",
    ("fsre_adatsk", "wdbc"): "95.4 / 6.2 / 4.9",
    ("dg_aletsk", "colon"): "82.0 / 6.8 / 6.4",
    ("dg_aletsk", "srbct"): "95.0 / 15.6 / 10.1",
}
SMALL_SETS = ("iris", "wine", "wdbc", "pima", "vehicle")
MOST_ROWS = 1000
LEARNING_SPECS = [spec for spec in stock_specs() if spec not in ("cftl", "fine_tune")]


def _summary(result: dict) -> str:
    return f"{100 * result['accuracy']:.1f} / {result['features']:.1f} / {result['rules']:.1f}"


def _peer_accuracy(spec: str, X: np.ndarray, y: np.ndarray, folds: int, repeats: int = 1) -> float:
    """On the folds that `crossval` makes with seed 0."""
    splits = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=0).split(X, y)
    return 100 * float(np.mean([peer.classifier(spec).fit(X[a], y[a]).score(X[b], y[b]) for a, b in splits]))


def selection(folder: Path) -> None:
    header("Selection, 5 × 10-fold: accuracy / features / rules", "Spec", "Set", "Measured", "Published")
    for name in ("iris", "wine", "wdbc"):
        result = fuzzydsl.crossval("fsre_adatsk", *arrays(folder, name), folds=10, repeats=5)
        row("fsre_adatsk", name, _summary(result), PUBLISHED["fsre_adatsk", name])


def wide(folder: Path) -> None:
    header("Wide data, 3 × 10-fold: accuracy / features / rules", "Spec", "Set", "Measured", "Published")
    for spec in ("fsre_adatsk_wide", "dg_aletsk"):
        for name in ("srbct", "leukemia", "colon"):
            result = fuzzydsl.crossval(spec, *arrays(folder, name), folds=10, repeats=3)
            row(spec, name, _summary(result), PUBLISHED.get((spec, name), ""))


def needles(folder: Path) -> None:
    header("5 informative inputs among 1,000; 200 rows, 5 draws", "Spec", "Found, of 5", "Inputs kept")
    for spec in ("fsre_adatsk_wide", "dg_aletsk"):
        found, kept = [], []
        for seed in range(5):
            rng = np.random.default_rng(seed)
            X, y, informative = rng.normal(size=(200, 1000)), np.arange(200) % 2, rng.choice(1000, 5, replace=False)
            X[:, informative] += 1.2 * y[:, None] * rng.choice([-1, 1], 5)
            names = fuzzydsl.train(spec, X, y, seed=seed).input_names
            found.append(sum(f"x{column + 1}" in names for column in informative))
            kept.append(len(names))
        row(spec, float(np.mean(found)), float(np.mean(kept)))


def families(folder: Path) -> None:
    header("Each family with its defaults, 3-fold: fuzzydsl / highFIS", "Spec", *SMALL_SETS, "Mean")
    for spec in peer.FAMILIES:
        pairs = []
        for name in SMALL_SETS:
            X, y = arrays(folder, name)
            pairs.append((100 * fuzzydsl.crossval(spec, X, y, folds=3)["accuracy"], _peer_accuracy(spec, X, y, 3)))
        row(spec, *(f"{ours:.1f} / {theirs:.1f}" for ours, theirs in [*pairs, np.mean(pairs, axis=0)]))


def pima(folder: Path) -> None:
    header("Pima, 10 × 3-fold", "Spec", "fuzzydsl", "highFIS")
    X, y = arrays(folder, "pima")
    for spec in ("htsk", "hdfis_prod"):
        ours = 100 * fuzzydsl.crossval(spec, X, y, folds=3, repeats=10)["accuracy"]
        row(spec, ours, _peer_accuracy(spec, X, y, 3, 10))


def _compute_error_ratio(spec: str, row_count: int, slope: float, is_class: bool, seed: int) -> float:
    """The test error over the baseline's, where the target is `slope` · the first input + standard normal noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count + 2000, 4 if spec == "anfis" else 20))
    y = slope * X[:, 0] + rng.normal(size=len(X))
    training_targets, test_targets = np.split(y > 0.5 if is_class else y, [row_count])
    predicted = fuzzydsl.train(spec, X[:row_count], training_targets).predict(X[row_count:])
    if is_class:
        return np.mean(predicted != test_targets) / np.mean(test_targets != (training_targets.mean() > 0.5))
    return np.sqrt(np.mean((predicted - test_targets) ** 2) / np.mean((training_targets.mean() - test_targets) ** 2))


def noise(folder: Path) -> None:
    cases = {
        "Number, 200 rows, slope 0.5": (200, 0.5, False),
        "Number, 60 rows, slope 0": (60, 0, False),
        "Class, 200 rows, slope 0.5": (200, 0.5, True),
        "Class, 60 rows, slope 0": (60, 0, True),
    }
    header("Test error over the baseline's, 3 draws: mean / greatest", "Spec", *cases)
    for spec in LEARNING_SPECS:
        ratios = [[_compute_error_ratio(spec, *case, seed) for seed in (1000, 1001, 1002)] for case in cases.values()]
        row(spec, *(f"{np.mean(draws):.3f} / {max(draws):.3f}" for draws in ratios))


def _outcome(spec: str, data: object, name: str) -> str | None:
    """What went wrong with the defaults on a set, if anything. A third of the rows is held out."""
    train, test = data[len(data) // 3 :], data[: len(data) // 3]
    is_number = data.columns[-1] == "target"
    try:
        predicted = fuzzydsl.train(spec, train, task="number" if is_number else "class").predict(test)
    except fuzzydsl.FuzzyError as error:
        return f"{name} (refused)" if "htsk" in str(error) else f"{name} ({error})"
    if is_number:
        truth = test["target"].to_numpy()
        return None if np.mean((predicted - truth) ** 2) < np.var(truth) else f"{name} (no better than the mean)"
    return None if len(set(predicted)) > 1 else f"{name} (one class)"


def defaults(folder: Path) -> None:
    names = sorted(path.name.split(".")[0] for path in folder.glob("*.csv*"))
    sets = {name: frame(folder, name).sample(frac=1, random_state=0)[:MOST_ROWS] for name in names}
    header(f"Defaults on all {len(sets)} sets, cut to {MOST_ROWS:,} rows", "Spec", "Seconds", "Exceptions")
    for spec in LEARNING_SPECS:
        started = time.process_time()
        outcomes = [_outcome(spec, data, name) for name, data in sets.items()]
        row(spec, time.process_time() - started, ", ".join(filter(None, outcomes)) or "none")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (selection, wide, needles, families, pima, noise, defaults)}
    given = arguments(__doc__, list(parts))
    for part in given.parts:
        parts[part](given.data)
