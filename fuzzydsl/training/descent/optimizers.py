"""Optimizers and schedules.

Adam calls the fused kernel behind `torch.optim` directly. Its classes take twenty times as long around
the kernel, which on a small model is half of a step, and their first use imports torch's compiler.
"""

import math
from typing import Any

import torch
from torch import Tensor

from fuzzydsl.backend.program import for_updates
from fuzzydsl.model.catalogue import Choice


def rate_of(choice: Choice, inputs: int) -> float:
    if not choice.takes("wide") or choice["wide"] == "none":
        return float(choice["rate"])
    return float(choice["rate"] * min(math.sqrt(choice["wide"] / inputs), 1))


class Optimizer:
    """Steps a vector of `values` down the `gradient` that it holds at the time. The first `decaying` of them decay."""

    def __init__(self, choice: Choice, values: Tensor, gradient: Tensor, decaying: int) -> None:
        self._name, self._decay = choice.name, choice["decay"] * bool(decaying)
        self._momentum = choice["momentum"] if choice.name == "sgd" else 0.0
        first, second, steps = torch.zeros_like(values), torch.zeros_like(values), values.new_zeros(())
        self._adam: tuple[list[Tensor], ...] = ([values], [gradient], [first], [second], [], [steps])
        self._values, self._gradient, self._velocity, self._steps = map(for_updates, (values, gradient, first, steps))
        self._decaying, self._their_gradient = self._values[:decaying], self._gradient[:decaying]

    def step(self, rate: float) -> None:
        if self._decay and self._name == "adamw":
            self._decaying *= 1 - rate * self._decay
        elif self._decay:
            self._their_gradient += self._decay * self._decaying
        if self._name != "sgd":
            self._steps += 1
            torch._fused_adam_(
                *self._adam, lr=rate, beta1=0.9, beta2=0.999, weight_decay=0.0, eps=1e-8, amsgrad=False, maximize=False
            )
        elif self._momentum:
            self._velocity *= self._momentum
            self._velocity += self._gradient
            self._values -= rate * self._velocity
        else:
            self._values -= rate * self._gradient


class Schedule:
    """The factor on the learning rate in each epoch, counted from 0."""

    def __init__(self, choice: Choice, epochs: int) -> None:
        self._choice, self._epochs = choice, epochs
        self._best, self._stale, self._cuts = math.inf, 0, 0
        self._recovery = 1.0

    def get_state(self) -> list[Any]:
        return [self._best, self._stale, self._cuts, self._recovery]

    def load_state(self, state: list[Any]) -> None:
        self._best, self._stale, self._cuts, self._recovery = state

    def factor(self, epoch: int) -> float:
        choice = self._choice
        match choice.name:
            case "cosine":
                return (1 + math.cos(math.pi * epoch / self._epochs)) / 2
            case "cooldown":
                return min(5 * (1 - epoch / self._epochs), 1.0)
            case "linear":
                return 1 - epoch / self._epochs
            case "step":
                return float(choice["factor"] ** (epoch // choice["every"]))
            case "exponential":
                return float(choice["factor"] ** epoch)
            case "backtrack":
                return self._recovery
            case "plateau":
                return float(choice["factor"] ** self._cuts)
        return 1.0

    def rejects(self, loss: float) -> bool:
        """Whether the step that led to this training loss is to be undone."""
        if self._choice.name != "backtrack":
            return False
        # The slack lets through the small jumps of a soft minimum, whose exponent is a whole number.
        has_risen = not loss <= self._best + 0.01 * abs(self._best) and math.isfinite(self._best)
        self._recovery = self._recovery / 4 if has_risen else min(self._recovery * 1.05, 1.0)
        self._best = self._best if has_risen else loss
        return has_risen

    def watch(self, loss: float) -> None:
        if self._choice.name == "plateau":
            self._best, self._stale = (
                (loss, 0) if loss < self._best - 1e-4 * abs(loss) else (self._best, self._stale + 1)
            )
            if self._stale >= self._choice["patience"]:
                self._cuts, self._stale = self._cuts + 1, 0
