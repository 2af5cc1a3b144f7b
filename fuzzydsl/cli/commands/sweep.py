from typing import Any

import click

from fuzzydsl.cli.completion import complete_spec
from fuzzydsl.cli.options import Training, data_argument, folding_options, json_option, table_options, training_options
from fuzzydsl.cli.output import echo_json
from fuzzydsl.cli.tables import Reader

_SIZES = ("features", "rules", "conditions", "numbers")


@click.command()
@click.argument("spec", shell_complete=complete_spec)
@data_argument
@click.option("--vary", metavar="NAME=A,B,...", multiple=True, required=True, help="A param and the values to try.")
@folding_options
@training_options
@table_options
@json_option
def command(
    spec: str,
    data: tuple[str, ...],
    vary: tuple[str, ...],
    training: Training,
    read: Reader,
    as_json: bool,
    **folding: Any,
) -> None:
    """Cross-validate every combination of some params.

    It shows the score against the size, and a star marks each model that no other beats in score without being
    larger. An rmse that omits more rows counts as worse. All combinations get the same folds, so the best score is a
    little optimistic.

    \b
    Example:
      fuzzydsl sweep compact wine.csv --vary conditions=3,6,12
    """
    grid = {name: values for name, _, values in (setting.partition("=") for setting in vary)}
    if len(grid) < len(vary) or not all(grid.values()):
        raise click.BadParameter("give each param once, as NAME=A,B,C", param_hint="--vary")
    arguments, table = training.arguments(spec), read.data(data)

    from fuzzydsl.api.validation import sweep
    from fuzzydsl.cli.progress import Display, fold_progress
    from fuzzydsl.model.check.values import items_of
    from fuzzydsl.syntax.formatter import value_text
    from fuzzydsl.syntax.parser import parse_value

    choices, total = {}, folding["folds"] * folding["repeats"]
    for name, text in grid.items():
        items = items_of(parse_value(f"[{text}]"))
        choices[name] = [value_text(item) for item in items] if items else text.split(",")
        total *= len(choices[name])
    with fold_progress(total) as on_fold:
        results = sweep(spec, table, grid=choices, watcher=Display(), on_fold=on_fold, **folding, **arguments)
    if as_json:
        echo_json(results)
    else:
        _echo_table(results)


def _echo_table(results: list[dict[str, Any]]) -> None:
    from fuzzydsl.data.metrics import UNFIRED_COUNTS

    score = "accuracy" if "accuracy" in results[0] else "rmse"
    counts = [name for name in UNFIRED_COUNTS if any(result[name] for result in results)]
    rows = [[*(f"param {name}" for name in results[0]["params"]), score, *counts, *_SIZES, ""]]
    for result in results:
        figure = f"{result[score]:.4g} ± {result[f'{score}_deviation']:.2g}"
        sizes = (f"{result[size]:,.1f}".removesuffix(".0") for size in _SIZES)
        unfired = (f"{result[name]:,} of {result['test_rows']:,}" for name in counts)
        rows.append([*result["params"].values(), figure, *unfired, *sizes, "*" if result["unbeaten"] else ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
