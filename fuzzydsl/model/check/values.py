"""Tree values to Python values, checked against the catalogue's types."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzydsl.errors import listing, suggestion
from fuzzydsl.model.catalogue import CATALOGUE, Choice
from fuzzydsl.model.catalogue.entries import NUMBER, NUMBERS, REQUIRED, Entry, Parameter, Type
from fuzzydsl.model.check.matlab import get_matlab_hint
from fuzzydsl.model.check.reference import describe, signature
from fuzzydsl.model.check.scope import AlreadyReported, Scope
from fuzzydsl.syntax import hints, tree
from fuzzydsl.syntax.diagnostics import Mistake, Span
from fuzzydsl.syntax.formatter import value_text

_PARAMS_WITHIN_PARAMS = 8
# What other tools call our entries.
_FOREIGN = {
    **{"s": "s_shape", "z": "z_shape", "pi": "pi_shape", "constant": "singleton", "sugeno": "tsk"},
    **{
        "prod": "product",
        "probor": "probabilistic_sum",
        "minimum": "min",
        "maximum": "max",
        "cog": "centroid",
    },
    **{"mom": "mean_of_maxima", "som": "smallest_of_maxima", "lom": "largest_of_maxima", "mse": "squared"},
    **{
        "lr": "rate",
        "learning_rate": "rate",
        "batch_size": "batch",
        "weight_decay": "decay",
        "fixed": "given",
    },
    **{"sigma": "width", "mean": "centre", "kmeans": "clusters", "implication": "imply"},
    **{"std": "deviation", "sd": "deviation", "slightly": "somewhat", "fairly": "somewhat", "train": "fit"},
}


def suggest(word: str, known: Collection[str]) -> str:
    ours = _FOREIGN.get(word.lower())
    return suggestion(ours if ours and ours in known else word, known)


def filled(scope: Scope, node: tree.Value) -> tree.Value:
    """A param's value in place of its name. Mistakes in the value point at this use."""
    if isinstance(node, tree.Word) and not node.quoted and node.text in scope.params:
        node = _moved(scope.params[node.text], node.span)
    return node


def _moved(node: Any, span: Span) -> Any:
    match node:
        case tree.Call(name, arguments):
            return tree.Call(_moved(name, span), [_moved(argument, span) for argument in arguments], span=span)
        case tree.Argument(name, value):
            return tree.Argument(name and _moved(name, span), _moved(value, span), span=span)
        case tree.List(items):
            return tree.List([_moved(item, span) for item in items], span=span)
        case tree.Mapping(pairs):
            return tree.Mapping([(_moved(key, span), _moved(item, span)) for key, item in pairs], span=span)
    return replace(node, span=span)


def items_of(node: tree.Value) -> list[tree.Value] | None:
    if isinstance(node, tree.Vector):
        # As names of columns, numbers keep their spelling.
        texts = value_text(node)[1:-1].split(", ")
        return [tree.Number(value, text, span=node.span) for value, text in zip(node.values, texts, strict=False)]
    return node.items if isinstance(node, tree.List) else None


def _within(value: Any, kind: Type) -> Any:
    above = value > kind.low if kind.open_low else value >= kind.low
    return above & (value < kind.high if kind.open_high else value <= kind.high)


def resolve(scope: Scope, written: tree.Value, kind: Type, what: str, use_params: bool = True) -> Any:
    """The Python value of `written`, which a message calls `what`."""
    node = written
    # Most of a trained model is numbers that may be any.
    if kind is NUMBERS and isinstance(node, tree.Vector):
        return np.array(node.values)
    if (kind is NUMBERS or kind is NUMBER) and isinstance(node, tree.Number):
        return node.value
    if isinstance(node, tree.Word):
        entries = CATALOGUE[kind.category].entries if kind.category else {}
        word = node.text.lower()
        if word in kind.words and not (node.quoted and kind.kind == "label"):
            return word
        # In a slot that takes a choice, a catalogue word outranks a param.
        if use_params and word not in entries and (given := filled(scope, node)) is not node:
            return _resolve_param(scope, node, given, kind, what)
    match kind.kind, node:
        case "number" | "numbers", tree.Number(value) if _within(value, kind):
            return value
        case "whole", tree.Number(value) if _within(value, kind) and value.is_integer():
            return int(value)
        case "numbers", tree.Vector(values) if _within(array := np.array(values), kind).all():
            return array
        case "numbers", tree.List(items) if items:
            return np.array([resolve(scope, item, kind._replace(kind="number", words=()), what) for item in items])
        case "flag", tree.Word(text) if text.lower() in ("true", "false"):
            return text.lower() == "true"
        case "text", tree.Word() | tree.Number():
            return node.text
        case "label", tree.Word() | tree.Number():
            return node
        case "choice" | "template", tree.Word() | tree.Call():
            return resolve_choice(scope, node, kind.category, partial=kind.kind == "template")
        case "list", _ if kind.item:
            listed = items_of(node)
            return tuple(resolve(scope, item, kind.item, what) for item in ([node] if listed is None else listed))
        case "mapping", tree.Mapping(pairs) if kind.item:
            seen: dict[str, tree.Node] = {}
            for key, _ in pairs:
                scope.claim(key, seen, "key")
            return {key.text: resolve(scope, item, kind.item, what) for key, item in pairs}
    raise _mismatch(scope, node, kind, what)


def _resolve_param(scope: Scope, name: tree.Word, value: tree.Value, kind: Type, what: str) -> Any:
    if name.text in scope.params_in_use or len(scope.params_in_use) >= _PARAMS_WITHIN_PARAMS:
        message = f"the param '{name.text}' is defined by itself, or through too many others"
        raise Mistake(name.span, message, "give it a plain value")
    scope.params_in_use.add(name.text)
    try:
        return resolve(scope, value, kind, f"{what} (param {name.text})", use_params=False)
    finally:
        scope.params_in_use.remove(name.text)


def _mismatch(scope: Scope, node: tree.Value, kind: Type, what: str) -> Exception:
    shown = value_text(node)
    message = f"{what} must be {describe(kind)}, not {shown if len(shown) < 40 else shown[:37] + '...'}"
    if isinstance(node, tree.Word) and not node.quoted:
        known = [*kind.words, *(scope.params if kind.kind != "word" else ())]
        hint = suggestion(node.text, known)
        if node.text.lower() in ("inf", "infinity", "nan"):
            hint = "numbers are finite; for a term that stays at 1, use ramp_up, ramp_down or points"
        elif kind.kind == "flag":
            hint = "write true or false"
        elif scope.params_in_use and not hint.startswith("did you"):
            hint = f"give the param {describe(kind)}"
        elif kind.kind != "word" and not hint.startswith("did you"):
            hint = f"to use it as a setting, declare it first: param {node.text} = VALUE"
        return scope.unknown(node, message, (), hint)
    if isinstance(node, tree.Word):
        return Mistake(
            node.span,
            message,
            "remove the quotes" if kind.kind != "word" else suggestion(node.text, kind.words),
        )
    if isinstance(node, tree.Number) and hints.DECIMAL_COMMA.match(scope.source.text, node.span.end - 1):
        return Mistake(node.span, message, hints.DECIMAL_HINT)
    if isinstance(node, tree.Number) and kind.high == 1 and 2 < node.value <= 100:
        relative = "; for relative weights, divide each by the largest" if "weight" in what else ""
        return Mistake(node.span, message, f"for {node.text}%, write {node.value / 100:g}{relative}")
    too_large = isinstance(node, tree.Number) and kind.kind == "whole" and node.value > kind.high > 100
    return Mistake(node.span, message, f"{kind.high:,.0f} is the limit" if too_large else f"write {describe(kind)}")


def _nameless(scope: Scope, entry: Entry, value: tree.Value) -> Exception:
    names = [parameter.name for parameter in entry.parameters]
    hint = suggestion(value.text, names) if isinstance(value, tree.Word) else ""
    if hints.DECIMAL_COMMA.match(scope.source.text, value.span.start - 2):
        # The number before the comma may have been refused for the same reason.
        if any(mistake.span.end == value.span.start - 1 for mistake in scope.mistakes):
            return AlreadyReported()
        hint = hints.DECIMAL_HINT
    elif value_text(value) in names:
        return Mistake(
            value.span, f"the option '{value_text(value)}' needs a value", f"write {value_text(value)} = VALUE"
        )
    elif not hint.startswith("did you"):
        hint = f"write NAME = VALUE, with a name from {listing(names, 12)}"
    return Mistake(value.span, f"'{value_text(value)[:40]}' needs the name of an option", hint)


def _too_many(scope: Scope, entry: Entry, arguments: list[tree.Argument], span: Span) -> Mistake:
    has_decimal_comma = hints.DECIMAL_COMMA.search(scope.source.text, *span)
    hint = hints.DECIMAL_HINT if has_decimal_comma else f"the form is: {signature(entry)}"
    count = len(entry.parameters)
    message = f"'{entry.name}' takes {count or 'no'} value{'s' * (count != 1)}, not {len(arguments)}"
    return Mistake(arguments[count].span, message, hint)


def _spelled_out(argument: tree.Argument, parameters: dict[str, Parameter]) -> tuple[tree.Word | None, tree.Value]:
    """A flag that stands alone is true."""
    value = argument.value
    parameter = parameters.get(value.text.lower()) if isinstance(value, tree.Word) and not argument.name else None
    if parameter and parameter.type.kind == "flag" and isinstance(value, tree.Word):
        return value, tree.Word("true", span=value.span)
    return argument.name, value


def resolve_options(
    scope: Scope, entry: Entry, arguments: list[tree.Argument], span: Span, positional: int = 0, vectors: bool = False
) -> dict[str, Any]:
    """The options that are in order. The others are reported and left out. The first few need no name."""
    parameters = {parameter.name: parameter for parameter in entry.parameters}
    if len(arguments) > positional == len(parameters) and not any(argument.name for argument in arguments):
        raise _too_many(scope, entry, arguments, span)
    options: dict[str, Any] = {}
    for position, argument in enumerate(arguments):
        name, value = _spelled_out(argument, parameters)
        positional = min(positional, position) if argument.name else positional
        with scope.attempt():
            if not name and position >= positional:
                raise _nameless(scope, entry, value)
            key = name.text.lower() if name else entry.parameters[position].name
            if name and key not in parameters:
                hint = suggest(key, parameters) or f"'{entry.name}' takes no options"
                raise Mistake(name.span, f"'{entry.name}' has no option '{name.text}'", hint)
            if key in options:
                raise Mistake(argument.span, f"'{key}' is given twice", "remove one")
            kind = parameters[key].type._replace(kind="numbers") if vectors else parameters[key].type
            options[key] = resolve(scope, value, kind, f"'{key}' of '{entry.name}'")
    return options


def split_call(node: tree.Value) -> tuple[tree.Word, list[tree.Argument]]:
    if isinstance(node, tree.Call):
        return node.name, node.arguments
    assert isinstance(node, tree.Word)
    return node, []


def resolve_choice(
    scope: Scope, node: tree.Value, category: str, partial: bool = False, vectors: bool = False
) -> Choice:
    name, arguments = split_call(node)
    if partial and name.text.lower() == "complex":
        raise Mistake(name.span, "terms of shape 'complex' cannot be generated", "use complex_gaussian")
    noun, _, entries = CATALOGUE[category]
    entry = entries.get(name.text.lower())
    if entry is None:
        message = f"there is no {noun}{' named' * (' ' in noun)} '{name.text}'"
        matlab_hint = get_matlab_hint(name.text.lower(), arguments) if category == "shape" else None
        hint = matlab_hint or suggest(name.text, list(entries))
        if isinstance(node, tree.Word):
            raise scope.unknown(name, message, (), hint)
        raise Mistake(name.span, message, hint)
    if category == "shape" and not vectors and len(arguments) == 1 and isinstance(arguments[0].value, tree.Vector):
        hint = f"leave the square brackets out: {entry.name}({value_text(arguments[0].value)[1:-1][:60]})"
        raise Mistake(arguments[0].span, f"'{entry.name}' takes numbers, not a list", hint)
    # Blocks and steps gain options from release to release, so their order is no part of the format.
    positional = len(entry.parameters[:1] if category in ("block", "step") else entry.parameters)
    options = resolve_options(scope, entry, arguments, node.span, positional, vectors)
    lacking = [p.name for p in entry.parameters if p.default is REQUIRED and p.name not in options]
    if len(options) < len(arguments) and category != "block":
        raise AlreadyReported
    if lacking and not partial:
        raise Mistake(
            node.span,
            f"'{entry.name}' lacks a value for {listing(map(repr, lacking))}",
            f"the form is: {signature(entry)}",
        )
    return Choice(category, entry.name, options)
