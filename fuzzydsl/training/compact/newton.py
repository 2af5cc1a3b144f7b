"""Tunes all parameters of a draft at once by the Gauss–Newton method, within bounds.

The search does this hundreds of times, and ranks its next moves by the Hessian, which the compiled graph does not give.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints, Singles
from fuzzydsl.training.compact.draft import Draft, Task, list_terms
from fuzzydsl.training.compact.losses import Derivatives
from fuzzydsl.training.compact.ramps import compute_edge
from fuzzydsl.training.compact.truthfulness import (
    MIN_PEAK,
    Rules,
    flag_cancellations,
    flag_supported,
    have_independent_support,
)

# Under a softmax, all bases may shift together. This keeps the Hessian regular.
_BASE_RIDGE = 1e-3
# In one step, a corner moves at most this share of its edge's width, and the width keeps at least this share.
_MAX_STEP, _MIN_WIDTH_RATIO = 0.6, 0.4
# An edge keeps at least this share of its initial width.
_MIN_WIDTH = 0.03
# The prior on an edge's middle is in units of this share of its initial width, or of a deviation if that is more.
_MIDDLE_UNIT = 0.3
# A logarithmic score has almost no curvature far from its optimum, so a step changes its weights by at most this.
_MAX_WEIGHT_STEP = 4.0
# Ever smaller steps, until one gains: the share that is taken, and whether corners move.
_ATTEMPTS = ((1.0, True), (0.4, True), (1.0, False), (0.3, False), (0.08, False), (0.01, False))


class Evaluation(NamedTuple):
    """The objective at some parameters: the bases, the weights, and the two corners of each edge."""

    parameters: Floats
    # Edges × rows.
    edges: Singles
    degrees: dict[int, Singles]
    truth: Singles
    scores: Singles
    loss: float
    penalty: float


class Quadratic(NamedTuple):
    """The objective about an evaluation, to second order."""

    derivatives: Derivatives
    gradient: Floats
    hessian: Floats
    # For each score: the parameters that change it, and their Jacobian times the root of its curvature.
    weighted_jacobians: list[tuple[Ints, Singles]]
    # Under a softmax: the sum over the scores of the Jacobian times the curvature.
    jacobian_sum: Singles | None


class Objective:
    """The penalised loss over the parameters of one set of premises.

    A ramp is one rising edge, and a band is one rising edge minus another.
    """

    def __init__(self, task: Task, draft: Draft, is_zero: Flags | None = None, prior: Draft | None = None) -> None:
        """`is_zero` marks weights that stay 0. Corners are pulled towards those of `prior`, else their initial ones."""
        self.task, self._draft, vocabulary = task, draft, task.vocabulary
        terms = {index: vocabulary.terms[index] for index in draft.terms if vocabulary.terms[index].corners}
        owners = [index for index, term in terms.items() for _ in term.corners[::2]]
        self._edges = {index: slice(owners.index(index), owners.index(index) + owners.count(index)) for index in terms}
        self._second_edges = np.flatnonzero(np.diff(owners, prepend=-1) == 0)
        self._values = np.array(
            [vocabulary.wrap_values(terms[i], vocabulary.columns.values[terms[i].column]) for i in owners], np.float32
        )
        self._values = self._values.reshape(len(owners), task.offsets.shape[1])

        def stack_corners(source: Draft | None) -> Floats:
            corners = source.corners if source else {}
            return np.array([x for i, term in terms.items() for x in corners.get(i, term.corners)]).reshape(-1, 2)

        self._prior = stack_corners(prior)
        self._min_widths = _MIN_WIDTH * np.diff(stack_corners(None))[:, 0]
        self._middle_units = np.maximum(_MIDDLE_UNIT * np.diff(self._prior)[:, 0], 1)
        base_count = len(draft.base)
        self.weights = slice(base_count, base_count + draft.weights.size)
        self.corners = slice(self.weights.stop, None)
        self.start = np.concatenate([draft.base, draft.weights.ravel(), stack_corners(draft).ravel()])
        ridges = np.repeat(task.get_ridges(draft.premises), task.width)
        self._ridges = np.concatenate([np.full(base_count, _BASE_RIDGE), ridges])
        low, high = task.get_weight_bounds(draft.premises, draft.scores)
        if is_zero is not None:
            low[is_zero] = high[is_zero] = 0
        base = np.full(base_count, np.inf if task.has_free_base else 0.0)
        limits = np.array([vocabulary.get_corner_limits(terms[index]) for index in owners]).reshape(-1, 2).repeat(2, 0)
        self.low = np.concatenate([-base, low.ravel(), limits[:, 0]])
        self.high = np.concatenate([base, high.ravel(), limits[:, 1]])

    def _get_dense_weights(self, parameters: Floats) -> Singles:
        return self._draft.to_dense(parameters[self.weights].reshape(self._draft.weights.shape)).astype(np.float32)

    def _compute_prior_residuals(self, corners: Floats) -> tuple[Floats, Floats]:
        """How far each edge's middle has moved from the prior's, and the logarithm of the ratio of their widths."""
        shifts = (corners - self._prior).mean(1) / self._middle_units
        return shifts, np.log(np.diff(corners) / np.diff(self._prior))[:, 0]

    def evaluate(self, parameters: Floats) -> Evaluation:
        task, vocabulary = self.task, self.task.vocabulary
        parameters = parameters.clip(self.low, self.high)
        corners = parameters[self.corners].reshape(-1, 2)
        edges, degrees = compute_edge(self._values, *corners.T[:, :, None].astype(np.float32)), {}
        for index, own in self._edges.items():
            unfilled = edges[own.start] if own.stop - own.start == 1 else np.subtract(*edges[own])
            degrees[index] = vocabulary.columns.neutralise(unfilled, vocabulary.terms[index].column)
        truth = task.compute_truth(self._draft.premises, degrees)
        scores = np.dot(self._get_dense_weights(parameters).T, truth)
        scores += task.offsets
        scores += parameters[: self.weights.start, None].astype(np.float32)
        penalty = self._ridges @ np.square(parameters[: self.weights.stop])
        penalty += task.pull * np.square(self._compute_prior_residuals(corners)).sum()
        return Evaluation(parameters, edges, degrees, truth, scores, task.loss.total(scores), float(penalty) / 2)

    def find_untruthful_terms(self, evaluation: Evaluation) -> list[int]:
        """The bands that do not reach both ends of their degrees, and the terms of unsupported or cancelling rules."""
        task, premises, degrees = self.task, self._draft.premises, evaluation.degrees
        rules = Rules(premises, evaluation.truth, self._get_dense_weights(evaluation.parameters).astype(float))
        is_untruthful = ~flag_supported(task, premises, evaluation.truth, degrees)
        is_untruthful |= flag_cancellations(task, rules, rules).any(1)
        bands = (index for index, own in self._edges.items() if own.stop - own.start > 1)
        return [
            *(index for index in bands if min(degrees[index].max(), 1 - degrees[index].min()) < MIN_PEAK),
            *list_terms(compress(premises, is_untruthful)),
        ]

    def freeze_terms(self, terms: Iterable[int], parameters: Floats) -> bool:
        """Fixes the corners of `terms` at `parameters`. Returns whether any of them could still move."""
        edges = [self._edges[index] for index in terms if index in self._edges]
        indices = [self.weights.stop + corner for own in edges for corner in range(2 * own.start, 2 * own.stop)]
        was_free = bool((self.low[indices] < self.high[indices]).any())
        self.low[indices] = self.high[indices] = parameters[indices]
        return was_free

    def take_step(self, parameters: Floats, step: Floats) -> Evaluation:
        """Evaluates the step, limited so that each edge keeps a width and each band keeps its corners in order."""
        moved, old = parameters + step, parameters[self.corners].reshape(-1, 2)
        widths = np.diff(old)
        new = old + step[self.corners].reshape(-1, 2).clip(-_MAX_STEP * widths, _MAX_STEP * widths)
        new = new.clip(self.low[self.corners].reshape(-1, 2), self.high[self.corners].reshape(-1, 2))
        second = self._second_edges
        middles = (new[second - 1, 1] + new[second, 0]) / 2
        new[second - 1, 1], new[second, 0] = (
            np.minimum(new[second - 1, 1], middles),
            np.maximum(new[second, 0], middles),
        )
        # Both the old and the new corners satisfy the other constraints, and so does any point between them.
        max_decreases = widths[:, 0] - np.maximum(_MIN_WIDTH_RATIO * widths[:, 0], self._min_widths)
        shares = (max_decreases / (widths - np.diff(new))[:, 0].clip(1e-300)).clip(0, 1)
        shares[np.diff(new)[:, 0] >= widths[:, 0]] = 1
        shares[second] = shares[second - 1] = np.minimum(shares[second], shares[second - 1])
        moved[self.corners] = (old + shares[:, None] * (new - old)).ravel()
        return self.evaluate(moved)

    @cached_property
    def _uses(self) -> list[tuple[int, int, int, tuple[int, ...]]]:
        """For each condition on a tuned term: the term, its sign, its rule, and the rule's other literals."""
        return [
            (literal // 2, 1 - 2 * (literal % 2), rule, tuple(other for other in premise if other != literal))
            for rule, premise in enumerate(self._draft.premises)
            for literal in premise
            if literal // 2 in self._edges
        ]

    def _differentiate_degrees(self, evaluation: Evaluation) -> Singles:
        """Corners × rows: the derivative of the degree of each corner's term."""
        vocabulary, edges = self.task.vocabulary, evaluation.edges
        slopes = (-1 / np.diff(evaluation.parameters[self.corners].reshape(-1, 2))).astype(np.float32)
        slopes[self._second_edges] *= -1
        result = np.empty((len(edges), 2, edges.shape[1]), np.float32)
        rates = ((edges > 0) & (edges < 1)) * slopes
        np.multiply(rates, edges, out=result[:, 1])
        np.subtract(rates, result[:, 1], out=result[:, 0])
        for index, own in self._edges.items():
            if len(vocabulary.columns.neutral_rows[column := vocabulary.terms[index].column]):
                for row in result[own].reshape(-1, edges.shape[1]):
                    row[:] = vocabulary.columns.neutralise(row, column)
                    row[vocabulary.get_skipped_rows(index)] = 0
        return result.reshape(-1, edges.shape[1])

    def _compute_jacobian(
        self, evaluation: Evaluation, score: int, by_corner: Singles, others: dict[tuple[int, ...], Singles]
    ) -> tuple[Ints, Singles]:
        """The parameters that change a score, and its derivative by each of them on each row."""
        is_own = self._draft.scores == score
        rules, weights = np.flatnonzero(is_own.any(1)), self.weights.start + np.flatnonzero(is_own)
        weight_of = dict(zip(rules.tolist(), evaluation.parameters[weights].tolist(), strict=True))
        by_degree: dict[int, Singles | float] = {}
        for index, sign, rule, rest in self._uses:
            if rule in weight_of:
                part = sign * weight_of[rule] * others[rest] if rest else sign * weight_of[rule]
                by_degree[index] = by_degree[index] + part if index in by_degree else part
        corners = [range(2 * self._edges[index].start, 2 * self._edges[index].stop) for index in by_degree]
        indices = np.array([score, *weights, *(self.weights.stop + corner for own in corners for corner in own)])
        jacobian = np.empty((len(indices), by_corner.shape[1]), np.float32)
        jacobian[0], start = 1, 1 + len(rules)
        np.take(evaluation.truth, rules, 0, jacobian[1:start], "clip")
        for own, factor in zip(corners, by_degree.values(), strict=True):
            np.multiply(by_corner[own.start : own.stop], factor, out=jacobian[start : start + len(own)])
            start += len(own)
        return indices, jacobian

    def _differentiate_penalty(self, parameters: Floats) -> tuple[Floats, Floats]:
        corners = parameters[self.corners].reshape(-1, 2)
        edges = np.eye(len(corners))[:, :, None]
        by_middle = edges * np.ones(2) / (2 * self._middle_units[:, None, None])
        by_width = edges * np.array([-1, 1]) / np.diff(corners)[:, :, None]
        jacobian = np.concatenate([by_middle, by_width]).reshape(corners.size, corners.size)
        by_corner = self.task.pull * np.concatenate(self._compute_prior_residuals(corners)) @ jacobian
        hessian = np.diag(np.concatenate([self._ridges, np.zeros(corners.size)]))
        hessian[self.corners, self.corners] = self.task.pull * jacobian.T @ jacobian
        return np.concatenate([self._ridges * parameters[: self.weights.stop], by_corner]), hessian

    def approximate(self, evaluation: Evaluation, strength: float) -> Quadratic:
        derivatives, by_corner = self.task.loss.derivatives(evaluation.scores), self._differentiate_degrees(evaluation)
        rests = list({rest for *_, rest in self._uses if rest})
        others = dict(zip(rests, self.task.compute_truth(rests, evaluation.degrees), strict=True))
        gradient, hessian = (strength * part for part in self._differentiate_penalty(evaluation.parameters))
        roots = np.sqrt(derivatives.curvature)
        weighted_jacobians, shape = [], (len(gradient), by_corner.shape[1])
        jacobian_sum = None if derivatives.probabilities is None else np.zeros(shape, np.float32)
        for score in range(self.weights.start):
            indices, jacobian = self._compute_jacobian(evaluation, score, by_corner, others)
            gradient[indices] += jacobian @ derivatives.gradient[score]
            jacobian *= roots[score]
            hessian[indices[:, None], indices] += jacobian @ jacobian.T
            weighted_jacobians.append((indices, jacobian))
            if jacobian_sum is not None:
                jacobian_sum[indices] += jacobian * roots[score]
        if jacobian_sum is not None:
            scaled = jacobian_sum / np.sqrt(self.task.loss.weights + np.float32(1e-12))
            hessian -= scaled @ scaled.T
        # Sums in float32 can leave the Hessian a little short of positive definite.
        hessian.flat[:: len(hessian) + 1] += 2e-5 * np.abs(hessian.diagonal())
        hessian.flat[: len(hessian) * self.weights.start : len(hessian) + 1] += 1e-5 * derivatives.curvature.sum(1)
        return Quadratic(derivatives, gradient, hessian, weighted_jacobians, jacobian_sum)

    def find_free_parameters(self, evaluation: Evaluation, quadratic: Quadratic) -> Ints:
        """The parameters whose bounds are not active."""
        is_low = (evaluation.parameters <= self.low) & (quadratic.gradient >= 0)
        return np.flatnonzero(~is_low & ~((evaluation.parameters >= self.high) & (quadratic.gradient <= 0)))

    def to_draft(self, parameters: Floats) -> Draft:
        corners = parameters[self.corners].reshape(-1, 2)
        return replace(
            self._draft,
            base=parameters[: self.weights.start],
            weights=parameters[self.weights].reshape(self._draft.weights.shape),
            corners={index: corners[own].ravel() for index, own in self._edges.items()},
        )


def evaluate_draft(task: Task, draft: Draft) -> Evaluation:
    objective = Objective(task, draft)
    return objective.evaluate(objective.start)


@dataclass(frozen=True, eq=False)
class Fit:
    """A draft at one iterate of the solver."""

    objective: Objective
    evaluation: Evaluation
    # What the penalties are multiplied by.
    strength: float

    @staticmethod
    def create(
        task: Task, draft: Draft, strength: float, is_zero: Flags | None = None, prior: Draft | None = None
    ) -> Fit:
        objective = Objective(task, draft, is_zero, prior)
        return Fit(objective, objective.evaluate(objective.start), strength)

    @cached_property
    def draft(self) -> Draft:
        return self.objective.to_draft(self.evaluation.parameters)

    @cached_property
    def quadratic(self) -> Quadratic:
        return self.objective.approximate(self.evaluation, self.strength)

    @cached_property
    def covariance(self) -> Floats:
        """The inverse of the Hessian over the free parameters, and 0 elsewhere."""
        free, hessian = self.objective.find_free_parameters(self.evaluation, self.quadratic), self.quadratic.hessian
        covariance = np.zeros_like(hessian)
        covariance[free[:, None], free] = np.linalg.inv(hessian[free[:, None], free])
        return covariance

    @cached_property
    def untruthful_terms(self) -> list[int]:
        return self.objective.find_untruthful_terms(self.evaluation)

    @cached_property
    def is_truthful(self) -> bool:
        return not self.untruthful_terms and have_independent_support(
            self.objective.task, self.draft.premises, self.evaluation.truth
        )

    @property
    def value(self) -> float:
        return self.evaluation.loss + self.strength * self.evaluation.penalty

    def _step(self, tolerance: float) -> Fit | None:
        objective, quadratic, parameters = self.objective, self.quadratic, self.evaluation.parameters
        all_free = objective.find_free_parameters(self.evaluation, quadratic)
        max_weight_step = np.inf if objective.task.loss.kind == "squared" else _MAX_WEIGHT_STEP
        for share, moves_corners in _ATTEMPTS:
            free = all_free if moves_corners else all_free[all_free < objective.weights.stop]
            step = np.zeros(len(parameters))
            step[free] = -np.linalg.solve(quadratic.hessian[free[:, None], free], quadratic.gradient[free])
            if -step @ quadratic.gradient < tolerance:
                break
            step *= share / max(np.abs(step[: objective.weights.stop]).max() / max_weight_step, 1)
            trial = replace(self, evaluation=objective.take_step(parameters, step))
            if trial.value < self.value:
                # The terms that the step would make untruthful stay as they are for the rest of this fit.
                is_blocked = moves_corners and objective.freeze_terms(trial.untruthful_terms, parameters)
                return self._step(tolerance) if is_blocked else trial
        return None

    def optimise(self, max_steps: int, tolerance: float, target: float = np.inf) -> Fit:
        """Stops early once the value is unlikely to fall below `target`."""
        fit = self
        for index in range(max_steps):
            if (stepped := fit._step(tolerance)) is None:
                break
            fit, gain = stepped, fit.value - stepped.value
            if gain < tolerance or (index and fit.value - 2 * gain > target):
                break
        return fit
