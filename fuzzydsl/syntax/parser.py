"""Text to tree. Each logical line is parsed on its own, so that all of a file's errors come at once."""

import contextlib
import gc
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from itertools import accumulate
from typing import Any

from fuzzydsl import limits
from fuzzydsl.syntax import hints, tree
from fuzzydsl.syntax.diagnostics import Mistake, Source, Span
from fuzzydsl.syntax.layout import LogicalLine, logical_lines, starts_statement
from fuzzydsl.syntax.machine import Stuck, TooDeep, machine
from fuzzydsl.syntax.tokens import Token, tokens_of

_BODY_OF = {"input": "term", "output": "term", "rules": "rule", "phase": "step"}
_NESTS = (tree.Negation, tree.Junction, tree.Call, tree.List, tree.Mapping)
# Each state on the parser's stack hides at most two levels, an `or` and an `and`.
_SURELY_SHALLOW = limits.NESTING // 2 - 2


@dataclass
class Parsed:
    document: tree.Document
    mistakes: list[Mistake] = field(default_factory=list)
    # Names that lines which did not parse may declare. The checker does not report them again as unknown.
    doubtful: set[str] = field(default_factory=set)


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Trees hold no cycles, and the search for some among so many new objects takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _depth(root: tree.Node) -> int:
    deepest, waiting = 0, list[tuple[Any, int]]([(root, 0)])
    while waiting:
        item, depth = waiting.pop()
        deepest = max(deepest, depth)
        if isinstance(item, list | tuple):
            waiting += [(part, depth) for part in item]
        elif isinstance(item, tree.Node):
            depth += isinstance(item, _NESTS)
            waiting += [(getattr(item, part.name), depth) for part in fields(item)]
    return deepest


def _count_parenthesis_depth(tokens: list[Token]) -> int:
    """Redundant parentheses leave no node in the tree, so they are counted in `tokens`."""
    return max(accumulate((token == "(") - (token == ")") for token in tokens))


def _parse_tokens(tokens: list[Token], start: str, unclosed: Token | None = None) -> Any:
    try:
        node, height = machine().run(tokens, start)
        if height <= _SURELY_SHALLOW or max(_depth(node), _count_parenthesis_depth(tokens)) <= limits.NESTING:
            return node
    except Stuck as stuck:
        expected = machine().expected_after(tokens[: stuck.position], start)
        raise hints.explain(hints.Failure(tokens, stuck.position, expected, start, unclosed)) from None
    except TooDeep:
        pass
    message = f"this line is nested too deeply; {limits.NESTING} levels is the limit"
    raise Mistake(tokens[0].span.to(tokens[-1].span), message, "remove brackets, or split it into several rules")


class _Reader:
    """Puts lines into their blocks. A brace that is left out costs one error."""

    def __init__(self) -> None:
        self.parsed = Parsed(tree.Document([]))
        # The block that is open, what its lines are, and its brace, which is None where that was left out.
        self._block: tree.Declaration | None = None
        self._body_kind = ""
        self._brace: Token | None = None
        # The last top-level line, and its node if it parsed.
        self._header: tuple[LogicalLine, Any] | None = None
        # Once a brace is out of place, one that is left over is no news.
        self._braces_are_sound = True

    def _report(self, span: Span, message: str, hint: str) -> None:
        """Reports a mistake in braces."""
        self.parsed.mistakes.append(Mistake(span, message, hint))
        self._braces_are_sound = False

    def _doubt(self, tokens: list[Token]) -> None:
        self.parsed.doubtful.update(token.strip("\"'") for token in tokens)

    def _node(self, line: LogicalLine, start: str) -> Any:
        """The line's node, or None when it has a mistake."""
        try:
            node = _parse_tokens(line.tokens, start, line.unclosed)
        except Mistake as mistake:
            self.parsed.mistakes.append(mistake)
            self._braces_are_sound &= start != "start" and not any("{" in token for token in line.tokens)
            self._doubt(line.tokens[:2] if start in ("rule", "step") else line.tokens)
            return None
        node.notes, node.span = line.notes, line.tokens[0].span.to(line.tokens[-1].span)
        return node

    def _open(self, node: Any, body_kind: str, brace: Token | None) -> None:
        self._block = node if node and body_kind else tree.Declaration("")
        self._block.body, self._body_kind, self._brace = [], body_kind, brace
        self._header = None

    def _body_line(self, line: LogicalLine, block: tree.Declaration) -> None:
        if line.opens:
            self._report(line.opens.span, "blocks do not nest", "remove these braces; each line stands on its own")
        if not block.keyword or line.opens:
            self._doubt(line.tokens[:2])
        if self._body_kind and not line.opens and (node := self._node(line, self._body_kind)):
            assert block.body is not None
            block.body.append(node)

    def _opens_without_brace(self, line: LogicalLine) -> bool:
        """Opens the block of the line before, if this line looks like one of its lines."""
        if not self._header or line.opens or starts_statement(line.tokens):
            return False
        header, node = self._header
        body_kind = _BODY_OF.get(header.tokens[0].lower())
        if body_kind != hints.likely_kind(line.tokens) or not body_kind:
            return False
        if node:
            end = header.tokens[-1].span.end
            self._report(Span(end, end + 1), f"the {body_kind}s below need braces", "put '{' here and '}' after them")
        self._open(node, body_kind, None)
        return True

    def _statement(self, line: LogicalLine) -> None:
        node, keyword = self._node(line, "start"), line.tokens[0]
        self._header = line, node
        if node:
            self.parsed.document.statements.append(node)
        if line.opens:
            self._open(node, _BODY_OF.get(keyword.lower(), ""), line.opens)
            if node and not self._body_kind:
                self._report(line.opens.span, f"'{keyword}' takes no block", hints.instead_of_block(keyword))
        elif not node and hints.likely_kind(line.tokens) and not starts_statement(line.tokens):
            # The lines after a stray one are out of place for the same reason.
            self._open(None, "", None)

    def read(self, line: LogicalLine) -> None:
        if self._block and not line.closes and (not line.tokens or starts_statement(line.tokens)):
            if self._brace:
                self._report(self._brace.span, "this '{' is never closed", "end the block with '}'")
            self._block = None
        if line.closes:
            if self._block:
                self._block.closing = line.notes
            elif self._braces_are_sound:
                self._report(line.closes.span, "this '}' closes nothing", "remove it")
            self._block = self._header = None
        elif not line.tokens:
            self.parsed.document.closing = line.notes
        elif self._block or self._opens_without_brace(line):
            assert self._block
            self._body_line(line, self._block)
        else:
            self._statement(line)


def parse_leniently(source: Source) -> Parsed:
    """The lines that parse, and the mistakes on those that do not."""
    if mistake := hints.foreign_text(source.text):
        return Parsed(tree.Document([]), [mistake])
    reader = _Reader()
    with collector_paused():
        for line in logical_lines(tokens_of(source.text)):
            reader.read(line)
            if len(reader.parsed.mistakes) >= limits.ERRORS:
                break
    return reader.parsed


def parse(source: Source) -> tree.Document:
    parsed = parse_leniently(source)
    if parsed.mistakes:
        raise source.error(parsed.mistakes)
    return parsed.document


def parse_value(text: str) -> tree.Value:
    """A value typed outside a spec, such as `adam(rate = 0.1)`. Any other text is a string."""
    tokens = [token for token in tokens_of(text) if token.type != "NEWLINE"]
    with contextlib.suppress(Mistake):
        if tokens:
            value: tree.Value = _parse_tokens(tokens, "value")
            return value
    return tree.Word(text, quoted=True)
