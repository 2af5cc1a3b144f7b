"""Plots, as matplotlib figures. They use no pyplot, so they need no display and leave no global state."""

from fuzzydsl.errors import FuzzyError

try:
    import matplotlib  # noqa: F401
except ImportError as fault:
    raise FuzzyError("plots and reports need matplotlib: pip install '.[plots]' in a clone") from fault
