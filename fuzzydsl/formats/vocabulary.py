"""Each format's names for operators. Where several mean the same, the first is the one that is written."""

from collections.abc import Mapping

from fuzzydsl.formats.system import WEIGHTED_AVERAGE, WEIGHTED_SUM

# Every engine works the normalised sum out point by point, which makes it the bounded sum.
FLL_T_NORMS = {
    "Minimum": "min",
    "AlgebraicProduct": "product",
    "BoundedDifference": "bounded_difference",
    "DrasticProduct": "drastic_product",
    "EinsteinProduct": "einstein_product",
    "HamacherProduct": "hamacher_product",
    "NilpotentMinimum": "nilpotent_min",
}
FLL_S_NORMS = {
    "Maximum": "max",
    "AlgebraicSum": "probabilistic_sum",
    "BoundedSum": "bounded_sum",
    "DrasticSum": "drastic_sum",
    "EinsteinSum": "einstein_sum",
    "HamacherSum": "hamacher_sum",
    "NilpotentMaximum": "nilpotent_max",
    "UnboundedSum": "sum",
    "NormalizedSum": "bounded_sum",
}
FLL_DEFUZZIFIERS = {
    "Centroid": "centroid",
    "Bisector": "bisector",
    "MeanOfMaximum": "mean_of_maxima",
    "SmallestOfMaximum": "smallest_of_maxima",
    "LargestOfMaximum": "largest_of_maxima",
    "WeightedAverage": WEIGHTED_AVERAGE,
    "WeightedSum": WEIGHTED_SUM,
}
# The t-norm and the s-norm that De Morgan's laws join.
DUALS = dict(zip(FLL_T_NORMS.values(), FLL_S_NORMS.values(), strict=False))
# The hedges that a weight passes through: very(w·f) = w²·very(f).
HEDGE_POWERS = {"very": 2.0, "somewhat": 0.5}

MATLAB_T_NORMS = {"min": "min", "prod": "product"}
MATLAB_S_NORMS = {"max": "max", "probor": "probabilistic_sum", "sum": "sum"}
# Octave has the drastic norms too, but gets them wrong for more than two operands.
OCTAVE_T_NORMS = MATLAB_T_NORMS | {
    name: name for name in ("bounded_difference", "einstein_product", "hamacher_product")
}
OCTAVE_S_NORMS = {"max": "max", "algebraic_sum": "probabilistic_sum", "sum": "sum"} | {
    name: name for name in ("bounded_sum", "einstein_sum", "hamacher_sum")
}
FIS_T_NORMS = OCTAVE_T_NORMS | {
    "algebraic_product": "product",
    "drastic_product": "drastic_product",
    "nilpotent_minimum": "nilpotent_min",
}
FIS_S_NORMS = (
    MATLAB_S_NORMS
    | OCTAVE_S_NORMS
    | {"drastic_sum": "drastic_sum", "nilpotent_maximum": "nilpotent_max", "normalized_sum": "bounded_sum"}
)
FIS_DEFUZZIFIERS = {
    "centroid": "centroid",
    "bisector": "bisector",
    "mom": "mean_of_maxima",
    "som": "smallest_of_maxima",
    "lom": "largest_of_maxima",
    "wtaver": WEIGHTED_AVERAGE,
    "wtsum": WEIGHTED_SUM,
}
# Octave writes hedges as hundredths after a term's index.
OCTAVE_HEDGES: dict[int, tuple[str, ...]] = {0: (), 5: ("somewhat",), 20: ("very",), 40: ("very", "very")}

_IEC_T_NORMS = {"MIN": "min", "PROD": "product", "BDIF": "bounded_difference"}
_IEC_S_NORMS = {"MAX": "max", "ASUM": "probabilistic_sum", "BSUM": "bounded_sum"}
JFUZZYLOGIC_AND = _IEC_T_NORMS | {"DMIN": "drastic_product", "NIPMIN": "nilpotent_min", "HAMACHER": "hamacher_product"}
JFUZZYLOGIC_OR = _IEC_S_NORMS | {"DMAX": "drastic_sum", "NIPMAX": "nilpotent_max", "EINSTEIN": "einstein_sum"}
JFUZZYLOGIC_ACT = {"MIN": "min", "PROD": "product"}
JFUZZYLOGIC_ACCU = {"MAX": "max", "BSUM": "bounded_sum", "PROBOR": "probabilistic_sum", "SUM": "sum"}
# To name one of a pair is to choose the other.
FCL_PAIRS = dict(zip(JFUZZYLOGIC_AND.values(), JFUZZYLOGIC_OR.values(), strict=True))
FUZZYLITE_FCL_T_NORMS = _IEC_T_NORMS | {
    "DPROD": "drastic_product",
    "EPROD": "einstein_product",
    "HPROD": "hamacher_product",
    "NMIN": "nilpotent_min",
}
FUZZYLITE_FCL_S_NORMS = _IEC_S_NORMS | {
    "DSUM": "drastic_sum",
    "ESUM": "einstein_sum",
    "HSUM": "hamacher_sum",
    "NMAX": "nilpotent_max",
    "UnboundedSum": "sum",
}
FCL_T_NORMS = JFUZZYLOGIC_AND | FUZZYLITE_FCL_T_NORMS
FCL_S_NORMS = JFUZZYLOGIC_OR | JFUZZYLOGIC_ACCU | FUZZYLITE_FCL_S_NORMS
IEC_METHODS = {
    "COG": "centroid",
    "COA": "bisector",
    "LM": "smallest_of_maxima",
    "RM": "largest_of_maxima",
    "MM": "mean_of_maxima",
    "COGS": WEIGHTED_AVERAGE,
}
FCL_METHODS = IEC_METHODS | {"COGSS": WEIGHTED_SUM, "COGF": WEIGHTED_AVERAGE, "MOM": "mean_of_maxima"}


def spelling(meaning: str, table: Mapping[str, str]) -> str | None:
    return next((name for name, meant in table.items() if meant == meaning), None)
