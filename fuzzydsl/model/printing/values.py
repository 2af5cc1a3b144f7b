"""The model's values as tree values."""

from dataclasses import replace
from typing import Any

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.model.catalogue import Choice, shapes
from fuzzydsl.model.catalogue.entries import REQUIRED
from fuzzydsl.model.terms import CATEGORY, CONSTANT_PHASE, DEGREES, MISSING, REAL, Terms
from fuzzydsl.model.variables import Input, Output
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.literals import from_python, number

BLANK_ABOVE = tree.Notes(("",))


def vector(values: Floats | list[float]) -> tree.Vector:
    return tree.Vector((np.asarray(values, float) + 0.0).tolist())


def name_word(name: str) -> tree.Word:
    """A term's or category's name where a hedge could stand, so that one called `not` is not taken for the hedge."""
    return tree.Word(name, quoted=name == "not")


def value_of(value: Any) -> tree.Value:
    if isinstance(value, Choice):
        return tree.Call(tree.Word(value.name), arguments(value.given)) if value.given else tree.Word(value.name)
    return vector(value) if isinstance(value, np.ndarray) else from_python(value)


def arguments(options: Any) -> list[tree.Argument]:
    """Named arguments for the options that are set. A flag that is on stands alone."""
    return [
        tree.Argument(None, tree.Word(name))
        if value is True and name in ("periodic", "clip")
        else tree.Argument(tree.Word(name), value_of(value))
        for name, value in options.items()
        if value is not None
    ]


def shape_call(shape: str, numbers: list[tree.Value]) -> tree.Call:
    parameters = shapes.SHAPES.entries[shape].parameters
    names = (None if parameter.default is REQUIRED else tree.Word(parameter.name) for parameter in parameters)
    return tree.Call(tree.Word(shape), [tree.Argument(name, value) for name, value in zip(names, numbers, strict=True)])


def format_missing_test(terms: Terms, input_index: int, variable: Input | Output) -> tree.Value:
    """`missing`, or `missing()` on an input that has a term or category named `missing`."""
    is_shadowed = MISSING in (variable.categories or ()) or MISSING in terms.names[terms.variables == input_index]
    return tree.Call(tree.Word(MISSING), []) if is_shadowed else tree.Word(MISSING)


def shape_of(terms: Terms, term: int, variable: Input | Output) -> tree.Value:
    """A term's shape and numbers, written out."""
    shape, numbers, phasing = terms.shape_of(term), terms.numbers_of(term), terms.phasings[term]
    if shape == MISSING:
        return format_missing_test(terms, int(terms.variables[term]), variable)
    if phasing == REAL:
        return _real_shape(shape, numbers, variable)
    amplitude = _real_shape(shape, numbers[:-1] if phasing == CONSTANT_PHASE else numbers, variable)
    phase = number(numbers[-1]) if phasing == CONSTANT_PHASE else tree.Word("cyclic")
    return tree.Call(tree.Word("complex"), [tree.Argument(None, amplitude), tree.Argument(tree.Word("phase"), phase)])


def _real_shape(shape: str, numbers: Floats, variable: Input | Output) -> tree.Value:
    labels = variable.categories or ()
    if shape == CATEGORY:
        return name_word(labels[int(numbers[0])])
    if shape == DEGREES and numbers.any() and np.isin(numbers, (0, 1)).all():
        return tree.Labels([tree.Word(labels[index]) for index in np.flatnonzero(numbers).tolist()])
    if shape == DEGREES:
        # A category that is left out has degree 0.
        pairs = zip(labels, numbers.tolist(), strict=True)
        listed = [(label, degree) for label, degree in pairs if degree] or [(labels[0], 0.0)]
        return tree.Mapping([(tree.Word(label), number(degree)) for label, degree in listed])
    if shape == "points":
        return tree.Call(tree.Word(shape), [tree.Argument(None, vector(point)) for point in numbers.reshape(-1, 2)])
    return shape_call(shape, [number(value) for value in numbers.tolist()])


def as_written[AnyLine: tree.Line](line: AnyLine, source: AnyLine | None) -> AnyLine:
    """The author's own line where nothing in it changed. Else the new line, with the author's comments."""
    if source is None:
        return line
    return replace(source) if line == source else replace(line, notes=source.notes, span=source.span)
