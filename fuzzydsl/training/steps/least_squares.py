"""The `least_squares` step: with the firings as they are, the output is linear in the formulas' numbers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.errors import TrainingError
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.frames import input_frames, output_frames
from fuzzydsl.model.model import Concluding, Model
from fuzzydsl.model.rules import Equals, Formula, Rule, terms_in
from fuzzydsl.training.category_effects import adjust_category_effects
from fuzzydsl.training.dataset import Dataset, encode_targets, scaled_inputs
from fuzzydsl.training.ridge import Piece, solve_ridge
from fuzzydsl.training.run import Run


class NothingFiresError(TrainingError):
    """No rule fires on any row, so there is nothing to solve."""


class _Alike(NamedTuple):
    """Rules whose formulas have the same addends, by their places among those that conclude on the output."""

    places: list[int]
    pattern: Formula


def _addends(formula: Formula) -> bytes:
    return formula.inputs.tobytes() + formula.categories.tobytes()


def _pattern(conclusion: Equals) -> Formula:
    """Every addend that any of the conclusion's formulas has."""
    formulas = [formula for formula in conclusion.formulas if formula]
    if len(set(map(_addends, formulas))) == 1:
        return formulas[0]
    inputs, categories = np.unique(np.hstack([[formula.inputs, formula.categories] for formula in formulas]), axis=1)
    return Formula(0.0, inputs, np.zeros(len(inputs)), np.zeros(len(inputs)), categories)


def _features(scaled: Floats, rows: Floats, pattern: Formula) -> Floats:
    """The factor of the bias and of each addend, from the `rows` and their `scaled` values."""
    values = scaled[:, pattern.inputs]
    values = np.where(pattern.is_numeric, values, values == pattern.categories)
    values[:, pattern.tests_missing] = np.isnan(rows[:, pattern.inputs[pattern.tests_missing]])
    return np.hstack([np.ones((len(scaled), 1)), values])


def _with_formulas(model: Model, output: int, formulas: dict[int, tuple[Formula, ...]]) -> Model:
    def change(number: int, rule: Rule) -> Rule:
        if number not in formulas:
            return rule
        return rule._replace(
            conclusions=tuple(Equals(output, formulas[number]) if c.output == output else c for c in rule.conclusions)
        )

    return model.map_rules(change)


def _alike(concluding: list[Concluding]) -> list[_Alike]:
    """The rules that may be solved, by their addends."""
    groups: dict[bytes, _Alike] = {}
    for place, (_, _, rule, conclusion) in enumerate(concluding):
        if isinstance(conclusion, Equals) and not rule.fixed:
            pattern = _pattern(conclusion)
            groups.setdefault(_addends(pattern), _Alike([], pattern)).places.append(place)
    return list(groups.values())


def _base(concluding: Concluding, origin: float) -> float:
    """The penalty pulls the output towards its mean, which a vote holds in its base rule."""
    return origin if concluding.block.kind == "tsk" or not len(terms_in(concluding.rule.condition)) else 0.0


def _system(model: Model, output: int, groups: list[_Alike], data: Dataset) -> tuple[list[Piece], Floats]:
    """The columns, and in scaled units what the model leaves unexplained, on the labelled rows where a rule fires."""
    variable, targets = model.outputs[output], encode_targets(model, output, data)
    plain = replace(model, outputs=tuple(one._replace(default=None, clip=False) for one in model.outputs))
    predictor = Predictor(plain)
    first = sum(earlier.width for earlier in model.outputs[:output])
    scores = predictor(data.rows, data.has_missing)[:, first : first + variable.width]
    residuals = (targets - scores) / output_frames(model).scales[output]
    rows = np.flatnonzero(~np.isnan(residuals[:, 0]))
    if not len(rows):
        raise NothingFiresError(f"no rule for '{variable.name}' fires on any training row; widen the terms")
    data = data.take(rows)
    roots = np.ones((len(rows), 1)) if data.weights is None else np.sqrt(data.weights / data.weights.mean())[:, None]
    weights = predictor(data.rows, data.has_missing, f"weights {output}") * roots
    scaled = scaled_inputs(model, data.rows)
    pieces = [Piece(weights[:, places], _features(scaled, data.rows, pattern)) for places, pattern in groups]
    return pieces, residuals[rows] * roots


def _solve_output(model: Model, output: int, data: Dataset, ridge: float | None) -> Model:
    variable, concluding = model.outputs[output], model.concluding_on(output)
    groups = _alike(concluding)
    if not groups:
        return model
    if variable.link == "log":
        raise TrainingError(f"least_squares cannot solve '{variable.name}', which has a log link; use fit")
    origin, scale = (float(values[output]) for values in output_frames(model))
    bases = {concluding[place].number: _base(concluding[place], origin) for group in groups for place in group.places}
    model = _with_formulas(model, output, {number: (Formula(base),) * variable.width for number, base in bases.items()})
    solutions = solve_ridge(*_system(model, output, groups, data), ridge)
    origins, scales = input_frames(model)
    formulas = {}
    for (places, pattern), solution in zip(groups, solutions, strict=True):
        pattern = pattern._replace(origins=np.where(pattern.is_numeric, origins[pattern.inputs], 0.0))
        own_scales = np.where(pattern.is_numeric, scales[pattern.inputs], 1.0)
        for place, by_score in zip(places, solution.transpose(0, 2, 1) * scale, strict=True):
            number = concluding[place].number
            formulas[number] = tuple(
                pattern._replace(bias=bases[number] + float(row[0]), coefficients=row[1:] / own_scales)
                for row in by_score
            )
    outputs = list(model.outputs)
    if variable.categories:
        outputs[output] = variable._replace(scores="shares")
    return replace(_with_formulas(model, output, formulas), outputs=tuple(outputs))


def has_formulas(model: Model) -> bool:
    return any(isinstance(conclusion, Equals) for rule in model.rules for conclusion in rule.conclusions)


def solve_formulas(model: Model, data: Dataset, ridge: float | None = None) -> Model:
    if not has_formulas(model):
        raise TrainingError("least_squares solves formulas, and these rules have none; use fit")
    data = data.for_model(model)
    for output in range(len(model.outputs)):
        model = _solve_output(model, output, data, ridge)
    return adjust_category_effects(model, data)


def least_squares(model: Model, options: Choice, run: Run) -> Model:
    return solve_formulas(model, run.data, None if options["ridge"] == "auto" else options["ridge"])
