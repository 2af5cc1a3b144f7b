"""The one gradient loop: epochs, with their schedule, validation, metrics and early stopping."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fuzzydsl.backend.program import for_updates
from fuzzydsl.data.metrics import all_scores, count_unfired_rows
from fuzzydsl.errors import TrainingError
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Model
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.descent.learner import Learner, Scorer
from fuzzydsl.training.descent.optimizers import Schedule, rate_of
from fuzzydsl.training.history import FitHistory


class _MetricScorer:
    """The metrics on some rows, and the counts of unfired rows if the model can have any."""

    def __init__(self, model: Model, learner: Learner, data: Dataset, names: list[str]) -> None:
        self._model, self._data, self._names = model, data, names
        self._outputs = Scorer(learner, data, "output")
        self._unfired_flags = {
            index: Scorer(learner, data, f"silent {index}")
            for index in range(len(model.outputs))
            if f"silent {index}" in learner.settled_graph.results
        }

    def compute_metrics(self) -> dict[str, float]:
        data = self._data
        metrics = all_scores(self._model, self._outputs.by_row(), data.targets, self._names, data.weights)
        if not self._unfired_flags:
            return metrics
        unfired = np.zeros(data.targets.shape, bool)
        for index, scorer in self._unfired_flags.items():
            unfired[:, index] = scorer.by_row()[:, 0]
        return metrics | count_unfired_rows(self._model, unfired, data.targets)


class Epochs:
    def __init__(
        self, model: Model, fit: Choice, learner: Learner, data: Dataset, watched: Dataset | None, history: FitHistory
    ) -> None:
        self._model, self._fit, self._learner, self._history = model, fit, learner, history
        self._rate, self._schedule = (
            rate_of(fit["optimizer"], len(model.inputs)),
            Schedule(fit["schedule"], fit["epochs"]),
        )
        self._backtracks, self._patience = fit["schedule"].name == "backtrack", fit["patience"]
        self._metrics = [metric.name for metric in fit["metrics"]]
        self._scored = {
            prefix: _MetricScorer(model, learner, rows, self._metrics)
            for prefix, rows in (("", data), ("validation_", watched))
            if self._metrics and rows is not None
        }
        self._validation = None if watched is None else Scorer(learner, watched, "loss")
        # The latest parameters whose loss was seen and accepted, and those with the least validation loss.
        self._sound = learner.parameters.snapshot()
        self._best = self._sound if self._validation else None
        self._best_loss = self._validation.mean() if self._validation else math.inf

    def fall_back_on_start(self, data: Dataset) -> Callable[[], bool]:
        """Gives a function for after the last epoch, which returns to the start if that fitted the rows better."""
        scorer, start = Scorer(self._learner, data, "loss"), self._learner.parameters.snapshot()
        first_loss = scorer.mean()

        def settle() -> bool:
            if scorer.mean() > first_loss:
                self._best, self._history.returned_epoch = start, 0
            return self._best is start

        return settle

    def get_schedule_state(self) -> dict[str, Any]:
        """The state of an adaptive schedule, as JSON values."""
        accepted = self._sound.tolist() if self._backtracks else None
        return {"schedule": self._schedule.get_state(), "accepted_parameters": accepted}

    def load_schedule_state(self, state: dict[str, Any]) -> None:
        self._schedule.load_state(state["schedule"])
        if self._backtracks:
            self._sound = for_updates(self._learner.parameters.values.new_tensor(state["accepted_parameters"]))

    def _diverged(self, loss: float, epoch: int) -> TrainingError:
        optimizer = self._fit["optimizer"]
        return TrainingError(
            f"in phase '{self._history.phase}' the loss became {'NaN' if math.isnan(loss) else 'infinite'} at epoch "
            f"{epoch}: the steps of {optimizer.name} at rate {optimizer['rate']:g} are too large for this data; "
            "lower the rate, and check that the data's units are the spec's"
        )

    def _descend(self, rate: float) -> float:
        if not self._backtracks:
            return self._learner.run_epoch(rate)
        start = self._learner.parameters.snapshot()
        loss = self._learner.run_epoch(rate)
        if self._schedule.rejects(loss):
            self._learner.parameters.restore(self._sound)
            return self._history.epochs[-1]["loss"]
        self._sound = start
        return loss

    def run(self, epoch: int) -> dict[str, float]:
        """Runs the epoch, counted from 1, and returns the figures that it adds to the history."""
        figures = {"epoch": epoch, "rate": self._rate * self._schedule.factor(epoch - 1)}
        loss = figures["loss"] = self._descend(figures["rate"])
        if not math.isfinite(loss):
            raise self._diverged(loss, epoch)
        if self._validation is None:
            self._history.returned_epoch = epoch
        elif (loss := figures.setdefault("validation_loss", self._validation.mean())) < self._best_loss:
            self._best, self._best_loss, self._history.returned_epoch = self._learner.parameters.snapshot(), loss, epoch
        if self._scored and epoch % self._fit["metrics_every"] == 0:
            for prefix, scorer in self._scored.items():
                figures |= {prefix + name: value for name, value in scorer.compute_metrics().items()}
        self._schedule.watch(loss)
        self._history.epochs.append(figures)
        return figures

    @property
    def is_out_of_patience(self) -> bool:
        return self._patience != "none" and len(self._history.epochs) - self._history.returned_epoch >= max(
            self._patience, 1
        )

    def result(self) -> Model:
        """The model of the best epoch where rows were watched, else of the last."""
        if self._best is not None:
            self._learner.parameters.restore(self._best)
        if not self._learner.parameters.values.isfinite().all():
            raise self._diverged(math.nan, len(self._history.epochs))
        return self._learner.to_model()
