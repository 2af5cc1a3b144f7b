import click

from fuzzydsl.cli.options import PATH, force_option
from fuzzydsl.cli.output import check_output, write_output
from fuzzydsl.formats.report import DROPPABLE


@click.command()
@click.argument("source", metavar="IN", type=PATH)
@click.argument("target", metavar="OUT", type=PATH)
@click.option("--dialect", metavar="TOOL", help="Write a .fis for octave, or a .fcl for fuzzylite.")
@click.option(
    "--source-dialect",
    metavar="TOOL",
    help="The tool that wrote IN, if IN does not show it: matlab, octave, iec, jfuzzylogic, fuzzylite or pyfuzzylite.",
)
@click.option("--drop", type=click.Choice(DROPPABLE), multiple=True, help="Go without what cannot be held. Repeatable.")
@click.option("--encoding", help="The text encoding of a .fis, .fcl or .fll, where that cannot be told from the file.")
@force_option
def command(
    source: str,
    target: str,
    dialect: str | None,
    source_dialect: str | None,
    drop: tuple[str, ...],
    encoding: str | None,
    force: bool,
) -> None:
    """Convert between specs and FIS, FCL or FLL files.

    The extensions say which: .fz, MATLAB's .fis, IEC 61131-7's .fcl or FuzzyLite's .fll. What cannot be converted is
    refused with its line, and then nothing is written.

    \b
    Example:
      fuzzydsl convert tipper.fis tipper.fz
    """
    from fuzzydsl.formats.conversion import WrongCall, convert_file

    check_output(target, [source], force)
    try:
        converted = convert_file(source, target, dialect, drop, encoding, source_dialect)
    except WrongCall as error:
        raise click.UsageError(str(error)) from None
    for note in converted.notes:
        click.echo(note, err=True)
    write_output(target, converted.text)
