"""The `round` step. Each number keeps as many digits as matter at its variable's spread."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

import numpy as np

from fuzzydsl.arrays import Flags, Floats
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.catalogue.shapes import OFFSET, POSITION, RAMP_DIRECTIONS, SET_NUMBER
from fuzzydsl.model.frames import input_frames, output_frames, resting_values
from fuzzydsl.model.model import Model
from fuzzydsl.model.rounding import rounded
from fuzzydsl.model.rules import Formula, Rule, joined_addends
from fuzzydsl.model.term_words import compute_extents
from fuzzydsl.model.terms import Terms
from fuzzydsl.training.coverage.baseline import CoverageBaseline, can_lose_coverage, get_datasets
from fuzzydsl.training.run import Run

# More significant digits than a float has, so rounding to them changes nothing.
_MAX_DIGITS = 20
_RAMP_SHAPES = (*RAMP_DIRECTIONS, "trapezoid", "pi_shape")
# With fewer digits, the corners of a ramp could coincide.
_MIN_RAMP_DIGITS = 3


def _round_ramps(corners: Floats, references: Floats, digits: int) -> Floats:
    """Terms × corners, in pairs that each bound a ramp. A pair keeps one digit less than `digits` of its length.

    A vertical side is rounded by the term's entry in `references`.
    """
    lengths = np.repeat(corners[:, 1::2] - corners[:, ::2], 2, axis=1)
    references = np.where(lengths > 0, lengths * 10, references)
    coarse, fine = (
        rounded(corners, reference, max(digits, _MIN_RAMP_DIGITS))
        for reference in (references, references.min(1, keepdims=True))
    )
    return np.where((np.diff(coarse) >= 0).all(1, keepdims=True), coarse, fine)


def _rounded_terms(terms: Terms, is_held: Flags, spreads: Floats, digits: int) -> Terms:
    # Ramps aside, the positions on a variable round alike, which keeps their order, and suit its narrowest term.
    finest = spreads.copy()
    families = list(terms.families(np.flatnonzero(~is_held)))
    for family in families:
        sizes = compute_extents(terms, family)
        np.minimum.at(finest, terms.variables[family.ids], np.where(sizes > 0, sizes * 10, np.inf))
    values = terms.values.copy()
    for family in families:
        for role in set(family.roles) - {SET_NUMBER}:
            places = family.places_of(role)
            reference = finest[terms.variables[family.ids], None] if role in (POSITION, OFFSET) else values[places]
            round_numbers = _round_ramps if family.shape in _RAMP_SHAPES and role == POSITION else rounded
            values[places] = round_numbers(values[places], reference, digits)
    return terms.with_values(values)


def about_means(formula: Formula, means: Floats) -> Formula:
    """The same formula, with each numeric input's mean as its origin."""
    origins = np.where(formula.is_numeric, means[formula.inputs], 0)
    bias = formula.bias + float(formula.coefficients @ (origins - formula.origins))
    return formula._replace(bias=bias, origins=origins)


def _rounded_formulas(
    formulas: list[Formula], means: Floats, spreads: Floats, output_spreads: Floats, digits: int
) -> Iterator[Formula]:
    """Each formula has its output's spread. All are rounded at once, since there may be thousands of short ones."""
    sizes = [len(formula.inputs) for formula in formulas]
    owners = np.repeat(np.arange(len(formulas)), sizes)
    whole = joined_addends(formulas)
    old, own_spreads = whole.coefficients, np.where(whole.is_numeric, spreads[whole.inputs], 1.0)
    effects = np.zeros(len(formulas))
    np.maximum.at(effects, owners, np.abs(old) * own_spreads)
    new = rounded(old, np.minimum(effects, output_spreads)[owners] / own_spreads, digits)
    old_biases = np.array([formula.bias for formula in formulas])
    is_round = rounded(old_biases, output_spreads, digits) == old_biases
    is_round[owners[new != old]] = False
    # About the means, the error of a rounded coefficient is at its least.
    centred = [about_means(formula, means) for formula in formulas]
    biases = rounded(np.array([formula.bias for formula in centred]), output_spreads, digits).tolist()
    for number, end in enumerate(accumulate(sizes)):
        changed = centred[number]._replace(bias=biases[number], coefficients=new[end - sizes[number] : end])
        yield formulas[number] if is_round[number] else changed


def round_model(model: Model, digits: int, term_digits: int) -> Model:
    standard = tuple(v if v.scale == "standard" else v._replace(scale="standard") for v in model.inputs)
    spreads = input_frames(replace(model, inputs=standard)).scales
    means, output_spreads = resting_values(model), output_frames(model).scales

    def significant(value: float) -> float:
        return float(rounded(value, value, digits))

    formulas, their_spreads = [], []

    def collect(formula: Formula, output: int | None) -> Formula:
        formulas.append(formula)
        their_spreads.append(1.0 if output is None else output_spreads[output])
        return formula

    model.map_rules(lambda _, rule: rule if rule.fixed else rule.map_formulas(collect))
    round_formulas = _rounded_formulas(formulas, means, spreads, np.array(their_spreads), digits)

    def round_rule(_: int, rule: Rule) -> Rule:
        if rule.fixed:
            return rule
        norm = rule.norm and (significant(rule.norm[0]), significant(rule.norm[1]))
        rule = rule.map_formulas(lambda formula, output: next(round_formulas))
        return rule._replace(weight=rule.weight and significant(rule.weight), norm=norm)

    groups = tuple(
        group._replace(
            weight=group.weight and significant(group.weight),
            slopes=None if group.slopes is None else rounded(group.slopes, group.slopes, digits),
        )
        for group in model.groups
    )
    return replace(
        model.map_rules(round_rule),
        input_terms=_rounded_terms(model.input_terms, model.held_terms(), spreads, term_digits),
        output_terms=_rounded_terms(model.output_terms, model.held_terms(of_outputs=True), output_spreads, term_digits),
        groups=groups,
    )


def round_step(model: Model, options: Choice, run: Run) -> Model:
    digits = options["digits"]
    if not can_lose_coverage(model, include_categories=False):
        return round_model(model, digits, digits)
    baseline = CoverageBaseline(model, *get_datasets(run))
    for term_digits in range(digits, _MAX_DIGITS + 1):
        result = round_model(model, digits, term_digits)
        if term_digits == _MAX_DIGITS or baseline.is_preserved_by(result):
            break
    if term_digits > digits:
        run.note(f"rounded the terms to {term_digits} digits, since {digits} would leave inputs on which no rule fires")
    return result
