"""Counts the cells that a model does not read as written: empty cells, and labels read as the unseen category."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.data.column import UNKNOWN
from fuzzydsl.data.encoding import Encoder
from fuzzydsl.data.table import Table
from fuzzydsl.errors import listing
from fuzzydsl.model.model import Model
from fuzzydsl.model.variables import column_of

# With fewer rows, a column may well be empty throughout by chance.
MIN_EMPTY_COLUMN_ROW_COUNT = 3
# Of each kind of message, this many columns get their own, and the others share one.
_DETAILED_COLUMN_COUNT, _LISTED_COLUMN_COUNT = 3, 20
_EXAMPLE_COUNT = 3


@dataclass
class _UnlistedLabels:
    first_row: str
    examples: list[str] = field(default_factory=list)


class SubstitutionCounter:
    """Counts over the chunks of one data set."""

    def __init__(self, model: Model, encoder: Encoder) -> None:
        self._model, self._encoder, self._row_count = model, encoder, 0
        self._empty_counts, self._unseen_counts = np.zeros((2, len(model.inputs)), np.intp)
        self._unlisted: dict[int, _UnlistedLabels] = {}
        self._open_inputs = [(index, v) for index, v in enumerate(model.inputs) if v.unseen is not None]

    def add(self, table: Table, rows: Floats) -> None:
        """`rows` are the encoded inputs of `table`."""
        self._row_count += len(rows)
        self._empty_counts += np.isnan(rows).sum(0)
        columns = self._encoder.input_columns(table)
        for index, variable in self._open_inputs:
            column = table.get_column(columns[index])
            indices = np.flatnonzero(column.match(variable.categories or (), variable.unseen) == UNKNOWN)
            if len(indices):
                self._unseen_counts[index] += len(indices)
                unlisted = self._unlisted.setdefault(index, _UnlistedLabels(table.place(int(indices[0]))))
                if len(unlisted.examples) <= _EXAMPLE_COUNT:
                    labels = (column.unpadded[code] for code in dict.fromkeys(column.codes[indices].tolist()))
                    unlisted.examples = list(dict.fromkeys([*unlisted.examples, *labels]))[: _EXAMPLE_COUNT + 1]

    def get_counts(self) -> dict[str, dict[str, int]]:
        """Under `empty` and `unseen`, the number of such cells for each input that has any."""
        return {
            kind: {v.name: count for v, count in zip(self._model.inputs, counts.tolist(), strict=True) if count}
            for kind, counts in (("empty", self._empty_counts), ("unseen", self._unseen_counts))
        }

    def format_warnings(self) -> Iterator[str]:
        """Messages about the columns that are empty throughout, which is likely a mistake."""
        indices = self._find_empty_columns()
        for index in indices[:_DETAILED_COLUMN_COUNT]:
            yield f"{self._format_name(index)} is empty in all {self._row_count:,} rows, {self._format_policy(index)}"
        if others := indices[_DETAILED_COLUMN_COUNT:]:
            yield f"also empty in all rows: {listing(map(self._format_name, others), _LISTED_COLUMN_COUNT)}"

    def format_notes(self) -> Iterator[str]:
        """Messages about the other columns, those with the most cells first."""
        empty_counts = self._empty_counts.copy()
        empty_counts[self._find_empty_columns()] = 0
        for counts, format_detail, subject in (
            (empty_counts, self._format_empty, "empty cells"),
            (self._unseen_counts, self._format_unseen, "unlisted labels"),
        ):
            indices = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
            yield from map(format_detail, indices[:_DETAILED_COLUMN_COUNT])
            if others := [f"{counts[i]:,} in {self._format_name(i)}" for i in indices[_DETAILED_COLUMN_COUNT:]]:
                yield f"more {subject}: {listing(others, _LISTED_COLUMN_COUNT)}"

    def _find_empty_columns(self) -> Sequence[int]:
        is_empty = self._empty_counts == max(self._row_count, MIN_EMPTY_COLUMN_ROW_COUNT)
        return np.flatnonzero(is_empty).tolist()

    def _format_name(self, index: int) -> str:
        return f"'{column_of(self._model.inputs[index])}'"

    def _format_share(self, count: int | np.integer) -> str:
        return f"{count:,} of {self._row_count:,} row{'s' * (self._row_count != 1)}"

    def _format_policy(self, index: int) -> str:
        variable = self._model.inputs[index]
        if variable.missing is None:
            return "where only 'is missing' holds"
        if isinstance(variable.missing, str):
            return "and was skipped"
        if variable.categories:
            return f"and was filled with {variable.categories[int(variable.missing)]!r}"
        return f"and was filled with {variable.missing:.15g}"

    def _format_empty(self, index: int) -> str:
        share = self._format_share(self._empty_counts[index])
        return f"{self._format_name(index)} is empty in {share}, {self._format_policy(index)}"

    def _format_unseen(self, index: int) -> str:
        variable, unlisted = self._model.inputs[index], self._unlisted[index]
        assert variable.categories and variable.unseen is not None
        examples = ", ".join(repr(label[:40]) for label in unlisted.examples[:_EXAMPLE_COUNT])
        others = " and others" * (len(unlisted.examples) > _EXAMPLE_COUNT)
        return (
            f"{self._format_name(index)} has an unlisted label in {self._format_share(self._unseen_counts[index])}, "
            f"read as {variable.categories[variable.unseen]!r}: {examples}{others}, first in {unlisted.first_row}"
        )
