"""How the predictions of two models differ on the same rows."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from fuzzydsl.arrays import Flags, Floats
from fuzzydsl.data.decoding import OutputDecoder
from fuzzydsl.data.metrics import output_scores
from fuzzydsl.inspect.unfired import split_unfired_count
from fuzzydsl.model.model import Model
from fuzzydsl.model.variables import column_of
from fuzzydsl.review.diff.changes import pair_up

_METRICS = ("accuracy", "rmse", "mae", "r2")
# Rules in another order add up to slightly different floats. As a share of the largest prediction.
_NOISE = 1e-9


class Scored(NamedTuple):
    """A model with its scores for the rows, and their targets if the data has them."""

    model: Model
    scores: Floats
    # Rows × outputs: whether no rule fires.
    unfired: Flags
    targets: Floats | None


class _Side(NamedTuple):
    scored: Scored
    number: int
    decoder: OutputDecoder

    def labels(self, with_overrides: bool = True) -> list[str | None]:
        known, scores = [*(self.decoder.output.categories or ()), None], self.scored.scores
        scores = scores if with_overrides else scores[:, : self.scored.model.score_count]
        return [known[index] for index in self.decoder.indices(scores).tolist()]

    def metrics(self) -> dict[str, float]:
        model, scores, _, targets = self.scored
        return {} if targets is None else output_scores(model, self.number, scores, targets, _METRICS)

    def count_unfired(self) -> dict[str, int]:
        return split_unfired_count(self.decoder.output, int(self.scored.unfired[:, self.number].sum()))


def _sides(scored: Scored) -> list[_Side]:
    return [_Side(scored, number, OutputDecoder(scored.model, number)) for number in range(len(scored.model.outputs))]


def _of_classes(old: _Side, new: _Side) -> dict[str, Any]:
    moves = Counter(move for move in zip(old.labels(), new.labels(), strict=True) if move[0] != move[1])
    result: dict[str, Any] = {
        "changed": moves.total(),
        "moves": [{"before": before, "after": after, "rows": rows} for (before, after), rows in moves.most_common()],
    }
    if old.scored.model.overrides or new.scored.model.overrides:
        labels = zip(old.labels(), new.labels(), old.labels(False), new.labels(False), strict=True)
        result["by_overrides"] = sum(
            before != after and len(set(by_scores)) == 1 for before, after, *by_scores in labels
        )
    if old.scored.targets is not None and new.scored.targets is not None:
        was_right = old.decoder.indices(old.scored.scores) == old.scored.targets[:, old.number]
        is_right = new.decoder.indices(new.scored.scores) == new.scored.targets[:, new.number]
        result |= {"now_right": int((is_right & ~was_right).sum()), "now_wrong": int((was_right & ~is_right).sum())}
    return result


def _of_numbers(old: _Side, new: _Side) -> dict[str, Any]:
    before, after = old.decoder.values(old.scored.scores), new.decoder.values(new.scored.scores)
    is_answered = ~np.isnan(before) & ~np.isnan(after)
    shifts = (after - before)[is_answered]
    shifts[np.abs(shifts) <= _NOISE * np.abs(before[is_answered]).max(initial=0)] = 0
    counts = {
        "rose": int((shifts > 0).sum()),
        "fell": int((shifts < 0).sum()),
        "now_answered": int((np.isnan(before) & ~np.isnan(after)).sum()),
        "now_empty": int((~np.isnan(before) & np.isnan(after)).sum()),
    }
    result: dict[str, Any] = {"changed": sum(counts.values()), **counts}
    if shifts.any():
        largest = int(np.abs(shifts).argmax())
        result |= {"mean_shift": float(shifts.mean()), "largest_shift": float(shifts[largest])}
        result["largest_shift_row"] = int(np.flatnonzero(is_answered)[largest]) + 1
    return result


def compare_predictions(old: Scored, new: Scored) -> list[dict[str, Any]]:
    """For each output that both models have: the rows that changed, in which direction, and the scores."""
    pairs = pair_up(
        _sides(old),
        _sides(new),
        lambda side: side.decoder.output.name,
        lambda side: column_of(side.decoder.output),
        lambda side: len(side.scored.model.outputs) == 1 or None,
    ).pairs
    results = []
    for before, after in pairs:
        output = after.decoder.output
        if bool(output.categories) == bool(before.decoder.output.categories):
            moves = _of_classes(before, after) if output.categories else _of_numbers(before, after)
            scores = {"before": before.metrics(), "after": after.metrics()}
            unfired = {"before": before.count_unfired(), "after": after.count_unfired()}
            results.append({"output": output.name, "rows": len(new.scores), **moves, **scores, "unfired": unfired})
    return results
