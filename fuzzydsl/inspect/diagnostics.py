"""How each view spreads its attention over the rules, and where its terms lie."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.inspect.batches import runs
from fuzzydsl.inspect.page import Grid, Note, Page
from fuzzydsl.inspect.wording import figure, percent, rule_names
from fuzzydsl.model.catalogue.shapes import OFFSET, POSITION, WIDTH
from fuzzydsl.model.frames import input_frames
from fuzzydsl.model.model import Model

if TYPE_CHECKING:
    from fuzzydsl.backend.predictor import Predictor

_TOP_RULES = 5
_SPREADS = {"centres": POSITION, "widths": WIDTH, "offsets": OFFSET}


def _entropy(shares: Floats) -> Floats:
    entropy: Floats = 0.0 - (shares * np.log(shares.clip(1e-300))).sum(-1)
    return entropy


def term_spreads(model: Model, inputs: Ints) -> dict[str, dict[str, float]]:
    """The mean, deviation and extremes of the centres, widths and offsets of some inputs' terms, on a common scale."""
    terms, (origins, scales) = model.input_terms, input_frames(model)
    used = np.unique(model.condition_terms)
    families = list(terms.families(used[np.isin(terms.variables[used], inputs)]))
    spreads = {}
    for name, role in _SPREADS.items():
        parts = [np.empty(0)]
        for family in families:
            variables = terms.variables[family.ids, None]
            shifted = terms.values[family.places_of(role)] - origins[variables] * (role == POSITION)
            parts.append((shifted / scales[variables]).ravel())
        values = np.concatenate(parts)
        if len(values := values[np.isfinite(values)]):
            figures = {"mean": values.mean(), "deviation": values.std(), "least": values.min(), "most": values.max()}
            spreads[name] = {key: float(figure) for key, figure in figures.items()}
    return spreads


class AttentionTally:
    """Attention and view weights, summed over rows. A model with attention and no views counts as one view."""

    def __init__(self, model: Model, predictor: Predictor) -> None:
        self._model, self._predictor = model, predictor
        attending = [block for block in model.blocks if any(rule.attention for rule in block.rules)]
        block = (attending or model.blocks)[-1]
        first = sum(len(earlier.rules) for earlier in model.blocks[: [b is block for b in model.blocks].index(True)])
        self.rule_names = rule_names(model)[first : first + len(block.rules)]
        count = len(model.views) or int(bool(attending))
        self.attends = [any(any(rule.attention[view : view + 1]) for rule in block.rules) for view in range(count)]
        self._rows = 0
        self._attention = np.zeros((count, len(block.rules)))
        self._weights, self._row_entropy = np.zeros(count), np.zeros(count)

    def view_weights(self, rows: Floats, missing: bool) -> Floats:
        """Each view's weight, as a mean over the rows."""
        if not self._model.views:
            return np.ones(len(self.attends))
        weights: Floats = np.exp(self._predictor(rows, missing, "log view weights")).mean(0)
        return weights

    def _attention_on(self, rows: Floats, missing: bool, view: int) -> Floats:
        """Rows × rules. A view with no attention scores attends to all rules alike."""
        if not self.attends[view]:
            return np.full((len(rows), len(self.rule_names)), 1 / len(self.rule_names))
        return np.exp(self._predictor(rows, missing, f"log attention {view}"))

    def add(self, all_rows: Floats, missing: bool) -> None:
        for part in runs(len(all_rows), len(self.rule_names)) if self.attends else ():
            rows = all_rows[part]
            self._rows += len(rows)
            self._weights += self.view_weights(rows, missing) * len(rows)
            for view in range(len(self.attends)):
                attention = self._attention_on(rows, missing, view)
                self._attention[view] += attention.sum(0)
                self._row_entropy[view] += _entropy(attention).sum()

    @property
    def mean_attention(self) -> Floats:
        """Views × rules."""
        return self._attention / self._rows

    def _view(self, view: int) -> dict[str, Any]:
        model, shares = self._model, self.mean_attention[view]
        entropy, top = float(_entropy(shares)), np.argsort(-shares, kind="stable")[:_TOP_RULES]
        return {
            "view": model.views[view].name if model.views else None,
            "weight": float(self._weights[view] / self._rows),
            "entropy": entropy,
            "normalised_entropy": float(entropy / np.log(len(shares))) if len(shares) > 1 else 1.0,
            "row_entropy": float(self._row_entropy[view] / self._rows),
            "effective_rules": float(np.exp(entropy)),
            "active_share": float(np.exp(entropy)) / len(shares),
            "top_rules": [self.rule_names[rule] for rule in top] if self.attends[view] else [],
            "top_share": float(shares[top].sum()),
            **term_spreads(model, model.views[view].members if model.views else np.arange(len(model.inputs))),
        }

    def views(self) -> list[dict[str, Any]]:
        return [self._view(view) for view in range(len(self.attends))]


def _spread(entry: dict[str, float] | None) -> str:
    return f"{figure(entry['mean'], 3)} ± {figure(entry['deviation'], 3)}" if entry else "–"


def views_page(views: Iterable[dict[str, Any]]) -> Page:
    attention, spreads = [], []
    for view in views:
        name = view["view"] or "all inputs"
        figures = (figure(view[key], 3) for key in ("weight", "entropy", "normalised_entropy", "effective_rules"))
        top = ", ".join(view["top_rules"]) or "all alike"
        attention.append([name, *figures, percent(view["active_share"]), percent(view["top_share"]), top])
        spreads.append([name, *(_spread(view.get(key)) for key in ("centres", "widths", "offsets"))])
    titles = ["view", "weight", "entropy", "normalised", "effective rules", "active", "top five's share", "top five"]
    return [
        Grid(titles, attention, text_columns=(0, 7)),
        Note("Entropy is that of the rules' mean attention, in nats. Active is the effective rules over all rules."),
        Grid(["view", "centres", "widths", "offsets"], spreads),
        Note("The mean ± the deviation over the view's terms, with each input on the scale that it is trained in."),
    ]
