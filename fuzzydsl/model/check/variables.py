"""Checks `input` and `output` declarations."""

import math
from typing import Any

import numpy as np

from fuzzydsl import limits
from fuzzydsl.model.catalogue import CATALOGUE, Choice
from fuzzydsl.model.catalogue.entries import NUMBER, NUMBERS, choice
from fuzzydsl.model.catalogue.shapes import BUMPS, POSITION
from fuzzydsl.model.check.scope import AlreadyReported, Scope, Side
from fuzzydsl.model.check.terms import check_shape
from fuzzydsl.model.check.values import resolve, resolve_options
from fuzzydsl.model.terms import Shaped
from fuzzydsl.model.variables import WILDCARD, Input, Output, words_for
from fuzzydsl.syntax import hints, tree
from fuzzydsl.syntax.diagnostics import Mistake

# A term that the data will place takes the memory of this many numbers.
_COST_OF_UNPLACED = 100
_NUMERIC_OPTIONS = ("mean", "deviation", "periodic", "clip", "link")
_CLASS_OPTIONS = ("scores", "positive", "threshold", "labels")


def options_of(scope: Scope, node: tree.Declaration, entry: str) -> dict[str, Any]:
    return resolve_options(scope, CATALOGUE["declaration"].entries[entry], node.options, node.span)


def option_mistake(node: tree.Declaration, option: str, message: str, hint: str) -> Mistake:
    """A mistake that points at the option, where that is written."""
    for argument in node.options:
        key = argument.name or argument.value
        if isinstance(key, tree.Word) and key.text.lower() == option:
            return Mistake(argument.span, message, hint)
    return Mistake(node.span, message, hint)


def term_generator(scope: Scope, node: tree.Declaration) -> Choice | None:
    if node.source is None:
        return None
    generator: Choice = resolve(scope, node.source, choice("term_generator"), "'from'")
    check_generated_shape(generator, node.source)
    return generator


def check_generated_shape(generator: Choice, node: tree.Node) -> None:
    if not generator.takes("shape"):
        return
    if (shape := generator["shape"].name) not in BUMPS:
        hint = "generated terms are bumps: use gaussian, bell, triangle or trapezoid"
        raise Mistake(node.span, f"'{generator.name}' cannot make terms of shape '{shape}'", hint)
    template = generator["shape"]
    if any(parameter.role == POSITION and parameter.name in template.given for parameter in template.entry.parameters):
        raise Mistake(node.span, f"'{generator.name}' places its terms by the data", f"name the shape alone: {shape}")


def _domain(scope: Scope, node: tree.Declaration) -> dict[str, Any]:
    domain = node.subject
    if domain is None:
        return {}
    if isinstance(domain, tree.Labels):
        seen: dict[str, tree.Node] = {}
        for label in domain.items:
            with scope.attempt():
                scope.claim(label, seen, "category" if node.keyword == "input" else "class")
        return {"categories": tuple(seen)}
    items = domain.items if isinstance(domain, tree.List) else []
    words = [item.text for item in items if isinstance(item, tree.Word) and item.text not in scope.params]
    if any(word.lower() in ("inf", "infinity") for word in words):
        raise Mistake(domain.span, "the ends of a range are finite", "leave the range out; it does not limit the input")
    if words and len(words) == len(items) and not scope.doubtful.intersection(words):
        raise Mistake(domain.span, "a range holds two numbers", "categories go in braces: in {a, b}")
    if (not items and isinstance(domain, tree.List)) or any(isinstance(item, tree.Stretch) for item in items):
        raise Mistake(domain.span, "a range holds two numbers", "write [LOW, HIGH]")
    ends = resolve(scope, domain, NUMBERS, "a range")
    if np.shape(ends) != (2,):
        decimal_comma = hints.DECIMAL_COMMA.search(scope.source.text, *domain.span)
        hint = hints.DECIMAL_HINT if decimal_comma else "write [LOW, HIGH]; categories go in braces: in {1, 2, 3}"
        raise Mistake(domain.span, f"a range holds two numbers, not {len(ends)}", hint)
    low, high = ends.tolist()
    if math.isinf(high - low):
        raise Mistake(domain.span, "this range is too wide", "its length must be below 1e308")
    if low > high:
        raise Mistake(domain.span, "a range goes from low to high", f"write [{high:g}, {low:g}]")
    return {"range": (low, high)}


def _fields(scope: Scope, node: tree.Declaration) -> dict[str, Any]:
    """What inputs and outputs share. A faulty part is reported and left out."""
    fields = options_of(scope, node, node.keyword)
    with scope.attempt(node.name):
        fields |= _domain(scope, node)
    with scope.attempt(node.name):
        fields["generator"] = term_generator(scope, node)
    if node.source and "categories" in fields:
        scope.report(Mistake(node.source.span, "categories are terms already, and none are generated", "remove 'from'"))
    has_categories, is_numeric = "categories" in fields, "range" in fields or bool(node.body)
    for option in _NUMERIC_OPTIONS if has_categories else _CLASS_OPTIONS if is_numeric else ():
        if fields.pop(option, None) is not None:
            kind = "numbers" if has_categories else "classes"
            scope.report(option_mistake(node, option, f"'{option}' is only for {kind}", "remove it"))
    low, high = fields.get("range", (0, 0))
    for option in ("periodic", "clip"):
        if fields.get(option) and (low == high if option == "periodic" else "range" not in fields):
            if node.subject is None or "range" in fields:
                scope.report(option_mistake(node, option, f"'{option}' needs a range", "add one: in [LOW, HIGH]"))
            del fields[option]
    return fields


def _value_in(scope: Scope, label: tree.Label, variable: Input | Output, what: str) -> float:
    if variable.categories:
        return scope.label_index(label, variable)
    if variable.name in scope.doubtful and isinstance(label, tree.Word):
        raise AlreadyReported
    value: float = resolve(scope, label, NUMBER.otherwise("skip", "mean") if what == "'missing'" else NUMBER, what)
    return value


def _declare[Variable: (Input, Output)](
    scope: Scope, variable: Variable, node: tree.Declaration, side: Side, variables: list[Variable]
) -> None:
    number = side.index[variable.name] = len(variables)
    variables.append(variable)
    ids = side.term_ids.setdefault(number, {})
    names: dict[str, tree.Node] = {}
    if len(node.body or ()) > limits.TERMS_PER_INPUT:
        raise Mistake(
            node.span,
            f"a variable has at most {limits.TERMS_PER_INPUT:,} terms",
            "write them in place in rules",
        )
    has_faulty_domain = node.subject and not (variable.range or variable.categories)
    for term in node.body or ():
        assert isinstance(term, tree.Term)
        with scope.attempt(term.name):
            if isinstance(term.shape, tree.Mapping | tree.Labels) and has_faulty_domain:
                raise AlreadyReported
            scope.claim(term.name, names, "term")
            if term.name.text in scope.labels_of(variable):
                raise Mistake(term.name.span, f"'{term.name.text}' is a category already", "give the term another name")
            shaped = check_shape(scope, term.shape, variable)
            ids[term.name.text] = (side.terms.add(number, shaped, term.name.text, term.fixed, term), shaped.shape)
    if variable.generator and not variable.categories:
        # Written rules may use the words of terms that the data will place.
        scope.count(_COST_OF_UNPLACED * variable.generator["count"], node)
        shape_entry = variable.generator["shape"].entry
        for word in words_for(variable.generator["count"]):
            if word not in ids:
                unplaced = Shaped(shape_entry.name, [math.nan] * len(shape_entry.parameters))
                ids[word] = (side.terms.add(number, unplaced, word), shape_entry.name)


def check_input(scope: Scope, node: tree.Declaration) -> None:
    assert isinstance(node.name, tree.Word)
    scope.claim(node.name, scope.variable_names, "name")
    fields = _fields(scope, node)
    missing, unseen = fields.pop("missing", None), fields.pop("unseen", None)
    variable = Input(node.name.text, source=node, **fields)
    with scope.attempt():
        if missing == "mean" and variable.categories:
            raise option_mistake(node, "missing", "categories have no mean", "name a category, or write skip")
        if isinstance(missing, tree.Word | tree.Number):
            missing = _value_in(scope, missing, variable, "'missing'")
        variable = variable._replace(missing=missing)
    with scope.attempt():
        if unseen and variable.categories:
            variable = variable._replace(unseen=scope.label_index(unseen, variable))
        elif unseen and variable.name not in scope.doubtful:
            hint = "list the categories: in {a, b, other}"
            raise option_mistake(node, "unseen", "'unseen' names one of the input's categories, and it has none", hint)
    _declare(scope, variable, node, scope.input_side, scope.inputs)


def check_output(scope: Scope, node: tree.Declaration) -> None:
    name = node.name if isinstance(node.name, tree.Word) else tree.Word(WILDCARD, span=node.span)
    if name is node.name and name.text == WILDCARD:
        raise Mistake(name.span, 'an output cannot be named "*"', 'give it another name and (column = "*")')
    scope.claim(name, scope.variable_names, "name")
    fields = _fields(scope, node)
    default, positive = fields.pop("default", None), fields.pop("positive", None)
    variable = Output(name.text, positive=positive and positive.text, source=node, **fields)
    with scope.attempt():
        undecided = isinstance(default, tree.Word) and node.subject is None and not node.body
        if default:
            variable = variable._replace(
                default=default.text if undecided else _value_in(scope, default, variable, "'default'")
            )
    with scope.attempt():
        if positive and variable.categories:
            scope.label_index(positive, variable)
        if variable.threshold is not None and not positive:
            raise option_mistake(node, "threshold", "a threshold needs its class", "add positive = CLASS")
    _declare(scope, variable, node, scope.output_side, scope.outputs)
