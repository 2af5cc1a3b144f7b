"""How time and memory grow: start-up, the tools at two sizes, CSV files, tall data, and the enhanced rule base."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from click.testing import CliRunner
from common import WITHOUT_SHRINK, arguments, arrays, duration, frame, header, peak_memory, row, timed

import fuzzydsl
from fuzzydsl.cli import main

TIPPER = Path(__file__).parents[1] / "examples" / "tipper.fz"
IMPORTS = "import fuzzydsl, numpy as np, pandas\nfrom fuzzydsl.cli import main\n"
WARM = IMPORTS + "fuzzydsl.train('htsk', np.random.default_rng(0).normal(size=(300, 5)))\n"


def _process(*command: object) -> float:
    return timed(lambda: subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True), 3)[0]


def _wide_model(inputs: int) -> tuple[fuzzydsl.FuzzyModel, pd.DataFrame]:
    data = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(200, inputs))).add_prefix("g").assign(y=np.arange(200) % 10)
    )
    return fuzzydsl.train("htsk", data, params={"rules": 51, "epochs": 1, **WITHOUT_SHRINK}), data


def start(folder: Path, scratch: Path) -> None:
    model = _wide_model(650)[0]
    model.save(scratch / "large.fz")
    importing = _process("-c", "import torch")
    header(
        f"Whole processes, against importing torch ({duration(importing)})", "Command", "Time", "Share of the import"
    )
    commands = {
        "`check`, the tipper": ("-m", "fuzzydsl", "check", TIPPER),
        "`fmt --check`, the tipper": ("-m", "fuzzydsl", "fmt", "--check", TIPPER),
        f"`fuzzydsl.load`, {model.stats()['numbers']:,} numbers": (
            "-c",
            f"import fuzzydsl; fuzzydsl.load({str(scratch / 'large.fz')!r})",
        ),
    }
    for title, command in commands.items():
        seconds = _process(*command)
        row(title, duration(seconds), f"{seconds / importing:.2f}")


def _written_rules(count: int) -> tuple[str, pd.DataFrame]:
    rng = np.random.default_rng(0)
    terms = "".join(f"  t{n} = gaussian({n}, 1)\n" for n in range(10))
    text = (
        "fuzzydsl 1\n"
        + "".join(f"input x{n} in [0, 9] {{\n{terms}}}\n" for n in range(4))
        + "output y in [0, 9]\nrules tsk {\n"
    )
    for number in rng.permutation(10_000)[:count]:
        conditions = " and ".join(f"x{n} is t{digit}" for n, digit in enumerate(f"{number:04}"))
        text += f"  r{number}: if {conditions} then y = {rng.integers(10)} + 0.5 * x0\n"
    return text + "}\n", pd.DataFrame(rng.uniform(0, 9, (200, 5)), columns=["x0", "x1", "x2", "x3", "y"])


def _short_vectors(rules: int) -> tuple[str, pd.DataFrame]:
    """28 vectors of 16 numbers in each rule."""
    rng, names, classes = np.random.default_rng(0), [f"x{n}" for n in range(16)], [f"c{n}" for n in range(26)]

    def vector() -> list[float]:
        return rng.uniform(0.5, 2, len(names)).round(3).tolist()

    text = f"fuzzydsl 1\ngroup x = inputs [{', '.join(names)}] (mean = 1)\noutput y in {{{', '.join(classes)}}}\n"
    text += "rules tsk {\n"
    for number in range(rules):
        scores = ", ".join(f"{label}: 0.5 + {vector()} * (x - mean)" for label in classes)
        text += f"  r{number}: if x is gaussian({vector()}, {vector()}) then y = {{{scores}}}\n"
    return text + "}\n", pd.DataFrame([vector() for _ in range(200)], columns=names).assign(y="c0")


def _command(*words: object) -> None:
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def _tool_times(text: str, data: pd.DataFrame, scratch: Path) -> list[float]:
    model, edited, table = scratch / "model.fz", scratch / "edited.fz", scratch / "data.csv"
    model.write_text(text, encoding="utf-8")
    edited.write_text(text.replace("gaussian(1,", "gaussian(1.5,").replace(" + [", " - [", 1), encoding="utf-8")
    retrained = scratch / "retrained.fz"
    retrained.write_text(re.sub(r"\.\d+\b", r"\g<0>1", text), encoding="utf-8")
    data.to_csv(table, index=False)
    module = fuzzydsl.compile(model)

    works = (
        lambda: fuzzydsl.load(model),
        lambda: fuzzydsl.export(module),
        lambda: _command("diff", model, edited),
        lambda: _command("diff", model, retrained),
        lambda: _command("explain", model, table, "--row", 1),
        lambda: _command("report", model, table, "-o", scratch / "report.html"),
    )
    return [timed(work, 0.5)[0] for work in works]


def tools(folder: Path, scratch: Path) -> None:
    diffs = "`diff`, one edit", "`diff`, all changed"
    header("The tools at two sizes", "Model", "Load", "Export", *diffs, "`explain`", "`report`")
    _tool_times(*_written_rules(10), scratch)
    for count in (1_000, 10_000):
        row(f"{count:,} written rules", *map(duration, _tool_times(*_written_rules(count), scratch)))
    for inputs in (200, 2_000):
        model, data = _wide_model(inputs)
        row(
            f"{model.stats()['numbers']:,} learned numbers", *map(duration, _tool_times(model.to_text(), data, scratch))
        )
    for rules in (80, 800):
        row(f"{28 * rules:,} vectors of 16", *map(duration, _tool_times(*_short_vectors(rules), scratch)))


def _table_times(model: Path, data: pd.DataFrame, scratch: Path, *options: str) -> list[float]:
    table, result = scratch / "rows.csv", scratch / "out.csv"
    data.to_csv(table, index=False)
    predicting = timed(lambda: _command("predict", model, table, "-o", result, *options))[0]
    evaluating = timed(lambda: _command("evaluate", model, table))[0]
    written = pd.read_csv(result)
    reading, writing = timed(lambda: pd.read_csv(table))[0], timed(lambda: written.to_csv(result, index=False))[0]
    return [predicting, reading + writing, evaluating, reading]


def tables(folder: Path, scratch: Path) -> None:
    header("1,000,000 rows of CSV", "Model", "`predict`", "pandas reads and writes", "`evaluate`", "pandas reads")
    rng = np.random.default_rng(0)
    tips = pd.DataFrame(rng.uniform(0, 10, (10**6, 3)).round(3), columns=["service", "food", "tip"])
    row("The tipper", *map(duration, _table_times(TIPPER, tips, scratch)))
    penguins = frame(folder, "penguins")
    fuzzydsl.train("compact", penguins).save(model := scratch / "penguins.fz")
    rows = penguins.sample(10**6, replace=True, random_state=0).assign(id=[f"k{n}" for n in range(10**6)])
    times = _table_times(model, rows, scratch, "--proba", "--keep", "id")
    row("`compact` on penguins, with `--proba --keep id`", *map(duration, times))


def tall(folder: Path, scratch: Path) -> None:
    header("Peak memory above the imports", "Work", "MB")
    block = pd.DataFrame(
        np.random.default_rng(0).uniform(0, 10, (100_000, 3)).round(3), columns=["service", "food", "tip"]
    )
    lines = block.to_csv(index=False, header=False)
    for copies in (1, 100):
        (scratch / "rows.csv").write_text("service,food,tip\n" + lines * copies, encoding="utf-8")
        for words in (["predict", "-o", str(scratch / "out.csv")], ["evaluate"]):
            work = f"main({[words[0], str(TIPPER), str(scratch / 'rows.csv'), *words[1:]]!r}, standalone_mode=False)"
            row(f"`{words[0]}`, {copies * len(block):,} rows", round(peak_memory(WARM, work)))
    work = "X = np.random.default_rng(0).normal(size=(10**6, 50))\n"
    work += "fuzzydsl.train('htsk', X, X[:, 0] > X[:, 1], params={'epochs': 1})"
    row("Training on 1,000,000 × 50, with the 400 MB of data", round(peak_memory(WARM, work)))


def enhanced(folder: Path, scratch: Path) -> None:
    spec = (
        "fuzzydsl 1\ninputs * from grid(5, width = 0.7071)\noutput *\nrules tsk(and = ada_softmin) from en_frb\n"
        "phase extract { fit(epochs = 1, gate = rules, batch = all, freeze = [widths])\nprune_rules(keep = 9) }"
    )
    header("En-FRB on 200 inputs: 2,005 rules", "Rows", "Peak MB", "Rows × rules × inputs in float32, MB")
    for rows in (100, 1000):
        work = f"fuzzydsl.train({spec!r}, np.random.default_rng(0).normal(size=({rows}, 200)), np.arange({rows}) % 2)"
        row(rows, round(peak_memory(WARM, work)), round(rows * 2005 * 200 * 4 / 1e6))


def products(folder: Path, scratch: Path) -> None:
    square = torch.randn(2048, 2048)
    peak = 2 * 2048**3 / timed(lambda: square @ square)[0]
    header(
        f"HTSK steps against this machine's {peak / 1e9:.0f} GFLOP/s of matrix product",
        "Work",
        "Step",
        "Share of the rate",
    )
    for name, rules, batch in (("handwritten", 30, 500), ("leukemia", 5, 72)):
        X, y = arrays(folder, name)
        params = [{"rules": rules, "batch": batch, "epochs": epochs, **WITHOUT_SHRINK} for epochs in (25, 125)]
        short, long = (timed(lambda own=own, X=X, y=y: fuzzydsl.train("htsk", X, y, params=own))[0] for own in params)
        step = (long - short) / 100 / (len(X) / batch)
        # Forward and backward, each with two products for the terms and one for each class.
        work = 2 * 2 * batch * X.shape[1] * rules * (2 + len(set(y)))
        row(f"{name}, {rules} rules, batch {batch}", duration(step), f"{work / step / peak:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, tools, tables, tall, enhanced, products)}
    given = arguments(__doc__, list(parts))
    with tempfile.TemporaryDirectory() as temporary:
        for part in given.parts:
            parts[part](given.data, Path(temporary))
