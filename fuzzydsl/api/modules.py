"""Specs to torch modules, and back."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from fuzzydsl.api.model import FuzzyModel
from fuzzydsl.api.training import Spec, bound_to, checked_device, checked_seed, source_of
from fuzzydsl.backend.module import FuzzyModule
from fuzzydsl.deploy import load_exporter
from fuzzydsl.errors import FuzzyError, listing
from fuzzydsl.files import write_atomically
from fuzzydsl.graph.describe import describe
from fuzzydsl.model.finishing import finish, reworded
from fuzzydsl.model.loading import load_model
from fuzzydsl.model.model import Model
from fuzzydsl.model.printing import to_text
from fuzzydsl.model.record import mark_if_edited
from fuzzydsl.model.variables import WILDCARD, Input, Output
from fuzzydsl.syntax.diagnostics import Source
from fuzzydsl.training.preparation import prepare
from fuzzydsl.training.run import Run
from fuzzydsl.training.term_names import mark_learned_terms, verify_term_names


def _open_parts(model: Model) -> Iterator[str]:
    """What a recipe leaves to the data."""
    if model.plan.wildcards:
        yield "its inputs"
    if any(output.name == WILDCARD for output in model.outputs):
        yield "its output"
    templates = [wildcard.template for wildcard in model.plan.wildcards]
    variables: list[Input | Output] = [*model.inputs, *model.outputs, *templates]
    if generators := dict.fromkeys(variable.generator.name for variable in variables if variable.generator):
        yield f"its terms (from {listing(generators)})"
    if generators := dict.fromkeys(block.generator.name for block in model.blocks if block.generator):
        yield f"its rules (from {listing(generators)})"
    elif not model.rules:
        yield "its rules"


def _without_data(model: Model, name: str) -> Model:
    if model.is_transfer:
        raise FuzzyError(f"{name} has no mistakes, but it transfers from a model that it does not name; set its source")
    if model.is_recipe:
        raise FuzzyError(
            f"{name} has no mistakes, but it is a recipe, and needs data for {listing(_open_parts(model))}; "
            "give it --data (in Python, X and y), or train it and compile the result"
        )
    return model


def model_to_compile(spec: Spec, X: Any = None, y: Any = None, seed: int = 0, **options: Any) -> Model:
    if X is None and isinstance(spec, FuzzyModel) and not options.get("params"):
        return _without_data(spec.model, "this spec")
    source = source_of(spec)
    if X is None:
        return _without_data(load_model(source, options.get("params")), source.file)
    bound = bound_to(source, X, y, **options)
    model = prepare(bound.model, Run(bound.data, checked_seed(seed)))
    if model.is_recipe:
        raise FuzzyError(f"{source.file} has no rules until its phases have run; train it, and compile the result")
    return finish(verify_term_names(model, bound.data), keeps_inputs=True)


def compile(
    spec: Spec,
    X: Any = None,
    y: Any = None,
    *,
    dtype: torch.dtype | None = None,
    device: torch.device | str | None = None,
    seed: int = 0,
    **options: Any,
) -> FuzzyModule:
    """A spec as a `torch.nn.Module`. Data, with `train`'s options, fills in a recipe; its phases are not run."""
    device = None if device is None else checked_device(device)
    return FuzzyModule(mark_learned_terms(model_to_compile(spec, X, y, seed, **options)), dtype, device)


def summary(model: Model, source: Source, device: str = "cpu") -> dict[str, Any]:
    """Builds the module, and gives its columns and the graph that it runs as plain data."""
    module = FuzzyModule(model, device=checked_device(device))
    # A transferred model's spans are places in another file.
    located = None if model.transferred else source
    header = {"model": model.name, "inputs": module.input_names, "outputs": module.output_names}
    return header | {"rules": len(model.rules)} | describe(module.graph.only("output"), located)


def _find_fuzzy_module(module: torch.nn.Module) -> FuzzyModule:
    parts = module.modules() if isinstance(module, torch.nn.Module) else ()
    found = [part for part in parts if isinstance(part, FuzzyModule)]
    if len(found) != 1:
        kind = type(module).__name__
        raise FuzzyError(f"export takes one module from fuzzydsl.compile, and this {kind} holds {len(found)}")
    return found[0]


def export(module: torch.nn.Module) -> str:
    """The text of a compiled module, alone or inside a network, with its parameters as they are now."""
    compiled = _find_fuzzy_module(module)
    return to_text(mark_if_edited(reworded(verify_term_names(compiled.to_model())), compiled._model))


def ship(model: Spec, path: str | os.PathLike[str]) -> None:
    """Writes a model as a file that runs without fuzzydsl: `.py`, `.pt2` or `.onnx`, as the path ends."""
    exporter = load_exporter(Path(path).suffix.lower())
    write_atomically(path, exporter(model_to_compile(model)))
