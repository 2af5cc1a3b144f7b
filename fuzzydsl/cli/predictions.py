"""A model's predictions as CSV, a chunk of rows at a time, with counts of the rows that deserve a warning."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from fuzzydsl.api.model import FuzzyModel
from fuzzydsl.arrays import Floats
from fuzzydsl.data.decoding import OutputDecoder
from fuzzydsl.data.encoding import outside_ranges
from fuzzydsl.data.substitutions import SubstitutionCounter
from fuzzydsl.data.table import Table
from fuzzydsl.data.writing import csv_text
from fuzzydsl.errors import FuzzyError, listing
from fuzzydsl.inspect.unfired import UnfiredCounter
from fuzzydsl.inspect.wording import printable


class Predictions:
    def __init__(self, model: FuzzyModel, proba: bool, keep: Sequence[str]) -> None:
        self._model, self._proba, self._keep = model, proba, list(dict.fromkeys(keep))
        if not any(output.categories for output in model.complete().outputs) and proba:
            raise FuzzyError(f"--proba needs classes, and {listing(model.output_names)} is a number")
        self._rows = self._outside = 0
        self.substitutions = SubstitutionCounter(model.model, model.encoder)
        self._unfired = UnfiredCounter(model.model.outputs)
        self._outside_by_input = np.zeros(len(model.input_names), np.intp)

    def as_csv(self, chunks: Iterable[Table]) -> Iterator[bytes]:
        for table in chunks:
            rows, missing = self._model.rows_of(table)
            scores, unfired = self._model.compute_scores(table, rows, missing)
            columns = [column for decoder in self._model.decoders for column in self._columns(decoder, scores)]
            kept = self._kept(table, {name for name, _ in columns})
            yield csv_text(kept + columns, header=not self._rows).encode()
            self._rows += len(table)
            self._unfired.add(unfired)
            self.substitutions.add(table, rows)
            is_outside = outside_ranges(self._model.model.inputs, rows)
            self._outside += int(is_outside.any(1).sum())
            self._outside_by_input += is_outside.sum(0)

    def warnings(self) -> Iterator[str]:
        if self._outside:
            by_input = zip(self._model.input_names, self._outside_by_input.tolist(), strict=True)
            commonest = sorted(by_input, key=lambda pair: -pair[1])
            counts = listing(f"{count:,} for {printable(name)}" for name, count in commonest if count)
            yield f"{self._outside:,} of {self._rows:,} rows lie outside an input's range: {counts}"
        yield from self._unfired.format_messages()

    def _columns(self, decoder: OutputDecoder, scores: Floats) -> list[tuple[str, Any]]:
        name, classes = decoder.output.name, decoder.output.categories
        if not classes:
            return [(name, decoder.values(scores))]
        # The index of no class is -1.
        columns: list[tuple[str, Any]] = [(name, np.array([*classes, ""], object)[decoder.indices(scores)])]
        if self._proba:
            columns += zip((f"{name}_{label}" for label in classes), decoder.probabilities(scores).T, strict=True)
        return columns

    def _kept(self, table: Table, taken: set[str]) -> list[tuple[str, Any]]:
        """A kept column that has a prediction's name, as the true target does, is marked as given."""
        if not table.named and not set(self._keep) <= set(table.names):
            table = self._model.encoder.named(table)
        columns = []
        for column in table.locate(self._keep).tolist():
            name = table.names[column]
            while name in taken or (name != table.names[column] and name in table.names):
                name += "_given"
            columns.append((name, table.cells(column)))
        return columns
