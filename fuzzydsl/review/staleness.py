"""Whether a trained model is still what its recipe and data would give, told from its record without training."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from fuzzydsl.errors import DataError, FuzzyError
from fuzzydsl.model.check import check
from fuzzydsl.model.fingerprint import data_digest, recipe_digest
from fuzzydsl.model.loading import load_model
from fuzzydsl.model.model import Model
from fuzzydsl.model.record import EDITED_MESSAGE, is_edited, record_of
from fuzzydsl.model.variables import WILDCARD, column_of
from fuzzydsl.review.diff.spelling import spelled
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Source
from fuzzydsl.training.binding import Request, bind


class Reason(NamedTuple):
    # model, recipe, params, seed or data.
    part: str
    text: str


def _recorded_params(trained: Model) -> dict[str, tree.Value]:
    for option in trained.trained.options if trained.trained else ():
        if option.name and option.name.text == "params" and isinstance(option.value, tree.Mapping):
            return {name.text: value for name, value in option.value.pairs}
    return {}


def params_of(trained: Model, recipe: Source) -> dict[str, Any]:
    """The recorded params that the recipe still has."""
    declared = check(recipe).plan.params
    return {
        name: value.text if isinstance(value, tree.Word) and value.quoted else value
        for name, value in _recorded_params(trained).items()
        if name in declared
    }


def _param_reasons(trained: Model, recipe: Model) -> list[Reason]:
    reasons = []
    for name, before in _recorded_params(trained).items():
        now = recipe.plan.params.get(name, before)
        # The record keeps only the last part of an absolute path.
        is_same_file = isinstance(now, tree.Word) and before == tree.Word(PureWindowsPath(now.text).name)
        if spelled(now) != spelled(before) and not is_same_file:
            reasons.append(Reason("params", f"the param {name} was {spelled(before)}, and is now {spelled(now)}"))
    return reasons


def _as_trained(request: Request, trained: Model, recipe: Model) -> Request:
    """Fills in what the caller left out with what training was told."""
    record, outputs = record_of(trained), trained.outputs
    if len(outputs) == 1 and len(recipe.outputs) == 1:
        is_open = recipe.outputs[0].name == WILDCARD
        column = column_of(outputs[0])
        is_other = column != column_of(recipe.outputs[0]) and request.table.find(column) is not None
        task = "class" if outputs[0].categories else "number"
        request = replace(
            request,
            target=request.target or (column if is_other else None),
            task=request.task or (task if is_open or not recipe.outputs[0].categories else None),
        )
    ignored = record.get("ignore")
    recorded = [str(name) for name in ignored] if isinstance(ignored, list) else []
    return replace(
        request,
        ignore=request.ignore or [name for name in recorded if request.table.find(name) is not None],
        weights=record.get("weights") if request.weights is None else request.weights,
    )


def _data_reasons(trained: Model, recipe: Model, request: Request) -> list[Reason]:
    record = record_of(trained)
    try:
        bound = bind(recipe, _as_trained(request, trained, recipe))
    except DataError as error:
        return [Reason("data", f"the data does not suit the recipe: {error}")]
    if data_digest(bound.model, bound.data.digest()) == record["data"]:
        return []
    if len(bound.data) != record.get("rows"):
        return [Reason("data", f"the data had {record.get('rows')} rows to learn from, and now has {len(bound.data)}")]
    return [Reason("data", "the data has as many rows as it had, but other values, columns or order")]


def reasons_for_staleness(
    trained: Model, recipe: Source, request: Request, params: Mapping[str, Any], seed: int | None = None
) -> list[Reason]:
    """Why training again with these params might not give `trained`. An empty list means up to date."""
    record = record_of(trained)
    if not {"recipe_hash", "data"} <= record.keys():
        raise FuzzyError("this model has no record of a recipe and data; `fuzzydsl train` writes one, as trained(...)")
    loaded = load_model(recipe, params)
    reasons = [Reason("model", f"{EDITED_MESSAGE}; the recipe would not reproduce the edits")] * is_edited(trained)
    if recipe_digest(loaded, recipe) != record["recipe_hash"]:
        what = f"{recipe.file}, or the model that it transfers from," if loaded.transferred else recipe.file
        reasons.append(Reason("recipe", f"{what} is not what this model was trained from"))
    reasons += _param_reasons(trained, loaded)
    if seed is not None and seed != record.get("seed"):
        reasons.append(Reason("seed", f"the seed was {record.get('seed')}, and is now {seed}"))
    return reasons + _data_reasons(trained, loaded, request)
