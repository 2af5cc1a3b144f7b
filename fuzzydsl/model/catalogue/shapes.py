"""Membership shapes and hedges."""

from fuzzydsl.model.catalogue.entries import NUMBER, POSITIVE, REQUIRED, Parameter, category, choice, entry

# Roles. A position moves and scales with its variable, a length scales, and a rate scales inversely.
POSITION = "position"
WIDTH = "width"
OFFSET = "offset"
RATE = "rate"
POWER = "power"
DEGREE = "degree"
PHASE = "phase"
# Training leaves these two alone.
SET_LENGTH = "set_length"
SET_NUMBER = "set_number"


def _positions(*names: str) -> tuple[Parameter, ...]:
    return tuple(Parameter(name, NUMBER, role=POSITION) for name in names)


def _width(name: str = "width") -> Parameter:
    return Parameter(name, POSITIVE, role=WIDTH)


_CENTRE = _positions("centre")[0]
_SIGMOID_PAIR = (
    *_positions("left"),
    Parameter("left_slope", NUMBER, role=RATE),
    *_positions("right"),
    Parameter("right_slope", NUMBER, role=RATE),
)

SHAPES = category(
    "shape",
    "Shapes",
    entry("gaussian", "exp(−(x − centre)² / 2·width²).", _CENTRE, _width()),
    entry(
        "gaussian2",
        "A two-sided Gaussian: one flank below `left`, another above `right`, and 1 between them.",
        *_positions("left"),
        _width("left_width"),
        *_positions("right"),
        _width("right_width"),
    ),
    entry(
        "triangle",
        "Rises from `a` to 1 at `b`, and falls to `c`. A side may be vertical.",
        *_positions(*"abc"),
    ),
    entry(
        "trapezoid",
        "Rises from `a` to `b`, is 1 up to `c`, and falls to `d`. A side may be vertical.",
        *_positions(*"abcd"),
    ),
    entry(
        "bell",
        "1 / (1 + abs((x − centre) / width)^(2·power)).",
        _CENTRE,
        _width(),
        Parameter("power", POSITIVE, role=POWER),
    ),
    entry(
        "sigmoid",
        "1 / (1 + exp(−slope·(x − centre))). It falls when the slope is negative.",
        _CENTRE,
        Parameter("slope", NUMBER, role=RATE),
    ),
    entry("ramp_up", "0 up to `a` and 1 from `b`, joined by a straight line.", *_positions(*"ab")),
    entry("ramp_down", "1 up to `a` and 0 from `b`, joined by a straight line.", *_positions(*"ab")),
    entry("s_shape", "0 up to `a` and 1 from `b`, joined by two parabolas.", *_positions(*"ab")),
    entry("z_shape", "1 up to `a` and 0 from `b`, joined by two parabolas.", *_positions(*"ab")),
    entry("pi_shape", "`s_shape(a, b)` times `z_shape(c, d)`.", *_positions(*"abcd")),
    entry("points", "Straight lines through `[x, degree], [x, degree], …`, level beyond the first and the last."),
    entry(
        "cosine", "(1 + cos(2π(x − centre) / width)) / 2 within half a width of the centre, else 0.", _CENTRE, _width()
    ),
    entry("spike", "exp(−10·abs(x − centre) / width).", _CENTRE, _width()),
    entry(
        "concave",
        "1 from `end` outwards, 0.5 at `inflection`, and falling as one over the distance.",
        *_positions("inflection", "end"),
    ),
    entry("sigmoid_difference", "The distance between two sigmoids.", *_SIGMOID_PAIR),
    entry("sigmoid_product", "The product of two sigmoids.", *_SIGMOID_PAIR),
    entry("singleton", "1 at `value` and 0 elsewhere.", *_positions("value")),
    entry(
        "deformable",
        "`gaussian(centre + offset, width)`. Training keeps the centre and learns the offset.",
        _CENTRE,
        _width(),
        Parameter("offset", NUMBER, 0.0, role=OFFSET),
    ),
    entry(
        "bounded_gaussian",
        "exp(−k·(1 − g)), where g is `gaussian(centre, width)`. It never falls below exp(−k).",
        _CENTRE,
        _width(),
        Parameter("k", POSITIVE, 1.0, role=SET_NUMBER),
    ),
    entry(
        "wide_gaussian",
        "exp(−(x − centre)² / (floor² + width²)). Generated terms get a floor that grows with the number of inputs.",
        _CENTRE,
        _width(),
        Parameter("floor", POSITIVE, REQUIRED, role=SET_LENGTH),
    ),
    entry(
        "complex_gaussian",
        "g − j·g·slope·(x − centre) / width², where g is the Gaussian. Generated terms get slope = width.",
        _CENTRE,
        _width(),
        Parameter("slope", NUMBER, 1.0, role=SET_LENGTH),
    ),
    entry(
        "complex",
        "A real shape as the amplitude, with a phase.",
        Parameter("amplitude", choice("shape")),
        Parameter("phase", NUMBER.otherwise("cyclic"), meaning="Radians; `cyclic` is 2π(x − centre) / period."),
    ),
)
# Shapes that generators can make.
BUMPS = (
    *("gaussian", "gaussian2", "triangle", "trapezoid", "bell", "pi_shape", "singleton"),
    *("deformable", "bounded_gaussian", "wide_gaussian", "complex_gaussian"),
)

# Shapes that go between 0 and 1 from one corner to the other: 1 for those that rise, and -1 for those that fall.
RAMP_DIRECTIONS = {"ramp_up": 1, "ramp_down": -1, "s_shape": 1, "z_shape": -1}
# Shapes whose positions must not decrease.
ORDERED = frozenset({"triangle", "trapezoid", *RAMP_DIRECTIONS, "pi_shape", "points"})
# Shapes that are above 0 everywhere.
POSITIVE_EVERYWHERE = frozenset(
    {
        "gaussian",
        "gaussian2",
        "bell",
        "sigmoid",
        "deformable",
        "bounded_gaussian",
        "wide_gaussian",
        "spike",
        "sigmoid_product",
    }
)
# Shapes that stay high towards one end.
OPEN_ENDED = frozenset({"sigmoid", *RAMP_DIRECTIONS, "concave"})

HEDGES = category(
    "hedge",
    "Hedges",
    entry("not", "1 − μ."),
    entry("very", "μ²."),
    entry("somewhat", "√μ."),
    entry("extremely", "2μ² up to μ = 0.5, then 1 − 2(1 − μ)²."),
    entry("seldom", "√(μ/2) up to μ = 0.5, then 1 − √((1 − μ)/2)."),
)
