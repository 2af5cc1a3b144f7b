"""What each rule does on data: how much of it the rule covers, and how often the rule is right."""

from typing import Any

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.data.decoding import OutputDecoder
from fuzzydsl.inspect.batches import Batch
from fuzzydsl.inspect.conclusions import ConclusionValues
from fuzzydsl.inspect.effects import EffectTally
from fuzzydsl.inspect.firing import Strengths
from fuzzydsl.inspect.importance import compute_shares_by_output
from fuzzydsl.model.model import Model

# Below this degree, a rule does not count as firing. In a TSK block it is relative to the row's strongest rule.
FIRING_FLOOR = 0.01


class _OutputUsage:
    """Sums over rows for the rules that conclude on one output."""

    def __init__(self, model: Model, predictor: Predictor, output: int) -> None:
        self._predictor, self._output = predictor, output
        self.strengths = Strengths(model, predictor, output)
        concluding, variable = self.strengths.concluding, model.outputs[output]
        self.width = len(model.rules) + len(concluding) * variable.width
        self._signs = np.array([[-1.0 if (c.rule.weight or 0) < 0 else 1.0] for c in concluding])
        conclusions = [c.conclusion for c in concluding]
        self._values = ConclusionValues(model, conclusions, variable.width)
        self._has_classes, self._effects = bool(variable.categories), EffectTally(model, output)
        self.covered, self.fired, self.labelled, self.outcome = np.zeros((4, len(concluding)))

    @property
    def effect(self) -> Floats:
        return self._effects.compute_deviations()

    def _outcomes(self, values: Floats, truth: Floats) -> Floats:
        """Rows × rules: whether the rule alone would be right about the class. For a number, the true value."""
        if not self._has_classes:
            return truth[:, None]
        scores = values * self._signs
        of_truth = scores[np.arange(len(truth)), :, truth.astype(np.intp)]
        is_best = scores == scores.max(2, keepdims=True)
        # A rule that only speaks against a class is right about all the others. One that tells none apart is not.
        outcomes: Floats = ((of_truth == scores.max(2)) & ~is_best.all(2)).astype(float)
        return outcomes

    def add(self, batch: Batch) -> None:
        rows, missing, strengths = batch.rows, batch.missing, self.strengths
        values = self._values.of(rows, missing)
        self._effects.add(strengths.of(rows, missing), values)
        if strengths.method.name == "tsk":
            degrees = strengths.of(rows, missing, "shares")
            self.fired += (degrees > FIRING_FLOOR * degrees.max(1, keepdims=True)).sum(0)
        else:
            degrees = self._predictor(rows, missing, "truth")[:, strengths.numbers]
            self.fired += (degrees > FIRING_FLOOR).sum(0)
        self.covered += degrees.sum(0)
        truth = batch.targets[:, self._output]
        if (is_labelled := ~np.isnan(truth)).any():
            degrees = degrees * is_labelled[:, None]
            self.labelled += degrees.sum(0)
            self.outcome += (degrees * self._outcomes(values, np.nan_to_num(truth))).sum(0)


class OverrideUsage:
    """Counts for each override. One with several conclusions is judged by its first."""

    def __init__(self, model: Model, predictor: Predictor) -> None:
        self._model, self._predictor = model, predictor
        self._counts = np.zeros((len(model.overrides), 4), np.intp)

    def add(self, batch: Batch) -> None:
        model, deciding = self._model, self._predictor.find_deciding_overrides(batch.rows, batch.missing)
        for index, (_, rule) in enumerate(model.overrides):
            output = rule.conclusions[0].output
            decoder, is_decided = OutputDecoder(model, output), deciding[:, output] == index
            if is_decided.any():
                scores, truth = batch.scores[is_decided], batch.targets[is_decided, output]
                labels, by_scores = decoder.indices(scores), decoder.indices(scores[:, : model.score_count])
                self._counts[index] += len(labels), *np.sum([labels != by_scores, ~np.isnan(truth), labels == truth], 1)

    def get_figures(self) -> list[dict[str, Any]]:
        """The rows that each `decides`, those of them whose class it `changes`, and its `precision` on them."""
        return [
            {"decides": decided, "changes": changed, "precision": correct / labelled if labelled else None}
            for decided, changed, labelled, correct in self._counts.tolist()
        ]


class Usage:
    """Tallied over batches of rows. A rule with several conclusions is judged by its first."""

    def __init__(self, model: Model, predictor: Predictor) -> None:
        self._model = model
        self._outputs = [_OutputUsage(model, predictor, output) for output in range(len(model.outputs))]
        self.overrides = OverrideUsage(model, predictor)
        self.rows = 0

    def add(self, batch: Batch) -> None:
        self.rows += len(batch.rows)
        self.overrides.add(batch)
        for usage in self._outputs:
            for part in batch.parts(usage.width):
                usage.add(part)

    def _by_rule(self, name: str) -> Floats:
        sums = np.zeros(len(self._model.rules))
        for usage in self._outputs:
            is_first = [c.conclusion is c.rule.conclusions[0] for c in usage.strengths.concluding]
            sums[usage.strengths.numbers[is_first]] = getattr(usage, name)[is_first]
        return sums

    def compute_importances(self) -> Floats:
        return compute_shares_by_output(self._model, self._by_rule("effect"))

    def figures(self) -> list[dict[str, Any]]:
        """For each rule: `fires_on`, `coverage`, and with labels `precision` for a class or `mean` for a number."""
        figures = []
        columns = (self._by_rule(name).tolist() for name in ("fired", "covered", "labelled", "outcome"))
        for rule, fired, covered, labelled, outcome in zip(self._model.rules, *columns, strict=True):
            name = "precision" if self._model.outputs[rule.conclusions[0].output].categories else "mean"
            score = outcome / labelled if labelled and fired else None
            figures.append({"fires_on": int(fired), "coverage": covered / self.rows, name: score})
        return figures
