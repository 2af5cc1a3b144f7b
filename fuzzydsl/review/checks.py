"""Runs a model's `expect` and `require` lines."""

import operator
from functools import cached_property

import numpy as np

from fuzzydsl.arrays import Flags, Floats
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.data.column import EMPTY, UNKNOWN, match_labels
from fuzzydsl.data.decoding import OutputDecoder
from fuzzydsl.data.metrics import output_scores
from fuzzydsl.errors import listing
from fuzzydsl.inspect.unfired import format_unfired_counts, split_unfired_count
from fuzzydsl.inspect.wording import counted
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import terms_in
from fuzzydsl.review.causes import Causes
from fuzzydsl.review.outcomes import Finding, Outcome
from fuzzydsl.syntax import tree
from fuzzydsl.training.monotone import check_requirement

# Encoded rows, and their targets where the data has them.
type Data = tuple[Floats, Floats | None]

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# With no `within`, a number is equal to about the six digits that a failure shows.
_RELATIVE_TOLERANCE = 1e-5
_TOLERANCE_AT_ZERO = 1e-9
# Rounding error, which must not put 0.3 further than 0.1 from 0.4.
_NOISE = 1e-12


class ExpectationWarning(UserWarning):
    """A trained model does not meet one of its recipe's `expect` lines."""


class _Unrunnable(Exception):
    """A line does not suit the model, which fails it."""


def _number(label: tree.Value | None, name: str) -> float:
    if not isinstance(label, tree.Number):
        raise _Unrunnable(f"'{name}' takes a number")
    return label.value


def _holds(claim: tree.Claim, actual: float) -> bool:
    wanted = _number(claim.value, claim.name.text)
    if abs(actual - wanted) <= _NOISE * abs(wanted):
        actual = wanted
    if claim.relation in _COMPARISONS:
        return bool(_COMPARISONS[claim.relation](actual, wanted))
    if claim.tolerance:
        return abs(actual - wanted) <= _number(claim.tolerance, "within") + _NOISE * abs(wanted)
    return abs(actual - wanted) <= (_RELATIVE_TOLERANCE * abs(wanted) or _TOLERANCE_AT_ZERO)


class _Runner:
    def __init__(self, model: Model, data: Data | None, predictor: Predictor) -> None:
        self._model, self._data, self._predictor = model, data, predictor
        self._inputs = {variable.name: number for number, variable in enumerate(model.inputs)}
        self._outputs = {variable.name: number for number, variable in enumerate(model.outputs)}
        self._rules = {rule.name: number for number, rule in enumerate(model.rules)}
        self._decoders = [OutputDecoder(model, number) for number in self._outputs.values()]
        self._causes = Causes(model, predictor)

    def run(self, check: tree.Expect | tree.Require) -> Outcome:
        try:
            if isinstance(check, tree.Require):
                return self._requirement(check)
            if not check.givens:
                return self._score(check)
            row = self._row(check)
            failures = (self._failure(claim, row) for claim in check.claims)
            findings = tuple(dict.fromkeys(filter(None, failures)))
        except _Unrunnable as fault:
            findings = (Finding(str(fault)),)
        return Outcome(check, "failed" if findings else "passed", findings)

    def _predict(self, rows: Floats) -> Floats:
        return self._predictor.predict_with_overrides(rows, bool(np.isnan(rows).any()))[0]

    def _row(self, expect: tree.Expect) -> Floats:
        """An input that is left out counts as an empty cell."""
        inputs = self._model.inputs
        row = np.where(self._model.used_inputs, np.nan, 0.0)
        for given in expect.givens:
            assert given.name and isinstance(given.value, tree.Word | tree.Number)
            number = self._inputs[given.name.text]
            if labels := inputs[number].categories:
                (code,) = match_labels([given.value.text], labels, unseen := inputs[number].unseen).tolist()
                row[number] = {EMPTY: np.nan, UNKNOWN: unseen}.get(code, code)
            else:
                row[number] = _number(given.value, given.name.text)
        if absent := [inputs[n].name for n in np.flatnonzero(np.isnan(row) & ~self._model.accepts_empty).tolist()]:
            raise _Unrunnable(f"the rules read {listing(absent)}, which this line gives no value for")
        return row[None]

    def _failure(self, claim: tree.Claim, row: Floats) -> Finding | None:
        name = claim.name.text
        if claim.value is None:
            return self._outfired(name, row) if name in self._rules else self._check_override_decides(name, row)
        decoder, scores = self._decoders[self._outputs[name]], self._predict(row)
        override = self._find_deciding_override(row, self._outputs[name])
        if not override and np.isnan(decoder.scores(scores)).any():
            return Finding(f"no rule fires, so '{name}' has no value")
        if labels := decoder.output.categories:
            label = labels[decoder.indices(scores)[0]]
            holds, text = label == claim.value.text, f"{name} is {label}"
        else:
            value = float(decoder.values(scores)[0])
            holds, text = _holds(claim, value), f"{name} = {value:.6g}"
        if holds:
            return None
        if override:
            return Finding(f"got {text}, decided by the override {override}")
        causes = self._causes.behind(row, self._outputs[name])
        return Finding(f"got {text}" + (", from:" if causes else ", and no rule fires"), causes)

    def _find_deciding_override(self, row: Floats, output: int) -> str | None:
        index = self._predictor.find_deciding_overrides(row, bool(np.isnan(row).any()))[0, output]
        return self._model.overrides[index].rule.name if index >= 0 else None

    def _check_override_decides(self, name: str, row: Floats) -> Finding | None:
        """An override fires most where it decides the class."""
        rule = next(rule for _, rule in self._model.overrides if rule.name == name)
        deciding = self._find_deciding_override(row, rule.conclusions[0].output)
        if deciding == name:
            return None
        return Finding(f"the override {deciding} decides instead" if deciding else f"the override {name} does not hold")

    def _outfired(self, name: str, row: Floats) -> Finding | None:
        """A rule competes with those on the same output, but for those that have no condition."""
        rules, own = self._model.rules, self._rules[name]
        firing = self._causes.firing(row, rules[own].conclusions[0].output)
        firing = {n: abs(value) for n, value in firing.items() if n == own or len(terms_in(rules[n].condition))}
        if firing[own] > 0 and firing[own] >= max(firing.values()) * (1 - _NOISE):
            return None
        if not (causes := self._causes.strongest(firing)):
            return Finding("no rule fires")
        return Finding(f"{name} fires {firing[own]:.3g}, and the strongest rules are:", causes)

    @cached_property
    def _data_predictions(self) -> tuple[Floats, Flags]:
        """The scores, and rows × outputs flags that are true where no rule fires."""
        assert self._data
        return self._predictor.predict_with_overrides(self._data[0], bool(np.isnan(self._data[0]).any()))

    def _score(self, expect: tree.Expect) -> Outcome:
        """The score must hold for every output that it suits."""
        if self._data is None or self._data[1] is None:
            reason = "a score needs labelled rows with this model's columns; give them with --data"
            return Outcome(expect, "skipped", (Finding(reason),))
        claim, (rows, targets) = expect.claims[0], self._data
        assert targets is not None
        scores, unfired = self._data_predictions
        results = [
            self._judged_score(claim, value, output, rows, targets[:, output])
            for output in self._outputs.values()
            for value in output_scores(self._model, output, scores, targets, [claim.name.text]).values()
        ]
        if not results:
            raise _Unrunnable(f"'{claim.name.text}' suits no output that the data has labels for")
        status = all(holds for holds, _ in results)
        unfired_count = int((unfired & ~np.isnan(targets)).any(1).sum())
        findings = tuple(finding for _, finding in results)
        return Outcome(expect, "passed" if status else "failed", findings, unfired_count)

    def _judged_score(
        self, claim: tree.Claim, value: float, output: int, rows: Floats, truth: Floats
    ) -> tuple[bool, Finding]:
        decoder, is_labelled = self._decoders[output], ~np.isnan(truth)
        scores, unfired = self._data_predictions
        counts = split_unfired_count(decoder.output, int(unfired[is_labelled, output].sum()))
        text = f"got {claim.name.text} = {value:.6g} for {decoder.output.name}"
        text += f" on {counted(int(is_labelled.sum()), 'row')}"
        if unfired_text := format_unfired_counts(counts, bool(decoder.output.categories)):
            text += f"; {unfired_text}"
        # A number's score leaves out the rows with no prediction, which must not help it to pass.
        if _holds(claim, value) and (decoder.output.categories or not counts["no_prediction"]):
            return True, Finding(text)
        if decoder.output.categories:
            which, is_bad = "wrong", is_labelled & (decoder.indices(scores) != truth)
        else:
            errors = np.nan_to_num(np.abs(decoder.values(scores) - truth))
            which, is_bad = "worst", (errors > 0) & (errors >= np.quantile(errors[is_labelled], 0.9))
        causes = self._causes.behind(rows[is_bad], output)
        return False, Finding(text + f"; on the {is_bad.sum():,} {which}, these fire most:" * bool(causes), causes)

    def _requirement(self, require: tree.Require) -> Outcome:
        verdict = check_requirement(self._model, require, self._data and self._data[0])
        if not (example := verdict.counterexample):
            return Outcome(require, "passed", (Finding(verdict.describe()),))
        causes = self._causes.behind_change(example.rows, self._outputs[require.output.text])
        text = verdict.describe() + "; between the two, these rules' firing changes most:" * bool(causes)
        return Outcome(require, "failed", (Finding(text, causes),))


def run_checks(
    model: Model, data: Data | None = None, predictor: Predictor | None = None, requirements: bool = True
) -> list[Outcome]:
    """An outcome for each line of a complete model, in order. A score is skipped, not passed, without `data`."""
    checks = [check for check in model.checks if requirements or isinstance(check, tree.Expect)]
    if not checks:
        return []
    runner = _Runner(model, data, predictor or Predictor(model))
    return [runner.run(check) for check in checks]
