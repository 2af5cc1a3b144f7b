import click

from fuzzydsl.cli.options import PATH, data_argument, force_option, table_options
from fuzzydsl.cli.output import check_output, check_output_format, write_output
from fuzzydsl.cli.specs import spec_files
from fuzzydsl.cli.tables import Reader, echo_substitutions, files_of


@click.command()
@click.argument("model", type=PATH)
@data_argument
@click.option("-o", "--output", type=PATH, help="Where to write the CSV.  [default: standard output]")
@click.option("--proba", is_flag=True, help="Add a column with the probability of each class.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="Copy a column of the data. Repeat it for several.")
@table_options
@force_option
def command(
    model: str, data: tuple[str, ...], output: str | None, proba: bool, keep: tuple[str, ...], read: Reader, force: bool
) -> None:
    """Write a model's predictions as CSV.

    Each row of data gets one row. DATA is a table, - for standard input, or one VIEW=FILE for each view. Empty cells,
    unlisted labels, rows outside the inputs' ranges, and rows on which no rule fires are counted on standard error.

    \b
    Example:
      fuzzydsl predict wine.fz new.csv --proba --keep id -o predictions.csv
    """
    check_output(output, [*spec_files(model), *files_of(data)], force)
    check_output_format(output, "CSV")

    from fuzzydsl.api.model import load
    from fuzzydsl.cli.predictions import Predictions

    loaded = load(model)
    predictions = Predictions(loaded, proba, keep)
    write_output(output, predictions.as_csv(read.chunks(data, loaded.input_names)))
    echo_substitutions(predictions.substitutions)
    for line in predictions.warnings():
        click.echo(f"warning: {line}", err=True)
