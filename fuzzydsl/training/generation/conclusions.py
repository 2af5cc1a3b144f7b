"""The first conclusions of generated rules."""

import math

import numpy as np

from fuzzydsl.arrays import Flags, Floats
from fuzzydsl.backend.probing import Probe
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.frames import input_frames, output_frames
from fuzzydsl.model.model import Model
from fuzzydsl.model.rounding import rounded
from fuzzydsl.model.rules import IS_MISSING, NUMERIC, AllOf, Block, Conclusion, Equals, Formula, IsClass, IsTerm, Rule
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.generation.conditions import Premises
from fuzzydsl.training.generation.empty_cells import compute_missing_scores

# The significant digits of the output's deviation that a conclusion keeps of one row's target.
_TARGET_DIGITS = 3


class BlankFormulas:
    """Formulas whose coefficients are all 0."""

    def __init__(self, model: Model, data: Dataset) -> None:
        self._origins = input_frames(model).origins
        self._counts = np.array([len(variable.categories or ()) for variable in model.inputs])
        self._is_linear = np.array([not variable.periodic for variable in model.inputs])
        self._tests_missing = compute_missing_scores(model, data) > 0

    def over(self, allowed: Flags) -> Formula:
        numbers, tested = np.flatnonzero(allowed & self._is_linear), np.flatnonzero(allowed & self._tests_missing)
        # Every category has an addend, so that the bias stands for none of them, and can stand for an empty cell.
        sizes = self._counts[numbers].clip(1)
        inputs = np.repeat(numbers, sizes)
        categories = np.arange(len(inputs)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        return Formula(
            0.0,
            np.append(inputs, tested),
            np.zeros(len(inputs) + len(tested)),
            np.append(self._origins[inputs], np.zeros(len(tested))),
            np.append(np.where(self._counts[inputs] > 0, categories, NUMERIC), np.full(len(tested), IS_MISSING)),
        )


def flat_conclusions(
    model: Model, outputs: list[int], formula: Formula, at_mean: bool = True, row: Dataset | None = None
) -> tuple[Conclusion, ...]:
    """Conclusions that give the mean and no class, or else the targets of one row."""
    conclusions: list[Conclusion] = []
    for number in outputs:
        output, target = model.outputs[number], math.nan if row is None else row.targets[0, number]
        if output.categories:
            biases = [float(label == target) for label in range(output.width)]
        else:
            is_open = math.isnan(target) or output.link == "log"
            target = float(rounded(target, output.deviation or 0.0, _TARGET_DIGITS))
            biases = [float(output_frames(model).origins[number]) * at_mean if is_open else float(target)]
        conclusions.append(Equals(number, tuple(formula._replace(bias=bias) for bias in biases)))
    return tuple(conclusions)


def _evidence(model: Model, number: int, data: Dataset) -> Floats:
    """For each row: its classes one-hot or its number, then 1. All times its weight, and 0 if it has no label."""
    output, target = model.outputs[number], data.targets[:, [number]]
    values = target == np.arange(output.width) if output.categories else np.nan_to_num(target)
    evidence = np.hstack([values, ~np.isnan(target)]).astype(float)
    return evidence if data.weights is None else evidence * (data.weights / data.weights.mean())[:, None]


def _tallies(premises: Premises, method: Choice, evidence: Floats, data: Dataset) -> Floats:
    """The evidence of the rows that gave each rule, or else of all rows by how far it fires on them."""
    tallies = np.zeros((len(premises.terms), evidence.shape[1]))
    if premises.rule_of_row is not None:
        np.add.at(tallies, premises.rule_of_row, evidence)
        return tallies
    probe = Probe(premises.model, map(AllOf, premises.terms), method)
    for piece in probe.pieces(len(data)):
        tallies += probe.degrees(data.rows[piece]).T @ evidence[piece]
    return tallies


def rules_of_sets(premises: Premises, block: Block, generator: Choice, outputs: list[int], data: Dataset) -> list[Rule]:
    """Rules that conclude the class or output term that suits their rows best. Those with no support are left out."""
    model, terms = premises.model, premises.model.output_terms
    is_weighted = generator.takes("weights") and generator["weights"] == "support"
    conclusions: list[list[Conclusion]] = [[] for _ in premises.terms]
    weights = np.zeros(len(premises.terms))
    for number in outputs:
        tallies = _tallies(premises, block.method, _evidence(model, number, data), data)
        values, support = tallies[:, :-1], tallies[:, -1]
        if model.outputs[number].categories:
            chosen = values.argmax(1)
            # A class has the support that it has over the runner-up, and none when they tie.
            margins = np.diff(np.sort(np.pad(values, ((0, 0), (0, 1))))[:, -2:])[:, 0]
        else:
            own = np.flatnonzero((terms.variables == number) & terms.named)
            chosen = own[np.abs(values / support.clip(1e-300)[:, None] - terms.centres[own]).argmin(1)]
            margins = support
        kind = IsClass if model.outputs[number].categories else IsTerm
        for rule in np.flatnonzero(margins > 0 if margins.any() else support > 0).tolist():
            conclusions[rule].append(kind(number, int(chosen[rule])))
        # A complex sum counts rows. Elsewhere a weight is a degree: how far the rule's rows agree.
        weights = np.maximum(weights, margins if block.kind == "complex_mamdani" else margins / support.clip(1e-300))
    return [
        Rule(None, AllOf(conditions), tuple(own), weight if is_weighted and weight not in (0, 1) else None)
        for conditions, own, weight in zip(premises.terms, conclusions, weights.tolist(), strict=True)
        if own
    ]
