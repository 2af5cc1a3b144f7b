"""The plots of a model, each about the inputs that matter most unless others are asked for."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes

from fuzzydsl.arrays import Flags, Floats
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.inspect.batches import Sample
from fuzzydsl.inspect.plots.canvas import Drawing, bars, panels
from fuzzydsl.inspect.plots.sections import section_of
from fuzzydsl.inspect.plots.surface import Surface
from fuzzydsl.inspect.plots.terms import Panel, draw_phases, draw_terms, outputs_as_inputs
from fuzzydsl.inspect.sensitivity import input_importances
from fuzzydsl.inspect.wording import counted, percent
from fuzzydsl.model.model import Model

_MOST_INPUTS = 15
_MOST_OUTPUTS = 6


class Gallery:
    def __init__(self, model: Model, predictor: Predictor, sample: Sample) -> None:
        self._model, self._predictor, self._sample = model, predictor, sample

    @cached_property
    def _importances(self) -> Floats:
        return input_importances(self._model, self._predictor)

    @cached_property
    def _ranked(self) -> list[int]:
        ranked: list[int] = np.lexsort((~self._model.used_inputs, -self._importances)).tolist()
        return ranked

    def _panels(self, model: Model, numbers: list[int], is_wanted: Flags, values: Floats) -> list[Panel]:
        terms = model.input_terms
        return [Panel(model, n, np.flatnonzero(is_wanted & (terms.variables == n)), values[:, n]) for n in numbers]

    def _term_drawing(
        self, inputs: list[int] | None, draw: Callable[[Axes, Panel], None], only_complex: bool
    ) -> Drawing | None:
        model, outputs = self._model, outputs_as_inputs(self._model)
        is_wanted = model.input_terms.named | (model.input_terms.override_keys >= 0)
        is_wanted[model.condition_terms] = True
        is_wanted &= model.input_terms.are_complex | (not only_complex)
        with_terms = set(model.input_terms.variables[is_wanted].tolist())
        numbers = [number for number in (self._ranked if inputs is None else inputs) if number in with_terms]
        shown = numbers[:_MOST_INPUTS] if inputs is None else numbers
        drawn = self._panels(model, shown, is_wanted, self._sample.rows)
        if inputs is None:
            is_wanted = outputs.input_terms.are_complex | (not only_complex)
            concluded = np.unique(outputs.input_terms.variables[is_wanted])[:_MOST_OUTPUTS].tolist()
            drawn += self._panels(outputs, concluded, is_wanted, self._sample.targets)
        if not drawn:
            return None
        drawing, axes = panels(len(drawn))
        for one, panel in zip(axes, drawn, strict=True):
            draw(one, panel)
        if len(shown) < len(numbers):
            drawing.caption = f" These are the {len(shown)} most important of {counted(len(numbers), 'input')}."
        return drawing

    def terms(self, inputs: list[int] | None = None) -> Drawing | None:
        drawing, sample = self._term_drawing(inputs, draw_terms, only_complex=False), self._sample
        if drawing:
            part = f"a sample of {len(sample.rows):,} of " if len(sample.rows) < sample.seen else ""
            histogram = f", over a histogram of {part}{counted(sample.seen, 'row')}" if sample.seen else ""
            drawing.caption = f"The degree of each term{histogram}.{drawing.caption}"
        return drawing

    def phases(self, inputs: list[int] | None = None) -> Drawing | None:
        if drawing := self._term_drawing(inputs, draw_phases, only_complex=True):
            drawing.caption = f"The phase of each complex term.{drawing.caption}"
        return drawing

    def surfaces(self, outputs: Iterable[int], inputs: list[int] | None = None) -> list[Drawing]:
        inputs = inputs or [number for number in self._ranked if self._model.used_inputs[number]][:2] or [0]
        section = section_of(self._model, self._predictor, inputs)
        return [Surface(self._model, output, section, self._sample).draw() for output in outputs]

    def inputs(self) -> Drawing:
        shown, inputs = self._ranked[:_MOST_INPUTS], self._model.inputs
        drawing, (axes,) = panels(1, (6.4, 0.6 + 0.22 * len(shown)))
        bars(axes, [inputs[number].name for number in shown], self._importances[shown].tolist())
        axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
        drawing.caption = "Each input's share of how far the outputs move when one input changes, by the model alone."
        if len(shown) < len(inputs):
            rest = percent(self._importances[self._ranked[len(shown) :]].sum())
            drawing.caption += f" Not shown: {counted(len(inputs) - len(shown), 'input')}, with {rest}."
        return drawing
