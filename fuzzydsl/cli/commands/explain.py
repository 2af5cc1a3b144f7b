from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fuzzydsl.cli.completion import complete_spec
from fuzzydsl.cli.findings import echo_findings, listed_rules, listing_options
from fuzzydsl.cli.options import PATH, json_option, table_options
from fuzzydsl.cli.tables import Reader, files_of
from fuzzydsl.errors import DataError, listing, suggestion

if TYPE_CHECKING:
    from fuzzydsl.data.table import Table
    from fuzzydsl.model.model import Model


def _row_of_data(chunks: Iterator[Table], row: int) -> Table:
    import numpy as np

    passed = 0
    for chunk in chunks:
        if row <= passed + len(chunk):
            return chunk.take(np.array([row - passed - 1]))
        passed += len(chunk)
    raise DataError(f"there is no row {row}: the data has {passed}")


def _assignment(argument: str, columns: dict[str, str]) -> tuple[str, str]:
    """The column and the value. Both a name and a category may have = in them; the longest name wins."""
    if "=" not in argument:
        raise click.UsageError(f"'{argument}' is not NAME=VALUE; if it is a file of data, add --row N")
    for at in reversed(range(len(argument))):
        if argument[at] == "=" and argument[:at].strip() in columns:
            return columns[argument[:at].strip()], argument[at + 1 :]
    name = argument.partition("=")[0]
    raise DataError(f"the model has no input '{name}'; {suggestion(name, columns)}")


def _row_of_values(model: Model, arguments: tuple[str, ...]) -> Table:
    from fuzzydsl.data.table import as_table
    from fuzzydsl.model.variables import column_of

    columns = {column_of(v): column_of(v) for v in model.inputs} | {v.name: column_of(v) for v in model.inputs}
    given: dict[str, str] = {}
    for argument in arguments:
        column, value = _assignment(argument, columns)
        if column in given:
            raise click.UsageError(f"'{column}' is given twice")
        given[column] = value
    required = compress(model.inputs, ~model.accepts_empty)
    if needed := [v.name for v in required if not given.get(column_of(v), "").strip()]:
        raise DataError(f"give a value for {listing(needed)}: the model does not say what to do without one")
    table = as_table({column_of(v): [given.get(column_of(v))] for v in model.inputs})
    return replace(table, origin="the command line")


@click.command()
@click.argument("model", shell_complete=complete_spec)
@click.argument("arguments", metavar="DATA --row N | NAME=VALUE...", nargs=-1, required=True, type=PATH)
@click.option("--row", type=click.IntRange(1), metavar="N", help="The row of DATA, counted from 1 below the header.")
@listing_options
@json_option
@table_options
def command(
    model: str, arguments: tuple[str, ...], row: int | None, top: int | None, full: bool, as_json: bool, read: Reader
) -> None:
    """Say why one row gets its answer.

    It lists the rules, how strongly each fires, the condition that limits it, and what it adds to the output. An input
    that is given no value counts as missing.

    \b
    Examples:
      fuzzydsl explain wine.fz wine.csv --row 3
      fuzzydsl explain tipper.fz service=3 food=8
    """
    from fuzzydsl.api.model import load

    loaded = load(model)
    if row is None:
        table = _row_of_values(loaded.complete(), arguments)
    elif arguments[0].partition("=")[0] in loaded.input_names and not Path(files_of(arguments)[0]).exists():
        raise click.UsageError("--row is for a file of data; leave it out with NAME=VALUE")
    else:
        table = _row_of_data(read.chunks(arguments, loaded.input_names), row)
    echo_findings(loaded.explain(table, listed_rules(top, as_json or full), full), as_json)
