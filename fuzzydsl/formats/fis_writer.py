"""Writes MATLAB's FIS files. A rule there is one term of each variable under one connective."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from types import MappingProxyType

from fuzzydsl.formats import polylines, vocabulary
from fuzzydsl.formats.dialects import MATLAB, OCTAVE
from fuzzydsl.formats.maxima import translate_matlab_defuzzifier
from fuzzydsl.formats.report import comment
from fuzzydsl.formats.shapes import MATLAB_SHAPES, middle_of, range_covered
from fuzzydsl.formats.system import (
    WEIGHTED_AVERAGE,
    Block,
    Shape,
    Term,
    Variable,
    conclusions_of,
    get_weight,
    has_hedged_conclusion,
    words_of,
)
from fuzzydsl.formats.writing import Writer, format_condition, spaced
from fuzzydsl.syntax import tree

# The most rules that one is split into.
_MOST_ALTERNATIVES = 1000

type Conjunction = list[tree.Description]


def _alternatives(condition: tree.Condition | str) -> list[Conjunction]:
    """The condition as an `or` of `and`s, or nothing if there would be too many."""
    if isinstance(condition, tree.Description):
        return [[condition]]
    assert isinstance(condition, tree.Junction)
    choices = [_alternatives(part) for part in condition.parts]
    count = (sum if condition.connective == "or" else math.prod)(map(len, choices))
    if not all(choices) or count > _MOST_ALTERNATIVES:
        return []
    if condition.connective == "or":
        return [conjunction for choice in choices for conjunction in choice]
    return [[part for conjunction in chosen for part in conjunction] for chosen in product(*choices)]


def _fits_one_row(parts: list[tree.Condition] | Conjunction) -> bool:
    return len({part.variable.text for part in parts if isinstance(part, tree.Description)}) == len(parts)


def _straight(shape: Shape) -> Shape | None:
    """A triangle or a trapezoid whose corners all differ, as Octave needs, or None if the shape is neither."""
    corners = polylines.corners_of(shape)
    if corners is None:
        return None
    far = (-2 * polylines.FAR, -polylines.FAR, polylines.FAR, 2 * polylines.FAR)
    a, b, c, d = (corner if math.isfinite(corner) else end for corner, end in zip(corners, far, strict=True))
    plain = Shape("triangle", (a, b, d)) if b == c else Shape("trapezoid", (a, b, c, d))
    return polylines.through(polylines.leaning(polylines.points_of(plain) or ()))


def _join_conclusions(blocks: list[Block]) -> None:
    """Joins rules that have the same firing strength and conclude on different outputs."""
    rules_by_firing: dict[Hashable, list[tree.Rule]] = {}
    for block in blocks:
        for rule in block.rules:
            operators = (block.operators.get("and"), block.operators.get("or"))
            outputs = {conclusion.variable.text for conclusion in conclusions_of(rule)}
            rules = rules_by_firing.setdefault((format_condition(rule.premise, str), get_weight(rule), operators), [])
            for earlier in rules:
                if outputs.isdisjoint(conclusion.variable.text for conclusion in conclusions_of(earlier)):
                    earlier.conclusions, rule.conclusions = earlier.conclusions + rule.conclusions, []
                    name_comments = (comment(rule.name.text),) if rule.name else ()
                    earlier.notes = tree.Notes(earlier.notes.above + rule.notes.above + name_comments)
                    break
            else:
                rules.append(rule)
        block.rules = [rule for rule in block.rules if rule.conclusions]


class MatlabWriter(Writer):
    marker = "%"
    dialect = MATLAB
    t_norms: Mapping[str, str] = vocabulary.MATLAB_T_NORMS
    s_norms: Mapping[str, str] = vocabulary.MATLAB_S_NORMS
    hedges: Mapping[int, tuple[str, ...]] = MappingProxyType({0: ()})

    def lines(self) -> Iterator[str]:
        system = self.system
        self.sum_over_rules()
        self._adapt_outputs()
        # MATLAB reads rules up to the end of the file.
        system.comments, system.closing = system.comments + system.closing, []
        for variable in system.inputs:
            variable.terms = variable.terms or [Term(tree.Word("always"), polylines.EVERYWHERE)]
        self._places = {
            (variable.name.text, term.name.text): place
            for variable in (*system.inputs, *system.outputs)
            for place, term in enumerate(variable.terms, 1)
        }
        # The connectives that the rows use, once rules have been split.
        self._connectives: dict[str, list[Block]] = {"and": [], "or": []}
        rules = [line for block in system.blocks for line in self._block(block)]
        yield from self._system_section(sum(not line.startswith(self.marker) for line in rules))
        for place, variable in enumerate(system.inputs, 1):
            yield from self._variable(f"Input{place}", variable, is_output=False)
        for place, output in enumerate(system.outputs, 1):
            yield from self._variable(f"Output{place}", output, is_output=True)
        yield from ["", "[Rules]", *rules]

    def _adapt_outputs(self) -> None:
        """Handles the two points where MATLAB differs from a spec: output index 0, and the order of maxima."""
        system = self.system
        if all(output.is_weighted for output in system.outputs):
            _join_conclusions(system.blocks)
            self._check_omitted_outputs()
        for output in system.outputs:
            defuzzifier, name = translate_matlab_defuzzifier(system, output), output.name.text
            if defuzzifier is None:
                what = f"'defuzzify = {output.defuzzify}' where '{name}' has both signs"
                self.refuse(output.span, what, "MATLAB orders maxima by magnitude; --dialect octave, FLL and FCL can")
            elif defuzzifier != output.defuzzify:
                message = f"MATLAB orders maxima by magnitude, so 'som' and 'lom' are swapped for the negative '{name}'"
                self.report.note(output.span, f"{message}; Octave and fuzzylite would misread it")
                output.defuzzify = defuzzifier

    def _check_omitted_outputs(self) -> None:
        for output in self.system.outputs:
            name = output.name.text
            rules = (r for r in self.system.rules if all(c.variable.text != name for c in conclusions_of(r)))
            if (rule := next(rules, None)) is None:
                continue
            if output.defuzzify == WEIGHTED_AVERAGE:
                hint = "MATLAB would average in 0 for it; --dialect octave, FLL and FCL can"
                self.refuse(rule.span, f"a Sugeno rule with no conclusion on '{name}'", hint)
            elif output.may_be_silent and output.default != 0:
                message = f"where only rules with no conclusion on '{name}' fire, it is 0 in MATLAB"
                if output.default is None:
                    self.report.note(rule.span, message)
                else:
                    self.report.lose("default", rule.span, f"{message}, not its 'default'")

    def _method(self, key: str, table: Mapping[str, str], blocks: list[Block], unused: str) -> str:
        """The one operator of the blocks that need it."""
        if not blocks:
            return vocabulary.spelling(self.system.blocks[0].operators.get(key, ""), table) or unused
        for block in blocks:
            if block.operators[key] != blocks[0].operators[key]:
                self.refuse(block.span, f"blocks that differ in '{key}'", "FLL and FCL can")
                break
        return self.spell(blocks[0].operators[key], table, key, blocks[0].span)

    def _system_section(self, rule_count: int) -> Iterator[str]:
        system, first = self.system, self.system.outputs[0]
        aggregate = "sum" if first.is_weighted else first.aggregate
        for output in system.outputs:
            if output.defuzzify != first.defuzzify or not (output.is_weighted or output.aggregate == aggregate):
                self.refuse(output.span, "outputs that are aggregated or defuzzified in different ways", "FLL can")
        implying = [] if first.is_weighted else [block for block in system.blocks if "imply" in block.operators]
        yield from ["[System]", f"Name='{system.name}'", f"Type='{'sugeno' if first.is_weighted else 'mamdani'}'"]
        yield from ["Version=2.0", f"NumInputs={len(system.inputs)}", f"NumOutputs={len(system.outputs)}"]
        yield f"NumRules={rule_count}"
        yield f"AndMethod='{self._method('and', self.t_norms, self._connectives['and'], 'min')}'"
        yield f"OrMethod='{self._method('or', self.s_norms, self._connectives['or'], 'max')}'"
        yield f"ImpMethod='{self._method('imply', self.t_norms, implying, '') if implying else 'prod'}'"
        yield f"AggMethod='{self.spell(aggregate, self.s_norms, 'aggregate', first.span)}'"
        yield f"DefuzzMethod='{vocabulary.spelling(first.defuzzify, vocabulary.FIS_DEFUZZIFIERS)}'"

    def _variable(self, section: str, variable: Variable, is_output: bool) -> Iterator[str]:
        self.lose_clip(variable, is_output)
        ends = variable.range if variable.range and variable.range[0] < variable.range[1] else None
        ends = ends or range_covered(variable.terms) or (0.0, 1.0)
        if ends != variable.range:
            self.report.note(variable.span, "every variable needs a range, so some take that of their terms")
        if is_output:
            self.note_resolution(variable)
            self._check_default(variable, middle_of(ends))
        yield from ["", *self.comments(variable.comments), f"[{section}]", f"Name='{variable.name.text}'"]
        yield from [f"Range=[{spaced(ends)}]", f"NumMFs={len(variable.terms)}"]
        for place, term in enumerate(variable.terms, 1):
            shape, numbers = self._shape(term, variable)
            yield from self.comments(term.notes.above)
            yield f"MF{place}='{term.name.text}':'{shape}',[{spaced(numbers)}]"

    def _check_default(self, output: Variable, middle: float) -> None:
        name = output.name.text
        if output.may_be_silent and output.default is None:
            self.report.note(output.span, f"where no rule fires, '{name}' is empty, and in MATLAB {middle:g}")
        elif output.may_be_silent and not math.isclose(output.default or 0.0, middle, rel_tol=1e-14):
            message = f"{self.title} cannot hold the 'default' of '{name}': where no rule fires, it gives {middle:g}"
            self.report.lose("default", output.span, message)

    def _shape(self, term: Term, variable: Variable) -> tuple[str, list[float]]:
        if isinstance(term.shape, Shape) and not variable.is_weighted:
            term = replace(term, shape=_straight(term.shape) or term.shape)
        return self.shape_in(term, MATLAB_SHAPES)

    def _rows(self, rule: tree.Rule, block: Block) -> list[tuple[str, Conjunction]]:
        """A rule as rows of the table, each with its connective."""
        assert not isinstance(rule.premise, str)
        premise = self.without_groups(rule.premise, block)
        if isinstance(premise, tree.Description):
            return [("and", [premise])]
        assert isinstance(premise, tree.Junction)
        if _fits_one_row(premise.parts):
            return [(premise.connective, [part for part in premise.parts if isinstance(part, tree.Description)])]
        # The maximum passes through every t-norm, so rules that are joined by it can stand for `or`.
        first = self.system.outputs[0]
        is_split = block.operators["or"] == first.aggregate == "max" and not first.is_crisp
        rows = _alternatives(premise) if is_split else []
        if not rows or not all(map(_fits_one_row, rows)):
            self.refuse(rule.span, "a rule that mixes 'and' with 'or', or names an input twice", "FLL and FCL can")
            return []
        self.report.note(rule.span, "a rule that mixes 'and' with 'or', or names an input twice, becomes several")
        return [("and", row) for row in rows]

    def _indices(self, variables: list[Variable], descriptions: Conjunction) -> str:
        indices = {variable.name.text: "0" for variable in variables}
        for description in descriptions:
            *hedges, term = words_of(description)
            negations = next((at for at, hedge in enumerate(hedges) if hedge != "not"), len(hedges))
            hundredths = next((code for code, words in self.hedges.items() if [*words] == hedges[negations:]), None)
            if hundredths is None:
                hint = "FLL has every hedge, and --dialect octave has 'very' and 'somewhat'"
                self.refuse(description.span, f"the hedge '{' '.join(hedges)}'", hint)
            index = f"{'-' * (negations % 2)}{self._places[description.variable.text, term]}"
            indices[description.variable.text] = f"{index}.{hundredths:02}" if hundredths else index
        return " ".join(indices.values())

    def _block(self, block: Block) -> Iterator[str]:
        yield from self.comments(block.comments)
        for rule in block.rules:
            if self.system.outputs[0].is_crisp:
                self.refuse_hedged_conclusions(rule)
            elif has_hedged_conclusion(rule):
                self.report.note(rule.span, "a hedge in a conclusion acts on the set; fuzzylite would misread it")
            yield from self.rule_comments(rule)
            conclusions = self._indices(self.system.outputs, conclusions_of(rule))
            weight = rule.weight.text if rule.weight else "1"
            for connective, row in self._rows(rule, block):
                self._connectives[connective] += [block] * (len(row) > 1)
                yield f"{self._indices(self.system.inputs, row)}, {conclusions} ({weight}) : {1 + (connective == 'or')}"


class OctaveWriter(MatlabWriter):
    t_norms = vocabulary.OCTAVE_T_NORMS
    s_norms = vocabulary.OCTAVE_S_NORMS
    hedges = vocabulary.OCTAVE_HEDGES
    dialect = OCTAVE

    def _adapt_outputs(self) -> None:
        """Octave ignores a rule with output index 0 and orders maxima by value, as a spec does."""
        if (first := self.system.outputs[0]).defuzzify == "bisector":
            self.report.note(
                first.span, "version 0.4.6 of Octave's toolkit returns the bisector's index, not its value"
            )

    def _check_default(self, output: Variable, middle: float) -> None:
        if output.may_be_silent and output.default is not None:
            message = f"where no rule fires, '{output.name.text}' is {output.default:g}, and Octave has no result"
            # Every output that is imported from MATLAB has the middle of its range as its default.
            if math.isclose(output.default, middle, rel_tol=1e-14):
                self.report.note(output.span, message)
            else:
                self.report.lose("default", output.span, message)

    def _shape(self, term: Term, variable: Variable) -> tuple[str, list[float]]:
        name, numbers = super()._shape(term, variable)
        if name == "gbellmf" and not numbers[1].is_integer():
            self.report.refuse(term.span, "Octave cannot hold a bell whose power is not whole")
        if name in ("smf", "zmf", "pimf") and any(a == b for a, b in zip(numbers[::2], numbers[1::2], strict=True)):
            self.report.refuse(term.span, "Octave cannot hold a curved shape with a vertical side", "use a trapezoid")
        return name, numbers
