"""The origin and scale of each variable. Graphs work in these units; the text is in the data's own."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.model.model import Model
from fuzzydsl.model.rounding import rounded
from fuzzydsl.model.terms import MISSING, Terms
from fuzzydsl.model.variables import Input, Output

# Scales stay inside what float32 can hold and invert.
_SMALLEST, _LARGEST = 1e-37, 1e37


class Frames(NamedTuple):
    origins: Floats
    scales: Floats

    @staticmethod
    def identity(count: int) -> Frames:
        return Frames(np.zeros(count), np.ones(count))


def _term_spans(terms: Terms, count: int) -> Floats:
    """For each variable, the least and the greatest centre of its terms. Both are 0 where it has none."""
    lows, highs = np.full(count, np.inf), np.full(count, -np.inf)
    is_finite = np.isfinite(terms.centres) & ~terms.have_shape(MISSING)
    np.minimum.at(lows, terms.variables[is_finite], terms.centres[is_finite])
    np.maximum.at(highs, terms.variables[is_finite], terms.centres[is_finite])
    return np.where(lows <= highs, [lows, highs], 0.0).T


def _ranges(variables: Sequence[Input | Output], terms: Terms) -> Floats:
    """The lows and the highs: as declared, else from the terms."""
    ends = chain.from_iterable([variable.range or (math.nan, math.nan) for variable in variables])
    ranges = np.fromiter(ends, float).reshape(-1, 2)
    is_open = np.isnan(ranges)
    return (np.where(is_open, _term_spans(terms, len(variables)), ranges) if is_open.any() else ranges).T


def _frames(variables: Sequence[Input | Output], terms: Terms, scales: Sequence[str]) -> Frames:
    """From the mean and deviation where they are recorded, else from the range."""
    # Categories are indices, which stay as they are.
    origins = np.array([0.0 if v.categories else math.nan if v.mean is None else v.mean for v in variables], float)
    sizes = np.array([1.0 if v.categories else v.deviation or 0.0 for v in variables], float)
    if np.isnan(origins).any() or not sizes.all() or "minmax" in scales:
        lows, highs = _ranges(variables, terms)
        # With nothing known of the data, it is taken as uniform over the range.
        sizes = np.where(sizes > 0, sizes, (highs - lows) / math.sqrt(12))
        sizes[sizes == 0] = 1.0
        origins = np.where(np.isnan(origins), rounded(lows / 2 + highs / 2, sizes, 12), origins)
        is_minmax = np.array([s == "minmax" and not v.categories for v, s in zip(variables, scales, strict=True)])
        origins[is_minmax], sizes[is_minmax] = lows[is_minmax], np.where(highs > lows, highs - lows, 1.0)[is_minmax]
    if "none" in scales:
        is_raw = np.array(scales) == "none"
        origins[is_raw], sizes[is_raw] = 0.0, 1.0
    return Frames(origins, sizes.clip(_SMALLEST, _LARGEST))


def input_frames(model: Model) -> Frames:
    return _frames(model.inputs, model.input_terms, [variable.scale for variable in model.inputs])


def resting_values(model: Model) -> Floats:
    """Where formulas hold each input when it is skipped or pruned: its mean, else the middle of its range."""
    means = np.array([variable.mean for variable in model.inputs], float)
    if not np.isnan(means).any():
        return means
    return _frames(model.inputs, model.input_terms, ["standard"] * len(model.inputs)).origins


def output_frames(model: Model) -> Frames:
    """Under a log link, these are frames of the logarithm."""
    frames = _frames(model.outputs, model.output_terms, ["standard"] * len(model.outputs))
    for number, output in enumerate(model.outputs):
        if output.link == "log":
            frames.origins[number] = math.log(frames.origins[number]) if frames.origins[number] > 0 else 0.0
            frames.scales[number] = 1.0
    return frames
