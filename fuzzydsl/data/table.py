"""A table of data from any source, whose columns are read as numbers or labels on demand."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from os import PathLike, fspath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.data.column import Column, Labels
from fuzzydsl.data.extremes import column_ends
from fuzzydsl.data.kinds import (
    CONTACT_NAME,
    IDENTIFIER_NAME,
    Kind,
    is_contact_number,
    is_leading_code,
    is_numeric_identifier,
    kind_of_words,
)
from fuzzydsl.data.spelling import AMBIGUOUS_NUMBER, SPREADSHEET_ERRORS, folded, is_number
from fuzzydsl.errors import DataError, listing, suggestion
from fuzzydsl.model.record import numbered_columns

__all__ = ["Kind", "Labels", "Table", "as_table", "stacked"]


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Rows and columns. Make one with `as_table` or `read_table`."""

    _block: NDArray[Any]
    """Every column that came as numbers, in its place. The other places hold NaN."""
    _is_spelled: Flags
    """Which columns came as text, and so are not in the block."""
    _spell: Callable[[int], Column]
    """Gives any column as text. It is called late, since most columns of numbers never need it."""
    _names: Sequence[str] | None = None
    named: bool = False
    origin: str = "the data"
    _original_rows: Ints | None = None
    _first_row: int = 0
    _spelled: dict[int, Column] = field(default_factory=dict, init=False)

    @cached_property
    def names(self) -> tuple[str, ...]:
        if self._names is None:
            return numbered_columns(self.width)
        return tuple(self._names)

    @property
    def width(self) -> int:
        """The number of columns, without the cost of making their names."""
        return len(self._is_spelled)

    def __len__(self) -> int:
        return len(self._block)

    def __repr__(self) -> str:
        return f"<Table of {len(self)} rows from {self.origin}: {listing(self.names)}>"

    def place(self, row: int) -> str:
        """Where a row came from, counting data rows from 1."""
        original = row if self._original_rows is None else self._original_rows[row]
        return f"row {self._first_row + original + 1} of {self.origin}"

    def starting_at(self, row: int) -> Table:
        """This table as a chunk of a longer one, with this many rows before it."""
        return replace(self, _first_row=row)

    def is_blank(self, column: int) -> bool:
        return bool(np.isnan(self._block[:, column]).all()) and not any(self.get_column(column).unpadded)

    def get_column(self, column: int) -> Column:
        """Returns the column as text, whatever its dtype."""
        column = range(self.width)[column]
        if column not in self._spelled:
            self._spelled[column] = self._spell(column)
        return self._spelled[column]

    def has_numeric_dtype(self, column: int) -> bool:
        return not self._is_spelled[column]

    def find(self, name: str) -> int | None:
        """The column with this name, or else the only one that differs in case, padding or normal form."""
        if name in self._by_name:
            return self._by_name[name]
        found = self._by_folded_name.get(folded(name), [])
        if len(found) > 1:
            choices = listing(repr(self.names[column]) for column in found)
            raise DataError(f"'{name}' could be any of the columns {choices} of {self.origin}; spell it exactly")
        return found[0] if found else None

    def locate(self, names: Sequence[str]) -> Ints:
        """The columns with these names, all of which must be there."""
        if tuple(names) == self.names:
            return np.arange(self.width)
        found = [self.find(name) for name in names]
        absent = [name for name, column in zip(names, found, strict=True) if column is None]
        if absent:
            used = set(found)
            spare = [name for column, name in enumerate(self.names) if column not in used]
            guess = suggestion(absent[0], spare)
            # With no near name there is nothing to choose: a model's columns are not the user's to pick.
            hint = guess if guess.startswith("did you mean") else f"it has {listing(self.names, 12)}"
            if all(self.find(part) is not None for part in absent[0].split(",")):
                hint = "name each column on its own, without commas"
            noun = "column" if len(absent) == 1 else "columns"
            raise DataError(f"{self.origin} has no {noun} {listing(map(repr, absent))}; {hint}")
        # One column must not stand for both of two names, such as t and T.
        if len(set(found)) < len(set(names)):
            shared = Counter(found).most_common(1)[0][0]
            alike = listing(repr(name) for name, column in zip(names, found, strict=True) if column == shared)
            raise DataError(f"{self.origin} has only one column for {alike}")
        return np.array(found, dtype=np.intp)

    def numbers(self, columns: Sequence[int] | Ints) -> Floats:
        """Rows by columns, with NaN for empty cells. It may be the caller's own array: do not write to it."""
        columns = np.asarray(columns, dtype=np.intp)
        spelled = np.flatnonzero(self._is_spelled[columns]).tolist()
        if not spelled and len(columns) == self.width and (columns == np.arange(self.width)).all():
            return self._block.astype(np.float64, copy=False)
        values = self._block[:, columns].astype(np.float64, copy=False)
        for position in spelled:
            numbers = self.get_column(columns[position]).numbers()
            if numbers is None:
                raise self._not_numbers(columns[position])
            values[:, position] = numbers
        return values

    def labels(self, column: int) -> Labels:
        """The distinct labels in a column, sorted, and which of them each row holds."""
        labels = self.get_column(column).labels()
        if not SPREADSHEET_ERRORS.isdisjoint(labels.names) and self.get_column(column).from_file:
            error = min(SPREADSHEET_ERRORS.intersection(labels.names))
            row = int(np.argmax(labels.codes == labels.names.index(error)))
            raise DataError(
                f"column '{self.names[column]}' has the spreadsheet error {error} in {self.place(row)}; "
                "correct the formula or leave the cell empty"
            )
        return labels

    def match(self, column: int, known: Sequence[str], unseen: int | None = None) -> Ints:
        """For each row its index into `known`, -1 for an empty cell, or -2 for any other label."""
        return self.get_column(column).match(known, unseen)

    def cells(self, column: int) -> list[str]:
        """The text of a column as it was given."""
        return self.get_column(column).cells()

    def kinds(self, columns: Sequence[int] | Ints) -> list[Kind]:
        """What each column holds. A column of numbers with stray words is an error."""
        columns = np.asarray(columns, dtype=np.intp)
        kinds = np.full(len(columns), "number", dtype=object)
        has_words = self._is_spelled[columns]
        for position in np.flatnonzero(has_words):
            column = self.get_column(columns[position])
            has_words[position] = column.is_categorical or column.is_word.any()
            if has_words[position]:
                kinds[position] = kind_of_words(self.names[columns[position]], column)
                if kinds[position] == "number":
                    raise self._not_numbers(columns[position])
        kinds[~has_words] = self._kinds_of_numbers(columns[~has_words])
        return list(kinds)

    def take(self, rows: Ints) -> Table:
        """Some rows, which messages still name by their original places."""
        rows = np.arange(len(self))[rows] if len(rows) else np.arange(0)
        original = rows if self._original_rows is None else self._original_rows[rows]
        spell = partial(_spell_taken, self, rows)
        return replace(self, _block=self._block[rows], _spell=spell, _original_rows=original)

    def select(self, columns: Sequence[int] | Ints) -> Table:
        """Some columns, under the names that they have here."""
        columns = np.asarray(columns, dtype=np.intp)
        return replace(
            self,
            _block=self._block[:, columns],
            _is_spelled=self._is_spelled[columns],
            _spell=partial(_spell_selected, self, columns),
            _names=[self.names[column] for column in columns.tolist()],
        )

    def renamed(self, names: Sequence[str]) -> Table:
        if len(names) != self.width:
            raise DataError(f"{self.origin} has {self.width} columns, not the {len(names)} of {listing(names)}")
        if len(set(names)) < len(names):
            repeated = listing(repr(name) for name, count in Counter(names).items() if count > 1)
            raise DataError(f"{self.origin} has more than one column named {repeated}; rename or remove one")
        return replace(self, _spell=self.get_column, _names=tuple(names), named=True)

    def joined(self, other: Table) -> Table:
        """The two tables side by side. If neither has names, the columns are numbered afresh."""
        if len(self) != len(other):
            raise DataError(f"the numbers of rows differ: {len(self)} in {self.origin}, {len(other)} beside it")
        both = replace(
            self,
            _block=np.hstack([self._block, other._block]),
            _is_spelled=np.concatenate([self._is_spelled, other._is_spelled]),
            _spell=partial(_spell_joined, self, other),
            _names=None,
            origin=self.origin if self.origin == other.origin else f"{self.origin} and {other.origin}",
        )
        return both.renamed(self.names + other.names) if self.named or other.named else both

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return dict(zip(self.names, range(self.width), strict=True))

    @cached_property
    def _by_folded_name(self) -> dict[str, list[int]]:
        columns = defaultdict(list)
        for column, name in enumerate(self.names):
            columns[folded(name)].append(column)
        return columns

    def _kinds_of_numbers(self, columns: Ints) -> NDArray[np.object_]:
        values = self.numbers(columns)
        low, high = column_ends(values)
        kinds = np.full(len(columns), "number", dtype=object)
        if self.named:
            for position, column in enumerate(columns.tolist()):
                name, numbers = self.names[column], values[:, position]
                if (IDENTIFIER_NAME.search(name) and is_numeric_identifier(numbers)) or (
                    CONTACT_NAME.search(name) and is_contact_number(numbers)
                ):
                    kinds[position] = "identifier"
        elif len(columns) and columns[0] == 0 and is_leading_code(values) and self.get_column(0).from_file:
            kinds[0] = "identifier"
        kinds[low == high] = "constant"
        kinds[np.isnan(low)] = "empty"
        return kinds

    def _not_numbers(self, index: int) -> DataError:
        column = self.get_column(index)
        rows = np.flatnonzero(column.is_word[column.codes]).tolist()
        texts = [column.unpadded[code] for code in column.codes[rows[:3]]]
        cells = ", ".join(f"{text[:40]!r} in {self.place(row)}" for text, row in zip(texts, rows, strict=False))
        more = f" and {len(rows) - 3} more such cells" if len(rows) > 3 else ""
        fix = "write a plain number or leave the cell empty"
        if is_number(texts[0]):
            in_files = "use one decimal mark throughout, and name it with --decimal ',' or --decimal '.'"
            fix = in_files if column.from_file else "write it with a decimal point, and no mark between thousands"
        if column.from_file and AMBIGUOUS_NUMBER.fullmatch(texts[0]):
            readings = f"{float(texts[0].replace(',', '.')):g} or {texts[0].replace(',', '').replace('.', '')}"
            fix = f"{texts[0]} is ambiguous ({readings}), so name the decimal mark with --decimal ',' or --decimal '.'"
        return DataError(f"column '{self.names[index]}' should hold numbers, but has {cells}{more}; {fix}")


def _spell_taken(table: Table, rows: Ints, column: int) -> Column:
    return table.get_column(column).take(rows)


def _spell_selected(table: Table, columns: Ints, column: int) -> Column:
    return table.get_column(columns[column])


def _spell_joined(left: Table, right: Table, column: int) -> Column:
    return left.get_column(column) if column < left.width else right.get_column(column - left.width)


def _spell_stacked(spellers: Sequence[Callable[[int], Column]], column: int) -> Column:
    return Column.stacked([spell(column) for spell in spellers])


def stacked(chunks: Iterator[Table]) -> Table:
    """The chunks of one file as one table. It grows in place, so that the numbers are never held twice."""
    first = next(chunks)
    block, is_spelled, spellers = np.empty((0, first.width)), first._is_spelled, [first._spell]
    for chunk in chunks:
        for part in (chunk,) if len(block) else (first, chunk):
            block.resize((len(block) + len(part), first.width), refcheck=False)
            block[-len(part) :] = part._block
        is_spelled = is_spelled | chunk._is_spelled
        spellers.append(chunk._spell)
    if not len(block):
        return first
    block[:, is_spelled] = np.nan
    return replace(first, _block=block, _is_spelled=is_spelled, _spell=partial(_spell_stacked, spellers))


def as_table(data: object) -> Table:
    """A table from a path, an array, a tensor, a frame, a series, a list of rows or a dict of columns."""
    if isinstance(data, Table):
        return data
    # These modules build tables, so they import this one.
    if isinstance(data, str | PathLike):
        from fuzzydsl.data.reading import read_table

        return read_table(fspath(data))
    from fuzzydsl.data.objects import wrap

    return wrap(data)
