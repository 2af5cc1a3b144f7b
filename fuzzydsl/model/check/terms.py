"""Checks the shape of a term, named or in place."""

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.model.catalogue import shapes
from fuzzydsl.model.catalogue.entries import FRACTION, NUMBERS
from fuzzydsl.model.check.reference import signature
from fuzzydsl.model.check.scope import Scope
from fuzzydsl.model.check.values import filled, resolve, resolve_choice, split_call
from fuzzydsl.model.terms import CONSTANT_PHASE, CYCLIC_PHASE, DEGREES, Shaped
from fuzzydsl.model.variables import Group, Input, Output
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Mistake
from fuzzydsl.syntax.formatter import value_text


def check_shape(scope: Scope, node: tree.Value, variable: Input | Output) -> Shaped:
    """A term's shape and numbers."""
    node = filled(scope, node)
    if isinstance(node, tree.Mapping | tree.Labels) and isinstance(variable, Input) and variable.categories:
        scope.count(len(variable.categories), node)
        degrees = [0.0] * len(variable.categories)
        seen: dict[str, tree.Node] = {}
        for label, written in node.pairs if isinstance(node, tree.Mapping) else ((item, None) for item in node.items):
            scope.claim(label, seen, "category")
            index = scope.label_index(label, variable)
            degrees[index] = 1.0 if written is None else resolve(scope, written, FRACTION, "a degree")
        return Shaped(DEGREES, degrees)
    if isinstance(node, tree.Labels) and isinstance(variable, Input):
        hint = f"list them in its declaration: {variable.name} in {{a, b}}"
        raise Mistake(node.span, f"a set holds categories, and '{variable.name}' has none", hint)
    if isinstance(node, tree.Labels):
        raise Mistake(
            node.span, f"the output '{variable.name}' takes no set", "conclude one class or term in each rule"
        )
    if variable.categories:
        first = variable.categories[0]
        hint = f"rules name a category directly, as in '{variable.name} is {first}'"
        raise Mistake(node.span, f"'{variable.name}' holds categories, which have no shape", hint)
    if not isinstance(node, tree.Call | tree.Word):
        raise Mistake(node.span, f"a term of '{variable.name}' needs a shape", _shape_hint(node))
    name, arguments = split_call(node)
    if name.text.lower() == "points":
        return Shaped("points", _points(scope, node, arguments))
    if name.text.lower() == "complex":
        return _complex(scope, node, arguments, variable)
    shape = resolve_choice(scope, node, "shape")
    numbers = [shape[parameter.name] for parameter in shape.entry.parameters]
    _check_order(node, shape.name, np.array([numbers]))
    return Shaped(shape.name, numbers)


def _shape_hint(node: tree.Value) -> str:
    if isinstance(node, tree.Number):
        return f"for one value, write singleton({node.text})"
    if isinstance(node, tree.Vector) and len(node.values) in (3, 4):
        return f"write {'triangle' if len(node.values) == 3 else 'trapezoid'}({value_text(node)[1:-1]})"
    return "write one such as gaussian(0, 1)"


def _complex(scope: Scope, node: tree.Node, arguments: list[tree.Argument], variable: Input | Output) -> Shaped:
    entry = shapes.SHAPES.entries["complex"]
    names = [
        argument.name.text.lower() if argument.name else p.name
        for argument, p in zip(arguments, entry.parameters, strict=False)
    ]
    if len(arguments) != 2 or names != ["amplitude", "phase"]:
        raise Mistake(
            node.span, "'complex' takes a shape and a phase", "the form is: complex(gaussian(0, 1), phase = 1.57)"
        )
    inner = filled(scope, arguments[0].value)
    if isinstance(inner, tree.Call) and inner.name.text.lower() in ("complex", "complex_gaussian"):
        raise Mistake(inner.span, "this shape has a phase already", "use a real shape here")
    shape, numbers, _ = check_shape(scope, inner, variable)
    phase = resolve(scope, arguments[1].value, entry.parameters[1].type, "'phase'")
    if phase != "cyclic":
        return Shaped(shape, [*numbers, phase], CONSTANT_PHASE)
    if not (isinstance(variable, Input) and variable.periodic):
        raise Mistake(
            arguments[1].span, "a cyclic phase needs a periodic input", "add (periodic), or give the phase in radians"
        )
    return Shaped(shape, numbers, CYCLIC_PHASE)


def check_vector_shape(scope: Scope, node: tree.Value, group: Group) -> tuple[str, Floats]:
    """The shape of one term on each member of a group, and a row of numbers for each."""
    if not isinstance(node, tree.Call) or node.name.text.lower() in ("points", "complex"):
        hint = f"write its terms in place: {group.name} is gaussian([CENTRES], [WIDTHS])"
        raise Mistake(node.span, f"the group '{group.name}' takes a shape of vectors", hint)
    shape = resolve_choice(scope, node, "shape", vectors=True)
    scope.count(len(group.members) * len(shape.entry.parameters), node)
    numbers = np.column_stack(
        [per_member(shape[p.name], group.name, len(group.members), node) for p in shape.entry.parameters]
    )
    _check_order(node, shape.name, numbers)
    return shape.name, numbers


def per_member(numbers: float | Floats, group: str, members: int, node: tree.Node) -> Floats:
    if isinstance(numbers, np.ndarray) and len(numbers) != members:
        message = f"'{group}' has {members} inputs, but a vector here has {len(numbers)} numbers"
        raise Mistake(node.span, message, "give one number for each input, in the group's order")
    return numbers if isinstance(numbers, np.ndarray) else np.full(members, numbers)


def _check_order(node: tree.Node, shape: str, numbers: Floats) -> None:
    """`numbers` has a row for each term."""
    if shape == "concave" and (numbers[:, 0] == numbers[:, 1]).any():
        raise Mistake(node.span, "the inflection and the end of a concave term must differ", "move one of them")
    if shape in shapes.ORDERED and (numbers[:, 1:] < numbers[:, :-1]).any():
        entry = shapes.SHAPES.entries[shape]
        order = " <= ".join(parameter.name for parameter in entry.parameters)
        raise Mistake(node.span, f"the corners of a {shape} must not decrease", f"{signature(entry)} needs {order}")


def _points(scope: Scope, node: tree.Node, arguments: list[tree.Argument]) -> list[float]:
    form = "the form is: points([0, 0], [5, 1], [10, 0])"
    if len(arguments) < 2:
        raise Mistake(node.span, "'points' needs at least two points", form)
    numbers: list[float] = []
    for argument in arguments:
        point = resolve(scope, argument.value, NUMBERS, "a point")
        if argument.name or np.shape(point) != (2,):
            raise Mistake(argument.span, "a point is a pair [x, degree]", form)
        if not 0 <= point[1] <= 1:
            raise Mistake(argument.span, f"a degree is from 0 to 1, not {point[1]:g}", form)
        if numbers and point[0] < numbers[-2]:
            raise Mistake(argument.span, "this point lies left of the one before it", "list points from left to right")
        numbers += point.tolist()
    return numbers
