"""Rules as tree nodes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.model.model import Model
from fuzzydsl.model.printing.values import (
    arguments,
    as_written,
    format_missing_test,
    name_word,
    shape_call,
    shape_of,
    vector,
)
from fuzzydsl.model.rules import (
    IS_MISSING,
    AllOf,
    Block,
    Conclusion,
    Condition,
    Equals,
    Formula,
    Hedged,
    IsClass,
    Joined,
    Rule,
)
from fuzzydsl.model.variables import Group
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.literals import number


class RulePrinter:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._groups_from: dict[int, list[Group]] = defaultdict(list)
        for group in sorted(model.groups, key=lambda group: -len(group.members)):
            if len(group.members) > 1 and all(model.inputs[member].is_plain for member in group.members.tolist()):
                self._groups_from[int(group.members[0])].append(group)

    @cached_property
    def _means(self) -> Floats:
        return np.array([variable.mean for variable in self._model.inputs], float)

    def _runs(self, inputs: Ints, kinds: Ints) -> Iterator[tuple[int, Group | None]]:
        """Where each piece starts, and its group if it is a vector. A vector's entries share a kind from 0 up."""
        at = 0
        while at < len(inputs):
            found = None
            for group in self._groups_from.get(int(inputs[at]), ()) if kinds[at] >= 0 else ():
                run = slice(at, at + len(group.members))
                if np.array_equal(inputs[run], group.members) and (kinds[run] == kinds[at]).all():
                    found = group
                    break
            yield at, found
            at += len(found.members) if found else 1

    def _plain(self, term: int) -> tree.Description:
        terms = self._model.input_terms
        variable = self._model.inputs[terms.variables[term]]
        name = terms.names[term]
        return tree.Description(
            tree.Word(variable.name), [shape_of(terms, term, variable) if name is None else name_word(name)]
        )

    def _conjuncts(self, ids: Ints) -> Iterator[tree.Condition]:
        terms = self._model.input_terms
        for at, group in self._runs(terms.variables[ids], np.where(terms.fit_vectors[ids], terms.shapes[ids], -1)):
            if group is None:
                yield self._plain(int(ids[at]))
            else:
                (family,) = terms.families(ids[at : at + len(group.members)])
                columns: list[tree.Value] = [vector(column) for column in terms.values[family.places].T]
                yield tree.Description(tree.Word(group.name), [shape_call(family.shape, columns)])

    def condition(self, condition: Condition) -> tree.Condition:
        match condition:
            case AllOf(ids):
                parts = list(self._conjuncts(ids))
                return parts[0] if len(parts) == 1 else tree.Junction("and", parts)
            case Hedged(hedge, inner, prefixed):
                written = self.condition(inner)
                on_one_term = not isinstance(inner, AllOf) or len(inner.terms) == 1
                if isinstance(written, tree.Description) and on_one_term and not prefixed:
                    return tree.Description(written.variable, [tree.Word(hedge), *written.words])
                return tree.Negation(written, hedge)
            case Joined(connective, conditions):
                parts = []
                for part in conditions:
                    if connective == "and" and isinstance(part, AllOf):
                        parts += self._conjuncts(part.terms)
                    else:
                        parts.append(self.condition(part))
                return tree.Junction(connective, parts)

    def _addend(self, formula: Formula, at: int) -> tree.Addend:
        variable = self._model.inputs[formula.inputs[at]]
        name, origin, coefficient = tree.Word(variable.name), formula.origins[at], formula.coefficients[at]
        factor: tree.Word | tree.Centred | tree.Description = name
        if formula.categories[at] == IS_MISSING:
            test = format_missing_test(self._model.input_terms, int(formula.inputs[at]), variable)
            factor = tree.Description(name, [test])
        elif variable.categories:
            factor = tree.Description(name, [name_word(variable.categories[formula.categories[at]])])
        elif origin:
            factor = tree.Centred(name, "-" if origin > 0 else "+", number(abs(origin)))
        return tree.Addend(bool(coefficient < 0), [number(abs(coefficient)), factor])

    def _vector_addend(self, formula: Formula, at: int, group: Group) -> tree.Addend:
        run = slice(at, at + len(group.members))
        name, origins = tree.Word(group.name), formula.origins[run]
        about = tree.Word("mean") if np.array_equal(origins, self._means[group.members]) else vector(origins)
        return tree.Addend(
            False,
            [vector(formula.coefficients[run]), tree.Centred(name, "-", about) if origins.any() else name],
        )

    def formula(self, formula: Formula) -> tree.Formula:
        addends = [
            self._vector_addend(formula, at, group) if group else self._addend(formula, at)
            for at, group in self._runs(formula.inputs, np.where(formula.is_numeric, 0, -1))
        ]
        bias = [tree.Addend(bool(formula.bias < 0), [number(abs(formula.bias))])] if formula.bias or not addends else []
        return tree.Formula(bias + addends)

    def conclusion(self, conclusion: Conclusion) -> tree.Description | tree.Equation:
        output = self._model.outputs[conclusion.output]
        name, labels = tree.Word(output.name), output.categories or ()
        if isinstance(conclusion, IsClass):
            return tree.Description(name, [name_word(labels[conclusion.label])])
        if isinstance(conclusion, Equals):
            if not labels and conclusion.formulas[0]:
                return tree.Equation(name, self.formula(conclusion.formulas[0]))
            pairs = zip(labels, conclusion.formulas, strict=True)
            return tree.Equation(
                name, [(tree.Word(label), self.formula(formula)) for label, formula in pairs if formula]
            )
        terms = self._model.output_terms
        word = terms.names[conclusion.term]
        term = shape_of(terms, conclusion.term, output) if word is None else name_word(word)
        return tree.Description(name, [*map(tree.Word, conclusion.hedges), term])

    def rule(self, rule: Rule, block: Block, is_override: bool = False) -> tree.Rule:
        is_unconditional = isinstance(rule.condition, AllOf) and not len(rule.condition.terms)
        is_base = block.kind == "vote" and not any(len(formula.inputs) for formula in rule.formulas())
        unconditional = "otherwise" if is_base else "always"
        attended = [view.name for view in self._model.views] or [self._model.outputs[0].name]
        line = tree.Rule(
            None if rule.name is None else tree.Word(rule.name),
            unconditional if is_unconditional else self.condition(rule.condition),
            [self.conclusion(conclusion) for conclusion in rule.conclusions],
            None if rule.weight is None else number(rule.weight),
            arguments(dict(zip(("gain", "bias"), rule.norm or (), strict=False))),
            [
                tree.Equation(tree.Word(name), self.formula(score))
                for name, score in zip(attended, rule.attention, strict=False)
                if score
            ],
            rule.fixed,
            is_override,
        )
        return as_written(line, rule.source)
