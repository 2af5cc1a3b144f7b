"""Ranks changes to a draft by a quadratic model of the loss, in which all other parameters adapt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats, Ints, Singles
from fuzzydsl.training.compact.draft import Premise, Task, list_terms
from fuzzydsl.training.compact.newton import Fit
from fuzzydsl.training.compact.scanning import TERM_COST
from fuzzydsl.training.compact.truthfulness import Rules, flag_cancellations, flag_supported

NEW = -1
# In units of a condition's cost: a conjunction is a choice among many more, and so is likelier to be chance.
_CONJUNCTION_COST = 2.5


class Change(NamedTuple):
    """A premise that replaces a rule, or is `NEW`. An empty premise removes the rule."""

    premise: Premise
    rule: int


class Move(NamedTuple):
    premise: Premise
    rule: int
    scores: Ints
    # The expected decrease of the penalised loss, less the cost of what is added.
    gain: float
    added_conditions: int


def compute_complexity(task: Task, premises: Sequence[Premise]) -> float:
    """What these rules must gain, in units of the noise."""
    terms = [task.vocabulary.terms[index] for index in list_terms(premises)]
    condition_count = sum(map(len, premises))
    size = condition_count + _CONJUNCTION_COST * (condition_count - len(premises))
    return task.cost * size + sum(term.cost + task.cost * TERM_COST * bool(term.corners) for term in terms)


def apply_change(premises: Sequence[Premise], change: Change) -> list[Premise]:
    others = [premise for rule, premise in enumerate(premises) if rule != change.rule]
    return [*others, change.premise] if change.premise else others


def _get_weight_indices(fit: Fit) -> Ints:
    """Rules × width: the index of each weight among the parameters."""
    weights = fit.objective.weights
    return np.arange(weights.start, weights.stop).reshape(fit.draft.weights.shape)


def _get_weight_covariances(fit: Fit) -> Floats:
    indices = _get_weight_indices(fit)
    return fit.covariance[indices[:, :, None], indices[:, None]]


def _solve(matrices: Floats, right_sides: Floats) -> Floats:
    return np.asarray(np.linalg.solve(matrices + 1e-12 * np.eye(matrices.shape[1]), right_sides), float)


def _compute_removal_losses(weights: Floats, covariances: Floats) -> Floats:
    """The loss increase when these weights go to 0 and all other parameters adapt."""
    losses: Floats = (weights * _solve(covariances, weights[..., None])[..., 0]).sum(1) / 2
    return losses


def _select_scores(task: Task, fit: Fit, changes: list[Change], truth: Singles, rows: Ints) -> Ints:
    """For each change, the scores on which it would gain most. `rows` are the changes' indices in `truth`."""
    derivatives, count = fit.quadratic.derivatives, len(fit.draft.base)
    all_scores = np.tile(np.arange(count), (len(changes), 1))
    if count == task.width:
        return all_scores
    sums, ridge = truth @ derivatives.diagonal.T, fit.strength * task.ridge
    masses = np.square(truth) @ derivatives.diagonal.T - np.square(sums) / (derivatives.diagonal.sum(1) + 1e-9)
    masses = masses.clip(0)[rows] + ridge
    weights = np.vstack([fit.draft.to_dense(), np.zeros(count)])[[change.rule for change in changes]]
    weights -= ((truth @ derivatives.gradient.T)[rows] + ridge * weights) / masses
    bounds = task.get_weight_bounds([change.premise for change in changes], all_scores)
    return np.sort(np.argsort(-np.square(weights.clip(*bounds)) * masses, kind="stable")[:, : task.width])


def _extend_quadratic(fit: Fit, truth: Singles, scores: Ints) -> tuple[Floats, Floats, Floats]:
    """What new weights on these scores add: to the gradient, to the Hessian among themselves, and to its border."""
    quadratic, (count, width) = fit.quadratic, scores.shape
    derivatives, border = quadratic.derivatives, np.zeros((count, width, len(quadratic.gradient)))
    own = np.zeros((count, width, width))
    for score, (indices, jacobian) in enumerate(quadratic.weighted_jacobians):
        rows, slots = np.nonzero(scores == score)
        weighted = (truth if len(rows) == count else truth[rows]) * np.sqrt(derivatives.curvature[score])
        border[rows[:, None], slots[:, None], indices] = weighted @ jacobian.T
        own[rows, slots, slots] = np.vecdot(weighted, weighted)
    if derivatives.probabilities is not None and quadratic.jacobian_sum is not None:
        expected = truth[:, None] * derivatives.probabilities[scores]
        border -= (expected.reshape(count * width, -1) @ quadratic.jacobian_sum.T).reshape(border.shape)
        own -= (truth[:, None] * derivatives.curvature[scores]) @ expected.mT
    return np.take_along_axis(truth @ derivatives.gradient.T, scores, 1).astype(float), own, border


def _estimate_gains(task: Task, fit: Fit, changes: list[Change]) -> tuple[Ints, Floats]:
    """Each change's scores and loss decrease. The decrease is −∞ for a premise that lacks support."""
    premises = [change.premise for change in changes]
    row_of = {premise: row for row, premise in enumerate(dict.fromkeys(premises))}
    truth = task.compute_truth(list(row_of), fit.evaluation.degrees)
    rows = np.array([row_of[premise] for premise in premises])
    scores = _select_scores(task, fit, changes, truth, rows)
    if task.width == len(fit.draft.base):
        gradient, own, border = (part[rows] for part in _extend_quadratic(fit, truth, scores[: len(truth)]))
    else:
        gradient, own, border = _extend_quadratic(fit, truth[rows], scores)
    adapted = (border.reshape(-1, border.shape[2]) @ fit.covariance).reshape(border.shape)
    gradient -= adapted @ fit.quadratic.gradient
    identity, ridges = np.eye(task.width), fit.strength * task.get_ridges(premises)[:, None, None]
    hessian = own * (1 + 1e-4 * identity) - adapted @ border.mT + ridges * identity
    weights = -_solve(hessian, gradient[..., None])[..., 0]
    if task.vocabulary.has_requirements:
        is_barred = weights != weights.clip(*task.get_weight_bounds(premises, scores))
        hessian += 1e12 * is_barred[..., None] * identity
        weights = -_solve(hessian, gradient[..., None])[..., 0]
    gains = -(gradient * weights).sum(1) / 2
    rules = np.array([change.rule for change in changes])
    if (replacing := np.flatnonzero(rules != NEW)).size:
        rules = rules[replacing]
        shifts = np.take_along_axis(adapted[replacing], _get_weight_indices(fit)[rules, None], 2)
        remaining = fit.draft.weights[rules] - (weights[replacing, None] @ shifts)[:, 0]
        covariances = _get_weight_covariances(fit)[rules] + shifts.mT @ _solve(hessian[replacing], shifts)
        gains[replacing] -= _compute_removal_losses(remaining, covariances)
    dense = np.zeros((len(changes), len(fit.draft.base)))
    np.put_along_axis(dense, scores, weights, 1)
    existing = Rules(fit.draft.premises, fit.evaluation.truth, fit.draft.to_dense())
    cancels = flag_cancellations(task, Rules(premises, [truth[row] for row in rows], dense), existing)
    cancels[replacing, [changes[index].rule for index in replacing]] = False
    is_allowed = flag_supported(task, list(row_of), truth, fit.evaluation.degrees)[rows] & ~cancels.any(1)
    return scores, np.where(is_allowed, gains, -np.inf)


def evaluate_changes(task: Task, fit: Fit, changes: Sequence[Change], noise: float) -> list[Move]:
    """The changes whose premises have support, each with its gain."""
    draft, additions = fit.draft, [change for change in changes if change.premise]
    estimates = list(zip(additions, *_estimate_gains(task, fit, additions), strict=True)) if additions else []
    if removals := [change for change in changes if not change.premise]:
        losses = _compute_removal_losses(draft.weights, _get_weight_covariances(fit))
        estimates += [(change, draft.scores[change.rule], -losses[change.rule]) for change in removals]
    complexity, moves = compute_complexity(task, draft.premises), []
    for change, scores, gain in estimates:
        if np.isfinite(gain):
            premises = apply_change(draft.premises, change)
            net_gain = float(gain) - noise * (compute_complexity(task, premises) - complexity)
            moves.append(Move(*change, scores, net_gain, sum(map(len, premises)) - draft.condition_count))
    return moves
