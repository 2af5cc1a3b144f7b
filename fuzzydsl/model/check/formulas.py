"""Checks linear formulas."""

import math
from typing import Any

import numpy as np

from fuzzydsl.model.catalogue.entries import NUMBER, NUMBERS
from fuzzydsl.model.check.conditions import get_missing_term, is_missing_test
from fuzzydsl.model.check.groups import vector_members
from fuzzydsl.model.check.scope import AlreadyReported, Scope
from fuzzydsl.model.check.terms import per_member
from fuzzydsl.model.check.values import resolve
from fuzzydsl.model.rules import IS_MISSING, NUMERIC, Formula
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Mistake

# The inputs, coefficients, origins and categories that one product stands for.
type Addends = tuple[Any, Any, Any, Any]

_ZERO = tree.Number(0.0, "0")


def _is_constant(scope: Scope, factor: tree.Node) -> bool:
    if isinstance(factor, tree.Word):
        return not factor.quoted and factor.text in scope.params and factor.text not in scope.variable_names
    return isinstance(factor, tree.Number | tree.Vector | tree.List)


def _is_mean(origin: tree.Value) -> bool:
    return isinstance(origin, tree.Word) and origin.text.lower() == "mean" and not origin.quoted


def _no_mean(node: tree.Node, name: str) -> Mistake:
    return Mistake(node.span, f"'{name}' has no recorded mean", "give its declaration a mean, or write the number here")


def _indicator(scope: Scope, factor: tree.Description, coefficient: float) -> Addends:
    number = scope.find(factor.variable, scope.input_side)
    variable, label = scope.inputs[number], factor.words[0]
    if is_missing_test(scope, label, number):
        # The term keeps `Model.tested_for_missing` true in a model that shares the terms and has only some rules.
        get_missing_term(scope, number)
        return [number], [coefficient], [0.0], [IS_MISSING]
    if not variable.categories:
        raise Mistake(
            factor.span,
            f"'{variable.name}' holds no categories",
            "a formula reads numbers and categories, not terms",
        )
    if not isinstance(label, tree.Word | tree.Number):
        raise Mistake(label.span, "a formula reads numbers and categories, not terms", "name one category")
    return [number], [coefficient], [0.0], [scope.label_index(label, variable)]


def _origin_of(factor: tree.Node) -> tuple[tree.Value, int]:
    if isinstance(factor, tree.Centred):
        return factor.origin, -1 if factor.sign == "+" else 1
    return _ZERO, 1


def _group_addends(scope: Scope, name: tree.Word, factor: tree.Node, coefficient: Any) -> Addends:
    members = vector_members(scope, name).members
    scope.count(len(members), factor)
    origin, sign = _origin_of(factor)
    origins = scope.plain_groups[name.text] if _is_mean(origin) else resolve(scope, origin, NUMBERS, "an origin")
    if _is_mean(origin) and math.isnan(origins.min()):
        raise _no_mean(factor, name.text)
    coefficients = per_member(coefficient, name.text, len(members), factor)
    origins = per_member(sign * origins, name.text, len(members), factor)
    return members, coefficients, origins, np.full(len(members), NUMERIC)


def _addends(scope: Scope, factor: tree.Node, coefficient: Any) -> Addends:
    name = factor.variable if isinstance(factor, tree.Centred | tree.Description) else factor
    assert isinstance(name, tree.Word)
    if name.text in scope.groups and not isinstance(factor, tree.Description):
        return _group_addends(scope, name, factor, coefficient)
    number = scope.find(name, scope.input_side)
    variable = scope.inputs[number]
    if isinstance(coefficient, np.ndarray):
        raise Mistake(factor.span, f"'{name.text}' is one input, so it takes one number", "a vector multiplies a group")
    if isinstance(factor, tree.Description):
        return _indicator(scope, factor, coefficient)
    if variable.categories:
        hint = f"multiply one category: 2 * ({name.text} is {variable.categories[0]})"
        raise Mistake(name.span, f"'{name.text}' holds categories, not numbers", hint)
    if variable.periodic:
        message = f"the periodic input '{name.text}' cannot be in a formula"
        raise Mistake(name.span, message, "use it in conditions only")
    written, sign = _origin_of(factor)
    origin = variable.mean if _is_mean(written) else resolve(scope, written, NUMBER, "an origin")
    if origin is None:
        raise _no_mean(factor, name.text)
    return [number], [coefficient], [sign * origin], [NUMERIC]


def _product(scope: Scope, addend: tree.Addend) -> tuple[Any, tree.Node | None]:
    """The coefficient, and what it multiplies."""
    coefficient: Any = -1.0 if addend.negative else 1.0
    variables = []
    for factor in addend.factors:
        if not _is_constant(scope, factor):
            variables.append(factor)
            continue
        value = resolve(scope, factor, NUMBERS, "a coefficient")  # type: ignore[arg-type]
        if isinstance(value, np.ndarray) and isinstance(coefficient, np.ndarray):
            raise Mistake(factor.span, "two vectors cannot be multiplied", "write [NUMBERS] * GROUP")
        coefficient = coefficient * value
    if len(variables) > 1:
        for factor in variables:
            _addends(scope, factor, 1.0)
        message = "a formula is linear: inputs cannot multiply each other"
        raise Mistake(addend.span, message, "add the product to the data as a column")
    if not variables and isinstance(coefficient, np.ndarray):
        raise Mistake(addend.span, "this vector multiplies nothing", "write [NUMBERS] * GROUP")
    return coefficient, variables[0] if variables else None


def _refuse_repeats(scope: Scope, formula: Formula, node: tree.Formula) -> None:
    keys = np.sort(formula.inputs * 2**32 + formula.categories - IS_MISSING)
    if (repeated := keys[1:][keys[1:] == keys[:-1]]).size:
        name = scope.inputs[repeated[0] >> 32].name
        raise Mistake(node.span, f"'{name}' is in this formula twice", "add its coefficients together")


def check_formula(scope: Scope, node: tree.Formula) -> Formula:
    bias, pieces, sound = 0.0, [], 0
    for addend in node.addends:
        with scope.attempt():
            coefficient, factor = _product(scope, addend)
            if factor:
                pieces.append(_addends(scope, factor, coefficient))
            else:
                bias += coefficient
            sound += 1
    if sound < len(node.addends):
        raise AlreadyReported
    columns = map(np.asarray, pieces[0]) if len(pieces) == 1 else map(np.concatenate, zip(*pieces, strict=True))
    formula = Formula(bias, *columns)
    if not math.isfinite(bias) or np.count_nonzero(np.isfinite(formula.coefficients)) < len(formula.inputs):
        raise Mistake(node.span, "a number in this formula is too large", "numbers go up to about 1e308")
    if len(pieces) > 1:
        _refuse_repeats(scope, formula, node)
    return formula
