"""The data that a command is given: one file, or one VIEW=FILE for each view."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from fuzzydsl.data.substitutions import SubstitutionCounter
    from fuzzydsl.data.table import Table


def _view_files(data: Sequence[str]) -> dict[str, str]:
    """The file of each view, or nothing if the data is one plain file."""
    if len(data) == 1 and ("=" not in data[0] or Path(data[0]).exists()):
        return {}
    files: dict[str, str] = {}
    for argument in data:
        view, _, file = argument.partition("=")
        if not view or not file:
            raise click.UsageError(f"data is one file, or one VIEW=FILE for each view; '{argument}' names no view")
        if view in files:
            raise click.UsageError(f"the view '{view}' is given twice")
        files[view] = file
    return files


def files_of(data: Sequence[str]) -> list[str]:
    """The paths among these arguments."""
    return list(_view_files(data).values() or data)


def _echo_warning(message: str, level: str = "warning") -> None:
    from fuzzydsl.inspect.wording import printable

    click.echo(f"{level}: {printable(message)}", err=True)


def echo_substitutions(counter: SubstitutionCounter) -> None:
    for message in counter.format_notes():
        _echo_warning(message, "note")
    for message in counter.format_warnings():
        _echo_warning(message)


@dataclass(frozen=True)
class Reader:
    """Reads tables as the command's options say."""

    settings: dict[str, Any]

    def __call__(self, path: str) -> Table:
        from fuzzydsl.data.reading import read_table

        return read_table(path, warn=_echo_warning, **self.settings)

    def data(self, data: Sequence[str]) -> Table | dict[str, Table]:
        """The whole of the data, as the Python interface takes it for `X`."""
        return {view: self(file) for view, file in _view_files(data).items()} or self(data[0])

    def chunks(self, data: Sequence[str], wanted: Collection[str] = ()) -> Iterator[Table]:
        """The data as tables of consecutive rows, in bounded memory. `wanted` are the model's inputs."""
        from fuzzydsl.data.chunks import side_by_side
        from fuzzydsl.data.parts import as_parts
        from fuzzydsl.data.reading import read_chunks

        streams = {
            view: read_chunks(file, warn=_echo_warning, **self.settings) for view, file in _view_files(data).items()
        }
        if not streams:
            return read_chunks(data[0], warn=_echo_warning, **self.settings)
        return (as_parts(tables, wanted)[0] for tables in side_by_side(streams))
