"""An output over one or two inputs, with the others held still."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.patches import Patch

from fuzzydsl.arrays import Floats
from fuzzydsl.data.decoding import OutputDecoder
from fuzzydsl.errors import listing
from fuzzydsl.inspect.batches import Sample
from fuzzydsl.inspect.plots.canvas import GREY, Drawing, colour, colour_bar, label, legend, panels, variable_label
from fuzzydsl.inspect.plots.ranges import name_axis
from fuzzydsl.inspect.plots.sections import Section
from fuzzydsl.inspect.wording import counted, figure
from fuzzydsl.model.model import Model

_MOST_DOTS = 400
_MOST_LABELS = 20


def _outer_edges(steps: Floats) -> tuple[float, float]:
    half = np.ptp(steps[:2]) / 2 or 0.5
    return steps[0] - half, steps[-1] + half


class Surface:
    def __init__(self, model: Model, output: int, section: Section, sample: Sample) -> None:
        self._model, self._decoder = model, OutputDecoder(model, output)
        self._is_overridden = output in model.overridden_outputs
        self._inputs, self._held, self._steps, self._scores = section
        self._dots, self._truth = sample.rows[:_MOST_DOTS, self._inputs], sample.targets[:_MOST_DOTS, output]

    def _curve(self, axes: Axes) -> None:
        output, (steps,) = self._decoder.output, self._steps
        style = "o:" if self._model.inputs[self._inputs[0]].categories else "-"
        if not output.categories:
            axes.scatter(self._dots[:, 0], self._truth, s=10, color=GREY)
            axes.plot(steps, self._decoder.values(self._scores), style, color=colour(0))
            axes.set_ylabel(variable_label(output))
            return
        curves = self._decoder.probabilities(self._scores).T
        lines = [axes.plot(steps, curve, style, color=colour(number))[0] for number, curve in enumerate(curves)]
        legend(axes, lines[:_MOST_LABELS], output.categories[:_MOST_LABELS])
        axes.set_ylabel(f"probability of {label(output.name)}")
        self._dots = self._dots[:0]

    def _image(self, axes: Axes, values: Floats) -> AxesImage:
        across, up = self._steps
        extent = (*_outer_edges(across), *_outer_edges(up))
        values = values.reshape(len(up), len(across), *values.shape[1:])
        is_stepped = any(self._model.inputs[number].categories for number in self._inputs)
        interpolation = "nearest" if is_stepped else "bilinear"
        image = axes.imshow(values, origin="lower", extent=extent, aspect="auto", interpolation=interpolation)
        axes.autoscale(False)
        return image

    def _scatter(self, axes: Axes, **colours: Any) -> None:
        across, up = self._dots.T
        axes.scatter(across, up, s=16, edgecolors="white", linewidths=0.6, plotnonfinite=True, **colours)

    def _numbers(self, axes: Axes) -> None:
        image = self._image(axes, self._decoder.values(self._scores))
        colour_bar(axes, image, variable_label(self._decoder.output))
        self._scatter(axes, c=self._truth, norm=image.norm, cmap=image.cmap.with_extremes(bad="black"))

    def _classes(self, axes: Axes) -> None:
        names, answers = self._decoder.output.categories or (), self._decoder.indices(self._scores)
        palette = np.array([*map(colour, range(len(names))), (0.0, 0.0, 0.0)])
        certainty = self._decoder.probabilities(self._scores)[np.arange(len(answers)), answers]
        sureness = np.nan_to_num((certainty - 1 / len(names)) / (1 - 1 / len(names) or 1)).clip(0)
        depth = np.where(answers >= 0, 0.12 + 0.5 * sureness, 0)
        self._image(axes, 1 - (1 - palette[answers]) * depth[:, None])
        labels = np.nan_to_num(self._truth, nan=-1).astype(np.intp)
        self._scatter(axes, c=palette[labels])
        shown = np.setdiff1d(np.union1d(answers, labels), [-1])[:_MOST_LABELS].tolist()
        if shown:
            legend(axes, [Patch(color=colour(number)) for number in shown], [names[number] for number in shown])

    def _caption(self) -> str:
        model, output = self._model, self._decoder.output
        text = f"The answer for {output.name} over {' and '.join(model.inputs[number].name for number in self._inputs)}"
        others = [n for n in np.flatnonzero(model.used_inputs).tolist() if n not in self._inputs]
        if len(others) > 6:
            text += f", with {counted(len(others), 'other input')} at their means or usual categories"
        elif others:
            pairs = ((model.inputs[number], self._held[number]) for number in others)
            held = (f"{v.name} = {v.categories[int(x)] if v.categories else figure(x)}" for v, x in pairs)
            text += f", with {listing(held)}"
        text += ". A deeper colour is a surer answer." if output.categories and len(self._inputs) == 2 else "."
        for index, steps in zip(self._inputs, self._steps, strict=True):
            if len(steps) < len(labels := model.inputs[index].categories or ()):
                text += f" It shows {len(steps)} of the {len(labels):,} categories of {model.inputs[index].name}."
        if self._is_overridden:
            is_map = len(self._inputs) == 2
            text += " Overrides decide the class, but not the depth." if is_map else " Overrides change no probability."
        if np.isnan(self._decoder.scores(self._scores)).any():
            text += " It is blank where no rule fires."
        if len(self._dots):
            text += f" The dots are {counted(len(self._dots), 'row')}, with their own labels"
            text += " and their own values of the other inputs." if others else "."
        return text

    def draw(self) -> Drawing:
        drawing, (axes,) = panels(1, (6.4, 4.4))
        if len(self._inputs) == 1:
            self._curve(axes)
        else:
            (self._classes if self._decoder.output.categories else self._numbers)(axes)
        for axis, number in zip((axes.xaxis, axes.yaxis), self._inputs, strict=False):
            name_axis(axis, self._model.inputs[number])
        drawing.caption = self._caption()
        return drawing
