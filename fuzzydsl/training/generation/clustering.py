"""K-means and fuzzy c-means, as one loop.

Scikit-learn's k-means sums its threads' results in the order that they finish, so the same seed would not
always give the same file. It has no fuzzy c-means either.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from fuzzydsl.arrays import Floats, Singles

_ROUNDS = 30
# In deviations. Centres that move less than this in a round are well within their own sampling error.
_LEAST_MOVE = 0.01
# Training moves the terms anyway, so this many rows place them well enough.
ROWS_PER_CLUSTER = 200


def compute_present_means(values: Floats) -> Floats:
    """Each column's mean over the cells that are not NaN, or 0 if it has none."""
    means: Floats = values.mean(0)
    if np.isnan(means).any():
        means = np.nansum(values, 0) / (~np.isnan(values)).sum(0).clip(1)
    return means


class Clusters(NamedTuple):
    # Clusters × rows. Each row's memberships add up to 1, or less under fuzzy c-means, where they are squared.
    memberships: Floats

    def means_of(self, values: Floats) -> Floats:
        """Clusters × columns, over the cells that are not NaN. A cluster that has none takes the mean of all rows."""
        sizes, overall = self.memberships.sum(1, keepdims=True), compute_present_means(values)
        if np.isnan(values.sum()):
            sizes, values = _product(self.memberships, ~np.isnan(values) * 1.0), np.nan_to_num(values)
        sums = _product(self.memberships.astype(values.dtype, copy=False), values)
        means: Floats = np.where(sizes > 0, sums / sizes.clip(1e-300), overall)
        return means


def _product(left: NDArray[Any], right: NDArray[Any]) -> NDArray[Any]:
    """By torch, since NumPy's threads would linger and slow the training that follows."""
    return torch.mm(torch.from_numpy(left), torch.from_numpy(right)).numpy()


def _squared_distances(centres: Singles, lifted: Singles) -> Singles:
    """Centres × rows. `lifted` has a column for each row: its point, 1, and its squared length."""
    weights = np.ones((len(centres), len(lifted)), np.float32)
    weights[:, :-2] = centres * -2
    weights[:, -2] = np.vecdot(centres, centres)
    return _product(weights, lifted)


def _seeds(points: Singles, lifted: Singles, count: int, rng: np.random.Generator) -> Singles:
    """Greedy k-means++: each centre is the best of a few rows drawn far from those so far."""
    chosen = [int(rng.integers(len(points)))]
    nearest = _squared_distances(points[chosen], lifted)[0]
    for draws in rng.random((count - 1, 2 + int(np.log(count)))):
        totals = np.maximum(nearest, 0).cumsum(dtype=float)
        candidates = np.minimum(totals.searchsorted(draws * totals[-1]), len(points) - 1)
        distances = np.minimum(_squared_distances(points[candidates], lifted), nearest)
        best = distances.sum(1).argmin()
        chosen.append(int(candidates[best]))
        nearest = distances[best]
    return points[chosen]


def _memberships(distances: Singles, is_fuzzy: bool) -> Singles:
    if not is_fuzzy:
        is_nearest = distances == distances.min(0)
        if np.count_nonzero(is_nearest) > distances.shape[1]:
            # A tie goes to the first. `argmin` is the slower way.
            is_nearest = distances.argmin(0) == np.arange(len(distances))[:, None]
        return np.asarray(is_nearest, np.float32)
    closeness = 1 / (np.maximum(distances, 0) + 1e-12)
    shares: Singles = np.square(closeness / closeness.sum(0))
    return shares


def cluster(values: Floats, count: int, is_fuzzy: bool, rng: np.random.Generator) -> Clusters:
    lifted = np.ones((values.shape[1] + 2, len(values)), np.float32)
    lifted[:-2] = (values - values.mean(0)).T
    lifted[-1] = np.einsum("dn,dn->n", lifted[:-2], lifted[:-2])
    centres = _seeds(lifted[:-2].T, lifted, count, rng)
    tolerance = _LEAST_MOVE**2 * float(lifted[-1].mean()) * count
    # In many dimensions fuzzy c-means draws all centres to the mean, so it starts from k-means and stops early.
    for round_is_fuzzy, rounds in ((False, _ROUNDS), (True, 5))[: 1 + is_fuzzy]:
        for _ in range(rounds):
            memberships = _memberships(_squared_distances(centres, lifted), round_is_fuzzy)
            sums = _product(memberships, lifted.T)
            sizes = sums[:, -2:-1]
            moved = np.divide(sums[:, :-2], sizes, out=centres.copy(), where=sizes > 0)
            shift, centres = np.square(moved - centres).sum(), moved
            if shift <= tolerance:
                break
    return Clusters(memberships.astype(float))
