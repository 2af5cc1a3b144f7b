"""A model's scores on labelled rows, beside those of the trivial answer."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzydsl.data.metrics import ClassTally, NumberTally, Tallies
from fuzzydsl.inspect.batches import Batch
from fuzzydsl.inspect.diagnostics import AttentionTally, views_page
from fuzzydsl.inspect.findings import Findings
from fuzzydsl.inspect.page import Grid, Heading, Note, Page
from fuzzydsl.inspect.unfired import format_unfired_counts, split_unfired_count
from fuzzydsl.inspect.wording import column_titles, counted, figure
from fuzzydsl.model.model import Model

if TYPE_CHECKING:
    from fuzzydsl.backend.predictor import Predictor

_METRIC_TITLES = {"f1": "F1", "auc": "AUC", "brier": "Brier score", "rmse": "RMSE", "mae": "MAE", "r2": "R²"}
_MOST_MATRIX_CLASSES = 20
_MOST_CONFUSIONS = 15


def _class_entries(tally: ClassTally) -> dict[str, Any]:
    labels, by_class = tally.decoder.output.categories or (), tally.by_class()
    classes = [
        {"class": label, "rows": int(rows), **{name: float(values[number]) for name, values in by_class.items()}}
        for number, (label, rows) in enumerate(zip(labels, tally.support, strict=True))
    ]
    return {
        "baseline": {"answer": labels[tally.support.argmax()], **tally.baseline()},
        "classes": classes,
        "confusion": tally.confusion[:, :-1].astype(int).tolist(),
    }


def _entries(tally: ClassTally | NumberTally, unfired_count: int) -> dict[str, Any]:
    output = tally.decoder.output
    entries: dict[str, Any] = {"output": output.name, **tally.scores(), **split_unfired_count(output, unfired_count)}
    if not tally.rows:
        return entries
    if isinstance(tally, ClassTally):
        return entries | _class_entries(tally)
    return entries | {"baseline": {"answer": tally.mean if tally.answered else np.nan, **tally.baseline()}}


class Evaluation:
    """Scores and diagnostics, tallied over batches of rows."""

    def __init__(self, model: Model, predictor: Predictor) -> None:
        self._tallies = Tallies(model)
        self.attention = AttentionTally(model, predictor)
        self.rows = self._unlabelled = self._unfired_row_count = 0
        self._unfired_by_output = np.zeros(len(model.outputs), np.intp)

    def add(self, batch: Batch) -> None:
        is_labelled = ~np.isnan(batch.targets).all(1)
        self.rows += int(is_labelled.sum())
        self._unlabelled += int((~is_labelled).sum())
        unfired = batch.unfired & ~np.isnan(batch.targets)
        self._unfired_row_count += int(unfired.any(1).sum())
        self._unfired_by_output += unfired.sum(0)
        self._tallies.add(batch.scores, batch.targets)
        self.attention.add(batch.rows, batch.missing)

    def result(self) -> Scores:
        """The first output's entries stand at the top, and the others' under `other_outputs`."""
        first, *others = map(_entries, self._tallies.outputs, self._unfired_by_output.tolist(), strict=True)
        counts = {"rows": self.rows, "unlabelled": self._unlabelled, "no_rule_fired": self._unfired_row_count}
        return Scores(first, **counts, other_outputs=others, views=self.attention.views())


def _confusion_page(classes: list[dict[str, Any]], confusion: list[list[int]]) -> Page:
    labels = [entry["class"] for entry in classes]
    if len(labels) <= _MOST_MATRIX_CLASSES:
        rows = [[label, *map(str, counts)] for label, counts in zip(labels, confusion, strict=True)]
        return [Grid(["true \\ predicted", *column_titles(labels)], rows)]
    errors = np.array(confusion) * ~np.eye(len(labels), dtype=bool)
    worst = np.unravel_index(np.argsort(-errors, None, kind="stable")[:_MOST_CONFUSIONS], errors.shape)
    rows = [[labels[a], labels[b], str(errors[a, b])] for a, b in zip(*worst, strict=True) if errors[a, b]]
    note = Note(f"The commonest {len(rows)} of {np.count_nonzero(errors)} confusions. The JSON has the whole matrix.")
    return [Grid(["true", "predicted", "rows"], rows, text_columns=(0, 1)), note]


def _output_page(entries: dict[str, Any]) -> Page:
    page: Page = [Heading(f"Scores for {entries['output']}")]
    if "baseline" not in entries:
        return [*page, Note("No row has a label for it.")]
    if unfired := format_unfired_counts(entries, "classes" in entries):
        page.append(Note(f"{unfired.capitalize()}."))
    (_, answer), *baseline = entries["baseline"].items()
    rows = [
        [_METRIC_TITLES.get(name, name.replace("_", " ")), figure(entries[name]), figure(trivial)]
        for name, trivial in baseline
    ]
    page.append(Grid(["", "model", "baseline"], rows))
    if "classes" not in entries:
        return [*page, Note(f"The baseline always answers {figure(answer)}, the mean of these rows.")]
    by_class = [
        [entry["class"], str(entry["rows"]), *(figure(entry[name], 3) for name in ("recall", "precision", "f1"))]
        for entry in entries["classes"]
    ]
    return [
        *page,
        Note(f"The baseline always answers {answer}, the commonest class of these rows."),
        Grid(["class", "rows", "recall", "precision", "F1"], by_class),
        *_confusion_page(entries["classes"], entries["confusion"]),
    ]


class Scores(Findings):
    def summary(self) -> str:
        """The first output's main score, in a sentence."""
        name = "accuracy" if "accuracy" in self else "rmse"
        if name not in self:
            return ""
        score = f"{_METRIC_TITLES.get(name, name)} is {figure(self[name])}"
        text = f"On {counted(self['rows'], 'row')}, its {score}, and the baseline's {figure(self['baseline'][name])}."
        if name == "rmse" and self["no_prediction"]:
            text += f" Both leave out {counted(self['no_prediction'], 'row')} with no prediction."
        return text

    def scores_page(self) -> Page:
        page = [block for entries in (self, *self["other_outputs"]) for block in _output_page(entries)]
        notes = [f"{counted(self['rows'], 'row')} scored."]
        if self["unlabelled"]:
            notes.append(f"{counted(self['unlabelled'], 'row')} with no label left out.")
        page.insert(1, Note(" ".join(notes)))
        return page

    def page(self) -> Page:
        return self.scores_page() + ([Heading("Attention"), *views_page(self["views"])] if self["views"] else [])
