"""Tree to model. Checking goes on past a mistake, so that all of a file's errors come at once."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from fuzzydsl.errors import FuzzyError, suggestion
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.catalogue.entries import choice
from fuzzydsl.model.check import claims, groups, variables
from fuzzydsl.model.check.blocks import check_block
from fuzzydsl.model.check.overrides import assign_override_keys
from fuzzydsl.model.check.scope import Scope, TooManyMistakes
from fuzzydsl.model.check.values import filled, resolve
from fuzzydsl.model.check.whole import faults_of
from fuzzydsl.model.model import FORMAT_VERSION, Model
from fuzzydsl.model.plan import Phase, Plan
from fuzzydsl.model.rules import Block
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import NOWHERE, Mistake, Source, Span
from fuzzydsl.syntax.formatter import value_text
from fuzzydsl.syntax.literals import RESERVED, from_python, is_name
from fuzzydsl.syntax.parser import Parsed, collector_paused, parse_leniently, parse_value

Declarations = Mapping[str, list[tree.Declaration]]


def _check_header(scope: Scope, document: tree.Document, declared: Declarations) -> None:
    for version in declared["fuzzydsl"][:1]:
        assert isinstance(version.subject, tree.Number)
        if version.subject.value != FORMAT_VERSION:
            # The rest may be in a format that this release cannot read, so its errors would mislead.
            message = f"this file is in format {version.subject.text}, and this release reads format {FORMAT_VERSION}"
            hint = (
                "upgrade fuzzydsl" if version.subject.value > FORMAT_VERSION else f"write 'fuzzydsl {FORMAT_VERSION}'"
            )
            raise scope.source.error([Mistake(version.subject.span, message, hint)])
    starts_well = declared["fuzzydsl"] and declared["fuzzydsl"][0] is document.statements[0]
    # A first line that did not parse may have been meant as the format line.
    first = document.statements[0].span.start if document.statements else len(scope.source.text)
    if not starts_well and not any(mistake.span.start <= first for mistake in scope.mistakes):
        at = document.statements[0].span if document.statements else NOWHERE
        scope.report(Mistake(at, "a spec starts with its format", f"make 'fuzzydsl {FORMAT_VERSION}' the first line"))
    for keyword in ("fuzzydsl", "model", "trained"):
        for extra in declared[keyword][1:]:
            scope.report(Mistake(extra.span, f"a file has one '{keyword}' line", "remove this one"))
    keys: dict[str, tree.Node] = {}
    for argument in declared["trained"][0].options if declared["trained"] else ():
        with scope.attempt():
            if not argument.name:
                raise Mistake(argument.span, "each entry of 'trained' has a key", "write KEY = VALUE")
            scope.claim(argument.name, keys, "key")


def _override(value: Any, default: tree.Value) -> tree.Value:
    if not isinstance(value, str):
        try:
            written = from_python(value)
        except (TypeError, OverflowError) as error:
            raise FuzzyError(str(error)) from None
        # Through text, so that an infinity or a NaN is refused as it is in a spec.
        return written if isinstance(written, tree.Word) else parse_value(value_text(written))
    is_string = isinstance(default, tree.Word) and default.quoted
    return tree.Word(value, quoted=True) if is_string else parse_value(value)


def _check_params(scope: Scope, declared: Declarations, overrides: Mapping[str, Any]) -> None:
    names: dict[str, tree.Node] = {}
    for node in declared["param"]:
        assert isinstance(node.name, tree.Word) and node.subject
        with scope.attempt():
            scope.claim(node.name, names, "param")
            name = node.name.text
            if not is_name(name) or name.lower() in RESERVED:
                raise Mistake(
                    node.name.span, f"a param cannot be named '{name}'", "use a plain word that is not reserved"
                )
            scope.params[name] = (
                _override(overrides[name], node.subject) if name in overrides else filled(scope, node.subject)
            )
    for name in overrides:
        if name not in names and not scope.mistakes:
            hint = suggestion(str(name), names) or "it has none"
            raise FuzzyError(f"{scope.source.file} has no param '{name}'; {hint}")


def _check_variables(scope: Scope, document: tree.Document, declared: Declarations) -> None:
    own_lines = {node.name.text for node in declared["input"] if isinstance(node.name, tree.Word)}
    listed = []
    for node in document.statements:
        if isinstance(node, tree.Declaration):
            with scope.attempt(node.name):
                if node.keyword == "input":
                    variables.check_input(scope, node)
                elif node.keyword == "output":
                    variables.check_output(scope, node)
                elif node.keyword in ("inputs", "group", "view", "views"):
                    listed.append((node, groups.check_selection(scope, node, own_lines)))
    for node, names in listed:
        if names:
            with scope.attempt(node.name):
                groups.check_group(scope, node, names)


def _check_rebuild(step: Choice, line: tree.Step) -> None:
    for generator in filter(None, (step["terms"], step["rules"])):
        variables.check_generated_shape(generator, line)
        if generator.name == "transfer":
            raise Mistake(line.span, "'rebuild' cannot transfer", "write the line: rules from transfer(source)")


def _check_phases(scope: Scope, declared: Declarations) -> tuple[Phase, ...]:
    phases = []
    names: dict[str, tree.Node] = {}
    # A step that failed may have been the one that makes gates.
    may_have_gates = "fit" in scope.doubtful
    for node in declared["phase"]:
        assert isinstance(node.name, tree.Word)
        steps = []
        with scope.attempt():
            scope.claim(node.name, names, "phase")
            if node.body is None:
                raise Mistake(node.span, "a phase needs steps", "list them in braces: { fit(epochs = 100) }")
        for line in node.body or ():
            assert isinstance(line, tree.Step)
            step = None
            with scope.attempt():
                steps.append(step := resolve(scope, line.call, choice("step"), "a step"))
                if step.name == "rebuild":
                    _check_rebuild(step, line)
                if step.name == "search_pruning" and not may_have_gates:
                    hint = "put fit(gate = ...) before it, or use prune_rules or prune_features, which need none"
                    raise Mistake(line.span, "'search_pruning' has no gates to go by", hint)
                if "zeta" in step.given and not may_have_gates:
                    hint = "remove zeta to prune by the loss, or put fit(gate = ...) before this step"
                    raise Mistake(line.span, f"zeta is a threshold on gates, and '{step.name}' has none", hint)
            may_have_gates = may_have_gates or not step or (step.name == "fit" and step["gate"] != "none")
        phases.append(Phase(node.name.text, tuple(steps)))
    return tuple(phases)


def _check_claims(
    scope: Scope, document: tree.Document, rule_names: dict[str, tree.Node], generates_rules: bool
) -> tuple[tree.Expect | tree.Require, ...]:
    checks: list[tree.Expect | tree.Require] = []
    for node in document.statements:
        with scope.attempt():
            if isinstance(node, tree.Expect):
                checks.append(claims.check_expect(scope, node, rule_names, generates_rules))
            elif isinstance(node, tree.Require):
                checks.append(claims.check_require(scope, node))
    return tuple(checks)


def _check_presence(scope: Scope, declared: Declarations) -> None:
    needs = {
        "input": (("input", "inputs", "group", "view", "views"), "input NAME in [LOW, HIGH], or inputs *"),
        "output": (("output",), "output NAME in [LOW, HIGH], or output *"),
        "rules": (("rules",), "rules mamdani { ... }, or rules tsk from coco"),
    }
    end = len(scope.source.text.rstrip())
    for noun, (keywords, form) in needs.items():
        if not any(declared[keyword] for keyword in keywords):
            scope.report(Mistake(Span(end, end), f"this spec has no {noun}", f"add a line such as: {form}"))


def _holds_overrides(block: Block) -> bool:
    lines = (block.source and block.source.body) or ()
    return any(isinstance(line, tree.Rule) and line.override for line in lines)


def _check_document(scope: Scope, document: tree.Document, overrides: Mapping[str, Any]) -> Model:
    declared: dict[str, list[tree.Declaration]] = defaultdict(list)
    for node in document.statements:
        if isinstance(node, tree.Declaration):
            declared[node.keyword].append(node)
    _check_header(scope, document, declared)
    _check_params(scope, declared, overrides)
    _check_variables(scope, document, declared)
    blocks = []
    rule_names: dict[str, tree.Node] = {}
    for node in declared["rules"]:
        with scope.attempt():
            blocks.append(check_block(scope, node, rule_names))
    phases = _check_phases(scope, declared)
    if not any(step.name == "grow" for phase in phases for step in phase.steps):
        # A block that holds only overrides takes no part in inference.
        blocks = [block for block in blocks if block.rules or block.generator or not _holds_overrides(block)]
    generates_rules = any(block.generator or not block.rules for block in blocks)
    scope.awaits_data = generates_rules or bool(phases or scope.wildcards or scope.mistakes)
    checks = _check_claims(scope, document, rule_names, generates_rules)
    ignored = tuple(
        name.text for node in declared["ignore"] if isinstance(node.subject, tree.Labels) for name in node.subject.items
    )
    model = Model(
        name=next((node.name.text for node in declared["model"] if isinstance(node.name, tree.Word)), None),
        inputs=tuple(scope.inputs),
        outputs=tuple(scope.outputs),
        input_terms=assign_override_keys(scope, scope.input_side.terms.build()),
        output_terms=scope.output_side.terms.build(),
        groups=tuple(scope.groups.values()),
        blocks=tuple(blocks),
        overrides=tuple(scope.overrides),
        checks=checks,
        trained=next(iter(declared["trained"]), None),
        plan=Plan(scope.params, tuple(scope.wildcards), ignored, phases),
        document=document,
    )
    # What is absent or does not fit may be on a line that failed, so these wait until all lines are sound.
    if not scope.mistakes and not model.is_transfer:
        _check_presence(scope, declared)
    if not scope.mistakes:
        for mistake in faults_of(model):
            scope.report(mistake)
    return model


def check(source: Source, params: Mapping[str, Any] | None = None) -> Model:
    """The model that a spec's text means, with `params` in place of the defaults."""
    with collector_paused():
        return check_parsed(source, parse_leniently(source), params)


def check_parsed(source: Source, parsed: Parsed, params: Mapping[str, Any] | None = None) -> Model:
    """The model that a tree means. Its spans point into `source`."""
    scope = Scope(source, parsed.mistakes, parsed.doubtful)
    # A number that overflows is reported as a mistake.
    with contextlib.suppress(TooManyMistakes), collector_paused(), np.errstate(over="ignore", invalid="ignore"):
        model = _check_document(scope, parsed.document, params or {})
        if not scope.mistakes:
            return model
    raise source.error(scope.mistakes)
