import click

from fuzzydsl.cli.completion import complete_spec
from fuzzydsl.cli.options import PATH, Training, data_argument, json_option, table_options, training_options
from fuzzydsl.cli.output import echo_json
from fuzzydsl.cli.tables import Reader


@click.command()
@click.argument("model", type=PATH)
@click.argument("spec", shell_complete=complete_spec)
@data_argument
@training_options
@table_options
@json_option
def command(model: str, spec: str, data: tuple[str, ...], training: Training, read: Reader, as_json: bool) -> None:
    """Tell whether a model is out of date with its recipe and data.

    Exits with 1 if it is, or if it was edited after training. It trains nothing. An option that is left out has the
    value that it had in training.

    \b
    Example:
      fuzzydsl stale wine.fz htsk wine.csv
    """
    from fuzzydsl.data.parts import as_parts
    from fuzzydsl.model.check import check
    from fuzzydsl.review.staleness import params_of, reasons_for_staleness
    from fuzzydsl.syntax.sources import read_source
    from fuzzydsl.training.binding import Request

    trained, recipe, given = check(read_source(model)), read_source(spec), training.arguments(spec)
    # A file of params is complete: what it no longer lists has gone back to its default.
    params = given["params"] if training.params_file else params_of(trained, recipe) | given["params"]
    table, parts = as_parts(read.data(data), [variable.name for variable in trained.inputs])
    request = Request(table, None, training.target, training.ignore, training.task, training.weights, parts)
    seed = given["seed"] if training.params_file else training.seed
    reasons = reasons_for_staleness(trained, recipe, request, params, seed)
    if as_json:
        echo_json({"file": model, "stale": bool(reasons), "reasons": [reason._asdict() for reason in reasons]})
    else:
        lines = [f"{model} is {'stale' if reasons else 'up to date'}", *(f"  {reason.text}" for reason in reasons)]
        click.echo("\n".join(lines))
    if reasons:
        click.get_current_context().exit(1)
