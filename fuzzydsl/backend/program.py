"""Runs a graph: its nodes in order, as a flat list of kernel calls."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fuzzydsl.backend.kernels import KERNELS
from fuzzydsl.backend.pullbacks import PULLBACKS, has_pullback
from fuzzydsl.graph.nodes import LEAVES, Graph, Node, constant, downstream, in_order


def tensor_of(array: NDArray[Any], dtype: torch.dtype, device: torch.device | str = "cpu") -> Tensor:
    """A copy of the array. Only real numbers take `dtype`."""
    return torch.tensor(
        np.ascontiguousarray(array).reshape(array.shape),
        dtype=dtype if array.dtype.kind == "f" else None,
        device=device,
    )


def for_updates(tensor: Tensor) -> Any:
    """The tensor's memory, as whatever is quickest at `+=` and `[:] =`."""
    return tensor.numpy() if tensor.is_cpu else tensor


def _bound(function: Callable[..., Any], node: Node) -> Callable[..., Any]:
    return partial(function, **node.attrs) if node.attrs else function


class Program:
    """Computes `results` from `leaves`: the nodes that have no arguments, and any that are `known` already."""

    def __init__(self, results: Sequence[Node], known: Callable[[Node], bool] = lambda node: False) -> None:
        nodes = in_order(results, known)
        self.leaves = [node for node in nodes if node.op in LEAVES or known(node)]
        self.inner = [node for node in nodes if node.op not in LEAVES and not known(node)]
        self._place = {node: place for place, node in enumerate(self.leaves + self.inner)}
        self._steps = [(_bound(KERNELS[node.op], node), self._places(node.args)) for node in self.inner]
        self._results = self._places(results)
        # The numbers that one row takes: in the largest array, and in all of them.
        sizes = [node.size for node in self.inner if node.by_row and node.op != "reshape"] or [1]
        self.widest_row, self.whole_row = max(sizes), sum(sizes)

    def _places(self, nodes: Sequence[Node]) -> tuple[int, ...]:
        return tuple(self._place[node] for node in nodes)

    def __call__(self, leaves: Sequence[Tensor]) -> list[Tensor]:
        values = list(leaves)
        for kernel, places in self._steps:
            values.append(kernel(*[values[place] for place in places]))
        return [values[place] for place in self._results]


class Gradient(Program):
    """A scalar and its gradient by each of `parameters`: in closed form where every operation has one."""

    def __init__(
        self, objective: Node, known: Callable[[Node], bool] = lambda node: False, closed_form: bool = True
    ) -> None:
        super().__init__([objective], known)
        self.parameters = [node for node in self.leaves if node.op == "parameter"]
        self._parameters = self._places(self.parameters)
        live = downstream(
            [n for n in self.leaves + self.inner if n.type.kind == "real"],
            lambda node: node.op == "parameter",
        )
        needs = {
            node: tuple(arg in live for arg in node.args) for node in self.inner if node in live and node.op != "repeat"
        }
        self.is_closed_form = closed_form and all(has_pullback(node, wanted) for node, wanted in needs.items())
        self._pulled = [
            (partial(PULLBACKS[node.op], needs[node], **node.attrs), places, needs[node])
            if node in needs
            else (kernel, places, None)
            for node, (kernel, places) in zip(self.inner, self._steps, strict=True)
            if self.is_closed_form
        ]

    def differentiate(self, leaves: Sequence[Tensor]) -> tuple[Tensor, dict[Node, Tensor]]:
        """The objective, and its gradients."""
        objective, found = self._in_closed_form(leaves) if self.is_closed_form else self._by_autograd(leaves)
        triples = zip(self.parameters, found, self._parameters, strict=True)
        return objective, {node: torch.zeros_like(leaves[place]) if g is None else g for node, g, place in triples}

    def _in_closed_form(self, leaves: Sequence[Tensor]) -> tuple[Tensor, Sequence[Tensor | None]]:
        values, tape = list(leaves), []
        for function, places, needs in self._pulled:
            value: Any = function(*[values[place] for place in places])
            if needs:
                value, pull = value
                tape.append((len(values), pull, places, needs))
            values.append(value)
        gradients = {self._results[0]: torch.ones_like(values[self._results[0]])}
        for own, pull, places, needs in reversed(tape):
            if own in gradients:
                for place, is_needed, gradient in zip(places, needs, pull(gradients.pop(own)), strict=False):
                    if is_needed:
                        gradients[place] = gradients[place] + gradient if place in gradients else gradient
        return values[self._results[0]], [gradients.get(place) for place in self._parameters]

    def _by_autograd(self, leaves: Sequence[Tensor]) -> tuple[Tensor, Sequence[Tensor | None]]:
        leaves = list(leaves)
        with torch.enable_grad():
            for place in self._parameters:
                leaves[place] = leaves[place].detach().requires_grad_()
            (objective,) = self(leaves)
        if not objective.requires_grad:
            return objective, [None] * len(self._parameters)
        parameters = [leaves[place] for place in self._parameters]
        return objective.detach(), torch.autograd.grad(objective, parameters, allow_unused=True)


def evaluate(nodes: Sequence[Node], named: Mapping[str, Tensor]) -> list[NDArray[Any]]:
    """The nodes' values in float64, with parameters and rows given by name."""
    program = Program(nodes)
    leaves = [
        tensor_of(node.array, torch.float64) if node.op == "constant" else named[node.attrs["name"]]
        for node in program.leaves
    ]
    with torch.no_grad():
        return [result.numpy() for result in program(leaves)]


def fold_constants(graph: Graph) -> Graph:
    """Computes once, in float64, whatever depends on neither rows nor parameters."""
    nodes = graph.nodes
    varying = downstream(nodes, lambda node: node.op in ("given", "parameter"))
    wanted = [*graph.results.values(), *(arg for node in nodes if node in varying for arg in node.args)]
    frontier = list(dict.fromkeys(node for node in wanted if node not in varying and node.op != "constant"))
    folded = dict(zip(frontier, map(constant, evaluate(frontier, {})), strict=True))

    def with_folded_arguments(node: Node) -> Node | None:
        args = tuple(folded.get(arg, arg) for arg in node.args)
        return None if node in fixed or args == node.args else node.with_args(args)

    fixed = set(nodes) - varying
    graph = graph.rewritten(with_folded_arguments)
    return replace(graph, results={name: folded.get(node, node) for name, node in graph.results.items()})
