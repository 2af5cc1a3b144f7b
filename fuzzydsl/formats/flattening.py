"""A model as a system: every term named, every formula about zero, and every name safe. All of it is exact."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from fuzzydsl.errors import listing
from fuzzydsl.formats import system as plain
from fuzzydsl.formats.names import Names
from fuzzydsl.formats.polylines import EVERYWHERE
from fuzzydsl.formats.report import Report, comment
from fuzzydsl.formats.system import Linear, Shape, System, Term, Variable, comments_of, described, junction
from fuzzydsl.graph.lowering.sums import can_be_silent
from fuzzydsl.model.model import Model
from fuzzydsl.model.printing.variables import named_terms
from fuzzydsl.model.rules import AllOf, Block, Conclusion, Condition, Equals, Formula, Hedged, IsTerm, Joined, Rule
from fuzzydsl.model.terms import Terms
from fuzzydsl.model.variables import Input, Output
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Span
from fuzzydsl.syntax.formatter import format_document
from fuzzydsl.syntax.literals import number
from fuzzydsl.syntax.tree import span_of


def _shape(terms: Terms, term: int) -> Shape:
    name, numbers = terms.shape_of(term), terms.numbers_of(term).tolist()
    if name == "deformable":
        return Shape("gaussian", (numbers[0] + numbers[2], numbers[1]))
    if name == "wide_gaussian":
        return Shape("gaussian", (numbers[0], math.hypot(numbers[1], numbers[2]) / math.sqrt(2)))
    if name in ("ramp_up", "ramp_down"):
        return Shape("points", (numbers[0], float(name == "ramp_down"), numbers[1], float(name == "ramp_up")))
    return Shape(name, tuple(numbers))


def _comments(source: tree.Line | None) -> list[str]:
    return comments_of(source.notes) if source else []


class _Holder:
    """A variable, whose terms are added as they are needed."""

    def __init__(self, variable: Variable, names: Names) -> None:
        self.variable, self.names = variable, names
        self.by_key: dict[Hashable, str] = {}


class _Flattener:
    def __init__(self, model: Model, report: Report, keywords: frozenset[str]) -> None:
        self._model, self._report, self._keywords = model, report, keywords
        self._renamed: list[tuple[str, Span]] = []
        names = Names(keywords, [*(each.name for each in model.inputs), *(each.name for each in model.outputs)])
        self._inputs = self._holders(model.inputs, model.input_terms, names, "input")
        self._outputs = self._holders(model.outputs, model.output_terms, names, "output")
        self._rule_names = Names(keywords, (rule.name for rule in model.rules))

    def _claim(self, names: Names, wanted: str, fallback: str, span: Span, comments: list[str]) -> tree.Word:
        name = names.claim(wanted, fallback)
        if name != wanted:
            self._renamed.append((f"'{wanted}' as {name}", span))
            comments.append(comment(f"{name} is '{wanted}'"))
        return tree.Word(name, span=span)

    def _holders(self, variables: tuple[Input | Output, ...], terms: Terms, names: Names, noun: str) -> list[_Holder]:
        named, holders = named_terms(terms), []
        for place, variable in enumerate(variables):
            own = named.get(place, [])
            span, comments = span_of(variable.source), _comments(variable.source)
            name = self._claim(names, variable.name, noun, span, comments)
            for key, text in (("column", variable.column), ("unit", variable.unit)):
                comments += [comment(f"{key}: {text}")] * (text is not None)
            flat = Variable(name, span, comments, variable.range, clip=variable.clip)
            holders.append(_Holder(flat, Names(self._keywords, terms.names[own])))
            for term in own:
                self._term(holders[-1], terms, term, "term", span)
        return holders

    def _add(self, holder: _Holder, key: Hashable, make: Callable[[], Term]) -> str:
        if key not in holder.by_key:
            holder.variable.terms.append(make())
            holder.by_key[key] = holder.variable.terms[-1].name.text
        return holder.by_key[key]

    def _unnamed(self, holder: _Holder, shape: Shape | Linear, label: str, span: Span) -> str:
        key = shape if isinstance(shape, Shape) else (shape.bias, *shape.coefficients.items())
        return self._add(holder, key, lambda: Term(tree.Word(holder.names.claim(label, "term")), shape, span))

    def _term(self, holder: _Holder, terms: Terms, term: int, label: str, span: Span) -> str:
        """The name of a term. One that stands in place in a rule takes the rule's label."""
        if terms.names[term] is None:
            return self._unnamed(holder, _shape(terms, term), label, span)

        def make() -> Term:
            at, comments = span_of(terms.sources[term]), _comments(terms.sources[term])
            name = self._claim(holder.names, terms.names[term], "term", at, comments)
            return Term(name, _shape(terms, term), at, tree.Notes(tuple(comments)))

        return self._add(holder, term, make)

    def _plain(self, term: int, label: str, span: Span, root: int) -> tree.Description:
        terms = self._model.input_terms
        holder = self._inputs[terms.variables[term]]
        if root == 1:
            return described(holder.variable.name.text, [self._term(holder, terms, term, label, span)], span)
        # The n-th root of a Gaussian is a Gaussian that is √n times as wide.
        centre, width = _shape(terms, term).numbers
        wider = Shape("gaussian", (centre, width * math.sqrt(root)))
        name = self._unnamed(holder, wider, f"{terms.names[term] or label}_wide", span)
        return described(holder.variable.name.text, [name], span)

    def _condition(self, condition: Condition, label: str, span: Span, is_rooted: bool) -> tree.Condition:
        match condition:
            case AllOf(terms) if not len(terms):
                holder = self._inputs[0]
                return described(holder.variable.name.text, [self._unnamed(holder, EVERYWHERE, "always", span)], span)
            case AllOf(terms):
                root = len(terms) if is_rooted else 1
                return junction("and", [self._plain(term, label, span, root) for term in terms.tolist()])
            case Hedged(hedge, inner):
                written = self._condition(inner, label, span, is_rooted)
                if isinstance(written, tree.Description):
                    return replace(written, words=[tree.Word(hedge), *written.words])
                return tree.Negation(written, hedge, span=span)
            case Joined(connective, conditions):
                parts: list[tree.Condition] = []
                for written in (self._condition(part, label, span, is_rooted) for part in conditions):
                    is_chain = isinstance(written, tree.Junction) and written.connective == connective
                    parts += written.parts if isinstance(written, tree.Junction) and is_chain else [written]
                return junction(connective, parts)

    def _value(self, formula: Formula, factor: float) -> Shape | Linear:
        with np.errstate(all="ignore"):
            bias = float(formula.bias - formula.coefficients @ formula.origins) * factor
        names = [self._inputs[variable].variable.name.text for variable in formula.inputs.tolist()]
        coefficients = {name: value * factor for name, value in zip(names, formula.coefficients.tolist(), strict=True)}
        return Linear(bias, coefficients) if names else Shape("singleton", (bias,))

    def _conclusion(self, conclusion: Conclusion, label: str, span: Span, factor: float) -> tree.Description:
        holder, terms = self._outputs[conclusion.output], self._model.output_terms
        if isinstance(conclusion, IsTerm) and factor == 1:
            words = [*conclusion.hedges, self._term(holder, terms, conclusion.term, label, span)]
            return described(holder.variable.name.text, words, span)
        if isinstance(conclusion, IsTerm):
            conclusion = Equals(conclusion.output, (Formula(float(terms.numbers_of(conclusion.term)[0])),))
        assert isinstance(conclusion, Equals) and conclusion.formulas[0]
        name = self._unnamed(holder, self._value(conclusion.formulas[0], factor), label, span)
        return described(holder.variable.name.text, [name], span)

    def _is_rooted(self, block: Block) -> bool:
        """Whether the block's `and` is a geometric mean that wider Gaussians turn into a product."""
        gaussians = self._model.input_terms.have_shape("gaussian", "deformable", "wide_gaussian")
        are_plain = (isinstance(r.condition, AllOf) and gaussians[r.condition.terms].all() for r in block.rules)
        return block.method["and"].name == "geometric_mean" and all(are_plain)

    def _rule(self, rule: Rule, block: Block, place: int, heaviest: float, is_rooted: bool) -> tree.Rule:
        span, label = span_of(rule.source), rule.name or f"r{place}"
        weight, factor = 1.0 if rule.weight is None else rule.weight, 1.0
        # The formats' weights are from 0 to 1. A sum's go into its conclusions, and a mean's may all be scaled.
        if _defuzzifier(block) == plain.WEIGHTED_SUM and not 0 <= weight <= 1:
            weight, factor = 1.0, weight
        elif _defuzzifier(block) == plain.WEIGHTED_AVERAGE:
            weight /= heaviest
        return tree.Rule(
            tree.Word(self._rule_names.claim(rule.name, "r")) if rule.name else None,
            self._condition(rule.condition, label, span, is_rooted),
            [self._conclusion(conclusion, label, span, factor) for conclusion in rule.conclusions],
            None if weight == 1 else number(weight),
            span=span,
            notes=tree.Notes(tuple(_comments(rule.source))),
        )

    def _blocks(self) -> list[plain.Block]:
        averaged = (r for block, r in self._model.rules_with_blocks() if _defuzzifier(block) == plain.WEIGHTED_AVERAGE)
        heaviest = max((1.0, *(rule.weight or 0.0 for rule in averaged)))
        blocks, place = [], 1
        for block in self._model.blocks:
            operators = {key: block.method[key].name for key in ("and", "or", "imply") if block.method.takes(key)}
            if is_rooted := self._is_rooted(block):
                operators["and"] = "product"
                message = "the geometric mean is written as a product of wider Gaussians, which is the same"
                self._report.note(span_of(block.source), message)
            rules = [self._rule(rule, block, at, heaviest, is_rooted) for at, rule in enumerate(block.rules, place)]
            blocks.append(plain.Block(span_of(block.source), _comments(block.source), operators, rules))
            place += len(rules)
        return blocks

    def _settle(self, index: int, flat: Variable) -> None:
        output, concluding = self._model.outputs[index], self._model.concluding_on(index)
        block = concluding[0].block
        flat.default = output.default if isinstance(output.default, float | int) else None
        flat.may_be_silent = can_be_silent(self._model, concluding)
        flat.defuzzify, flat.aggregate = _defuzzifier(block), "sum"
        if block.concludes_sets:
            flat.aggregate = block.method["aggregate"].name
            flat.resolution = None if block.method["resolution"] == "auto" else block.method["resolution"]
            first = concluding[0].conclusion
            is_crisp = isinstance(first, IsTerm) and self._model.output_terms.shape_of(first.term) == "singleton"
            flat.defuzzify = plain.WEIGHTED_AVERAGE if is_crisp and flat.defuzzify == "centroid" else flat.defuzzify
        else:
            is_crisp = True
        # A set and a number cannot be terms of one output, and no rule uses those of the other kind.
        if strays := [term for term in flat.terms if term.is_crisp != is_crisp]:
            flat.terms = [term for term in flat.terms if term.is_crisp == is_crisp]
            self._report.note(strays[0].span, f"unused terms are left out: {listing(t.name.text for t in strays)}")

    def _closing(self) -> list[str]:
        """Lines that do not take part in a prediction."""
        kept = [*self._model.checks, *filter(None, [self._model.trained])]
        if kept:
            self._report.note(kept[0].span, "'expect', 'require' and 'trained' lines are kept as comments")
        if self._model.plan.phases:
            self._report.note(span_of(None), "the model is written as it stands, without its phases")
        return [
            comment(line.removeprefix("#")) for line in format_document(tree.Document([*kept])).splitlines() if line
        ]

    def system(self) -> System:
        model, blocks = self._model, self._blocks()
        for index, holder in enumerate(self._outputs):
            self._settle(index, holder.variable)
        if any(self._is_rooted(block) for block in model.blocks):
            _keep_used_terms([holder.variable for holder in self._inputs], blocks)
        document = model.document or tree.Document([])
        heads = [
            s for s in document.statements if isinstance(s, tree.Declaration) and s.keyword in ("fuzzydsl", "model")
        ]
        comments = [line for head in heads for line in _comments(head)]
        name = self._claim(Names(self._keywords), model.name or "model", "model", span_of(None), comments).text
        if self._renamed:
            self._report.note(self._renamed[0][1], f"names are written {listing(text for text, _ in self._renamed)}")
        inputs, outputs = ([holder.variable for holder in side] for side in (self._inputs, self._outputs))
        return System(name, comments, inputs, outputs, blocks, self._closing() + comments_of(document.closing))


def _defuzzifier(block: Block) -> str:
    if block.concludes_sets:
        return str(block.method["defuzzify"].name)
    is_sum = block.kind == "vote" or block.method["normalise"].name == "none"
    return plain.WEIGHTED_SUM if is_sum else plain.WEIGHTED_AVERAGE


def _keep_used_terms(inputs: list[Variable], blocks: list[plain.Block]) -> None:
    """Leaves out the terms that wider ones have replaced."""
    parts = (part for block in blocks for rule in block.rules for part in plain.parts_of(rule.premise))
    used = {(part.variable.text, plain.words_of(part)[-1]) for part in parts if isinstance(part, tree.Description)}
    for variable in inputs:
        variable.terms = [term for term in variable.terms if (variable.name.text, term.name.text) in used]


def flatten(model: Model, report: Report, keywords: frozenset[str]) -> System:
    return _Flattener(model, report, keywords).system()
