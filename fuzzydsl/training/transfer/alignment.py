"""How alike the source's and the target's inputs are, and the `align` step that maps one onto the other."""

from dataclasses import replace

import numpy as np

from fuzzydsl.arrays import Flags, Floats
from fuzzydsl.errors import listing
from fuzzydsl.graph.lowering.terms import UNITS
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.catalogue.shapes import ORDERED, POSITION
from fuzzydsl.model.frames import input_frames
from fuzzydsl.model.model import Model
from fuzzydsl.model.rounding import rounded
from fuzzydsl.model.rules import Formula, Rule
from fuzzydsl.model.variables import Input
from fuzzydsl.training.coverage.baseline import CoverageBaseline, can_lose_coverage, filter_safe_edits
from fuzzydsl.training.coverage.constraints import iterate_input_constraints
from fuzzydsl.training.coverage.inequalities import InequalitySystem
from fuzzydsl.training.measuring import Summary, summarise
from fuzzydsl.training.run import Run

# A column says too little about its distribution with fewer values than this, or with most of its cells empty.
_LEAST_VALUES = 10
_LEAST_FILLED = 0.5
# A column with at most this many distinct values holds codes, which mean the same in both domains.
_MOST_CODES = 5
# The `start`, `to` and `stretch` that leave an input as it is.
_IDENTITY = (0.0, 0.0, 1.0)


def target_rows(model: Model, run: Run) -> Floats:
    """The inputs of all rows, labelled or not."""
    data = run.data
    if run.unlabelled is not None:
        data = replace(data, rows=np.vstack([data.rows, run.unlabelled]))
    return data.for_model(model).rows


def _get_target_weights(run: Run) -> Floats | None:
    """The weights of `target_rows`. A row with no label has the mean weight."""
    if (weights := run.data.weights) is None or run.unlabelled is None:
        return weights
    return np.append(weights, np.full(len(run.unlabelled), weights.mean()))


def similarities(source: Model, rows: Floats, weights: Floats | None = None) -> dict[str, float]:
    """For each input: 1 for a value in the source's range, else one over its distance in the source's deviations."""
    scores = {}
    for variable, scale, column in zip(source.inputs, input_frames(source).scales, rows.T, strict=True):
        values, own_weights = column[~np.isnan(column)], None if weights is None else weights[~np.isnan(column)]
        if len(values):
            low, high = variable.range if variable.range and variable.is_plain else (-np.inf, np.inf)
            distances = np.maximum(low - values, values - high) / scale
            scores[variable.name] = float(np.average(1 / distances.clip(1), weights=own_weights))
    return scores


def report_similarity(source: Model, run: Run) -> None:
    if scores := similarities(source, target_rows(source, run), _get_target_weights(run)):
        each = listing((f"{name} {scores[name]:.3f}" for name in sorted(scores, key=scores.__getitem__)), 50)
        run.note(f"domain similarity {np.mean(list(scores.values())):.3f}; by input, least alike first: {each}")


def _line(variable: Input, is_measured: bool, summary: Summary, by: str) -> tuple[float, float, float] | None:
    """The map x → to + stretch·(x − start), as start, to and stretch."""
    if by == "moments" and is_measured and variable.mean is not None and variable.deviation:
        return variable.mean, summary.mean, summary.deviation / variable.deviation
    if variable.range and variable.range[1] > variable.range[0]:
        return variable.range[0], summary.low, (summary.high - summary.low) / (variable.range[1] - variable.range[0])
    return None


def _why_not(column: Floats) -> str | None:
    values = column[~np.isnan(column)]
    if len(values) < max(_LEAST_VALUES, _LEAST_FILLED * len(column)):
        return "mostly empty" if len(values) < len(column) else "too few rows"
    return "few distinct values" if len(np.unique(values)) <= _MOST_CODES else None


def _moved_input(variable: Input, summary: Summary, start: float, to: float, stretch: float) -> Input:
    def moved(value: float) -> float:
        return float(rounded(to + stretch * (value - start), summary.deviation, 6))

    mean, deviation, missing = variable.mean, variable.deviation, variable.missing
    ends = [summary.low, summary.high]
    if variable.range and variable.clip:
        ends = [moved(end) for end in variable.range]
    return variable._replace(
        range=(ends[0], ends[1]),
        mean=None if mean is None else moved(mean),
        deviation=deviation and float(rounded(deviation * stretch, summary.deviation, 4)),
        missing=moved(missing) if isinstance(missing, float) else missing,
    )


def _moved_parts(model: Model, starts: Floats, tos: Floats, stretches: Floats) -> Model:
    terms = model.input_terms
    values = terms.values.copy()
    for family in terms.families(np.flatnonzero(~model.held_terms())):
        on = terms.variables[family.ids, None]
        for role in set(family.roles):
            places, is_position = family.places_of(role), role == POSITION
            values[places] = (values[places] - starts[on] * is_position) * stretches[on] ** UNITS[role]
            values[places] += tos[on] * is_position

    def move_formula(formula: Formula, _: int | None) -> Formula:
        on = formula.inputs
        origins = rounded(tos[on] + stretches[on] * (formula.origins - starts[on]), 1.0, 15)
        coefficients = formula.coefficients / np.where(formula.is_numeric, stretches[on], 1.0)
        return formula._replace(coefficients=coefficients, origins=np.where(formula.is_numeric, origins, 0.0))

    def move_rule(_: int, rule: Rule) -> Rule:
        return rule if rule.fixed else rule.map_formulas(move_formula)

    groups = (g if g.slopes is None else g._replace(slopes=g.slopes / stretches[g.members]) for g in model.groups)
    return replace(model.map_rules(move_rule), input_terms=terms.with_values(values), groups=tuple(groups))


def _extend_terms(baseline: CoverageBaseline, aligned: Model, is_moved: Flags) -> Model:
    """`aligned`, with the terms on the moved inputs extended until they cover the new ranges as they did the old."""
    if baseline.is_preserved_by(aligned):
        return aligned
    terms = aligned.input_terms
    values, is_free = terms.values.copy(), np.repeat(~aligned.held_terms() & is_moved[terms.variables], terms.sizes)
    InequalitySystem(terms, iterate_input_constraints(baseline, aligned), is_free).project(values)
    for family in terms.families(np.flatnonzero(terms.have_shape(*ORDERED))):
        values[family.places_of(POSITION)] = np.sort(values[family.places_of(POSITION)])
    return replace(aligned, input_terms=terms.with_values(values))


def align(model: Model, options: Choice, run: Run) -> Model:
    rows = target_rows(model, run)
    # Training has filled the source's gaps from the target's rows, and those figures say nothing of the source.
    source = model.transferred.model if model.transferred else model
    measured = {variable.name for variable in source.inputs if variable.deviation}
    inputs, skipped = list(model.inputs), []
    lines = np.tile(_IDENTITY, (len(inputs), 1))
    summaries = summarise(rows, _get_target_weights(run))
    for number, (variable, summary) in enumerate(zip(model.inputs, summaries, strict=True)):
        if variable.is_plain and (reason := _why_not(rows[:, number])):
            skipped.append(f"{variable.name} ({reason})")
        elif variable.is_plain and (line := _line(variable, variable.name in measured, summary, options["by"])):
            lines[number], inputs[number] = line, _moved_input(variable, summary, *line)
            if variable.name not in measured:
                inputs[number] = inputs[number]._replace(
                    mean=summary.mean, deviation=summary.deviation, missing=variable.missing
                )
    baseline = CoverageBaseline(model) if can_lose_coverage(model, include_categories=False) else None

    def move_inputs(indices: list[int]) -> Model:
        is_moved = np.isin(np.arange(len(inputs)), indices)
        moved = _moved_parts(model, *np.where(is_moved[:, None], lines, _IDENTITY).T)
        moved = replace(
            moved,
            inputs=tuple(new if flag else old for new, old, flag in zip(inputs, model.inputs, is_moved, strict=True)),
        )
        return _extend_terms(baseline, moved, is_moved) if baseline else moved

    movable = [index for index, variable in enumerate(model.inputs) if inputs[index] is not variable]
    aligned = filter_safe_edits(model, (), movable, move_inputs) if baseline else movable
    skipped += [
        f"{inputs[index].name} (it would leave values on which no rule fires)"
        for index in sorted({*movable} - {*aligned})
    ]
    left = f"; left as they were: {listing(skipped)}" if skipped else ""
    run.note(f"aligned {len(aligned)} of {len(inputs)} inputs by {options['by']} on {len(rows):,} rows{left}")
    return move_inputs(aligned)
