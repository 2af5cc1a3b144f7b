"""The way back: each slot writes some of a graph's values into the model that it was lowered from.

A slot gets the values as they are now and as they were at the start, computed the same way. Only
what differs is written, so a number that did not change keeps its literal.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Gates, Model
from fuzzydsl.model.rounding import rounded
from fuzzydsl.model.rules import Equals, Formula, Rule


class Values(NamedTuple):
    now: Mapping[str, Floats]
    before: Mapping[str, Floats]
    # How many significant digits the module's number type carries.
    digits: int

    def changed(self, key: str) -> Flags:
        flags: Flags = self.now[key] != self.before[key]
        return flags

    def tidy(self, values: Floats, reference: Floats | float | None = None) -> Floats:
        """Drops the digits that only come from converting to float64."""
        return rounded(values, values if reference is None else reference, self.digits)


class Slot(Protocol):
    @property
    def keys(self) -> tuple[str, ...]: ...

    def write(self, model: Model, values: Values) -> Model: ...


@dataclass(frozen=True)
class TermSlot:
    """Numbers of terms: origin + scale · value."""

    keys: tuple[str]
    of_outputs: bool
    places: Ints
    origins: Floats
    scales: Floats
    is_position: bool
    is_ordered: bool
    # Gates change a term from the start.
    always: Flags | bool = False

    def write(self, model: Model, values: Values) -> Model:
        terms = model.output_terms if self.of_outputs else model.input_terms
        new = self.origins + self.scales * values.now[self.keys[0]]
        new = values.tidy(new, self.scales if self.is_position else None)
        new = np.where(values.changed(self.keys[0]) | self.always, new, terms.values[self.places])
        numbers = terms.values.copy()
        numbers[self.places] = np.maximum.accumulate(new, axis=1) if self.is_ordered else new
        terms = terms.with_values(numbers)
        return replace(model, output_terms=terms) if self.of_outputs else replace(model, input_terms=terms)


@dataclass(frozen=True)
class RuleSlot:
    """Rule weights, or the gains and biases of a layer norm."""

    keys: tuple[str, ...]
    field: str
    rules: Ints

    def write(self, model: Model, values: Values) -> Model:
        new = np.hstack([values.tidy(values.now[key]) for key in self.keys]).tolist()
        changed = np.hstack([values.changed(key) for key in self.keys]).tolist()
        row_of = {number: row for row, number in enumerate(self.rules.tolist())}

        def change(number: int, rule: Rule) -> Rule:
            if (row := row_of.get(number)) is None or not any(changed[row]):
                return rule
            if self.field == "weight":
                return rule._replace(weight=new[row][0])
            pairs = zip(new[row], rule.norm or (1.0, 0.0), changed[row], strict=True)
            gain, bias = (now if differs else old for now, old, differs in pairs)
            return rule._replace(norm=(gain, bias))

        return model.map_rules(change)


class Placed(NamedTuple):
    """Where a formula lies in the arrays of coefficients and biases."""

    row: int
    score: int
    columns: Ints


@dataclass(frozen=True)
class FormulaSlot:
    """The formulas that conclude on one output, or the attention scores of one view."""

    # The biases, then the coefficients if there are any.
    keys: tuple[str, ...]
    output: int | None
    view: int
    # By rule, the formulas that may change.
    placed: Mapping[int, list[Placed]]
    # To the data's units: by row for biases, and by row and column for coefficients.
    origins: Floats
    scale: float
    factors: Floats
    input_origins: Floats
    always: bool

    def _biases(self, values: Values) -> tuple[Floats, Flags]:
        standard = values.now[self.keys[0]]
        # A small bias carries finer digits than a large one.
        sizes = np.where(standard == 0, 1, np.minimum(np.abs(standard), 1))
        biases = values.tidy(self.origins + self.scale * standard, self.scale * sizes)
        return biases, values.changed(self.keys[0]) | self.always

    def _coefficients(self, values: Values) -> tuple[Floats, Flags]:
        if len(self.keys) == 1:
            shape = (*values.now[self.keys[0]].shape, 0)
            return np.zeros(shape), np.zeros(shape, bool)
        return values.tidy(values.now[self.keys[1]] * self.factors), values.changed(self.keys[1]) | self.always

    def write(self, model: Model, values: Values) -> Model:
        (biases, bias_changed), (coefficients, changed) = self._biases(values), self._coefficients(values)
        touched = bias_changed | changed.any(2)

        def rewritten(old: Formula | None, at: Placed) -> Formula | None:
            if old is None or not touched[at.row, at.score]:
                return old
            origins = np.where(old.is_numeric, self.input_origins[old.inputs], 0.0)
            keeps_bias = not bias_changed[at.row, at.score] and np.array_equal(origins, old.origins)
            bias = old.bias if keeps_bias else float(biases[at.row, at.score])
            new = np.where(changed[at], coefficients[at], old.coefficients)
            return old._replace(bias=bias, coefficients=new, origins=origins)

        def change(number: int, rule: Rule) -> Rule:
            if number not in self.placed:
                return rule
            if self.output is None:
                scores = list(rule.attention)
                scores[self.view] = rewritten(scores[self.view], self.placed[number][0])
                return rule._replace(attention=tuple(scores))
            conclusion = rule.conclusion_on(self.output)
            assert isinstance(conclusion, Equals)
            formulas = list(conclusion.formulas)
            for at in self.placed[number]:
                formulas[at.score] = rewritten(formulas[at.score], at)
            new = Equals(self.output, tuple(formulas))
            return rule._replace(conclusions=tuple(new if one is conclusion else one for one in rule.conclusions))

        return model.map_rules(change)


@dataclass(frozen=True)
class ViewSlot:
    """The views' weights, then each view's slopes if the fusion has them."""

    keys: tuple[str, ...]
    # By view, which members have slopes and the scales of those.
    sloped: tuple[tuple[Flags, Floats], ...]

    def write(self, model: Model, values: Values) -> Model:
        views = list(model.views)
        if values.changed(self.keys[0]).any():
            weights = values.tidy(np.exp(values.now[self.keys[0]]).clip(1e-30)).ravel().tolist()
            views = [view._replace(weight=weight) for view, weight in zip(views, weights, strict=True)]
        for number, (key, (members, scales)) in enumerate(zip(self.keys[1:], self.sloped, strict=True)):
            old = views[number].slopes
            slopes = np.zeros(len(members)) if old is None else old.copy()
            new = values.tidy(values.now[key].ravel() / scales)
            slopes[members] = np.where(values.changed(key).ravel(), new, slopes[members])
            views[number] = views[number]._replace(slopes=slopes if slopes.any() else old)
        by_name = {view.name: view for view in views}
        return replace(model, groups=tuple(by_name.get(group.name, group) for group in model.groups))


@dataclass(frozen=True)
class GateSlot:
    """The gates' parameters and how far they are open."""

    keys: tuple[str, str]
    on: str
    function: Choice
    features_in: str

    def write(self, model: Model, values: Values) -> Model:
        gates = model.gates
        if gates is None or (gates.function, gates.features_in) != (self.function, self.features_in):
            gates = Gates(self.function, self.features_in)
        parameters, openness = (values.now[key] for key in self.keys)
        if self.on == "features":
            return replace(model, gates=gates._replace(features=parameters, features_open=openness))
        return replace(model, gates=gates._replace(rules=parameters, rules_open=openness))
