"""Models as files that run without fuzzydsl."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from fuzzydsl.errors import FuzzyError, listing

if TYPE_CHECKING:
    from fuzzydsl.model.model import Model

# The module for each kind of file. It is imported late, since each needs torch and one needs an extra.
FORMATS = {".py": "python", ".pt2": "program", ".onnx": "onnx"}


def load_exporter(suffix: str) -> Callable[[Model], bytes]:
    """The function that gives the content of a file with that suffix. Raises if a package that it needs is absent."""
    if suffix not in FORMATS:
        raise FuzzyError(f"a model is exported as {listing(FORMATS)}, not as '{suffix}'")
    exporter: Callable[[Model], bytes] = import_module(f"{__name__}.{FORMATS[suffix]}").content_of
    return exporter
