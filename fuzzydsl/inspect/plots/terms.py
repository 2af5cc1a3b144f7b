"""Terms as curves, over histograms of the data."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.backend.probing import Probe
from fuzzydsl.inspect.plots.canvas import GREY, colour, legend
from fuzzydsl.inspect.plots.ranges import name_axis, span_of, steps_of
from fuzzydsl.inspect.wording import rule_names
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import terms_in
from fuzzydsl.model.terms import CATEGORY, MISSING
from fuzzydsl.model.variables import Input

MOST_CURVES = 60
_MOST_LABELS = 10
_MAX_MARKERS = 50
_STEPS = 200
_BINS = 30


class Panel(NamedTuple):
    """One input of a model and its terms."""

    model: Model
    number: int
    terms: Ints
    values: Floats


def outputs_as_inputs(model: Model) -> Model:
    """A model through which the output terms can be probed and drawn like any others."""
    inputs = tuple(Input(output.name, output.range, output.categories, unit=output.unit) for output in model.outputs)
    return replace(model, inputs=inputs, input_terms=model.output_terms, blocks=(), groups=(), overrides=())


def _term_names(panel: Panel) -> list[str]:
    """A term that stands in place goes by the first rule that holds it."""
    model, names = panel.model, panel.model.input_terms.names[panel.terms].tolist()
    rules = [*zip(rule_names(model), model.rules, strict=True), *((r.name, r) for _, r in model.resolved_overrides)]
    for name, rule in rules if None in names else ():
        for place in np.flatnonzero(np.isin(panel.terms, terms_in(rule.condition))):
            names[place] = names[place] or name
        if None not in names:
            break
    return [name or "" for name in names]


def _curves(panel: Panel, of_phases: bool) -> tuple[Floats, Floats]:
    """Steps along the input, and steps × terms. The probe has this one input, however wide the model is."""
    model, variable = panel.model, panel.model.inputs[panel.number]
    terms = model.input_terms.take(panel.terms[:MOST_CURVES])
    steps = steps_of(model, panel.number, _STEPS)
    if not variable.categories:
        # Even steps could miss a narrow peak.
        steps = np.union1d(steps, terms.centres[(terms.centres > steps[0]) & (terms.centres < steps[-1])])
    alone = Model(inputs=(variable,), input_terms=replace(terms, variables=np.zeros(len(terms), np.intp)))
    probe = Probe.of_terms(alone, np.arange(len(terms)))
    return steps, (probe.phases if of_phases else probe.degrees)(steps[:, None])


def _histogram(axes: Axes, panel: Panel) -> None:
    categories, values = panel.model.inputs[panel.number].categories, panel.values[~np.isnan(panel.values)]
    if categories:
        edges = np.arange(len(categories) + 1) - 0.5
    else:
        edges = np.linspace(*span_of(panel.model, panel.number), _BINS + 1)
    counts, _ = np.histogram(values, edges)
    if counts.any():
        axes.stairs(counts / counts.max(), edges, fill=True, color=GREY, alpha=0.7, linewidth=0)


def _draw(axes: Axes, panel: Panel, steps: Floats, curves: Floats) -> None:
    variable, terms = panel.model.inputs[panel.number], panel.model.input_terms
    is_crowded, lines = len(panel.terms) > _MOST_LABELS, []
    for place, (term, curve) in enumerate(zip(panel.terms, curves.T, strict=False)):
        style: dict[str, Any] = {"color": colour(place), "linewidth": 0.7 if is_crowded else 1.6}
        if len(variable.categories or ()) > _MAX_MARKERS:
            lines += axes.plot(steps, curve, drawstyle="steps-mid", color=style["color"], linewidth=0.5)
        elif variable.categories:
            lines += axes.plot(steps, curve, "o:", **style)
        elif terms.shape_of(term) == "singleton":
            lines += axes.plot([terms.centres[term]] * 2, [0, 1], "o-", markevery=[1], clip_on=False, **style)
        else:
            lines += axes.plot(steps, curve, **style)
    if is_crowded:
        count = f"{len(lines)} of {len(panel.terms):,}" if len(lines) < len(panel.terms) else len(lines)
        axes.set_title(f"{count} terms", loc="left", fontsize=8)
    elif lines:
        legend(axes, lines, _term_names(panel))
    axes.margins(x=0.1 if variable.categories else 0)
    name_axis(axes.xaxis, variable)


def draw_terms(axes: Axes, panel: Panel) -> None:
    _histogram(axes, panel)
    # A category's own term is 1 on that category, and `is missing` is 0 on every value. Neither needs a curve.
    panel = panel._replace(terms=panel.terms[~panel.model.input_terms.have_shape(CATEGORY, MISSING)[panel.terms]])
    steps, curves = _curves(panel, of_phases=False) if len(panel.terms) else (np.empty(0), np.empty((0, 0)))
    _draw(axes, panel, steps, curves)
    axes.set_yticks([0, 0.5, 1])
    axes.set_ylim(0, curves.max(initial=1) * 1.05)


def draw_phases(axes: Axes, panel: Panel) -> None:
    steps, phases = _curves(panel, of_phases=True)
    # A phase that wraps must not be joined by a line.
    is_jump = np.abs(np.diff(phases, axis=0, prepend=phases[:1])) > np.pi
    _draw(axes, panel, steps, np.where(is_jump, np.nan, phases))
    axes.set_yticks(np.linspace(-np.pi, np.pi, 5), ["−π", "−π/2", "0", "π/2", "π"])
    axes.set_ylim(-3.3, 3.3)
