"""The numeric terms from which the search starts: ramps and bands whose corners are quantiles."""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats, Singles
from fuzzydsl.training.compact.columns import Distribution

# What each kind of start costs, in units of the noise. The narrower ones can follow chance more closely.
_WIDE_COST, _NARROW_COST, _BAND_COST, _FINE_COST = 0.0, 1.5, 2.0, 3.5
_WIDE = ((0, 0.8), (0, 1), (0.2, 1))
_NARROW = ((0, 0.22), (0.12, 0.53), (0.27, 0.73), (0.47, 0.88), (0.78, 1))
_BANDS = ((0.02, 0.25, 0.35, 0.8), (0.08, 0.44, 0.56, 0.92), (0.2, 0.65, 0.75, 0.98))
_FINE_QUANTILES = (0, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 1)
_FINE = tuple(pair for pair in combinations(_FINE_QUANTILES, 2) if pair[1] - pair[0] < 0.7)
_MIN_FINE_ROW_COUNT = 1000
# An input with at most this many values also gets a band for each.
_MAX_LEVEL_COUNT = 16
COARSE_COUNT = len(_WIDE) + len(_NARROW) + len(_BANDS)
# On a periodic input: how many bands go round, and half their width in periods.
_PERIODIC_BANDS = ((4, 0.45), (12, 0.14))


class Starts(NamedTuple):
    """Terms × 4 corners, of which a ramp's last two are NaN, and each term's cost."""

    corners: Floats
    costs: Floats


def compute_edge[T: (Floats, Singles)](values: T, starts: T, ends: T) -> T:
    """A rising edge: 0 up to `starts`, 1 from `ends`, and a straight line between."""
    degrees = values - starts
    degrees *= 1 / (ends - starts)
    return degrees.clip(0, 1, out=degrees)


def pad_corners(corners: Iterable[float]) -> Floats:
    return np.array((*corners, np.nan, np.nan)[:4])


def compute_degrees[T: (Floats, Singles)](values: T, corners: T) -> T:
    """The degrees of terms with these `corners` along their last axis. A band is one rising edge minus another."""
    a, b, c, d = np.moveaxis(corners[..., None], -2, 0)
    degrees = compute_edge(values, a, b)
    return degrees if np.isnan(c).all() else degrees - np.nan_to_num(compute_edge(values, c, d))


def find_limits(distribution: Distribution, tail_share: float) -> tuple[float, float]:
    """The range of the corners. Some rows lie at or beyond each limit, so every ramp reaches both 0 and 1."""
    low, high = distribution.values[distribution.find_indices(np.array([tail_share, 1 - tail_share]))].tolist()
    return low, high


def create_quantile_starts(distribution: Distribution, tail_share: float, row_count: int) -> Starts:
    tiers = [(_WIDE, _WIDE_COST), (_NARROW, _NARROW_COST), (_BANDS, _BAND_COST)]
    tiers += [(_FINE, _FINE_COST)] * (row_count >= _MIN_FINE_ROW_COUNT)
    quantiles = np.array([(*start, 1, 1)[:4] for starts, _ in tiers for start in starts], float)
    is_band = np.array([len(start) == 4 for starts, _ in tiers for start in starts])
    costs = np.array([cost for starts, cost in tiers for _ in starts])
    indices = distribution.find_indices(quantiles.clip(tail_share, 1 - tail_share))
    first, last = distribution.find_indices(np.array([tail_share, 1 - tail_share]))
    # Where ties put both corners of an edge on one value, it extends to the adjacent value.
    indices[:, 1] = np.maximum(indices[:, 1], indices[:, 0] + 1).clip(max=last)
    indices[:, 0] = np.minimum(indices[:, 0], indices[:, 1] - 1).clip(first)
    indices[:, 2] = np.maximum(indices[:, 2], indices[:, 1])
    indices[:, 3] = np.maximum(indices[:, 3], indices[:, 2] + 1).clip(max=last)
    corners = distribution.values[indices]
    is_valid = (corners[:, 0] < corners[:, 1]) & (~is_band | (corners[:, 2] < corners[:, 3]))
    corners[~is_band, 2:] = np.nan
    corners[~is_valid] = 0, 1, np.nan, np.nan
    costs = np.where(is_valid, costs, np.inf)
    if 2 < len(values := distribution.values[first : last + 1]) <= _MAX_LEVEL_COUNT:
        peaks = np.column_stack([values[:-2], values[1:-1], values[1:-1], values[2:]])
        corners, costs = np.vstack([corners, peaks]), np.append(costs, np.full(len(peaks), _FINE_COST))
    return Starts(corners, costs)


def create_periodic_starts(low: float, period: float) -> Starts:
    corners = [
        index / count + half_width * np.array([-1, -0.1, 0.1, 1])
        for count, half_width in _PERIODIC_BANDS
        for index in range(count)
    ]
    return Starts(low + period * np.array(corners), np.full(len(corners), _BAND_COST))
