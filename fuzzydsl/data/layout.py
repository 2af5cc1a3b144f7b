"""How delimited text is laid out, judged from its first rows: delimiter, titles, header and decimal mark."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile, zip_longest
from statistics import mode
from typing import NamedTuple

from fuzzydsl.data.spelling import AMBIGUOUS_NUMBER, EMPTY_AMONG_NUMBERS, UNKNOWN_DECIMAL, is_number, read_number
from fuzzydsl.errors import DataError, listing

SPACES = " "
"""The delimiter that stands for any run of spaces and tabs."""

_RUN_OF_NUMBERS = re.compile(r"[-+\d.,]+ +[-+\d.,]+(?: |$)")


class Record(NamedTuple):
    cells: list[str]
    line: int
    last_line: int

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def reach(self) -> int:
        """The number of cells up to the last one that is not blank."""
        return len(self.cells) - sum(1 for _ in takewhile("".__eq__, reversed(self.cells)))


def records(lines: Iterable[str], delimiter: str) -> Iterator[Record]:
    """The rows, with their cells unpadded. Blank lines and lines of only delimiters are not rows."""
    if delimiter == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        unpadded = list(map(str.strip, cells))
        if any(unpadded):
            yield Record(unpadded, line, reader.line_num)
        line = reader.line_num + 1


class _Cut(NamedTuple):
    """How well a delimiter cuts some lines."""

    even_rows: int
    share_of_numbers: float
    leaves_runs_of_numbers: bool


def _cut(head: str, delimiter: str) -> _Cut | None:
    try:
        rows = [record.cells for record in islice(records(io.StringIO(head), delimiter), 60)]
    except csv.Error:
        return None  # A long line under the wrong delimiter is one cell, too large for the csv module.
    # Titles are at the top, so the lower half shows whether the delimiter is used at all.
    lower = rows[len(rows) // 2 :]
    widths = [len(row) for row in lower if len(row) > 1]
    if not widths or 2 * len(widths) < len(lower):
        return None
    width = mode(widths)
    even = [row for row in rows if len(row) == width]
    cells = [cell for row in even for cell in row[:20]]
    runs = sum(_RUN_OF_NUMBERS.match(cell) is not None for cell in cells)
    return _Cut(len(even), sum(map(is_number, cells)) / len(cells), 2 * runs >= len(even))


def _find_delimiter(head: str, decimal: str | None) -> str:
    """The delimiter that cuts most lines into the same number of cells, and most of those into numbers."""
    # A decimal comma can share a file with delimiting commas only inside quotes.
    marks = "\t;|" if decimal == "," and '"' not in head else "\t;,|"
    cuts = {mark: cut for mark in marks if mark in head and (cut := _cut(head, mark))}
    spaces = _cut(head, SPACES) if " " in head or "\t" in head else None
    if not cuts:
        return SPACES if spaces and spaces.share_of_numbers else "," if "," in marks else ";"
    mark = max(cuts, key=lambda mark: cuts[mark][:2])
    best = cuts[mark]
    # Spaces also stand inside cells, so they win only where the other delimiter leaves numbers uncut.
    if spaces and best.leaves_runs_of_numbers and spaces.even_rows >= best.even_rows:
        return SPACES if spaces.share_of_numbers > best.share_of_numbers else mark
    return mark


def _count_titles(rows: list[Record], is_forced: bool) -> int:
    """How many rows stand above the header: titles, notes and group names, which leave most columns blank."""
    width = mode(len(row.cells) for row in reversed(rows))
    used = max(row.filled for row in rows if len(row.cells) == width)

    def is_title(row: Record) -> bool:
        lacks_only_first = not row.cells[0] and row.filled == used - 1
        return row.reach > width or (row.filled <= min(used - 1, max(2, used // 2)) and not lacks_only_first)

    titles = sum(1 for _ in takewhile(is_title, rows))
    if not titles or titles >= len(rows) - 1:
        return 0
    return titles if is_forced or not _looks_like_data(rows[titles:]) else 0


def _looks_like_data(rows: list[Record]) -> bool:
    """Whether the first row is like those below it, rather than their names."""
    first, *below = (row.cells[:200] for row in rows[:200])
    if not below:
        return any(map(is_number, first))
    over_numbers, recurs = [], []
    for index, name in enumerate(first):
        cells = [row[index] for row in below if index < len(row) and row[index] not in EMPTY_AMONG_NUMBERS]
        if 2 * sum(map(is_number, cells[:10])) > len(cells[:10]):
            over_numbers.append(name)
        elif cells:
            recurs.append(name in cells)
    numbers = [name for name in over_numbers if is_number(name)]
    words = [name for name in over_numbers if name not in EMPTY_AMONG_NUMBERS and name not in numbers]
    if not numbers:
        return not words and 2 * sum(recurs) >= max(1, len(recurs))
    # pandas names the columns of an array 0, 1, 2 and so on, and people add a named target to those.
    is_counted = len(numbers) >= 3 and numbers == [str(index) for index in range(len(numbers))]
    if is_counted and not any(recurs) and not all(map(is_number, filter(None, rows[0].cells))):
        return False
    # One word among numbers may be a stray cell of data, unless it can name an index or a target.
    return not words or (len(words) == 1 and len(numbers) > 1 and words[0] not in (first[0], rows[0].cells[-1]))


def detect_decimal_mark(cells: Iterable[str]) -> str | None:
    """Returns the decimal mark, or None if the numbers among `cells` do not show it or disagree."""
    marked = {cell for cell in cells if "," in cell or "." in cell}
    shows_comma = any("," in cell and read_number(cell, ".") is None and is_number(cell) for cell in marked)
    shows_point = any("." in cell and read_number(cell, ",") is None and is_number(cell) for cell in marked)
    return None if shows_comma == shows_point else "," if shows_comma else "."


def _has_thousands_points(column: Sequence[str]) -> bool:
    """True of 1.250 beside 950: a fixed precision would write 950.000, and the shortest form 1.25."""
    has_padded_fraction = any(cell.endswith("0") and AMBIGUOUS_NUMBER.fullmatch(cell) for cell in column)
    return has_padded_fraction and any(cell.lstrip("+-").isdecimal() for cell in column)


def _find_decimal(rows: list[Record], delimiter: str) -> str | None:
    if mark := detect_decimal_mark(chain.from_iterable(row.cells for row in rows)):
        return mark
    # Between commas or spaces, the point is the decimal mark by convention. Other delimiters imply neither mark.
    columns = zip_longest(*(row.cells for row in rows), fillvalue="")
    return UNKNOWN_DECIMAL if delimiter not in (",", SPACES) or any(map(_has_thousands_points, columns)) else None


class Layout(NamedTuple):
    # The header, or else the first row of data.
    first: Record
    has_header: bool
    delimiter: str
    decimal: str | None
    width: int


def layout_of(head: str, origin: str, header: bool | None, delimiter: str | None, decimal: str | None) -> Layout:
    delimiter = delimiter or _find_delimiter(head, decimal)
    rows = list(records(io.StringIO(head), delimiter))
    if not rows:
        raise DataError(f"{origin} is empty")
    has_header = header is not False
    if has_header:
        rows = rows[_count_titles(rows, is_forced=bool(header)) :]
        _check_header(rows, origin, is_forced=bool(header))
    below = rows[has_header:]
    width = max(len(row.cells) for row in below or rows)
    return Layout(rows[0], has_header, delimiter, decimal or _find_decimal(below, delimiter), width)


def _check_header(rows: list[Record], origin: str, is_forced: bool) -> None:
    if not is_forced and _looks_like_data(rows):
        raise DataError(
            f"the first row of {origin} looks like data, not column names: "
            f"{listing(rows[0].cells, 5)}; pass --no-header, or --header if these are names"
        )
    # Units that are all "-" would pass for a row of empty cells.
    if len(rows) > 1 and rows[1].filled > 1 and set(rows[1].cells) <= {"-", ""}:
        raise DataError(f"line {rows[1].line} of {origin} holds only dashes, like a row of units; remove it")
