"""Reads the FuzzyLite Language."""

import re

from fuzzydsl import limits
from fuzzydsl.formats import scanning, vocabulary
from fuzzydsl.formats.dialects import FUZZYLITE, PYFUZZYLITE, SourceDialect, pop_signature
from fuzzydsl.formats.polylines import through
from fuzzydsl.formats.report import Report, comment, look_up
from fuzzydsl.formats.scanning import Line, number_of, split
from fuzzydsl.formats.sentences import Cursor, RuleReader, read_formula
from fuzzydsl.formats.shapes import FLL_SHAPES, linear_of, shape_of
from fuzzydsl.formats.singletons import has_shared_terms
from fuzzydsl.formats.system import Block, Linear, Shape, System, Term, Variable, comments_of
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import NOWHERE, Mistake

_CODE = re.compile(r"[^#]*")
_RULE_WORD = re.compile(r"[()]|[^\s()]+")
_FORMULA_WORD = re.compile(rf"{scanning.UNSIGNED}|[\w.]+|\S")
_FLAGS = {"true": True, "false": False}
_SECTIONS = ("engine", "inputvariable", "outputvariable", "ruleblock")
# Each key and what it sets, with the keys of earlier versions.
_VARIABLE_KEYS = {key: key for key in ("enabled", "range", "lock-range", "term")}
_OUTPUT_KEYS = _VARIABLE_KEYS | {key: key for key in ("aggregation", "defuzzifier", "default", "lock-previous")}
_OUTPUT_KEYS |= {"accumulation": "aggregation", "lock-valid": "lock-previous"}
_BLOCK_KEYS = {"conjunction": "and", "disjunction": "or", "implication": "imply"}
_BLOCK_KEYS |= {key: key for key in ("enabled", "activation", "rule")}
# Both exporters write all of these for every output. pyfuzzylite 8 omits a parameter that has its default value.
_EXPORTED_OUTPUT_KEYS = {"enabled", "range", "lock-range", "aggregation", "defuzzifier", "default", "lock-previous"}
_DEFAULT_RESOLUTIONS = {FUZZYLITE: 100, PYFUZZYLITE: 1000}
_OMITTED_PARAMETERS = (["Automatic"], [str(_DEFAULT_RESOLUTIONS[PYFUZZYLITE])])


def _find_evidence(output_lines: list[Line]) -> list[set[str]]:
    """Returns the dialect whose exporter writes an output in this way, if only one does."""
    pairs = (scanning.setting_of(line.content, ":") for line in output_lines)
    settings = {key.text.lower(): value.text for key, value in pairs}
    parameters = settings.get("defuzzifier", "").split()[1:]
    if settings.keys() & {"accumulation", "lock-valid"}:
        return [{FUZZYLITE}]
    # A missing key indicates a file that was typed, where an omission identifies nothing.
    if not settings.keys() >= _EXPORTED_OUTPUT_KEYS:
        return []
    if not parameters:
        return [{PYFUZZYLITE}]
    return [{FUZZYLITE}] if parameters in _OMITTED_PARAMETERS else []


def _is_none(value: tree.Word) -> bool:
    return value.text.lower() in ("none", "")


class _Reader:
    def __init__(self, report: Report, dialect: SourceDialect) -> None:
        self._report, self._dialect = report, dialect
        self._system = System(hedges_firing=True)
        self._disabled: set[int] = set()

    def read(self) -> System:
        sections: list[tuple[str, tree.Word, Line, list[Line]]] = []
        for line in scanning.lines_of(self._report.source.text, _CODE, self._system.closing):
            with self._report.attempt():
                key, value = scanning.setting_of(line.content, ":")
                if key.text.lower() in _SECTIONS:
                    sections.append((key.text.lower(), value, line, []))
                elif not sections:
                    raise Mistake(key.span, "this line is in no section", "an FLL file starts with 'Engine: NAME'")
                else:
                    scanning.add_line(sections[-1][-1], line)
        if not sections and not self._report.mistakes:
            self._report.refuse(NOWHERE, "this file has no sections", "an FLL file starts with 'Engine: NAME'")
        # A linear term lists all the inputs, wherever they are declared.
        self._input_names = [name.text for kind, name, *_ in sections if kind == "inputvariable"]
        for section in sections:
            self._section(*section)
        self._system.blocks = [block for block in self._system.blocks if id(block) not in self._disabled]
        evidence = (item for kind, *_, lines in sections if kind == "outputvariable" for item in _find_evidence(lines))
        self._dialect.narrow([*pop_signature(self._system.comments), *evidence])
        for output in self._system.outputs:
            if output.is_weighted:
                self._resolve_weighted_aggregation(output)
            else:
                self._resolve_sampling(output)
        return self._system

    def _section(self, kind: str, name: tree.Word, header: Line, lines: list[Line]) -> None:
        system, comments = self._system, comments_of(header.notes)
        block, variable = Block(header.content.span, comments), Variable(name, header.content.span, comments)
        variable.aggregate = ""
        if kind == "engine":
            system.name, system.comments = name.text, comments
        elif kind == "ruleblock":
            comments += [comment(name.text)] * bool(name.text)
            system.blocks.append(block)
        else:
            (system.inputs if kind == "inputvariable" else system.outputs).append(variable)
        for line in lines:
            key, value = scanning.setting_of(line.content, ":")
            if key.text.lower() not in ("term", "rule"):
                comments += comments_of(line.notes)
            with self._report.attempt():
                if key.text.lower() == "description":
                    comments += [comment(value.text)] * bool(value.text)
                elif kind == "ruleblock":
                    self._block_line(block, look_up(key, _BLOCK_KEYS, "key"), value, line)
                else:
                    keys = {"engine": {}, "inputvariable": _VARIABLE_KEYS, "outputvariable": _OUTPUT_KEYS}[kind]
                    self._variable_line(variable, look_up(key, keys, "key"), value, line, kind == "outputvariable")
        self._keep_first_terms(variable)

    def _keep_first_terms(self, variable: Variable) -> None:
        first: dict[str, Term] = {}
        for term in variable.terms:
            if first.setdefault(term.name.text, term) is not term:
                message = (
                    f"'{variable.name.text}' has several terms '{term.name.text}'; as in fuzzylite, the first is used"
                )
                self._report.note(term.span, message)
        variable.terms = list(first.values())

    def _resolve_weighted_aggregation(self, output: Variable) -> None:
        if output.aggregate not in ("", "sum") and has_shared_terms(self._system, output):
            subject = f"the rules that share a term of '{output.name.text}'"
            readings = {FUZZYLITE: "summed", PYFUZZYLITE: f"aggregated by {output.aggregate}"}
            if self._dialect.select(output.span, subject, readings) == PYFUZZYLITE:
                return
        output.aggregate = "sum"

    def _resolve_sampling(self, output: Variable) -> None:
        if not output.aggregate and not self._report.mistakes:
            self._report.refuse(output.span, f"'{output.name.text}' has no aggregation", "add 'aggregation: Maximum'")
        if output.resolution is None and not output.is_crisp:
            readings = {name: str(resolution) for name, resolution in _DEFAULT_RESOLUTIONS.items()}
            dialect = self._dialect.select(output.span, f"the omitted resolution of '{output.name.text}'", readings)
            output.resolution = _DEFAULT_RESOLUTIONS[dialect]

    def _variable_line(self, variable: Variable, key: str, value: tree.Word, line: Line, is_output: bool) -> None:
        span = line.content.span
        if key == "term":
            scanning.check_term_count(variable.terms, span)
            cursor = Cursor(split(value), value.span.start)
            name = cursor.name("the term's name")
            variable.terms.append(Term(name, self._shape(cursor, value, is_output), span, line.notes))
        elif key == "range":
            variable.range = scanning.range_of(list(split(value)), span)
        elif key == "lock-range":
            variable.clip = look_up(value, _FLAGS, "value")
        elif key == "default":
            variable.default = scanning.default_of(value)
        elif key == "aggregation" and not _is_none(value):
            variable.aggregate = look_up(value, vocabulary.FLL_S_NORMS, "aggregation")
        elif key == "defuzzifier":
            _read_defuzzifier(variable, Cursor(split(value), value.span.start))
        elif key == "lock-previous" and look_up(value, _FLAGS, "value"):
            self._report.lose("default", span, "'lock-previous' is not supported: a model has no memory")
        elif key == "enabled" and not look_up(value, _FLAGS, "value"):
            raise Mistake(span, "a variable with 'enabled: false' is not supported", "enable it, or remove it")

    def _shape(self, cursor: Cursor, value: tree.Word, is_output: bool) -> Shape | Linear:
        kind = cursor.name("a shape")
        rest = scanning.part(value, kind.span.end - value.span.start)
        if kind.text.lower() == "function":
            cursor = Cursor(split(rest, _FORMULA_WORD), kind.span.end)
            formula = read_formula(cursor)
            if cursor.key:
                raise cursor.unexpected("an operator")
            if "x" in formula.coefficients:
                raise Mistake(rest.span, "a Function term of 'x' is not supported", "there, 'x' is not an input's name")
            return formula
        form, numbers = look_up(kind, FLL_SHAPES, "shape"), [number_of(word) for word in split(rest)]
        if form.shape == "linear":
            return linear_of(numbers, self._input_names, value.span)
        shape = shape_of(form, numbers, value.span)
        # On an input, a constant is a degree.
        return through([(0.0, shape.numbers[0])]) if form.shape == "singleton" and not is_output else shape

    def _block_line(self, block: Block, key: str, value: tree.Word, line: Line) -> None:
        if key == "rule":
            scanning.check_rule_count(block.rules, value.span)
            cursor = Cursor(split(value, _RULE_WORD), value.span.start)
            rules = RuleReader(cursor).read()
            if cursor.key:
                raise cursor.unexpected("'and', 'with' or the end of the rule")
            rules[0].notes = line.notes
            block.rules += rules
        elif key == "enabled":
            if not look_up(value, _FLAGS, "value"):
                self._disabled.add(id(block))
                self._report.note(block.span, "a rule block with 'enabled: false' is left out")
        elif key == "activation" and value.text not in vocabulary.FLL_T_NORMS:
            if not _is_none(value):
                look_up(value, {"General": True}, "activation")
        elif not _is_none(value):
            # Before version 6, `activation` named the implication.
            norms = vocabulary.FLL_S_NORMS if key == "or" else vocabulary.FLL_T_NORMS
            block.operators["imply" if key == "activation" else key] = look_up(value, norms, "operator")


def _read_defuzzifier(variable: Variable, cursor: Cursor) -> None:
    variable.defuzzify = look_up(cursor.take(), vocabulary.FLL_DEFUZZIFIERS, "defuzzifier")
    if variable.is_weighted:
        cursor.accept("automatic", "takagisugeno", "tsukamoto")
    elif not cursor.key:
        return
    elif (resolution := scanning.finite_of(cursor.word)).is_integer() and 1 <= resolution <= limits.RESOLUTION:
        variable.resolution = int(resolution)
        cursor.take()
    if cursor.key:
        wanted = "the defuzzifier's type" if variable.is_weighted else f"a resolution from 1 to {limits.RESOLUTION:,}"
        raise cursor.unexpected(wanted)


def read_fll(report: Report, dialect: SourceDialect) -> System:
    return _Reader(report, dialect).read()
