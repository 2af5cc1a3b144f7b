"""Supplies a program's leaves, batch by batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.predictor import shared_tensor
from fuzzydsl.backend.program import Program, tensor_of
from fuzzydsl.errors import TrainingError, suggestion
from fuzzydsl.graph.nodes import Node
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.frames import Frames
from fuzzydsl.model.model import Model
from fuzzydsl.training.dataset import Dataset

DTYPE = torch.float32
# Rows are worked on in pieces whose widest array has at most this many numbers.
PIECE_NUMBERS = 2**21
_CACHED_NUMBERS, _LEAST_PIECE_ROWS = 2**18, 512


def _class_weights(model: Model, output: int, labels: NDArray[np.intp], weights: Floats, chosen: Any) -> Floats:
    classes = model.outputs[output].categories or ()
    if chosen == "balanced":
        totals = np.bincount(labels, weights, len(classes))
        return 1 / np.where(totals > 0, totals, 1)
    known = {label for variable in model.outputs for label in variable.categories or ()}
    for label in set(chosen) - known:
        raise TrainingError(f"class_weights names '{label}', which is not a class; {suggestion(label, known)}")
    return np.array([chosen.get(label, 1.0) for label in classes])


def compute_row_weights(model: Model, output: int, data: Dataset, class_weights: Any) -> Floats:
    """Each row's weight in the loss of `output`: its own times that of its class, or 0 with no label."""
    is_labelled = ~np.isnan(data.targets[:, output])
    weights: Floats = is_labelled * (1.0 if data.weights is None else data.weights / data.weights.max())
    if model.outputs[output].categories and class_weights != "none":
        labels = data.targets[is_labelled, output].astype(np.intp)
        weights[is_labelled] *= _class_weights(model, output, labels, weights[is_labelled], class_weights)[labels]
    return weights


def is_weighted(data: Dataset, class_weights: Any) -> bool:
    return data.weights is not None or class_weights != "none" or bool(np.isnan(data.targets).any())


def given_arrays(model: Model, frames: Frames, data: Dataset, fit: Choice) -> dict[str, NDArray[Any]]:
    """What a graph with a loss is given, with rows last."""
    class_weights, smoothing = fit["class_weights"], fit["smoothing"]
    arrays: dict[str, NDArray[Any]] = {"rows": data.rows.T}
    for number, output in enumerate(model.outputs):
        values, weights = data.targets[:, number], compute_row_weights(model, number, data, class_weights)
        if output.categories:
            targets = (values == np.arange(output.width)[:, None]) * (1 - smoothing) + smoothing / output.width
        elif output.link == "log":
            targets = np.nan_to_num(values[None] / np.exp(frames.origins[number]))
        else:
            targets = np.nan_to_num((values[None] - frames.origins[number]) / frames.scales[number])
        arrays[f"target {number}"] = targets.astype(np.float32)
        arrays[f"weight {number}"] = (weights[None] / (weights.mean() or 1)).astype(np.float32)
    return arrays


def _given(array: NDArray[Any], device: str) -> Tensor:
    tensor = shared_tensor(array)
    return (tensor.float() if device.startswith("mps") else tensor).to(device)


def _piece_rows(program: Program, device: str) -> int:
    most = max(PIECE_NUMBERS // program.widest_row, 1)
    # Smaller pieces stay in the cache, but what is measured over a batch should see as much of it as it can.
    if device != "cpu" or any(node.op in ("moments", "uniformity") for node in program.inner):
        return most
    return min(most, max(_CACHED_NUMBERS // program.widest_row, _LEAST_PIECE_ROWS))


def precompute(nodes: Sequence[Node], arrays: Mapping[str, NDArray[Any]], device: str) -> list[Tensor]:
    """The nodes' values on all rows. Each keeps the memory layout that its kernel gives it."""
    program, count = Program(nodes), arrays["rows"].shape[1]
    constants = [None if node.op == "given" else tensor_of(node.array, DTYPE, device) for node in program.leaves]
    wholes: list[Tensor] = []
    for start in range(0, count, step := _piece_rows(program, device)):
        leaves = zip(program.leaves, constants, strict=True)
        parts = program(
            [
                _given(arrays[node.attrs["name"]][:, start : start + step], device) if known is None else known
                for node, known in leaves
            ]
        )
        if step >= count:
            return parts
        for part in parts[len(wholes) :]:
            is_transposed = part.dim() == 2 and not part.is_contiguous()
            wholes.append(
                part.new_empty(count, len(part)).T if is_transposed else part.new_empty(*part.shape[:-1], count)
            )
        for whole, part in zip(wholes, parts, strict=True):
            whole[..., start : start + step] = part
    return wholes


class Feed:
    """The leaves of `program`: its parameters, its constants, and its hoisted values on the rows asked for."""

    def __init__(
        self,
        program: Program,
        hoisted: Sequence[Node],
        arrays: Mapping[str, NDArray[Any]],
        parameters: Mapping[str, Tensor],
        device: str,
    ) -> None:
        self.rows, self.device = arrays["rows"].shape[1], device
        self.piece_rows = _piece_rows(program, device)
        known = dict(zip(hoisted, precompute(hoisted, arrays, device), strict=True))
        self._leaves: list[Any] = []
        # For each hoisted value: its place, and the tensor and axis that rows are picked along.
        self._by_row: list[tuple[int, Tensor, int]] = []
        value: Tensor | None
        for place, node in enumerate(program.leaves):
            if node in known:
                value = known[node]
                is_transposed = value.dim() == 2 and value.stride(0) == 1 and len(value) > 1
                self._by_row.append((place, value.T if is_transposed else value, 0 if is_transposed else -1))
            elif node.op == "parameter":
                value = parameters[node.attrs["name"]]
            else:
                value = tensor_of(node.array, DTYPE, device) if node.op == "constant" else None
            self._leaves.append(value)

    def leaves(self, rows: Tensor | None = None) -> list[Tensor]:
        leaves = self._leaves.copy()
        if rows is not None:
            for place, values, axis in self._by_row:
                picked = values.index_select(axis, rows)
                leaves[place] = picked if axis else picked.T
        return leaves

    def pieces(self, rows: Tensor | None = None) -> list[tuple[Tensor | None, float]]:
        """Those rows, or all, in pieces that fit the memory, each with its share of them."""
        count = self.rows if rows is None else rows.shape[0]
        if count <= self.piece_rows:
            return [(rows, 1.0)]
        rows = torch.arange(count, device=self.device) if rows is None else rows
        return [(piece, len(piece) / count) for piece in rows.tensor_split(-(-count // self.piece_rows))]
