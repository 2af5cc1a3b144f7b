import difflib
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fuzzydsl.cli.completion import complete_spec
from fuzzydsl.cli.options import PATH, json_option, table_options
from fuzzydsl.cli.output import echo_json
from fuzzydsl.cli.tables import Reader
from fuzzydsl.errors import DataError, FuzzyError
from fuzzydsl.inspect.wording import printable

if TYPE_CHECKING:
    from fuzzydsl.api.model import FuzzyModel
    from fuzzydsl.review.diff.predictions import Scored

_COLOURS = {"+": "green", "-": "red", "~": "yellow"}
# What git passes, on any system, for the missing side of a file that was added or deleted.
_NO_FILE = "/dev/null"


def _echo(lines: Iterable[str]) -> None:

    for line in lines:
        click.secho(printable(line), fg=_COLOURS.get(line[:1]))


def _loaded(path: str, name: str) -> FuzzyModel:
    """A transfer is not followed: git's copy of an old version lies in another folder."""
    from fuzzydsl.api.model import FuzzyModel
    from fuzzydsl.model.check import check
    from fuzzydsl.syntax.sources import read_source

    source = replace(read_source(path), file=name)
    return FuzzyModel(check(source), source)


def _scored(model: FuzzyModel, X: Any) -> Scored:
    from fuzzydsl.review.diff.predictions import Scored

    try:
        table = model.encoder.named(model.table_of(X))
        scores, unfired = model.compute_scores(table, *model.rows_of(table))
        targets = model.encoder.targets(table) if model.encoder.has_targets(table) else None
    except DataError as error:
        assert model.source
        raise DataError(f"{model.source.file}: {error}") from None
    return Scored(model.model, scores, unfired, targets)


def _report(old: FuzzyModel, new: FuzzyModel, X: Any, in_full: bool, as_json: bool) -> bool:
    """Prints the difference, and says whether there is any."""
    from fuzzydsl.model.record import is_edited
    from fuzzydsl.review.diff import compare
    from fuzzydsl.review.diff.predictions import compare_predictions
    from fuzzydsl.review.diff.report import MOST_DETAILS, change_lines, prediction_lines

    changes = compare(old.model, new.model, None if in_full or as_json else MOST_DETAILS)
    predictions = [] if X is None else compare_predictions(_scored(old, X), _scored(new, X))
    edited = {"old": is_edited(old.model), "new": is_edited(new.model)}
    if as_json:
        entries = [change.as_dict() for change in changes]
        echo_json({"same": not changes, "changes": entries, "predictions": predictions, "edited": edited})
    else:
        _echo(
            f"the {side} model was edited after training; no recorded score applies" for side in edited if edited[side]
        )
        _echo(change_lines(changes, in_full))
        _echo(line for result in predictions for line in prediction_lines(result))
        if X is not None and not predictions:
            _echo(["the models share no output, so their predictions cannot be compared"])
    return bool(changes)


def _line_diff(old: str, new: str) -> Iterable[str]:
    texts = ("" if path == _NO_FILE else Path(path).read_text("utf-8-sig", "replace") for path in (old, new))
    before, after = (text.splitlines() for text in texts)
    return list(difflib.unified_diff(before, after, lineterm=""))[2:]


def _for_git(arguments: tuple[str, ...], X: Any, in_full: bool, as_json: bool) -> None:
    """Git stops at a driver that fails, so a version with no meaning to compare is shown line by line."""
    if len(arguments) == 1:
        _echo([f"{arguments[0]} is not merged yet"])
        return
    name, old, new = arguments[0], arguments[1], arguments[4]
    new_name = arguments[7] if len(arguments) > 7 else name
    if not as_json:
        _echo([f"fuzzydsl diff a/{name} b/{new_name}"])
    if _NO_FILE in (old, new):
        _echo(_line_diff(old, new))
        return
    try:
        models = _loaded(old, f"a/{name}"), _loaded(new, f"b/{new_name}")
    except FuzzyError as error:
        _echo([str(error).partition("\n")[0], *_line_diff(old, new)])
        return
    can_predict = not any(model.model.is_recipe for model in models)
    try:
        _report(*models, X if can_predict else None, in_full, as_json)
    except DataError as error:
        # Git passes the same --data for every model in the repository. `_report` has printed nothing yet.
        _report(*models, None, in_full, as_json)
        click.echo(printable(f"predictions are not compared: {error}"), err=as_json)


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="OLD NEW", shell_complete=complete_spec)
@click.option("--data", metavar="DATA", multiple=True, type=PATH, help="Also compare predictions on these rows.")
@click.option("--all", "in_full", is_flag=True, help="Show every change, however many there are.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if anything differs.")
@table_options
@json_option
def command(
    files: tuple[str, ...], data: tuple[str, ...], in_full: bool, exit_code: bool, read: Reader, as_json: bool
) -> None:
    """Show what changed in meaning between two specs.

    Order and layout do not count. It also takes the arguments that git gives a diff driver.

    \b
    Example:
      fuzzydsl diff old.fz new.fz --data holdout.csv
      git config diff.fuzzydsl.command "fuzzydsl diff --"
    """
    is_driver = len(files) in (7, 9) or (len(files) == 1 and "GIT_DIFF_PATH_COUNTER" in os.environ)
    if len(files) != 2 and not is_driver:
        raise click.UsageError("give two specs: the old one and the new one")
    X = read.data(data) if data else None
    if is_driver:
        _for_git(files, X, in_full, as_json)
    elif _report(_loaded(files[0], files[0]), _loaded(files[1], files[1]), X, in_full, as_json) and exit_code:
        click.get_current_context().exit(1)
