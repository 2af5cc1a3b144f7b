"""The rules behind a result that a check did not expect."""

from functools import cache

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.inspect.digest import Digest
from fuzzydsl.inspect.firing import Strengths
from fuzzydsl.model.model import Model
from fuzzydsl.review.outcomes import Cause

# A figure for each rule, by its place in the model.
type ByRule = dict[int, float]

_MOST_CAUSES = 3
# As a share of the strongest rule's firing.
_NEGLIGIBLE = 1e-3


class Causes:
    def __init__(self, model: Model, predictor: Predictor) -> None:
        self._model, self._digest = model, Digest(model)
        self._strengths = cache(lambda output: Strengths(model, predictor, output))

    def _text(self, number: int) -> str:
        name, text = self._model.rules[number].name, self._digest.text(number)
        return text if name is None else f"{name}: {text}"

    def firing(self, rows: Floats, output: int) -> ByRule:
        """The mean strength over the rows of each rule that concludes on the output."""
        strengths = self._strengths(output)
        means = strengths.of(rows, bool(np.isnan(rows).any())).mean(0)
        return dict(zip(strengths.numbers.tolist(), means.tolist(), strict=True))

    def strongest(self, firing: ByRule) -> tuple[Cause, ...]:
        numbers = sorted(firing, key=lambda number: -abs(firing[number]))[:_MOST_CAUSES]
        floor = _NEGLIGIBLE * abs(firing[numbers[0]])
        return tuple(Cause(self._text(number), firing[number]) for number in numbers if abs(firing[number]) > floor)

    def behind(self, rows: Floats, output: int) -> tuple[Cause, ...]:
        return self.strongest(self.firing(rows, output)) if len(rows) else ()

    def behind_change(self, rows: Floats, output: int) -> tuple[Cause, ...]:
        """The rules whose firing changes most from the first row to the second."""
        first, second = self.firing(rows[:1], output), self.firing(rows[1:], output)
        return self.strongest({number: second[number] - first[number] for number in first})
