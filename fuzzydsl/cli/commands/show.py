import click

from fuzzydsl.cli.completion import complete_spec
from fuzzydsl.cli.findings import echo_findings, listed_rules, listing_options, optional_data_argument
from fuzzydsl.cli.options import json_option, table_options
from fuzzydsl.cli.tables import Reader


@click.command()
@click.argument("model", shell_complete=complete_spec)
@optional_data_argument
@listing_options
@json_option
@table_options
def command(model: str, data: tuple[str, ...], top: int | None, full: bool, as_json: bool, read: Reader) -> None:
    """List a model's rules, most important first.

    With DATA, each rule gets its coverage and precision, and those that never fire are named. A rule that is too wide
    to read keeps its most telling parts, and says what it leaves out.

    \b
    Example:
      fuzzydsl show wine.fz wine.csv
    """
    from fuzzydsl.api.model import load

    loaded = load(model)
    rows = read.chunks(data, loaded.input_names) if data else None
    echo_findings(loaded.show(rows, top=listed_rules(top, as_json or full), full=full), as_json)
