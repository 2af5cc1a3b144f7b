"""Reads the Fuzzy Control Language of IEC 61131-7, with what jFuzzyLogic and fuzzylite add to it."""

from collections.abc import Callable, Iterable

from fuzzydsl.errors import suggestion
from fuzzydsl.formats import scanning, vocabulary
from fuzzydsl.formats.dialects import FUZZYLITE, IEC, JFUZZYLOGIC, SourceDialect, pop_signature
from fuzzydsl.formats.fcl_evidence import find_evidence
from fuzzydsl.formats.fcl_scanner import Scanner, scan_tokens
from fuzzydsl.formats.polylines import Point, through
from fuzzydsl.formats.report import Report, comment, look_up
from fuzzydsl.formats.scanning import finite_of, is_number, number_of
from fuzzydsl.formats.sentences import RuleReader, read_formula
from fuzzydsl.formats.shapes import FLL_SHAPES, JFUZZYLOGIC_SHAPES, linear_of, range_covered, shape_of
from fuzzydsl.formats.singletons import find_equal_terms, has_shared_terms, unify_equal_terms, uses_by_term
from fuzzydsl.formats.system import Block, Linear, Shape, System, Term, Variable, comments_of, conclusions_of, parts_of
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Mistake

_SECTIONS = ("var_input", "var_output", "fuzzify", "defuzzify", "ruleblock")
_BOUNDARIES = frozenset({"", "end_var", *_SECTIONS, *(f"end_{name}" for name in (*_SECTIONS, "function_block"))})
_TYPES = dict.fromkeys(("REAL", "LREAL", "INT", "SINT", "DINT", "LINT", "UINT", "BOOL"), True)
_OPERATORS = {"and": "and", "or": "or", "act": "imply"}
_UNSUPPORTED_SECTIONS = ("var", "option", "options")
# IEC's NSUM divides the whole set by its maximum. It is kept apart from the other methods until the dialect is known.
_NORMALIZED_SUM = "normalized_sum"
_ACCUMULATIONS = vocabulary.FCL_S_NORMS | {"NSUM": _NORMALIZED_SUM}
_PAIRS = vocabulary.DUALS | vocabulary.FCL_PAIRS


class _Names:
    """Identifiers are in any case, though jFuzzyLogic lets two differ in case alone."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._declared: dict[str, str] = {}
        self._folded: dict[str, str] = {}
        for name in names:
            self.add(name)

    def add(self, name: str) -> None:
        self._declared[name] = name
        self._folded.setdefault(name.casefold(), name)

    def __getitem__(self, name: str) -> str:
        return self._declared.get(name) or self._folded.get(name.casefold(), name)


class _Reader:
    def __init__(self, report: Report, dialect: SourceDialect) -> None:
        self._report, self._dialect, self._words = report, dialect, Scanner(report)
        self._system = System(hedges_firing=True)
        self._names = _Names()
        self._variables: dict[str, tuple[Variable, bool]] = {}
        # ACCU, by the id of the rule block or the output that states it.
        self._accumulation: dict[int, str] = {}

    def read(self) -> System:
        words, system = self._words, self._system
        with self._report.attempt():
            words.expect("function_block")
            system.name = words.read_title({*_BOUNDARIES, *_UNSUPPORTED_SECTIONS})
            system.comments = comments_of(words.notes())
            evidence = find_evidence(scan_tokens(self._report.source.text))
            self._dialect.narrow([*pop_signature(system.comments), *evidence])
            while not words.accept("end_function_block"):
                self._section()
            words.accept(";")
            if words.key == "function_block":
                message = "several FUNCTION_BLOCKs in one file are not supported"
                raise Mistake(words.word.span, message, "a spec is one model: save each block in its own file")
            if words.key:
                raise words.unexpected("the end of the file")
        self._report.finish()
        system.closing = words.rest()
        self._match_cases()
        self._settle_accumulation()
        for variable in (*system.inputs, *system.outputs):
            variable.range = variable.range or range_covered(variable.terms)
        return system

    def _section(self) -> None:
        words, first = self._words, self._words.word
        if words.key in _UNSUPPORTED_SECTIONS:
            raise Mistake(first.span, f"a {first.text} block is not supported", "write its numbers where they are used")
        if not words.accept(*_SECTIONS):
            raise words.unexpected("VAR_INPUT, VAR_OUTPUT, FUZZIFY, DEFUZZIFY, RULEBLOCK or END_FUNCTION_BLOCK")
        kind = first.text.lower()
        if kind == "ruleblock":
            self._rule_block(first)
        elif kind.startswith("var_"):
            self._statements("end_var", lambda: self._declaration(kind == "var_output"))
        else:
            variable = self._described_variable(is_output=kind == "defuzzify")
            variable.comments += comments_of(words.notes())
            self._statements(f"end_{kind}", lambda: self._variable_statement(variable, kind == "defuzzify"))

    def _statements(self, closer: str, read_one: Callable[[], None]) -> None:
        words = self._words
        while words.key not in _BOUNDARIES:
            first, faults = words.word, len(self._report.mistakes)
            with self._report.attempt():
                if not words.accept(";"):
                    read_one()
            while len(self._report.mistakes) > faults and words.key not in _BOUNDARIES:
                if (words.word is not first and words.key in ("term", "rule")) or words.take().text == ";":
                    break
        if not words.accept(closer):
            raise words.unexpected(closer.upper())
        words.accept(";")

    def _end_statement(self) -> tree.Notes:
        self._words.accept(";")
        return self._words.notes()

    def _declaration(self, is_output: bool) -> None:
        words = self._words
        names = [words.read_identifier("a variable's name")]
        variables = self._system.outputs if is_output else self._system.inputs
        if names[0].text.lower() == "range" and words.key == ":=" and variables:
            variables[-1].range = self._range(names[0])
        else:
            while words.accept(","):
                names.append(words.read_identifier("a variable's name"))
            words.expect(":")
            look_up(words.take(), _TYPES, "type")
            for name in names:
                variables.append(Variable(name, name.span))
                self._names.add(name.text)
                self._variables[name.text] = variables[-1], is_output
        variables[-1].comments += comments_of(self._end_statement())

    def _described_variable(self, is_output: bool) -> Variable:
        name = self._words.read_identifier("a variable's name")
        variable, is_declared_output = self._variables.get(self._names[name.text], (None, None))
        if variable is None or is_declared_output != is_output:
            known = [other.name.text for other in (self._system.outputs if is_output else self._system.inputs)]
            message = f"'{name.text}' is not declared in {'VAR_OUTPUT' if is_output else 'VAR_INPUT'}"
            self._report.refuse(name.span, message, suggestion(name.text, known))
            return Variable(name)
        variable.span = name.span
        return variable

    def _range(self, key: tree.Word) -> tuple[float, float] | None:
        words = self._words
        words.accept(":=", ":")
        words.expect("(")
        low = words.take()
        if not words.accept("..", ","):
            raise words.unexpected("'..'")
        high = words.take()
        words.expect(")")
        return scanning.range_of([low, high], words.since(key))

    def _value(self) -> tree.Word:
        if not self._words.accept(":", ":="):
            raise self._words.unexpected("':' or ':='")
        return self._words.name("a value")

    def _variable_statement(self, variable: Variable, is_output: bool) -> None:
        words, first = self._words, self._words.word
        if words.accept("term"):
            scanning.check_term_count(variable.terms, first.span)
            name = words.read_identifier("the term's name")
            words.expect(":=")
            shape = self._shape(is_output)
            variable.terms.append(Term(name, shape, words.since(first), self._end_statement()))
            return
        if words.accept("range"):
            variable.range = self._range(first)
        elif words.accept("lock"):
            self._options(variable)
        elif is_output and words.accept("method"):
            variable.defuzzify = look_up(self._value(), vocabulary.FCL_METHODS, "METHOD")
        elif is_output and words.accept("accu"):
            self._accumulation[id(variable)] = look_up(self._value(), _ACCUMULATIONS, "ACCU")
        elif is_output and words.accept("default"):
            self._options(variable)
        else:
            raise words.unexpected("TERM, RANGE, METHOD or DEFAULT" if is_output else "TERM or RANGE")
        variable.comments += comments_of(self._end_statement())

    def _options(self, variable: Variable) -> None:
        """The values of DEFAULT or LOCK, which fuzzylite joins by a bar."""
        values = [self._value()]
        while self._words.accept("|"):
            values.append(self._words.take())
        for value in values:
            if value.text.lower() in ("nc", "previous"):
                self._report.lose("default", value.span, f"'{value.text}' is not supported: a model has no memory")
            elif value.text.lower() == "range":
                variable.clip = True
            else:
                variable.default = scanning.default_of(value)

    def _coordinate(self) -> float:
        word = self._words.take()
        if word.text.isidentifier() and not is_number(word.text):
            raise Mistake(word.span, f"a term that moves with '{word.text}' is not supported", "write a number")
        return finite_of(word)

    def _points(self) -> list[Point]:
        words = self._words
        points: list[Point] = []
        while not points or words.key == "(":
            words.expect("(")
            x = self._coordinate()
            words.accept(",")
            points.append((x, self._coordinate()))
            words.expect(")")
            words.accept(",")
        return points

    def _shape(self, is_output: bool) -> Shape | Linear:
        words, first = self._words, self._words.word
        if words.key == "(":
            return through(self._points())
        if is_number(words.key):
            return Shape("singleton", (finite_of(words.take()),))
        if words.accept("function") or (is_output and self._names[first.text] in self._variables):
            return read_formula(words)
        if words.accept("singletons"):
            return self._singletons(first, is_output)
        form, numbers = look_up(words.name("a shape"), JFUZZYLOGIC_SHAPES | FLL_SHAPES, "shape"), []
        # fuzzylite has a cosine too, with other numbers.
        if first.text == "Cosine":
            readings = dict.fromkeys((JFUZZYLOGIC, IEC), "half-width and centre") | {FUZZYLITE: "centre and width"}
            if self._dialect.select(first.span, "the parameters of 'Cosine'", readings) == FUZZYLITE:
                form = FLL_SHAPES["Cosine"]
        while words.accept("(", ",", ")") or is_number(words.key):
            if is_number(words.key):
                numbers.append(number_of(words.take()))
        if self._names[words.word.text] in self._variables:
            self._coordinate()
        if form.shape == "linear":
            return linear_of(numbers, [variable.name.text for variable in self._system.inputs], words.since(first))
        if form is JFUZZYLOGIC_SHAPES.get(first.text.upper()) and len(numbers) > len(form.order):
            message = f"{first.text} takes {len(form.order)} numbers, not {len(numbers)}"
            raise Mistake(words.since(first), message, "write decimals with a point")
        return shape_of(form, numbers, words.since(first))

    def _singletons(self, first: tree.Word, is_output: bool) -> Shape:
        points = sorted(self._points())
        if len(points) == 1 and points[0][1] == 1:
            return Shape("singleton", points[0][:1])
        if is_output:
            message = "SINGLETONS on an output are not supported"
            raise Mistake(self._words.since(first), message, "make each a term, and its degree the weight of a rule")
        return through([(x, height) for x, degree in points for height in (0.0, degree, 0.0)])

    def _rule_block(self, first: tree.Word) -> None:
        words = self._words
        title = words.read_title({*_BOUNDARIES, *_OPERATORS, "accu", "rule"})
        block = Block(words.since(first), comments_of(words.notes()) + [comment(title)] * bool(title))
        self._system.blocks.append(block)
        self._statements("end_ruleblock", lambda: self._block_statement(block))
        block.operators.setdefault("imply", "min")
        self._resolve_connectives(block)

    def _resolve_connectives(self, block: Block) -> None:
        """AND or OR alone implies its partner. Where both are stated, jFuzzyLogic lets the later imply the earlier."""
        operators = block.operators
        stated = [key for key in operators if key != "imply"]
        if stated[-1:] == ["or"]:
            implied_key, implied = "and", next((t for t, s in _PAIRS.items() if s == operators["or"]), "min")
        else:
            implied_key, implied = "or", _PAIRS[operators.setdefault("and", "min")]
        if operators.setdefault(implied_key, implied) != implied and block.used(implied_key):
            written = operators[implied_key]
            readings = {IEC: written, JFUZZYLOGIC: implied, FUZZYLITE: written}
            subject = f"{implied_key.upper()}, where a later {stated[-1].upper()} does not match it"
            if self._dialect.select(block.span, subject, readings) == JFUZZYLOGIC:
                operators[implied_key] = implied

    def _block_statement(self, block: Block) -> None:
        words, key = self._words, self._words.key
        if words.accept("rule"):
            self._rule(block)
            return
        if words.accept("accu"):
            self._accumulation[id(block)] = look_up(self._value(), _ACCUMULATIONS, "ACCU")
        elif words.accept(*_OPERATORS):
            norms = vocabulary.FCL_S_NORMS if key == "or" else vocabulary.FCL_T_NORMS
            block.operators[_OPERATORS[key]] = look_up(self._value(), norms, key.upper())
        else:
            raise words.unexpected("RULE, AND, OR, ACT or ACCU")
        block.comments += comments_of(self._end_statement())

    def _rule(self, block: Block) -> None:
        words = self._words
        scanning.check_rule_count(block.rules, words.last.span)
        label = words.read_identifier("the rule's number")
        words.expect(":")
        reader = RuleReader(words, is_left_to_right=self._dialect.candidates[0] == JFUZZYLOGIC)
        rules = reader.read()
        if words.key not in (";", "rule", *_BOUNDARIES):
            raise words.unexpected("',', WITH or ';'")
        if reader.needs_precedence:
            readings = {IEC: "AND first", JFUZZYLOGIC: "left to right", FUZZYLITE: "AND first"}
            self._dialect.select(label.span, "the precedence of AND and OR without brackets", readings)
        rules[0].notes = self._end_statement()
        for rule in rules:
            rule.name = tree.Word(f"r{label.text}" if label.text[0].isdigit() else label.text, span=label.span)
        block.rules += rules

    def _match_cases(self) -> None:
        terms = {name: _Names(t.name.text for t in variable.terms) for name, (variable, _) in self._variables.items()}
        for rule in self._system.rules:
            for part in (*parts_of(rule.premise), *rule.conclusions):
                if isinstance(part, tree.Description) and isinstance(term := part.words[-1], tree.Word):
                    part.variable.text = self._names[part.variable.text]
                    term.text = terms.get(part.variable.text, _Names())[term.text]

    def _settle_accumulation(self) -> None:
        """ACCU belongs to an output, but IEC writes it in the rule blocks."""
        stated = self._accumulation
        for block in self._system.blocks:
            names = dict.fromkeys(part.variable.text for rule in block.rules for part in conclusions_of(rule))
            for name in (name for name in names if name in self._variables and id(block) in stated):
                if stated.setdefault(id(self._variables[name][0]), stated[id(block)]) != stated[id(block)]:
                    self._report.refuse(block.span, f"'{name}' has two different ACCU methods", "make them the same")
        for output in self._system.outputs:
            output.aggregate = self._resolve_accumulation(output, stated.get(id(output)))
            if output.is_weighted and output.aggregate != "sum":
                self._resolve_singletons(output)

    def _resolve_accumulation(self, output: Variable, stated: str | None) -> str:
        name, uses = output.name.text, uses_by_term(self._system, output)
        has_overlap = has_shared_terms(self._system, output) or (len(uses) > 1 and not output.is_weighted)
        if stated == _NORMALIZED_SUM and has_overlap:
            # Dividing a whole set by a constant changes no defuzzifier's result.
            readings = {JFUZZYLOGIC: "bounded_sum", FUZZYLITE: "bounded_sum", IEC: "sum"}
            return readings[self._dialect.select(output.span, f"NSUM on '{name}'", readings)]
        if stated:
            return "bounded_sum" if stated == _NORMALIZED_SUM else stated
        # Without ACCU, both engines sum the rules on singletons. Only jFuzzyLogic has a default for sets.
        if output.is_weighted or self._dialect.candidates == (JFUZZYLOGIC,):
            return "sum"
        if has_overlap:
            message = f"'{name}' has no ACCU, so MAX is assumed; to sum the rules, add --source-dialect jfuzzylogic"
            self._report.note(output.span, message)
        return "max"

    def _resolve_singletons(self, output: Variable) -> None:
        has_equal_terms = bool(find_equal_terms(self._system, output))
        by_term = f"{output.aggregate} for each term" if has_shared_terms(self._system, output) else "summed"
        by_value = f"{output.aggregate} for each value" if has_equal_terms else by_term
        subject = f"the rules that conclude the same value of '{output.name.text}'"
        dialect = self._dialect.select(output.span, subject, {IEC: by_term, JFUZZYLOGIC: by_value, FUZZYLITE: "summed"})
        if dialect == FUZZYLITE:
            output.aggregate = "sum"
        elif dialect == JFUZZYLOGIC:
            unify_equal_terms(self._system, output)


def read_fcl(report: Report, dialect: SourceDialect) -> System:
    return _Reader(report, dialect).read()
