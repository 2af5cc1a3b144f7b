"""Where results go: standard output or a file. Progress and diagnostics go to standard error."""

import json
import math
import os
import stat
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import click

from fuzzydsl.errors import FuzzyError
from fuzzydsl.files import check_extension, stat_if_exists, write_atomically
from fuzzydsl.inspect.wording import printable

_STANDARD_OUTPUT = ("-", "/dev/stdout")


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _json_text(result: Any) -> str:
    text = json.dumps(_finite(result), indent=2, ensure_ascii=False) + "\n"
    # An undecodable file name holds lone surrogates, which UTF-8 cannot encode but JSON can escape.
    return text.encode(errors="backslashreplace").decode()


def echo_json(result: Any) -> None:
    write_output(None, _json_text(result))


def echo_error(message: str) -> None:
    click.echo("error: " + "\n".join(map(printable, message.split("\n"))), err=True)


def write_figures(path: str, figures: dict[str, Any]) -> None:
    """Writes JSON if the name ends in .json, and otherwise YAML."""
    import yaml

    is_json = path.lower().endswith(".json")
    write_output(path, _json_text(figures) if is_json else yaml.safe_dump(figures, sort_keys=False, allow_unicode=True))


def check_output(path: str | None, inputs: Iterable[str | None], force: bool) -> None:
    """Refuses, before any work is done, a path that cannot be written or that is one of the inputs."""
    if path is None or path in _STANDARD_OUTPUT:
        # With `>> DATA`, a command would read its own output. There is no output file that --force could replace.
        if _is_input(_stat_regular_file(sys.stdout), inputs):
            raise FuzzyError("standard output is redirected to an input of this command; write to another file")
        return
    if not force and _is_input(_stat_regular_file(Path(path)), inputs):
        raise FuzzyError(f"{path} is an input of this command; write to another file, or add --force to replace it")
    try:
        cause = _why_unwritable(path)
    except OSError as error:
        cause = error.strerror
    if cause:
        raise FuzzyError(f"cannot write {path}: {cause}")


def _stat_regular_file(file: Path | IO[Any] | None) -> os.stat_result | None:
    """None for a pipe, a device, a closed stream or a path that cannot be reached."""
    if file is not None:
        with suppress(OSError):
            status = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
            return status if stat.S_ISREG(status.st_mode) else None
    return None


def _is_input(output_status: os.stat_result | None, inputs: Iterable[str | None]) -> bool:
    """The input `-` is the file that standard input is redirected from."""
    files = (sys.stdin if name == "-" else Path(name).expanduser() for name in inputs if name)
    statuses = filter(None, map(_stat_regular_file, files))
    return output_status is not None and any(os.path.samestat(output_status, status) for status in statuses)


def check_output_format(path: str | None, *formats: str) -> None:
    """Raises a usage error if the extension of `path` names a format that is not among `formats`."""
    try:
        check_extension(path or "", *formats)
    except FuzzyError as error:
        raise click.UsageError(printable(str(error))) from None


def _why_unwritable(path: str) -> str | None:
    target = Path(os.path.realpath(path))
    if target.is_dir() or path.endswith(os.sep):
        return "it names a folder"
    if status := stat_if_exists(path):
        if not os.access(path, os.W_OK):
            return "it is read-only"
        if not stat.S_ISREG(status.st_mode):
            return None
    if not target.parent.is_dir():
        return "its folder does not exist"
    # Only a trial shows a full disk, or a folder that takes no files whatever its permissions say.
    with tempfile.TemporaryFile(dir=target.parent) as trial:
        trial.write(b"\n")
    return None


def check_outputs(paths: Iterable[str | None], inputs: Sequence[str | None], force: bool) -> None:
    """Checks each path, and that no two of them are one file."""
    seen = set()
    for path in (path for path in paths if path is not None):
        check_output(path, inputs, force)
        if (resolved := Path(path).resolve()) in seen and not resolved.is_char_device():
            raise click.UsageError(f"{path} is given for two outputs")
        seen.add(resolved)


def write_output(path: str | None, content: str | bytes | Iterable[bytes]) -> None:
    """Writes to the file in one piece, or to standard output."""
    if path is not None and path not in _STANDARD_OUTPUT:
        write_atomically(path, content)
        return
    content = content.encode() if isinstance(content, str) else content
    for piece in [content] if isinstance(content, bytes) else content:
        click.echo(piece, nl=False)
