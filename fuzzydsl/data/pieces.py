"""Cuts a stream of delimited text between its rows."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fuzzydsl.data.layout import SPACES
from fuzzydsl.errors import DataError

ROW_BYTES = 64_000_000


class Piece(NamedTuple):
    text: bytes
    first_line: int


def compile_rows_pattern(delimiter: str) -> re.Pattern[bytes]:
    """A line end inside quotes does not end a row, and only a quote at the start of a cell opens them."""
    mark = r" \t" if delimiter == SPACES else re.escape(delimiter)
    cell = rf' *+(?:"[^"]*+(?:""[^"]*+)*+"|(?!"))[^{mark}\n]*+'
    return re.compile(rf'(?:[^"\n]*+\n|{cell}(?:[{mark}]{cell})*+\n)*+'.encode())


def pieces(blocks: Iterable[bytes], size: int, delimiter: str, line: int, origin: str) -> Iterator[Piece]:
    """Whole rows, about `size` bytes of them at a time. The first block starts at this `line` of the file."""
    whole_rows = compile_rows_pattern(delimiter)
    pending, wanted = bytearray(), size
    for block in blocks:
        pending += block
        if len(pending) < wanted:
            continue
        rows = whole_rows.match(pending) if b'"' in pending else None
        text = bytes(memoryview(pending)[: rows.end() if rows else pending.rfind(b"\n") + 1])
        del pending[: len(text)]
        yield Piece(text, line)
        line += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))  # Quicker than bytes.count.
        if len(pending) > ROW_BYTES:
            raise DataError(
                f"the row at line {line} of {origin} is longer than the limit of "
                f"{ROW_BYTES // 10**6} MB; is a quote left open?"
            )
        # Doubling keeps the search for the end of one long row linear.
        wanted = max(size, 2 * len(pending))
    yield Piece(bytes(pending), line)
