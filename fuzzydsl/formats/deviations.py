"""Results of another tool that no spec can reproduce. The same checks apply to an import and to an export."""

from collections.abc import Sequence

import numpy as np

from fuzzydsl.formats.dialects import FUZZYLITE, JFUZZYLOGIC, MATLAB, OCTAVE, TITLES, join_titles
from fuzzydsl.formats.polylines import get_support, points_of
from fuzzydsl.formats.report import Report
from fuzzydsl.formats.shapes import extent
from fuzzydsl.formats.singletons import uses_by_term
from fuzzydsl.formats.system import Shape, System, Term, Variable

# The default number of intervals over an output's range, for formats that store no resolution.
_INTERVAL_COUNTS = {MATLAB: 100, OCTAVE: 100, FUZZYLITE: 100, JFUZZYLOGIC: 1000}
# With fewer intervals than this, a term's sampled area depends on its alignment with the grid.
_MIN_INTERVALS_PER_TERM = 4
# Differences in membership degree: the smallest that gets a note, and the largest that a known tool may have.
_NOTED_DIFFERENCE, _MAX_DIFFERENCE = 1e-6, 1e-3


def _suggest_dialect(dialects: Sequence[str], deviating: Sequence[str]) -> str:
    agreeing = [name for name in dialects if name not in deviating]
    return f"; the spec matches --source-dialect {' or '.join(agreeing)}" if agreeing else ""


def _check_sigmoid_crossing(report: Report, variable: Variable, term: Term, dialects: Sequence[str]) -> None:
    """Reports where the second sigmoid of a difference exceeds the first, if one of `dialects` gives 0 there."""
    clamping = [name for name in dialects if name in (OCTAVE, JFUZZYLOGIC)]
    if not clamping or not isinstance(term.shape, Shape) or term.shape.name != "sigmoid_difference":
        return
    left, left_slope, right, right_slope = term.shape.numbers
    with np.errstate(all="ignore"):
        x = np.linspace(*extent(term.shape), 1001).clip(*variable.range or (None, np.inf))
        excess = (np.tanh((x - right) * right_slope / 2) - np.tanh((x - left) * left_slope / 2)).max() / 2
    message = (
        f"the sigmoids of '{term.name.text}' cross by up to {excess:.2g}; "
        f"the degree there is their distance in a spec, and 0 in {join_titles(clamping)}"
    )
    if excess > _MAX_DIFFERENCE and len(clamping) == len(dialects):
        report.refuse(term.span, message, "give both sigmoids the same slope, or use a product of sigmoids")
    elif excess > _NOTED_DIFFERENCE:
        report.note(term.span, message + _suggest_dialect(dialects, clamping))


def _measure_width(shape: Shape) -> float:
    """Returns the length of the interval where `shape` is not negligible, which is infinite for a shoulder."""
    if shape.name in ("sigmoid", "s_shape", "z_shape", "concave"):
        return np.inf
    low, high = get_support(shape) if points_of(shape) else extent(shape)
    return high - low


def _check_sampling(report: Report, output: Variable, terms: list[Term], dialects: Sequence[str]) -> None:
    dialect = next((name for name in dialects if name in _INTERVAL_COUNTS), None)
    if dialect is None or output.range is None:
        return
    step = (output.range[1] - output.range[0]) / _INTERVAL_COUNTS[dialect]
    for term in terms:
        if isinstance(term.shape, Shape) and 0 < _measure_width(term.shape) < _MIN_INTERVALS_PER_TERM * step:
            message = (
                f"{TITLES[dialect]} samples '{output.name.text}' in steps of {step:g} by default, which is too coarse "
                f"for the term '{term.name.text}'; its results approach the spec's as its resolution increases"
            )
            report.note(term.span, message)
            return


def report_deviations(system: System, report: Report, dialects: Sequence[str], has_resolution: bool) -> None:
    """Reports how the tools in `dialects` differ from the spec. `has_resolution` is whether the format stores one."""
    for variable in (*system.inputs, *system.outputs):
        for term in variable.terms:
            _check_sigmoid_crossing(report, variable, term, dialects)
    for output in system.outputs:
        name, uses = output.name.text, uses_by_term(system, output)
        if JFUZZYLOGIC in dialects and output.default is None and output.may_be_silent:
            message = f"where no rule fires, '{name}' is empty in a spec, and keeps its previous value in jFuzzyLogic"
            report.note(output.span, f"{message}; give it a default to make them agree")
        if output.is_crisp:
            continue
        if FUZZYLITE in dialects and output.defuzzify == "mean_of_maxima" and len(uses) > 1:
            message = f"where separate peaks of '{name}' tie, a spec averages them, and fuzzylite 6 takes the first"
            report.note(output.span, message + _suggest_dialect(dialects, [FUZZYLITE]))
        if not has_resolution:
            _check_sampling(report, output, [term for term in output.terms if term.name.text in uses], dialects)
