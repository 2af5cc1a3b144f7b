"""What `check` and `fmt` find in each of their files. A fault in one file does not stop the others."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import click

from fuzzydsl.cli.output import echo_error, echo_json
from fuzzydsl.errors import FuzzyError
from fuzzydsl.syntax.diagnostics import Diagnostic, Source, SpecError
from fuzzydsl.syntax.sources import read_source, source_of_stream, specs_in

STANDARD_INPUT = "-"


@dataclass
class Verdict:
    file: str
    ok: bool = True
    diagnostics: tuple[Diagnostic, ...] = ()
    # A fault that has no place in the text, such as a file that cannot be read.
    error: str | None = None
    # The result for people, and what it adds to the JSON.
    summary: str = ""
    details: dict[str, Any] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        diagnostics = [diagnostic.as_dict() for diagnostic in self.diagnostics]
        return {"file": self.file, "ok": self.ok, "error": self.error, "diagnostics": diagnostics, **self.details}

    def echo(self) -> None:
        for diagnostic in self.diagnostics:
            click.echo(f"{diagnostic}\n", err=True)
        if self.error:
            echo_error(self.error)
        if self.summary:
            click.echo(f"{self.file}: {self.summary}")


def _verdict(spec: str, judge: Callable[[str, Source], Verdict]) -> Verdict:
    try:
        is_piped = spec == STANDARD_INPUT
        source = source_of_stream(sys.stdin.buffer, "<stdin>") if is_piped else read_source(spec)
        return judge(spec, source)
    except SpecError as error:
        return Verdict(spec, False, error.diagnostics)
    except FuzzyError as error:
        return Verdict(spec, False, error=str(error))
    except BrokenPipeError:
        raise
    except OSError as error:
        return Verdict(spec, False, error=f"{error.filename or spec}: {error.strerror}")


def judge_each(specs: Iterable[str], judge: Callable[[str, Source], Verdict], as_json: bool) -> None:
    """Reports on each spec, and ends the command with status 1 unless all are in order."""
    verdicts = []
    for spec in specs_in(specs):
        verdicts.append(_verdict(spec, judge))
        if not as_json:
            verdicts[-1].echo()
    ok = all(verdict.ok for verdict in verdicts)
    if as_json:
        echo_json({"ok": ok, "files": [verdict.as_dict() for verdict in verdicts]})
    if not ok:
        click.get_current_context().exit(1)
