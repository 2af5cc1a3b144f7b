from pathlib import Path

import click

from fuzzydsl.cli.completion import complete_spec
from fuzzydsl.cli.options import PATH
from fuzzydsl.cli.output import check_output, check_output_format, echo_json, write_output
from fuzzydsl.errors import FuzzyError, suggestion
from fuzzydsl.resources import stock_specs


@click.command()
@click.argument("name", required=False, shell_complete=complete_spec)
@click.option("-o", "--output", type=PATH, help="Where to write the copy.  [default: standard output]")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@click.option("--json", "as_json", is_flag=True, help="Write the list as JSON.")
def command(name: str | None, output: str | None, force: bool, as_json: bool) -> None:
    """Copy a stock spec to edit, or with no NAME list them.

    Start with compact for a few rules to read, or with htsk for a first-order TSK model.

    \b
    Example:
      fuzzydsl new htsk -o mine.fz
    """
    stock = stock_specs()
    if name is None:
        if output:
            raise click.UsageError(f"name the stock spec to copy: {', '.join(stock)}")
        _echo_list({name: _summary(path) for name, path in stock.items()}, as_json)
        return
    if name not in stock:
        raise FuzzyError(f"there is no stock spec '{name}'; {suggestion(name, stock)}")
    if output and Path(output).is_file() and not force:
        raise FuzzyError(f"{output} exists; write to another file, or add --force to replace it")
    check_output(output, [], force)
    check_output_format(output, "a spec")
    write_output(output, stock[name].read_bytes())


def _summary(path: Path) -> str:
    lines = path.read_text(encoding="utf-8").splitlines()
    return next((line.lstrip("# ") for line in lines if line.startswith("#")), "")


def _echo_list(summaries: dict[str, str], as_json: bool) -> None:
    if as_json:
        echo_json(summaries)
        return
    width = max(map(len, summaries))
    for name, summary in summaries.items():
        click.echo(f"{name:{width}}  {summary}")
