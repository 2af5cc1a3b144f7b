"""Renames a variable, a term or a rule everywhere in its file, without changing what the model does."""

from typing import NamedTuple

from fuzzydsl.editor.symbols import Symbol, Symbols
from fuzzydsl.errors import FuzzyError
from fuzzydsl.model.check.diagnosis import diagnose
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Source, Span
from fuzzydsl.syntax.literals import word_text
from fuzzydsl.syntax.parser import parse_value


class Edit(NamedTuple):
    span: Span
    text: str


def refuse_unless_renamable(symbols: Symbols, symbol: Symbol) -> None:
    if symbols.parsed.mistakes:
        raise FuzzyError("correct the syntax errors first: a use on a line that does not parse would be missed")
    if symbol.kind == "param":
        raise FuzzyError("a param keeps its name, since commands and files of params set it by that name")
    if symbol.kind == "term" and not isinstance(symbols.definitions[symbol].line, tree.Term):
        raise FuzzyError(f"'{symbol.name}' is a value in the data, so it keeps its name")


def _reads_data(document: tree.Document) -> bool:
    declarations = (line for line in document.statements if isinstance(line, tree.Declaration))
    return any(line.keyword in ("trained", "phase") or line.source for line in declarations)


def _column_edits(symbols: Symbols, symbol: Symbol) -> list[Edit]:
    """A variable of a recipe or of a trained model goes on reading the column that it did."""
    line = symbols.definitions[symbol].line
    if symbol.kind != "variable" or not isinstance(line, tree.Declaration) or not _reads_data(symbols.parsed.document):
        return []
    if line.keyword not in ("input", "output"):
        if isinstance(line.name, tree.Word) and line.name.text == symbol.name:
            return []
        raise FuzzyError(f"'{symbol.name}' names a column; give it an input line of its own, and rename that")
    if any(option.name and option.name.text.lower() == "column" for option in line.options):
        return []
    option = f"column = {word_text(tree.Word(symbol.name, quoted=True))}"
    last = line.options[-1] if line.options else line.subject or line.name
    assert last
    return [Edit(Span(last.span.end, last.span.end), f", {option}" if line.options else f" ({option})")]


def applied(text: str, edits: list[Edit]) -> str:
    pieces, at = [], 0
    for edit in edits:
        pieces += [text[at : edit.span.start], edit.text]
        at = edit.span.end
    return "".join([*pieces, text[at:]])


def _errors(source: Source) -> list[str]:
    return [found.message for found in diagnose(source).diagnostics if found.severity == "error"]


def rename(source: Source, symbols: Symbols, symbol: Symbol, typed: str) -> list[Edit]:
    """The edits, in order. A name that needs quotation marks gets them."""
    refuse_unless_renamable(symbols, symbol)
    value = parse_value(typed.strip())
    name = value.text if isinstance(value, tree.Word) else typed.strip()
    if name == symbol.name:
        return []
    if not name:
        raise FuzzyError("a name cannot be empty")
    # A formula could not tell a variable from a param of the same name.
    rivals = [symbol._replace(name=name), *([Symbol("param", name)] if symbol.kind == "variable" else [])]
    if taken := next((rival for rival in rivals if rival in symbols.definitions), None):
        raise FuzzyError(f"there is already a {taken.kind} '{name}'")
    if symbol.kind == "term" and name.lower() == "missing" and symbols.spans_of(rivals[0]):
        raise FuzzyError(
            f"that name would change the meaning of '{symbol.variable} is {name}', which tests for an empty cell"
        )
    edits = [Edit(span, word_text(tree.Word(name))) for span in symbols.spans_of(symbol)]
    edits = sorted(edits + _column_edits(symbols, symbol))
    errors = _errors(Source(applied(source.text, edits), source.file))
    if len(errors) > len(_errors(source)):
        raise FuzzyError(f"that name would break the spec: {errors[0]}")
    return edits
