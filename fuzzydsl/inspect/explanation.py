"""Why a model gives one row its answer."""

from collections import defaultdict
from itertools import compress
from typing import Any

import numpy as np

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.data.decoding import OutputDecoder
from fuzzydsl.data.encoding import outside_ranges
from fuzzydsl.inspect.contributions import Contributions, Parts
from fuzzydsl.inspect.diagnostics import AttentionTally
from fuzzydsl.inspect.digest import Digest
from fuzzydsl.inspect.limiting import Limit, limiting_conditions
from fuzzydsl.inspect.reasons import Explanation
from fuzzydsl.inspect.wording import rule_names
from fuzzydsl.model.frames import resting_values
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import terms_in
from fuzzydsl.model.variables import Input, Output


def _plain(variable: Input | Output, value: float) -> float | str | None:
    if np.isnan(value):
        return None
    return variable.categories[int(value)] if variable.categories else float(value)


def _by_class(output: Output, scores: Floats) -> float | dict[str, float]:
    """A number, or one for each class."""
    return dict(zip(output.categories, scores.tolist(), strict=True)) if output.categories else float(scores[0])


class Explainer:
    def __init__(self, model: Model, predictor: Predictor, row: Floats, missing: bool, full: bool = False) -> None:
        self._model, self._predictor, self._row, self._missing = model, predictor, row, missing
        self._digest, self._names = Digest(model, full), rule_names(model)
        self._truths = predictor(row, missing, "truth")[0]
        self._scores = predictor.predict_with_overrides(row, missing)[0]
        self._deciding_overrides = predictor.find_deciding_overrides(row, missing)[0].tolist()

    def _limit_entry(self, limit: Limit | None) -> dict[str, Any] | None:
        if limit is None:
            return None
        inputs = np.unique(self._model.input_terms.variables[terms_in(limit.condition)])
        variable = self._model.inputs[inputs[0]]
        value = {"input": variable.name, "value": _plain(variable, self._row[0, inputs[0]])}
        text = self._digest.condition_text(limit.condition)
        return {"condition": text, "degree": limit.degree} | (value if len(inputs) == 1 else {})

    def _limits(self, split: Contributions, shown: Ints) -> dict[int, Limit | None]:
        limits: dict[int, Limit | None] = {}
        by_block: dict[int, list[int]] = defaultdict(list)
        for place in shown.tolist():
            by_block[id(split.concluding[place].block)].append(place)
        for places in by_block.values():
            conditions = [split.concluding[place].rule.condition for place in places]
            found = limiting_conditions(self._model, conditions, split.concluding[places[0]].block.method, self._row)
            limits |= dict(zip(places, found, strict=True))
        return limits

    def _rule_entries(self, output: Output, split: Contributions, parts: Parts, shown: Ints) -> list[dict[str, Any]]:
        limits = self._limits(split, shown)
        extras = {"phase": split.phases() if split.method.name == "complex_mamdani" else None, "factor": parts.factors}
        return [
            {
                "rule": self._names[split.concluding[place].number],
                "text": self._digest.text(split.concluding[place].number),
                "firing": float(self._truths[split.concluding[place].number]),
                "strength": float(split.strengths[place]),
                **{name: float(values[place]) for name, values in extras.items() if values is not None},
                "contribution": _by_class(output, parts.of_rules[place]),
                "limited_by": self._limit_entry(limits[place]),
            }
            for place in shown.tolist()
        ]

    def _answer(self, decoder: OutputDecoder) -> dict[str, Any]:
        output, scores = decoder.output, self._scores
        if not output.categories:
            return {"prediction": _plain(output, decoder.values(scores)[0])}
        if (label := decoder.indices(scores)[0]) < 0:
            return {"prediction": None}
        own = decoder.scores(scores)[0]
        if np.isnan(own).any():
            return {"prediction": output.categories[label]}
        return {
            "prediction": output.categories[label],
            "runner_up": output.categories[decoder.select_best(own[None], excluded=label)[0]],
            "scores": _by_class(output, own),
            "probabilities": _by_class(output, decoder.probabilities(scores)[0]),
            "threshold": None if output.threshold is None else {output.positive: output.threshold},
        }

    def _get_override_entry(self, decoder: OutputDecoder, index: int) -> dict[str, Any] | None:
        """The override at `index`, which decides the row, and the class that the scores alone give."""
        if index < 0:
            return None
        block, rule = self._model.resolved_overrides[index]
        label = decoder.indices(self._scores[:, : self._model.score_count])[0]
        without = _plain(decoder.output, label if label >= 0 else np.nan)
        return {"rule": rule.name, "text": self._digest.format_rule(rule, block), "prediction_without": without}

    def _get_no_result_cause(self, split: Contributions) -> str | None:
        """Why the rules give no result on the row, or None if they give one."""
        if not split.is_silent:
            return None
        if not split.strengths.any():
            holds = any(self._truths[concluding.number] for concluding in split.concluding)
            return "zero_weight" if holds else "no_firing"
        return "cancelled" if split.method.name == "complex_mamdani" else "no_area"

    def _output_entries(self, number: int, top: int | None) -> dict[str, Any]:
        decoder = OutputDecoder(self._model, number)
        output, answer, scores = decoder.output, self._answer(decoder), decoder.scores(self._scores)[0]
        split = Contributions(self._model, self._predictor, number, self._row, self._missing, scores)
        parts = split.parts()
        sizes = parts.of_rules[:, 0]
        if output.categories and "runner_up" in answer:
            first, second = (output.categories.index(answer[key]) for key in ("prediction", "runner_up"))
            sizes = parts.of_rules[:, first] - parts.of_rules[:, second]
        order = np.lexsort((-np.abs(split.strengths), -np.abs(sizes)))
        shown, others = order[:top], order[len(order[:top]) :]
        adjustments = parts.adjustments | ({"other_rules": parts.of_rules[others].sum(0)} if len(others) else {})
        return {
            "output": output.name,
            "unit": output.unit,
            **answer,
            "override": self._get_override_entry(decoder, self._deciding_overrides[number]),
            "kind": split.method.name,
            "no_rule_fired": split.is_silent,
            "no_result_cause": self._get_no_result_cause(split),
            "rules": self._rule_entries(output, split, parts, shown),
            "other_rules": len(others),
            "adjustments": {cause: _by_class(output, part) for cause, part in adjustments.items()},
        }

    def _missing_entries(self) -> list[dict[str, Any]]:
        entries, means = [], resting_values(self._model)
        for number in np.flatnonzero(np.isnan(self._row[0])).tolist():
            variable = self._model.inputs[number]
            fill = means[number] if variable.missing == "mean" else variable.missing
            filled = None if fill is None or fill == "skip" else _plain(variable, float(fill))
            entries.append({"input": variable.name, "skipped": fill == "skip", "filled_with": filled})
        return entries

    def _outside_entries(self) -> list[dict[str, Any]]:
        inputs = self._model.inputs
        is_outside = outside_ranges(inputs, self._row)[0]
        return [
            {"input": variable.name, "value": value, "range": list(variable.range), "clipped": variable.clip}
            for variable, value, outside in zip(inputs, self._row[0].tolist(), is_outside, strict=True)
            if outside and variable.range
        ]

    def explain(self, top: int | None = None) -> Explanation:
        """The first output's entries stand at the top, and the others' under `other_outputs`."""
        model = self._model
        first, *others = (self._output_entries(number, top) for number in range(len(model.outputs)))
        weights = AttentionTally(model, self._predictor).view_weights(self._row, self._missing)
        return Explanation(
            first,
            other_outputs=others,
            inputs={v.name: _plain(v, value) for v, value in zip(model.inputs, self._row[0], strict=True)},
            missing=self._missing_entries(),
            is_missing=[v.name for v in compress(model.inputs, model.tested_for_missing & np.isnan(self._row[0]))],
            outside=self._outside_entries(),
            views={view.name: float(weight) for view, weight in zip(model.views, weights, strict=False)},
        )
