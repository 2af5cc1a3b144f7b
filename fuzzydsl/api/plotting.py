"""`model.plot`: the report's plots, one at a time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fuzzydsl.api.inspecting import batches
from fuzzydsl.errors import FuzzyError, suggestion
from fuzzydsl.inspect.batches import Sample
from fuzzydsl.inspect.histories import as_history
from fuzzydsl.training.history import History

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fuzzydsl.api.model import FuzzyModel
    from fuzzydsl.inspect.plots.gallery import Gallery


def _numbers(names: Sequence[str] | str | None, known: list[str], noun: str) -> list[int] | None:
    if names is None:
        return None
    names = [names] if isinstance(names, str) else names
    for name in names:
        if name not in known:
            raise FuzzyError(f"the model has no {noun} '{name}'; {suggestion(str(name), known)}")
    return [known.index(name) for name in dict.fromkeys(names)]


def _drawn(figure: Figure | None, lack: str) -> Figure:
    if figure is None:
        raise FuzzyError(f"there is nothing to plot: {lack}")
    return figure


class Plots:
    """Each method gives a matplotlib figure. Without `inputs`, the most important inputs are drawn."""

    def __init__(self, model: FuzzyModel) -> None:
        self._model = model

    def _gallery(self, X: Any = None, y: Any = None) -> Gallery:
        from fuzzydsl.inspect.plots.gallery import Gallery

        model = self._model
        sample = Sample(model.complete())
        for batch in () if X is None else batches(model, X, y):
            sample.add(batch)
        return Gallery(model.model, model.predictor, sample)

    def _inputs(self, names: Sequence[str] | str | None) -> list[int] | None:
        return _numbers(names, self._model.input_names, "input")

    def _history(self, history: Any) -> History:
        return as_history(self._model.history if history is None else history)

    def terms(self, X: Any = None, y: Any = None, inputs: Sequence[str] | str | None = None) -> Figure:
        """The terms, over a histogram of the rows if there are any."""
        return _drawn(self._gallery(X, y).terms(self._inputs(inputs)), "these inputs have no terms")

    def phases(self, inputs: Sequence[str] | str | None = None) -> Figure:
        """The phases of complex terms."""
        return _drawn(self._gallery().phases(self._inputs(inputs)), "no term is complex")

    def surface(
        self, X: Any = None, y: Any = None, inputs: Sequence[str] | str | None = None, output: str | None = None
    ) -> Figure:
        """An output over one or two inputs, with the others held still."""
        (number,) = _numbers(output, self._model.output_names, "output") or [0]
        chosen = self._inputs(inputs)
        if chosen is not None and not 1 <= len(chosen) <= 2:
            raise FuzzyError(f"a surface is over one or two inputs, not {len(chosen)}")
        return self._gallery(X, y).surfaces([number], chosen)[0]

    def inputs(self) -> Figure:
        """How much each input moves the outputs."""
        return self._gallery().inputs()

    def attention(self, X: Any) -> Figure:
        """Each view's weight and its mean attention to each rule."""
        from fuzzydsl.inspect.diagnostics import AttentionTally
        from fuzzydsl.inspect.plots.attention import plot_attention

        tally = AttentionTally(self._model.complete(), self._model.predictor)
        for batch in batches(self._model, X):
            tally.add(batch.rows, batch.missing)
        return _drawn(plot_attention(tally), "the model has no views and no attention")

    def history(self, history: Any = None) -> Figure:
        """The training curves."""
        from fuzzydsl.inspect.plots.training import plot_curves

        return _drawn(plot_curves(self._history(history)), "there is no history of a fit; pass the one from training")

    def gates(self, history: Any = None) -> Figure:
        """How far each gate was open at the end of each gated fit."""
        from fuzzydsl.inspect.plots.training import plot_gates

        figure = plot_gates(self._history(history), self._model.model)
        return _drawn(figure, "there is no history of a gated fit; pass the one from training")
