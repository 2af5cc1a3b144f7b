"""The batches of an epoch."""

import math

import numpy as np
import torch
from torch import Tensor

from fuzzydsl.arrays import Ints
from fuzzydsl.backend.program import for_updates

# The numbers of a batch's rows, as `for_updates` gives them, or None for all rows.
type Rows = Ints | Tensor | None


def batch_count(batch: float | str, rows: int) -> int:
    if batch == "all":
        return 1
    size = min(max(rows / 10, 32), 512) if isinstance(batch, str) else batch * rows if batch < 1 else batch
    return math.ceil(rows / max(math.ceil(size - 1e-9), 1))


class Batches:
    """All are of one size, so that none is a noisy remnant and one recording serves. A few rows come twice for that."""

    def __init__(self, batch: float | str, rows: int, rng: np.random.Generator, device: str) -> None:
        self.count, self._rows, self._rng = batch_count(batch, rows), rows, rng
        self._places = np.arange(self.count * math.ceil(rows / self.count)) % rows
        self._order = for_updates(torch.tensor(self._places, device=device))
        self._views: list[Rows] = list(self._order.reshape(self.count, -1)) if self.count > 1 else [None]

    def drawn(self) -> list[Rows]:
        """The next epoch's, in the memory of the last one's."""
        if self.count > 1:
            order = self._rng.permutation(self._rows)[self._places]
            self._order[:] = torch.from_numpy(order) if isinstance(self._order, Tensor) else order
        return self._views
