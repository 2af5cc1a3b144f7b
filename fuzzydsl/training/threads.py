"""Keeps NumPy's and SciPy's BLAS to one thread, for steps that make many small products.

Each of them and torch has its own pool of threads, which spin between calls and take the cores from the others.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _controller(has_scipy: bool) -> Any:
    """It takes milliseconds to find the libraries, and finds only those that are loaded."""
    return ThreadpoolController()


class _SharedLimit:
    """The limit is the whole process's, so of several threads the first sets it and the last lifts it."""

    def __init__(self) -> None:
        self._lock, self._holders, self._limits = threading.Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limits.enter_context(_controller("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limits.close()


one_blas_thread = _SharedLimit()
