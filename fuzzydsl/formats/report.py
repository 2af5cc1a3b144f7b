"""What one conversion refuses, and what it tells the user."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from fuzzydsl import limits
from fuzzydsl.errors import suggestion
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Mistake, Source, Span

# What a user may choose to go without. None of it changes a result where inputs are present, in range and fire a rule.
DROPPABLE = ("missing", "default", "clip")
# Persian and emoji need these.
_JOINERS = "\u200c\u200d"


@dataclass
class Report:
    source: Source
    dropped: frozenset[str] = frozenset()
    mistakes: list[Mistake] = field(default_factory=list)
    # Each note once, with the first place that it concerns.
    notes: dict[str, Span] = field(default_factory=dict)

    def refuse(self, span: Span, message: str, hint: str = "") -> None:
        self.mistakes.append(Mistake(span, message, hint))
        if len(self.mistakes) >= limits.ERRORS:
            self.finish()

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Records a mistake and goes on."""
        try:
            yield
        except Mistake as mistake:
            self.refuse(mistake.span, mistake.message, mistake.hint)

    def note(self, span: Span, message: str) -> None:
        self.notes.setdefault(message, span)

    def lose(self, what: str, span: Span, message: str) -> None:
        """Refuses to lose something, unless the user has chosen to drop it."""
        if what in self.dropped:
            self.note(span, f"dropped: {message}")
        else:
            self.refuse(span, message, f"to convert without it, add --drop {what}")

    def finish(self) -> None:
        if self.mistakes:
            raise self.source.error(self.mistakes)

    def located_notes(self) -> list[str]:
        lines, line, counted = [], 1, 0
        for message, span in sorted(self.notes.items(), key=lambda note: note[1]):
            line, counted = line + self.source.text.count("\n", counted, span.start), span.start
            lines.append(f"{self.source.file}:{line}: note: {printable(message)}")
        return lines


def printable(text: str) -> str:
    """Text that cannot leave its line."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() or letter in _JOINERS else " " for letter in text)


def comment(text: str) -> str:
    return f"# {printable(text).strip()}".rstrip()


def look_up[Meaning](word: tree.Word, table: Mapping[str, Meaning], noun: str) -> Meaning:
    """What a keyword means, in any case."""
    for name, meaning in table.items():
        if name.lower() == word.text.lower():
            return meaning
    raise Mistake(word.span, f"the {noun} '{printable(word.text[:80])}' is not supported", suggestion(word.text, table))
