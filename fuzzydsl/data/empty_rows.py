"""Removes the rows of delimited text in which every cell is blank, and counts them."""

import re
from collections.abc import Iterator

import numpy as np

from fuzzydsl.data.layout import SPACES
from fuzzydsl.data.pieces import Piece, compile_rows_pattern


class EmptyRowFilter:
    """Filters the consecutive pieces of one file.

    A line of only delimiters counts as a skipped row. So does a blank line in a file of one column, where it is how
    a spreadsheet saves an empty cell, unless it follows the last row of data.
    """

    def __init__(self, delimiter: str, column_count: int) -> None:
        self._delimiter, self._is_one_column = delimiter, column_count == 1
        self._rows_pattern = compile_rows_pattern(delimiter)
        # A lone "" is how a table of one column writes an empty cell.
        tokens = [*" \t\f\v\u00a0\u3000", delimiter, *([] if self._is_one_column else ['""'])]
        self._first_bytes = [token.encode()[0] for token in tokens] + [ord("\n")] * self._is_one_column
        repeat = "*+" if self._is_one_column else "++"
        self._line_pattern = re.compile(rf"\n(?:{'|'.join(map(re.escape, tokens))}){repeat}(?=\n)".encode())
        self._row_count = self._trailing_count = self._first_line = 0

    def filter_piece(self, piece: Piece) -> bytes:
        """Returns the piece's text after a newline, without its empty rows."""
        text = b"\n" + piece.text + (b"" if piece.text.endswith(b"\n") or not piece.text else b"\n")
        kept, start = [], 0
        for line in self._find_empty_lines(text):
            kept.append(text[start : line.start()])
            self._trailing_count = 0 if kept[-1] else self._trailing_count
            start = line.end()
            if self._is_one_column or (self._delimiter != SPACES and self._delimiter.encode() in line[0]):
                self._first_line = self._first_line or piece.first_line + text.count(b"\n", 0, line.start())
                self._row_count += 1
                self._trailing_count += self._is_one_column
        if start < len(text) - 1:
            self._trailing_count = 0
        return b"".join([*kept, text[start:]])

    def format_warning(self, origin: str) -> str | None:
        """Returns the message about the rows skipped so far, or None if there are none."""
        row_count = self._row_count - self._trailing_count
        if not row_count:
            return None
        rows = "1 row" if row_count == 1 else f"{row_count:,} rows"
        line = f"{'' if row_count == 1 else 'first '}at line {self._first_line}"
        return f"skipped {rows} of {origin} in which every cell is blank, {line}; to keep such a row, write ? in a cell"

    def _find_empty_lines(self, text: bytes) -> Iterator[re.Match[bytes]]:
        # Testing each line's first byte is far faster than the search, and clears most files.
        codes = np.frombuffer(text, np.uint8)
        if not np.isin(codes[np.flatnonzero(codes[:-1] == ord("\n")) + 1], self._first_bytes).any():
            return
        has_quotes, row_start = b'"' in text, 0
        for line in self._line_pattern.finditer(text):
            # A line inside a quoted cell is part of that cell.
            if has_quotes and (rows := self._rows_pattern.match(text, row_start, line.start() + 1)):
                row_start = rows.end()
            if not has_quotes or row_start == line.start() + 1:
                yield line
