"""Values in order, in bounded memory, for the scores that need all rows sorted."""

import numpy as np

from fuzzydsl.arrays import Floats

# A ranking is exact up to this many rows.
EXACT_ROWS = 2**17


class Ranking:
    """Values in order, each with one or more masses. Past `capacity` values, close neighbours are merged."""

    def __init__(self, capacity: int = EXACT_ROWS) -> None:
        self._capacity = capacity
        self._values: list[Floats] = []
        self._masses: list[Floats] = []

    def add(self, values: Floats, *masses: Floats) -> None:
        if sum(map(len, self._values)) > self._capacity:
            self._merge_neighbours()
        self._values.append(values.copy())
        self._masses.append(np.stack(masses))

    def sorted(self) -> tuple[Floats, Floats]:
        """The distinct values, and a row of their totals for each kind of mass."""
        values, places = np.unique(np.concatenate(self._values), return_inverse=True)
        return values, np.stack([np.bincount(places, mass) for mass in np.concatenate(self._masses, axis=1)])

    def _merge_neighbours(self) -> None:
        values, masses = self.sorted()
        total = masses.sum(0)
        # Going by the middle of each mass leaves a common value alone, so that later rows still tie with it.
        bins = ((total.cumsum() - total / 2) * (self._capacity // 8 / total.sum())).astype(np.intp)
        _, starts, sizes = np.unique(bins, return_index=True, return_counts=True)
        offsets = np.add.reduceat((values - values[starts].repeat(sizes)) * total, starts)
        self._values = [values[starts] + offsets / np.add.reduceat(total, starts)]
        self._masses = [np.add.reduceat(masses, starts, axis=1)]


def auc(ranking: Ranking) -> float:
    """The chance that a row of the class ranks above another row, with ties counting half."""
    _, (hits, misses) = ranking.sorted()
    pairs = hits.sum() * misses.sum()
    return float(hits @ (misses.cumsum() - misses / 2) / pairs) if pairs else np.nan
