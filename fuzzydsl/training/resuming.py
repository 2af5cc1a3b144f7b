"""The `trained(...)` line of an interrupted model, and the checks that a resumed run must pass."""

from collections.abc import Mapping
from typing import Any

from fuzzydsl.errors import FuzzyError, listing
from fuzzydsl.model.model import Model
from fuzzydsl.model.record import record_line, record_of
from fuzzydsl.syntax import tree
from fuzzydsl.training.checkpoint import FitCheckpoint, decode_checkpoints, encode_checkpoints
from fuzzydsl.training.run import Run

# The entries on which both runs must agree, and their names in an error message.
_COMPARED_ENTRIES = {
    "interrupted_recipe_hash": "recipe",
    "params": "params",
    "seed": "seed",
    "data": "data (values, columns, target or weights)",
    "validation_data": "validation data",
}


def _identify_run(entries: Mapping[str, Any], run: Run) -> dict[str, Any]:
    return {
        **entries,
        # Without `recipe_hash`, `fuzzydsl stale` never takes the file for the finished model.
        "recipe_hash": None,
        "interrupted_recipe_hash": entries["recipe_hash"],
        "validation_data": None if run.validation is None else tree.Word(run.validation.digest(), quoted=True),
    }


def create_interrupted_record(entries: Mapping[str, Any], run: Run) -> dict[str, Any]:
    """The entries to record on an interruption, from those that the finished model would get."""
    checkpoint = tree.Word(encode_checkpoints(run.checkpoints), quoted=True)
    return _identify_run(entries, run) | {"interrupted_in": run.phase, "checkpoint": checkpoint}


def load_checkpoints(interrupted: Model, entries: Mapping[str, Any], run: Run) -> list[FitCheckpoint]:
    """The checkpoints of `interrupted`, which must come from the recipe, data and options that `entries` record."""
    recorded = record_of(interrupted)
    if not isinstance(recorded.get("checkpoint"), str):
        raise FuzzyError("the file given to --resume has no checkpoint; give the file that an interrupted run saved")
    expected = record_of(Model(trained=record_line(_identify_run(entries, run), None)))
    if changed := [name for key, name in _COMPARED_ENTRIES.items() if recorded.get(key) != expected.get(key)]:
        raise FuzzyError(
            f"cannot resume: this run and the interrupted one differ in {listing(changed)}; "
            "use the command that the interrupted run printed, or train without --resume"
        )
    return decode_checkpoints(recorded["checkpoint"])


def warn_if_interrupted(spec: Model, run: Run) -> None:
    record = record_of(spec)
    if "interrupted_in" in record:
        run.note(
            f"warning: the starting model was interrupted in phase '{record['interrupted_in']}', and this run does not "
            "finish its recipe; to finish it, repeat the original command with --resume and the interrupted file"
        )
