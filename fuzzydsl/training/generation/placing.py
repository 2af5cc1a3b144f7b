"""Terms from `grid`, `quantiles` and `clusters`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.graph.verify import check_size
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.rounding import rounded
from fuzzydsl.model.terms import DEGREES, Terms, TermsBuilder
from fuzzydsl.model.variables import Input, Output
from fuzzydsl.training.generation.clustering import ROWS_PER_CLUSTER, Clusters, cluster, compute_present_means
from fuzzydsl.training.generation.shapes import HALF_HEIGHT, bump_numbers

_LEAST_SAMPLE = 4000
# The significant digits of its width that a term keeps when it is centred on one row.
_CENTRE_DIGITS = 2
# A cluster with less than this share of an input's variance is centred on one value of it.
_SINGLE_VALUE_VARIANCE = 1e-4


class Partition(NamedTuple):
    """Some variables, and for each a row of the ids of its terms. Under `clusters`, a column is one cluster."""

    variables: Ints
    terms: Ints


def spread_of(generator: Choice, inputs: int) -> float:
    return math.sqrt(inputs) if generator["spread"] == "root" else float(generator["spread"])


class Placer:
    """Adds generated terms to a table. Variables are columns of `values`, which are in their frames.

    NaN is an empty cell, which places no term.
    """

    def __init__(
        self,
        variables: Sequence[Input | Output],
        terms: Terms,
        frames: tuple[Floats, Floats],
        values: Floats,
    ) -> None:
        self.variables, self.values, self.builder = variables, values, TermsBuilder(terms)
        self.origins, self.scales = frames
        self._has_missing = bool(np.isnan(values.sum()))
        self.is_categorical = np.array([bool(variable.categories) for variable in variables])
        self.periods = np.array([v.period if isinstance(v, Input) else 0.0 for v in variables]) / self.scales

    def add_bumps(self, shape: Choice, numbers: Ints, centres: Floats, widths: Floats) -> Partition:
        """Terms from centres and widths that are variables × terms, in the frames."""
        check_size(3.0 * centres.size, "these terms")
        origins, scales = self.origins[numbers, None], self.scales[numbers, None]
        values = bump_numbers(shape, origins + centres * scales, widths * scales, scales, len(numbers))
        ids = self.builder.add_many(np.repeat(numbers, centres.shape[1]), shape.name, values, generated=True)
        return Partition(numbers, ids.reshape(centres.shape))

    def round_centres(self, numbers: Ints, centres: Floats, widths: Floats) -> Floats:
        """Variables × terms of centres, rounded in the data's units so that none is a row's exact value."""
        origins, scales = self.origins[numbers, None], self.scales[numbers, None]
        return (rounded(origins + centres * scales, widths.clip(max=1) * scales, _CENTRE_DIGITS) - origins) / scales

    def add_degrees(self, number: int, shares: Floats) -> Partition:
        """Terms of a categorical input from terms × categories of shares, the greatest of which becomes 1."""
        degrees = shares + 0.25 / shares.shape[1]
        ids = self.builder.add_many(
            np.full(len(shares), number), DEGREES, degrees / degrees.max(1, keepdims=True), generated=True
        )
        return Partition(np.array([number]), ids[None])

    def one_hot(self, number: int, rows: Floats) -> Floats:
        categories = np.arange(len(self.variables[number].categories or ()))
        return np.where(np.isnan(rows[:, [number]]), np.nan, rows[:, [number]] == categories)

    def _ends(self, numbers: Ints) -> Floats:
        ends = np.array([self.variables[number].range for number in numbers.tolist()], float)
        scaled: Floats = (ends - self.origins[numbers, None]) / self.scales[numbers, None]
        return scaled

    def _widths(self, generator: Choice, natural: Floats) -> Floats:
        widths = natural if generator["width"] == "auto" else np.full_like(natural, generator["width"])
        return widths * spread_of(generator, len(natural))

    def _at_quantiles(self, numbers: Ints, count: int, step: Floats) -> tuple[Floats, Floats]:
        """Variables × terms of centres, and of how far each term must reach. `step` is that of a grid."""
        low, high = self._ends(numbers).T[:, :, None]
        middles = np.arange(count) + 0.5
        quantiles = np.nanquantile if self._has_missing else np.quantile
        centres = quantiles(self.values[:, numbers], middles / count, axis=0).T
        # Where many rows share a value, so would their terms; a little of the grid keeps them apart.
        is_tied = (np.diff(centres) <= 0).any(1, keepdims=True)
        centres = np.where(is_tied, 0.8 * centres + 0.2 * (low + (high - low) * middles / count), centres)
        distances = np.diff(centres, prepend=centres[:, :1], append=centres[:, -1:])
        farther = np.maximum(distances[:, :-1], distances[:, 1:])
        return centres, np.maximum(farther, step / (10 if count > 1 else 1))

    def spaced(self, generator: Choice, numbers: Ints) -> list[Partition]:
        """Terms along each numeric variable that cross their neighbours at a half."""
        numbers, count = numbers[~self.is_categorical[numbers]], generator["count"]
        if not len(numbers):
            return []
        check_size(3.0 * len(numbers) * count, "these terms")
        low, high = self._ends(numbers).T[:, :, None]
        wraps = self.periods[numbers, None] > 0
        gaps = np.where(wraps, count, max(count - 1, 1))
        step = np.where(high > low, high - low, 1) / gaps
        if generator.name == "quantiles":
            centres, reach = self._at_quantiles(numbers, count, step)
        else:
            centres = low + step * np.arange(count) if count > 1 else (low + high) / 2
            reach = np.broadcast_to(step, centres.shape)
        return [self.add_bumps(generator["shape"], numbers, centres, self._widths(generator, reach / 2 / HALF_HEIGHT))]

    def find_clusters(
        self, numbers: Ints, count: int, is_fuzzy: bool, rng: np.random.Generator
    ) -> tuple[Clusters, Floats]:
        """Clusters of a sample of the rows over these variables, and that sample."""
        size = max(_LEAST_SAMPLE, ROWS_PER_CLUSTER * count)
        rows = self.values
        if self._has_missing:
            rows = rows[~np.isnan(rows[:, numbers]).all(1)]
        if len(rows) > size:
            rows = rows[rng.choice(len(rows), size, replace=False)]
        check_size(float(count) * len(rows), "clustering", "use fewer clusters")
        is_plain = ~self.is_categorical[numbers] & (self.periods[numbers] == 0)
        space = [rows[:, numbers[is_plain]]]
        for number in numbers[~is_plain].tolist():
            angles = rows[:, [number]] * (2 * np.pi / (self.periods[number] or 1))
            space += [self.one_hot(number, rows)] if self.is_categorical[number] else [np.cos(angles), np.sin(angles)]
        points = np.hstack(space)
        if self._has_missing:
            points = np.where(np.isnan(points), compute_present_means(points), points)
        return cluster(points, count, is_fuzzy, rng), rows

    def from_clusters(self, generator: Choice, numbers: Ints, clusters: Clusters, rows: Floats) -> list[Partition]:
        partitions = [
            self.add_degrees(n, clusters.means_of(self.one_hot(n, rows)))
            for n in numbers[self.is_categorical[numbers]].tolist()
        ]
        numbers = numbers[~self.is_categorical[numbers]]
        if not len(numbers):
            return partitions
        values = rows[:, numbers]
        middle = compute_present_means(values)
        values = values - middle
        centres = clusters.means_of(values)
        squares = values * values
        variances, overall = (clusters.means_of(squares) - centres**2).clip(0), compute_present_means(squares)
        centres += middle
        for place in np.flatnonzero(self.periods[numbers]).tolist():
            period, low = self.periods[numbers[place]], self._ends(numbers[[place]])[0, 0]
            turns = clusters.means_of(np.exp(2j * np.pi * (rows[:, numbers[[place]]] - low) / period))[:, 0]
            centres[:, place] = low + np.angle(turns) / (2 * np.pi) % 1 * period
            variances[:, place] = (-2 * np.log(np.abs(turns).clip(0.2, 1))) * (period / 2 / np.pi) ** 2
        # A cluster in which an input barely varies must still reach the rows around it.
        widths = np.sqrt((variances + np.where(overall > 0, overall, 1)) / 2)
        centres, widths = centres.T, self._widths(generator, widths.T)
        if (is_single_value := (variances < _SINGLE_VALUE_VARIANCE * overall).T).any():
            centres = np.where(is_single_value, self.round_centres(numbers, centres, widths), centres)
        return [*partitions, self.add_bumps(generator["shape"], numbers, centres, widths)]

    def _by_generator(self) -> list[tuple[Choice, Ints]]:
        """The variables of each line that has a generator."""
        lines: dict[int, tuple[Choice, list[int]]] = {}
        for number, variable in enumerate(self.variables):
            if variable.generator:
                lines.setdefault(id(variable.generator), (variable.generator, []))[1].append(number)
        return [(generator, np.array(numbers)) for generator, numbers in lines.values()]

    def generate(self, rng: np.random.Generator) -> list[Partition]:
        jobs = self._by_generator()
        partitions, found = [], {}
        for generator, numbers in jobs:
            if generator.name != "clusters":
                partitions += self.spaced(generator, numbers)
                continue
            # Lines that ask for the same clusters share them, so that a rule's terms describe the same rows.
            key = (generator["count"], generator["method"])
            if key not in found:
                together = [
                    n for other, n in jobs if other.name == "clusters" and (other["count"], other["method"]) == key
                ]
                found[key] = self.find_clusters(np.concatenate(together), key[0], key[1] != "kmeans", rng)
            partitions += self.from_clusters(generator, numbers, *found[key])
        return partitions
