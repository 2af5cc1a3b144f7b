"""Reports values of the inputs on which no rule fires."""

from dataclasses import asdict, dataclass
from typing import Any

from fuzzydsl.arrays import Floats
from fuzzydsl.graph.lowering.sums import can_be_silent
from fuzzydsl.model.model import Model
from fuzzydsl.syntax.formatter import value_text
from fuzzydsl.syntax.literals import from_python
from fuzzydsl.training.coverage.search import GapSearch


@dataclass(frozen=True)
class Coverage:
    output: str
    # Values of the inputs on which no rule fires.
    gap: dict[str, float | str] | None
    # Whether the search could miss no gap. Else this many points were tried.
    exhaustive: bool
    samples: int = 0

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        name = _text(self.output)
        if self.gap is not None:
            return f"no rule fires for {name} at " + ", ".join(f"{_text(k)} = {_text(v)}" for k, v in self.gap.items())
        if self.exhaustive:
            return f"some rule fires for {name} on every input within the ranges"
        return f"some rule fires for {name} on each of {self.samples:,} inputs tried; others may still be gaps"


def _text(value: float | str) -> str:
    return value_text(from_python(value))


def _name_values(model: Model, point: Floats) -> dict[str, float | str]:
    triples = zip(model.inputs, point.tolist(), model.used_inputs, strict=True)
    return {v.name: v.categories[int(value)] if v.categories else value + 0.0 for v, value, used in triples if used}


def coverage_of(model: Model) -> list[Coverage]:
    """For each output, an input on which no rule fires, if one is found. The model must not be a recipe."""
    search, results = GapSearch(model), []
    for index, output in enumerate(model.outputs):
        if can_be_silent(model, model.concluding_on(index)):
            gap, is_exhaustive, sample_count = search.find_gap(index)
            named = None if gap is None else _name_values(model, gap)
            results.append(Coverage(output.name, named, is_exhaustive, sample_count))
        else:
            results.append(Coverage(output.name, None, True))
    return results
