from typing import Any

import click

from fuzzydsl.cli.completion import complete_spec
from fuzzydsl.cli.options import (
    Training,
    data_argument,
    folding_options,
    force_option,
    json_option,
    metrics_option,
    table_options,
    training_options,
)
from fuzzydsl.cli.output import check_output, check_output_format, echo_json, write_figures
from fuzzydsl.cli.specs import spec_files
from fuzzydsl.cli.tables import Reader, files_of


@click.command()
@click.argument("spec", shell_complete=complete_spec)
@data_argument
@folding_options
@training_options
@metrics_option
@table_options
@force_option
@json_option
def command(
    spec: str,
    data: tuple[str, ...],
    training: Training,
    metrics: str | None,
    read: Reader,
    force: bool,
    as_json: bool,
    **folding: Any,
) -> None:
    """Score a spec on rows that it was not trained on.

    SPEC is a file or the name of a stock spec. DATA is a table, or one VIEW=FILE for each view.

    \b
    Example:
      fuzzydsl crossval htsk wine.csv --folds 10 --set rules=3
    """
    arguments = training.arguments(spec)
    check_output(metrics, [*spec_files(spec, arguments["params"]), *files_of(data), *training.files], force)
    check_output_format(metrics, "YAML", "JSON")
    table = read.data(data)

    from fuzzydsl.api.validation import crossval
    from fuzzydsl.cli.progress import Display, fold_progress

    with fold_progress(folding["folds"] * folding["repeats"]) as on_fold:
        result = crossval(spec, table, watcher=Display(), on_fold=on_fold, **folding, **arguments)
    if metrics:
        # Times would make the file differ from run to run.
        write_figures(metrics, {name: result[name] for name in result if not name.startswith(("folds", "seconds"))})
    if as_json:
        echo_json(result)
    else:
        _echo_summary(result)


def _echo_summary(result: dict[str, Any]) -> None:
    from fuzzydsl.cli.progress import describe_unfired_rows

    names = [name for name in result if f"{name}_deviation" in result]
    width = max(map(len, names))
    click.echo(f"mean and standard deviation over {len(result['folds'])} folds")
    for name in names:
        click.echo(f"{name:{width}}  {result[name]:.5g} ± {result[f'{name}_deviation']:.2g}")
    for line in describe_unfired_rows(result, result["test_rows"], "test"):
        click.echo(line)
