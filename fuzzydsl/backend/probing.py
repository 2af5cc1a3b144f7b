"""Asks the compiler how far conditions hold, through a model that has a rule for each."""

from collections.abc import Iterable, Iterator

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import AllOf, Block, Condition, IsClass, Rule
from fuzzydsl.model.variables import Output

_PIECE_NUMBERS = 2**21


class Probe:
    """The degree and phase of some conditions, under the connectives of `method`."""

    def __init__(self, model: Model, conditions: Iterable[Condition], method: Choice) -> None:
        rules = tuple(Rule(None, condition, (IsClass(0, 0),)) for condition in conditions)
        options = {key: method[key] for key in ("and", "or", "and_phase", "or_phase", "not_phase") if method.takes(key)}
        block = Block(Choice("block", "complex_mamdani", options), rules)
        outputs = (Output("", categories=("",)),)
        self._predictor = Predictor(Model(None, model.inputs, outputs, model.input_terms, blocks=(block,)))
        self._piece_rows = max(_PIECE_NUMBERS // max(len(rules), 1), 1)

    @staticmethod
    def of_terms(model: Model, terms: Ints) -> Probe:
        return Probe(model, (AllOf(term) for term in terms.reshape(-1, 1)), Choice("block", "mamdani"))

    def degrees(self, rows: Floats) -> Floats:
        """Rows × conditions. A complex degree gives its amplitude."""
        return self._predictor(rows, not self._predictor.is_ordinary(rows), "truth")

    def phases(self, rows: Floats) -> Floats:
        return self._predictor(rows, not self._predictor.is_ordinary(rows), "phases 0")

    def pieces(self, rows: int) -> Iterator[slice]:
        """Runs of rows that are short enough to ask about at once."""
        return (slice(start, start + self._piece_rows) for start in range(0, rows, self._piece_rows))
