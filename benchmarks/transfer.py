"""MCFIS and CFTL: the paper's scenarios, real shifts, and the speed of rule adaptation."""

import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from common import WITHOUT_SHRINK, arguments, duration, frame, header, row, timed
from sklearn.model_selection import train_test_split

import fuzzydsl

REPEATS = 20
LABELLED = 40
PAPER = {"wbcd": "96.24 (292); 95.86 (262)", "bankloan": "75.29 (458); 73.64 (266)", "diabetes_vanderbilt": ""}


def accuracy(model: fuzzydsl.FuzzyModel, test: pd.DataFrame) -> float:
    return 100 * model.evaluate(test)["accuracy"]


def majority(train: pd.DataFrame, test: pd.DataFrame) -> float:
    return 100 * float((test.iloc[:, -1] == train.iloc[:, -1].mode()[0]).mean())


def split(data: pd.DataFrame, size: float, seed: int) -> list[pd.DataFrame]:
    return train_test_split(data, train_size=size, stratify=data.iloc[:, -1], random_state=seed)


def scenarios(folder: Path, source: Path) -> None:
    """MCFIS on all training rows. CFTL takes rules from 10% of them, and adapts on 20% by the paper's protocol."""
    columns = ("MCFIS (rules)", "CFTL (rules)", "Source only", "Target only", "Majority", "Paper: MCFIS; CFTL")
    header("The paper's scenarios", "Set", *columns)
    for name, published in PAPER.items():
        data, results = frame(folder, name), []
        for seed in range(REPEATS):
            train, test = split(data, 0.8, seed)
            first, rest = split(train, 0.1, seed)
            whole, origin = (fuzzydsl.train("mcfis", rows, seed=seed, params=WITHOUT_SHRINK) for rows in (train, first))
            origin.save(source)
            params = {"source": source, "by": "range", "share": 0.2 / 0.9, "balance": False, "folds": "none"}
            adapted = fuzzydsl.train("cftl", rest, seed=seed, params=params)
            alone = fuzzydsl.train("mcfis", split(rest, 0.2 / 0.9, seed)[0], seed=seed, params=WITHOUT_SHRINK)
            scores = [accuracy(model, test) for model in (whole, adapted, origin, alone)]
            results.append([*scores, majority(train, test), whole.stats()["rules"], adapted.stats()["rules"]])
        mcfis, cftl, *others, mcfis_rules, cftl_rules = np.mean(results, axis=0).tolist()
        row(name, f"{mcfis:.2f} ({mcfis_rules:.0f})", f"{cftl:.2f} ({cftl_rules:.0f})", *others, published)


def good_wine(folder: Path, colour: str) -> pd.DataFrame:
    data = frame(folder, f"wine_quality_{colour}")
    return data.assign(target=np.where(data["target"] >= 6, "good", "other"))


def shifts(folder: Path, source: Path) -> None:
    """40 random target rows have labels. Half of the others are seen without labels, and half are the test."""
    white, red = good_wine(folder, "white"), good_wine(folder, "red")
    pairs = {
        "White to red wine": (white, red),
        "Red to white wine": (red, white),
        "Cleveland to Hungarian heart": (frame(folder, "heart_cleveland"), frame(folder, "heart_hungarian")),
    }
    header("Real shifts", "Shift", "Specs", "Transfer", "Source only", "Target only", "Majority")
    for title, (old, new) in pairs.items():
        for base, transfer in (("mcfis", "cftl"), ("htsk", "fine_tune")):
            origin, results = fuzzydsl.train(base, old), []
            origin.save(source)
            for seed in range(REPEATS):
                labelled, rest = train_test_split(new, train_size=LABELLED, random_state=seed)
                unlabelled, test = split(rest, 0.5, seed)
                seen = pd.concat([labelled, unlabelled.assign(**{new.columns[-1]: None})])
                moved = fuzzydsl.train(transfer, seen, seed=seed, params={"source": source})
                alone = fuzzydsl.train(base, labelled, seed=seed)
                results.append([*(accuracy(model, test) for model in (moved, origin, alone)), majority(labelled, test)])
            row(title, f"{base}, {transfer}", *np.mean(results, axis=0).tolist())


def speed(folder: Path, source: Path) -> None:
    """Rules from white wine, adapted on red wine's rows drawn again with noise."""
    # The loop-by-loop transcription is the tests' oracle.
    sys.path.append(str(Path(__file__).parents[1]))
    from fuzzydsl.backend.probing import Probe
    from fuzzydsl.model.catalogue import Choice
    from fuzzydsl.training.dataset import Dataset
    from fuzzydsl.training.run import Run
    from fuzzydsl.training.transfer.adaptation import adapt, encoded
    from tests.training.adaptation_by_loops import adapt_by_loops

    origin, red = fuzzydsl.train("mcfis", good_wine(folder, "white"), params=WITHOUT_SHRINK), good_wine(folder, "red")
    model, rng, options = origin.model, np.random.default_rng(0), Choice("step", "adapt")
    inputs = red.iloc[:, :-1].to_numpy()
    header(f"Adapting {len(model.rules)} rules", "Target rows", "Time", "Peak memory", "Loop by loop", "Ratio")
    for count in (4_000, 40_000):
        drawn = rng.integers(len(red), size=count)
        rows = inputs[drawn] + rng.normal(size=(count, inputs.shape[1])) * inputs.std(0) * 0.2
        data = Dataset(tuple(origin.input_names), rows, (red["target"].to_numpy()[drawn, None] == "other") * 1.0)
        seconds, _ = timed(lambda data=data: adapt(model, options, Run(data, 0)))
        tracemalloc.start()
        adapt(model, options, Run(data, 0))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        comparison = ["", ""]
        if count == 4_000:
            base = encoded(model)
            probe = Probe.of_terms(base.model, base.ids)
            degrees = (probe.degrees(rows), probe.phases(rows), data.targets[:, 0].astype(int))
            loops, _ = timed(
                lambda base=base, degrees=degrees: adapt_by_loops(base.rules, base.layout, *degrees, 20, 1)
            )
            comparison = [duration(loops), f"{loops / seconds:.0f}×"]
        row(f"{count:,}", duration(seconds), f"{peak / 1e6:.0f} MB", *comparison)


def periodic(folder: Path, source: Path) -> None:
    """The same rules with and without `periodic`, tested on later days than they learned from."""
    text = (Path(__file__).parents[1] / "examples" / "bike_demand.fz").read_text(encoding="utf-8")
    header("Hourly bike demand", "Inputs", "RMSE", "RMSE from 22:00 to 02:00", "Hour 24 less hour 0")
    data = frame(folder, "bike_hourly")
    train, test = data[: len(data) * 4 // 5], data[len(data) * 4 // 5 :]
    for title, spec in (("periodic", text), ("not periodic", text.replace("(periodic)", ""))):
        model = fuzzydsl.train(spec, train, target="target")
        gap = np.abs(model.predict(test.assign(hr=24)) - model.predict(test.assign(hr=0))).mean()
        night = test[(test["hr"] >= 22) | (test["hr"] <= 2)]
        row(title, model.evaluate(test)["rmse"], model.evaluate(night)["rmse"], float(gap))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scenarios, shifts, speed, periodic)}
    given = arguments(__doc__, list(parts))
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.parts:
            parts[name](given.data, Path(scratch) / "source.fz")
