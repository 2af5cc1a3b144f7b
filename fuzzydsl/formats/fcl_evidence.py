"""Finds the syntax in an FCL file that only some tools accept."""

from collections import deque
from collections.abc import Iterable

from fuzzydsl.formats.dialects import FUZZYLITE, IEC, JFUZZYLOGIC
from fuzzydsl.formats.shapes import FLL_SHAPES, JFUZZYLOGIC_SHAPES

_JFUZZYLOGIC_SHAPES = {name.lower() for name in JFUZZYLOGIC_SHAPES} | {"singletons"}
_FUZZYLITE_SHAPES = {name.lower() for name in FLL_SHAPES}
_OPERATOR_KEYS = ("and", "or", "act", "accu", "method")
_JFUZZYLOGIC_OPERATORS = ("dmin", "dmax", "nipmin", "nipmax", "hamacher", "einstein", "probor", "sum", "cogf")
_FUZZYLITE_OPERATORS = ("dprod", "eprod", "hprod", "nmin", "dsum", "esum", "hsum", "nmax", "unboundedsum", "cogss")


def find_evidence(tokens: Iterable[str]) -> set[frozenset[str]]:
    """Returns, for each tool-specific construct in `tokens`, the dialects that accept it."""
    evidence: set[frozenset[str]] = set()
    window, section = deque(["", "", "", ""], maxlen=4), ""
    for token in map(str.lower, tokens):
        window.append(token)
        dialects: tuple[str, ...] = ()
        match tuple(window):
            case (_, _, _, "defuzzify" | "ruleblock"):
                section = token
            case (_, _, "accu", ":"):
                dialects = (FUZZYLITE,) if section == "defuzzify" else (IEC, JFUZZYLOGIC)
            case ("term", _, ":=", shape):
                dialects = (JFUZZYLOGIC,) * (shape in _JFUZZYLOGIC_SHAPES) + (FUZZYLITE,) * (shape in _FUZZYLITE_SHAPES)
            case (_, key, ":", value) if key in _OPERATOR_KEYS:
                dialects = (JFUZZYLOGIC,) * (value in _JFUZZYLOGIC_OPERATORS)
                dialects += (FUZZYLITE,) * (value in _FUZZYLITE_OPERATORS)
        if dialects:
            evidence.add(frozenset(dialects))
    return evidence
