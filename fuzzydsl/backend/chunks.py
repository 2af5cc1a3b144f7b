"""Runs a program of constants over rows, in cache-sized chunks whose calls are replayed.

How a chunk is computed depends on its size alone, so the same rows give the same bits whatever came before them.
"""

import threading
from collections.abc import Callable

import numpy as np
import torch

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.program import Program
from fuzzydsl.backend.replay import record

type Leaves = list[torch.Tensor | None]

# A chunk's widest array has about this many numbers: small enough for the cache, large enough to pay for the calls.
_CHUNK_NUMBERS = 2**18
_LEAST_CHUNK_ROWS = 256
_MOST_CHUNK_NUMBERS = 2**20
# In all of a chunk's arrays, which a model of many outputs has many of.
_MOST_NUMBERS_IN_ALL = 2**22
# Up to this many, the calls cost more than the arithmetic.
_SMALL_CHUNK_NUMBERS = 2**14
# Larger chunks of one size are replayed once they have come this often, and this many sizes are remembered.
_USES_BEFORE_RECORDING = 2
_SIZES_KEPT = 4


class _Chunk:
    """Runs a program on one number of rows, which are copied in so that their layout cannot change a bit."""

    # Tensors that were made in a caller's inference mode could not be written to after it.
    @torch.inference_mode(False)
    def __init__(self, program: Program, leaves: Leaves, shape: tuple[int, int], is_small: bool) -> None:
        self._tensor = torch.zeros(shape, dtype=torch.float64, device="cpu")
        self._rows, self._program = self._tensor.numpy(), program
        self._leaves = [self._tensor.T if leaf is None else leaf for leaf in leaves]
        self._uses = 0
        self._replay: Callable[[], None] | None = None
        if is_small:
            self._record(same_bits=False)

    @torch.inference_mode(False)
    def _record(self, same_bits: bool) -> None:
        results, self._replay = record(lambda: self._program(self._leaves), [self._tensor], same_bits)
        self._results: list[Floats] = [result.numpy() for result in results]

    @np.errstate(all="ignore")
    def __call__(self, rows: Floats) -> list[Floats]:
        """The results, with rows last and perhaps some to spare. The next call may overwrite them."""
        self._rows[: len(rows)] = rows
        self._uses += 1
        if self._replay:
            self._replay()
        elif self._uses > _USES_BEFORE_RECORDING and len(rows):
            self._record(same_bits=True)
        else:
            self._results = [result.numpy() for result in self._program(self._leaves)]
        return self._results


def _padded(count: int) -> int:
    """The next of four sizes in each doubling, so that few recordings serve batches of any size."""
    step = 1 << max(count.bit_length() - 3, 0)
    return -(-count // step) * step


class Chunked(threading.local):
    """Some results of a graph. Each thread has its own chunks."""

    def __init__(self, program: Program, leaves: Leaves, by_row: bool) -> None:
        self._program, self._leaves, self._by_row = program, leaves, by_row
        widest = program.widest_row
        size = max(_CHUNK_NUMBERS // widest, min(_LEAST_CHUNK_ROWS, _MOST_CHUNK_NUMBERS // widest), 1)
        size = max(min(size, _MOST_NUMBERS_IN_ALL // program.whole_row), 1)
        # Torch's loops are quickest over a multiple of 32 rows.
        self._size = size - size % 32 or size
        self._most_small = _SMALL_CHUNK_NUMBERS // widest
        self._small: dict[int, _Chunk] = {}
        self._large: dict[int, _Chunk] = {}

    def _run(self, rows: Floats) -> list[Floats]:
        count, width = rows.shape
        if 0 < count <= self._most_small:
            if (chunk := self._small.get(size := _padded(count))) is None:
                chunk = self._small[size] = _Chunk(self._program, self._leaves, (size, width), is_small=True)
            return [result[:, :count] for result in chunk(rows)] if self._by_row and count < size else chunk(rows)
        chunk = self._large.pop(count, None) or _Chunk(self._program, self._leaves, (count, width), is_small=False)
        self._large[count] = chunk
        if len(self._large) > _SIZES_KEPT:
            del self._large[next(iter(self._large))]
        return chunk(rows)

    def __call__(self, rows: Floats) -> list[Floats]:
        size = self._size
        first = self._run(rows[:size])
        if len(rows) <= size or not self._by_row:
            return [result.copy().T for result in first]
        results = [np.empty((len(result), len(rows)), result.dtype) for result in first]
        for start in range(0, len(rows), size):
            chunk_results = self._run(rows[start : start + size]) if start else first
            for result, chunk_result in zip(results, chunk_results, strict=True):
                result[:, start : start + size] = chunk_result
        return [result.T for result in results]
