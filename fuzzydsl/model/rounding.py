"""Rounding to short decimals."""

import numpy as np
from numpy.typing import ArrayLike

from fuzzydsl.arrays import Floats

# By decimal place from −_PLACES up. Powers of ten above 1 are exact, so a result is the float nearest to the decimal.
_PLACES = 309
_FACTORS = np.concatenate([np.ones(_PLACES), 10.0 ** np.arange(_PLACES), [np.nan]])
_DIVISORS = _FACTORS[::-1].copy()


@np.errstate(all="ignore")
def rounded(values: ArrayLike, reference: ArrayLike, digits: int) -> Floats:
    """`values`, to the decimal place of the `digits`-th significant digit of `reference`."""
    exponents = np.floor(np.log10(np.abs(np.asarray(reference, float))))
    magnitudes = np.fmax(np.fmin(exponents, 2 * _PLACES), -2 * _PLACES)
    places = _PLACES + digits - 1 - magnitudes.astype(np.intp)
    factors, divisors = _FACTORS.take(places, mode="clip"), _DIVISORS.take(places, mode="clip")
    whole = np.rint(np.multiply(values, factors) / divisors)
    result = whole * divisors / factors
    decimals: Floats = np.where(np.isfinite(result) & (np.abs(whole) < 2**52), result, values) + 0.0
    return decimals
