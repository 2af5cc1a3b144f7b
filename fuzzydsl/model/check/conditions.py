"""Checks the conditions of rules, and the `variable is hedge term` form that conclusions share."""

from collections.abc import Container

import numpy as np

from fuzzydsl import limits
from fuzzydsl.errors import suggestion
from fuzzydsl.model.catalogue.shapes import HEDGES
from fuzzydsl.model.check.groups import vector_members
from fuzzydsl.model.check.scope import AlreadyReported, Scope, Side
from fuzzydsl.model.check.terms import check_shape, check_vector_shape
from fuzzydsl.model.check.values import suggest
from fuzzydsl.model.rules import IS_MISSING, AllOf, Condition, Hedged, joined
from fuzzydsl.model.terms import CATEGORY, MISSING, Shaped
from fuzzydsl.model.variables import Input, Output
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Mistake
from fuzzydsl.syntax.formatter import value_text


def hedges_of(node: tree.Description, *terms: Container[str]) -> tuple[str, ...]:
    """The hedges before the term, outermost first."""
    if len(node.words) - 1 > limits.NESTING:
        raise Mistake(node.span, f"a term takes at most {limits.NESTING} hedges", "use a narrower term")
    hedges: list[str] = []
    for word in node.words[:-1]:
        text = word.text.lower() if isinstance(word, tree.Word) else value_text(word)[:40]
        if text not in HEDGES.entries:
            if isinstance(word, tree.Word | tree.Number) and any(word.text in names for names in terms):
                following = value_text(node.words[len(hedges) + 1])[:40]
                hint = f"put 'and', 'or', 'then' or 'with' after '{word.text}'"
                raise Mistake(node.words[len(hedges) + 1].span, f"unexpected '{following}' after a term", hint)
            raise Mistake(word.span, f"there is no hedge '{text}'", suggest(text, HEDGES.entries))
        hedges.append(text)
    return tuple(hedges)


def is_missing_test(scope: Scope, word: tree.Value, input_index: int) -> bool:
    """Whether `word` is `missing()`, or a bare `missing` that is not the name of a term or category of the input."""
    if isinstance(word, tree.Call) and word.name.text.lower() == MISSING:
        if word.arguments:
            raise Mistake(word.span, "'missing' takes no arguments", "write: INPUT is missing")
        return True
    if not isinstance(word, tree.Word) or word.quoted or word.text.lower() != MISSING:
        return False
    is_term = word.text in scope.input_side.term_ids.get(input_index, ())
    return not is_term and word.text not in scope.labels_of(scope.inputs[input_index])


def get_missing_term(scope: Scope, input_index: int) -> int:
    """The id of the input's `is missing` term, which is added at its first use."""
    key = (input_index, IS_MISSING)
    if key not in scope.category_terms:
        scope.category_terms[key] = scope.input_side.terms.add(input_index, Shaped(MISSING, [0]))
    return scope.category_terms[key]


def term_of(scope: Scope, node: tree.Description, side: Side, number: int, variable: Input | Output) -> tuple[int, str]:
    """The id and shape of the term that a description ends in."""
    word = node.words[-1]
    if side is scope.input_side and is_missing_test(scope, word, number):
        return get_missing_term(scope, number), MISSING
    if not isinstance(word, tree.Word | tree.Number):
        shaped = check_shape(scope, word, variable)
        return side.terms.add(number, shaped), shaped.shape
    named = side.term_ids.get(number, {})
    if word.text in named:
        return named[word.text]
    if variable.categories:
        if word.text not in scope.labels_of(variable) and named:
            known = [*named, *variable.categories]
            raise scope.unknown(word, f"'{variable.name}' has no category or term '{word.text}'", known)
        key = (number, scope.label_index(word, variable))
        if key not in scope.category_terms:
            scope.category_terms[key] = side.terms.add(number, Shaped(CATEGORY, [key[1]]))
        return scope.category_terms[key], CATEGORY
    if word.text in scope.doubtful or (variable.name in scope.doubtful and not named):
        raise AlreadyReported
    hint = (
        suggestion(word.text, named) or f"give '{variable.name}' terms in braces, or list its categories: in {{a, b}}"
    )
    if isinstance(word, tree.Number):
        hint = (
            f"name a term; in a tsk block, write {variable.name} = {word.text}"
            if side is scope.output_side
            else f"use a term; if the numbers are categories, declare them: {variable.name} in {{{word.text}, ...}}"
        )
    elif word.text.lower() in HEDGES.entries:
        hint = f"'{word.text}' is a hedge, and needs a term after it"
    raise scope.unknown(word, f"'{variable.name}' has no term '{word.text}'", (), hint)


def _description(scope: Scope, node: tree.Description) -> Condition:
    side = scope.input_side
    if node.variable.text in scope.groups:
        group = vector_members(scope, node.variable)
        if len(node.words) > 1:
            raise Mistake(
                node.words[0].span,
                "a condition on a group takes no hedge",
                f"write not ({group.name} is ...)",
            )
        return AllOf(side.terms.add_many(group.members, *check_vector_shape(scope, node.words[0], group)))
    number = scope.find(node.variable, side)
    variable = scope.inputs[number]
    hedges = hedges_of(node, side.term_ids.get(number, ()), scope.labels_of(variable)) if len(node.words) > 1 else ()
    condition: Condition = AllOf(np.array([term_of(scope, node, side, number, variable)[0]]))
    for hedge in reversed(hedges):
        condition = Hedged(hedge, condition)
    return condition


def _named_terms(scope: Scope, nodes: list[tree.Condition]) -> list[int] | None:
    """The terms of conditions that are all `input is term`. Most rules are so, and need no array for each part."""
    side, terms = scope.input_side, []
    for node in nodes:
        if not isinstance(node, tree.Description) or len(node.words) > 1 or not isinstance(node.words[0], tree.Word):
            return None
        named = side.term_ids.get(side.index.get(node.variable.text, -1), {})
        if node.words[0].text not in named:
            return None
        terms.append(named[node.words[0].text][0])
    return terms


def check_condition(scope: Scope, node: tree.Condition) -> Condition:
    match node:
        case tree.Description():
            return _description(scope, node)
        case tree.Negation(inner, hedge):
            if hedge not in HEDGES.entries:
                hint = f"write {hedge} is TERM" if hedge in scope.variable_names else suggest(hedge, HEDGES.entries)
                raise Mistake(node.span, f"there is no hedge '{hedge}'", hint)
            return Hedged(hedge, check_condition(scope, inner), prefixed=True)
        case tree.Junction(connective, nodes):
            if connective == "and" and (terms := _named_terms(scope, nodes)):
                return AllOf(np.array(terms))
            parts = []
            for part in nodes:
                with scope.attempt():
                    parts.append(check_condition(scope, part))
            if len(parts) < len(nodes):
                raise AlreadyReported
            return joined(connective, parts)
