"""The `fit` step."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch

from fuzzydsl.errors import TrainingError
from fuzzydsl.graph.lowering.objective import has_weight_gates, loss_of
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Concluding, Model
from fuzzydsl.model.rules import Equals
from fuzzydsl.training.category_effects import adjust_category_effects
from fuzzydsl.training.checkpoint import FitCheckpoint, ParameterVector, compute_checksum
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.descent.epochs import Epochs
from fuzzydsl.training.descent.feeding import compute_row_weights
from fuzzydsl.training.descent.initial_effects import initialise_effects
from fuzzydsl.training.descent.learner import Learner
from fuzzydsl.training.history import FitHistory
from fuzzydsl.training.monotone.guard import set_guard
from fuzzydsl.training.run import Run
from fuzzydsl.training.shrinking import shrink_output


def with_scores(model: Model, loss: Choice) -> Model:
    """Records for each class output whether this loss makes its scores logits or shares."""
    kinds = [
        "logits" if loss_of(model, number, loss) == "cross_entropy" else "shares"
        for number in range(len(model.outputs))
    ]
    outputs = (
        output._replace(scores=kind) if output.categories else output
        for output, kind in zip(model.outputs, kinds, strict=True)
    )
    return replace(model, outputs=tuple(outputs))


def _start_at_class_frequencies(model: Model, data: Dataset, class_weights: Any) -> Model:
    """Sets class formulas that are all 0 to the log-frequencies. A prior centred on 0 would inflate rare classes."""
    for output, variable in enumerate(model.outputs):
        concluding = model.concluding_on(output) if variable.scores == "logits" else []
        if concluding and all(map(_is_zero_in_weighted_mean, concluding)):
            weighted = replace(data, weights=compute_row_weights(model, output, data, class_weights))
            model = shrink_output(model, output, weighted, 0.0)
    return model


def _is_zero_in_weighted_mean(one: Concluding) -> bool:
    """Whether the conclusion is all 0, in a block whose rules have weights that sum to 1."""
    is_mean = one.block.kind == "tsk" and one.block.method["normalise"].name not in ("layer_norm", "none")
    return (
        is_mean
        and isinstance(one.conclusion, Equals)
        and not any(formula and (formula.bias or formula.coefficients.any()) for formula in one.conclusion.formulas)
    )


def _check(model: Model, options: Choice) -> None:
    in_conditions = options["gate_features_in"] == "conditions"
    gates_mamdani_rules = has_weight_gates(model, options) and (options["gate"] == "rules" or in_conditions)
    if options["gate"] != "none" and not gates_mamdani_rules:
        has_formulas = all(rule.fixed or all(isinstance(c, Equals) for c in rule.conclusions) for rule in model.rules)
        if not has_formulas and not (in_conditions and options["gate"] == "features"):
            raise TrainingError(
                "gates scale formulas, and these rules conclude terms or classes; "
                "remove gate, since prune_rules and prune_features work without gates"
            )
        has_coefficients = any(len(formula.inputs) for rule in model.rules for formula in rule.formulas())
        if options["gate"] != "rules" and not in_conditions and not has_coefficients:
            raise TrainingError("feature gates in consequents need order = 1; or write gate_features_in = conditions")
    loss = options["loss"].name
    if loss != "auto" and all(loss_of(model, n, options["loss"]) != loss for n in range(len(model.outputs))):
        wants = "classes" if loss == "cross_entropy" else "a number with (link = log)"
        raise TrainingError(f"the loss '{loss}' is for {wants}, which this model does not predict; use loss = auto")


def _record_gates(model: Model, history: FitHistory) -> None:
    if model.gates and model.gates.features_open is not None:
        names = (variable.name for variable in model.inputs)
        history.feature_gates = dict(zip(names, model.gates.features_open.tolist(), strict=True))
    if model.gates and model.gates.rules_open is not None:
        names = (rule.name or f"#{number}" for number, rule in enumerate(model.rules, 1))
        history.rule_gates = dict(zip(names, model.gates.rules_open.tolist(), strict=True))


class _Checkpointer:
    """Saves one `fit` step's checkpoint in the run, and restores it if the run is resumed."""

    def __init__(self, learner: Learner, history: FitHistory, run: Run) -> None:
        self._learner, self._history, self._run = learner, history, run
        self._initial = self._get_parameters()
        self._index = run.fit_count
        run.fit_count += 1
        has_progress = self._index < len(run.checkpoints) and run.checkpoints[self._index].epochs
        self._saved = run.checkpoints[self._index] if has_progress else None
        if self._saved and not self._saved.starts_from(self._initial):
            run.note("the earlier steps gave another model than before the interruption, so this fit restarts")
            self._saved = None
            del run.checkpoints[self._index :]

    def _get_parameters(self) -> ParameterVector:
        return self._learner.parameters.values.cpu().numpy().copy()

    def _set_parameters(self, vector: ParameterVector) -> None:
        self._learner.parameters.values.copy_(torch.tensor(vector))

    @contextmanager
    def use_returned_parameters(self) -> Iterator[None]:
        """`Epochs` takes the parameters that it is created with as the best so far."""
        if self._saved:
            self._set_parameters(self._saved.returned)
        yield
        self._set_parameters(self._initial)

    def restore_progress(self, epochs: Epochs, epoch_count: int) -> None:
        if not (saved := self._saved):
            return
        self._set_parameters(saved.latest)
        if len(saved.epochs) < epoch_count:
            # A rate of 0 moves no parameter. It estimates the optimizer's moments, which the checkpoint omits, and
            # makes these parameters the ones that a rejected step returns to.
            self._learner.run_epoch(0.0)
        self._history.epochs, self._history.returned_epoch = list(saved.epochs), saved.returned_epoch
        self._run.rng.bit_generator.state = saved.rng_state
        epochs.load_schedule_state(saved.schedule_state)
        self._run.note(f"restored {len(saved.epochs):,} of {epoch_count:,} epochs from the checkpoint")

    def save_result(self, epochs: Epochs) -> Model:
        """Saves the checkpoint, and returns the model of the returned epoch."""
        latest, model = self._get_parameters(), epochs.result()
        checkpoint = FitCheckpoint(
            compute_checksum(self._initial),
            latest,
            self._get_parameters(),
            self._history.returned_epoch,
            self._history.epochs,
            dict(self._run.rng.bit_generator.state),
            epochs.get_schedule_state(),
        )
        self._run.checkpoints[self._index : self._index + 1] = [checkpoint]
        return model


def _run_remaining_epochs(epochs: Epochs, epoch_count: int, history: FitHistory, run: Run) -> None:
    if len(history.epochs) >= epoch_count or epochs.is_out_of_patience:
        return
    run.watcher.fit_started(run.phase, epoch_count - len(history.epochs))
    try:
        while len(history.epochs) < epoch_count and not epochs.is_out_of_patience:
            run.watcher.epoch_ended(epochs.run(len(history.epochs) + 1))
    finally:
        run.watcher.fit_ended()


@torch.no_grad()
def fit(model: Model, options: Choice, run: Run) -> Model:
    _check(model, options)
    model = with_scores(model, options["loss"])
    whole, held_out = run.split(run.held_out_share)
    data, watched = whole.for_model(model), None if held_out is None else held_out.for_model(model)
    has_indicators = data.has_missing or any(variable.categories for variable in model.inputs)
    # Large initial coefficients would decide which feature gates open.
    for output in range(len(model.outputs)) if has_indicators and options["gate"] in ("none", "rules") else ():
        weighted = replace(data, weights=compute_row_weights(model, output, data, options["class_weights"]))
        model = initialise_effects(model, output, weighted)
    if options["prior"]:
        model = _start_at_class_frequencies(model, data, options["class_weights"])
    learner = Learner(model, options, data, watched, run.rng, run.device, run.team)
    set_guard(model, data, learner, run.rng)
    history = FitHistory(run.phase, run.step)
    run.history.fits.append(history)
    checkpointer = _Checkpointer(learner, history, run)
    with checkpointer.use_returned_parameters():
        epochs = Epochs(model, options, learner, data, watched, history)
    # Written rules may fit the data already, and descent must not hand back worse ones. Penalties may, on purpose.
    is_plain = options["gate"] == "none" and not (options["uniform"] or options["batch_norm"] or learner.guard)
    may_fit_already = is_plain and watched is None and any(rule.source for rule in model.rules)
    settle = epochs.fall_back_on_start(data) if may_fit_already else None
    checkpointer.restore_progress(epochs, options["epochs"])
    try:
        _run_remaining_epochs(epochs, options["epochs"] * learner.has_parameters, history, run)
        if settle and settle():
            run.note("the last epoch fitted the rows worse than the start did, so the numbers stay as they were")
        model = checkpointer.save_result(epochs)
    except KeyboardInterrupt:
        run.latest_model = checkpointer.save_result(epochs)
        raise
    if options["gate"] != "none":
        _record_gates(model, history)
    return adjust_category_effects(model, data)
