"""Writes the FuzzyLite Language, as of version 6."""

import math
from collections.abc import Iterator

from fuzzydsl import limits
from fuzzydsl.formats import vocabulary
from fuzzydsl.formats.dialects import FUZZYLITE
from fuzzydsl.formats.shapes import extent
from fuzzydsl.formats.system import Block, Shape, Variable
from fuzzydsl.formats.writing import Writer, sentence, spaced

_LEAST_RESOLUTION = 2000
_CELLS_PER_TERM = 100


def _resolution(output: Variable) -> int:
    """Enough even cells for the narrowest term, where the spec fits its cells to the terms."""
    low, high = output.range or (0.0, 1.0)
    extents = [extent(term.shape) for term in output.terms if isinstance(term.shape, Shape)]
    narrowest = min((end - start for start, end in extents if end > start), default=math.inf)
    return math.ceil(min(max(_CELLS_PER_TERM * ((high - low) / narrowest), _LEAST_RESOLUTION), limits.RESOLUTION))


class FllWriter(Writer):
    dialect = FUZZYLITE
    has_resolution = True

    def lines(self) -> Iterator[str]:
        self.suit_fuzzylite()
        yield f"Engine: {self.system.name}"
        for variable in self.system.inputs:
            yield from self._variable("InputVariable", variable, [])
        for output in self.system.outputs:
            yield from self._variable("OutputVariable", output, self._inference(output))
        for block in self.system.blocks:
            yield from self._block(block)

    def _variable(self, keyword: str, variable: Variable, settings: list[str]) -> Iterator[str]:
        yield from self.comments(variable.comments)
        yield f"{keyword}: {variable.name.text}"
        yield "  enabled: true"
        yield f"  range: {spaced(variable.range or (-math.inf, math.inf))}"
        yield f"  lock-range: {str(variable.clip).lower()}"
        yield from settings
        for term in variable.terms:
            shape, numbers = self.fuzzylite_shape(term, variable)
            yield from self.comments(term.notes.above, "  ")
            yield f"  term: {term.name.text} {shape} {spaced(numbers)}"

    def _inference(self, output: Variable) -> list[str]:
        self.lose_clipped_default(output)
        aggregation = self.spell(output.aggregate, vocabulary.FLL_S_NORMS, "aggregate", output.span)
        defuzzifier = self.spell(output.defuzzify, vocabulary.FLL_DEFUZZIFIERS, "defuzzify", output.span)
        detail = "TakagiSugeno" if output.is_weighted else output.resolution or _resolution(output)
        return [
            f"  aggregation: {'none' if output.is_weighted else aggregation}",
            f"  defuzzifier: {defuzzifier} {detail}",
            f"  default: {spaced([math.nan if output.default is None else output.default])}",
            "  lock-previous: false",
        ]

    def _block(self, block: Block) -> Iterator[str]:
        yield from self.comments(block.comments)
        yield "RuleBlock:"
        yield "  enabled: true"
        for key, setting in (("and", "conjunction"), ("or", "disjunction"), ("imply", "implication")):
            norms = vocabulary.FLL_S_NORMS if key == "or" else vocabulary.FLL_T_NORMS
            yield f"  {setting}: {self.operator(block, key, norms) or 'none'}"
        yield "  activation: General"
        for rule in block.rules:
            yield from self.rule_comments(rule, "  ")
            yield f"  rule: {sentence(rule)}"
