"""Measures the loss of a model without some of its conditions, rules or inputs, and selects what to remove."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints, Singles
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.model.frames import output_frames
from fuzzydsl.model.model import Model
from fuzzydsl.training.compact.evidence import loss_on, scores_in
from fuzzydsl.training.compact.votes import base_of, votes_from, with_base_moved
from fuzzydsl.training.dataset import Dataset

# One round of elimination takes about this many passes over the rows to rank the parts, and this many to confirm.
_RANKING_PASSES, _CONFIRMING_PASSES = 256, 128
_MIN_SAMPLE_SIZE = 16
# The share of a sample that is drawn uniformly, so that every row has a probability above 0.
_UNIFORM_SHARE = 0.1
_CHUNK_SIZE = 2**22


class SwitchedModel(NamedTuple):
    """A model with extra inputs whose values remove its parts, so that it is compiled once for all ablations."""

    model: Model
    # For each of its inputs, the column of `table` that it reads.
    table: Floats
    sources: Ints
    # Parts × k: the inputs that remove a part, and the values that they take to do so.
    switches: Ints
    off_values: Floats


class Ablation:
    def __init__(self, model: Model, switched: SwitchedModel, data: Dataset) -> None:
        self._model, self._switched, self._predictor = model, switched, Predictor(switched.model)
        self._losses = [loss_on(model, index, data) for index in range(len(model.outputs))]
        self._has_base = [base_of(model, output) is not None for output in range(len(model.outputs))]
        self._all_rows = np.arange(len(data))
        self._scores, self._is_unfired = self._predict(np.empty(0, np.intp), self._all_rows)
        pairs = list(zip(self._losses, self._scores, strict=True))
        self._noises = [loss.derivatives(scores).noise for loss, scores in pairs]
        self._totals = [loss.total(scores) for loss, scores in pairs]

    def _predict(self, removed: Ints, rows: Ints) -> tuple[list[Singles], Flags]:
        switched, results = self._switched, []
        for chunk in np.array_split(rows, len(rows) * len(switched.sources) // _CHUNK_SIZE + 1):
            values = switched.table[chunk].take(switched.sources, axis=1)
            values[:, switched.switches[removed].ravel()] = switched.off_values[removed].ravel()
            results.append(self._predictor.predict_with_unfired(values, True))
        predicted, is_unfired = map(np.concatenate, zip(*results, strict=True))
        return [scores_in(self._model, output, predicted) for output in range(len(self._losses))], is_unfired

    def measure(self, removed: Ints) -> tuple[float, list[Floats]]:
        """The loss increase in units of the noise, and how far each output's base moves to keep its mean score.

        The increase is infinite if a row stops firing.
        """
        all_scores, is_unfired = self._predict(removed, self._all_rows)
        increase, shifts = math.inf if (is_unfired & ~self._is_unfired).any() else 0.0, []
        for output, (loss, scores) in enumerate(zip(self._losses, all_scores, strict=True)):
            shift = (self._scores[output] - scores) @ loss.weights / (loss.weights.sum() + 1e-9)
            shift *= self._has_base[output]
            increase += (loss.total(scores + shift[:, None]) - self._totals[output]) / self._noises[output]
            shifts.append(shift.astype(float))
        return increase, shifts

    def _estimate(self, part: int, importances: Floats, sample_size: int) -> float:
        """An importance-sampling estimate of `measure` for one part."""
        probabilities = importances * (1 - _UNIFORM_SHARE) / (importances.sum() or 1) + _UNIFORM_SHARE / len(
            importances
        )
        probabilities /= probabilities.sum()
        rows = np.searchsorted(np.cumsum(probabilities), (np.arange(sample_size) + 0.5) / sample_size)
        all_scores, is_unfired = self._predict(np.array([part]), rows)
        increase = math.inf if (is_unfired & ~self._is_unfired[rows]).any() else 0.0
        for output, (loss, scores) in enumerate(zip(self._losses, all_scores, strict=True)):
            weights = (loss.weights[rows] / (probabilities[rows] * sample_size)).astype(np.float32)
            sampled, before = (
                replace(loss, targets=loss.targets[:, rows], weights=weights),
                self._scores[output][:, rows],
            )
            shift = ((before - scores) @ weights / (loss.weights.sum() + 1e-9) * self._has_base[output])[:, None]
            change = sampled.total(scores + shift) - sampled.total(before + shift)
            if shift.any():
                change += loss.total(self._scores[output] + shift) - self._totals[output]
            increase += change / self._noises[output]
        return increase

    def rank(self, is_candidate: Flags, importances: Iterable[Floats]) -> Floats:
        """The loss increase for each candidate alone, and infinity for the other parts.

        With many candidates, each is estimated on a sample of rows. For each part in turn, `importances` says how
        much its removal is expected to change each row.
        """
        increases, candidates = np.full(len(is_candidate), np.inf), np.flatnonzero(is_candidate)
        sample_size = max(_RANKING_PASSES * len(self._all_rows) // max(len(candidates), 1), _MIN_SAMPLE_SIZE)
        if sample_size >= len(self._all_rows):
            increases[candidates] = [self.measure(part)[0] for part in candidates[:, None]]
            return increases
        for part, by_row in enumerate(importances):
            if is_candidate[part]:
                increases[part] = self._estimate(part, by_row, sample_size)
        return increases

    def select_removals(
        self, increases: Floats, cost: float, excess: int, can_remove: Callable[[Flags, int], bool]
    ) -> Flags:
        """One round of backward elimination, in the order of `increases`.

        It removes the parts whose loss increase is below `cost`, and half of `excess` parts whatever theirs is.
        `can_remove(is_removed, part)` says whether `part` may be removed too.
        """
        is_removed, is_proposed = np.zeros((2, len(increases)), bool)
        group_size = math.ceil(max(int((increases < cost).sum()), excess / 2, 1) / _CONFIRMING_PASSES)
        confirmed_increase = 0.0
        allowances: list[float] = []

        def confirm_group() -> None:
            nonlocal confirmed_increase
            increase = self.measure(np.flatnonzero(is_proposed))[0]
            is_first_forced = excess > 0 and not is_removed.any() and math.isfinite(increase)
            # Of two parts that substitute for each other, each is cheap only while the other stays.
            if increase - confirmed_increase < sum(allowances) or is_first_forced:
                is_removed[:], confirmed_increase = is_proposed, increase
            is_proposed[:] = is_removed
            allowances.clear()

        for part in np.argsort(increases, kind="stable")[: np.isfinite(increases).sum()].tolist():
            is_forced = is_proposed.sum() < excess / 2
            if (is_forced or increases[part] < cost) and can_remove(is_proposed, part):
                is_proposed[part] = True
                allowances.append(max(cost, 2 * increases[part] * is_forced))
                if len(allowances) == group_size:
                    confirm_group()
        if allowances:
            confirm_group()
        return is_removed

    def shift_bases(self, pruned: Model, is_removed: Flags) -> Model:
        """`pruned`, with each vote output's `otherwise` rule moved to restore the mean score."""
        shifts, scales = self.measure(np.flatnonzero(is_removed))[1], output_frames(self._model).scales.tolist()
        for output, (shift, scale) in enumerate(zip(shifts, scales, strict=True)):
            if shift.any():
                pruned = with_base_moved(pruned, output, votes_from(self._model, output, shift, scale))
        return pruned
