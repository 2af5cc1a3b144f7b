"""Looks for a breach of a requirement: sweeps the input from many rows, then searches about the worst of them."""

from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.data.decoding import OutputDecoder
from fuzzydsl.model.catalogue.shapes import POSITION
from fuzzydsl.model.frames import input_frames
from fuzzydsl.model.model import Model
from fuzzydsl.training.monotone.demands import Demand

_STOPS, _FINE_STOPS = 65, 1025
_MOST_TERM_STOPS = 64
_SWEEPS, _FINE_SWEEPS = 400, 64
# A round of sweeps holds at most about this many numbers, however wide the model is.
_ROUND_NUMBERS = 2**23
# How far each later round strays from the worst rows so far, as a share of each input's range.
_REACHES = (0.3, 0.15, 0.05, 0.02)
# A fall of less than this share of the output's size is float64's rounding.
_TOLERANCE = 1e-9


class Space:
    """The rows that a requirement speaks of: every input within its range, or empty if it is skipped or tested."""

    def __init__(self, model: Model) -> None:
        origins, scales = input_frames(model)
        spans = [
            (0, len(variable.categories)) if variable.categories else variable.range or (at - 3 * size, at + 3 * size)
            for variable, at, size in zip(model.inputs, origins.tolist(), scales.tolist(), strict=True)
        ]
        self.low, self.high = np.array(spans, float).T
        self._is_categorical = np.array([bool(variable.categories) for variable in model.inputs])
        skips = np.array([variable.missing == "skip" for variable in model.inputs])
        self._may_be_empty = skips | model.tested_for_missing

    def random(self, count: int, rng: np.random.Generator, with_empty: bool = True) -> Floats:
        """Some of the values lie at the ends of their ranges, where breaches gather."""
        shares = rng.uniform(-0.1, 1.1, (count, len(self.low))).clip(0, 1)
        labels = np.floor(rng.random(shares.shape) * self.high)
        rows: Floats = np.where(self._is_categorical, labels, self.low + shares * (self.high - self.low))
        rows[self._may_be_empty & with_empty & (rng.random(rows.shape) < 0.1)] = np.nan
        return rows

    def near(self, rows: Floats, reach: float, rng: np.random.Generator) -> Floats:
        moved = (rows + rng.normal(0, reach, rows.shape) * (self.high - self.low)).clip(self.low, self.high)
        others = np.where(rng.random(rows.shape) < reach, self.random(len(rows), rng, with_empty=False), rows)
        return np.where(self._is_categorical, others, moved)


class Findings(NamedTuple):
    samples: int
    # Two rows that differ only in the input, and the output on them. None if no sweep went the wrong way.
    breach: tuple[Floats, Floats] | None
    # The steepest wrong slope, in the units of the rules' conclusions for each unit of the input.
    steepest: float


def _stops(model: Model, space: Space, variable: int, count: int) -> Floats:
    """Even steps over the range, and the corners and centres of the input's terms, where a narrow dip would lie."""
    terms, low, high = model.input_terms, space.low[variable], space.high[variable]
    families = terms.families(np.flatnonzero(terms.variables == variable))
    corners = np.unique(np.concatenate([[], *(terms.values[one.places_of(POSITION)].ravel() for one in families)]))
    corners = corners[(corners > low) & (corners < high)][:: len(corners) // _MOST_TERM_STOPS + 1]
    stops = np.sort(np.concatenate([np.linspace(low, high, count), corners]))
    apart: Floats = stops[np.diff(stops, prepend=-np.inf) > 1e-7 * (high - low)]
    return apart


class _Sweeper:
    """Sweeps the input from rows, and keeps the flattest sweeps and the deepest fall."""

    def __init__(self, model: Model, demand: Demand) -> None:
        self._predictor, self._decoder, self._demand = Predictor(model), OutputDecoder(model, demand.output), demand
        self._are_logits = demand.label is not None and model.scores_of(demand.output) == "logits"
        self._rows, self._slopes, self._deepest = np.empty((0, len(model.inputs))), np.empty(0), 0.0
        self.findings = Findings(0, None, 0.0)

    def _predicted(self, rows: Floats) -> tuple[Floats, Floats]:
        """The output or the probability, and the same on the scale on which rules add up."""
        predicted, label = self._predictor(rows, bool(np.isnan(rows).any())), self._demand.label
        scores = self._decoder.scores(predicted)
        values = scores[:, 0] if label is None else self._decoder.probabilities(predicted)[:, label]
        if self._are_logits and label is not None:
            return values, scores[:, label] - np.logaddexp.reduce(np.delete(scores, label, axis=1), axis=1)
        return values, np.log(values.clip(1e-300)) if self._decoder.output.link == "log" else values

    @np.errstate(invalid="ignore")
    def sweep(self, rows: Floats, stops: Floats) -> None:
        swept, direction = np.repeat(rows[:, None], len(stops), axis=1), self._demand.direction
        swept[:, :, self._demand.variable] = stops
        values, levels = (one.reshape(len(rows), -1) for one in self._predicted(swept.reshape(-1, rows.shape[1])))
        slopes = np.fmin.reduce(direction * np.diff(levels) / np.diff(stops), axis=1, initial=np.inf)
        self._rows, self._slopes = np.vstack([self._rows, rows]), np.append(self._slopes, slopes)
        rising, breach = direction * values, self.findings.breach
        falls = np.nan_to_num(np.fmax.accumulate(rising, axis=1) - rising)
        row, last = np.unravel_index(falls.argmax(), falls.shape)
        size = np.nan_to_num(np.abs(values[row])).max() if self._demand.label is None else 1.0
        if falls[row, last] > max(_TOLERANCE * size, self._deepest):
            ends = [int(np.nanargmax(rising[row, :last])), int(last)]
            self._deepest, breach = falls[row, last], (swept[row, ends], values[row, ends])
        self.findings = Findings(self.findings.samples + values.size, breach, max(-float(self._slopes.min()), 0.0))

    def worst(self, count: int) -> Floats:
        return self._rows[np.argsort(self._slopes, kind="stable")[:count]]


def search(model: Model, demand: Demand, rows: Floats | None, seed: int = 0) -> Findings:
    """Stretches where no rule fires are passed over."""
    space, sweeper, rng = Space(model), _Sweeper(model, demand), np.random.default_rng(seed)
    stops, fine = (_stops(model, space, demand.variable, count) for count in (_STOPS, _FINE_STOPS))
    others = max(int(model.used_inputs.sum()) - 1, 0)
    count = min(max(_ROUND_NUMBERS // len(stops) // len(space.low), 8), _SWEEPS, 8 ** (others + 1))
    sweeper.sweep(space.random(count, rng), stops)
    if rows is not None and len(rows):
        sweeper.sweep(rows[rng.permutation(len(rows))[:count]], stops)
    # A dip can be narrower than the usual steps, and lie far from the flattest sweep.
    sweeper.sweep(space.random(min(_ROUND_NUMBERS // len(fine) // len(space.low) + 1, count, _FINE_SWEEPS), rng), fine)
    for reach in _REACHES:
        sweeper.sweep(space.near(np.repeat(sweeper.worst(count // 8), 4, axis=0), reach, rng), stops)
    sweeper.sweep(sweeper.worst(max(count // 32, 1)), fine)
    return sweeper.findings
