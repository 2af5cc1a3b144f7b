"""The mean and mean square of a condition's degree, estimated from a model's text with its inputs independent."""

import numpy as np
from scipy.special import betainc

from fuzzydsl.arrays import Floats
from fuzzydsl.inspect.conditions import ASSUMED_MISSING_SHARE
from fuzzydsl.inspect.trapezoids import approximate_terms, compute_degrees, get_input_spans
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import AllOf, Condition, Hedged, Joined
from fuzzydsl.model.terms import CATEGORY, DEGREES, MISSING

_CELL_COUNT = 64


def _negate_moments(moments: Floats) -> Floats:
    return np.array([1 - moments[0], 1 - 2 * moments[0] + moments[1]])


class DegreeMoments:
    """Categories are equally likely. A number has the beta distribution with its range, mean and deviation."""

    def __init__(self, model: Model) -> None:
        self._model, self._corners, self._spans = model, approximate_terms(model.input_terms), get_input_spans(model)
        self._term_moments: dict[int, Floats] = {}

    def _get_beta_parameters(self, input_index: int) -> tuple[float, float]:
        """Those of the uniform distribution, unless a mean and a deviation are recorded that fit in the span."""
        variable, (low, high) = self._model.inputs[input_index], self._spans[input_index]
        if variable.mean is None or not variable.deviation:
            return 1.0, 1.0
        mean = (variable.mean - low) / (high - low)
        concentration = mean * (1 - mean) / (variable.deviation / (high - low)) ** 2 - 1
        # An input that takes only the ends of its range has concentration 0.
        concentration = np.clip(concentration, 1e-3, 1e6)
        return (mean * concentration, (1 - mean) * concentration) if 0 < mean < 1 else (1.0, 1.0)

    def _estimate_term(self, term: int) -> Floats:
        terms = self._model.input_terms
        input_index, shape = int(terms.variables[term]), terms.shape_of(term)
        if shape == CATEGORY:
            return np.full(2, 1 / len(self._model.inputs[input_index].categories or ()))
        if shape == MISSING or terms.have_zero_width[term]:
            return np.full(2, ASSUMED_MISSING_SHARE)
        if shape == DEGREES:
            return np.array([terms.numbers_of(term).mean(), np.square(terms.numbers_of(term)).mean()])
        (low, high), corners = self._spans[input_index], self._corners[term]
        with np.errstate(all="ignore"):
            edges = np.union1d(np.linspace(0, 1, _CELL_COUNT + 1), ((corners - low) / (high - low)).clip(0, 1))
            masses = np.diff(betainc(*self._get_beta_parameters(input_index), edges))
        degrees = compute_degrees(corners, low + (high - low) * (edges[1:] + edges[:-1]) / 2)
        return np.asarray(np.nan_to_num([masses @ degrees, masses @ degrees**2]))

    def estimate(self, condition: Condition) -> Floats:
        """The two moments, with `and` as a product and `or` as its dual. Hedges other than `not` are ignored."""
        match condition:
            case AllOf(ids):
                for term in set(ids.tolist()).difference(self._term_moments):
                    self._term_moments[term] = self._estimate_term(term)
                parts = [self._term_moments[term] for term in ids.tolist()]
            case Hedged(hedge, inner):
                return _negate_moments(self.estimate(inner)) if hedge == "not" else self.estimate(inner)
            case Joined("or", operands):
                return _negate_moments(np.prod([_negate_moments(self.estimate(part)) for part in operands], axis=0))
            case Joined(_, operands):
                parts = [*map(self.estimate, operands)]
        moments: Floats = np.prod([np.ones(2), *parts], axis=0)
        return moments
