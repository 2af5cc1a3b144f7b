"""Counts and reports the rows on which no rule fires."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fuzzydsl.arrays import Flags
from fuzzydsl.errors import listing
from fuzzydsl.inspect.wording import counted, printable
from fuzzydsl.model.variables import Output


def split_unfired_count(output: Output, row_count: int) -> dict[str, int]:
    """The JSON entries for `row_count` rows on which no rule fires for `output`."""
    default_count = 0 if output.default is None else row_count
    return {"default_used": default_count, "no_prediction": row_count - default_count}


def format_unfired_counts(counts: Mapping[str, Any], has_classes: bool) -> str:
    """How a score treats the rows in `counts`, the entries of `split_unfired_count`. Empty if there are none."""
    if counts["default_used"]:
        return f"no rule fires on {counted(counts['default_used'], 'row')}, where the default is used"
    if counts["no_prediction"]:
        treatment = "counted as wrong" if has_classes else "left out of the scores"
        return f"no rule fires on {counted(counts['no_prediction'], 'row')}, with no prediction and {treatment}"
    return ""


class UnfiredCounter:
    """Counts over batches, separately for the outputs that have a `default` and for those that have none."""

    def __init__(self, outputs: Sequence[Output]) -> None:
        self._names = np.array([printable(output.name) for output in outputs], object)
        self._has_default = np.array([output.default is not None for output in outputs])
        self._was_unfired = np.zeros(len(outputs), bool)
        self._row_count = self._default_count = self._empty_count = 0

    def add(self, unfired: Flags) -> None:
        """`unfired` is rows × outputs."""
        self._row_count += len(unfired)
        self._was_unfired |= unfired.any(0)
        self._default_count += int(unfired[:, self._has_default].any(1).sum())
        self._empty_count += int(unfired[:, ~self._has_default].any(1).sum())

    def format_messages(self) -> Iterator[str]:
        for count, has_default, consequence in (
            (self._default_count, True, "get the default of {}"),
            (self._empty_count, False, "have no prediction for {}; add a rule, or give the output a default"),
        ):
            if count:
                names = listing(self._names[self._was_unfired & (self._has_default == has_default)])
                yield f"no rule fires on {count:,} of {self._row_count:,} rows, so they {consequence.format(names)}"
