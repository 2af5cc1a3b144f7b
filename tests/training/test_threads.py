import subprocess
import sys

import pytest
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

from fuzzydsl.training.threads import one_blas_thread


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.skipif(not blas_threads(), reason="needs a BLAS whose threads can be set")
def test_overlapping_limits_leave_the_users_threads_as_they_were():
    with threadpool_limits(2, "blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}


def test_a_recipe_that_only_descends_does_not_import_scipy():
    script = "import fuzzydsl, sys; fuzzydsl.train('htsk', [[1], [2], [4]], [0, 1, 1]); print('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"
