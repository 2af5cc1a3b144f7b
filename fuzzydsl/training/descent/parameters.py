"""A graph's parameters laid end to end, so that a step, a snapshot or an exchange is one call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from fuzzydsl.backend.program import for_updates, tensor_of
from fuzzydsl.graph.nodes import Node
from fuzzydsl.training.descent.feeding import DTYPE


class Parameters:
    """Those that decay come first, then the rest of the `learned`, then those that the objective does not read."""

    def __init__(self, nodes: Sequence[Node], learned: Sequence[Node], device: str) -> None:
        self.learned = sorted(learned, key=lambda node: not node.attrs["decays"])
        self._nodes = list(dict.fromkeys([*self.learned, *nodes]))
        self.values = tensor_of(np.concatenate([[], *(node.array.ravel() for node in self._nodes)]), DTYPE, device)
        self._updatable = for_updates(self.values)
        self.named = self.by_name(self.values)
        self.decaying = sum(node.size for node in learned if node.attrs["decays"])
        # The learned ones' gradient, then the objective.
        self.slope = self.values.new_zeros(sum(node.size for node in learned) + 1)
        self.gradient, self.objective = self.slope[:-1], for_updates(self.slope[-1])

    def snapshot(self) -> Any:
        # A copy, in the one spelling that arrays and tensors share.
        return self._updatable * 1

    def restore(self, snapshot: Any) -> None:
        self._updatable[...] = snapshot

    def by_name(self, vector: Tensor) -> dict[str, Tensor]:
        """Views of a vector that is laid out like `values` or `gradient`."""
        views, start = {}, 0
        for node in self._nodes:
            if start < len(vector):
                views[node.attrs["name"]] = vector[start : start + node.size].view(node.shape)
            start += node.size
        return views
