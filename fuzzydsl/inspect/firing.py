"""Which rules fire on a row, and how strongly."""

from typing import TYPE_CHECKING

import numpy as np

from fuzzydsl.arrays import Flags, Floats
from fuzzydsl.graph.lowering.sums import can_be_silent
from fuzzydsl.model.model import Model

if TYPE_CHECKING:
    from fuzzydsl.backend.predictor import Predictor


class Strengths:
    """The strengths of the rules that conclude on one output."""

    def __init__(self, model: Model, predictor: Predictor, output: int) -> None:
        self._predictor, self._output = predictor, output
        self.concluding = model.concluding_on(output)
        self.numbers = np.array([concluding.number for concluding in self.concluding])
        self.method = self.concluding[0].block.method
        self._can_be_silent = self.method.takes("defuzzify") or can_be_silent(model, self.concluding)

    def silent(self, rows: Floats, missing: bool) -> Flags:
        """The rows on which the rules give no answer."""
        if not self._can_be_silent:
            return np.zeros(len(rows), bool)
        return self._predictor(rows, missing, f"silent {self._output}")[:, 0].astype(bool)

    def of(self, rows: Floats, missing: bool, result: str = "weights") -> Floats:
        """Rows × rules. They are 0 on a row on which no rule fires."""
        strengths = self._predictor(rows, missing, f"{result} {self._output}")
        if self.method.name != "tsk":
            return strengths
        # A softmax gives even silent rules shares.
        return np.where(self.silent(rows, missing)[:, None], 0.0, strengths)
