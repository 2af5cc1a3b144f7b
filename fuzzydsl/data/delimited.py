"""Delimited text to tables, refusing what could be misread. The text is UTF-8, in blocks, and its lines end in LF."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, pairwise

import numpy as np
from pandas.errors import ParserError

from fuzzydsl.arrays import Floats
from fuzzydsl.data.body import Body
from fuzzydsl.data.empty_rows import EmptyRowFilter
from fuzzydsl.data.layout import (
    SPACES,
    layout_of,
    records,
)
from fuzzydsl.data.pieces import Piece, pieces
from fuzzydsl.data.shelf import Shelf
from fuzzydsl.data.spelling import unescape_formula
from fuzzydsl.data.table import Table, stacked
from fuzzydsl.errors import DataError, listing

_HEAD_BYTES = 100_000
_HEAD_LINES = 8
_PIECE_BYTES = 4_000_000
# pandas spends time on each column of each piece, so wide tables get longer pieces.
_PIECE_BYTES_PER_COLUMN = 4000
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt|totale|合计|总计):?", re.IGNORECASE)


class Delimited:
    """Text whose layout has been judged from its head. It can be read once, whole or in chunks."""

    def __init__(
        self,
        blocks: Iterable[bytes],
        origin: str,
        header: bool | None,
        delimiter: str | None,
        decimal: str | None,
        warn: Callable[[str], None],
    ) -> None:
        self._origin, self._warn, blocks = origin, warn, iter(blocks)
        text, head_size = _start(blocks)
        head = text[:head_size]
        self._refuse_nul(Piece(head, 1))
        # Excel's way to name the delimiter.
        if hint := re.match(rb'"?sep=([ -~\t])"?(?=\n)', text):
            delimiter, text, head = delimiter or hint[1].decode(), text[hint.end() :], head[hint.end() :]
        with self._parsing():
            self._layout = layout_of(head.decode(), origin, header, delimiter, decimal)
        self._skipped = self._layout.first.last_line if self._layout.has_header else 0
        self._blocks = chain(text.split(b"\n", self._skipped)[self._skipped :], blocks)
        self._line_bytes = len(head) // max(head.count(b"\n"), 1) + 1

    def whole(self) -> Table:
        table = stacked(self._unnamed_chunks(_PIECE_BYTES, Shelf()))
        return self._named(table, self._blank_columns(table))

    def chunks(self, rows: int) -> Iterator[Table]:
        """Tables of about this many rows at most, all with the columns of the first."""
        blank = None
        for table in self._unnamed_chunks(min(rows * self._line_bytes, _PIECE_BYTES)):
            blank = self._blank_columns(table) if blank is None else blank
            # Without names, columns are matched by their number, which must not change on the way.
            if blank and not self._layout.has_header and not self._blank_columns(table):
                raise DataError(f"the last column of {self._origin} is blank until far down; give the file a header")
            yield self._named(table, blank)

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except (csv.Error, ParserError) as fault:
            cause = re.sub(r" starting at row \d+", "", str(fault).strip())
            raise DataError(f"cannot read {self._origin}; is a quote left open? ({cause})") from fault

    def _refuse_nul(self, piece: Piece) -> None:
        # pandas would end a cell at a NUL without a word.
        if (at := piece.text.find(b"\0")) >= 0:
            line = piece.first_line + piece.text.count(b"\n", 0, at)
            raise DataError(f"line {line} of {self._origin} has a NUL character; if the file is text, pass --encoding")

    def _bodies(self, size: int) -> Iterator[tuple[Piece, Body]]:
        layout = self._layout
        size = max(size, layout.width * _PIECE_BYTES_PER_COLUMN)
        empty_rows, has_rows = EmptyRowFilter(layout.delimiter, layout.width), False
        for piece in pieces(self._blocks, size, layout.delimiter, self._skipped + 1, self._origin):
            self._refuse_nul(piece)
            body = Body(empty_rows.filter_piece(piece), layout.delimiter, layout.decimal, layout.width)
            if not body.text.isspace() and body.text:
                has_rows = True
                yield piece, body
        if has_rows and (message := empty_rows.format_warning(self._origin)):
            self._warn(message)

    def _unnamed_chunks(self, size: int, shelf: Shelf | None = None) -> Iterator[Table]:
        rows, sums = 0, np.zeros(self._layout.width)
        for current, following in pairwise(chain(self._bodies(size), [None])):
            assert current
            piece, body = current
            with self._parsing():
                block, table = self._parsed(piece, body)
            table = table.starting_at(rows)
            rows += len(table)
            if following:
                sums += _sums(block)
                if shelf:
                    body.move_to(shelf)
            elif rows > 2:
                _check_for_totals(table, body, block, sums)
            yield table
        if not rows:
            raise DataError(f"{self._origin} has column names but no rows of data")

    def _parsed(self, piece: Piece, body: Body) -> tuple[Floats, Table]:
        # pandas would cut a first row that is too long without a word.
        opening = next(records((line.decode() for line in io.BytesIO(body.text)), body.delimiter), None)
        is_suspect = body.width != len(self._layout.first.cells) or (opening and len(opening.cells) > body.width)
        if is_suspect:
            self._check_widths(piece)
        try:
            block, is_spelled = body.numbers()
        except ParserError:
            self._check_widths(piece)
            raise
        if not is_suspect and _may_have_short_rows(body, block):
            self._check_widths(piece)
        return block, Table(block, is_spelled, body.column, origin=self._origin)

    def _check_widths(self, piece: Piece) -> None:
        """Refuse the first row with too few or too many cells. Blank cells at the end of a line are harmless."""
        first, delimiter = self._layout.first, self._layout.delimiter
        fewest = first.reach
        for row in records(io.StringIO(piece.text.decode()), delimiter):
            size = len(row.cells)
            if size == len(first.cells) or (fewest <= size <= self._layout.width and row.reach <= len(first.cells)):
                continue
            cut_at = "spaces" if delimiter == SPACES else repr(delimiter)
            fix = f"mend or remove the line, or pass --delimiter if the cells are not separated by {cut_at}"
            if row.last_line > row.line:
                fix = "is a quote left open?"
            cells = listing((repr(cell[:30]) for cell in row.cells), 5)
            raise DataError(
                f"line {piece.first_line + row.line - 1} of {self._origin} has {size} "
                f"{'cell' if size == 1 else 'cells'} where line {first.line} has {len(first.cells)}: {cells}; {fix}"
            )

    @property
    def _names(self) -> list[str]:
        return (self._layout.first.cells + [""] * self._layout.width)[: self._layout.width]

    def _blank_columns(self, table: Table) -> set[int]:
        """Those that have neither a name nor a cell, as delimiters at the ends of lines leave them."""
        nameless = [index for index, name in enumerate(self._names) if not name]
        return set(filter(table.is_blank, nameless if self._layout.has_header else [table.width - 1]))

    def _named(self, table: Table, blank: set[int]) -> Table:
        kept = [index for index in range(table.width) if index not in blank]
        table, names = table.select(kept) if blank else table, self._names
        if not self._layout.has_header:
            return table
        return table.renamed([unescape_formula(names[index]) or f"unnamed{index + 1}" for index in kept])


def _start(blocks: Iterator[bytes]) -> tuple[bytes, int]:
    """The first blocks, and the size of the first lines among them, from which the layout is judged."""
    taken, lines, size = [], 0, 0
    for block in blocks:
        taken.append(block)
        lines, size = lines + block.count(b"\n"), size + len(block)
        if lines > _HEAD_LINES and size - len(block) + block.rfind(b"\n") >= _HEAD_BYTES and b"\n" in block:
            break
    text, end = b"".join(taken), 0
    for _ in range(_HEAD_LINES):
        end = text.find(b"\n", end) + 1 or len(text)
    return text, text.find(b"\n", max(end, _HEAD_BYTES)) + 1 or len(text)


def _may_have_short_rows(body: Body, block: Floats) -> bool:
    """pandas fills a short row with empty cells at its end, whichever cell it has lost."""
    last = body.spelled.get(body.width - 1)
    if "" not in last.spellings if last else not np.isnan(block[:, -1]).any():
        return False
    if body.delimiter == SPACES or b'"' in body.text:
        return True
    return body.text.count(body.delimiter.encode()) != len(block) * (body.width - 1)


def _sums(block: Floats) -> Floats:
    with np.errstate(all="ignore"):
        sums: Floats = block.sum(0, where=block == block)
    return sums


def _check_for_totals(table: Table, body: Body, block: Floats, earlier_sums: Floats) -> None:
    """Refuse a last row that says "total" and holds the sum of some column."""
    words = [column.spellings[column.codes[-1]].strip() for column in body.spelled.values()]
    if any(map(_TOTAL.fullmatch, words)):
        sums, last = earlier_sums + _sums(block[:-1]), block[-1]
        if (np.isclose(sums, last, rtol=1e-3) & (last != 0)).any():
            raise DataError(f"{table.place(len(table) - 1)} holds the totals of the rows above it; remove it")
