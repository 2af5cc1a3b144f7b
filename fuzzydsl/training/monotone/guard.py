"""Holds a model to its requirements during gradient descent: by bounds where signs suffice, else by a penalty."""

import numpy as np
import torch
from torch import Tensor

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.kernels.plumbing import clamp_inclusive
from fuzzydsl.backend.program import Program, tensor_of
from fuzzydsl.model.frames import input_frames, output_frames
from fuzzydsl.model.model import Model
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.descent.feeding import DTYPE
from fuzzydsl.training.descent.learner import Learner
from fuzzydsl.training.monotone.bounds import requirement_box
from fuzzydsl.training.monotone.demands import Demand, demands_of
from fuzzydsl.training.monotone.places import Places
from fuzzydsl.training.monotone.proof import rests_on_signs
from fuzzydsl.training.monotone.sampling import Space

# Each step looks at this many rows of the data, as many random ones, and twice as many at or near earlier breaches.
_ROWS = 32
# The step along the input, as a share of its range.
_STEP = 0.02
# Slopes are pushed this far past 0, so that what lies between the samples has some room.
_MARGIN = 0.01


class _Penalty:
    """The mean wrong slope, in deviations, at pairs of rows that differ in one input."""

    def __init__(self, model: Model, demand: Demand, data: Dataset, learner: Learner, rng: np.random.Generator) -> None:
        self._model, self._demand, self._rows, self._rng, self._device = model, demand, data.rows, rng, learner.device
        self._space, self._program = Space(model), Program([learner.settled_graph.results["output"]])
        self._constants = {
            node: tensor_of(node.array, DTYPE, learner.device) for node in self._program.leaves if node.op == "constant"
        }
        low, high = self._space.low[demand.variable], self._space.high[demand.variable]
        self._step = _STEP * (high - low) or 1.0
        self._span, self._run = (low, high - self._step), self._step / input_frames(model).scales[demand.variable]
        self._rise = float(output_frames(model).scales[demand.output])
        self._worst = self._space.random(_ROWS, rng, with_empty=False)

    def _starts(self) -> Floats:
        rng, variable = self._rng, self._demand.variable
        own = self._rows[rng.integers(len(self._rows), size=_ROWS)]
        own[:, variable] = self._space.random(_ROWS, rng, with_empty=False)[:, variable]
        nearby = self._space.near(self._worst, 0.1, rng)
        starts = np.vstack([own, self._space.random(_ROWS, rng, with_empty=False), self._worst, nearby])
        starts[:, variable] = starts[:, variable].clip(*self._span)
        return starts

    def _levels(self, outputs: Tensor) -> Tensor:
        """Something that rises exactly when the output or the probability does, and does not level off."""
        model, (number, label, *_) = self._model, self._demand
        first = sum(output.width for output in model.outputs[:number])
        scores = outputs[first : first + model.outputs[number].width].nan_to_num()
        if label is None:
            return scores[0].clamp(min=1e-30).log() if model.outputs[number].link == "log" else scores[0] / self._rise
        if model.scores_of(number) == "shares":
            shares = clamp_inclusive(scores, low=0)
            return shares[label] / (shares.sum(0) + 1e-9)
        return scores[label] - torch.cat([scores[:label], scores[label + 1 :]]).logsumexp(0)

    def __call__(self, parameters: dict[str, Tensor]) -> Tensor:
        starts = self._starts()
        rows = np.vstack([starts, starts])
        rows[len(starts) :, self._demand.variable] += self._step
        known = {
            **parameters,
            "rows": tensor_of(rows.T, DTYPE if self._device.startswith("mps") else torch.float64, self._device),
        }
        leaves = [self._constants[n] if n.op == "constant" else known[n.attrs["name"]] for n in self._program.leaves]
        (outputs,) = self._program(leaves)
        before, after = self._levels(outputs).chunk(2)
        # Where no rule fires there is no slope.
        counts = ~outputs.isnan().any(0).view(2, -1).any(0)
        falls: Tensor = (before - after) * counts * (self._demand.direction / self._run)
        self._worst = starts[falls.detach().topk(_ROWS).indices.cpu().numpy()]
        return (falls + _MARGIN).relu().mean()


class Guard:
    def __init__(
        self, model: Model, data: Dataset, learner: Learner, rng: np.random.Generator, strength: float
    ) -> None:
        demands, places = demands_of(model), Places(model, learner.lowered)
        box = requirement_box(model, places, demands)
        self._parameters, self._strength = learner.parameters.named, strength
        self._bounds = [
            (tensor, *(tensor_of(ends[places.spans[name]], DTYPE, learner.device).view_as(tensor) for ends in box[1:]))
            for name, tensor in self._parameters.items()
        ]
        self._penalties = [
            _Penalty(model, one, data, learner, rng) for one in demands if not rests_on_signs(model, one)
        ]
        self.restore()

    def push(self, gradients: dict[str, Tensor]) -> None:
        """Adds the penalties' gradients to those of these parameters."""
        for penalty in self._penalties:
            with torch.enable_grad():
                live = {name: tensor.detach().requires_grad_() for name, tensor in self._parameters.items()}
                value = penalty(live) * self._strength
            if value.requires_grad and value > 0:
                pushes = torch.autograd.grad(value, [live[name] for name in gradients], materialize_grads=True)
                for own, push in zip(gradients.values(), pushes, strict=True):
                    own.add_(push.nan_to_num(0, 0, 0))

    def restore(self) -> None:
        for tensor, low, high in self._bounds:
            tensor.clamp_(low, high)


def set_guard(model: Model, data: Dataset, learner: Learner, rng: np.random.Generator, strength: float = 1.0) -> None:
    if demands_of(model):
        learner.guard = Guard(model, data, learner, rng, strength)
