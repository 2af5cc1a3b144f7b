import os
import warnings
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fuzzydsl.cli.completion import complete_spec
from fuzzydsl.cli.options import (
    PATH,
    Training,
    data_argument,
    force_option,
    format_command_line,
    json_option,
    metrics_option,
    table_options,
    training_options,
)
from fuzzydsl.cli.output import check_output_format, check_outputs, echo_json, write_figures, write_output
from fuzzydsl.cli.specs import spec_files
from fuzzydsl.cli.tables import Reader, files_of
from fuzzydsl.errors import FuzzyError

if TYPE_CHECKING:
    from fuzzydsl.api.model import FuzzyModel
    from fuzzydsl.model.model import Model
    from fuzzydsl.training.history import History


@click.command()
@click.argument("spec", shell_complete=complete_spec)
@data_argument
@click.option("-o", "--output", required=True, type=PATH, help="Where to write the trained model.")
@training_options
@click.option("--validation", type=PATH, multiple=True, help="Rows to watch and score, but not to learn from.")
@click.option(
    "--held-out/--no-held-out",
    default=True,
    help="Report a held-out score. Without --validation, that trains a second time, without a fifth of the rows.",
)
@click.option("--resume", type=PATH, help="The file that an interrupted run of this same command saved.")
@click.option("--previous", type=PATH, help="The model whose names surviving rules keep.  [default: the -o file]")
@click.option("--no-previous", is_flag=True, help="Number the rules from r1, whatever the -o file holds.")
@click.option("--history", type=PATH, help="Write each epoch's figures to a .csv, .yaml or .json file.")
@metrics_option
@table_options
@force_option
@json_option
def command(
    spec: str,
    data: tuple[str, ...],
    output: str,
    training: Training,
    validation: tuple[str, ...],
    held_out: bool,
    resume: str | None,
    previous: str | None,
    no_previous: bool,
    history: str | None,
    metrics: str | None,
    read: Reader,
    force: bool,
    as_json: bool,
) -> None:
    """Run a spec's phases on data and write the trained model.

    SPEC is a file or the name of a stock spec. DATA is a table, or one VIEW=FILE for each view. Ctrl-C saves the
    progress under another name, and prints the command that resumes it. If the result fails an `expect` line, it is
    still written, and the exit status is 1.

    \b
    Example:
      fuzzydsl train htsk wine.csv --target cultivar --set rules=3 -o wine.fz
    """
    if as_json and "-" in (output, history, metrics):
        raise click.UsageError("--json takes standard output, so give the other outputs files")
    if previous and no_previous:
        raise click.UsageError("give --previous or --no-previous, not both")
    arguments = training.arguments(spec)
    inputs = [*spec_files(spec, arguments["params"]), *files_of(data), *files_of(validation), *training.files, resume]
    check_outputs([output, history, metrics], inputs, force)
    check_outputs([history, metrics], [previous], force)
    check_output_format(output, "a spec")
    check_output_format(history, "YAML", "JSON", "CSV")
    check_output_format(metrics, "YAML", "JSON")
    table = read.data(data)
    watched = read.data(validation) if validation else None

    from fuzzydsl.api.model import FuzzyModel, load
    from fuzzydsl.api.training import create_job, load_previous_model, run_job
    from fuzzydsl.cli.progress import Display
    from fuzzydsl.cli.training_report import report_held_out_scores, report_training_scores
    from fuzzydsl.review.checks import ExpectationWarning
    from fuzzydsl.training.run import Interrupted

    # Under torchrun every process trains, and the first speaks and writes for them all.
    distributed = "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1
    is_first = not distributed or os.environ["RANK"] == "0"
    previous_model = load_previous_model(previous) if previous else None if no_previous else _read_trained_model(output)
    job = create_job(spec, table, validation=watched, watcher=Display() if is_first else None, **arguments)
    try:
        with warnings.catch_warnings(action="ignore", category=ExpectationWarning):
            model = run_job(job, distributed, load(resume) if resume else None, previous_model)
    except Interrupted as interruption:
        if interruption.model and is_first:
            _save_progress(FuzzyModel(interruption.model), output)
        raise
    if not is_first:
        return
    write_output(output, model.to_text())
    if history and model.history:
        _write_history(history, model.history)
    figures = report_training_scores(model, job, output)
    try:
        if held_out:
            figures |= report_held_out_scores(model, job)
    finally:
        # An interruption of the held-out run loses only its own scores.
        if metrics:
            write_figures(metrics, figures)
        if as_json:
            echo_json(figures)
    _check_expectations(model)


def _read_trained_model(output: str) -> Model | None:
    """The trained model that `output` holds now. None if it holds anything else, or cannot be read."""
    from fuzzydsl.model.check import check
    from fuzzydsl.syntax.sources import read_source

    with suppress(FuzzyError, OSError):
        if output != "-" and Path(output).is_file():
            model = check(read_source(Path(output)))
            return model if model.trained and not model.is_recipe else None
    return None


def _check_expectations(model: FuzzyModel) -> None:
    if unmet := [outcome for outcome in model.outcomes if not outcome.passed]:
        for outcome in unmet:
            click.echo(outcome.report(), err=True)
        raise FuzzyError(f"the model was written, but fails {len(unmet)} of its {len(model.outcomes)} expect lines")


def _write_history(path: str, history: History) -> None:
    from fuzzydsl.data.writing import csv_text

    if path.lower().endswith(".csv"):
        rows = history.as_rows()
        names = dict.fromkeys(["phase", "step", "epoch", *(name for row in rows for name in row)])
        write_output(path, csv_text([(name, [row.get(name) for row in rows]) for name in names]))
    else:
        write_figures(path, history.as_dict())


def _save_progress(model: FuzzyModel, output: str) -> None:
    target = Path(output)
    if output == "-" or (target.exists() and not target.is_file()):
        target = Path("model.fz")
    names = (f"{target.stem}.interrupted{f'-{number}' if number > 1 else ''}.fz" for number in count(1))
    path = next(path for path in map(target.with_name, names) if not path.exists())
    model.save(path)
    command_line = format_command_line(click.get_current_context(), resume=str(path))
    click.echo(f"saved the progress as {path}; to finish the recipe, run:\n  {command_line}", err=True)
