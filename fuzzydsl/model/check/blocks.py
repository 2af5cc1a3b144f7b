"""Checks rule blocks, their rules and conclusions."""

from fuzzydsl import limits
from fuzzydsl.model.catalogue import CATALOGUE, Choice
from fuzzydsl.model.catalogue.entries import FRACTION, NON_NEGATIVE, NUMBER, choice
from fuzzydsl.model.check.conditions import check_condition, hedges_of, term_of
from fuzzydsl.model.check.formulas import check_formula
from fuzzydsl.model.check.overrides import check_override
from fuzzydsl.model.check.scope import AlreadyReported, Scope
from fuzzydsl.model.check.values import resolve, resolve_options
from fuzzydsl.model.check.variables import check_generated_shape
from fuzzydsl.model.rules import ALWAYS, Block, Conclusion, Equals, Formula, IsClass, IsTerm, Rule
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Mistake

_WEIGHTS = {"mamdani": FRACTION, "complex_mamdani": NON_NEGATIVE, "tsk": NON_NEGATIVE, "vote": NUMBER}


def _named_conclusion(scope: Scope, node: tree.Description, method: Choice) -> Conclusion:
    side = scope.output_side
    number = scope.find(node.variable, side)
    output, word = scope.outputs[number], node.words[-1]
    hedges = hedges_of(node, side.term_ids[number], scope.labels_of(output))
    if output.categories and isinstance(word, tree.Word | tree.Number):
        if hedges:
            raise Mistake(node.words[0].span, "a class takes no hedge", "weaken or strengthen the rule with 'with'")
        return IsClass(number, scope.label_index(word, output))
    term, shape = term_of(scope, node, side, number, output)
    if not method.takes("defuzzify") and (shape != "singleton" or hedges):
        hint = f"write '{output.name} = NUMBER', or make this block 'rules mamdani'"
        raise Mistake(node.span, f"a {method.name} rule concludes a number, not a fuzzy set", hint)
    return IsTerm(number, term, hedges)


def _is_only_a_term(scope: Scope, name: str, output: int) -> bool:
    is_taken = name in scope.variable_names or name in scope.params
    return name in scope.output_side.term_ids[output] and not is_taken


def _equation(scope: Scope, node: tree.Equation, method: Choice) -> Conclusion:
    number = scope.find(node.name, scope.output_side)
    output = scope.outputs[number]
    if method.takes("defuzzify"):
        hint = f"write '{output.name} is TERM', or make this block 'rules tsk'"
        raise Mistake(node.span, "a mamdani rule concludes a term, not a formula", hint)
    scope.count(output.width, node)
    formulas: list[Formula | None] = [None] * output.width
    if isinstance(node.right, tree.Formula):
        if output.categories:
            hint = (
                f"write '{output.name} is {output.categories[0]}', or a score for each: {{{output.categories[0]}: 1}}"
            )
            raise Mistake(node.right.span, f"'{output.name}' is a class, not a number", hint)
        first = node.right.addends[0].factors[0]
        if isinstance(first, tree.Word) and _is_only_a_term(scope, first.text, number):
            hint = f"write '{output.name} is {first.text}'"
            raise Mistake(first.span, f"'{first.text}' is a term, not a number", hint)
        formulas = [check_formula(scope, node.right)]
    elif not output.categories and output.name in scope.doubtful:
        raise AlreadyReported
    elif not output.categories:
        raise Mistake(node.span, f"'{output.name}' has no classes", f"list them: output {output.name} in {{a, b}}")
    else:
        seen: dict[str, tree.Node] = {}
        for label, formula in node.right:
            with scope.attempt():
                scope.claim(label, seen, "class")
                formulas[scope.label_index(label, output)] = check_formula(scope, formula)
    if method.name == "tsk" and method["order"] == 0 and any(f and len(f.inputs) for f in formulas):
        raise Mistake(node.span, "rules of order 0 conclude constants", "write order = 1, or leave the inputs out")
    return Equals(number, tuple(formulas))


def _attention(scope: Scope, node: tree.Rule, method: Choice) -> tuple[Formula | None, ...]:
    if not node.attention:
        return ()
    if method.name != "tsk":
        raise Mistake(node.attention[0].span, "only tsk rules take attention", "remove it")
    names = [group.name for group in scope.groups.values() if group.is_view] or [
        output.name for output in scope.outputs[:1]
    ]
    scope.count(len(scope.groups), node)
    scores: list[Formula | None] = [None] * len(names)
    seen: dict[str, tree.Node] = {}
    for equation in node.attention:
        scope.claim(equation.name, seen, "attention")
        if equation.name.text not in names or not isinstance(equation.right, tree.Formula):
            message = "attention is one formula for a view, or for the output where there are no views"
            if equation.name.text in names:
                raise Mistake(equation.span, message, "remove the braces and the class labels")
            raise scope.unknown(equation.name, message, names)
        scores[names.index(equation.name.text)] = check_formula(scope, equation.right)
    return tuple(scores)


def _norm(scope: Scope, node: tree.Rule, method: Choice) -> tuple[float, float] | None:
    if not node.options:
        return None
    if method.name != "tsk" or method["normalise"].name != "layer_norm":
        raise Mistake(
            node.options[0].span,
            "only rules under a layer norm take options",
            "write the weight alone: with 0.5",
        )
    options = Choice(
        "declaration",
        "rule",
        resolve_options(scope, CATALOGUE["declaration"].entries["rule"], node.options, node.span),
    )
    return options["gain"], options["bias"]


def _rule(scope: Scope, node: tree.Rule, method: Choice) -> Rule:
    condition, weight = None, None
    conclusions: dict[int, Conclusion] = {}
    with scope.attempt():
        if node.premise == "otherwise" and method.name != "vote":
            hint = "give the output a (default = ...), or write 'always' for a rule with no condition"
            raise Mistake(node.span, "'otherwise' is the base of a vote block", hint)
        condition = ALWAYS if isinstance(node.premise, str) else check_condition(scope, node.premise)
    for written in node.conclusions:
        with scope.attempt():
            if isinstance(written, tree.Description):
                conclusion = _named_conclusion(scope, written, method)
            else:
                conclusion = _equation(scope, written, method)
            if conclusion.output in conclusions:
                output = scope.outputs[conclusion.output].name
                raise Mistake(written.span, f"this rule concludes on '{output}' twice", "split it into two rules")
            conclusions[conclusion.output] = conclusion
    if node.weight:
        with scope.attempt():
            weight = resolve(scope, node.weight, _WEIGHTS[method.name], f"the weight of a {method.name} rule")
    norm, attention = _norm(scope, node, method), _attention(scope, node, method)
    if condition is None or len(conclusions) < len(node.conclusions):
        raise AlreadyReported
    name = node.name.text if node.name else None
    return Rule(name, condition, tuple(conclusions.values()), weight, node.fixed, norm, attention, node)


def _method(scope: Scope, node: tree.Declaration) -> Choice:
    if node.subject is None:
        raise Mistake(node.span, "these rules need a kind", "write 'rules mamdani', 'rules tsk' or 'rules vote'")
    method: Choice = resolve(scope, node.subject, choice("block"), "the kind of rules")
    for option in ("over", "using"):
        if option in method.given:
            if not scope.wildcards:
                for name in method[option]:
                    with scope.attempt():
                        scope.find(tree.Word(name.text, span=name.span), scope.input_side)
            method = method.with_options({option: tuple(name.text for name in method[option])})
    return method


def _check_conditions(scope: Scope, node: tree.Declaration) -> None:
    """What can be checked in a block whose kind is not known."""
    for written in node.body or ():
        assert isinstance(written, tree.Rule)
        scope.doubtful.update([written.name.text] if written.name else [])
        if not isinstance(written.premise, str):
            with scope.attempt():
                check_condition(scope, written.premise)


def check_block(scope: Scope, node: tree.Declaration, rule_names: dict[str, tree.Node]) -> Block:
    generator: Choice | None = None
    if node.source:
        with scope.attempt():
            generator = resolve(scope, node.source, choice("rule_generator"), "'from'")
            assert generator
            check_generated_shape(generator, node.source)
        if generator is None and node.subject is None:
            scope.is_transfer = True
            raise AlreadyReported
    if generator and generator.name == "transfer":
        scope.is_transfer = True
        if node.subject or node.body:
            raise Mistake(node.span, "a transfer brings its own kind and rules", "write: rules from transfer(source)")
        return Block(Choice("block", "tsk"), (), generator, node)
    try:
        method = _method(scope, node)
    except Mistake, AlreadyReported:
        _check_conditions(scope, node)
        raise
    if method["and"].given.get("power") == "auto" and not node.source:
        scope.report(Mistake(node.span, "power = auto is for generated rules", "write the number"))
    if len(node.body or ()) > limits.RULES:
        raise Mistake(node.span, f"a block has at most {limits.RULES:,} rules", "split the model")
    rules = []
    for written in node.body or ():
        assert isinstance(written, tree.Rule)
        with scope.attempt():
            if written.name:
                scope.claim(written.name, rule_names, "rule")
        with scope.attempt():
            if written.override:
                own_block = Block(method.without("over", "using"), source=node)
                scope.overrides.append(check_override(scope, written, own_block))
            else:
                rules.append(_rule(scope, written, method))
    return Block(method, tuple(rules), generator, node)
