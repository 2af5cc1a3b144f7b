"""The terms of a model, as one table of arrays, so that a wide model is not an object for each term."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.model.catalogue import shapes
from fuzzydsl.syntax import tree

# On a categorical input: the index of one category, and a degree for each category.
CATEGORY = "category"
DEGREES = "degrees"
# On any input: 1 on an empty cell, else 0. Its one number is always 0, and it is never named or skipped.
MISSING = "missing"
# The shapes that are no function of a position on a number line.
DISCRETE_SHAPES = (CATEGORY, DEGREES, MISSING)
SHAPE_NAMES = (*shapes.SHAPES.entries, *DISCRETE_SHAPES)
SHAPE_CODES = {name: code for code, name in enumerate(SHAPE_NAMES)}
# How a real shape is given a phase. A constant phase is the last of the term's numbers.
REAL, CONSTANT_PHASE, CYCLIC_PHASE = range(3)


class Shaped(NamedTuple):
    """One term's shape and numbers."""

    shape: str
    numbers: Sequence[float]
    phasing: int = REAL


def roles_of(shape: str, size: int) -> tuple[str, ...]:
    """The role of each of a term's `size` numbers."""
    if shape == "points":
        return (shapes.POSITION, shapes.DEGREE) * (size // 2)
    if shape in DISCRETE_SHAPES:
        return (shapes.DEGREE if shape == DEGREES else shapes.SET_NUMBER,) * size
    return tuple(parameter.role for parameter in shapes.SHAPES.entries[shape].parameters)


class Family(NamedTuple):
    """Terms of one shape and size."""

    shape: str
    ids: Ints
    # For each term and each of its numbers, the place in `Terms.values`.
    places: Ints
    phasing: int = REAL

    @property
    def roles(self) -> tuple[str, ...]:
        phase = (shapes.PHASE,) * (self.phasing == CONSTANT_PHASE)
        return roles_of(self.shape, self.places.shape[1] - len(phase)) + phase

    def places_of(self, *roles: str) -> Ints:
        return self.places[:, [role in roles for role in self.roles]]


@dataclass(frozen=True, eq=False)
class Terms:
    """Term t is on `variables[t]`, and its numbers are `values[starts[t]:starts[t + 1]]`, in the data's units."""

    variables: Ints
    shapes: Ints
    starts: Ints
    values: Floats
    # None for a term that stands in place in a rule, or that was generated and has no word yet.
    names: NDArray[np.object_]
    fixed: Flags
    generated: Flags
    sources: NDArray[np.object_]
    phasings: Ints
    # -1, or the key by which overrides refer to the term. It stays the same however the table is reordered.
    override_keys: Ints

    def __len__(self) -> int:
        return len(self.variables)

    def shape_of(self, term: int) -> str:
        return SHAPE_NAMES[int(self.shapes[term])]

    def numbers_of(self, term: int) -> Floats:
        return self.values[self.starts[term] : self.starts[term + 1]]

    def have_shape(self, *names: str) -> Flags:
        wanted = np.array([name in names for name in SHAPE_NAMES])
        flags: Flags = wanted[self.shapes]
        return flags

    @cached_property
    def named(self) -> Flags:
        flags: Flags = np.not_equal(self.names, None)
        return flags

    @cached_property
    def are_protected(self) -> Flags:
        """The terms that are `fixed` or that an override uses."""
        return self.fixed | (self.override_keys >= 0)

    @cached_property
    def are_complex(self) -> Flags:
        flags: Flags = (self.phasings != REAL) | self.have_shape("complex_gaussian")
        return flags

    @cached_property
    def are_sets(self) -> Flags:
        """The `DEGREES` terms whose degrees are all 0 or 1. Training leaves their degrees unchanged."""
        flags = self.have_shape(DEGREES)
        for family in self.families(np.flatnonzero(flags)):
            degrees = self.values[family.places]
            flags[family.ids] = ((degrees == 0) | (degrees == 1)).all(1)
        return flags

    @cached_property
    def have_tails(self) -> Flags:
        """The terms whose degree may be above 0 and still too small for a floating-point number."""
        return self.have_shape(*shapes.POSITIVE_EVERYWHERE, "complex_gaussian", "sigmoid_difference")

    @cached_property
    def have_zero_width(self) -> Flags:
        """The terms that are 0 everywhere but at one point: singletons, and closed shapes whose corners coincide."""
        flags = self.have_shape("singleton")
        for family in self.families(np.flatnonzero(self.have_shape("triangle", "trapezoid", "pi_shape", "points"))):
            positions, degrees = (self.values[family.places_of(role)] for role in (shapes.POSITION, shapes.DEGREE))
            is_open_ended = degrees[:, :1].any(1) | degrees[:, -1:].any(1)
            flags[family.ids] = (positions[:, 0] == positions[:, -1]) & ~is_open_ended
        return flags

    @cached_property
    def fit_vectors(self) -> Flags:
        """The terms that can be written as entries of a vector."""
        flags: Flags = ~self.named & ~self.have_shape(*DISCRETE_SHAPES, "points") & (self.phasings == REAL)
        return flags

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    def families(self, ids: Ints | None = None) -> Iterator[Family]:
        """The given terms, or all, sorted into families. Each family keeps the order given."""
        ids = np.arange(len(self)) if ids is None else ids
        keys = (self.sizes[ids] * len(SHAPE_NAMES) + self.shapes[ids]) * 3 + self.phasings[ids]
        for key in np.flatnonzero(np.bincount(keys)).tolist():
            members = ids[keys == key]
            # Terms are many and their numbers few, and NumPy is quick only along the long side.
            places = (self.starts[members] + np.arange(self.sizes[members[0]])[:, None]).T
            yield Family(self.shape_of(members[0]), members, places, int(self.phasings[members[0]]))

    def centres_in(self, family: Family, values: Floats) -> Floats:
        """Where each term of a family lies: its peak, or the middle of its plateau or slope."""
        positions = values[family.places_of(shapes.POSITION)]
        if positions.shape[1] == 0:
            return np.zeros(len(family.ids))
        if family.shape == "points":
            weights = values[family.places_of(shapes.DEGREE)] + 1e-9
            return np.asarray((positions * weights).sum(1) / weights.sum(1))
        middles = positions[:, 0] if positions.shape[1] == 1 else np.median(positions, axis=1)
        return np.asarray(middles + values[family.places_of(shapes.OFFSET)].sum(1))

    @cached_property
    def centres(self) -> Floats:
        centres = np.zeros(len(self))
        for family in self.families():
            centres[family.ids] = self.centres_in(family, self.values)
        return centres

    def take(self, ids: Ints) -> Terms:
        sizes = self.sizes[ids]
        starts = np.concatenate([[0], np.cumsum(sizes)])
        places = np.repeat(self.starts[ids] - starts[:-1], sizes) + np.arange(starts[-1])
        columns = {name: getattr(self, name)[ids] for name in _PER_TERM}
        return Terms(starts=starts, values=self.values[places], **columns)

    def with_values(self, values: Floats) -> Terms:
        return replace(self, values=values)


_PER_TERM: dict[str, Any] = {
    **{"variables": np.intp, "shapes": np.intp, "phasings": np.intp, "override_keys": np.intp},
    **{"names": object, "sources": object, "fixed": bool, "generated": bool},
}


class TermsBuilder:
    """Collects terms, one or many at a time, after those of an existing table."""

    def __init__(self, start: Terms | None = None) -> None:
        self._count = 0
        self._chunks: dict[str, list[Any]] = {name: [] for name in (*_PER_TERM, "sizes", "values")}
        if start:
            self._append(len(start), **{name: getattr(start, name) for name in self._chunks})

    def _append(self, count: int, **columns: Any) -> None:
        self._count += count
        for name, column in columns.items():
            self._chunks[name].append(column)

    def add(
        self, variable: int, term: Shaped, name: str | None = None, fixed: bool = False, source: tree.Term | None = None
    ) -> int:
        self._append(
            1,
            **{"variables": [variable], "shapes": [SHAPE_CODES[term.shape]], "phasings": [term.phasing]},
            **{"names": [name], "sources": [source], "fixed": [fixed], "generated": [False], "override_keys": [-1]},
            **{"sizes": [len(term.numbers)], "values": term.numbers},
        )
        return self._count - 1

    def add_many(self, variables: ArrayLike, shape: str, numbers: Floats, generated: bool = False) -> Ints:
        """Unnamed terms of one shape, with a row of `numbers` for each."""
        count, size = numbers.shape
        alike = {"shapes": SHAPE_CODES[shape], "phasings": REAL, "names": None, "sources": None, "fixed": False}
        alike |= {"generated": generated, "override_keys": -1, "sizes": size}
        columns = {name: np.full(count, value) for name, value in alike.items()}
        self._append(count, variables=variables, values=numbers.ravel(), **columns)
        return np.arange(self._count - count, self._count)

    def build(self) -> Terms:
        columns = {
            name: np.concatenate([np.empty(0, kind), *(np.asarray(chunk, kind) for chunk in self._chunks[name])])
            for name, kind in {**_PER_TERM, "sizes": np.intp, "values": np.float64}.items()
        }
        return Terms(starts=np.concatenate([[0], np.cumsum(columns.pop("sizes"))]), **columns)
