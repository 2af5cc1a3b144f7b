"""The tools that evaluate each format, and the choice between them where they read one file differently."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from fuzzydsl.formats.report import Report
from fuzzydsl.syntax.diagnostics import Span

MATLAB, OCTAVE, IEC, JFUZZYLOGIC = "matlab", "octave", "iec", "jfuzzylogic"
FUZZYLITE, PYFUZZYLITE = "fuzzylite", "pyfuzzylite"
TITLES = {
    MATLAB: "MATLAB",
    OCTAVE: "Octave",
    IEC: "IEC 61131-7",
    JFUZZYLOGIC: "jFuzzyLogic",
    FUZZYLITE: "fuzzylite 6",
    PYFUZZYLITE: "pyfuzzylite 8",
}
# The first line of a fuzzylite export, and the comment that `format_signature` writes.
_GENERATED_SIGNATURE = re.compile(r"# Code automatically generated with j?fuzzylite\b.*")
_SIGNATURE = re.compile(r"# In the dialect of (\w+)\.")


def format_signature(dialect: str) -> str:
    """Returns the comment that records which tool an export is written for."""
    return f"# In the dialect of {dialect}."


def pop_signature(comments: list[str]) -> list[set[str]]:
    """Returns the evidence in a file's leading `comments`, and removes our signatures, which would go stale."""
    signatures = [match[1] for line in comments if (match := _SIGNATURE.fullmatch(line))]
    comments[:] = [line for line in comments if not _SIGNATURE.fullmatch(line)]
    if signatures:
        return [{signatures[-1]}]
    return [{FUZZYLITE}] if any(map(_GENERATED_SIGNATURE.fullmatch, comments)) else []


def join_titles(dialects: Iterable[str]) -> str:
    return " and ".join(TITLES[dialect] for dialect in dialects)


class SourceDialect:
    """The dialects that a file may be in. There is one if the caller names it or the file's syntax identifies it."""

    def __init__(self, report: Report, candidates: Sequence[str]) -> None:
        self._report, self.candidates = report, tuple(candidates)

    def narrow(self, evidence: Iterable[Collection[str]]) -> None:
        """Keeps the candidates that are in every item of `evidence`. Contradictory evidence identifies nothing."""
        consistent = set(self.candidates).intersection(*evidence)
        self.candidates = tuple(name for name in self.candidates if name in consistent) or self.candidates

    def select(self, span: Span, subject: str, readings: Mapping[str, str]) -> str:
        """Returns the first dialect in `readings` that is a candidate, with a note if the candidates disagree.

        `readings` describes what each dialect of the format makes of `subject`. Equal descriptions mean agreement.
        """
        dialects = [name for name in readings if name in self.candidates]
        groups: dict[str, list[str]] = {}
        for name in dialects:
            groups.setdefault(readings[name], []).append(name)
        if len(groups) > 1:
            differences = "; ".join(f"{reading} in {join_titles(names)}" for reading, names in groups.items())
            choices = " or ".join(names[0] for names in groups.values())
            self._report.note(
                span,
                f"{subject}: {differences}. The file does not identify its tool, so the first applies; "
                f"choose with --source-dialect {choices}",
            )
        return dialects[0]
