"""Why a line does not parse, in the words of the person who wrote it."""

import re
import unicodedata
from dataclasses import dataclass

from fuzzydsl.errors import suggestion
from fuzzydsl.syntax.diagnostics import Mistake, Span
from fuzzydsl.syntax.layout import STATEMENTS
from fuzzydsl.syntax.literals import RESERVED
from fuzzydsl.syntax.tokens import Token

DECIMAL_COMMA = re.compile(r"\d,\d")
DECIMAL_HINT = "this looks like a decimal comma; write decimals with a point, as in 1.5"

_FORMS = {
    "fuzzydsl": "fuzzydsl 1",
    "model": "model NAME",
    "param": "param NAME = VALUE",
    "input": "input NAME in [LOW, HIGH] (OPTIONS) { TERMS }",
    "output": "output NAME in [LOW, HIGH] (OPTIONS) { TERMS }",
    "inputs": "inputs * (OPTIONS) from clusters(5, gaussian)",
    "group": "group NAME = inputs [A, B]",
    "view": 'view NAME = inputs "PATTERN" from clusters(5, gaussian)',
    "views": 'views by ["PATTERN", "PATTERN"] from clusters(5, gaussian)',
    "ignore": "ignore COLUMN, COLUMN",
    "rules": "rules mamdani(OPTIONS) { RULES }",
    "phase": "phase NAME { STEPS }",
    "expect": "expect INPUT = 1, INPUT = 2 gives OUTPUT > 3",
    "require": "require OUTPUT rises with INPUT, or: require OUTPUT falls with INPUT",
    "trained": "trained(KEY = VALUE)",
    "term": "NAME = gaussian(0, 1)",
    "rule": "if INPUT is TERM and INPUT is TERM then OUTPUT is TERM",
    "step": "fit(epochs = 100)",
    "value": "VALUE",
}
_CURLY = "“”„‘’«»"
_STRAYS = {
    _CURLY: 'a word processor may have put them there; use straight ones: "like this"',
    "'`": 'use double quotes: "like this"',
    ";": "lines need no semicolon at their end, and commas separate values",
    "&∧": "write 'and'",
    "|∨": "write 'or'",
    "!~¬": "write 'not', as in: x is not low",
    "/": "comments start with #, and a formula multiplies but does not divide",
    "%": "comments start with #, and numbers carry no unit",
    "^": "a formula is linear: a sum of numbers times inputs",
    "×·": "write a multiplication as *",
    "−–—": "write a minus sign as -",
    "≤≥": "write <= or >=",
    "\\": "a line continues by itself when it starts or ends with 'and', 'or' or 'then'",
    ".": 'quote a name that holds other signs than letters, digits and _: "like.this"',
}
_SPOKEN = {
    **{"NAME": "a name", "NUMBER": "a number", "VECTOR": "'['", "COMPARISON": "a comparison"},
    **{"EQUAL": "'='", "COLON": "':'", "COMMA": "','", "LPAR": "'('", "LBRACE": "'{'", "STAR": "'*'"},
    **{"RPAR": "')'", "RSQB": "']'", "RBRACE": "'}'", "WITH": "'with'", "RISES": "'rises'", "FALLS": "'falls'"},
    **{"_IS": "'is'", "THEN": "'then'", "IF": "'if'", "GIVES": "'gives'", "BY": "'by'", "IN": "'in'"},
    **{"INPUTS": "'inputs'", "FROM": "'from'", "$END": "the end of the line"},
}
_STATEMENT_LINE = re.compile(rf"^[^\S\n]*(?:{'|'.join(STATEMENTS)})[\s(\"*]", re.MULTILINE | re.IGNORECASE)
_FIRST_LINE = re.compile(r"^[^\S\n]*([^\s#].*)", re.MULTILINE)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_BELONGS = {
    "rule": "a rule belongs inside a block: rules mamdani { ... }",
    "term": "a term belongs inside its variable's braces, and a setting starts with 'param'",
    "step": "a step belongs inside a phase: phase learn { ... }",
}
_NOTHING = Token("")
_NOTHING.type, _NOTHING.start = "", -1


@dataclass
class Failure:
    """A line, and the place where it stops making sense."""

    tokens: list[Token]
    position: int
    expected: set[str]
    start: str
    unclosed: Token | None

    def near(self, offset: int) -> Token:
        at = self.position + offset
        return self.tokens[at] if 0 <= at < len(self.tokens) else _NOTHING

    def touches(self, offset: int) -> bool:
        """Whether no space stands between that token and the one before it."""
        return self.near(offset - 1).span.end == self.near(offset).start

    def follows(self, *kinds: str) -> bool:
        return any(token.type in kinds for token in self.tokens[: self.position])

    @property
    def form(self) -> str:
        return f"the form is: {_FORMS[self.tokens[0].lower() if self.start == 'start' else self.start]}"


def likely_kind(tokens: list[Token]) -> str:
    """The kind of block that a line looks as if it belongs in, if any."""
    kinds = [token.type for token in tokens[:4]]
    if "IF" in kinds or kinds[0] in ("ALWAYS", "OTHERWISE"):
        return "rule"
    if kinds[1:2] == ["EQUAL"]:
        return "term"
    return "step" if kinds[1:2] == ["LPAR"] else ""


def foreign_text(text: str) -> Mistake | None:
    """One mistake for a file that is something else, such as a table, which may be large."""
    if text.count("\n") < 2 or _STATEMENT_LINE.search(text) or not (first := _FIRST_LINE.search(text)):
        return None
    hint = "a spec starts with 'fuzzydsl 1'; give the spec before the data, and convert FIS, FCL or FLL files first"
    return Mistake(Span(*first.span(1)), "this file is not a spec", hint)


def instead_of_block(keyword: Token) -> str:
    if keyword.lower() == "model":
        return "remove the braces: the whole file is the model"
    return f"the form is: {_FORMS[keyword.lower()]}"


def _stray(token: Token) -> Mistake:
    if token.startswith('"'):
        return Mistake(token.span, "this string is never closed", 'close it with a straight " on the same line')
    hint = next((hint for signs, hint in _STRAYS.items() if token in signs), "remove it, or quote the name")
    shown = f"'{token}'" if token.isprintable() else unicodedata.name(token, f"U+{ord(token):04X}")
    if token in _CURLY + "'":
        return Mistake(token.span, f"{'curly' if token in _CURLY else 'single'} quotes do not make a string", hint)
    return Mistake(token.span, f"{shown} has no meaning here", hint)


def _unknown_statement(tokens: list[Token]) -> Mistake:
    first, hint = tokens[0], suggestion(tokens[0], STATEMENTS)
    kind = likely_kind(tokens)
    if first.lower() in STATEMENTS:
        return Mistake(tokens[1].span, f"unexpected '{tokens[1]}'", f"the form is: {_FORMS[first.lower()]}")
    if kind in ("rule", "term") or (kind and not hint.startswith("did you")):
        hint = _BELONGS[kind]
    return Mistake(first.span, f"a line cannot start with '{first[:40]}'", hint)


def _condition_hint(failure: Failure) -> str:
    before, token, expected = failure.near(-1), failure.near(0), failure.expected
    if "IF" in expected or "COLON" in expected:
        if failure.position == 1 and token.type in ("_IS", "EQUAL"):
            return "start the rule with 'if', or with 'always' where it has no condition"
        if failure.tokens[0].lower() in ("else", "default"):
            return "give the output a (default = ...); in a vote block, write 'otherwise'"
        if failure.tokens[0].type == "NUMBER" or failure.tokens[0].lower() == "rule":
            return "a rule's name is one word that starts with a letter: r1: if ..."
        return f"put a colon after the rule's name: {before}: if ..." if token.type == "IF" else ""
    if token.type == "_IS" and before.type in ("NAME", "STRING") and "THEN" in expected:
        return f"put 'and', 'or' or 'then' before '{before}'"
    if token.type == "EQUAL" and "THEN" in expected and failure.near(1) != ">":
        return f"put 'then' before '{before}'"
    if f"{before}{token}" == "->" or f"{token}{failure.near(1)}" == "=>":
        return "write 'then' in place of the arrow"
    if "THEN" in expected and token.type == "COMMA":
        return "join conditions with 'and' or 'or', and put 'then' before the conclusion"
    if "_IS" in expected and token.type in ("EQUAL", "COMPARISON"):
        return f"a condition names a term: {before} is TERM"
    if "_IS" in expected and token.type in ("THEN", "_AND", "OR"):
        return f"each condition names its input: INPUT is {before}"
    if "_IS" in expected and token.type == "NAME":
        return f"put 'is' after the input; if its name is two words, quote it: \"{before} {token}\""
    if before.type == "_IS" and token.type == "LPAR":
        return "each condition names its input: (x is low or x is high)"
    return ""


def _conclusion_hint(failure: Failure) -> str:
    before, token, expected = failure.near(-1), failure.near(0), failure.expected
    if token.type == "OR":
        return "join conclusions with 'and'"
    if token.type == "IF" or (token.type == "COLON" and failure.near(1).type == "IF"):
        return "put each rule on a line of its own"
    if "STAR" in expected and before.type == "NUMBER" and token.type in ("NAME", "STRING", "LPAR"):
        return f"write the multiplication: {before} * {token}"
    if (token.type == "LPAR" and "STAR" in expected) or before.type == token.type == "STAR":
        return "a formula is linear: a sum of numbers times inputs, with no functions or powers"
    if token.type == "LPAR" and before.type in ("THEN", "_AND"):
        return "a conclusion takes no brackets: then OUTPUT is TERM"
    if {"_IS", "EQUAL"} <= expected:
        return "a conclusion is 'OUTPUT is TERM' or 'OUTPUT = FORMULA'"
    if failure.follows("EQUAL") and "LPAR" in (before.type, failure.near(-2).type, failure.near(-4).type):
        return "in a formula, brackets hold (INPUT - NUMBER) or (INPUT is CATEGORY); multiply the rest out"
    return ""


def _declaration_hint(failure: Failure) -> str:
    before, token, expected = failure.near(-1), failure.near(0), failure.expected
    if "IN" in expected and failure.position == 2 and token.type in ("NAME", "SIGN", "NUMBER"):
        is_name = token.lower() not in ("range", "between", "as")
        return 'quote a name that holds a space or a hyphen: "like this"' if is_name else ""
    if failure.position == 1 and token.type == "NUMBER" and "NAME" in expected:
        return 'quote a name that starts with a digit: "2nd"'
    if before.type == "IN":
        return "a range goes in square brackets, [0, 10], and categories in braces, {a, b}"
    if before.type == "EQUAL" and token.type == "EQUAL":
        return "write one '='; for numbers add a tolerance: OUTPUT = 15 within 0.5"
    if failure.tokens[0].lower() in ("inputs", "view", "views", "group") and token.type == "STAR":
        return 'quote a pattern: "fou_*"'
    if "GIVES" in expected and token.type in ("THEN", "_AND"):
        return "separate the inputs with commas, and put 'gives' before the result"
    return ""


def _hint(failure: Failure) -> str:
    before, token, expected = failure.near(-1), failure.near(0), failure.expected
    comma = 0 if token.type == "COMMA" else -1
    digits = "".join(failure.near(comma + offset) for offset in (-1, 0, 1))
    if DECIMAL_COMMA.search(digits) and failure.touches(comma) and failure.touches(comma + 1):
        return DECIMAL_HINT
    if failure.start == "rule":
        is_concluding = failure.follows("THEN", "ALWAYS", "OTHERWISE")
        particular = _conclusion_hint(failure) if is_concluding else _condition_hint(failure)
    elif failure.start == "start":
        particular = _declaration_hint(failure)
    elif "$END" in expected and (token.type == "COMMA" or failure.near(1).type in ("EQUAL", "LPAR")):
        particular = f"put each {failure.start} on a line of its own, with no comma between them"
    elif failure.start == "term" and failure.position == 1 and token.type in ("NAME", "SIGN"):
        particular = "a term's name is one word, such as very_low, and '=' comes after it"
    else:
        particular = ""
    if particular:
        return particular
    if token.lower() in RESERVED and "NAME" in expected and failure.near(1).type in ("IN", "_IS", "COMMA", "RBRACE"):
        return f"'{token}' is a reserved word; as a name it needs quotes: \"{token}\""
    if "COMMA" in expected and expected & {"RPAR", "RSQB", "RBRACE"}:
        if token.type in ("NAME", "NUMBER", "STRING", "VECTOR") and not failure.touches(0):
            return "put a comma between the values"
        if token.type in ("SIGN", "STAR"):
            return "quote a name that holds a hyphen" if before.type == "NAME" else "a value is one number, not a sum"
        if token.type == "COLON" and "RPAR" in expected:
            return f"give an option with '=': {before} = VALUE"
        if before.endswith(".") or token.startswith("."):
            return "a range is two numbers with a comma between them: [0, 10]"
    return failure.form


def explain(failure: Failure) -> Mistake:
    tokens, token = failure.tokens, failure.near(0)
    if token.type == "STRAY":
        return _stray(token)
    if failure.start == "start" and failure.position == 0:
        return _unknown_statement(tokens)
    if stray := next((later for later in tokens if later.type == "STRAY" and later.startswith('"')), None):
        return _stray(stray)
    if opener := failure.unclosed:
        return Mistake(opener.span, f"this '{opener}' is never closed", f"add '{_CLOSERS[opener]}'")
    # A bracket may follow any hedge, which is seldom what is missing.
    expected = failure.expected - {"LPAR"} if "_IS" in failure.expected else failure.expected
    wanted = [spoken for kind, spoken in _SPOKEN.items() if kind in expected]
    wants = f"; expected {' or '.join(wanted)}" if 0 < len(wanted) <= 3 else ""
    if token:
        return Mistake(token.span, f"unexpected '{token[:40]}'{wants}", _hint(failure))
    end = Span(tokens[-1].span.end, tokens[-1].span.end + 1)
    if failure.start == "rule" and "THEN" in failure.expected:
        return Mistake(end, "this rule has no 'then'", failure.form)
    return Mistake(end, f"the line ends too soon{wants}", _hint(failure))
