"""Where a spec's text comes from: a string, a file, or the name of a stock spec."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from fuzzydsl import limits
from fuzzydsl.errors import FuzzyError, suggestion
from fuzzydsl.files import stat_if_exists
from fuzzydsl.resources import stock_specs
from fuzzydsl.syntax.diagnostics import Source
from fuzzydsl.text import decode_text

_TOO_LARGE = f"is larger than the limit of {limits.SPEC_BYTES // 10**6} MB for a spec"


def source_of_text(text: str, file: str = "<spec>") -> Source:
    if len(text) > limits.SPEC_BYTES:
        raise FuzzyError(f"{file} {_TOO_LARGE}")
    text = text.removeprefix("\ufeff")
    return Source(re.sub(r"\r\n?", "\n", text) if "\r" in text else text, file)


def content_of(stream: BinaryIO, file: str) -> bytes:
    content = stream.read(limits.SPEC_BYTES + 1)
    if len(content) > limits.SPEC_BYTES:
        raise FuzzyError(f"{file} {_TOO_LARGE}")
    return content


def source_of_stream(stream: BinaryIO, file: str) -> Source:
    content = content_of(stream, file)
    # A spec is Unicode, as JSON is. Importing a detector of legacy encodings would double the time that `check` takes.
    return Source(decode_text(content, file, json.detect_encoding(content), "save the spec as UTF-8"), file)


def locate(spec: str | os.PathLike[str]) -> Path:
    """The file that `spec` names. A file of that name outranks a stock spec."""
    path = Path(spec)
    if stat_if_exists(path) and not path.is_dir():
        return path
    stock = stock_specs()
    if str(spec) in stock:
        return stock[str(spec)]
    if path.is_dir():
        raise FuzzyError(f"{spec} is a folder, not a spec")
    if path.suffix or len(path.parts) > 1:
        raise FuzzyError(f"there is no file {spec}")
    raise FuzzyError(f"'{spec}' is neither a file nor a stock spec; {suggestion(str(spec), stock)}")


def read_source(spec: str | os.PathLike[str]) -> Source:
    """The source that `spec` names. A string of several lines is the text itself."""
    if isinstance(spec, str) and "\n" in spec:
        return source_of_text(spec)
    path = locate(spec)
    if path.stat().st_size > limits.SPEC_BYTES:
        raise FuzzyError(f"{spec} {_TOO_LARGE}")
    with path.open("rb") as stream:
        return source_of_stream(stream, os.fspath(spec))


def _specs_under(folder: str) -> list[str]:
    found = []
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [str(Path(parent, name)) for name in sorted(files) if name.lower().endswith(".fz")]
    if not found:
        raise FuzzyError(f"there is no .fz file in {folder}")
    return found


def specs_in(names: Iterable[str]) -> list[str]:
    """The names, with each folder replaced by the .fz files under it. Hidden folders are left out."""
    specs: list[str] = []
    for name in names:
        specs += _specs_under(name) if Path(name).is_dir() else [name]
    return list(dict.fromkeys(specs))
