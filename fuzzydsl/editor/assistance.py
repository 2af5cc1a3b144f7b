"""Completion and hover, from the catalogue and from the spec's own names."""

import re
from collections.abc import Iterable, Iterator

from lsprotocol import types
from lsprotocol.types import CompletionItem as Item
from lsprotocol.types import CompletionItemKind as Kind

from fuzzydsl.editor.buffers import Buffer
from fuzzydsl.editor.context import Context, context_at, entry_in, token_at
from fuzzydsl.editor.symbols import Symbol, Symbols
from fuzzydsl.model.catalogue import CATALOGUE
from fuzzydsl.model.catalogue.entries import Parameter
from fuzzydsl.model.check.reference import describe, entry_markdown, signature
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Span
from fuzzydsl.syntax.layout import STATEMENTS
from fuzzydsl.syntax.literals import word_text
from fuzzydsl.syntax.parser import parse_value

_KINDS = {"variable": Kind.Variable, "term": Kind.EnumMember, "rule": Kind.Reference, "param": Kind.Constant}
# The keywords that may follow a name or a value, by the block or statement that they are in.
_LINKS = {
    "rules": ("is", "and", "or", "then", "with", "attention"),
    "expect": ("gives", "and", "is", "within", "fires most"),
    "require": ("is", "rises with", "falls with"),
    "input": ("in", "from"),
    "output": ("in", "from"),
}
_BEFORE_VARIABLE = ("if", "then", "and", "or", "not", "attention", "expect", "gives", "require", "with", *"([,=*+-")
_LONGEST_EXCERPT = 2000


def _markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)


def _keywords(words: Iterable[str]) -> Iterator[Item]:
    return (Item(word, kind=Kind.Keyword) for word in words)


def _names(symbols: Symbols, kind: str, variable: str = "", keywords: tuple[str, ...] | None = None) -> Iterator[Item]:
    for symbol, (_, line) in symbols.definitions.items():
        is_wanted = keywords is None or (isinstance(line, tree.Declaration) and line.keyword in keywords)
        if (symbol.kind, symbol.variable) == (kind, variable) and is_wanted:
            yield Item(word_text(tree.Word(symbol.name)), kind=_KINDS[kind])


def _terms(symbols: Symbols, written: str) -> Iterator[Item]:
    name = parse_value(written)
    return _names(symbols, "term", name.text if isinstance(name, tree.Word) else written)


def _parameter_markdown(parameter: Parameter) -> str:
    return f"`{parameter.name}`: {describe(parameter.type)}\n\n{parameter.meaning}".strip()


def _in_call(context: Context, symbols: Symbols) -> Iterator[Item]:
    for option in context.entry.parameters if context.entry and context.starts_argument else ():
        documentation = _markdown(_parameter_markdown(option))
        yield Item(option.name, kind=Kind.Property, documentation=documentation, insert_text=f"{option.name} = ")
    if parameter := context.parameter:
        kind = parameter.type.item or parameter.type
        yield from _keywords(("true", "false") if kind.kind == "flag" else {*kind.words, *parameter.type.words})
        yield from _names(symbols, "variable" if parameter.name in ("over", "using") else "param")


def _on_line(context: Context, symbols: Symbols) -> Iterator[Item]:
    words = [token.lower() for token in context.line]
    where = context.block or "".join(words[:1])
    if not where:
        yield from _keywords(STATEMENTS)
    elif context.described:
        yield from _terms(symbols, context.described)
        reads_input = "(" in words or {"then", "always", "otherwise"}.isdisjoint(words)
        yield from _keywords(["missing"] if where == "rules" and reads_input and not context.is_in_set else [])
    elif context.block == "rules" and not words:
        yield from _keywords(("if", "fixed", "override", *_LINKS["rules"][1:]))
    elif context.block == "rules" and (words == ["fixed"] or (words[-1] == ":" and "then" not in words)):
        yield from _keywords(("if", "always", "otherwise", "fixed"))
    elif where == "expect" and words[-1] == "=":
        yield from _terms(symbols, context.line[-2])
    elif where in ("rules", "expect", "require") and words[-1] in (*_BEFORE_VARIABLE, "always", "otherwise"):
        yield from _variables(words, symbols)
    elif context.block == "rules" or not (context.block or context.categories):
        yield from _keywords(_LINKS.get(where, ("from",)) if where != "rules" or context.block else ("from",))


def _variables(words: list[str], symbols: Symbols) -> Iterator[Item]:
    is_concluding = bool({"then", "always", "otherwise", "gives"} & set(words)) and words[-1] not in "(=*+-"
    wants_output = is_concluding or words == ["require"]
    if words[-1] == "with" and words[0] != "require":
        yield from _names(symbols, "param")
    elif words[-1] == "attention":
        yield from _names(symbols, "variable", keywords=("view", "output"))
    else:
        keywords = ("output",) if wants_output else ("input", "inputs", "group", "view")
        yield from _names(symbols, "variable", keywords=keywords)
        yield from _names(symbols, "rule") if "gives" in words else ()


def completions(buffer: Buffer, offset: int) -> list[Item]:
    token = token_at(buffer.source.text, offset)
    if token and token.group().startswith("#"):
        return []
    start = token.start() if token else offset
    context = context_at(buffer.source.text, start)
    items = list((_in_call if context.entry else _on_line)(context, buffer.symbols))
    for category in context.categories:
        for entry in CATALOGUE[category].entries.values():
            documentation = _markdown(entry_markdown(entry))
            items.append(Item(entry.name, kind=Kind.Function, detail=signature(entry), documentation=documentation))
    # Editors differ on where a word starts, above all in quotation marks.
    typed = buffer.range(Span(start, offset))
    for item in items:
        item.text_edit, item.insert_text = types.TextEdit(typed, item.insert_text or item.label), None
    return items


def _excerpt(buffer: Buffer, symbol: Symbol) -> str:
    """The line that declares a name, with the comments above it."""
    line = buffer.symbols.definitions[symbol].line
    text = "\n".join([*filter(None, line.notes.above), buffer.source.text[line.span.start : line.span.end]])
    text = text if len(text) <= _LONGEST_EXCERPT else f"{text[:_LONGEST_EXCERPT]} ..."
    # The fence outlasts any backticks in the user's text.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}fuzzydsl\n{text}\n{fence}"


def _catalogue_markdown(text: str, token: re.Match[str]) -> str | None:
    context, word = context_at(text, token.start()), token.group().lower()
    is_option = text[token.end() : token.end() + 80].lstrip().startswith("=")
    if not is_option and (entry := entry_in(context.categories, word)):
        return entry_markdown(entry)
    if context.entry and context.starts_argument:
        found = [one for one in context.entry.parameters if one.name == word and (is_option or one.type.kind == "flag")]
        return _parameter_markdown(found[0]) if found else None
    entry = None if context.block or context.line else entry_in(("declaration",), word)
    return entry and entry_markdown(entry)


def hover(buffer: Buffer, offset: int) -> types.Hover | None:
    occurrence, token = buffer.symbols.at(offset), token_at(buffer.source.text, offset)
    # A word of the catalogue outranks a param, and no other name.
    may_be_catalogued = not occurrence or occurrence.symbol.kind == "param"
    if token and may_be_catalogued and (text := _catalogue_markdown(buffer.source.text, token)):
        return types.Hover(_markdown(text), buffer.range(Span(*token.span())))
    return occurrence and types.Hover(_markdown(_excerpt(buffer, occurrence.symbol)), buffer.range(occurrence.span))
