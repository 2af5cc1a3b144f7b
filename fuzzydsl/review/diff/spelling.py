"""One spelling for each value, so that two values mean the same exactly when they are spelled the same."""

from collections.abc import Mapping, Sequence
from typing import Any

from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.printing.values import shape_of
from fuzzydsl.model.terms import DEGREES, DISCRETE_SHAPES, REAL, Terms
from fuzzydsl.model.variables import Input, Output
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.formatter import value_text
from fuzzydsl.syntax.literals import from_python, numbers_text, word_text


def spelled(value: Any) -> str:
    match value:
        case float() | tree.Number():
            return numbers_text([float(value.value if isinstance(value, tree.Number) else value) + 0.0])
        case str():
            return word_text(tree.Word(value))
        case tree.Word(text):
            return spelled(text)
        case tree.Vector(items) | tree.List(items):
            return spelled(items)
        case tree.Call(name, arguments):
            texts = [f"{a.name.text} = {spelled(a.value)}" if a.name else spelled(a.value) for a in arguments]
            return f"{name.text}({', '.join(texts)})"
        case Choice():
            defaults = options_of(Choice(value.category, value.name))
            texts = [f"{name} = {text}" for name, text in options_of(value).items() if text != defaults.get(name)]
            return f"{value.name}({', '.join(texts)})" if texts else value.name
        case Mapping():
            return "{" + ", ".join(sorted(f"{spelled(key)}: {spelled(item)}" for key, item in value.items())) + "}"
        case list() | tuple():
            return f"[{', '.join(map(spelled, value))}]"
    return value_text(from_python(value))


def facts(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: spelled(value) for name, value in values.items() if value is not None and value is not ...}


def options_of(choice: Choice) -> dict[str, str]:
    """Every option, with the defaults filled in."""
    return facts({parameter.name: choice[parameter.name] for parameter in choice.entry.parameters})


def shape_text(terms: Terms, term: int, variables: Sequence[Input | Output]) -> str:
    """A term's shape and numbers."""
    shape, numbers = terms.shape_of(term), (terms.numbers_of(term) + 0.0).tolist()
    if shape not in (*DISCRETE_SHAPES, "points") and terms.phasings[term] == REAL:
        return f"{shape}({numbers_text(numbers)})"
    variable = variables[terms.variables[term]]
    if shape == DEGREES:
        degrees = {label: degree for label, degree in zip(variable.categories or (), numbers, strict=True) if degree}
        is_set = set(degrees.values()) == {1}
        return "{" + ", ".join(sorted(map(spelled, degrees))) + "}" if is_set else spelled(degrees)
    return value_text(shape_of(terms, term, variable))
