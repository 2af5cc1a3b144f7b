"""A system as the tree of a spec, whose spans let the checker point into the foreign file."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

from fuzzydsl.errors import listing
from fuzzydsl.formats.polylines import EVERYWHERE, points_of
from fuzzydsl.formats.report import Report, comment
from fuzzydsl.formats.sentences import ANY
from fuzzydsl.formats.singletons import find_equal_terms, has_shared_terms, merge_shared_terms, uses_by_term
from fuzzydsl.formats.system import (
    WEIGHTED_SUM,
    Block,
    Linear,
    Shape,
    System,
    Term,
    Variable,
    conclusions_of,
    get_weight,
    has_hedged_conclusion,
    parts_of,
    words_of,
)
from fuzzydsl.formats.vocabulary import HEDGE_POWERS
from fuzzydsl.model.model import FORMAT_VERSION
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Mistake, Span
from fuzzydsl.syntax.literals import from_python, number


class _Inference(NamedTuple):
    """What outputs must share to be in one block."""

    kind: str
    options: tuple[tuple[str, Any], ...]


def _at(span: Span, value: Any) -> tree.Value:
    node = from_python(value)
    node.span = span
    return node


def _options(span: Span, options: dict[str, Any]) -> list[tree.Argument]:
    return [tree.Argument(tree.Word(key, span=span), _at(span, value), span=span) for key, value in options.items()]


def _vector(span: Span, numbers: tuple[float, float]) -> tree.Vector:
    return tree.Vector([value + 0.0 for value in numbers], span=span)


def _shape_call(shape: Shape, span: Span) -> tree.Call:
    values: list[tree.Value] = [_at(span, float(value)) for value in shape.numbers]
    if shape.name == "points":
        values = [_vector(span, point) for point in points_of(shape) or ()]
    arguments = [tree.Argument(None, value, span=span) for value in values]
    return tree.Call(tree.Word(shape.name, span=span), arguments, span=span)


def _formula(linear: Linear, span: Span) -> tree.Formula:
    addends = [
        tree.Addend(value < 0, [number(abs(value)), tree.Word(name, span=span)], span=span)
        for name, value in linear.coefficients.items()
        if value
    ]
    if linear.bias or not addends:
        addends.insert(0, tree.Addend(linear.bias < 0, [number(abs(linear.bias))], span=span))
    return tree.Formula(addends, span=span)


def _declaration(keyword: str, variable: Variable) -> tree.Declaration:
    span, default = variable.span, variable.default
    is_clipped = variable.clip and variable.range is not None
    if default is not None and variable.clip and variable.range:
        default = min(max(default, variable.range[0]), variable.range[1])
    options = _options(span, {"default": default} if default is not None and keyword == "output" else {})
    body: list[tree.Line] = [
        tree.Term(term.name, _shape_call(term.shape, term.span), span=term.span, notes=term.notes)
        for term in variable.terms
        if isinstance(term.shape, Shape)
    ]
    return tree.Declaration(
        keyword,
        variable.name,
        variable.range and _vector(span, variable.range),
        options + _options(span, {"clip": True} if is_clipped else {}),
        body=body or None,
        span=span,
        notes=tree.Notes(("", *variable.comments)),
    )


class _Assembler:
    def __init__(self, system: System, report: Report) -> None:
        self._system, self._report = system, report
        self._inputs = {variable.name.text: variable for variable in system.inputs}
        self._outputs = {variable.name.text: variable for variable in system.outputs}
        self._terms = {
            (variable.name.text, term.name.text): term
            for variable in (*system.inputs, *system.outputs)
            for term in variable.terms
        }
        for output in system.outputs:
            self._merge_rules(output)
        self._uses = Counter(
            (part.variable.text, words_of(part)[-1]) for rule in system.rules for part in conclusions_of(rule)
        )
        self._inferences = {name: self._inference(output) for name, output in self._outputs.items()}
        self._rule_names: Counter[str] = Counter()
        self._mamdani_rules: list[tree.Rule] = []

    def _merge_rules(self, output: Variable) -> None:
        """Where only a tsk block can hold the output, `or` replaces the aggregate, since that block sums its rules."""
        needs_tsk = output.defuzzify == WEIGHTED_SUM or any(isinstance(term.shape, Linear) for term in output.terms)
        # A mamdani block would aggregate two terms with equal values as one.
        needs_tsk |= bool(find_equal_terms(self._system, output))
        if output.is_weighted and needs_tsk and output.aggregate != "sum" and has_shared_terms(self._system, output):
            rules = (rule for uses in uses_by_term(self._system, output).values() for _, rule, _ in uses)
            if not any(map(has_hedged_conclusion, rules)):
                merge_shared_terms(self._system, output)

    def _inference(self, output: Variable) -> _Inference:
        name = output.name.text
        formulas = [term for term in output.terms if isinstance(term.shape, Linear)]
        used = [term for term in output.terms if self._uses[name, term.name.text]]
        shared = [term for term in used if self._uses[name, term.name.text] > 1]
        if unused := [term.name.text for term in formulas if not self._uses[name, term.name.text]]:
            self._report.note(output.span, f"formulas of '{name}' that no rule uses are left out: {listing(unused)}")
        if output.is_weighted and not all(term.is_crisp for term in used):
            message = f"'{name}' takes a weighted mean of fuzzy sets: Tsukamoto outputs are not supported"
            self._report.refuse(output.span, message, "use constants, or a defuzzifier such as the centroid")
        if output.is_weighted and (output.aggregate == "sum" or not shared):
            options: dict[str, Any] = {"order": int(bool(formulas))}
            options |= {"normalise": "none"} if output.defuzzify == WEIGHTED_SUM else {}
            return _Inference("tsk", tuple(options.items()))
        if formulas or output.defuzzify == WEIGHTED_SUM:
            message = f"the formulas or sums of '{name}' need a weighted defuzzifier that adds up its rules"
            hint = "write METHOD : COGS and ACCU : SUM in FCL, 'aggregation: none' in FLL, or AggMethod='sum' in FIS"
            self._report.refuse(output.span, message, hint)
        elif output.is_weighted and (equal_terms := find_equal_terms(self._system, output)):
            term_name, first_name = next(iter(equal_terms.items()))
            message = (
                f"the terms '{first_name}' and '{term_name}' of '{name}' have equal values, "
                "and aggregating them separately is not supported for these rules"
            )
            hint = f"to aggregate them together, as jFuzzyLogic does, conclude '{first_name}' in place of '{term_name}'"
            self._report.refuse(output.span, message, hint)
        options = {"aggregate": output.aggregate, "defuzzify": "centroid" if output.is_weighted else output.defuzzify}
        options |= {"resolution": output.resolution} if output.resolution is not None else {}
        return _Inference("mamdani", tuple(options.items()))

    def _check_premise(self, rule: tree.Rule, block: Block) -> None:
        for part in parts_of(rule.premise):
            if isinstance(part, tree.Junction) and part.connective not in block.operators:
                message = f"this block has no operator for '{part.connective}'"
                raise Mistake(part.span, message, "name one at the top of the block")
            if not isinstance(part, tree.Description):
                continue
            name = part.variable.text
            if name in self._outputs and name not in self._inputs:
                message = f"the output '{name}' is read in a condition, which is not supported"
                raise Mistake(part.span, message, "write the conditions of the rules that conclude on it here")
            if self._is_any(part):
                term = self._terms[name, ANY] = Term(tree.Word(ANY), EVERYWHERE, part.span)
                self._inputs[name].terms.append(term)

    def _is_any(self, condition: tree.Condition | str) -> bool:
        if not isinstance(condition, tree.Description) or not self._system.hedges_firing:
            return False
        name = condition.variable.text
        return words_of(condition)[-1] == ANY and name in self._inputs and (name, ANY) not in self._terms

    def _conclusion(self, conclusion: tree.Description) -> tuple[tree.Description | tree.Equation, Term | None]:
        """A conclusion, and the formula's term if it has become an equation."""
        term = self._terms.get((conclusion.variable.text, words_of(conclusion)[-1]))
        if term is None or isinstance(term.shape, Shape):
            return conclusion, None
        return tree.Equation(conclusion.variable, _formula(term.shape, term.span), span=conclusion.span), term

    def _pieces(self, rule: tree.Rule) -> list[tuple[_Inference, tree.Rule]]:
        """The rule, split where its conclusions cannot share a rule or a block."""
        groups: dict[tuple[_Inference, tuple[str, ...], int], list[tree.Description]] = {}
        hedges: tuple[str, ...] = ()
        seen: Counter[str] = Counter()
        for conclusion in conclusions_of(rule):
            name = conclusion.variable.text
            if self._system.hedges_firing and len(conclusion.words) > 1:
                # In fuzzylite, a hedge stays in force for the conclusions after it.
                hedges = (*words_of(conclusion)[:-1], *hedges)
                conclusion = replace(conclusion, words=conclusion.words[-1:])
            elif len(conclusion.words) > 1 and name in self._outputs and self._outputs[name].is_weighted:
                raise Mistake(
                    conclusion.span, "a hedge on a constant or a formula is not supported", "remove the hedge"
                )
            seen[name] += 1
            key = (self._inferences.get(name, _Inference("mamdani", ())), hedges, seen[name])
            groups.setdefault(key, []).append(conclusion)
        pieces = [(key[0], self._piece(rule, key[1], conclusions)) for key, conclusions in groups.items()]
        first = pieces[0][1]
        first.notes = tree.Notes(rule.notes.above, " ".join(filter(None, (first.notes.beside, rule.notes.beside))))
        return pieces

    def _piece(self, rule: tree.Rule, hedges: tuple[str, ...], written: list[tree.Description]) -> tree.Rule:
        conclusions, terms = zip(*map(self._conclusion, written), strict=True)
        premise, weight = _hedged(rule, hedges)
        piece = tree.Rule(None, premise, list(conclusions), weight, span=rule.span)
        formulas = [term.name for term in terms if term]
        name = rule.name
        # A formula's name lives on as the rule's, or else as a comment.
        if (
            not name
            and len(formulas) == len(written) == 1
            and self._uses[written[0].variable.text, formulas[0].text] == 1
        ):
            name = formulas[0]
        elif formulas:
            piece.notes = tree.Notes(beside=comment(", ".join(word.text for word in formulas)))
        piece.name = name and tree.Word(self._free_name(name.text), span=name.span)
        return piece

    def _free_name(self, wanted: str) -> str:
        name = wanted
        while self._rule_names[name]:
            self._rule_names[wanted] += 1
            name = f"{wanted}_{self._rule_names[wanted]}"
        self._rule_names[name] = 1
        return name

    def _blocks(self, block: Block) -> list[tree.Declaration]:
        bodies: dict[_Inference, list[tree.Rule]] = {}
        for rule in block.rules:
            with self._report.attempt():
                if self._is_any(rule.premise) and isinstance(rule.premise, tree.Description):
                    rule.premise = "always" if len(rule.premise.words) == 1 else rule.premise
                self._check_premise(rule, block)
                for inference, piece in self._pieces(rule):
                    bodies.setdefault(inference, []).append(piece)
        self._mamdani_rules += [
            rule for inference, body in bodies.items() if inference.kind == "mamdani" for rule in body
        ]
        declarations = [self._rules(block, inference, body) for inference, body in bodies.items()]
        for declaration in declarations[:1]:
            declaration.notes = tree.Notes(("", *block.comments))
        return declarations

    def _check_weights(self) -> None:
        heaviest = max(self._mamdani_rules, key=get_weight, default=None)
        if heaviest and heaviest.weight and (weight := get_weight(heaviest)) > 1:
            message = f"the weight of a mamdani rule must be from 0 to 1, not {weight:g}"
            hint = f"if the weights are relative, divide every rule's weight by {weight:g}; a rule without one has 1"
            self._report.refuse(heaviest.weight.span, message, hint)

    def _rules(self, block: Block, inference: _Inference, body: list[tree.Rule]) -> tree.Declaration:
        span, own = block.span, dict(inference.options)
        keys = ("and", "or", "imply") if inference.kind == "mamdani" else ("and", "or")
        outputs = (self._outputs.get(part.variable.text) for rule in body for part in conclusions_of(rule))
        needs_implication = inference.kind == "mamdani" and not all(output and output.is_weighted for output in outputs)
        if needs_implication and "imply" not in block.operators:
            self._report.refuse(span, "this block has no implication", "name one at the top of the block")
        options = {"order": own.pop("order")} if "order" in own else {}
        options |= {key: block.operators[key] for key in keys if key in block.operators} | own
        method = tree.Call(tree.Word(inference.kind, span=span), _options(span, options), span=span)
        return tree.Declaration("rules", None, method, body=[*body], span=span, notes=tree.Notes(("",)))

    def document(self) -> tree.Document:
        system, report = self._system, self._report
        # The checker would miss a formula that is declared twice, since formulas move into the rules.
        for output in system.outputs:
            seen: set[str] = set()
            for term in output.terms:
                if term.name.text in seen:
                    report.refuse(term.span, f"the term '{term.name.text}' is declared twice", "remove one")
                seen.add(term.name.text)
        for term in (term for variable in system.inputs for term in variable.terms):
            if isinstance(term.shape, Linear):
                report.refuse(term.span, "a Function or Linear term on an input is not supported", "give it a shape")
        blocks = [declaration for block in system.blocks for declaration in self._blocks(block)]
        self._check_weights()
        report.finish()
        notes = [comment(f"Note: {message}.") for message in report.notes]
        above = (*system.comments, *[""] * bool(system.comments and notes), *notes)
        statements: list[tree.Statement] = [
            tree.Declaration("fuzzydsl", subject=number(FORMAT_VERSION), notes=tree.Notes(above)),
            *[tree.Declaration("model", tree.Word(system.name))] * bool(system.name),
            *(_declaration("input", variable) for variable in system.inputs),
            *(_declaration("output", variable) for variable in system.outputs),
            *blocks,
        ]
        return tree.Document(statements, tree.Notes(("", *system.closing)))


def _hedged(rule: tree.Rule, hedges: tuple[str, ...]) -> tuple[tree.Condition | str, tree.Label | None]:
    """The premise and the weight of a rule whose weighted firing passes through hedges."""
    premise = rule.premise
    weight = get_weight(rule)
    for hedge in reversed(hedges):
        if isinstance(premise, str) or (weight != 1 and (hedge not in HEDGE_POWERS or not 0 <= weight <= 1)):
            message = f"'{hedge}' in the conclusion of a rule with a weight or no condition is not supported"
            raise Mistake(rule.span, message, "move the hedge into the condition")
        weight **= HEDGE_POWERS.get(hedge, 1)
        if isinstance(premise, tree.Description):
            premise = replace(premise, words=[tree.Word(hedge), *premise.words])
        else:
            premise = tree.Negation(premise, hedge, span=premise.span)
    label = number(weight)
    label.span = rule.weight.span if rule.weight else rule.span
    return premise, None if weight == 1 else label


def assemble(system: System, report: Report) -> tree.Document:
    return _Assembler(system, report).document()
