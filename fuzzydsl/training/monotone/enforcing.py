"""The last word on requirements: checks them after rounding, repairs what it can, and refuses the rest."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from fuzzydsl.errors import TrainingError
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.frames import input_frames, output_frames, resting_values
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import NUMERIC, Equals, Formula, Rule, terms_in
from fuzzydsl.training.coverage.baseline import get_datasets
from fuzzydsl.training.descent.learner import Learner
from fuzzydsl.training.generation.rules import allowed_inputs
from fuzzydsl.training.monotone.checking import Verdict, check_demand
from fuzzydsl.training.monotone.demands import Demand, demands_of
from fuzzydsl.training.monotone.guard import set_guard
from fuzzydsl.training.monotone.proof import trends_of
from fuzzydsl.training.monotone.sampling import search
from fuzzydsl.training.monotone.trends import FLAT
from fuzzydsl.training.run import Run

_REPAIR_STEPS, _REPAIR_ROWS, _REPAIR_RATE = 200, 2000, 0.02
_STRENGTHS = (3.0, 30.0)
_TILTS = 4
# In deviations of the output for each deviation of the input.
_LEAST_TILT, _MOST_TILT = 1e-3, 10.0
# A search can miss a breach, so a model has to pass several.
_SEARCHES = 3


def _verdict(model: Model, demand: Demand, run: Run) -> Verdict:
    rows, samples = run.data.for_model(model).rows, 0
    for seed in range(_SEARCHES):
        verdict = check_demand(model, demand, rows, seed)
        if verdict.method == "proved" or not verdict.holds:
            return verdict
        samples += verdict.samples
    return Verdict("sampled", samples)


@torch.no_grad()
def _descended(model: Model, run: Run, strength: float) -> Model:
    """A short descent with the requirements weighing more. It keeps the loss and the frozen kinds of the last `fit`."""
    last = next((step.given for step, _ in reversed(run.trail) if step.name == "fit"), {})
    kept = {option: last[option] for option in ("loss", "freeze", "class_weights") if option in last}
    data = run.data.take(np.sort(run.rng.permutation(len(run.data))[:_REPAIR_ROWS])).for_model(model)
    fit = Choice("step", "fit", {**kept, "batch": "all"})
    learner = Learner(model, fit, data, None, run.rng, run.device, covered=get_datasets(run))
    set_guard(model, data, learner, run.rng, strength)
    for step in range(_REPAIR_STEPS * learner.has_parameters):
        learner.run_epoch(_REPAIR_RATE * (1 - step / _REPAIR_STEPS))
    return learner.to_model()


def _sloped(formula: Formula, variable: int, slope: float, mean: float) -> Formula:
    if not formula.flag_slopes(variable).any():
        columns = zip(formula[1:], (variable, 0.0, mean, NUMERIC), strict=True)
        formula = Formula(formula.bias, *(np.append(column, value) for column, value in columns))
    place = int(np.flatnonzero(formula.flag_slopes(variable))[0])
    coefficients = formula.coefficients + slope * (np.arange(len(formula.inputs)) == place)
    return formula._replace(bias=formula.bias + slope * (formula.origins[place] - mean), coefficients=coefficients)


def _tilted_for(model: Model, demand: Demand, run: Run) -> Model:
    """Adds one slope to the formulas of all TSK rules, and so to the output, which outweighs the steepest fall."""
    concluding = model.concluding_on(demand.output)
    tilting = {
        one.number
        for one in concluding
        if isinstance(one.conclusion, Equals)
        and not one.rule.fixed
        and (one.block.kind == "tsk" or not len(terms_in(one.rule.condition)))
        and allowed_inputs(model, one.block.method, "using")[demand.variable]
    }
    # A slope that outweighs a fixed vote would undo what its author meant by it.
    trends = zip(concluding, trends_of(model, demand), strict=True)
    if not tilting or any(one.rule.fixed and one.block.kind == "vote" and trend != FLAT for one, trend in trends):
        return model
    rows = run.data.for_model(model).rows
    steepest = max(search(model, demand, rows, seed).steepest for seed in range(_SEARCHES))
    least = _LEAST_TILT * output_frames(model).scales[demand.output] / input_frames(model).scales[demand.variable]
    if steepest > least * _MOST_TILT / _LEAST_TILT:
        # Such a fall is a jump, and a slope that outweighed it would drown what was learned.
        return model
    slope, mean = demand.direction * (1.25 * steepest + least), float(resting_values(model)[demand.variable])

    def tilt(number: int, rule: Rule) -> Rule:
        old = rule.conclusion_on(demand.output)
        if number not in tilting or not isinstance(old, Equals):
            return rule
        formulas, score = list(old.formulas), demand.label or 0
        formulas[score] = _sloped(formulas[score] or Formula(0.0), demand.variable, slope, mean)
        new = Equals(demand.output, tuple(formulas))
        return rule._replace(conclusions=tuple(new if one is old else one for one in rule.conclusions))

    run.note(f"added a slope of {slope:.3g} on {model.inputs[demand.variable].name} so that {demand.text}")
    model, constant = model.map_rules(tilt), [one.block.method for one in concluding if one.block.kind == "tsk"]
    blocks = (
        block._replace(method=block.method.with_options({"order": 1}))
        if block.method in constant and block.method["order"] == 0
        else block
        for block in model.blocks
    )
    return replace(model, blocks=tuple(blocks))


def _tilted(model: Model, run: Run) -> Model:
    for demand in demands_of(model):
        if not _verdict(model, demand, run).holds:
            model = _tilted_for(model, demand, run)
    return model


def _rounded_as_before(model: Model, run: Run) -> Model:
    # The steps import this package.
    from fuzzydsl.training.steps.rounding import round_step

    steps = [step for step, _ in run.trail if step.name == "round"]
    return round_step(model, steps[-1], run) if steps else model


def enforce(model: Model, run: Run) -> Model:
    """The model, repaired if need be and rounded as before, once it keeps all its requirements."""
    if not (demands := demands_of(model)):
        return model
    run.phase = "require"
    repairs: list[Callable[[Model, Run], Model]] = [partial(_descended, strength=one) for one in _STRENGTHS]
    repairs += [_tilted] * _TILTS
    verdicts = [_verdict(model, demand, run) for demand in demands]
    for demand, verdict in zip(demands, verdicts, strict=True):
        if not verdict.holds:
            run.note(f"repairing, so that {demand.text}: {verdict.counterexample}")
    while repairs and not all(verdict.holds for verdict in verdicts):
        if (repaired := repairs.pop(0)(model, run)) is model:
            break
        model = _rounded_as_before(repaired, run)
        verdicts = [_verdict(model, demand, run) for demand in demands]
    for demand, verdict in zip(demands, verdicts, strict=True):
        if not verdict.holds:
            raise TrainingError(
                f"training could not ensure that {demand.text}: {verdict.counterexample}. Check that no fixed rule "
                "goes against it, or learn the rules with 'grow', which keeps requirements by construction"
            )
        run.note(f"{demand.text}: {verdict.describe()}")
    return model
