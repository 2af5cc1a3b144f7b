"""Rows as the graph takes them, a part of the data at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Flags, Floats
from fuzzydsl.model.model import Model

# An array of rows × rules stays under this many numbers.
_MOST_NUMBERS = 2**21
_MOST_SAMPLED = 10_000


def runs(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows that are short enough to hold `width` numbers for each."""
    size = max(_MOST_NUMBERS // width, 1)
    return (slice(start, start + size) for start in range(0, rows, size))


class Batch(NamedTuple):
    rows: Floats
    # Whether `rows` may hold NaN.
    missing: bool
    # Rows × outputs, with NaN where there is no label.
    targets: Floats
    # The graph's output.
    scores: Floats
    # Rows × outputs: whether no rule fires.
    unfired: Flags

    def parts(self, width: int) -> Iterator[Batch]:
        for part in runs(len(self.rows), width):
            yield Batch(self.rows[part], self.missing, self.targets[part], self.scores[part], self.unfired[part])


class Sample:
    """An even random sample of the rows that pass, always the same for the same rows."""

    def __init__(self, model: Model) -> None:
        self._size = max(min(_MOST_SAMPLED, _MOST_NUMBERS // len(model.inputs)), 1)
        self._random, self._keys = np.random.default_rng(0), np.empty(0)
        self.rows, self.targets = np.empty((0, len(model.inputs))), np.empty((0, len(model.outputs)))
        self.seen = 0

    def add(self, batch: Batch) -> None:
        self.seen += len(batch.rows)
        keys = self._random.random(len(batch.rows))
        new = np.argsort(keys)[: self._size]
        keys = np.concatenate([self._keys, keys[new]])
        kept = np.argsort(keys)[: self._size]
        self._keys = keys[kept]
        self.rows = np.concatenate([self.rows, batch.rows[new]])[kept]
        self.targets = np.concatenate([self.targets, batch.targets[new]])[kept]
