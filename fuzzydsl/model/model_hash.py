"""A hash of all that a model's predictions depend on, by which an edit after training is detected.

It is computed from the checked model, so layout and spelling do not enter it. Nor do names other than those of columns
and labels, unused terms, options at their defaults, or the order of views, rules, conditions and addends.
Saved files hold this hash: a change to the encoding below would report all of them as edited.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, starmap
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import AllOf, Conclusion, Condition, Formula, Hedged, IsClass, IsTerm, Rule
from fuzzydsl.model.terms import CATEGORY, DEGREES, Terms
from fuzzydsl.model.variables import Input, Output, column_of

_IGNORED_FIELDS = {"name", "column", "unit", "deviation", "scale", "generator", "source"}


def _hash_parts(tag: str, parts: Iterable[bytes]) -> bytes:
    parts = list(parts)
    lengths = _encode_numbers(np.fromiter(map(len, parts), np.intp, len(parts)))
    return hashlib.sha256(f"{tag} {len(parts)}:".encode() + lengths + b"".join(parts)).digest()


def _encode_numbers(numbers: ArrayLike) -> bytes:
    # Adding 0 turns -0 into 0, as the printer does. Big-endian indices sort as bytes, which makes `sorted` linear.
    return np.asarray(np.add(numbers, 0.0), ">f8").tobytes()


def _encode_value(value: object) -> bytes:
    match value:
        case Choice(name=name, given=given):
            defaults = Choice(value.category, name)
            options = {key: _encode_value(option) for key, option in given.items()}
            changed = (key for key in sorted(options) if options[key] != _encode_value(defaults[key]))
            return _hash_parts(name, (key.encode() + options[key] for key in changed))
        case tuple():
            return _hash_parts("list", map(_encode_value, value))
        case int() | float() | np.number():
            return (float(value) + 0.0).hex().encode()
    return b"'" + str(value).encode(errors="surrogatepass")


def _encode_field(name: str, values: Sequence[Any]) -> bytes:
    """One field of all variables at once, since there may be thousands. In a numeric field, None is NaN."""
    if name == "range":
        return _encode_numbers(np.fromiter(chain.from_iterable(ends or (np.nan, np.nan) for ends in values), float))
    if not any(issubclass(kind, str | tuple) for kind in set(map(type, values))):
        return _encode_numbers(np.array(values, float))
    return json.dumps([float(value) + 0.0 if isinstance(value, Real) else value for value in values]).encode()


def _encode_variables(variables: Sequence[Input] | Sequence[Output]) -> Iterator[bytes]:
    """The fields that differ from their default in any variable, so that a new field changes no hash."""
    if not variables:
        return
    fields: dict[str, Sequence[Any]] = dict(zip(variables[0]._fields, zip(*variables, strict=True), strict=True))
    if "mean" in fields.get("missing", ()):
        pairs = zip(fields["missing"], fields["mean"], strict=True)
        fields["missing"] = [mean if missing == "mean" and mean is not None else missing for missing, mean in pairs]
    yield json.dumps(list(map(column_of, variables))).encode()
    for name in sorted(fields.keys() - _IGNORED_FIELDS):
        if fields[name].count(variables[0]._field_defaults[name]) < len(variables):
            yield name.encode() + _encode_field(name, fields[name])


def _encode_terms(terms: Terms) -> NDArray[np.object_]:
    """The bytes of each term's shape, variable and numbers. A category is encoded as the set that holds only it."""
    encoded = np.empty(len(terms), object)
    for family in terms.families():
        values = terms.values[family.places]
        if family.shape in (CATEGORY, DEGREES):
            for term, row in zip(family.ids.tolist(), values, strict=True):
                members, degrees = (row, [1]) if family.shape == CATEGORY else (np.flatnonzero(row), row[row != 0])
                encoded[term] = b"degrees:" + _encode_numbers(np.hstack([terms.variables[term], members, degrees]))
        else:
            prefix = f"{family.shape} {family.phasing}:".encode()
            numbers = np.column_stack([terms.variables[family.ids], values]) + 0.0
            records = np.empty(len(numbers), [("prefix", f"S{len(prefix)}"), ("numbers", ">f8", numbers.shape[1:])])
            records["prefix"], records["numbers"] = prefix, numbers
            encoded[family.ids] = records.view(f"V{records.itemsize}")
    return encoded


def _encode_formulas(formulas: Iterable[tuple[int, Formula | None]]) -> Iterator[bytes]:
    """Each formula that is not 0 throughout, with the index that identifies its class or view."""
    for index, formula in formulas:
        if formula and (formula.bias or formula.coefficients.any()):
            order = np.lexsort((formula.categories, formula.inputs))
            origins = np.where(formula.is_numeric, formula.origins, 0.0)
            addends = np.array([formula.inputs, formula.categories, formula.coefficients, origins])
            yield _encode_numbers([index, formula.bias]) + _encode_numbers(addends[:, order[addends[2, order] != 0]])


class _RuleEncoder:
    def __init__(self, model: Model) -> None:
        self._input_terms, self._output_terms = _encode_terms(model.input_terms), _encode_terms(model.output_terms)
        self._view_keys = [int(view.members.min()) for view in model.views] or [0]

    def _encode_operands(self, condition: Condition, connective: str) -> list[bytes]:
        """The operands of a chain of `connective`, however it is bracketed."""
        if isinstance(condition, Hedged):
            return [_hash_parts(condition.hedge, [self._encode_condition(condition.inner)])]
        if connective != ("and" if isinstance(condition, AllOf) else condition.connective):
            return [self._encode_condition(condition)]
        if isinstance(condition, AllOf):
            return list(self._input_terms[condition.terms].tolist())
        return [operand for part in condition.parts for operand in self._encode_operands(part, connective)]

    def _encode_condition(self, condition: Condition) -> bytes:
        connective = "and" if isinstance(condition, AllOf | Hedged) else condition.connective
        operands = self._encode_operands(condition, connective)
        return operands[0] if len(operands) == 1 else _hash_parts(connective, sorted(operands))

    def _encode_conclusion(self, conclusion: Conclusion) -> bytes:
        if isinstance(conclusion, IsClass):
            return b"class %d %d" % (conclusion.output, conclusion.label)
        if isinstance(conclusion, IsTerm):
            return _hash_parts(" ".join(["term", *conclusion.hedges]), [self._output_terms[conclusion.term]])
        return _hash_parts(f"formulas {conclusion.output}", _encode_formulas(enumerate(conclusion.formulas)))

    def encode_rule(self, rule: Rule) -> bytes:
        parts = [
            self._encode_condition(rule.condition),
            _encode_numbers([1.0 if rule.weight is None else rule.weight, *(rule.norm or (1.0, 0.0))]),
            _hash_parts("attention", sorted(_encode_formulas(zip(self._view_keys, rule.attention, strict=False)))),
        ]
        return _hash_parts("rule", parts + sorted(map(self._encode_conclusion, rule.conclusions)))


def compute_model_hash(model: Model) -> str:
    encoder, rules = _RuleEncoder(model), []
    for block in model.blocks:
        method = _encode_value(block.method.without("over", "using"))
        rules += [method + encoder.encode_rule(rule) for rule in block.rules]
    views = []
    for view in model.views:
        slopes = np.zeros(len(view.members)) if view.slopes is None else view.slopes
        views.append(_encode_numbers(np.hstack([view.weight or 1.0, view.members, slopes])))
    sections: dict[str, Iterable[bytes]] = {
        "inputs": _encode_variables(model.inputs),
        "outputs": _encode_variables(model.outputs),
        "views": sorted(views),
        "rules": sorted(rules),
    }
    if model.overrides:
        # The first override that holds decides, so their order counts.
        sections["overrides"] = (
            _encode_value((block.method["and"], block.method["or"])) + encoder.encode_rule(rule)
            for block, rule in model.resolved_overrides
        )
    return f"sha256:{_hash_parts('model', starmap(_hash_parts, sections.items())).hex()[:16]}"
