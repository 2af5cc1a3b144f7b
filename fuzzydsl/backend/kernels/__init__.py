"""The torch function for each of the graph's operations. It is the function of the same name."""

from collections.abc import Callable

import torch

from fuzzydsl.backend.kernels import cells, inference, mamdani, norms, phases, plumbing, shapes, training
from fuzzydsl.graph.operations import OPERATIONS

_NAMED = {
    **{"add": torch.add, "multiply": torch.mul, "exp": torch.exp, "any": plumbing.any_},
    "gaussian_grid": shapes.gaussian,
    **{
        name: value
        for module in (cells, inference, mamdani, norms, phases, plumbing, shapes, training)
        for name, value in vars(module).items()
    },
}
KERNELS: dict[str, Callable[..., torch.Tensor]] = {op: _NAMED[op] for op in OPERATIONS}
