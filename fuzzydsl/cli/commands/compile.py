from pathlib import Path

import click

from fuzzydsl.cli.completion import complete_spec
from fuzzydsl.cli.graphs import graph_lines, sizes_text
from fuzzydsl.cli.options import PATH, Training, force_option, json_option, table_options, training_options
from fuzzydsl.cli.output import check_output, echo_json, write_output
from fuzzydsl.cli.specs import spec_files
from fuzzydsl.cli.tables import Reader, files_of
from fuzzydsl.deploy import FORMATS, load_exporter
from fuzzydsl.errors import listing

_GRAPH_FORMATS = (".yaml", ".yml")


@click.command()
@click.argument("spec", shell_complete=complete_spec)
@click.option("--data", type=PATH, multiple=True, help="Rows that fill in a recipe. Its phases are not run.")
@click.option("-o", "--output", type=PATH, help="Write the graph (.yaml) or the model (.py, .pt2 or .onnx).")
@training_options
@table_options
@force_option
@json_option
def command(
    spec: str, data: tuple[str, ...], output: str | None, training: Training, read: Reader, force: bool, as_json: bool
) -> None:
    """Build a spec's torch module, and show its graph or export it.

    A .py file needs only torch, a .pt2 file is for torch.export.load, and a .onnx file is for onnxruntime.

    \b
    Example:
      fuzzydsl compile htsk --data wine.csv
      fuzzydsl compile wine.fz -o wine.onnx
    """
    suffix = Path(output or "").suffix.lower()
    if output is not None and suffix not in (*_GRAPH_FORMATS, *FORMATS):
        raise click.UsageError(f"the output must end in one of {listing(['.yaml', *FORMATS])}, and {output} does not")
    arguments = training.arguments(spec)
    check_output(output, [*spec_files(spec, arguments["params"]), *files_of(data), *training.files], force)
    exporter = load_exporter(suffix) if suffix in FORMATS else None
    table = read.data(data) if data else None

    import yaml

    from fuzzydsl.api.modules import model_to_compile, summary
    from fuzzydsl.model.loading import load_model
    from fuzzydsl.syntax.sources import read_source

    device = arguments.pop("device")
    model = model_to_compile(spec, table, **arguments)
    source = read_source(spec)
    report = summary(model, source, device)
    if output and exporter:
        write_output(output, exporter(model))
    elif output:
        write_output(output, yaml.safe_dump(report, sort_keys=False, allow_unicode=True, default_flow_style=None))
    if as_json:
        echo_json(report)
    elif not output:
        click.echo("\n".join(graph_lines(report)))
    if output:
        is_recipe = bool(data) and load_model(source, arguments["params"]).is_recipe
        untrained = "; its phases were not run, so it is untrained" * is_recipe
        click.echo(f"wrote {output}: {sizes_text(report)}{untrained}", err=True)
