"""Checks `override` rules."""

from dataclasses import replace

import numpy as np

from fuzzydsl.model.check.conditions import check_condition, hedges_of
from fuzzydsl.model.check.scope import AlreadyReported, Scope
from fuzzydsl.model.rules import NO_INDICES, Block, IsClass, Override, Rule, terms_in
from fuzzydsl.model.terms import Terms
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Mistake

_FORM = "write: override NAME: if CONDITION then OUTPUT is CLASS"


def _check_conclusion(scope: Scope, node: tree.Description | tree.Equation) -> IsClass:
    index = scope.find(node.variable if isinstance(node, tree.Description) else node.name, scope.output_side)
    output = scope.outputs[index]
    if not output.categories and output.name in scope.doubtful:
        raise AlreadyReported
    if not output.categories:
        hint = f"list them: output {output.name} in {{a, b}}; for a number, write a fixed rule"
        raise Mistake(node.span, f"an override decides a class, and '{output.name}' has no classes", hint)
    if not isinstance(node, tree.Description) or not isinstance(label := node.words[-1], tree.Word | tree.Number):
        raise Mistake(node.span, "an override concludes one class", _FORM)
    if hedges_of(node, scope.labels_of(output)):
        raise Mistake(node.words[0].span, "a class takes no hedge", _FORM)
    return IsClass(index, scope.label_index(label, output))


def check_override(scope: Scope, node: tree.Rule, block: Block) -> Override:
    if isinstance(node.premise, str):
        raise Mistake(node.span, "an override needs a condition", _FORM)
    if extra := node.weight or next(iter([*node.options, *node.attention]), None):
        raise Mistake(extra.span, "an override enters no score, so it takes no weight or attention", "remove it")
    if node.name is None:
        raise Mistake(node.span, "an override needs a name", _FORM)
    condition = check_condition(scope, node.premise)
    conclusions: dict[int, IsClass] = {}
    for written in node.conclusions:
        conclusion = _check_conclusion(scope, written)
        if conclusions.setdefault(conclusion.output, conclusion) is not conclusion:
            output = scope.outputs[conclusion.output].name
            raise Mistake(written.span, f"this override concludes on '{output}' twice", "remove one conclusion")
    return Override(block, Rule(node.name.text, condition, tuple(conclusions.values()), source=node))


def assign_override_keys(scope: Scope, terms: Terms) -> Terms:
    """Gives each term of an override its present index as its key, and reports terms that have no numbers yet."""
    for _, rule in scope.overrides:
        for term in terms_in(rule.condition).tolist():
            if np.isnan(terms.numbers_of(term)).any():
                message = f"an override cannot use the generated term '{terms.names[term]}'"
                scope.report(Mistake(tree.span_of(rule.source), message, "write the term's shape and numbers"))
    used = np.concatenate([NO_INDICES, *(terms_in(rule.condition) for _, rule in scope.overrides)])
    keys = terms.override_keys.copy()
    keys[used] = used
    return replace(terms, override_keys=keys)
