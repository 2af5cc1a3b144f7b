"""One column as it was spelled, and its readings as numbers and as labels."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.data.spelling import (
    EMPTY_AMONG_NUMBERS,
    EMPTY_IN_FILES,
    EMPTY_IN_PYTHON,
    label_key,
    read_number,
    unescape_formula,
)

EMPTY = -1
UNKNOWN = -2

_OTHER_REGION = re.compile(
    r"eu|europe|emea|mea|mena|apac|apj|asia(?:.pacific)?|latam|(?:latin|south).america|africa|oceania|row|intl",
    re.IGNORECASE,
)
_NORTH_AMERICA = re.compile(r"north.america|americas?|amer|nam|noram", re.IGNORECASE)
_TWO_LETTER_CODE = re.compile("[A-Z]{2}|[a-z]{2}")
# In a column of only these initials, letter case has no meaning.
_INITIAL_PAIRS = ({"m", "f"}, {"y", "n"}, {"t", "f"})


class Labels(NamedTuple):
    """A column read as labels."""

    codes: Ints
    """The index into `names` of each row, or -1 for an empty cell."""
    names: tuple[str, ...]
    text: bool
    """Whether Python gave str objects, so that "1" must not come back as an int."""


@dataclass(frozen=True, eq=False)
class Column:
    """The distinct spellings in a column, and which of them each row holds."""

    codes: Ints
    spellings: Sequence[str]
    from_file: bool = False
    text: bool = False
    decimal: str | None = None
    is_categorical: bool = False
    """Whether a frame declares the column as categorical, so that its numbers are labels."""
    has_unquoted_na: bool = False
    """Whether the file quotes this column's words but not NA, which is how R writes a missing value."""

    @staticmethod
    def stacked(parts: Sequence[Column]) -> Column:
        """The rows of the parts, one after another."""
        known: dict[str, int] = {}
        codes = [
            np.array([known.setdefault(spelling, len(known)) for spelling in part.spellings], np.intp)[part.codes]
            for part in parts
        ]
        has_unquoted_na = any(part.has_unquoted_na for part in parts)
        return replace(parts[0], codes=np.concatenate(codes), spellings=list(known), has_unquoted_na=has_unquoted_na)

    def take(self, rows: Ints) -> Column:
        present, codes = np.unique(self.codes[rows], return_inverse=True)
        return replace(self, codes=codes, spellings=[self.spellings[code] for code in present.tolist()])

    def cells(self) -> list[str]:
        return [self.spellings[code] for code in self.codes.tolist()]

    @cached_property
    def unpadded(self) -> list[str]:
        texts = [spelling.strip().strip("\ufeff\u200b") for spelling in self.spellings]
        return list(map(unescape_formula, texts)) if self.from_file else texts

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.spellings))

    @cached_property
    def _readings(self) -> list[float | None]:
        return [read_number(text, self.decimal) for text in self.unpadded]

    @cached_property
    def is_word(self) -> Flags:
        """For each spelling, whether it is neither a number nor empty."""
        return np.array([reading is None for reading in self._readings], dtype=bool)

    @cached_property
    def values(self) -> Floats:
        """The number that each spelling stands for, or NaN."""
        return np.array(self._readings, dtype=np.float64)

    def numbers(self) -> Floats | None:
        """The number in each row, or None if the column holds words other than truth values alone."""
        if not self.is_word.any():
            return self.values[self.codes]
        truth = {"true": 1.0, "false": 0.0}
        values = [math.nan if text in EMPTY_AMONG_NUMBERS else truth.get(text.lower()) for text in self.unpadded]
        return None if None in values else np.array(values, dtype=np.float64)[self.codes]

    def labels(self) -> Labels:
        empty = EMPTY_IN_FILES if self.from_file else EMPTY_IN_PYTHON
        numeric = not self.is_word.any()
        if numeric and self.from_file:
            empty = EMPTY_AMONG_NUMBERS
        elif self.from_file and not self.has_unquoted_na:
            empty -= _find_na_codes(self.unpadded)
        counts: dict[str, int] = defaultdict(int)
        for text, count in zip(self.unpadded, self.counts.tolist(), strict=True):
            if text not in empty:
                counts[text] += count
        label_of = _merged(counts, self.decimal) if self.from_file else {text: text for text in counts}
        names = sorted(set(label_of.values()))
        if numeric and EMPTY_AMONG_NUMBERS.isdisjoint(names):
            names.sort(key=lambda name: read_number(name, self.decimal) or 0.0)
        index = {name: code for code, name in enumerate(names)}
        codes = [index[label_of[text]] if text in label_of else EMPTY for text in self.unpadded]
        return Labels(np.array(codes, dtype=np.intp)[self.codes], tuple(names), self.text)

    def match(self, known: Sequence[str], unseen: int | None = None) -> Ints:
        """The result of `match_labels` for each row."""
        return match_labels(self.unpadded, known, unseen, self.decimal)[self.codes]


def match_labels(
    texts: Sequence[str], known: Sequence[str], unseen: int | None = None, decimal: str | None = None
) -> Ints:
    """For each unpadded text its index into `known`, `EMPTY`, or `UNKNOWN`.

    `unseen` is the index that the caller reads unknown labels as. With it, words such as "None" are unknown labels
    rather than empty cells, unless the other known labels are all numbers.
    """
    exact = {name: code for code, name in enumerate(known)}
    # NA is an empty cell even where sodium, Na, is a label.
    codes = [exact.get(text, EMPTY if text in EMPTY_IN_FILES else UNKNOWN) for text in texts]
    if UNKNOWN in codes:
        loose: dict[str | Decimal, int] = {}
        for code, name in enumerate(known):
            key = label_key(name)
            loose[key] = UNKNOWN if key in loose else code
        are_numbers = {isinstance(key, Decimal) for key, code in loose.items() if code != unseen} == {True}
        empty = EMPTY_AMONG_NUMBERS if unseen is None or are_numbers else ()
        codes = [
            loose.get(label_key(text, decimal), EMPTY if text in empty else UNKNOWN) if code == UNKNOWN else code
            for text, code in zip(texts, codes, strict=True)
        ]
    return np.array(codes, dtype=np.intp)


def _find_na_codes(texts: list[str]) -> set[str]:
    """Returns the spellings of NA that are labels in `texts`: North America, or a code such as Namibia's."""
    if "NA" not in texts and "na" not in texts:
        return set()
    labels = set(texts) - EMPTY_IN_FILES
    if len(labels) > 1 and all(map(_TWO_LETTER_CODE.fullmatch, labels)):
        return {"NA" if label.isupper() else "na" for label in labels}
    is_region = any(map(_OTHER_REGION.fullmatch, labels)) and not any(map(_NORTH_AMERICA.fullmatch, labels))
    return {"NA"} if is_region else set()


def _merged(counts: dict[str, int], decimal: str | None) -> dict[str, str]:
    """The label of each spelling: the commonest spelling that means the same."""
    groups: dict[str | Decimal, list[str]] = defaultdict(list)
    for text in counts:
        groups[label_key(text, decimal)].append(text)
    label_of, has_initials = {}, groups.keys() in _INITIAL_PAIRS
    for key, group in groups.items():
        commonest = min(group, key=lambda text: (-counts[text], text))
        same = len(group) == 1 or has_initials or _surely_one_label(key, group)
        label_of.update({text: commonest if same else text for text in group})
    return label_of


def _surely_one_label(key: str | Decimal, group: list[str]) -> bool:
    """True of 1 and 1.0, or Yes and YES; not of 7 and 007, 1.1 and 1.10, a and A, or AaBb and AABB."""
    if isinstance(key, Decimal):
        return key == key.to_integral_value() and not any(re.match(r"[+-]?0\d", text) for text in group)
    if len({normalize("NFC", text) for text in group}) == 1:
        return True
    is_word = sum(map(str.isalpha, key)) > 2 or key in ("no", "ok", "ja", "si", "sí", "on", "up")
    parts = [part for text in group for part in re.split(r"[\W_]+", text)]
    return is_word and all(part in (part.lower(), part.upper(), part.capitalize()) for part in parts)
