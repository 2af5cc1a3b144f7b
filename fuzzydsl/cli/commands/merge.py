import subprocess
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fuzzydsl.cli.options import PATH
from fuzzydsl.cli.output import check_output, check_output_format, write_output
from fuzzydsl.errors import FuzzyError
from fuzzydsl.inspect.wording import counted
from fuzzydsl.syntax.sources import read_source, source_of_stream

if TYPE_CHECKING:
    from fuzzydsl.model.model import Model

_FILE = click.Path(exists=True, dir_okay=False)


def _by_lines(base: str, ours: str, theirs: str) -> tuple[bytes, int]:
    """Git's own merge, and its number of conflicts."""
    labels = ["-L", "ours", "-L", "base", "-L", "theirs"]
    done = subprocess.run(["git", "merge-file", "--stdout", *labels, "--", ours, base, theirs], capture_output=True)
    if not 0 <= done.returncode <= 127:
        raise FuzzyError(f"git cannot merge these files: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout, done.returncode


def _check_merged(content: bytes, conflicts: int) -> Model | FuzzyError:
    """The merged model, or the error that prevents loading it."""
    from fuzzydsl.model.check import check

    if conflicts:
        return FuzzyError(f"edits conflict in {counted(conflicts, 'place')}, marked with <<<<<<<")
    try:
        return check(source_of_stream(BytesIO(content), "<merged>"))
    except FuzzyError as error:
        return error


def _by_statements(base: str, ours: str, theirs: str) -> tuple[bytes, int] | None:
    """None if a version does not parse."""
    from fuzzydsl.review.merging import merge
    from fuzzydsl.syntax.parser import parse

    try:
        documents = [parse(read_source(path)) for path in (base, ours, theirs)]
    except FuzzyError:
        return None
    text, conflicts = merge(*documents)
    return text.replace("\n", "\r\n" if b"\r\n" in Path(ours).read_bytes() else "\n").encode(), conflicts


@click.command()
@click.argument("base", type=_FILE)
@click.argument("ours", type=_FILE)
@click.argument("theirs", type=_FILE)
@click.option("-o", "--output", metavar="FILE", type=PATH, help="Where to write the result, which may be OURS.")
def command(base: str, ours: str, theirs: str, output: str | None) -> None:
    """Merge two edited versions of a spec, rule by rule.

    Exits with 1 if edits to one rule, term or line conflict, which is then marked, or if the result has errors.

    \b
    Example:
      fuzzydsl merge base.fz mine.fz yours.fz -o merged.fz
      git config merge.fuzzydsl.driver "fuzzydsl merge %O %A %B -o %A"
    """
    from fuzzydsl.model.record import is_edited

    check_output(output, [], force=True)
    check_output_format(output, "a spec")
    # Where the lines merge by themselves, the authors' layout stays.
    content, conflicts = _by_lines(base, ours, theirs)
    result = _check_merged(content, conflicts)
    if isinstance(result, FuzzyError) and (merged := _by_statements(base, ours, theirs)):
        content, result = merged[0], _check_merged(*merged)
    write_output(output, content)
    if isinstance(result, FuzzyError):
        raise result
    if is_edited(result):
        click.echo("the merged model is not the one that was trained; no recorded score applies", err=True)
