"""One callback for each production of the grammar, which builds its node while the line is parsed."""

import json
import math
from typing import Any

from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Mistake, Span
from fuzzydsl.syntax.tokens import Token

type Children = list[Any]


def _between(first: Token, last: Token) -> Span:
    return Span(first.start, last.start + len(last))


def _finite(text: str, span: Span) -> float:
    value = float(text)
    if math.isinf(value):
        raise Mistake(span, f"the number {text[:30]} is too large", "numbers go up to about 1e308")
    return value


def _declaration(keyword: Token, name: Any, subject: Any, options: Any = None, source: Any = None) -> Any:
    arguments = options.arguments if options else []
    return tree.Declaration(keyword.lower(), name, subject, arguments, source)


class TreeBuilder:
    """A production with no method here gives the list of its children."""

    def version(self, children: Children) -> Any:
        return _declaration(children[0], None, self.unsigned(children[1:]))

    def model(self, children: Children) -> Any:
        return _declaration(children[0], children[1], None)

    def param(self, children: Children) -> Any:
        return _declaration(*children)

    def inputs(self, children: Children) -> Any:
        return _declaration(children[0], None, *children[1:])

    def group(self, children: Children) -> Any:
        return _declaration(children[0], children[1], *children[3:])

    def ignore(self, children: Children) -> Any:
        return _declaration(children[0], None, tree.Labels(children[1:]))

    def rules(self, children: Children) -> Any:
        return _declaration(children[0], None, children[1], None, children[2])

    def trained(self, children: Children) -> Any:
        return _declaration(children[0], None, None, children[1])

    phase = model
    input = output = param
    views = inputs

    def expect(self, children: Children) -> Any:
        return tree.Expect(children[1], children[2:])

    def expect_score(self, children: Children) -> Any:
        return tree.Expect([], [self.claim(children[1:])])

    def claim(self, children: Children) -> Any:
        name, relation, value, *tolerance = children
        return tree.Claim(name, str(relation), value, *tolerance, span=name.span.to((value or name).span))

    def equal_claim(self, children: Children) -> Any:
        return self.claim([children[0], "=", *children[1:]])

    def class_claim(self, children: Children) -> Any:
        return self.claim([children[0], "is", children[1]])

    def rule_claim(self, children: Children) -> Any:
        return self.claim([children[0], "fires most", None])

    def require(self, children: Children) -> Any:
        _, output, label, direction, variable = children
        return tree.Require(output, label, direction.lower(), variable)

    def term(self, children: Children) -> Any:
        return tree.Term(children[1], children[2], children[0] is not None)

    def step(self, children: Children) -> Any:
        return tree.Step(children[0])

    def rule(self, children: Children) -> Any:
        modifier, name, premise, conclusions, weighting, attention = children
        weight, options = weighting or (None, None)
        premise = premise.lower() if isinstance(premise, Token) else premise
        arguments = options.arguments if options else []
        kind = modifier and modifier.type
        return tree.Rule(name, premise, conclusions, weight, arguments, attention, kind == "FIXED", kind == "OVERRIDE")

    def options_alone(self, children: Children) -> Any:
        return [None, children[0]]

    def pair(self, children: Children) -> Any:
        return tuple(children)

    score = pair

    def disjunction(self, children: Children) -> Any:
        return tree.Junction("or", children, span=children[0].span.to(children[-1].span))

    def all_of(self, children: Children) -> Any:
        return tree.Junction("and", children, span=children[0].span.to(children[-1].span))

    def negated(self, children: Children) -> Any:
        return tree.Negation(children[1], span=children[0].span.to(children[1].span))

    def hedged(self, children: Children) -> Any:
        hedge, inner = children
        return tree.Negation(inner, hedge.lower(), span=hedge.span.to(inner.span))

    def description(self, children: Children) -> Any:
        return tree.Description(children[0], children[1:], span=children[0].span.to(children[-1].span))

    indicator = description

    def not_word(self, children: Children) -> Any:
        return tree.Word("not", span=children[0].span)

    def equation(self, children: Children) -> Any:
        return tree.Equation(children[0], children[1], span=children[0].span)

    def formula(self, children: Children) -> Any:
        addends, negative = [], False
        for child in children:
            if isinstance(child, tree.Addend):
                child.negative, negative = negative, False
                addends.append(child)
            elif child == "-":
                negative = not negative
        return tree.Formula(addends, span=addends[0].span.to(addends[-1].span))

    def product(self, children: Children) -> Any:
        return tree.Addend(False, children[::2], span=children[0].span.to(children[-1].span))

    def centred(self, children: Children) -> Any:
        variable, sign, origin = children
        return tree.Centred(variable, str(sign), origin, span=variable.span.to(origin.span))

    def call(self, children: Children) -> Any:
        name = self.name(children[:1])
        return tree.Call(name, children[1].arguments, span=name.span.to(children[1].span))

    def options(self, children: Children) -> Any:
        return tree.Call(tree.Word(""), children[1:-1], span=_between(children[0], children[-1]))

    def argument(self, children: Children) -> Any:
        name, value = children
        return tree.Argument(name, value, span=(name or value).span.to(value.span))

    given = argument

    def labels(self, children: Children) -> Any:
        return tree.Labels(children[1:-1], span=_between(children[0], children[-1]))

    def mapping(self, children: Children) -> Any:
        return tree.Mapping(children[1:-1], span=_between(children[0], children[-1]))

    def list(self, children: Children) -> Any:
        items, span = children[1:-1], _between(children[0], children[-1])
        # A comment among its numbers keeps a vector from being one token.
        if items and all(isinstance(item, tree.Number) for item in items):
            return tree.Vector([item.value for item in items], ", ".join(item.text for item in items), span=span)
        return tree.List(items, span=span)

    def stretch(self, children: Children) -> Any:
        return tree.Stretch(children[0], children[1], span=children[0].span.to(children[1].span))

    def number(self, children: Children) -> Any:
        sign, digits = children
        text, span = f"{sign or ''}{digits}", _between(sign or digits, digits)
        return tree.Number(_finite(text, span), text, span=span)

    def unsigned(self, children: Children) -> Any:
        text, span = str(children[0]), children[0].span
        return tree.Number(_finite(text, span), text, span=span)

    def vector(self, children: Children) -> Any:
        span = children[0].span
        text = children[0][1:-1].strip().removesuffix(",")
        values = [*map(float, text.split(","))]
        if not math.isfinite(sum(values)):
            for number in text.split(","):
                _finite(number.strip(), span)
        return tree.Vector(values, text, span=span)

    def name(self, children: Children) -> Any:
        token = children[0]
        if token.type != "STRING":
            return tree.Word(str(token), span=token.span)
        try:
            text = json.loads(token, strict=False)
            text.encode()
        except ValueError:
            hint = 'write a backslash as \\\\ and a quotation mark as \\"; a path may use / on any system'
            raise Mistake(token.span, "this string holds an unknown escape", hint) from None
        return tree.Word(text, quoted=True, span=token.span)

    def star(self, children: Children) -> Any:
        return tree.Star(span=children[0].span)
