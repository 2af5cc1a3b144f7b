"""The objective and its gradients on a batch of rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fuzzydsl.backend.program import Gradient, for_updates
from fuzzydsl.backend.replay import record
from fuzzydsl.graph.hoisting import is_drawn_each_step
from fuzzydsl.graph.nodes import Node
from fuzzydsl.model.model import Model
from fuzzydsl.training.descent.batches import Rows
from fuzzydsl.training.descent.feeding import DTYPE, Feed
from fuzzydsl.training.descent.parameters import Parameters

# Added to the log firing of a dropped rule. If all of a row's rules are dropped, they share as usual.
_DROPPED = -1e4


class DropRule(NamedTuple):
    model: Model
    share: float
    rng: np.random.Generator

    def draw(self, node: Node, into: Tensor) -> None:
        is_dropped = self.rng.random(into.shape, np.float32) < self.share
        is_logarithm = self.model.blocks[int(node.attrs["name"].split()[1])].kind == "tsk"
        drawn = is_dropped * np.float32(_DROPPED) if is_logarithm else ~is_dropped
        into.copy_(torch.from_numpy(drawn), non_blocking=True)


class _Sized:
    """The step for batches of `count` rows, or with 0 for all rows, with the tensors that it reads."""

    def __init__(self, gradient: Gradient, feed: Feed, parameters: Parameters, count: int) -> None:
        self._gradient, self._feed, self._parameters = gradient, feed, parameters
        self._rows = torch.empty(count, dtype=torch.long, device=feed.device) if count else None
        self.rows = None if self._rows is None else for_updates(self._rows)
        self.drawn = {
            place: torch.empty(node.shape[0], count or feed.rows, dtype=DTYPE, device=feed.device)
            for place, node in enumerate(gradient.leaves)
            if is_drawn_each_step(node)
        }
        self.replay: Callable[[], None] | None = None

    def changing(self) -> list[Tensor]:
        return [self._parameters.values, *self.drawn.values(), *([] if self._rows is None else [self._rows])]

    def compute(self) -> None:
        leaves = self._feed.leaves(self._rows)
        for place, drawn in self.drawn.items():
            leaves[place] = drawn
        objective, gradients = self._gradient.differentiate(leaves)
        parts = [*(gradients[node] for node in self._parameters.learned), objective]
        torch.cat([part.reshape(-1) for part in parts], out=self._parameters.slope)


class Stepper:
    """Writes the objective on some rows, or on all, and its gradient into the parameters' `slope`."""

    def __init__(
        self, gradient: Gradient, feed: Feed, parameters: Parameters, drop_rule: DropRule, replays: bool
    ) -> None:
        self._gradient, self._feed, self._parameters = gradient, feed, parameters
        self._drop_rule, self._replays = drop_rule, replays
        self._sized: dict[int, _Sized] = {}

    def __call__(self, rows: Rows) -> None:
        if (self._feed.rows if rows is None else len(rows)) <= self._feed.piece_rows:
            self._on_piece(rows)
            return
        slope = self._parameters.slope
        total = torch.zeros_like(slope)
        for piece, share in self._feed.pieces(None if rows is None else torch.as_tensor(rows)):
            self._on_piece(None if piece is None else for_updates(piece))
            total.add_(slope, alpha=share)
        slope.copy_(total)

    def _on_piece(self, rows: Rows) -> None:
        count = 0 if rows is None else len(rows)
        if (step := self._sized.get(count)) is None:
            step = self._sized[count] = _Sized(self._gradient, self._feed, self._parameters, count)
        if step.rows is not None:
            step.rows[:] = rows
        for place, drawn in step.drawn.items():
            self._drop_rule.draw(self._gradient.leaves[place], drawn)
        if step.replay:
            step.replay()
        elif self._replays:
            _, step.replay = record(step.compute, step.changing(), same_bits=False)
        else:
            step.compute()
