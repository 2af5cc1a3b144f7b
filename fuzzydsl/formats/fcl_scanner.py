"""The words of an FCL file, and the comments between them."""

import re
from collections.abc import Collection, Iterator

from fuzzydsl.formats.report import Report, comment
from fuzzydsl.formats.scanning import UNSIGNED
from fuzzydsl.formats.sentences import Cursor
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Span

_TOKEN = re.compile(
    r"(?P<line>//|#)[^\n]*"
    r"|(?P<block>\(\*.*?(?:\*\)|\Z)|/\*.*?(?:\*/|\Z))"
    rf"|(?>[+-]?{UNSIGNED})(?!\w)|[+-](?:inf|nan)\b|\w++(?:[\w\u0300-\u167f]|\.(?=\w))*+|:=|\.\.|\S",
    re.DOTALL,
)
_HYPHENATED = re.compile(r"-\w")


def scan_tokens(text: str) -> Iterator[str]:
    return (match[0] for match in _TOKEN.finditer(text) if not match["line"] and not match["block"])


class Scanner(Cursor):
    """Keeps comments until something in the spec takes them."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._passed: list[str] = []
        # The comments before the current word: on the last word's line, and below it.
        self._beside: list[str] = []
        self._below: list[str] = []
        super().__init__(self._scan(report.source.text), 0)

    def _scan(self, text: str) -> Iterator[tree.Word]:
        end, is_new_line = 0, True
        for match in _TOKEN.finditer(text):
            is_new_line = is_new_line or text.find("\n", end, match.start()) >= 0
            end = match.end()
            if match["line"] or match["block"]:
                (self._below if is_new_line else self._beside).extend(self._lines_of(match))
                continue
            yield tree.Word(match[0], span=Span(*match.span()))
            self._passed += self._beside + self._below
            self._beside, self._below, is_new_line = [], [], False

    def _lines_of(self, match: re.Match[str]) -> list[str]:
        if match["line"]:
            return [comment(match[0].lstrip("/#"))]
        closer = "*)" if match[0].startswith("(") else "*/"
        if not match[0][2:].endswith(closer):
            opener = Span(match.start(), match.start() + 2)
            self._report.refuse(opener, "this comment is never closed", f"end it with '{closer}'")
            self._report.finish()
        return [comment(line.strip().lstrip("*")) for line in match[0][2:-2].strip("* \t\n").splitlines()]

    def read_identifier(self, noun: str) -> tree.Word:
        """Reads a name that may contain hyphens, which the scanner returns as separate tokens or as signs."""
        first = self.name(noun)
        while self.word.span.start == self.last.span.end and _HYPHENATED.match(
            self._report.source.text, self.word.span.start
        ):
            if self.take().text == "-":
                self.take()
        span = self.since(first)
        return tree.Word(self._report.source.text[span.start : span.end], span=span)

    def read_title(self, keywords: Collection[str]) -> str:
        """Reads a block's optional name, which ends at one of `keywords` or with its line."""
        text, title = self._report.source.text, list[str]()
        while self.key not in keywords and not (title and "\n" in text[self.last.span.end : self.word.span.start]):
            title += [" "] * (self.word.span.start > self.last.span.end) + [self.take().text]
        return "".join(title).strip()

    def notes(self) -> tree.Notes:
        """The comments above, inside and beside what has just been read."""
        lines = self._passed + self._beside
        beside = lines.pop() if len(self._beside) == 1 else ""
        self._passed, self._beside = [], []
        return tree.Notes(tuple(lines), beside)

    def rest(self) -> list[str]:
        return self._passed + self._beside + self._below
