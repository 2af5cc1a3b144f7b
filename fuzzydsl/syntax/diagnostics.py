"""What is wrong with a spec and where, as data that serves a terminal and an editor alike."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import accumulate, islice
from typing import Any, Literal, NamedTuple

from fuzzydsl import limits
from fuzzydsl.errors import FuzzyError

type Severity = Literal["error", "warning"]

_EXCERPT_WIDTH = 120


class Span(NamedTuple):
    """A stretch of a spec's text, as character offsets."""

    start: int
    end: int

    def to(self, other: Span) -> Span:
        return tuple.__new__(Span, (self[0], other[1]))  # Twice as quick as Span(...).


NOWHERE = Span(0, 0)


class Mistake(Exception):
    """One fault in a spec. It ends the work on its own line only."""

    def __init__(self, span: Span, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.span, self.message, self.hint = span, message, hint


def _cells(text: str) -> int:
    """How wide a terminal shows the text."""
    spacing = (character for character in text if unicodedata.category(character) != "Mn")
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)


def _escaped(text: str) -> str:
    """A name in a message may hold line ends, or codes that a terminal would obey."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


@dataclass(frozen=True)
class Diagnostic:
    file: str
    line: int
    column: int
    length: int
    source_line: str
    message: str
    hint: str
    severity: Severity = "error"

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        first = max(0, min(self.column - 1 - _EXCERPT_WIDTH // 2, len(self.source_line) - _EXCERPT_WIDTH))
        excerpt = self.source_line[first : first + _EXCERPT_WIDTH]
        excerpt = "".join(character if character.isprintable() else " " for character in excerpt)
        start = self.column - 1 - first
        indent = _cells(excerpt[:start])
        carets = "^" * max(1, _cells(excerpt[start : start + self.length]))
        margin = " " * len(str(self.line))
        lines = [
            f"{self.file}:{self.line}:{self.column}: {self.severity}: {self.message}",
            f" {self.line} | {excerpt}".rstrip(),
            f" {margin} | {' ' * indent}{carets}",
        ]
        return "\n".join(map(_escaped, [*lines, f" {margin} = hint: {self.hint}"] if self.hint else lines))


class SpecError(FuzzyError):
    """Every fault found in a spec."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


@dataclass(frozen=True)
class Source:
    """A spec's text, and what to call it in messages."""

    text: str
    file: str = "<spec>"

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    def line_of(self, span: Span) -> int:
        return bisect_right(self._line_starts, min(span.start, len(self.text)))

    def diagnostics(self, mistakes: Iterable[Mistake], severity: Severity) -> tuple[Diagnostic, ...]:
        distinct = {(mistake.span, mistake.message): mistake for mistake in islice(mistakes, limits.ERRORS)}
        return tuple(self._locate(distinct[key], severity) for key in sorted(distinct))

    def error(self, mistakes: Iterable[Mistake]) -> SpecError:
        return SpecError(self.diagnostics(mistakes, "error"))

    def _locate(self, mistake: Mistake, severity: Severity) -> Diagnostic:
        start, end = mistake.span
        line = self.line_of(mistake.span)
        line_start, next_start = self._line_starts[line - 1 : line + 1]
        source_line = self.text[line_start : next_start - 1]
        column = start - line_start + 1
        return Diagnostic(self.file, line, column, end - start, source_line, mistake.message, mistake.hint, severity)
