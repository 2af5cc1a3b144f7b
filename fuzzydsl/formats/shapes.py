"""Each format's names for shapes, and the order of their numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fuzzydsl.formats import polylines
from fuzzydsl.formats.system import Linear, Shape, Term
from fuzzydsl.model.catalogue.shapes import POSITION
from fuzzydsl.model.check import matlab
from fuzzydsl.model.terms import roles_of
from fuzzydsl.syntax.diagnostics import Mistake, Span


class Form(NamedTuple):
    # A shape of the catalogue, or one that `shape_of` turns into such a shape.
    shape: str
    # Where the format has each of the shape's numbers. A list of points has no order.
    order: tuple[int, ...]


FLL_SHAPES = {
    "Triangle": Form("triangle", (0, 1, 2)),
    "Trapezoid": Form("trapezoid", (0, 1, 2, 3)),
    "Rectangle": Form("rectangle", (0, 1)),
    "Ramp": Form("ramp", (0, 1)),
    "Discrete": Form("points", ()),
    "Gaussian": Form("gaussian", (0, 1)),
    "GaussianProduct": Form("gaussian2", (0, 1, 2, 3)),
    "Bell": Form("bell", (0, 1, 2)),
    "Sigmoid": Form("sigmoid", (0, 1)),
    "SigmoidDifference": Form("sigmoid_difference", (0, 1, 3, 2)),
    "SigmoidProduct": Form("sigmoid_product", (0, 1, 3, 2)),
    "SShape": Form("s_shape", (0, 1)),
    "ZShape": Form("z_shape", (0, 1)),
    "PiShape": Form("pi_shape", (0, 1, 2, 3)),
    "Cosine": Form("cosine", (0, 1)),
    "Spike": Form("spike", (0, 1)),
    "Concave": Form("concave", (0, 1)),
    "Binary": Form("step", (0, 1)),
    "Constant": Form("singleton", (0,)),
    "Linear": Form("linear", ()),
}
MATLAB_SHAPES = {
    **{name: Form(*form) for name, form in matlab.MATLAB_SHAPES.items()},
    "linsmf": Form("rising", (0, 1)),
    "linzmf": Form("falling", (0, 1)),
    "constant": Form("singleton", (0,)),
    "linear": Form("linear", ()),
}
# With those that fuzzylite adds when it writes a FIS.
FIS_SHAPES = MATLAB_SHAPES | {
    "rectmf": FLL_SHAPES["Rectangle"],
    **{f"{name.lower()}mf": FLL_SHAPES[name] for name in ("Ramp", "Discrete", "Cosine", "Spike", "Concave", "Binary")},
}
JFUZZYLOGIC_SHAPES = {
    "TRIAN": Form("triangle", (0, 1, 2)),
    "TRAPE": Form("trapezoid", (0, 1, 2, 3)),
    "GAUSS": Form("gaussian", (0, 1)),
    "GAUSS2": Form("gaussian2", (0, 1, 2, 3)),
    "GBELL": Form("bell", (2, 0, 1)),
    "SIGM": Form("sigmoid", (1, 0)),
    "DSIGM": Form("sigmoid_difference", (1, 0, 3, 2)),
    "COSINE": Form("half_cosine", (1, 0)),
}


def _plain(name: str, numbers: Sequence[float]) -> Shape:
    match name, numbers:
        case "points", _:
            return polylines.through(list(zip(numbers[::2], numbers[1::2], strict=True)))
        case "triangle", (a, b, c) if a > -polylines.FAR and c < polylines.FAR:
            return Shape(name, tuple(polylines.upright(numbers)))
        case "triangle", (a, b, c):
            return polylines.open_ended((a, b, b, c))
        case "trapezoid", _:
            return polylines.open_ended(polylines.upright(numbers))
        case "rectangle", (a, b):
            return polylines.open_ended(sorted((a, a, b, b)))
        case "ramp", (start, end):
            return polylines.through(sorted([(start, 0.0), (end, float(start != end))]))
        case "rising" | "falling", (a, b):
            return polylines.through([(a, float(name == "falling")), (b, float(name == "rising"))])
        case "step", (edge, direction):
            return polylines.through([(edge, float(direction < edge)), (edge, float(direction > edge))])
        case "half_cosine", (centre, half_width):
            return Shape("cosine", (centre, 2 * half_width))
        case "s_shape" | "z_shape", (a, b) if a > b:
            return Shape(name, ((a + b) / 2,) * 2)
        case "gaussian" | "gaussian2" | "bell" | "spike", _:
            # The sign of a width is lost in a square or a modulus, and training leaves some negative.
            return Shape(name, tuple(abs(number) if at % 2 else number for at, number in enumerate(numbers)))
    return Shape(name, tuple(numbers))


def _lowered(shape: Shape, height: float, span: Span) -> Shape:
    points = polylines.points_of(shape)
    if points is None or shape.name == "singleton":
        raise Mistake(span, f"a {shape.name} with a height of {height:g} is not supported", "remove the last number")
    return polylines.through([(x, degree * height) for x, degree in points])


def shape_of(form: Form, numbers: Sequence[float], span: Span) -> Shape:
    """The shape that a format's numbers mean. One more than it needs is FuzzyLite's height."""
    count = len(form.order) or max(2, len(numbers) // 2 * 2)
    if len(numbers) not in (count, count + 1):
        raise Mistake(span, f"this shape takes {count} numbers, not {len(numbers)}", "separate numbers by spaces")
    shape = _plain(form.shape, [numbers[at] for at in form.order or range(count)])
    if len(numbers) > count and numbers[-1] != 1:
        shape = _lowered(shape, numbers[-1], span)
    if not all(map(math.isfinite, (*shape.numbers, *numbers[count:]))) or any(map(math.isnan, numbers)):
        raise Mistake(span, "this shape needs finite numbers", "replace nan and inf")
    return shape


def linear_of(numbers: Sequence[float], inputs: Sequence[str], span: Span) -> Linear:
    """A coefficient for each input, and then a constant that may be absent."""
    if len(numbers) - len(inputs) not in (0, 1) or not all(map(math.isfinite, numbers)):
        message = f"a linear term takes {len(inputs) + 1} finite numbers"
        raise Mistake(span, message, "give one for each input, and then a constant")
    return Linear(sum(numbers[len(inputs) :]), dict(zip(inputs, numbers, strict=False)))


def spelled(shape: Shape, table: Mapping[str, Form]) -> tuple[str, list[float]] | None:
    """A format's name and numbers for a shape, if it has the shape."""
    for name, form in table.items():
        if form.shape == shape.name:
            placed = sorted(zip(form.order or range(len(shape.numbers)), shape.numbers, strict=True))
            return name, [number for _, number in placed]
    return None


def extent(shape: Shape) -> tuple[float, float]:
    """The stretch over which a shape changes. The tails end where jFuzzyLogic ends them."""
    positions = [
        x for x, role in zip(shape.numbers, roles_of(shape.name, len(shape.numbers)), strict=True) if role == POSITION
    ]
    reaches = [0.0] * len(positions)
    match shape:
        case ("gaussian" | "gaussian2", numbers):
            reaches = [4 * width for width in numbers[1::2]]
        case ("sigmoid" | "sigmoid_difference" | "sigmoid_product", numbers):
            reaches = [9 / abs(slope) if slope else 0.0 for slope in numbers[1::2]]
        case ("bell", (_, width, power)):
            reaches = [width * 999 ** (0.5 / max(power, 0.05))]
        case ("cosine" | "spike", (_, width)):
            reaches = [width / 2]
    pairs = list(zip(positions, reaches, strict=True))
    return min(x - reach for x, reach in pairs), max(x + reach for x, reach in pairs)


def range_covered(terms: Sequence[Term]) -> tuple[float, float] | None:
    """The range that some terms cover, if they cover any."""
    ends = [end for term in terms if isinstance(term.shape, Shape) for end in extent(term.shape)]
    return (min(ends), max(ends)) if ends and 0 < max(ends) - min(ends) < math.inf else None


def middle_of(ends: tuple[float, float]) -> float:
    """MATLAB's result where no rule fires, without the noise of the last bit."""
    return float(f"{ends[0] / 2 + ends[1] / 2:.15g}")
