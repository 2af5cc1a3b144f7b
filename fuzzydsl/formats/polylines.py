"""Terms made of straight lines, which each format spells in its own way."""

import math
from collections.abc import Sequence
from itertools import pairwise

from fuzzydsl.formats.system import Shape

type Point = tuple[float, float]

# A FIS trapezoid that stays level towards one end has its corners this far out.
FAR = 1e30
EVERYWHERE = Shape("points", (0.0, 1.0, 1.0, 1.0))
_CORNER_DEGREES = {"triangle": (0.0, 1.0, 0.0), "trapezoid": (0.0, 1.0, 1.0, 0.0)}


def points_of(shape: Shape) -> list[Point] | None:
    if shape.name == "points":
        return list(zip(shape.numbers[::2], shape.numbers[1::2], strict=True))
    if shape.name == "singleton":
        return points_of(Shape("triangle", shape.numbers * 3))
    if shape.name in _CORNER_DEGREES:
        return list(zip(shape.numbers, _CORNER_DEGREES[shape.name], strict=True))
    return None


def get_support(shape: Shape) -> tuple[float, float]:
    """Returns an interval outside which the degree is 0. It is unbounded for a curved shape."""
    points = points_of(shape)
    if not points:
        return -math.inf, math.inf
    (first, first_degree), (last, last_degree) = points[0], points[-1]
    return -math.inf if first_degree else first, math.inf if last_degree else last


def through(points: Sequence[Point]) -> Shape:
    """The plainest shape with these very points."""
    positions, degrees = zip(*points, strict=True)
    for name, corners in _CORNER_DEGREES.items():
        if degrees == corners:
            return Shape(name, positions)
    both_ends = [*points, (positions[0] + 1, degrees[0])] if len(points) == 1 else points
    return Shape("points", tuple(number for point in both_ends for number in point))


def open_ended(corners: Sequence[float]) -> Shape:
    """A trapezoid, whose corners may be infinite and whose sides may cross below 1."""
    a, b, c, d = corners
    if a <= -FAR or d >= FAR:
        rising, falling = [(a, 0.0), (b, 1.0)] * (a > -FAR), [(c, 1.0), (d, 0.0)] * (d < FAR)
        return through(rising + falling or [(0.0, 1.0)])
    if a <= b and c < b and c <= d and a < d:
        height = (d - a) / (b - a + d - c)
        return through([(a, 0.0), (min(d, a + height * (b - a)), height), (d, 0.0)])
    return Shape("trapezoid", (a, b, c, d))


def _is_between(before: Point, point: Point, after: Point) -> bool:
    if point in (before, after):
        return True
    if before[0] == after[0]:
        return min(before[1], after[1]) <= point[1] <= max(before[1], after[1])
    along = (point[0] - before[0]) / (after[0] - before[0])
    return abs(before[1] + along * (after[1] - before[1]) - point[1]) < 1e-15


def corners_of(shape: Shape) -> tuple[float, ...] | None:
    """The four corners of the trapezoid that a shape is, if it is one. Those of a level end are infinite."""
    points = points_of(shape)
    if points is None:
        return None
    bends: list[Point] = []
    for point, after in pairwise([*points, (math.inf, points[-1][1])]):
        before = bends[-1] if bends else (point[0], point[1])
        is_level_start = not bends and point[1] == after[1]
        if not is_level_start and not (bends and _is_between(before, point, after)):
            bends.append(point)
    positions, degrees = tuple(x for x, _ in bends), tuple(degree for _, degree in bends)
    left, right = (-math.inf, -math.inf), (math.inf, math.inf)
    forms: dict[tuple[float, ...], tuple[float, ...]] = {
        (0, 1, 1, 0): positions,
        (0, 1, 0): (*positions[:2], *positions[1:]),
        (0, 1): (*positions, *right),
        (1, 0): (*left, *positions),
    }
    return (*left, *right) if not bends and points[0][1] == 1 else forms.get(degrees)


def _hair(positions: Sequence[float]) -> float:
    """One unit in the fifteenth digit of the largest position."""
    size = max((abs(x) for x in positions if abs(x) < FAR), default=0.0) or 1.0
    return float(f"1e{math.floor(math.log10(size)) - 14}")


def leaning(points: Sequence[Point]) -> list[Point]:
    """The points with the foot of each vertical side moved out by a hair, for engines that mishandle such sides."""
    hair, moved = _hair([x for x, _ in points]), list(points)
    for at, ((x, degree), (next_x, next_degree)) in enumerate(pairwise(points)):
        if x == next_x and degree < next_degree:
            moved[at] = (float(f"{x - hair:.16g}"), degree)
        elif x == next_x and degree > next_degree:
            moved[at + 1] = (float(f"{x + hair:.16g}"), next_degree)
    return sorted(moved, key=lambda point: point[0])


def upright(corners: Sequence[float]) -> list[float]:
    """Undoes `leaning` on the corners of a triangle or a trapezoid."""
    straight, hair = list(corners), _hair(corners)
    for foot, top in ((0, 1), (-1, -2)):
        if abs(corners[foot] - corners[top]) < 1.5 * hair:
            straight[foot] = corners[top]
    return straight
