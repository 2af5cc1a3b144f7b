"""From what users pass to what the inspections take."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzydsl.data.column import UNKNOWN
from fuzzydsl.data.table import Table, as_table
from fuzzydsl.errors import DataError, FuzzyError, listing
from fuzzydsl.inspect.batches import Batch
from fuzzydsl.inspect.evaluation import Evaluation, Scores
from fuzzydsl.inspect.overview import Overview, overview
from fuzzydsl.inspect.reasons import Explanation
from fuzzydsl.model.variables import column_of

if TYPE_CHECKING:
    from fuzzydsl.api.model import FuzzyModel


def batches(model: FuzzyModel, X: Any, y: Any = None, needs_labels: bool = False) -> Iterator[Batch]:
    """The rows of `X`, of which there must be some. With no `y`, an iterator is taken chunk by chunk."""
    is_empty = True
    for chunk in X if isinstance(X, Iterator) and y is None else [X]:
        table = model.table_of(chunk)
        rows, missing = model.rows_of(table)
        if needs_labels or y is not None or model.encoder.has_targets(table):
            targets = model.encoder.targets(table, None if y is None else as_table(y))
        else:
            targets = np.full((len(rows), len(model.model.outputs)), np.nan)
        if len(rows):
            is_empty = False
            yield Batch(rows, missing, targets, *model.compute_scores(table, rows, missing))
    if is_empty:
        raise DataError("the data has no rows")


def _check_top(top: int | None) -> None:
    if top is not None and top < 1:
        raise FuzzyError(f"top must be at least 1, or None for all rules, not {top}")


def evaluate(model: FuzzyModel, X: Any, y: Any) -> Scores:
    evaluation = Evaluation(model.complete(), model.predictor)
    for batch in batches(model, X, y, needs_labels=True):
        evaluation.add(batch)
    if not evaluation.rows:
        raise DataError(f"there is nothing to score: no row has a label for {listing(model.output_names)}")
    return evaluation.result()


def show(model: FuzzyModel, X: Any, y: Any, top: int | None, full: bool) -> Overview:
    _check_top(top)
    if X is None:
        return overview(model.complete(), None, top, full)
    from fuzzydsl.inspect.usage import Usage

    usage = Usage(model.complete(), model.predictor)
    for batch in batches(model, X, y):
        usage.add(batch)
    return overview(model.model, usage, top, full)


def _iterate_unlisted_labels(model: FuzzyModel, row: Table) -> Iterator[dict[str, str]]:
    for variable, column in zip(model.model.inputs, model.encoder.input_columns(row).tolist(), strict=True):
        labels, unseen = variable.categories, variable.unseen
        if labels and unseen is not None and row.match(column, labels, unseen)[0] == UNKNOWN:
            yield {"input": variable.name, "label": row.cells(column)[0].strip(), "read_as": labels[unseen]}


def explain(model: FuzzyModel, row: Any, top: int | None, full: bool) -> Explanation:
    from fuzzydsl.inspect.explanation import Explainer

    _check_top(top)
    table = model.table_of([row] if isinstance(row, int | float | np.number) else row)
    if len(table) != 1:
        raise DataError(f"explain takes one row, but {table.origin} has {len(table)}")
    rows, missing = model.rows_of(table)
    model.compute_scores(table, rows, missing)
    explanation = Explainer(model.model, model.predictor, rows, missing, full).explain(top)
    named = model.encoder.named(table)
    for output, entries in zip(model.model.outputs, (explanation, *explanation["other_outputs"]), strict=True):
        column = named.find(column_of(output))
        entries["label"] = None if column is None else named.cells(column)[0].strip() or None
    explanation["unseen"] = list(_iterate_unlisted_labels(model, named))
    return explanation


def report(model: FuzzyModel, X: Any, y: Any, history: Any) -> str:
    from fuzzydsl.inspect.histories import as_history
    from fuzzydsl.inspect.report import Report

    fits = as_history(model.history if history is None else history)
    page = Report(model.complete(), model.predictor)
    for batch in () if X is None else batches(model, X, y):
        page.add(batch)
    return page.html(fits, model.to_text)
