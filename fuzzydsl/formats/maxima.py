"""MATLAB's `som` and `lom` order the maxima by magnitude. Specs and the other tools order them by value."""

from fuzzydsl.formats.polylines import get_support
from fuzzydsl.formats.singletons import has_hedged_use, uses_by_term
from fuzzydsl.formats.system import Shape, System, Variable

_OPPOSITES = {"smallest_of_maxima": "largest_of_maxima", "largest_of_maxima": "smallest_of_maxima"}


def translate_matlab_defuzzifier(system: System, output: Variable) -> str | None:
    """Returns the defuzzifier that equals `output.defuzzify` under the other ordering, in either direction.

    Returns None if a maximum can be on either side of 0, where neither ordering can express the other.
    """
    if output.defuzzify not in _OPPOSITES or output.range is None:
        return output.defuzzify
    uses = uses_by_term(system, output)
    supports = [get_support(t.shape) for t in output.terms if t.name.text in uses and isinstance(t.shape, Shape)]
    low, high = output.range
    if supports and not has_hedged_use(uses):
        low, high = max(low, min(start for start, _ in supports)), min(high, max(end for _, end in supports))
    if low >= 0:
        return output.defuzzify
    return _OPPOSITES[output.defuzzify] if high <= 0 else None
