"""`fuzzydsl check`."""

from typing import TYPE_CHECKING

import click

from fuzzydsl.cli.completion import complete_spec
from fuzzydsl.cli.options import json_option
from fuzzydsl.cli.verdicts import Verdict, judge_each
from fuzzydsl.inspect.wording import counted
from fuzzydsl.syntax.diagnostics import Mistake, Source

if TYPE_CHECKING:
    from fuzzydsl.model.model import Model


def _add_coverage(verdict: Verdict, model: Model) -> None:
    if model.is_recipe:
        verdict.summary += "; a recipe has no coverage until it is trained"
        return
    from fuzzydsl.inspect.coverage import coverage_of

    results = coverage_of(model)
    verdict.details["coverage"] = [result.as_dict() for result in results]
    verdict.ok = verdict.ok and all(result.gap is None for result in results)
    if any(result.gap is not None for result in results):
        verdict.summary = "gaps in coverage"
    verdict.summary += "".join(f"\n  {result}" for result in results)


def _find_outdated_scores(model: Model) -> list[Mistake]:
    """A warning at the first score in the record of `model`, which has been edited."""
    from fuzzydsl.model.record import EDITED_MESSAGE, is_score_key

    options = model.trained.options if model.trained else []
    spans = [option.span for option in options if option.name and is_score_key(option.name.text)]
    message = f"{EDITED_MESSAGE}, so the recorded scores are those of another model"
    hint = "delete the scores from 'trained', or train the file further; `fuzzydsl evaluate` scores it as it is"
    return [Mistake(span, message, hint) for span in spans[:1]]


@click.command()
@click.argument("specs", nargs=-1, required=True, metavar="SPEC...", shell_complete=complete_spec)
@click.option("--coverage", is_flag=True, help="Also search the inputs' ranges for values on which no rule fires.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@json_option
def command(specs: tuple[str, ...], coverage: bool, strict: bool, as_json: bool) -> None:
    """Report the errors and warnings of specs.

    A SPEC is a file, a folder of .fz files, a stock spec, or - for standard input.

    \b
    Example:
      fuzzydsl check tipper.fz --coverage
    """
    from fuzzydsl.model.check.diagnosis import diagnose
    from fuzzydsl.model.record import is_edited

    def judge(_: str, source: Source) -> Verdict:
        model, diagnostics = diagnose(source)
        # The record of a transfer is in another file, and is checked there.
        edited = model is not None and not model.transferred and is_edited(model)
        if model and edited:
            diagnostics += source.diagnostics(_find_outdated_scores(model), "warning")
        count = counted(len(diagnostics), "warning" if model else "error")
        ok = model is not None and not (strict and diagnostics)
        verdict = Verdict(
            source.file, ok, diagnostics, summary=count if diagnostics else "ok", details={"edited": edited}
        )
        verdict.summary += "; edited after training" * edited
        if coverage and model:
            _add_coverage(verdict, model)
        return verdict

    judge_each(specs, judge, as_json)
