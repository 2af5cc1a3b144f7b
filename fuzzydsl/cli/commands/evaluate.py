from collections.abc import Iterator

import click

from fuzzydsl.cli.completion import complete_spec
from fuzzydsl.cli.findings import echo_findings
from fuzzydsl.cli.options import data_argument, json_option, table_options
from fuzzydsl.cli.tables import Reader, echo_substitutions


@click.command()
@click.argument("model", shell_complete=complete_spec)
@data_argument
@json_option
@table_options
def command(model: str, data: tuple[str, ...], as_json: bool, read: Reader) -> None:
    """Score a model on labelled rows, beside the trivial baseline.

    DATA is a table, - for standard input, or one VIEW=FILE for each view. A model with views or attention also gets
    diagnostics for each view. Empty cells and unlisted labels are counted on standard error.

    \b
    Example:
      fuzzydsl evaluate wine.fz wine.csv
    """
    from fuzzydsl.api.model import load
    from fuzzydsl.data.substitutions import SubstitutionCounter
    from fuzzydsl.data.table import Table

    loaded = load(model)
    counter = SubstitutionCounter(loaded.complete(), loaded.encoder)

    def iterate_counted_chunks() -> Iterator[Table]:
        for table in read.chunks(data, loaded.input_names):
            counter.add(table, loaded.encoder.inputs(table))
            yield table

    echo_findings(loaded.evaluate(iterate_counted_chunks()), as_json)
    echo_substitutions(counter)
