"""Ridge regression on columns that are products of a rule's weight and a feature, without forming them all."""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.training.threads import one_blas_thread

# Past this many rows and unknowns both, the system is solved by iteration.
_LARGEST_DIRECT = 2500
_LEAST_THREADED = 1000
_ITERATIONS = 60
_ITERATIVE_RIDGE = 0.01
_RIDGES = np.logspace(-8, 4, 37)
_CHUNK_NUMBERS = 2**22


class Piece(NamedTuple):
    """The columns weights[:, r] · features[:, j], for all r and j."""

    weights: Floats
    features: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return self.weights.shape[1], self.features.shape[1]

    def columns(self, rows: slice) -> Floats:
        return (self.weights[rows, :, None] * self.features[rows, None]).reshape(-1, self.shape[0] * self.shape[1])

    def times(self, solution: Floats) -> Floats:
        """Rows × scores, from rules × features × scores."""
        blended = (self.weights @ solution.reshape(len(solution), -1)).reshape(len(self.weights), *solution.shape[1:])
        values: Floats = np.einsum("njc,nj->nc", blended, self.features)
        return values

    def transposed_times(self, residuals: Floats) -> Floats:
        return np.stack([self.weights.T @ (self.features * column[:, None]) for column in residuals.T], axis=2)


def _inverse(eigenvalues: Floats, ridge: float) -> Floats:
    """1 / (eigenvalue + ridge), and 0 in the directions that the data says nothing of."""
    shifted = eigenvalues + ridge
    return np.divide(1, shifted, out=np.zeros_like(shifted), where=shifted > 1e-13 * eigenvalues.max())


def _dual(pieces: list[Piece], targets: Floats, ridge: float | None) -> list[Floats]:
    kernel = sum((piece.weights @ piece.weights.T) * (piece.features @ piece.features.T) for piece in pieces)
    eigenvalues, vectors = np.linalg.eigh(kernel)
    projected, squares = vectors.T @ targets, vectors * vectors

    def left_out_error(candidate: float) -> float:
        inverse = 1 / (eigenvalues.clip(0) + candidate)
        return float(np.square(vectors @ (projected * inverse[:, None]) / (squares @ inverse)[:, None]).sum())

    chosen = min(_RIDGES, key=left_out_error) if ridge is None else ridge
    duals = vectors @ (projected * _inverse(eigenvalues, chosen)[:, None])
    return [piece.transposed_times(duals) for piece in pieces]


def _split(pieces: list[Piece], solution: Floats) -> list[Floats]:
    parts = np.split(solution, np.cumsum([np.prod(piece.shape) for piece in pieces])[:-1])
    return [part.reshape(*piece.shape, -1) for piece, part in zip(pieces, parts, strict=True)]


def _joined(parts: list[Floats]) -> Floats:
    return np.vstack([part.reshape(-1, part.shape[2]) for part in parts])


def _primal(pieces: list[Piece], targets: Floats, ridge: float | None, unknowns: int) -> list[Floats]:
    gram = np.zeros((unknowns, unknowns))
    for start in range(0, len(targets), step := _CHUNK_NUMBERS // unknowns):
        columns = np.hstack([piece.columns(slice(start, start + step)) for piece in pieces])
        gram += columns.T @ columns
    eigenvalues, vectors = np.linalg.eigh(gram)
    projected = vectors.T @ _joined([piece.transposed_times(targets) for piece in pieces])

    def generalised_error(candidate: float) -> float:
        inverse = _inverse(eigenvalues, candidate)
        explained = (np.square(projected).sum(1) * inverse * (2 - eigenvalues * inverse)).sum()
        return float(max(np.square(targets).sum() - explained, 0) / (len(targets) - eigenvalues @ inverse) ** 2)

    chosen = min(_RIDGES, key=generalised_error) if ridge is None else ridge
    return _split(pieces, vectors @ (projected * _inverse(eigenvalues, chosen)[:, None]))


def _iterative(pieces: list[Piece], targets: Floats, ridge: float, unknowns: int) -> list[Floats]:
    from scipy.sparse.linalg import LinearOperator, lsqr

    scores = targets.shape[1]

    def forward(flat: Floats) -> Floats:
        parts = _split(pieces, flat.reshape(unknowns, scores))
        values: Floats = np.sum([piece.times(part) for piece, part in zip(pieces, parts, strict=True)], axis=0)
        return values.ravel()

    def backward(flat: Floats) -> Floats:
        return _joined([piece.transposed_times(flat.reshape(-1, scores)) for piece in pieces]).ravel()

    operator = LinearOperator((targets.size, unknowns * scores), forward, backward, dtype=float)
    solution = lsqr(operator, targets.ravel(), damp=ridge**0.5, iter_lim=_ITERATIONS)[0]
    return _split(pieces, solution.reshape(unknowns, scores))


def solve_ridge(pieces: list[Piece], targets: Floats, ridge: float | None) -> list[Floats]:
    """Rules × features × scores for each piece. With no ridge given, it is the one that cross-validates best."""
    unknowns = sum(piece.shape[0] * piece.shape[1] for piece in pieces)
    if min(len(targets), unknowns) > _LARGEST_DIRECT:
        return _iterative(pieces, targets, _ITERATIVE_RIDGE if ridge is None else ridge, unknowns)
    with one_blas_thread() if min(len(targets), unknowns) < _LEAST_THREADED else nullcontext():
        return _dual(pieces, targets, ridge) if len(targets) <= unknowns else _primal(pieces, targets, ridge, unknowns)
