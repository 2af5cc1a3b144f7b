"""Some data rows of delimited text, parsed by pandas."""

import io
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from fuzzydsl.arrays import Flags, Floats
from fuzzydsl.data.column import Column
from fuzzydsl.data.layout import SPACES
from fuzzydsl.data.shelf import Shelf
from fuzzydsl.data.spelling import EMPTY_AMONG_NUMBERS, EMPTY_IN_FILES, UNKNOWN_DECIMAL

# This is looser than `AMBIGUOUS_NUMBER`, and starts with a literal so that the search is fast.
_THREE_DECIMALS = re.compile(rb"\.\d{3}(?!\d)")


class Body:
    """The rows are kept as bytes, and a column of numbers is read again if its spelling is wanted."""

    def __init__(self, text: bytes, delimiter: str, decimal: str | None, width: int) -> None:
        self._fetch: Callable[[], bytes] = lambda: text
        self.delimiter, self.decimal, self.width = delimiter, decimal, width
        self.spelled: dict[int, Column] = {}

    @property
    def text(self) -> bytes:
        return self._fetch()

    def move_to(self, shelf: Shelf) -> None:
        self._fetch = shelf.put(self.text)

    def numbers(self) -> tuple[Floats, Flags]:
        """The block of numbers, and which columns hold something else. Those are put in `spelled`."""
        # Since version 3.1 pandas rounds correctly, with no option.
        frame = self._read(na_values=list(EMPTY_AMONG_NUMBERS), decimal="," if self.decimal == "," else ".")
        is_spelled = np.array([dtype.kind not in "fiu" for dtype in frame.dtypes], dtype=bool)
        if self.decimal == UNKNOWN_DECIMAL and _THREE_DECIMALS.search(self.text):
            float_indices = [index for index, dtype in enumerate(frame.dtypes) if dtype.kind == "f"]
            self._load(float_indices)
            is_spelled[float_indices] = [self.spelled[index].is_word.any() for index in float_indices]
        others = np.flatnonzero(is_spelled).tolist()
        # The spelling is lost wherever pandas made a cell into a number, a truth value or NaN.
        intact = [index for index in others if frame[index].dtype == "str" and not frame[index].hasnans]
        self._keep(frame, intact)
        self._load([index for index in others if index not in self.spelled])
        for index in others:
            frame.isetitem(index, np.full(len(frame), np.nan))
        return frame.to_numpy(np.float64), is_spelled

    def column(self, index: int) -> Column:
        if index not in self.spelled:
            # Each reading scans the whole text, so a wide table must not be read a column at a time.
            many = self.width > 100 and len(self.spelled) >= 10
            self._load([each for each in range(self.width) if each not in self.spelled] if many else [index])
        return self.spelled[index]

    def _load(self, indices: list[int]) -> None:
        if indices:
            self._keep(self._read(dtype=object, na_filter=False, usecols=indices), indices)

    def _keep(self, frame: Any, indices: list[int]) -> None:
        for index in indices:
            codes, distinct = pd.factorize(frame[index])
            spellings = distinct.tolist()
            self.spelled[index] = Column(
                codes, spellings, from_file=True, decimal=self.decimal, has_unquoted_na=self._has_unquoted_na(spellings)
            )

    def _has_unquoted_na(self, spellings: list[str]) -> bool:
        if "NA" not in spellings:
            return False
        word = next((text for text in spellings if text.isalpha() and text not in EMPTY_IN_FILES), None)
        text = self.text
        return word is not None and f'"{word}"'.encode() in text and b'"NA"' not in text

    def _read(self, **options: Any) -> Any:
        text = self.text
        # Skipping spaces slows pandas by a third, and most files have none to skip.
        is_padded = b" " in text and (
            self.delimiter == SPACES or b"\n " in text or f"{self.delimiter} ".encode() in text
        )
        return pd.read_csv(
            io.BytesIO(text),
            sep=r"\s+" if self.delimiter == SPACES else self.delimiter,
            header=None,
            names=range(self.width),
            index_col=False,
            skipinitialspace=is_padded,
            keep_default_na=False,
            # Otherwise pandas cuts the text into parts of its own, and lets the first row of each be too long.
            low_memory=False,
            **options,
        )
