"""One self-contained page about a model."""

import json
from collections.abc import Callable

from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.inspect.batches import Batch, Sample
from fuzzydsl.inspect.diagnostics import views_page
from fuzzydsl.inspect.evaluation import Evaluation
from fuzzydsl.inspect.markup import document
from fuzzydsl.inspect.overview import overview
from fuzzydsl.inspect.page import Code, Grid, Heading, Listing, Note, Page, Picture
from fuzzydsl.inspect.plots.attention import plot_attention
from fuzzydsl.inspect.plots.canvas import Drawing
from fuzzydsl.inspect.plots.gallery import Gallery
from fuzzydsl.inspect.plots.training import plot_curves, plot_gates
from fuzzydsl.inspect.unfired import UnfiredCounter
from fuzzydsl.inspect.usage import Usage
from fuzzydsl.inspect.wording import counted, shortened
from fuzzydsl.model.model import Model
from fuzzydsl.model.record import EDITED_MESSAGE, is_score_key, record_of
from fuzzydsl.model.typical import typical_rows
from fuzzydsl.syntax.formatter import one_line
from fuzzydsl.training.history import History

_MOST_RULES = 40
_MOST_SURFACES = 4
_MOST_LISTED_NUMBERS = 5000
_TYPICAL_ROWS = 256


def _pictures(*drawings: Drawing | None) -> Page:
    return [Picture(drawing.svg(), drawing.caption) for drawing in drawings if drawing]


def _section(title: str, page: Page) -> Page:
    return [Heading(title), *page] if page else []


def _spelled(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class Report:
    """Give it the batches of the data, if there is any, and then take its HTML."""

    def __init__(self, model: Model, predictor: Predictor) -> None:
        self._model, self._predictor = model, predictor
        self._evaluation, self._sample = Evaluation(model, predictor), Sample(model)
        self._unfired = UnfiredCounter(model.outputs)
        self._usage: Usage | None = None

    def add(self, batch: Batch) -> None:
        self._usage = self._usage or Usage(self._model, self._predictor)
        for tally in (self._usage, self._evaluation, self._sample):
            tally.add(batch)
        self._unfired.add(batch.unfired)

    def _claims(self) -> Page:
        checks = self._model.checks
        rows: list[list[str | Code]] = [[Code(one_line(check))] for check in checks[:_MOST_RULES]]
        rest = f", and {counted(len(checks) - len(rows), 'more line')}" if len(checks) > len(rows) else ""
        note = Note(f"The model states these{rest}. They are checked by fuzzydsl test, not by this page.")
        return [Grid([""], rows), note] if rows else []

    def _attention(self) -> Page:
        tally = self._evaluation.attention
        if not tally.attends:
            return []
        page: Page = []
        if not self._sample.seen:
            tally.add(typical_rows(self._model, _TYPICAL_ROWS), False)
            page.append(Note("With no data, this is on rows drawn from each input's range, mean and deviation."))
        return [*page, *views_page(tally.views()), *_pictures(plot_attention(tally))]

    def _training(self, history: History, is_edited: bool) -> Page:
        record = [
            [key.replace("_", " ") + " before the edit" * (is_edited and is_score_key(key)), shortened(_spelled(value))]
            for key, value in record_of(self._model).items()
        ]
        page: Page = [Grid(["", ""], record, text_columns=(0, 1))] if record else []
        if is_edited:
            page.insert(0, Note(f"{EDITED_MESSAGE.capitalize()}. This section describes it before the edit."))
        return [*page, *_pictures(plot_curves(history)), *map(Note, history.notes)]

    def html(self, history: History, text: Callable[[], str]) -> str:
        model, gallery = self._model, Gallery(self._model, self._predictor, self._sample)
        rules = overview(model, self._usage, _MOST_RULES, full=False)
        # A report is shared, so it shows only aggregates of the data. A surface would draw sampled rows as dots.
        model_gallery = Gallery(model, self._predictor, Sample(model))
        surfaces = model_gallery.surfaces(range(min(len(model.outputs), _MOST_SURFACES)))
        responses = _pictures(*surfaces, model_gallery.inputs() if len(model.inputs) > 1 else None)
        if len(model.outputs) > len(surfaces):
            responses.append(Note(f"Not shown: {counted(len(model.outputs) - len(surfaces), 'more output')}."))
        scores = self._evaluation.result() if self._evaluation.rows else None
        page = [
            Note(f"{rules.summary()} {scores.summary()}" if scores else rules.summary()),
            *(Note(f"In this data, {message}.") for message in self._unfired.format_messages()),
            *_section("Rules", rules.rules_page()),
            *_section("Claims", self._claims()),
            *(scores.scores_page() if scores else []),
            *_section("Terms", [*_pictures(gallery.terms()), *rules.terms_page()]),
            *_section("Phases", _pictures(gallery.phases())),
            *_section("Response", responses),
            *_section("Attention", self._attention()),
            *_section("Gates", _pictures(plot_gates(history, model))),
            *_section("Training", self._training(history, rules["edited"])),
        ]
        if rules["size"]["numbers"] + rules["size"]["conditions"] <= _MOST_LISTED_NUMBERS:
            page.append(Listing("The model's text", text()))
        return document(model.name or f"A model of {model.outputs[0].name}", page)
