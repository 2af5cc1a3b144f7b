"""Reads MATLAB's FIS files, with what Octave and fuzzylite add to them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from fuzzydsl.formats import scanning, vocabulary
from fuzzydsl.formats.dialects import FUZZYLITE, MATLAB, OCTAVE, SourceDialect, pop_signature
from fuzzydsl.formats.maxima import translate_matlab_defuzzifier
from fuzzydsl.formats.report import Report, comment, look_up, printable
from fuzzydsl.formats.scanning import Line, finite_of, number_of, part, split
from fuzzydsl.formats.sentences import ANY
from fuzzydsl.formats.shapes import FIS_SHAPES, MATLAB_SHAPES, linear_of, middle_of, shape_of
from fuzzydsl.formats.singletons import find_equal_terms, has_shared_terms, unify_equal_terms
from fuzzydsl.formats.system import (
    WEIGHTED_AVERAGE,
    Block,
    Shape,
    System,
    Term,
    Variable,
    comments_of,
    conclusions_of,
    described,
    has_hedged_conclusion,
    junction,
)
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Mistake, Span
from fuzzydsl.syntax.literals import number

# A name in quotes may hold the signs that start a comment.
_CODE = re.compile(r"(?:[^'%#]++|'[^']*+'|')*+")
_HEADER = re.compile(r"\[\s*(system|rules|input|output)\s*+([0-9]{0,9})\s*\]", re.IGNORECASE | re.ASCII)
_TERM_KEY = re.compile(r"mf\s*([0-9]{1,9})", re.IGNORECASE | re.ASCII)
_TERM = re.compile(r"'(.*)'\s*:\s*'([^']*)'[\s,]*(\[[^']*)")
_RULE = re.compile(r"([^(]*)\(([^)]*)\)\s*:(.*)")
_ITEM = re.compile(r"[^\s,;\[\]]+")
_METHOD_KEYS = ("AndMethod", "OrMethod", "ImpMethod", "AggMethod", "DefuzzMethod")
_SYSTEM_KEYS = ("Name", "Type", "Version", "NumInputs", "NumOutputs", "NumRules", "DisableStructuralChecks")
_FUZZYLITE_KEYS = ("Enabled", "Default", "LockRange", "LockPrevious", "LockValid")
_VARIABLE_KEYS = ("Name", "Range", "NumMFs", *_FUZZYLITE_KEYS)
# Octave writes 1.0 for a new system, and keeps the version of a MATLAB file that it has read.
_VERSIONS = {"1.0": {OCTAVE}, "2.0": {MATLAB, OCTAVE}, "3.0": {MATLAB}, "6.0": {FUZZYLITE}}
_MATLAB_OPERATORS = {*vocabulary.MATLAB_T_NORMS, *vocabulary.MATLAB_S_NORMS}
_EXTENSION_OPERATORS = {*vocabulary.FIS_T_NORMS, *vocabulary.FIS_S_NORMS} - _MATLAB_OPERATORS
# A type-2 term has two more vectors, for the scale and the lag of its lower membership function.
_TYPE_2_LINE = re.compile(r"TypeReductionMethod\s*=|MF[^\[]*+(?:\[[^\[\]']*+\][\s,]*+){3}$", re.IGNORECASE)
_HEDGED_INDEX = re.compile(r"[^(.]*+\.0*+[1-9]")
_IS_SUGENO = {"mamdani": False, "sugeno": True, "takagi-sugeno": True, "larsen": False, "hybrid": False}
_FUZZYLITE_HEDGES = vocabulary.OCTAVE_HEDGES | {1: ("seldom",), 30: ("extremely",)}


@dataclass
class _Section:
    header: Line
    lines: list[Line] = field(default_factory=list)
    settings: dict[str, tree.Word] = field(default_factory=dict)

    def __getitem__(self, key: str) -> tree.Word:
        if key not in self.settings:
            raise Mistake(self.header.content.span, f"this section has no '{key}'", f"add a line '{key}=...'")
        return self.settings[key]


def _unquoted(word: tree.Word) -> tree.Word:
    text = word.text.removesuffix(";")
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return part(word, 1, len(text) - 1) if is_quoted else part(word, 0, len(text))


class _Reader:
    def __init__(self, report: Report, dialect: SourceDialect) -> None:
        self._report, self._dialect = report, dialect
        self._system = System()
        self._sections: dict[tuple[str, int], _Section] = {}

    def read(self) -> System:
        report, system = self._report, self._system
        self._find_sections()
        report.finish()
        with report.attempt():
            self._check_type_1()
            head = self._section("system")
            self._read_settings(head, _SYSTEM_KEYS + _METHOD_KEYS, system.comments)
            system.name = head.settings["Name"].text if "Name" in head.settings else ""
            self._dialect.narrow([*pop_signature(system.comments), *self._find_evidence(head)])
            system.hedges_firing = self._dialect.candidates == (FUZZYLITE,)
            self._read_variables(head, "input", system.inputs)
            self._read_variables(head, "output", system.outputs)
            block = self._read_methods(head)
            # Rules refer to terms by their places, which a faulty line would shift.
            report.finish()
            self._read_rules(head, block)
            for output in system.outputs:
                if output.is_weighted:
                    self._resolve_sugeno_aggregation(head, output)
                else:
                    self._resolve_maxima(head, output)
        return system

    def _check_type_1(self) -> None:
        for section in self._sections.values():
            for line in section.lines:
                if _TYPE_2_LINE.match(line.content.text):
                    hint = "in MATLAB, convert it with convertToType1 and save it again"
                    raise Mistake(line.content.span, "this is a type-2 system, and only type-1 is supported", hint)

    def _find_evidence(self, head: _Section) -> Iterator[set[str]]:
        """Yields, for each tool-specific construct in the file, the dialects that write it."""
        if "Version" in head.settings and head["Version"].text in _VERSIONS:
            yield _VERSIONS[head["Version"].text]
        if any(head[key].text.lower() in _EXTENSION_OPERATORS for key in _METHOD_KEYS if key in head.settings):
            yield {OCTAVE, FUZZYLITE}
        for (kind, _), section in self._sections.items():
            for line in section.lines:
                key, _, value = map(str.strip, line.content.text.partition("="))
                shape = match[2].lower() if (match := _TERM.fullmatch(value)) else ""
                if kind == "rules" and _HEDGED_INDEX.match(key):
                    yield {OCTAVE, FUZZYLITE}
                elif key in _FUZZYLITE_KEYS or (shape in FIS_SHAPES and shape not in MATLAB_SHAPES):
                    yield {FUZZYLITE}
                elif shape in ("linsmf", "linzmf"):
                    yield {MATLAB}

    def _find_sections(self) -> None:
        section = None
        for line in scanning.lines_of(self._report.source.text, _CODE, self._system.closing):
            if header := _HEADER.fullmatch(line.content.text):
                key, section = (header[1].lower(), int(header[2] or 0)), _Section(line)
                if self._sections.setdefault(key, section) is not section:
                    self._report.refuse(line.content.span, "this section is in the file twice", "remove one")
            elif section is None or line.content.text.startswith("["):
                hint = "the sections are [System], [Input1], ..., [Output1], ... and [Rules]"
                self._report.refuse(line.content.span, "this is not a section of a FIS file", hint)
                section = _Section(line)
            else:
                with self._report.attempt():
                    scanning.add_line(section.lines, line)

    def _section(self, kind: str, index: int = 0) -> _Section:
        if (kind, index) not in self._sections:
            end = len(self._report.source.text.rstrip())
            name = f"[{kind.title()}{index or ''}]"
            raise Mistake(Span(end, end), f"this file has no section {name}")
        return self._sections[kind, index]

    def _read_settings(self, section: _Section, keys: tuple[str, ...], comments: list[str]) -> list[Line]:
        """Keeps the section's settings, and gives its lines of terms."""
        term_lines = []
        comments += comments_of(section.header.notes)
        for line in section.lines:
            with self._report.attempt():
                key, value = scanning.setting_of(line.content, "=")
                if "NumMFs" in keys and _TERM_KEY.fullmatch(key.text):
                    term_lines.append(line)
                    continue
                name = look_up(key, {known: known for known in keys}, "key")
                if name in section.settings:
                    raise Mistake(key.span, f"'{name}' is in this section twice", "remove one")
                section.settings[name] = _unquoted(value)
                comments += comments_of(line.notes)
        return term_lines

    def _check_count(self, section: _Section, key: str, found: int) -> None:
        """Counts go stale when a file is edited by hand. What is listed is what counts."""
        if key in section.settings and number_of(section[key]) != found:
            self._report.note(section[key].span, f"{key} is {section[key].text}, but {found} are listed; all are used")

    def _read_variables(self, head: _Section, kind: str, variables: list[Variable]) -> None:
        count = sum(known == kind for known, _ in self._sections)
        for index in range(1, max(count, 1) + 1):
            with self._report.attempt():
                variables.append(self._variable(self._section(kind, index), kind))
        self._report.finish()
        self._check_count(head, f"Num{kind.title()}s", count)

    def _variable(self, section: _Section, kind: str) -> Variable:
        comments: list[str] = []
        term_lines = self._read_settings(section, _VARIABLE_KEYS, comments)
        variable = Variable(section["Name"], section.header.content.span, comments)
        variable.range = scanning.range_of(list(split(section["Range"], _ITEM)), section["Range"].span)
        # Where no rule fires, Octave and fuzzylite have no result.
        if kind == "output" and variable.range and MATLAB in self._dialect.candidates:
            variable.default = middle_of(variable.range)
        self._read_extensions(section, variable)
        taken: dict[str, int] = {}
        for index, line in enumerate(term_lines, 1):
            with self._report.attempt():
                scanning.check_term_count(variable.terms, line.content.span)
                variable.terms.append(term := self._term(line, index, kind))
                self._name_apart(term, index, taken)
        self._check_count(section, "NumMFs", len(term_lines))
        return variable

    def _name_apart(self, term: Term, index: int, taken: dict[str, int]) -> None:
        """MATLAB lets terms share a name, since rules go by their places."""
        written = term.name.text
        while not term.name.text or taken.setdefault(term.name.text, index) != index:
            term.name.text = f"{term.name.text or 'mf'}_{index}"
        if term.name.text != written:
            self._report.note(term.span, f"MF{index} '{written}' is named '{term.name.text}', to tell it apart")

    def _read_extensions(self, section: _Section, variable: Variable) -> None:
        """The keys that fuzzylite adds."""
        for key, value in section.settings.items():
            if key == "Default":
                variable.default = scanning.default_of(value)
            elif key == "LockRange":
                variable.clip = bool(finite_of(value))
            elif key in ("LockPrevious", "LockValid") and finite_of(value):
                self._report.lose("default", value.span, f"'{key}' is not supported: a model has no memory")
            elif key == "Enabled" and not finite_of(value):
                raise Mistake(value.span, "a variable with 'Enabled=0' is not supported", "enable it, or remove it")

    def _term(self, line: Line, index: int, kind: str) -> Term:
        key, value = scanning.setting_of(line.content, "=")
        match = _TERM.fullmatch(value.text)
        if not match or match[3].count("[") > 1 or not match[3].rstrip(";").endswith("]"):
            raise Mistake(value.span, "this is not a term", "the form is: MF1='low':'trimf',[0 1 2]")
        if int(key.text[2:]) != index:
            raise Mistake(key.span, f"expected MF{index} here", "number the terms in order, from 1")
        name, shape, items = (part(value, *match.span(group)) for group in (1, 2, 3))
        form, numbers = look_up(shape, FIS_SHAPES, "shape"), [number_of(word) for word in split(items, _ITEM)]
        if form.shape in ("linear", "singleton") and kind == "input":
            raise Mistake(shape.span, f"a term of an input cannot be '{shape.text}'", "give it a shape such as trimf")
        if form.shape == "linear":
            inputs = [variable.name.text for variable in self._system.inputs]
            return Term(name, linear_of(numbers, inputs, items.span), line.content.span, line.notes)
        if form.order and not self._system.hedges_firing:
            _check_decimal_commas(items, len(numbers) - len(form.order))
            # Early versions of MATLAB padded every term to four numbers with zeros.
            if any(numbers[len(form.order) :]):
                message = f"'{name.text}' has more numbers than {shape.text} takes, and the rest are ignored"
                if FUZZYLITE in self._dialect.candidates:
                    message += "; with --source-dialect fuzzylite, one more is a height"
                self._report.note(items.span, message)
            numbers = numbers[: len(form.order)]
        return Term(name, shape_of(form, numbers, items.span), line.content.span, line.notes)

    def _read_methods(self, head: _Section) -> Block:
        is_sugeno = look_up(head["Type"], _IS_SUGENO, "type of system")
        defuzzify = look_up(head["DefuzzMethod"], vocabulary.FIS_DEFUZZIFIERS, "defuzzifier")
        block = Block(self._section("rules").header.content.span)
        for key, operator in (("AndMethod", "and"), ("OrMethod", "or"), ("ImpMethod", "imply")):
            if not (is_sugeno and operator == "imply") and head[key].text:
                norms = vocabulary.FIS_S_NORMS if operator == "or" else vocabulary.FIS_T_NORMS
                block.operators[operator] = look_up(head[key], norms, key)
        for output in self._system.outputs:
            output.defuzzify = defuzzify
            if output.is_crisp and not output.is_weighted:
                output.defuzzify = WEIGHTED_AVERAGE
                if head["Type"].text != "hybrid":
                    message = f"'{head['DefuzzMethod'].text}' needs fuzzy sets, and '{output.name.text}' has none"
                    raise Mistake(head["DefuzzMethod"].span, message, "use 'wtaver' or 'wtsum'")
            is_summed = output.is_weighted
            output.aggregate = "sum" if is_summed else look_up(head["AggMethod"], vocabulary.FIS_S_NORMS, "AggMethod")
        return block

    def _resolve_sugeno_aggregation(self, head: _Section, output: Variable) -> None:
        """MATLAB and fuzzylite sum the rules whatever AggMethod is. Octave applies it to rules with equal values."""
        method = head.settings.get("AggMethod", tree.Word(""))
        aggregate = vocabulary.FIS_S_NORMS.get(method.text.lower(), "sum")
        if aggregate == "sum" or not (has_shared_terms(self._system, output) or find_equal_terms(self._system, output)):
            return
        subject = f"the rules that conclude the same value of '{output.name.text}'"
        readings = {MATLAB: "summed", OCTAVE: f"aggregated by {method.text}", FUZZYLITE: "summed"}
        if self._dialect.select(method.span, subject, readings) == OCTAVE:
            output.aggregate = aggregate
            unify_equal_terms(self._system, output)

    def _resolve_maxima(self, head: _Section, output: Variable) -> None:
        method, defuzzifier = head["DefuzzMethod"], translate_matlab_defuzzifier(self._system, output)
        subject = f"'{method.text}' over the negative values of '{output.name.text}'"
        readings = {MATLAB: "ordered by magnitude", OCTAVE: "ordered by value", FUZZYLITE: "ordered by value"}
        if defuzzifier == output.defuzzify or self._dialect.select(method.span, subject, readings) != MATLAB:
            return
        if defuzzifier is None:
            message = (
                f"MATLAB's '{method.text}' orders the maxima by magnitude, "
                f"which is not supported where '{output.name.text}' has both signs"
            )
            self._report.refuse(method.span, message, "to order them by value, add --source-dialect octave")
        output.defuzzify = defuzzifier or output.defuzzify

    def _resolve_omitted_outputs(self, rule: tree.Rule, zero_terms: dict[str, str]) -> None:
        """In MATLAB, a Sugeno rule with output index 0 concludes 0. `zero_terms` caches that term's name by output."""
        concluded = {conclusion.variable.text for conclusion in conclusions_of(rule)}
        for output in self._system.outputs:
            name = output.name.text
            if not output.is_weighted or name in concluded:
                continue
            # In a weighted sum, the 0 only replaces MATLAB's default, where the other tools have no result.
            other_reading = "ignored" if output.defuzzify == WEIGHTED_AVERAGE else "averaged in as 0"
            readings = {MATLAB: "averaged in as 0", OCTAVE: other_reading, FUZZYLITE: other_reading}
            if self._dialect.select(rule.span, f"a rule with index 0 for '{name}'", readings) == MATLAB:
                if name not in zero_terms:
                    zero_terms[name] = _add_zero_term(output, rule.span)
                rule.conclusions.append(described(name, [zero_terms[name]], rule.span))

    def _check_hedged_conclusions(self, rule: tree.Rule) -> None:
        # fuzzylite is selected only where it is the one candidate, and then `hedges_firing` is already set.
        on_set = "applied to the set"
        readings = {MATLAB: on_set, OCTAVE: on_set, FUZZYLITE: "applied to the firing strength"}
        if has_hedged_conclusion(rule):
            self._dialect.select(rule.span, "a hedge or 'not' in a conclusion", readings)

    def _select_rule_lines(self, head: _Section, lines: list[Line]) -> list[Line]:
        count = number_of(head["NumRules"]) if "NumRules" in head.settings else len(lines)
        if not 0 < count < len(lines):
            self._check_count(head, "NumRules", len(lines))
            return lines
        span, subject = head["NumRules"].span, f"NumRules is {count:g}, but {len(lines)} are listed"
        readings = {MATLAB: "all are used", OCTAVE: f"the first {count:g} are used", FUZZYLITE: "all are used"}
        dialect = self._dialect.select(span, subject, readings)
        if len(self._dialect.candidates) == 1:
            self._report.note(span, f"{subject}; {readings[dialect]}")
        return lines[: int(count)] if dialect == OCTAVE else lines

    def _read_rules(self, head: _Section, block: Block) -> None:
        section, zero_terms = self._section("rules"), dict[str, str]()
        block.comments = comments_of(section.header.notes)
        # All lines are parsed first, because a zero term must not be reachable by an index in the file.
        parsed: list[tuple[Line, tree.Rule | None]] = []
        for line in self._select_rule_lines(head, section.lines):
            with self._report.attempt():
                scanning.check_rule_count(parsed, line.content.span)
                parsed.append((line, self._rule(line)))
        for line, rule in parsed:
            if rule:
                self._check_hedged_conclusions(rule)
                self._resolve_omitted_outputs(rule, zero_terms)
            if rule and rule.conclusions:
                block.rules.append(rule)
            else:
                self._report.note(line.content.span, "rules that can have no effect are left out")
                block.comments.append(comment(f"No effect: {line.content.text}"))
        self._system.blocks.append(block)

    def _rule(self, line: Line) -> tree.Rule | None:
        system, span = self._system, line.content.span
        match = _RULE.fullmatch(line.content.text.rstrip(";"))
        if not match:
            raise Mistake(span, "this is not a rule", "the form is: 1 2, 1 (1) : 1")
        listed, weight, connection = (part(line.content, *match.span(group)) for group in (1, 2, 3))
        indices, width = list(split(listed, _ITEM)), len(system.inputs)
        if len(indices) != width + len(system.outputs):
            message = f"a rule needs {width + len(system.outputs)} indices, not {len(indices)}"
            raise Mistake(listed.span, message, "give one for each input and output, and 0 where it is not used")
        if number_of(connection) not in (1, 2):
            raise Mistake(connection.span, "a rule's connective is 1 or 2", "1 is 'and', and 2 is 'or'")
        connective = "and" if number_of(connection) == 1 else "or"
        conditions: list[tree.Condition] = [*self._descriptions(system.inputs, indices[:width])]
        conclusions = self._descriptions(system.outputs, indices[width:])
        if not conditions and connective == "or":
            return None
        factor = number(finite_of(weight))
        factor.span = weight.span
        premise = junction(connective, conditions) if conditions else "always"
        return tree.Rule(None, premise, [*conclusions], factor, span=span, notes=line.notes)

    def _descriptions(self, variables: list[Variable], indices: list[tree.Word]) -> list[tree.Description]:
        known = _FUZZYLITE_HEDGES if self._system.hedges_firing else vocabulary.OCTAVE_HEDGES
        descriptions = []
        for variable, word in zip(variables, indices, strict=True):
            code = finite_of(word)
            index, hundredths = int(abs(code)), round(abs(code) % 1 * 100)
            if self._system.hedges_firing and code == 0.99:
                descriptions.append(described(variable.name.text, [ANY], word.span))
            elif index > len(variable.terms) or (code and not index):
                message = f"'{printable(variable.name.text)}' has no term {word.text}"
                raise Mistake(word.span, message, f"it has {len(variable.terms)} terms")
            elif hundredths not in known:
                message = f"the hedge in {word.text}, a power of {hundredths / 10:g}, is not supported"
                raise Mistake(word.span, message, "the hedges are .05 (somewhat), .2 (very) and .4 (very very)")
            elif index:
                words = [*["not"] * (code < 0), *known[hundredths], variable.terms[index - 1].name.text]
                descriptions.append(described(variable.name.text, words, word.span))
        return descriptions


def _add_zero_term(output: Variable, span: Span) -> str:
    """Adds the constant 0 to `output`, and returns its name."""
    names, name = {term.name.text for term in output.terms}, "zero"
    while name in names:
        name += "_"
    output.terms.append(Term(tree.Word(name, span=span), Shape("singleton", (0.0,)), span))
    return name


def _check_decimal_commas(items: tree.Word, surplus: int) -> None:
    if surplus > 0 and "," in items.text:
        raise Mistake(items.span, "this term has too many numbers", "write decimals with a point")


def read_fis(report: Report, dialect: SourceDialect) -> System:
    return _Reader(report, dialect).read()
