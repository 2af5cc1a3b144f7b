"""A model as a torch module."""

import json
import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from fuzzydsl.backend.corners import get_step_constants
from fuzzydsl.backend.kernels.corners import correct_input_gradient
from fuzzydsl.backend.kernels.plumbing import widen
from fuzzydsl.backend.program import Program, fold_constants, tensor_of
from fuzzydsl.backend.readback import read_back
from fuzzydsl.errors import DataError, FuzzyError, listing
from fuzzydsl.graph.lowering import lower
from fuzzydsl.graph.lowering.context import Settings
from fuzzydsl.graph.rewrites import FOR_MODULES, optimise
from fuzzydsl.model.check import check
from fuzzydsl.model.model import Model
from fuzzydsl.model.printing import to_text
from fuzzydsl.syntax.diagnostics import Source


def _encode_model(model: Model) -> bytes:
    """Compressed JSON of the model's text, and of the generated terms that `export` renames after training."""
    terms = model.input_terms
    is_generated = terms.generated & terms.named
    generated = list(zip(terms.variables[is_generated].tolist(), terms.names[is_generated].tolist(), strict=True))
    return zlib.compress(json.dumps({"spec": to_text(model), "generated_terms": generated}).encode(), level=1)


def _decode_model(content: bytes) -> Model:
    try:
        fields = json.loads(zlib.decompress(content))
    except zlib.error:
        raise FuzzyError(
            "the '_extra_state' of this state_dict does not encode a spec; only state_dicts of one spec and scaling "
            "can be averaged, and any other arithmetic must leave '_extra_state' unchanged"
        ) from None
    model = check(Source(fields["spec"], "<state_dict>"))
    terms, generated = model.input_terms, set(map(tuple, fields["generated_terms"]))
    flags = np.array([key in generated for key in zip(terms.variables.tolist(), terms.names, strict=True)], bool)
    return replace(model, input_terms=replace(terms, generated=flags))


class FuzzyModule(nn.Module):
    """Rows of raw inputs in, and a row of outputs and class scores out for each.

    Inputs are in declaration order, with categories as their declared indices and NaN for missing.
    The parameters are in standardised units, so one learning rate suits them all.
    """

    def __init__(
        self, model: Model, dtype: torch.dtype | None = None, device: torch.device | str | None = None
    ) -> None:
        super().__init__()
        self._exact: dict[str, Any] = {}
        self._build(model, dtype or torch.get_default_dtype(), device or torch.get_default_device())
        self.register_load_state_dict_pre_hook(_adopt_saved_spec)  # type: ignore[no-untyped-call]

    @torch.inference_mode(False)
    def _build(self, model: Model, dtype: torch.dtype, device: torch.device | str) -> None:
        """Sets the graph and its constants. A parameter that exists already is kept, as optimizers refer to it."""
        self._model = model
        self._encoded_model: bytes | None = None
        self.graph = fold_constants(optimise(lower(model, Settings())[0], FOR_MODULES))
        self._program = Program([self.graph.results["output"]])
        for buffer_name in self._exact.keys() & dict(self.named_buffers(recurse=False)):
            delattr(self, buffer_name)
        self._exact = {}
        # The attribute for each of the program's leaves. None stands for the rows.
        self._leaves: list[str | None] = []
        for node in self._program.leaves:
            name = None if node.op == "given" else node.attrs.get("name", f"constant_{len(self._leaves)}")
            self._leaves.append(name)
            if name is not None:
                self._exact[name] = node.array
                tensor = tensor_of(node.array, dtype, device)
                if node.op != "parameter":
                    self.register_buffer(name, tensor, persistent=False)
                elif not hasattr(self, name):
                    self.register_parameter(name, nn.Parameter(tensor))
        for name, array in get_step_constants(model).items():
            self._exact[name] = array
            self.register_buffer(name, tensor_of(array, dtype, device), persistent=False)

    @property
    def input_names(self) -> list[str]:
        return [variable.name for variable in self._model.inputs]

    @property
    def output_names(self) -> list[str]:
        """One name for each column of the result. A class score is `output:class`."""
        outputs = self._model.outputs
        return [f"{o.name}:{label}" if o.categories else o.name for o in outputs for label in o.categories or [""]]

    def forward(self, rows: Tensor) -> Tensor:
        width = len(self._model.inputs)
        if rows.dim() == 0 or rows.shape[-1] != width:
            names = listing(self.input_names)
            raise DataError(f"the module takes rows of {width} inputs ({names}), not shape {tuple(rows.shape)}")
        columns = (rows if rows.dim() == 2 else rows.reshape(-1, width)).T
        output = self._run(columns) if rows.is_floating_point() else self._run_on_integers(columns)
        if columns.requires_grad and torch.is_grad_enabled() and "step_masks" in self._exact:
            constants = self.get_buffer("step_masks"), self.get_buffer("step_frames")
            output = correct_input_gradient(output, columns, self._run_with_detached_parameters, *constants)
        return output.T.contiguous() if rows.dim() == 2 else output.T.reshape(*rows.shape[:-1], len(output))

    def _run(self, columns: Tensor) -> Tensor:
        return self._program([columns if name is None else getattr(self, name) for name in self._leaves])[0]

    def _run_with_detached_parameters(self, columns: Tensor) -> Tensor:
        return self._program([columns if name is None else getattr(self, name).detach() for name in self._leaves])[0]

    def _run_on_integers(self, columns: Tensor) -> Tensor:
        """Float32 would drop the last digits of a timestamp before it is centred."""
        return self._run(widen(columns)).to(self._get_float_tensor().dtype)

    def _get_float_tensor(self) -> Tensor:
        """A tensor with the module's dtype and device."""
        return next(tensor for tensor in (*self.parameters(), *self.buffers()) if tensor.is_floating_point())

    def _get_encoded_model(self) -> bytes:
        self._encoded_model = self._encoded_model or _encode_model(self._model)
        return self._encoded_model

    def get_extra_state(self) -> Tensor:
        """The spec, encoded as bytes. It holds what the parameters do not: the scaling, fixed numbers and the rules."""
        # One float for each byte, so that code that averages or casts every entry of a `state_dict` preserves it.
        return torch.frombuffer(bytearray(self._get_encoded_model()), dtype=torch.uint8).float()

    def set_extra_state(self, state: Tensor) -> None:
        """Takes the scaling, fixed numbers and rules of a saved module with the same columns and parameter shapes."""
        encoded_model = state.round().to("cpu", torch.uint8).numpy().tobytes()
        if encoded_model == self._get_encoded_model():
            return
        model = _decode_model(encoded_model)
        saved, own = FuzzyModule(model, device="meta")._describe_structure(), self._describe_structure()
        for part in own:
            if saved[part] != own[part]:
                raise FuzzyError(
                    f"the state_dict has the {part} {listing(saved[part])}, and this module has {listing(own[part])}; "
                    "load it into a module compiled from the same spec, or save a model with fuzzydsl.export"
                )
        tensor = self._get_float_tensor()
        self._build(model, tensor.dtype, tensor.device)
        self._encoded_model = encoded_model

    def _describe_structure(self) -> dict[str, list[str]]:
        parameters = sorted(f"{node.attrs['name']} {list(node.shape)}" for node in self.graph.parameters)
        return {"inputs": self.input_names, "outputs": self.output_names, "parameters": parameters}

    def to_model(self) -> Model:
        """The model with the values that the parameters have now."""
        return read_back(self._model, self.graph, {name: getattr(self, name) for name in self._exact})

    def extra_repr(self) -> str:
        size = self._model.stats()
        return f"inputs={len(self._model.inputs)}, rules={size['rules']}, outputs={len(self.output_names)}"

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """On a change of type, numbers that are still the text's are taken from it again, not from their roundings."""
        before = {name: getattr(self, name).detach() for name in self._exact}
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        for name, old in before.items():
            new = getattr(self, name)
            if new.dtype != old.dtype:
                is_unchanged = (old == tensor_of(self._exact[name], old.dtype, old.device)).to(new.device)
                new.data = torch.where(is_unchanged, tensor_of(self._exact[name], new.dtype, new.device), new.data)
        return self


def _adopt_saved_spec(module: FuzzyModule, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
    """Sets the extra state before torch copies the parameters, so that a refused `state_dict` changes nothing."""
    if (state := state_dict.get(f"{prefix}_extra_state")) is not None:
        module.set_extra_state(state)
