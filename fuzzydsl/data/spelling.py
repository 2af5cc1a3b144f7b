"""What the text of one cell means: a number, an empty cell or a word."""

import math
import re
import unicodedata
from decimal import Decimal

# Python's readers have already turned NA into a missing value, so a string "NA" is meant as a label.
EMPTY_IN_PYTHON = frozenset({"", "?", "nan"})
EMPTY_IN_FILES = EMPTY_IN_PYTHON | {"NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "NAN", "NULL", "null"}
# "None" and "-" are common categories, so they stand for an empty cell only among numbers.
EMPTY_AMONG_NUMBERS = EMPTY_IN_FILES | {
    "None",
    "none",
    "NONE",
    "Null",
    "Na",
    "Nan",
    "N/a",
    "-",
    "–",
    "—",
    ".",
}

# The values that spreadsheets show for a formula that failed. #N/A marks a missing value instead.
SPREADSHEET_ERRORS = frozenset({"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"})

UNKNOWN_DECIMAL = "?"
"""The decimal mark of a file that could have either, so that neither 1.250 nor 1,250 is a number."""
AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")

FORMULA_SIGN = "[-=+@－＝＋＠]"
# A cell that also ends in an apostrophe is quoted, not escaped.
_ESCAPED_FORMULA = re.compile(rf"'\s*({FORMULA_SIGN}.*[^'])", re.DOTALL)

_PLAIN = re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity)", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([, '’])\d{3}(?:\1\d{3})*(?:\.\d*)?", re.ASCII)
_SWAP_MARKS = str.maketrans(".,", ",.")


def is_plain_number(text: str) -> bool:
    return _PLAIN.fullmatch(text) is not None


def read_number(text: str, decimal: str | None = None) -> float | None:
    """The value of unpadded text, NaN for an empty cell, or None for a word.

    Without `decimal`, 1,234 could be either of two numbers, and so is neither. With `UNKNOWN_DECIMAL`, so is 1.234.
    """
    if text in EMPTY_AMONG_NUMBERS:
        return math.nan
    if not text.isascii():
        # Normalising would turn 10² into 102.
        if any(char.isnumeric() and not char.isdecimal() for char in text):
            return None
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if decimal == ",":
        text = text.translate(_SWAP_MARKS)
    elif decimal == UNKNOWN_DECIMAL and AMBIGUOUS_NUMBER.fullmatch(text):
        return None
    if _PLAIN.fullmatch(text):
        return float(text)
    grouped = _GROUPED.fullmatch(text)
    if grouped and (decimal in (".", ",") or grouped[1] != ","):
        return float(text.replace(grouped[1], ""))
    return None


def is_number(text: str) -> bool:
    """Whether unpadded text is a number under either decimal mark."""
    if text in EMPTY_AMONG_NUMBERS:
        return False
    return read_number(text, ".") is not None or read_number(text, ",") is not None


def unescape_formula(text: str) -> str:
    """Removes the apostrophe that CSV output puts before text that a spreadsheet would run, as in '+ve."""
    return escaped[1] if text.startswith("'") and (escaped := _ESCAPED_FORMULA.fullmatch(text)) else text


def folded(text: str) -> str:
    """The text without its padding, letter case, Unicode normal form and formula escape."""
    return " ".join(unicodedata.normalize("NFKC", unescape_formula(text)).casefold().split())


def label_key(text: str, decimal: str | None = None) -> str | Decimal:
    """What the spellings of one label share. Decimal keeps long codes apart that a float would not."""
    key = folded(text)
    number = key.translate(_SWAP_MARKS) if decimal == "," else key
    # Decimal refuses enormous exponents.
    return Decimal(number) if is_plain_number(number) and len(number.partition("e")[2]) < 6 else key
