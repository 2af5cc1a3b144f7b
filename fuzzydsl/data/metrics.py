"""Scores of predictions, tallied chunk by chunk in bounded memory.

A row with no prediction counts as wrong for a class, and is left out for a number. Row weights are relative.
"""

from collections.abc import Iterable

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.data.decoding import OutputDecoder
from fuzzydsl.data.ranking import EXACT_ROWS, Ranking, auc
from fuzzydsl.model.model import Model

CLASS_METRICS = ("accuracy", "balanced_accuracy", "f1", "auc", "brier", "log_loss")
NUMBER_METRICS = ("rmse", "mae", "r2")
METRICS = CLASS_METRICS + NUMBER_METRICS
# The counts of rows on which no rule fires: those left with no prediction, and those given the output's default.
UNFIRED_COUNTS = ("no_prediction", "default_used")
_OF_PROBABILITIES = {"auc", "brier", "log_loss"}
_LEAST_PROBABILITY = 1e-15
# With many classes, each ranking gets its part of this many rows.
_ALL_RANKED = 2**22


def _ratio(above: Floats, below: Floats) -> Floats:
    ratios: Floats = above / np.where(below > 0, below, np.nan)
    return ratios


class ClassTally:
    def __init__(self, decoder: OutputDecoder, names: Iterable[str] = METRICS) -> None:
        self.decoder, self.names = decoder, [name for name in names if name in CLASS_METRICS]
        output = decoder.output
        # Row weights by true class × predicted class. The last column is for rows on which no rule fires.
        self.confusion = np.zeros((output.width, output.width + 1))
        self.rows = 0
        self._squared_error = self._log_loss = 0.0
        capacity = max(min(EXACT_ROWS, _ALL_RANKED // output.width), 1024)
        # Two classes have one ROC curve between them.
        ranked = [1] if output.width == 2 else range(output.width)
        self._rankings = {label: Ranking(capacity) for label in ranked if "auc" in self.names}

    @property
    def support(self) -> Floats:
        counts: Floats = self.confusion.sum(1)
        return counts

    @property
    def _total_weight(self) -> float:
        return float(self.confusion.sum())

    def add(self, scores: Floats, truth: Floats, weights: Floats | None = None) -> None:
        labels, weights = truth.astype(np.intp), np.ones(len(truth)) if weights is None else weights
        self.rows += len(truth)
        np.add.at(self.confusion, (labels, self.decoder.indices(scores)), weights)
        if not _OF_PROBABILITIES.isdisjoint(self.names):
            probabilities = np.nan_to_num(self.decoder.probabilities(scores), nan=1 / len(self.confusion))
            self._add_probabilities(probabilities, labels, weights)

    def _add_probabilities(self, probabilities: Floats, labels: Ints, weights: Floats) -> None:
        of_truth = probabilities[np.arange(len(labels)), labels]
        errors = probabilities.copy()
        errors[np.arange(len(labels)), labels] -= 1
        self._squared_error += float((np.square(errors).sum(1) * weights).sum())
        self._log_loss -= float((np.log(of_truth.clip(_LEAST_PROBABILITY)) * weights).sum())
        for label, ranking in self._rankings.items():
            ranking.add(probabilities[:, label], weights * (labels == label), weights * (labels != label))

    def by_class(self) -> dict[str, Floats]:
        """Each class's precision, recall and F1. NaN where there are no rows to tell from."""
        hits, predicted = self.confusion.diagonal(), self.confusion.sum(0)[:-1]
        return {
            "precision": _ratio(hits, predicted),
            "recall": _ratio(hits, self.support),
            "f1": _ratio(2 * hits, self.support + predicted),
        }

    def _score(self, name: str) -> float:
        is_present = self.support > 0
        match name:
            case "accuracy":
                return float(self.confusion.trace()) / self._total_weight
            case "balanced_accuracy" | "f1":
                return float(self.by_class()["f1" if name == "f1" else "recall"][is_present].mean())
            case "auc":
                areas = [auc(ranking) for label, ranking in self._rankings.items() if is_present[label]]
                return float(np.mean(areas)) if areas else np.nan
            case "brier":
                return self._squared_error / self._total_weight / (2 if len(is_present) == 2 else 1)
        return self._log_loss / self._total_weight

    def scores(self) -> dict[str, float]:
        return {name: self._score(name) for name in self.names} if self.rows else {}

    def baseline(self) -> dict[str, float]:
        """The scores of always answering the commonest class, with the classes' shares as probabilities."""
        trivial, labels = ClassTally(self.decoder, self.names), np.flatnonzero(self.support)
        trivial.rows, trivial.confusion[:, self.support.argmax()] = self.rows, self.support
        shares = np.tile(self.support / self._total_weight, (len(labels), 1))
        trivial._add_probabilities(shares, labels, self.support[labels])
        return trivial.scores()


class NumberTally:
    def __init__(self, decoder: OutputDecoder, names: Iterable[str] = METRICS) -> None:
        self.decoder, self.names = decoder, [name for name in names if name in NUMBER_METRICS]
        self.rows = self.answered = 0
        self.mean = self._squared_spread = self._squared_error = self._absolute_error = 0.0
        self._answered_weight = 0.0
        self._truth = Ranking()

    def add(self, scores: Floats, truth: Floats, weights: Floats | None = None) -> None:
        self.rows += len(truth)
        predicted = self.decoder.values(scores)
        is_answered = ~np.isnan(predicted)
        errors, truth = (predicted - truth)[is_answered], truth[is_answered]
        if not len(truth):
            return
        weights = np.ones(len(truth)) if weights is None else weights[is_answered]
        with np.errstate(over="ignore"):
            self._squared_error += float((np.square(errors) * weights).sum())
        self._absolute_error += float((np.abs(errors) * weights).sum())
        self._truth.add(truth, weights)
        # Each chunk is taken about its own mean, so that a large mean costs no digits.
        mean, weight = float(truth[0] + np.average(truth - truth[0], weights=weights)), float(weights.sum())
        shift, share = mean - self.mean, weight / (self._answered_weight + weight)
        spread = float((np.square(truth - mean) * weights).sum())
        self._squared_spread += spread + shift * shift * self._answered_weight * share
        self.mean += shift * share
        self._answered_weight += weight
        self.answered += len(truth)

    def _scores(self, squared_error: float, absolute_error: float) -> dict[str, float]:
        weight = self._answered_weight or np.nan
        scores = {
            "rmse": (squared_error / weight) ** 0.5,
            "mae": absolute_error / weight,
            "r2": 1 - squared_error / (self._squared_spread or np.nan),
        }
        return {name: scores[name] for name in self.names} if self.rows else {}

    def scores(self) -> dict[str, float]:
        return self._scores(self._squared_error, self._absolute_error)

    def baseline(self) -> dict[str, float]:
        """The scores of always answering the mean."""
        if not self.answered:
            return self.scores()
        values, (counts,) = self._truth.sorted()
        return self._scores(self._squared_spread, float(np.abs(values - self.mean) @ counts))


class Tallies:
    """A tally for each output of a model, over the rows that have its label."""

    def __init__(self, model: Model, names: Iterable[str] = METRICS) -> None:
        names = list(names)
        self.outputs = [
            (ClassTally if output.categories else NumberTally)(OutputDecoder(model, number), names)
            for number, output in enumerate(model.outputs)
        ]

    def add(self, scores: Floats, targets: Floats, weights: Floats | None = None) -> None:
        for tally, truth in zip(self.outputs, targets.T, strict=True):
            is_counted = ~np.isnan(truth) if weights is None else ~np.isnan(truth) & (weights > 0)
            tally.add(scores[is_counted], truth[is_counted], None if weights is None else weights[is_counted])

    def scores(self) -> dict[str, float]:
        """The metrics of every output. Those after the first are keyed `metric_output`."""
        return {
            f"{name}_{tally.decoder.output.name}" if number else name: value
            for number, tally in enumerate(self.outputs)
            for name, value in tally.scores().items()
        }


def count_unfired_rows(model: Model, unfired: Flags, targets: Floats) -> dict[str, int]:
    """`UNFIRED_COUNTS`, from rows × outputs flags. A row counts only for the outputs whose label it has."""
    has_default = np.array([output.default is not None for output in model.outputs])
    unfired = unfired & ~np.isnan(targets)
    counts = (int(unfired[:, outputs].any(1).sum()) for outputs in (~has_default, has_default))
    return dict(zip(UNFIRED_COUNTS, counts, strict=True))


def output_scores(model: Model, output: int, scores: Floats, targets: Floats, names: Iterable[str]) -> dict[str, float]:
    """Those of the named metrics that suit the output, over the rows that have its label."""
    tallies = Tallies(model, names)
    tallies.add(scores, targets)
    return tallies.outputs[output].scores()


def all_scores(
    model: Model,
    scores: Floats,
    targets: Floats,
    names: Iterable[str] = ("accuracy", "rmse"),
    weights: Floats | None = None,
) -> dict[str, float]:
    tallies = Tallies(model, names)
    tallies.add(scores, targets, weights)
    return tallies.scores()
