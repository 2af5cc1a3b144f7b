"""The `refit` step: L-BFGS on the compiled graph, within bounds that keep terms in order and requirements true."""

from itertools import pairwise

import numpy as np
import torch
from scipy.optimize import Bounds, minimize

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.graph.lowering.objective import loss_of
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.catalogue.shapes import OFFSET, POSITION, RATE
from fuzzydsl.model.frames import input_frames, output_frames
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import Rule, terms_in
from fuzzydsl.model.terms import DEGREES, Terms
from fuzzydsl.training.compact.evidence import evidence, require_rules, ridge_of
from fuzzydsl.training.compact.grown_terms import flag_grown_terms
from fuzzydsl.training.compact.policies import standings
from fuzzydsl.training.compact.votes import votes_of, voting
from fuzzydsl.training.coverage.baseline import get_datasets
from fuzzydsl.training.dataset import Dataset, scaled_inputs
from fuzzydsl.training.descent.learner import Learner
from fuzzydsl.training.monotone.bounds import Box, requirement_box
from fuzzydsl.training.monotone.demands import demands_of
from fuzzydsl.training.monotone.places import Places
from fuzzydsl.training.run import Run

# A term goes at most this share of the way to its neighbour, and a slope keeps this share of its steepness.
_REACH, _LEAST_SLOPE = 0.45, 0.2
# This is added to squared errors, so that the penalties keep some force on data without noise.
_LEAST_LOSS = 1e-4
_TOLERANCE = 0.01


def _room(terms: Terms, is_kept: Flags) -> Floats:
    """Terms × 2: how far each named term may move down and up."""
    room, ids = (
        np.full((len(terms), 2), np.inf),
        np.flatnonzero((terms.named | flag_grown_terms(terms)) & ~terms.have_shape(DEGREES) & is_kept),
    )
    for below, above in pairwise(ids[np.lexsort((terms.centres[ids], terms.variables[ids]))].tolist()):
        if terms.variables[below] == terms.variables[above]:
            room[below, 1] = room[above, 0] = _REACH * (terms.centres[above] - terms.centres[below])
    return room


def _restrain_terms(box: Box, stiffness: Floats, terms: Terms, is_held: Flags, places: Ints, scales: Floats) -> None:
    is_learned = np.bincount(np.repeat(np.arange(len(terms)), terms.sizes), places >= 0, len(terms)) > 0
    room = _room(terms, is_held | is_learned) / scales[terms.variables, None]
    for family in terms.families():
        positions, rates = places[family.places_of(POSITION, OFFSET)], places[family.places_of(RATE)]
        start, (down, up) = box.start[positions], room[family.ids].T[:, :, None]
        box.limit(positions, start - down, start + up)
        box.keep_sign(rates, box.start[rates], _LEAST_SLOPE * np.abs(box.start[rates]))
        # As with widths, what counts is the factor by which a slope changes.
        stiffness[rates] /= np.maximum(np.square(box.start[rates]), 1e-2)
        if family.shape == DEGREES:
            is_crisp = np.isin(terms.values[family.places], (0, 1)).all(1)
            box.hold(places[family.places[is_crisp]])


def _limit_grown_terms(box: Box, model: Model, places: Places, data: Dataset) -> None:
    """Corners stay within the data, so that each term still reaches 0 and 1. Filled cells move no corner."""
    terms, values = model.input_terms, scaled_inputs(model, data.rows)
    for term in np.flatnonzero(flag_grown_terms(terms)).tolist():
        index, corners = terms.variables[term], places.input_terms[terms.starts[term] : terms.starts[term + 1]]
        if model.inputs[index].missing != "skip" and np.isnan(data.rows[:, index]).any():
            box.hold(corners)
        elif not model.inputs[index].periodic:
            start = box.start[corners]
            box.limit(corners, np.minimum(start, values[:, index].min()), np.maximum(start, values[:, index].max()))


def _learned_votes(model: Model) -> dict[int, Rule]:
    return {
        number: rule
        for number, (block, rule) in enumerate(model.rules_with_blocks())
        if block.kind == "vote" and rule.source is None and votes_of(model, rule) is not None
    }


def _priors(model: Model, places: Places, options: Choice) -> tuple[Box, Floats, Floats]:
    """The bounds, what each parameter is pulled towards, and how hard. Learned votes are pulled towards 0."""
    box, rest = requirement_box(model, places, demands_of(model)), places.start.copy()
    stiffness = np.full(len(rest), min(ridge_of(model, n, options["ridge"]) for n in range(len(model.outputs))), float)
    stiffness[places.input_terms] = options["pull"]
    _restrain_terms(
        box, stiffness, model.input_terms, model.held_terms(), places.input_terms, input_frames(model).scales
    )
    _restrain_terms(
        box, stiffness, model.output_terms, model.held_terms(True), places.output_terms, output_frames(model).scales
    )
    votes = [*enumerate(places.weights.tolist()), *((rule, own[0]) for (rule, _, _), own in places.formulas.items())]
    learned = _learned_votes(model)
    for number, place in votes:
        if number in learned and len(terms_in(learned[number].condition)):
            rest[place] = 0
        elif number in learned:
            stiffness[place] = 0
    return box, rest, stiffness


def _plainly(model: Model) -> Model:
    """A learned vote that changed its sign is written for the other class."""
    learned = _learned_votes(model)

    def change(number: int, rule: Rule) -> Rule:
        votes = votes_of(model, rule) if number in learned else None
        return rule if votes is None else voting(model, rule, rule.conclusions[0].output, votes)

    return model.map_rules(change)


@torch.no_grad()
def _minimised(model: Model, learner: Learner, options: Choice, data: Dataset) -> Model:
    places, rows = Places(model, learner.lowered), float(len(data))
    box, rest, stiffness = _priors(model, places, options)
    _limit_grown_terms(box, model, places, data)
    if learner.coverage:
        learner.coverage.limit_box(box)
    is_squared = all(loss_of(model, n, Choice("loss", "auto")) == "squared" for n in range(len(model.outputs)))

    def objective(numbers: Floats) -> tuple[float, Floats]:
        for name, tensor in learner.parameters.named.items():
            tensor.copy_(torch.from_numpy(numbers[places.spans[name]]).view_as(tensor))
        loss, gradients = learner.gradients()
        value, scale = rows * loss, rows
        if is_squared:
            # The penalties are weighed against a log-likelihood, here that of errors whose variance is not known.
            value, scale = rows / 2 * np.log(loss + _LEAST_LOSS), rows / 2 / (loss + _LEAST_LOSS)
        gradient = stiffness * (numbers - rest)
        value += float(gradient @ (numbers - rest)) / 2
        for name, tensor in gradients.items():
            gradient[places.spans[name]] += scale * tensor.cpu().numpy().ravel()
        return value, gradient

    start = box.start.clip(box.low, box.high)
    tolerance = _TOLERANCE / max(abs(objective(start)[0]), 1)
    limits = {"maxiter": options["iterations"], "maxfun": 2 * options["iterations"], "ftol": tolerance}
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=Bounds(box.low, box.high), options=limits)
    objective(found.x if np.isfinite(found.fun) else start)
    return learner.to_model()


def refit(model: Model, options: Choice, run: Run) -> Model:
    require_rules(model, "refit")
    data = evidence(model, run, options["rows"])
    fit = Choice("step", "fit", {"batch": "all", "freeze": options["freeze"]})
    learner = Learner(model, fit, data, None, run.rng, run.device, covered=get_datasets(run))
    if learner.has_parameters:
        model = _plainly(_minimised(model, learner, options, data))
    for standing in standings(model):
        run.note(standing)
    return model
