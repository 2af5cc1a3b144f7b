"""The values of the rules' conclusions, which the graph of a derived model gives."""

from collections.abc import Sequence

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.inspect.conditions import add_missing_terms
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import ALWAYS, Block, Conclusion, Equals, Formula, IsClass, IsTerm, Rule
from fuzzydsl.model.variables import Output

# The coefficients of one derived model stay under this many numbers.
_MOST_COEFFICIENTS = 2**22


def _predictor_of(model: Model, formulas: list[Formula]) -> Predictor:
    """Each formula is the score of one class, in a single rule that always holds."""
    output = Output("", categories=tuple(map(str, range(len(formulas)))))
    block = Block(Choice("block", "tsk"), (Rule(None, ALWAYS, (Equals(0, tuple(formulas)),)),))
    return Predictor(Model(inputs=model.inputs, input_terms=model.input_terms, outputs=(output,), blocks=(block,)))


class ConclusionValues:
    """What conclusions say on rows, before their rules' strengths. A class is a score of 1 for that class."""

    def __init__(self, model: Model, conclusions: Sequence[Conclusion], width: int) -> None:
        self._constants = np.zeros((len(conclusions), width))
        formulas: dict[int, Formula] = {}
        for row, conclusion in enumerate(conclusions):
            match conclusion:
                case IsClass(_, label):
                    self._constants[row, label] = 1
                case IsTerm(_, term):
                    self._constants[row] = model.output_terms.centres[term]
                case Equals(_, scores):
                    self._constants[row] = [formula.bias if formula else 0.0 for formula in scores]
                    formulas |= {row * width + score: f for score, f in enumerate(scores) if f and len(f.inputs)}
        places, model = list(formulas), add_missing_terms(model)
        size = max(_MOST_COEFFICIENTS // sum(len(variable.categories or "x") for variable in model.inputs), 1)
        parts = (places[start : start + size] for start in range(0, len(places), size))
        self._predictors = [(part, _predictor_of(model, [formulas[place] for place in part])) for part in parts]

    def of(self, rows: Floats, missing: bool) -> Floats:
        """Rows × conclusions × scores."""
        values = np.tile(self._constants.ravel(), (len(rows), 1))
        for places, predictor in self._predictors:
            values[:, places] = predictor(rows, missing)
        return values.reshape(len(rows), *self._constants.shape)
