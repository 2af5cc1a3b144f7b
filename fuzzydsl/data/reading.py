"""Tables from files: delimited text, gzipped or not, Parquet and spreadsheets. The content tells the format."""

import gzip
import io
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, Protocol

from fuzzydsl.data.parquet import Parquet
from fuzzydsl.data.table import Table
from fuzzydsl.errors import DataError
from fuzzydsl.text import decode_blocks

CHUNK_ROWS = 25_000
_BLOCK_BYTES = 1 << 17
_GZIP = b"\x1f\x8b"
# Parquet's first page follows its mark, so text that merely starts with these letters does not match.
_PARQUET = b"PAR1\x15"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class _Contents(Protocol):
    def whole(self) -> Table: ...

    def chunks(self, rows: int) -> Iterator[Table]: ...


def read_table(path: str | Path, **options: Any) -> Table:
    """Reads a file, or standard input for "-".

    The options are `delimiter`, `decimal`, `encoding`, `sheet` and `header`. That is False where there is none, and
    True to take a first row for names although it looks like data. `warn` receives the message about skipped rows,
    which is otherwise a `UserWarning`.
    """
    with _opened(path, **options) as contents:
        return contents.whole()


def read_chunks(path: str | Path, rows: int = CHUNK_ROWS, **options: Any) -> Iterator[Table]:
    """The table of `read_table`, roughly this many rows at a time."""
    with _opened(path, **options) as contents:
        yield from contents.chunks(rows)


@contextmanager
def _opened(
    path: str | Path,
    *,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> Iterator[_Contents]:
    # This brings in pandas, which is slow to import.
    from fuzzydsl.data.delimited import Delimited

    delimiter = _DELIMITER_NAMES.get(delimiter or "", delimiter)
    if delimiter is not None and (len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n'):
        raise DataError(f"--delimiter takes one ASCII character, 'tab' or 'space', not {delimiter!r}")
    if decimal not in (None, ".", ","):
        raise DataError(f"--decimal takes '.' or ',', not {decimal!r}")
    origin = "standard input" if path == "-" else Path(path).name or str(path)
    with _unpacked(path, origin) as file:
        first = file.read(_BLOCK_BYTES)
        blocks = chain([first], iter(partial(file.read, _BLOCK_BYTES), b""))
        if first.startswith(_WORKBOOKS):
            from fuzzydsl.data.workbooks import convert_sheet_to_csv

            text, decimal = convert_sheet_to_csv(b"".join(blocks), origin, sheet, decimal)
            yield Delimited([text], origin, header, ";", decimal, warn)
        elif sheet is not None:
            raise DataError(f"{origin} is not a spreadsheet, so --sheet does not apply")
        elif first.startswith(_PARQUET):
            can_seek = file.seekable() and not isinstance(file, gzip.GzipFile)
            yield Parquet(file if can_seek else io.BytesIO(b"".join(blocks)), origin)
        else:
            utf8_blocks = map(str.encode, decode_blocks(blocks, origin, encoding))
            yield Delimited(utf8_blocks, origin, header, delimiter, decimal, warn)


@contextmanager
def _unpacked(path: str | Path, origin: str) -> Iterator[IO[bytes]]:
    try:
        with ExitStack() as stack:
            file: Any = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).expanduser().open("rb"))
            file = io.BufferedReader(file)
            # Standard input stays open.
            stack.callback(file.detach)
            if file.peek(2).startswith(_GZIP):
                file = stack.enter_context(gzip.open(file))
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as fault:
        raise DataError(f"{origin} is a damaged gzip file: {fault}") from fault
    except OSError as fault:
        raise DataError(f"cannot read {path}: {fault.strerror}") from fault
