"""Trains a bound recipe: measures its variables, fills it in, runs its phases, and finishes it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import PurePath, PureWindowsPath
from typing import Any

import torch

from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.data.metrics import UNFIRED_COUNTS
from fuzzydsl.graph.lowering.sums import can_be_silent
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.check.late import check_late_names
from fuzzydsl.model.fingerprint import data_digest
from fuzzydsl.model.finishing import finish
from fuzzydsl.model.model import Model
from fuzzydsl.model.plan import Phase
from fuzzydsl.model.record import create_hash_entry, numbered_columns, record_line
from fuzzydsl.syntax import tree
from fuzzydsl.training.account import give_account
from fuzzydsl.training.binding import Bound
from fuzzydsl.training.history import History
from fuzzydsl.training.measuring import commonest
from fuzzydsl.training.monotone import enforce
from fuzzydsl.training.resuming import create_interrupted_record, load_checkpoints, warn_if_interrupted
from fuzzydsl.training.run import Interrupted, Run
from fuzzydsl.training.scheduling import iterate_models
from fuzzydsl.training.scoring import round_score, score_dataset
from fuzzydsl.training.steps import STEPS
from fuzzydsl.training.term_names import note_indistinct_names, verify_term_names
from fuzzydsl.training.unused_categories import remove_unused_categories

# For a spec that has no phases, such as a hand-written or an already trained model.
_DEFAULT_PHASES = (
    Phase("learn", (Choice("step", "fit", {"schedule": Choice("schedule", "cosine")}), Choice("step", "round"))),
)
# After these, even written rules no longer cover what their author meant them to.
_REMOVING_STEPS = ("adapt", "prune_rules", "search_pruning", "select_rules")


def _with_defaults(model: Model, run: Run) -> Model:
    """Learned rules that can all fail to fire get something to fall back on."""
    outputs = list(model.outputs)
    is_thinned = any(step.name in _REMOVING_STEPS for step, _ in run.trail)
    for number, output in enumerate(outputs):
        concluding = model.concluding_on(number)
        is_learned = is_thinned or any(one.rule.source is None for one in concluding)
        if output.default is None and is_learned and can_be_silent(model, concluding):
            default = commonest(run.data.targets[:, number], run.data.weights) if output.categories else output.mean
            outputs[number] = output._replace(default=default)
    return replace(model, outputs=tuple(outputs))


# A caller's inference mode would leave autograd no gradients, and its autocast would change the steps' type.
@torch.inference_mode(False)
def run_phases(model: Model, run: Run) -> Model:
    with torch.autocast("cpu", enabled=False), torch.autocast(torch.device(run.device).type, enabled=False):
        return _phases(model, run)


def _phases(model: Model, run: Run) -> Model:
    phases = model.plan.phases or _DEFAULT_PHASES
    models = iterate_models(model, [step for phase in phases for step in phase.steps], run, STEPS)
    run.latest_model = model = next(models)
    for phase in phases:
        for number in range(1, len(phase.steps) + 1):
            run.phase, run.step = phase.name, number
            run.latest_model = model = next(models)
    model = verify_term_names(enforce(_with_defaults(model, run), run), run.data)
    note_indistinct_names(model, run)
    return remove_unused_categories(finish(model))


def _rename_rules(model: Model, history: History, new_names: Mapping[str, str]) -> Model:
    """Renames rules in `model` and in the gates of `history`, where a pruned rule must not keep a name now in use."""
    gate_names = {name: f"{name} (pruned)" for name in new_names.values()} | dict(new_names)
    for fit in history.fits:
        fit.rule_gates = {gate_names.get(name, name): value for name, value in fit.rule_gates.items()}
    return model.map_rules(lambda _, rule: rule._replace(name=new_names.get(rule.name or "", rule.name)))


def _portable(value: tree.Value) -> tree.Value:
    """A param's value with nothing of this machine in it."""
    if isinstance(value, tree.Word) and (
        PurePath(value.text).is_absolute() or PureWindowsPath(value.text).is_absolute()
    ):
        return tree.Word(PureWindowsPath(value.text).name, quoted=True)
    return value


def _record(bound: Bound, run: Run, provenance: Mapping[str, Any]) -> dict[str, Any]:
    texts = {**provenance, "data": data_digest(bound.model, bound.data.digest())}
    if source := bound.model.transferred:
        texts |= {"source": source.path.name, "source_hash": source.digest}
    entries = {key: tree.Word(value, quoted=True) if isinstance(value, str) else value for key, value in texts.items()}
    entries["params"] = {name: _portable(value) for name, value in bound.model.plan.params.items()} or None
    entries |= {"rows": len(bound.data), "seed": run.seed}
    if names := bound.positional:
        entries["columns"] = len(names) if tuple(names) == numbered_columns(len(names)) else names
    return entries


def _scores(model: Model, predictor: Predictor, bound: Bound, run: Run) -> dict[str, float | None]:
    """The record's scores on the training rows, and on those given for validation. A count of zero is omitted."""
    return {
        f"{prefix}_{name}": round_score(value)
        for prefix, data in (("training", bound.data), ("validation", run.validation))
        if data is not None
        for name, value in score_dataset(model, predictor, data).items()
        if value or name not in UNFIRED_COUNTS
    }


def train(
    bound: Bound,
    run: Run,
    provenance: Mapping[str, Any],
    interrupted: Model | None = None,
    choose_rule_names: Callable[[Model], Mapping[str, str]] | None = None,
) -> tuple[Model, Predictor]:
    """The trained model with its record, which starts with `provenance`, and the predictor that scored it.

    `interrupted` is the model that an earlier run with the same arguments saved, to resume from.
    `choose_rule_names` maps names of the finished model's rules to those that replace them.
    """
    give_account(bound, run.watcher)
    entries = _record(bound, run, provenance)
    if interrupted:
        run.checkpoints = load_checkpoints(interrupted, entries, run)
    else:
        warn_if_interrupted(bound.model, run)
    try:
        model = run_phases(bound.model, run)
        if choose_rule_names:
            model = _rename_rules(model, run.history, choose_rule_names(model))
        check_late_names(model, rules_are_final=True)
        predictor = Predictor(model)
        scores = _scores(model, predictor, bound, run)
    except KeyboardInterrupt:
        if not (run.latest_model and run.latest_model.rules):
            raise Interrupted(None) from None
        model = finish(verify_term_names(_with_defaults(run.latest_model, run), run.data))
        record = record_line(create_interrupted_record(entries, run), model.trained)
        raise Interrupted(replace(model, trained=record)) from None
    record = record_line(entries | create_hash_entry(model) | scores, model.trained)
    return replace(model, trained=record), predictor
