import numpy as np
import pandas as pd
import pytest

from fuzzydsl.data.extremes import column_ends


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(0, 3), (5, 0), (1, 1), (341, 3), (342, 3), (1500, 7), (3, 2000)])
def test_the_ends_pass_over_empty_cells(shape, order):
    rng = np.random.default_rng(0)
    values = np.array(np.where(rng.random(shape) < 0.3, np.nan, rng.normal(size=shape)), order=order)
    values[-1:, 1:2], values[:, 2:3] = 99, np.nan
    np.testing.assert_array_equal(column_ends(values), [pd.DataFrame(values).min(), pd.DataFrame(values).max()])
