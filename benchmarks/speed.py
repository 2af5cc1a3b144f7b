"""Fitting and prediction beside highFIS, with the same rules, epochs, batches and threads, set-up included."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import peer
from common import WITHOUT_SHRINK, arguments, arrays, duration, geometric_mean, header, peak_memory, row, timed
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score, train_test_split

import fuzzydsl


class Work(NamedTuple):
    name: str
    rules: int
    epochs: int
    batch: int


class Ratios(NamedTuple):
    fit: float
    predict: float
    one_row: float


# highFIS takes seconds for one step on wide data, so the epochs are few there. That favours it: our set-up counts.
HTSK = (
    Work("wine", 5, 100, 64),
    Work("magic", 30, 20, 512),
    Work("handwritten", 30, 5, 512),
    Work("leukemia", 5, 5, 64),
)
FAMILY_WORK = (Work("wine", 5, 100, 64), Work("magic", 30, 5, 512), Work("colon", 5, 10, 64))
ONE_PHASE = [spec for spec in peer.FAMILIES if not spec.startswith(("dg_", "fsre"))]
HEADS = {"n_heads": 10, "head_size": 5}


def _split(folder: Path, name: str) -> list[np.ndarray]:
    X, y = arrays(folder, name)
    return [X, *train_test_split(X, y, test_size=0.25, stratify=y, random_state=0)]


def _warm_up(folder: Path) -> None:
    """Neither side pays for its imports."""
    X, y = arrays(folder, "iris")
    peer.classifier("htsk", epochs=1).fit(X, y).predict(X)
    fuzzydsl.FuzzyClassifier("htsk").fit(X, y).predict(X)


def _compare(folder: Path, title: str, name: str, ours: fuzzydsl.FuzzyClassifier, theirs: object) -> Ratios:
    X, X_train, X_test, y_train, y_test = _split(folder, name)
    ours.set_params(params=ours.params | WITHOUT_SHRINK)
    our_fit, their_fit = (timed(lambda model=model: model.fit(X_train, y_train), 0.5)[0] for model in (ours, theirs))
    # highFIS is timed on rows that are scaled already.
    scaled, bare = theirs[0].transform(X), theirs[-1]
    times = [timed(work, 0.2)[0] for work in (lambda: ours.predict(X), lambda: bare.predict(scaled))]
    times += [timed(work, 0.05)[0] for work in (lambda: ours.predict(X[:1]), lambda: bare.predict(scaled[:1]))]
    ratios = Ratios(their_fit / our_fit, times[1] / times[0], times[3] / times[2])
    row(
        title,
        f"{ratios.fit:.1f}× ({duration(our_fit)})",
        f"{ratios.predict:.1f}× ({duration(times[0])})",
        f"{ratios.one_row:.1f}×",
        " / ".join(f"{100 * model.score(X_test, y_test):.1f}" for model in (ours, theirs)),
    )
    return ratios


def _one_phase(folder: Path, spec: str, work: Work, title: str) -> Ratios:
    params = {"rules": work.rules, "epochs": work.epochs, "batch": work.batch}
    options = {"n_mfs": work.rules, "epochs": work.epochs, "batch_size": work.batch}
    if spec == "adatsk":
        del params["batch"]
        options["batch_size"] = None
    if spec == "mhtsk":
        params |= {"rules": 3, "heads": HEADS["n_heads"], "size": HEADS["head_size"]}
        options |= {"n_mfs": 3, **HEADS}
    elif spec != "adatsk":
        options |= {"mf_init": "kmeans", "rule_base": "coco"}
    return _compare(
        folder, title, work.name, fuzzydsl.FuzzyClassifier(spec, params, 0), peer.classifier(spec, **options)
    )


def _header(title: str) -> None:
    header(title, "Work", "Fit", "Predict all rows", "One row", "Held-out accuracy, ours / highFIS")


def htsk(folder: Path) -> None:
    _header("HTSK: times faster than highFIS (our time)")
    for work in HTSK:
        _one_phase(folder, "htsk", work, f"{work.name}, {work.rules} rules, {work.epochs} epochs")


def families(folder: Path) -> None:
    _header("Each family: times faster than highFIS (our time)")
    ratios = [_one_phase(folder, spec, work, f"{spec}, {work.name}") for spec in ONE_PHASE for work in FAMILY_WORK]
    for spec, name in ((spec, name) for spec in ("dg_tsk", "dg_aletsk") for name in ("wine", "magic", "colon")):
        select, tune = (100, 100) if name == "wine" else (5, 5)
        ours = fuzzydsl.FuzzyClassifier(spec, {"most": 30, "select_epochs": select, "tune_epochs": tune}, 0)
        theirs = peer.classifier(spec, pfrb_max_rules=30, dg_epochs=select, finetune_epochs=tune)
        ratios.append(_compare(folder, f"{spec}, {name}", name, ours, theirs))
    row("**Geometric mean**", *(f"{geometric_mean(column):.1f}×" for column in zip(*ratios, strict=True)), "")
    row("**Least**", *(f"{min(column):.1f}×" for column in zip(*ratios, strict=True)), "")


def fsre(folder: Path) -> None:
    _header("FSRE-AdaTSK: times faster than highFIS (our time)")
    for name, spec, epochs in (
        ("wine", "", (1000, 600, 1000)),
        ("wdbc", "", (1000, 600, 1000)),
        ("colon", "_wide", (60, 60, 60)),
    ):
        params = dict(zip(("select_epochs", "extract_epochs", "tune_epochs"), epochs, strict=True))
        options = dict(zip(("fs_epochs", "re_epochs", "finetune_epochs"), epochs, strict=True))
        options |= {"zeta_lambda": 0.4, "zeta_theta": 0.5, "freeze_antecedents": True} if spec else {}
        ours = fuzzydsl.FuzzyClassifier(f"fsre_adatsk{spec}", params, 0)
        _compare(
            folder,
            f"{name}, {'/'.join(map(str, epochs))} epochs",
            name,
            ours,
            peer.classifier("fsre_adatsk", **options),
        )


def folds(folder: Path) -> None:
    """This takes about half an hour."""
    header("FSRE-AdaTSK, 5 × 10-fold", "Set", "fuzzydsl", "highFIS", "Times faster", "Accuracy, ours / highFIS")
    theirs = peer.classifier("fsre_adatsk", fs_epochs=1000, re_epochs=600, finetune_epochs=1000)
    # The folds that `crossval` makes.
    splits = RepeatedStratifiedKFold(n_splits=10, n_repeats=5, random_state=0)
    for name in ("wine", "wdbc"):
        X, y = arrays(folder, name)
        our_time, result = timed(
            lambda X=X, y=y: fuzzydsl.crossval("fsre_adatsk", X, y, folds=10, repeats=5, params=WITHOUT_SHRINK)
        )
        their_time, scores = timed(lambda X=X, y=y: cross_val_score(theirs, X, y, cv=splits, error_score="raise"))
        accuracies = f"{100 * result['accuracy']:.1f} / {100 * scores.mean():.1f}"
        row(name, duration(our_time), duration(their_time), f"{their_time / our_time:.1f}×", accuracies)


def shrink(folder: Path) -> None:
    names = ("wine", "wdbc", "pima", "sonar", "colon", "magic")
    header("The time of a default fit, over that of one without `shrink`", "Spec", *names)
    for spec in ("htsk", "compact"):
        ratios = []
        for X, y in (arrays(folder, name) for name in names):
            default, without = (
                timed(partial(fuzzydsl.train, spec, X, y, params=params), 2.5)[0] for params in ({}, WITHOUT_SHRINK)
            )
            ratios.append(default / without)
        row(spec, *ratios)


def memory(folder: Path) -> None:
    header("Peak memory of an HTSK fit, above the imports and the data", "Work", "fuzzydsl", "highFIS", "Share")
    for work in HTSK[2:]:
        setup = "import common, peer, fuzzydsl, pathlib\n"
        setup += f"X, y = common.arrays(pathlib.Path({str(folder)!r}), {work.name!r})\n"
        ours = f"fuzzydsl.FuzzyClassifier('htsk', dict(rules={work.rules}, epochs=2, batch={work.batch})).fit"
        theirs = f"peer.classifier('htsk', n_mfs={work.rules}, epochs=1, batch_size={work.batch}).fit"
        sizes = [peak_memory(f"{setup}{fit}(X[::4, :9], y[::4])", f"{fit}(X, y)") for fit in (ours, theirs)]
        row(work.name, *(f"{size:.0f} MB" for size in sizes), f"{sizes[0] / sizes[1]:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (htsk, fsre, families, shrink, memory, folds)}
    given = arguments(__doc__, list(parts))
    _warm_up(given.data)
    for part in given.parts:
        parts[part](given.data)
