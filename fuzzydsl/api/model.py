"""A model as users hold it."""

import os
import warnings
from collections.abc import Mapping
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fuzzydsl.arrays import Flags, Floats
from fuzzydsl.data.decoding import OutputDecoder
from fuzzydsl.data.encoding import Encoder, outside_ranges
from fuzzydsl.data.objects import is_flat, wrap_row
from fuzzydsl.data.parts import as_parts
from fuzzydsl.data.substitutions import MIN_EMPTY_COLUMN_ROW_COUNT, SubstitutionCounter
from fuzzydsl.data.table import Table, as_table
from fuzzydsl.errors import DataError, FuzzyError, listing
from fuzzydsl.files import check_extension, write_atomically
from fuzzydsl.inspect.unfired import UnfiredCounter
from fuzzydsl.model.loading import load_model
from fuzzydsl.model.model import Model
from fuzzydsl.model.printing import to_text
from fuzzydsl.model.record import get_verified_record
from fuzzydsl.model.variables import column_of
from fuzzydsl.syntax.diagnostics import Source
from fuzzydsl.syntax.formatter import format_document
from fuzzydsl.syntax.sources import read_source, source_of_text

if TYPE_CHECKING:
    from fuzzydsl.api.plotting import Plots
    from fuzzydsl.backend.predictor import Predictor
    from fuzzydsl.inspect.evaluation import Scores
    from fuzzydsl.inspect.overview import Overview
    from fuzzydsl.inspect.reasons import Explanation
    from fuzzydsl.review.outcomes import Outcome
    from fuzzydsl.training.history import History

# A warning is attributed to the first caller outside this directory.
_PACKAGE_PREFIX = f"{Path(__file__).parents[1]}{os.sep}"


class NoRuleFiredWarning(UserWarning):
    """No rule fires on some rows, so they get the output's default, or no prediction if it has none."""


class FuzzyModel:
    """A spec that has been checked: hand-written, trained, or a recipe that still needs data."""

    def __init__(self, model: Model, source: Source | None = None, history: History | None = None) -> None:
        self.model = model
        # The text, for a model that was loaded and not trained.
        self.source = source
        self.history = history
        # How the spec's `expect` lines fared at the end of training.
        self.outcomes: list[Outcome] = []

    def __repr__(self) -> str:
        name = f" {self.model.name!r}" if self.model.name else ""
        if self.model.is_recipe:
            return f"<FuzzyModel{name}: a recipe>"
        size = f"{len(self.model.inputs)} inputs, {len(self.model.rules)} rules"
        return f"<FuzzyModel{name}: {size}, for {listing(self.output_names)}>"

    def __getstate__(self) -> dict[str, Any]:
        return {"text": self.to_text(), "file": self.source and self.source.file, "history": self.history}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.source, self.history = source_of_text(state["text"], state["file"] or "<spec>"), state["history"]
        self.model, self.outcomes = load_model(self.source), []

    @property
    def input_names(self) -> list[str]:
        return [variable.name for variable in self.model.inputs]

    @property
    def output_names(self) -> list[str]:
        return [variable.name for variable in self.model.outputs]

    @property
    def classes(self) -> NDArray[Any]:
        """The classes in the order of `predict_proba`'s columns."""
        return self._class_decoder().classes.copy()

    @property
    def trained(self) -> dict[str, Any]:
        """The entries of the `trained(...)` line. An edited model has `edited`, and `scores_before_edit`."""
        return deepcopy(get_verified_record(self.model))

    def stats(self) -> dict[str, int]:
        """The numbers of `features`, `rules`, `conditions` and `numbers`; with vote rules, `linear_terms` too."""
        return self.model.stats()

    def to_text(self) -> str:
        return format_document(self.model.document) if self.source and self.model.document else to_text(self.model)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the spec. `path` must not have the extension of another format."""
        check_extension(path, "a spec")
        write_atomically(path, self.to_text())

    def complete(self) -> Model:
        """The model, which must not be a recipe."""
        if self.model.is_recipe:
            name = self.source.file if self.source else "this spec"
            raise FuzzyError(f"{name} is a recipe: its terms or rules come from data, so train it first")
        return self.model

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.complete())

    @cached_property
    def decoders(self) -> list[OutputDecoder]:
        return [OutputDecoder(self.model, number) for number in range(len(self.complete().outputs))]

    @cached_property
    def predictor(self) -> Predictor:
        from fuzzydsl.backend.predictor import Predictor

        return Predictor(self.complete())

    def _is_a_row(self, labels: Any) -> bool:
        """Whether a series with this index is a frame's row rather than the column of a lone input."""
        return len(self.complete().inputs) > 1 or column_of(self.model.inputs[0]) in labels

    def table_of(self, X: Any) -> Table:
        """Rows as a table. For a model of several inputs, a flat list, array, tensor or series is one row."""
        if getattr(X, "ndim", None) == 1 and hasattr(X, "to_dict") and self._is_a_row(X.index):
            X = list(X) if list(X.index) == list(range(len(X))) else X.to_dict()
        if isinstance(X, Mapping):
            return as_parts(X, self.input_names)[0]
        return wrap_row(X) if len(self.model.inputs) > 1 and is_flat(X) else as_table(X)

    def rows_of(self, table: Table) -> tuple[Floats, bool]:
        """The table's inputs as the graph takes them, and whether any is missing."""
        rows = self.encoder.inputs(table)
        return rows, not self.predictor.is_ordinary(rows) and self.encoder.check(rows, table)

    def scores(self, X: Any) -> Floats:
        """Rows × (numbers and class scores), as the module gives them: the default or NaN where no rule fires."""
        table = self.table_of(X)
        return self.compute_scores(table, *self.rows_of(table))[0][:, : self.model.score_count]

    def compute_scores(self, table: Table, rows: Floats, missing: bool) -> tuple[Floats, Flags]:
        """The scores of a table's encoded `rows`, and rows × outputs flags that are true where no rule fires.

        The scores are followed by the columns of `Predictor.predict_with_overrides`, which the decoders read.
        """
        scores, unfired = self.predictor.predict_with_overrides(rows, missing)
        if self._can_overflow and np.isinf(scores).any():
            place = table.place(int(np.isinf(scores).any(1).argmax()))
            raise DataError(
                f"the prediction for {place} is too large for a number; that row lies far outside the inputs' ranges"
            )
        return scores, unfired

    @cached_property
    def _can_overflow(self) -> bool:
        return any(not output.categories for output in self.model.outputs)

    def answered_scores(self, X: Any) -> Floats:
        """The scores of `compute_scores`, with a warning if no rule fires on some rows."""
        table = self.table_of(X)
        rows, has_missing = self.rows_of(table)
        scores, unfired = self.compute_scores(table, rows, has_missing)
        if has_missing and len(rows) >= MIN_EMPTY_COLUMN_ROW_COUNT and np.isnan(rows).all(0).any():
            for message in self._create_substitution_counter(table, rows).format_warnings():
                warnings.warn(message, UserWarning, skip_file_prefixes=(_PACKAGE_PREFIX,))
        self.warn_if_unfired(unfired)
        return scores

    def _create_substitution_counter(self, table: Table, rows: Floats) -> SubstitutionCounter:
        counter = SubstitutionCounter(self.model, self.encoder)
        counter.add(table, rows)
        return counter

    def count_substitutions(self, X: Any) -> dict[str, dict[str, int]]:
        """Under `empty` and `unseen`, each input's number of empty cells and of unlisted labels, if it has any."""
        table = self.table_of(X)
        return self._create_substitution_counter(table, self.encoder.inputs(table)).get_counts()

    def warn_if_unfired(self, unfired: Flags) -> None:
        if np.count_nonzero(unfired):
            counter = UnfiredCounter(self.model.outputs)
            counter.add(unfired)
            for message in counter.format_messages():
                warnings.warn(message, NoRuleFiredWarning, skip_file_prefixes=(_PACKAGE_PREFIX,))

    def predict(self, X: Any) -> NDArray[Any]:
        """A number or class for each row; rows × outputs if there are several. See `NoRuleFiredWarning`."""
        scores = self.answered_scores(X)
        columns = [decoder.values(scores) for decoder in self.decoders]
        if len(columns) == 1:
            return columns[0]
        is_mixed = any(decoder.output.categories for decoder in self.decoders)
        return np.column_stack([column.astype(object) for column in columns] if is_mixed else columns)

    def _class_decoder(self, output: str | None = None) -> OutputDecoder:
        found = [
            decoder for decoder in self.decoders if decoder.output.categories and output in (None, decoder.output.name)
        ]
        if not found:
            names = listing([output] if output else self.output_names)
            raise FuzzyError(f"{names} is not a class output, so it has no probabilities")
        return found[0]

    def predict_proba(self, X: Any, output: str | None = None) -> Floats:
        """Rows × classes, for the named output or else the first that has classes."""
        return self._class_decoder(output).probabilities(self.answered_scores(X))

    def evaluate(self, X: Any, y: Any = None) -> Scores:
        """Scores against `y`, or against the output's own column of `X`. An iterator of tables is streamed."""
        from fuzzydsl.api import inspecting

        return inspecting.evaluate(self, X, y)

    def show(self, X: Any = None, y: Any = None, top: int | None = 25, full: bool = False) -> Overview:
        """The `top` rules, most important first; with rows, what each does on them. `full` shortens no rule."""
        from fuzzydsl.api import inspecting

        return inspecting.show(self, X, y, top, full)

    def explain(self, row: Any, top: int | None = None, full: bool = False) -> Explanation:
        """Why one row gets its answer: a list, a dict, a series or a table of one row."""
        from fuzzydsl.api import inspecting

        return inspecting.explain(self, row, top, full)

    def report(self, path: str | os.PathLike[str], X: Any = None, y: Any = None, history: Any = None) -> None:
        """Writes one self-contained HTML page. `history` is a `History` or its JSON file; by default the model's."""
        from fuzzydsl.api import inspecting

        check_extension(path, "HTML")
        write_atomically(path, inspecting.report(self, X, y, history))

    @property
    def plot(self) -> Plots:
        """The report's plots, each as a matplotlib figure."""
        from fuzzydsl.api.plotting import Plots

        return Plots(self)

    def _repr_html_(self) -> str | None:
        return None if self.model.is_recipe else self.show()._repr_html_()

    def is_outside(self, X: Any) -> Flags:
        """Rows × inputs: whether a value lies outside its input's range."""
        return outside_ranges(self.model.inputs, self.encoder.inputs(self.table_of(X)))

    def rows_outside(self, X: Any) -> dict[str, int]:
        """For each input that has any, the number of rows outside its range."""
        counts = self.is_outside(X).sum(0).tolist()
        return {name: count for name, count in zip(self.input_names, counts, strict=True) if count}


def load(path: str | os.PathLike[str]) -> FuzzyModel:
    """The model in a `.fz` file, or the stock spec of that name."""
    source = read_source(path)
    return FuzzyModel(load_model(source), source)


def loads(text: str) -> FuzzyModel:
    source = source_of_text(text)
    return FuzzyModel(load_model(source), source)
