"""A model's scores as numbers, classes and probabilities."""

import math
import re
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import terms_in

# Scores that are equal in exact arithmetic differ by rounding, which depends on the size of the batch.
_TIE_TOLERANCE = 1e-9
# Logits that cancel to near 0 keep the rounding errors of their addends, which no relative tolerance covers.
_ABSOLUTE_TIE_TOLERANCE = 1e-12
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def _is_plain_float(label: str) -> bool:
    try:
        return label in (repr(float(label)), repr(float(label)).removesuffix(".0")) and math.isfinite(float(label))
    except ValueError:
        return False


def python_labels(labels: tuple[str, ...], as_text: bool) -> NDArray[Any]:
    """The classes as Python gave them: integers, floats or booleans where that loses nothing of their spelling."""
    if not as_text and all(map(_PLAIN_INTEGER.fullmatch, labels)):
        return np.array([int(label) for label in labels])
    if not as_text and set(labels) <= {"True", "False"}:
        return np.array([label == "True" for label in labels])
    if not as_text and all(map(_is_plain_float, labels)) and len(set(map(float, labels))) == len(labels):
        return np.array([float(label) for label in labels])
    return np.array(labels, object)


def _get_row_maxima(scores: Floats) -> Floats | float:
    """A column, or a Python float for a single row, on which arithmetic is several times quicker."""
    return scores.item(scores.argmax()) if len(scores) == 1 else scores.max(1, keepdims=True)


class OutputDecoder:
    """Reads one output from the scores of all: rows × columns. NaN means that no rule fired.

    Classes follow the model's overrides if the scores come from `Predictor.predict_with_overrides`.
    """

    def __init__(self, model: Model, number: int) -> None:
        self.output = model.outputs[number]
        first = sum(output.width for output in model.outputs[:number])
        self._columns = slice(first, first + self.output.width)
        self._are_logits = bool(self.output.categories) and model.scores_of(number) == "logits"
        self._model, self._number = model, number
        self._override_column = None
        if number in model.overridden_outputs:
            self._override_column = model.score_count + model.overridden_outputs.index(number)

    @cached_property
    def _absolute_tolerance(self) -> float:
        """0 where all scores may be tiny, as unnormalised firings are, so that only their ratios count."""
        concluding = self._model.concluding_on(self._number)
        is_normalised = any(c.block.kind == "tsk" and c.block.method["normalise"].name != "none" for c in concluding)
        has_base = any(not len(terms_in(c.rule.condition)) for c in concluding)
        return _ABSOLUTE_TIE_TOLERANCE if self._are_logits and (is_normalised or has_base) else 0.0

    def _flag_highest(self, scores: Floats, maxima: Floats | float) -> Flags:
        """Rows × classes: the scores that equal their row's maximum, up to rounding."""
        # As a product, so that an infinite score stays the highest.
        factors = 1 - _TIE_TOLERANCE + 2 * _TIE_TOLERANCE * (maxima < 0)
        flags: Flags = scores >= maxima * factors - self._absolute_tolerance
        return flags

    def select_best(self, scores: Floats, excluded: int | None = None) -> Ints:
        """Of the output's own `scores`, each row's first highest class, other than the class `excluded`."""
        if excluded is not None:
            scores = np.where(np.arange(self.output.width) == excluded, -np.inf, scores)
        indices: Ints = self._flag_highest(scores, _get_row_maxima(scores)).argmax(1)
        return indices

    @cached_property
    def classes(self) -> NDArray[Any]:
        return python_labels(self.output.categories or (), self.output.labels == "text")

    def scores(self, scores: Floats) -> Floats:
        return scores[:, self._columns]

    def probabilities(self, scores: Floats) -> Floats:
        own = self.scores(scores)
        is_highest = self._flag_highest(own, maxima := _get_row_maxima(own))
        # Tied classes get equal probabilities, so that the first most probable class is the predicted one.
        if self._are_logits:
            sizes = np.maximum(np.exp(own - maxima), is_highest)
        else:
            # Where no class has any share, the one that would be predicted takes it all.
            sizes = np.where(is_highest, np.where(maxima > 0, maxima, 1.0), np.maximum(own, 0.0))
        probabilities: Floats = np.ascontiguousarray(sizes / sizes.sum(1, keepdims=True))
        return probabilities

    def indices(self, scores: Floats) -> Ints:
        """Each row's class, or -1. A tie goes to the class declared first."""
        own, output = self.scores(scores), self.output
        if output.threshold is None or not output.categories or output.positive is None:
            indices = self.select_best(own)
        else:
            positive = output.categories.index(output.positive)
            is_reached = self.probabilities(scores)[:, positive] >= output.threshold * (1 - _TIE_TOLERANCE)
            indices = np.where(is_reached, positive, self.select_best(own, excluded=positive))
        indices[np.isnan(own[:, 0])] = -1
        if self._override_column is not None and self._override_column < scores.shape[1]:
            decided = scores[:, self._override_column].astype(np.intp)
            indices = np.where(decided >= 0, decided, indices)
        return indices

    def values(self, scores: Floats) -> NDArray[Any]:
        """Numbers, or classes with None where there is none."""
        if not self.output.categories:
            return self.scores(scores)[:, 0]
        indices = self.indices(scores)
        labels: NDArray[Any] = self.classes[indices]
        is_empty = indices < 0
        return np.where(is_empty, None, labels.astype(object)) if np.count_nonzero(is_empty) else labels  # type: ignore[call-overload]
