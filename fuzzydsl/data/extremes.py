"""The ends of each column."""

import numpy as np

from fuzzydsl.arrays import Floats

# NumPy reduces down the rows one row at a time, so short rows are first laid side by side up to this length.
_ROW_NUMBERS = 1024


def column_ends(values: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest values that are not NaN. Both are NaN for a column with none."""
    count, width = values.shape
    together = _ROW_NUMBERS // max(width, 1)
    lows = highs = values
    if width and 1 < together <= count and values.flags.c_contiguous:
        long, rest = values[: count - count % together].reshape(-1, together * width), values[-together:]
        lows, highs = (np.vstack([end.reduce(long).reshape(-1, width), rest]) for end in (np.fmin, np.fmax))
    return np.fmin.reduce(lows, initial=np.nan), np.fmax.reduce(highs, initial=np.nan)
