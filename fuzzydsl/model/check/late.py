"""Checks the names that had to wait for the data's columns."""

from fuzzydsl.errors import DataError, FuzzyError, suggestion
from fuzzydsl.model.check import claims
from fuzzydsl.model.check.scope import Scope
from fuzzydsl.model.model import Model
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Source
from fuzzydsl.syntax.formatter import format_document


def check_late_names(model: Model, rules_are_final: bool = False) -> None:
    known = {variable.name: number for number, variable in enumerate(model.inputs)}
    for block in model.blocks:
        for option in ("over", "using"):
            for name in block.method.given.get(option, ()):
                if name not in known:
                    raise DataError(f"'{option}' names '{name}', which is not an input; {suggestion(name, known)}")
    scope = Scope(Source(""), [], set(), inputs=list(model.inputs), outputs=list(model.outputs))
    scope.input_side.index, scope.output_side.index = (
        known,
        {output.name: number for number, output in enumerate(model.outputs)},
    )
    rule_names: dict[str, tree.Node] = {name: tree.Node() for name in sorted(model.rule_names)}
    for check in model.checks:
        with scope.attempt():
            if isinstance(check, tree.Expect):
                claims.check_expect(scope, check, rule_names, not rules_are_final)
            else:
                claims.check_require(scope, check)
        for mistake in scope.mistakes:
            line = format_document(tree.Document([check])).splitlines()[-1]
            raise FuzzyError(f"in '{line}': {mistake.message}; {mistake.hint}")
