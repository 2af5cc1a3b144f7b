import click

from fuzzydsl.cli.completion import complete_spec
from fuzzydsl.cli.findings import optional_data_argument
from fuzzydsl.cli.options import PATH, force_option, table_options
from fuzzydsl.cli.output import check_output, check_output_format, write_output
from fuzzydsl.cli.specs import spec_files
from fuzzydsl.cli.tables import Reader, files_of


@click.command()
@click.argument("model", shell_complete=complete_spec)
@optional_data_argument
@click.option("-o", "--output", type=PATH, required=True, help="Where to write the HTML; - for standard output.")
@click.option("--history", type=PATH, help="The JSON or YAML of `train --history`, for training curves and gates.")
@table_options
@force_option
def command(model: str, data: tuple[str, ...], output: str, history: str | None, read: Reader, force: bool) -> None:
    """Write one self-contained HTML page about a model.

    It has the rules, the terms, a response surface, and attention and phases where the model has them. DATA adds
    histograms, each rule's coverage and the scores. It needs matplotlib: pip install '.[plots]' in a clone.

    \b
    Example:
      fuzzydsl report wine.fz wine.csv -o report.html
    """
    check_output(output, [*spec_files(model), *files_of(data), history], force)
    check_output_format(output, "HTML")

    from fuzzydsl.api.inspecting import report
    from fuzzydsl.api.model import load

    loaded = load(model)
    rows = read.chunks(data, loaded.input_names) if data else None
    write_output(output, report(loaded, rows, None, history))
