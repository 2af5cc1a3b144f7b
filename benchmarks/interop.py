"""Exports models, runs the files in fuzzylite and Octave, and compares their predictions with ours.

    apt-get install fuzzylite octave octave-fuzzy-logic-toolkit
    python benchmarks/interop.py [MORE_FILES...]

The models are the tests' samples, the tipper, a TSK regression that is trained here, and any files given. Exit status
is 1 if a file that was written does not load or predicts otherwise.
"""

import io
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_diabetes

import fuzzydsl
from fuzzydsl.arrays import Floats
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.formats.conversion import convert_file
from fuzzydsl.model.check import check
from fuzzydsl.model.model import Model
from fuzzydsl.syntax.diagnostics import Source, SpecError

ROOT = Path(__file__).parents[1]
ROWS = 6
# Only results where the row is complete, in range and fires a rule are compared.
DROP = ("missing", "default", "clip")
OCTAVE_POINTS = 2001


class Failed(Exception):
    pass


def run(command: list[str]) -> str:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        lines = [line for line in (result.stdout + result.stderr).splitlines() if "error" in line]
        raise Failed(next(iter(lines), "no message"))
    return result.stdout


def in_fuzzylite(path: Path, rows: Floats) -> Floats:
    if path.suffix != ".fll":
        # These formats have no resolution, and fuzzylite's own, 100, is too coarse to compare with.
        engine = run(["fuzzylite", "-i", str(path), "-of", "fll", "-decimals", "17"])
        path = path.with_name("imported.fll")
        path.write_text(re.sub(r"(defuzzifier: \w+) 100\b", r"\1 20000", engine), encoding="utf-8")
    np.savetxt(data := path.with_name("rows.fld"), rows)
    options = ["-of", "fld", "-d", str(data), "-decimals", "12", "-dheader", "false", "-dinputs", "false"]
    return np.loadtxt(io.StringIO(run(["fuzzylite", "-i", str(path), *options])), ndmin=2)


def in_octave(path: Path, rows: Floats) -> Floats:
    np.savetxt(data := path.with_name("rows.txt"), rows)
    script = (
        f"pkg load fuzzy-logic-toolkit; y = evalfis(load('{data}'), readfis('{path}'), {OCTAVE_POINTS});"
        "printf('%.17g ', y')"
    )
    return np.array(run(["octave-cli", "--quiet", "--eval", script]).split(), float).reshape(len(rows), -1)


def read_back(path: Path, rows: Floats) -> Floats:
    return Predictor(check(Source(convert_file(path, "back.fz").text)))(rows, False)


class Route(NamedTuple):
    extension: str
    dialect: str
    engine: str
    predict: Callable[[Path, Floats], Floats]


ROUTES = [
    Route(".fll", "fuzzylite", "fuzzylite", in_fuzzylite),
    Route(".fis", "matlab", "fuzzylite", in_fuzzylite),
    Route(".fis", "octave", "Octave", in_octave),
    Route(".fcl", "fuzzylite", "fuzzylite", in_fuzzylite),
    Route(".fcl", "jfuzzylogic", "our own reader", read_back),
]


def without_weak_rules(model: Model, row: Floats) -> Floats:
    """The prediction once the rules under 1e-6 are dropped, as fuzzylite 6 drops them."""
    truth = Predictor(model)(row[None], False, "truth")[0]
    is_weak = truth * [1 if rule.weight is None else rule.weight for rule in model.rules] < 1e-6
    strong = model.map_rules(lambda number, rule: rule._replace(weight=0.0) if is_weak[number] else rule)
    return Predictor(strong)(row[None], False)[0]


def strongest(model: Model, rows: Floats) -> Floats:
    """The strongest rule's truth, for each row and output."""
    truth = Predictor(model)(rows, False, "truth")
    return np.array([truth[:, [c.number for c in model.concluding_on(n)]].max(1) for n in range(len(model.outputs))]).T


def firing_rows(model: Model) -> Floats:
    """Random rows in range, with those first where the most outputs fire."""
    low, high = np.array([variable.range or (0.0, 1.0) for variable in model.inputs]).T
    rows = np.random.default_rng(0).uniform(low, high, (5000, len(low)))
    for column, variable in enumerate(model.inputs):
        terms = model.input_terms
        is_own = terms.variables == column
        if is_own.any() and terms.have_shape("singleton")[is_own].all():
            rows[:, column] = np.random.default_rng(column).choice(terms.centres[is_own], len(rows))
        elif variable.mean is not None and variable.deviation:
            rows[:, column] = variable.mean + (rows[:, column] - variable.mean) / 3
    return rows[np.argsort(-strongest(model, rows).clip(1e-300, 1e-3).prod(1), kind="stable")[:ROWS]]


def tolerances(model: Model) -> Floats:
    """0.001 of the range where sets are sampled, and else 1e-6."""
    terms, result = model.output_terms, []
    for number, output in enumerate(model.outputs):
        has_sets = not terms.have_shape("singleton")[terms.variables == number].all()
        result.append((output.range[1] - output.range[0]) * 1e-3 if has_sets and output.range else 1e-6)
    return np.array(result)


def compare(spec: Path, route: Route) -> tuple[str, float, str]:
    """The outcome, the largest error as a share of the tolerance, and why it is not the same."""
    try:
        text = convert_file(spec, spec.with_suffix(route.extension), route.dialect, DROP).text
    except SpecError as error:
        return "refused", 0.0, error.diagnostics[0].message
    path = spec.with_suffix(route.extension)
    path.write_text(text, encoding="utf-8")
    spec_text = spec.read_text(encoding="utf-8")
    model = check(Source(spec_text if route.extension == ".fll" else re.sub(r",\s*resolution = \d+", "", spec_text)))
    rows = firing_rows(model)
    is_dropping = route.engine == "fuzzylite"
    fires = strongest(model, rows) > (1e-6 if is_dropping else 0)
    if is_dropping and not fires.any():
        return "excepted", 0.0, "every rule is under 1e-6, which fuzzylite drops"
    if is_dropping and "fuzzylite would misread" in text:
        return "excepted", 0.0, "fuzzylite differs from MATLAB on 'not' in a conclusion, and on 'som' and 'lom' below 0"
    if route.engine == "Octave" and "'bisector'" in text:
        return "excepted", 0.0, "Octave's toolkit 0.4.6 gives the bisector's index on its grid, not its value"
    ours = np.array([without_weak_rules(model, row) for row in rows]) if is_dropping else Predictor(model)(rows, False)
    try:
        theirs = route.predict(path, rows)
    except Failed as failure:
        return "not run", 0.0, str(failure)
    error = float(np.nan_to_num(abs(ours - theirs) / tolerances(model), nan=np.inf)[fires].max())
    return ("same", error, "") if error <= 1 else ("differs", 0.0, f"by {error:.3g} times the tolerance")


def specs(more: list[str]) -> dict[str, str]:
    data = load_diabetes(scaled=False, as_frame=True)
    trained = fuzzydsl.train("htsk", data.data, data.target, params={"rules": 3, "epochs": 20})
    texts = {"htsk on diabetes": trained.to_text()}
    for path in [ROOT / "examples/tipper.fz", *sorted((ROOT / "tests/formats/samples").iterdir()), *map(Path, more)]:
        try:
            is_spec = path.suffix == ".fz"
            texts[path.name] = path.read_text(encoding="utf-8") if is_spec else convert_file(path, "model.fz").text
        except SpecError as error:
            print(f"- not read: {path.name}: {error.diagnostics[0].message}")
    return texts


def main() -> int:
    counts: dict[Route, Counter[str]] = defaultdict(Counter)
    worst: dict[Route, float] = defaultdict(float)
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, "model.fz")
        for name, text in specs(sys.argv[1:]).items():
            spec.write_text(text, encoding="utf-8")
            for route in ROUTES:
                outcome, error, why = compare(spec, route)
                counts[route][outcome] += 1
                worst[route] = max(worst[route], error)
                if why:
                    print(f"- {outcome}: {name} as {route.extension} ({route.dialect}): {why}", flush=True)
    outcomes = ("same", "differs", "not run", "excepted", "refused")
    print(f"\n| Export | Run in | {' | '.join(outcomes)} | largest error of the same, over the tolerance |")
    print("|---" * 8 + "|")
    for route in ROUTES:
        cells = " | ".join(str(counts[route][outcome]) for outcome in outcomes)
        print(f"| `{route.extension}`, {route.dialect} | {route.engine} | {cells} | {worst[route]:.2g} |")
    return int(any(count["differs"] or count["not run"] for count in counts.values()))


if __name__ == "__main__":
    sys.exit(main())
