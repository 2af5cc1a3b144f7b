"""What is allowed but seldom meant."""

from collections.abc import Hashable, Iterator

import numpy as np

from fuzzydsl.errors import listing
from fuzzydsl.model.catalogue import shapes
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import AllOf, Conclusion, Condition, Equals, Hedged, IsTerm, Joined, Rule
from fuzzydsl.model.terms import CATEGORY, DEGREES, Family, Terms
from fuzzydsl.model.variables import Input, Output
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Mistake, Source, Span

# A bump counts as outside a range when its centre is this many widths away.
_WIDTHS_AWAY = 3


def _term_key(terms: Terms, term: int) -> Hashable:
    """The same for a named term each time, and for terms in place that are written alike."""
    if terms.names[term] is not None:
        return term
    return int(terms.variables[term]), terms.shape_of(term), terms.numbers_of(term).tobytes()


def _condition_key(terms: Terms, condition: Condition) -> Hashable:
    """The same for conditions that differ only in their order."""
    match condition:
        case AllOf(ids):
            if terms.named[ids].all():
                return np.sort(ids).tobytes()
            ordered = terms.take(ids[np.argsort(terms.variables[ids], kind="stable")])
            return ordered.variables.tobytes(), ordered.shapes.tobytes(), ordered.values.tobytes()
        case Hedged(hedge, inner):
            return hedge, _condition_key(terms, inner)
        case Joined(connective, parts):
            return connective, frozenset(_condition_key(terms, part) for part in parts)


def _conclusion_key(terms: Terms, conclusion: Conclusion) -> Hashable:
    if isinstance(conclusion, IsTerm):
        return _term_key(terms, conclusion.term), conclusion.hedges
    if isinstance(conclusion, Equals):
        return tuple(
            formula and tuple(np.asarray(part).tobytes() for part in formula) for formula in conclusion.formulas
        )
    return conclusion.label


def _clash(model: Model, source: Source, earlier: Rule, rule: Rule, output: int) -> Mistake | None:
    first, second = earlier.conclusion_on(output), rule.conclusion_on(output)
    assert first and second and earlier.source and rule.source
    other = f"the rule on line {source.line_of(earlier.source.span)}"
    if _conclusion_key(model.output_terms, first) == _conclusion_key(model.output_terms, second):
        return Mistake(rule.source.span, f"this rule repeats {other}", "remove one of them")
    # Weights say that the author means to share the conclusion out.
    # So does training, when it leaves two formulas under one condition.
    if earlier.weight is not None or rule.weight is not None or (model.trained and isinstance(second, Equals)):
        return None
    message = f"this rule contradicts {other}: the same condition, another '{model.outputs[output].name}'"
    return Mistake(rule.source.span, message, "change one condition, remove one rule, or weigh them with 'with'")


def _clashing_rules(model: Model, source: Source) -> Iterator[Mistake]:
    first_with: dict[Hashable, Rule] = {}
    for rule in model.rules:
        key = _condition_key(model.input_terms, rule.condition)
        for conclusion in rule.conclusions:
            earlier = first_with.setdefault((key, conclusion.output), rule)
            if earlier is not rule and (clash := _clash(model, source, earlier, rule, conclusion.output)):
                yield clash


def _unused_terms(model: Model) -> Iterator[Mistake]:
    # Rules that are still to be generated may use any term.
    if model.is_recipe or any(step.name == "grow" for phase in model.plan.phases for step in phase.steps):
        return
    concluded = [c.term for rule in model.rules for c in rule.conclusions if isinstance(c, IsTerm)]
    sides = (model.inputs, model.input_terms, model.condition_terms), (model.outputs, model.output_terms, concluded)
    for variables, terms, used in sides:
        is_unused = terms.named & (terms.override_keys < 0)
        is_unused[used] = False
        for term in np.flatnonzero(is_unused).tolist():
            message = f"no rule uses the term '{terms.names[term]}' of '{variables[terms.variables[term]].name}'"
            yield Mistake(terms.sources[term].name.span, message, "use it in a rule, or remove it")


def _extents(terms: Terms, family: Family) -> Iterator[tuple[int, float, float]]:
    """Each term, and the stretch outside which its degree is next to 0."""
    positions = terms.values[family.places_of(shapes.POSITION)]
    positions = positions + terms.values[family.places_of(shapes.OFFSET)].sum(1, keepdims=True)
    widths = terms.values[family.places_of(shapes.WIDTH, shapes.SET_LENGTH)].max(1, initial=0)
    widths += (1 / np.abs(terms.values[family.places_of(shapes.RATE)]).clip(1e-300)).max(1, initial=0)
    lows, highs = positions.min(1) - _WIDTHS_AWAY * widths, positions.max(1) + _WIDTHS_AWAY * widths
    return zip(family.ids.tolist(), lows.tolist(), highs.tolist(), strict=True)


def _terms_outside(variables: tuple[Input, ...] | tuple[Output, ...], terms: Terms) -> Iterator[Mistake]:
    written = np.flatnonzero(terms.named & ~terms.have_shape(CATEGORY, DEGREES))
    for family in terms.families(written):
        for term, first, last in _extents(terms, family):
            variable = variables[terms.variables[term]]
            if not variable.range or not terms.sources[term] or getattr(variable, "periodic", False):
                continue
            low, high = variable.range
            if (first >= high or last <= low) and not low <= terms.centres[term] <= high:
                message = (
                    f"the term '{terms.names[term]}' lies outside [{low:g}, {high:g}], the range of '{variable.name}'"
                )
                yield Mistake(terms.sources[term].shape.span, message, "move the term, or widen the range")


def _is_empty_inside(terms: Terms, term: int, low: float, high: float) -> bool:
    """Whether a term with corners is 0 everywhere strictly between `low` and `high`."""
    shape = terms.shape_of(term)
    if shape not in shapes.ORDERED:
        return False
    (family,) = terms.families(np.array([term]))
    positions, degrees = (terms.values[family.places_of(role)[0]] for role in (shapes.POSITION, shapes.DEGREE))
    direction = shapes.RAMP_DIRECTIONS.get(shape, 0)
    starts_high, ends_high = direction < 0 or degrees[:1].any(), direction > 0 or degrees[-1:].any()
    return bool((positions[0] >= high and not starts_high) or (positions[-1] <= low and not ends_high))


def _find_conclusions_without_area(model: Model, reported: set[Span]) -> Iterator[Mistake]:
    """Output terms that add nothing to a defuzzified set, except those whose span is `reported` already."""
    terms = model.output_terms
    for index, output in enumerate(model.outputs):
        if not output.range or output.generator or model.concludes_points(index):
            continue
        low, high = output.range
        rules = {c.conclusion.term: c.rule for c in model.concluding_on(index) if isinstance(c.conclusion, IsTerm)}
        for term, rule in rules.items():
            source = terms.sources[term].shape if terms.sources[term] else rule.source
            if source is None or source.span in reported or terms.shape_of(term) == "singleton":
                continue
            subject = f"the term '{terms.names[term]}'" if terms.names[term] else "the term of this rule"
            if terms.have_zero_width[term]:
                message = f"{subject} has zero width, so it has no area and adds nothing to '{output.name}'"
                yield Mistake(source.span, message, "give it a width, or make all of the output's terms singletons")
            elif _is_empty_inside(terms, term, low, high):
                message = f"{subject} has no area inside [{low:g}, {high:g}], the range of '{output.name}'"
                yield Mistake(source.span, message, "move the term, or widen the range")


def _incomplete_expects(model: Model) -> Iterator[Mistake]:
    needed = [model.inputs[index].name for index in np.flatnonzero(model.used_inputs & ~model.accepts_empty).tolist()]
    for check in model.checks:
        if isinstance(check, tree.Expect) and check.givens:
            given = {argument.name.text for argument in check.givens if argument.name}
            if lacking := [f"'{name}'" for name in needed if name not in given]:
                hint = "give every input that the rules read, or give the input a 'missing' option"
                yield Mistake(check.span, f"this line gives no value for {listing(lacking, 4)}", hint)


def warnings_of(model: Model, source: Source) -> Iterator[Mistake]:
    yield from _clashing_rules(model, source)
    yield from _terms_outside(model.inputs, model.input_terms)
    yield from (outside := list(_terms_outside(model.outputs, model.output_terms)))
    yield from _find_conclusions_without_area(model, {mistake.span for mistake in outside})
    yield from _unused_terms(model)
    yield from _incomplete_expects(model)
