"""The `trained(...)` line: how a model came to be."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from fuzzydsl.model.model import Model
from fuzzydsl.model.model_hash import compute_model_hash
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.formatter import value_text
from fuzzydsl.syntax.literals import arguments

EDITED_MESSAGE = "the model was edited after training"


def _plain(value: tree.Value) -> Any:
    match value:
        case tree.Number(number):
            return int(number) if number.is_integer() else number
        case tree.Word(text):
            return text
        case tree.Vector(numbers):
            return numbers
        case tree.List(items):
            return [_plain(item) for item in items]
        case tree.Mapping(pairs):
            return {key.text: _plain(item) for key, item in pairs}
    return value_text(value)


def record_of(model: Model) -> dict[str, Any]:
    """The record as plain Python values. It is empty for a model that was never trained."""
    options = model.trained.options if model.trained else []
    return {argument.name.text: _plain(argument.value) for argument in options if argument.name}


def record_line(entries: Mapping[str, Any], earlier: tree.Declaration | None) -> tree.Declaration:
    """A line with the entries that are not None, in the place of the earlier one."""
    options = arguments({key: value for key, value in entries.items() if value is not None})
    if earlier:
        return tree.Declaration("trained", options=options, span=earlier.span, notes=earlier.notes)
    return tree.Declaration("trained", options=options)


def is_score_key(key: str) -> bool:
    return key.startswith(("training_", "validation_")) and key != "validation_data"


def create_hash_entry(model: Model) -> dict[str, tree.Word]:
    return {"model_hash": tree.Word(compute_model_hash(model), quoted=True)}


def is_edited(model: Model) -> bool:
    """Whether `model` differs from the one that its record describes. Without a recorded `model_hash`, it is False."""
    recorded_hash = record_of(model).get("model_hash")
    return recorded_hash is not None and recorded_hash != compute_model_hash(model)


def get_verified_record(model: Model) -> dict[str, Any]:
    """The record. That of an edited model also has `edited`, and holds its scores under `scores_before_edit`."""
    record = record_of(model)
    if not is_edited(model):
        return record
    scores = {key: record.pop(key) for key in list(record) if is_score_key(key)}
    return record | {"edited": True, "scores_before_edit": scores}


def remove_scores(model: Model) -> Model:
    """`model` without the scores in its record."""
    if not model.trained:
        return model
    options = [option for option in model.trained.options if not (option.name and is_score_key(option.name.text))]
    return replace(model, trained=replace(model.trained, options=options))


def mark_if_edited(model: Model, original: Model) -> Model:
    """`model`, whose record is that of `original`. If the two differ, the record loses its scores and gets a hash."""
    if not model.trained or compute_model_hash(model) == compute_model_hash(original):
        return model
    if "model_hash" not in record_of(model):
        options = [*model.trained.options, *arguments(create_hash_entry(original))]
        model = replace(model, trained=replace(model.trained, options=options))
    return remove_scores(model)


@lru_cache(maxsize=1)
def numbered_columns(count: int) -> tuple[str, ...]:
    """The names that columns with none go by."""
    return tuple(f"x{number}" for number in range(1, count + 1))


def positional_names(model: Model) -> list[str] | None:
    """What the columns were called, for a model trained on columns with no names."""
    columns = record_of(model).get("columns")
    if isinstance(columns, int) and 0 < columns <= 10**7:
        return list(numbered_columns(columns))
    return [str(name) for name in columns] if isinstance(columns, list) else None
