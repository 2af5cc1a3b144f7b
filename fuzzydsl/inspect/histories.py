"""A training history, read back from the JSON or YAML that `train --history` writes."""

import json
import math
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import yaml

from fuzzydsl.errors import DataError
from fuzzydsl.training.history import FitHistory, History


def _figures(entries: dict[str, Any]) -> dict[str, float]:
    """JSON has null where a figure was not finite."""
    return {str(name): math.nan if value is None else float(value) for name, value in entries.items()}


def _fit(entries: dict[str, Any]) -> FitHistory:
    return FitHistory(
        phase=str(entries["phase"]),
        step=int(entries["step"]),
        returned_epoch=int(entries["returned_epoch"]),
        epochs=[_figures(epoch) | {"epoch": int(epoch["epoch"])} for epoch in entries["epochs"]],
        feature_gates=_figures(entries.get("feature_gates", {})),
        rule_gates=_figures(entries.get("rule_gates", {})),
    )


def _read(path: Path) -> Any:
    return (yaml.safe_load if path.suffix.lower() in (".yaml", ".yml") else json.loads)(path.read_bytes())


def as_history(history: History | dict[str, Any] | str | PathLike[str] | None) -> History:
    """A history from itself, its dict or its file. None gives an empty one."""
    if history is None or isinstance(history, History):
        return history or History()
    try:
        entries = history if isinstance(history, dict) else _read(Path(history))
        return History([_fit(fit) for fit in entries["fits"]], [str(note) for note in entries.get("notes", [])])
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError, yaml.YAMLError) as fault:
        name = fspath(history) if isinstance(history, str | PathLike) else f"this {type(history).__name__}"
        cause = f"it has no {fault}" if isinstance(fault, KeyError) else fault
        raise DataError(f"{name} is not a history as `train --history` writes one in JSON or YAML: {cause}") from fault
