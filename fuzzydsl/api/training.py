"""Training."""

import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from fuzzydsl.api.model import FuzzyModel, load
from fuzzydsl.data.encoding import Encoder, refuse_extremes
from fuzzydsl.data.parts import as_parts
from fuzzydsl.data.table import as_table
from fuzzydsl.errors import DataError, FuzzyError
from fuzzydsl.model.fingerprint import recipe_digest
from fuzzydsl.model.loading import load_model
from fuzzydsl.model.model import Model
from fuzzydsl.model.record import record_line
from fuzzydsl.model.variables import column_of
from fuzzydsl.review.checks import ExpectationWarning, run_checks
from fuzzydsl.review.rule_names import choose_rule_names
from fuzzydsl.syntax.diagnostics import Source
from fuzzydsl.syntax.sources import read_source, source_of_text
from fuzzydsl.training import driver
from fuzzydsl.training.binding import Bound, Request, bind
from fuzzydsl.training.binding.request import row_weights
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.descent.team import joined_team
from fuzzydsl.training.run import Run, Watcher

# A path, the name of a stock spec, the text of a spec, or a model.
type Spec = str | os.PathLike[str] | FuzzyModel


def source_of(spec: Spec) -> Source:
    if isinstance(spec, FuzzyModel):
        return spec.source or source_of_text(spec.to_text())
    if not isinstance(spec, str | os.PathLike):
        raise FuzzyError(
            f"the first argument is a spec, such as 'compact' or a .fz file's path, not a {type(spec).__name__}"
        )
    return read_source(spec)


def _with_paths(data: Any) -> Any:
    """Training needs many rows, so in a dict a string is a view's file rather than a cell."""
    if not isinstance(data, Mapping):
        return data
    return {name: Path(value) if isinstance(value, str) else value for name, value in data.items()}


def _as_list(names: Sequence[str] | str) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def bound_to(
    source: Source,
    X: Any,
    y: Any = None,
    *,
    params: Mapping[str, Any] | None = None,
    target: str | None = None,
    ignore: Sequence[str] | str = (),
    task: str | None = None,
    weights: Any = None,
) -> Bound:
    model = load_model(source, params)
    if isinstance(y, str):
        y, target = None, y
    table, parts = as_parts(_with_paths(X), [column_of(variable) for variable in model.inputs])
    answers = None if y is None else as_table(y)
    return bind(model, Request(table, answers, target, _as_list(ignore), task, weights, parts))


def checked_seed(seed: int) -> int:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**53:
        raise FuzzyError(f"the seed is a whole number from 0 up, not {seed!r}")
    return int(seed)


def checked_device(device: str | torch.device) -> str:
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise FuzzyError(f"the device '{device}' cannot be used: {str(error).splitlines()[0]}") from None
    return str(device)


def _validation_data(bound: Bound, validation: Any, weight_column: str | None) -> Dataset:
    """The labelled validation rows, weighted by `weight_column` if they have that column."""
    X, y = validation if isinstance(validation, tuple) else (validation, None)
    answers = None if y is None or isinstance(y, str) else as_table(y)
    model = bound.model
    if bound.positional:
        # Columns with no names are then read as the trained model will read them.
        model = replace(model, trained=record_line({"columns": bound.positional}, None))
    encoder = Encoder(model)
    table = encoder.named(as_parts(_with_paths(X), bound.data.names)[0])
    rows, targets = encoder.inputs(table), encoder.targets(table, answers)
    refuse_extremes(rows, table, encoder.input_columns(table))
    has_weights = weight_column is not None and table.find(weight_column) is not None
    weights = row_weights(Request(table, weights=weight_column), table) if has_weights else None
    is_counted = ~np.isnan(targets).all(1) & (True if weights is None else weights > 0)
    if not is_counted.any():
        raise DataError(f"{table.origin} has no labelled rows to validate on")
    return replace(bound.data, rows=rows, targets=targets, weights=weights).take(np.flatnonzero(is_counted))


def _run_checks(trained: FuzzyModel, data: Dataset) -> None:
    model = trained.model
    data = data.for_model(model)
    trained.outcomes = run_checks(model, (data.rows, data.targets), trained.predictor, requirements=False)
    for outcome in trained.outcomes:
        if not outcome.passed:
            warnings.warn(outcome.report(), ExpectationWarning, stacklevel=4)


class Job(NamedTuple):
    """A recipe bound to data, with all files read."""

    bound: Bound
    run: Run
    # The first entries of the `trained(...)` line.
    provenance: dict[str, Any]


def create_job(
    spec: Spec,
    X: Any,
    y: Any = None,
    *,
    seed: int,
    validation: Any,
    device: str | torch.device,
    watcher: Watcher | None,
    ignore: Sequence[str] | str,
    weights: Any,
    **binding: Any,
) -> Job:
    """Takes the arguments of `train`."""
    source = source_of(spec)
    bound = bound_to(source, X, y, ignore=ignore, weights=weights, **binding)
    weight_column = weights if isinstance(weights, str) else None
    watched = None if validation is None else _validation_data(bound, validation, weight_column)
    run = Run(bound.data.canonical(), checked_seed(seed), watched, checked_device(device), watcher or Watcher())
    run.unlabelled = bound.unlabelled_rows
    provenance = {
        "recipe": bound.model.name if source.file == "<spec>" else Path(source.file).stem,
        "recipe_hash": recipe_digest(bound.model, source),
        "ignore": _as_list(ignore) or None,
        "weights": weight_column,
    }
    return Job(bound, run, provenance)


def load_previous_model(previous: Spec) -> Model:
    """The model to take rule names from. A recipe raises `FuzzyError`."""
    if isinstance(previous, FuzzyModel):
        return previous.complete()
    if not isinstance(previous, str | os.PathLike):
        raise FuzzyError(f"previous must be a model or a .fz file's path, not a {type(previous).__name__}")
    return load(previous).complete()


def run_job(
    job: Job, distributed: bool = False, interrupted: FuzzyModel | None = None, previous: Model | None = None
) -> FuzzyModel:
    """Trains, resuming from `interrupted` if it is given, and checks the spec's `expect` lines.

    Generated rules that are also in `previous` take their names from it.
    """
    bound, run, provenance = job
    choose_names = partial(choose_rule_names, previous) if previous else None
    with ExitStack() as stack:
        if distributed:
            run.team, run.device = stack.enter_context(joined_team(run.device))
            resumed = interrupted and interrupted.trained
            run.team.check_same((provenance, repr(bound.model.plan.params), bound.data.digest(), run.seed, resumed))
        model, predictor = driver.train(
            bound, run, provenance, interrupted.model if interrupted else None, choose_names
        )
    trained = FuzzyModel(model, history=run.history)
    trained.predictor = predictor
    if model.checks:
        _run_checks(trained, bound.data if run.validation is None else run.validation)
    return trained


def train(
    spec: Spec,
    X: Any,
    y: Any = None,
    *,
    seed: int = 0,
    params: Mapping[str, Any] | None = None,
    target: str | None = None,
    ignore: Sequence[str] | str = (),
    task: str | None = None,
    weights: Any = None,
    validation: Any = None,
    device: str | torch.device = "cpu",
    distributed: bool = False,
    watcher: Watcher | None = None,
    previous: Spec | None = None,
) -> FuzzyModel:
    """Runs a spec's phases on data.

    `X` is an array, a frame, a file's path, or a dict of those with one for each view. Without `y`, the targets are
    the column `target` of `X`, else its last. `task` is "class" or "number". `weights` are one for each row, or a
    column's name. `validation` is `(X, y)`, or data that holds its targets. With `distributed`, every process of
    `torchrun` calls this with the same arguments, shares the work of `fit`, and gets the same model. `previous` is
    an earlier model or its file: generated rules that it also has keep its names, and others get names that it lacks.
    """
    binding = {"params": params, "target": target, "ignore": ignore, "task": task, "weights": weights}
    job = create_job(spec, X, y, seed=seed, validation=validation, device=device, watcher=watcher, **binding)
    return run_job(job, distributed, previous=None if previous is None else load_previous_model(previous))
