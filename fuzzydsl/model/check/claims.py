"""Checks `expect` and `require` lines, and fills their params in."""

from dataclasses import replace

from fuzzydsl.errors import suggestion
from fuzzydsl.model.catalogue.entries import NON_NEGATIVE, NUMBER, Type
from fuzzydsl.model.catalogue.steps import METRICS
from fuzzydsl.model.check.scope import Scope
from fuzzydsl.model.check.values import filled, resolve
from fuzzydsl.model.variables import WILDCARD, Input, Output
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Mistake
from fuzzydsl.syntax.literals import word_text


def _number(scope: Scope, node: tree.Value, what: str, kind: Type = NUMBER) -> tree.Number:
    resolve(scope, node, kind, what)
    number = filled(scope, node)
    assert isinstance(number, tree.Number)
    return number


def _input(scope: Scope, name: tree.Word) -> Input | None:
    """The input, unless the data is still to name it."""
    if name.text not in scope.input_side.index and (scope.wildcards or scope.is_transfer):
        return None
    return scope.inputs[scope.find(name, scope.input_side)]


def _output(scope: Scope, name: tree.Word) -> Output | None:
    if name.text not in scope.output_side.index and (WILDCARD in scope.output_side.index or scope.is_transfer):
        return None
    return scope.outputs[scope.find(name, scope.output_side)]


def _is_numeric(scope: Scope, variable: Input | Output) -> bool:
    if variable.categories or variable.name in scope.doubtful:
        return False
    return bool(variable.range) or not scope.awaits_data


def _value(scope: Scope, node: tree.Value, variable: Input | Output | None) -> tree.Label:
    assert isinstance(node, tree.Word | tree.Number)
    if variable and variable.categories:
        if not isinstance(variable, Input) or variable.unseen_label is None:
            scope.label_index(node, variable)
        return node
    if variable and (_is_numeric(scope, variable) or isinstance(node, tree.Number)):
        return _number(scope, node, f"the value of '{variable.name}'")
    value = filled(scope, node)
    return value if isinstance(value, tree.Number) else node


def _claim(scope: Scope, claim: tree.Claim, rule_names: dict[str, tree.Node], generates_rules: bool) -> tree.Claim:
    if claim.value is None:
        if claim.name.text not in rule_names and not generates_rules:
            hint = "" if rule_names else f"name a rule by starting it with '{word_text(claim.name)}:'"
            raise scope.unknown(claim.name, f"there is no rule '{claim.name.text}'", rule_names, hint)
        return claim
    output = _output(scope, claim.name)
    if output and output.categories and (claim.relation not in ("is", "=") or claim.tolerance):
        raise Mistake(claim.span, f"'{output.name}' is a class, not a number", f"write '{output.name} is CLASS'")
    if output and _is_numeric(scope, output) and claim.relation == "is":
        raise Mistake(
            claim.span, f"'{output.name}' is a number, not a class", f"write '{output.name} = NUMBER within TOLERANCE'"
        )
    tolerance = claim.tolerance and _number(scope, claim.tolerance, "a tolerance", NON_NEGATIVE)
    return replace(claim, value=_value(scope, claim.value, output), tolerance=tolerance)


def check_expect(
    scope: Scope, node: tree.Expect, rule_names: dict[str, tree.Node], generates_rules: bool
) -> tree.Expect:
    if not node.givens:
        claim = node.claims[0]
        if claim.name.text not in METRICS.entries:
            hint = suggestion(claim.name.text, METRICS.entries)
            if claim.name.text in scope.variable_names:
                hint = "give the inputs first: expect INPUT = 1 gives OUTPUT > 2"
            raise Mistake(claim.name.span, f"there is no score '{claim.name.text}'", hint)
        assert claim.value
        return replace(node, claims=[replace(claim, value=_number(scope, claim.value, "a score"))])
    givens, claims = [], []
    seen: dict[str, tree.Node] = {}
    for given in node.givens:
        assert given.name
        with scope.attempt():
            scope.claim(given.name, seen, "input")
            givens.append(replace(given, value=_value(scope, given.value, _input(scope, given.name))))
    for claim in node.claims:
        with scope.attempt():
            claims.append(_claim(scope, claim, rule_names, generates_rules))
    return replace(node, givens=givens, claims=claims)


def check_require(scope: Scope, node: tree.Require) -> tree.Require:
    output, variable = _output(scope, node.output), _input(scope, node.variable)
    if variable and not variable.is_plain:
        message = f"'{variable.name}' has no order to rise or fall along"
        raise Mistake(node.variable.span, message, "require this of a number that is not periodic")
    if output and node.label and (output.categories or _is_numeric(scope, output)):
        scope.label_index(node.label, output)
    if output and output.categories and not node.label and not output.positive:
        hint = f"write 'require {output.name} is CLASS {node.direction} with ...', or give the output a positive class"
        raise Mistake(node.output.span, f"which class of '{output.name}' is meant?", hint)
    return node
