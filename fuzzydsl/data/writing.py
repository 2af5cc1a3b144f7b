"""Columns to CSV text that is safe to open in a spreadsheet."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzydsl.data.spelling import FORMULA_SIGN, is_plain_number

_FORMULA = re.compile(rf"[\t\r]|\s*{FORMULA_SIGN}.", re.DOTALL)
_SIGNED_DIGITS = re.compile(r"[-+][\d.,]+")
# Some spreadsheets cut at semicolons and tabs, which would let a formula begin inside a cell.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_MAY_NEED_CARE = re.compile(f"{FORMULA_SIGN}|{_NEEDS_QUOTES.pattern}")


def csv_text(columns: Sequence[tuple[str, Sequence[object] | NDArray[Any]]], header: bool = True) -> str:
    """A header and one line for each row. Floats read back to the same bits; NaN and None are empty."""
    cells = [[_text_cell(name)] * header + _cells(values) for name, values in columns]
    # A blank line is not a row, so a lone empty cell is written in quotes.
    lines = [cell or '""' for cell in cells[0]] if len(cells) == 1 else map(",".join, zip(*cells, strict=True))
    return "\n".join([*lines, ""])


def _cells(values: Sequence[object] | NDArray[Any]) -> list[str]:
    items: list[Any] = values.tolist() if isinstance(values, np.ndarray) else list(values)
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiub":
        cells = list(map(repr, items))
        for row in np.flatnonzero(values != values).tolist():
            cells[row] = ""
        return cells
    if set(map(type, items)) != {str}:
        return list(map(_value_cell, items))
    distinct = set(items)
    # One search clears most columns, even of identifiers that are all different.
    if not _MAY_NEED_CARE.search("".join(distinct)):
        return items
    texts = {text: _text_cell(text) for text in distinct}
    return [texts[item] for item in items]


def _value_cell(value: object) -> str:
    if isinstance(value, float | np.floating):
        return "" if value != value else repr(float(value))
    return "" if value is None else _text_cell(str(value))


def _text_cell(text: str) -> str:
    if _FORMULA.match(text) and not (is_plain_number(text) or _SIGNED_DIGITS.fullmatch(text)):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
