"""Which kind of thing a column holds, and so whether it can serve as an input."""

import re
from typing import Final, Literal

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.data.column import Column
from fuzzydsl.data.spelling import is_number

type Kind = Literal["number", "category", "over 5,000 categories", "identifier", "text", "date", "constant", "empty"]

MAX_CATEGORY_COUNT = 5000
TOO_MANY_CATEGORIES: Final = "over 5,000 categories"

IDENTIFIER_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|identifier)$|^id[\W_]|^unnamed\W*\d*$|^(?:#|no\.?|nr\.?|index|idx|rownames)$"
    r"|^(?:row|case|record|sample|serial|patient|subject)(?:[\W_]?code)?[\W_]?(?:id|no\.?|number)$)"
    r"|[a-z]I[Dd]$"
)
# Columns of long whole numbers under these names identify a person, however often they repeat.
CONTACT_NAME = re.compile(
    r"(?:^|[\W_])(?:(?:tele|cell)?phone|tel|mobile|fax|msisdn|ssn)(?:[\W_]?(?:number|no\.?|nr\.?))?$", re.IGNORECASE
)
# An e-mail address, a URL, an IP or MAC address, a UUID, an IBAN, or a telephone, card or social security number.
_CONTACT = re.compile(
    r"(?:[^<>@]*<)?[^\s@]+@[^\s@.]+\.[^\s@]*[^\W\d]{2}>?|(?:[a-z]{2,8}://|www\.)\S+"
    r"|[1-9]\d\d?(?:\.\d{1,3}){3}|[\da-f]{1,4}(?::[\da-f]{0,4}){4,7}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
    r"|(?-i:[A-Z]{2}\d\d ?[A-Z\d]{4}(?: ?\d){7,}[A-Z\d ]{0,9})"
    r"|(?=(?:\D{0,3}\d){8})(?:\+\d[\d ()./-]+|\(\d{2,5}\) ?\d[\d .-]+|0\d{1,4}[ /]\d[\d -]+"
    r"|\d{1,5}(?:[ .-]\d{2,4}){1,2}[ .-]\d{4})(?: ?(?:x|ext\.?) ?\d+)?",
    re.IGNORECASE,
)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}|(?:19|20)\d\d-(?:0\d|1[012])"
    rf"|(?:\d\d?\.?[ -])?{_MONTH}[ -](?:\d\d?,? )?(?:\d\d){{1,2}}"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m|z|utc|[+-]\d\d:?\d\d)?"
_DATE = re.compile(rf"(?:{_DAY})(?:[T ]+{_TIME})?|{_TIME}", re.IGNORECASE)
# Widely used ISO 4217 codes and local abbreviations. Any three letters would also match identifiers such as SKU 123.
_CURRENCY_NAMES = (
    "AED|ARS|AUD|BDT|BGN|BHD|BOB|BRL|BYN|CAD|CHF|CLP|CNY|COP|CRC|CZK|DKK|DOP|DZD|EGP|ETB|EUR|GBP|GEL|GHS|GTQ|HKD|HRK|"
    "HUF|IDR|ILS|INR|IQD|IRR|ISK|JOD|JPY|KES|KRW|KWD|KZT|LBP|LKR|MAD|MXN|MYR|NGN|NOK|NPR|NZD|OMR|PEN|PHP|PKR|PLN|PYG|"
    "QAR|RMB|RON|RSD|RUB|SAR|SEK|SGD|THB|TND|TRY|TWD|TZS|UAH|UGX|USD|UYU|UZS|VES|VND|XAF|XOF|ZAR|"
    "[Kk]r|S?Fr|Rs|Rp|Ft|KSh|zł|Kč|lei|руб|грн|元|円|S/|RM?(?= )"
)
_CURRENCY = rf"(?:[A-Z]{{0,3}}[$¢-¥֏؋৳฿៛\u20a0-\u20c1﷼＄￠￡￥￦][A-Z]{{0,3}}|(?:{_CURRENCY_NAMES})\.?)"
_DIGITS = r"\d(?:[\d.,'’]*\d)?(?:\s\d{3}(?:[.,]\d+)?)*"
_MONEY = re.compile(rf"[-+−(]?(?:{_CURRENCY}\s*[-−(]?{_DIGITS}(?:[.,]-)?|{_DIGITS}\s*{_CURRENCY})[-)]?")
# A number with a currency, a unit, brackets or a trailing minus.
_AMOUNT = re.compile(rf"[-+−(<>~]?({_CURRENCY}|)\s?-?{_DIGITS}[-)]?\s?([^\d\s.,+)-]\D{{0,7}}|)")


def is_numeric_identifier(values: Floats) -> bool:
    """Whether a column that is named like an identifier holds whole numbers, mostly distinct."""
    return bool((values == np.round(values)).all()) and 2 * len(np.unique(values)) > len(values)


def is_contact_number(values: Floats) -> bool:
    """Whether a column that matches `CONTACT_NAME` holds whole numbers of seven digits or more."""
    return not ((values < 1e6) | (values != np.round(values)) & ~np.isnan(values)).any()


def is_leading_code(block: Floats) -> bool:
    """Whether the first column of a file without names holds long distinct codes, unlike all the rest."""
    first = block[:, 0]
    if len(first) < 20 or not np.median(first) >= 1e5 or len(np.unique(first)) < 0.9 * len(first):
        return False
    largest = np.fmax.reduce(np.abs(block[:, 1:]), axis=None, initial=0.0)
    return bool(0 < 1e4 * largest <= np.median(first)) and is_numeric_identifier(first)


def kind_of_words(name: str, column: Column) -> Kind:
    """The kind of a column of words or declared categories. It is "number" if the words are faults among numbers."""
    labels = column.labels()
    counts = np.bincount(labels.codes[labels.codes >= 0], minlength=len(labels.names))
    filled, distinct, repeated_count = int(counts.sum()), len(labels.names), np.count_nonzero(counts > 1)
    if not distinct:
        return "empty"
    # A sample spread over the labels tells their form as well as a million of them would.
    step = max(1, distinct // 2000)
    texts, counts = labels.names[::step], counts[::step]
    if IDENTIFIER_NAME.search(name) and distinct > max(1, filled / 2):
        return "identifier"
    is_date = np.array([_DATE.fullmatch(text) is not None for text in texts])
    if not column.is_categorical and counts[is_date].sum() > 0.8 * counts.sum():
        return "date"
    is_contact = ~is_date & [_CONTACT.fullmatch(text[:300]) is not None and not is_number(text) for text in texts]
    # Labels count rather than rows, since one placeholder such as "unknown" may fill most of the column.
    if is_contact.mean() > 0.5:
        return "identifier"
    if not column.is_categorical and _holds_numbers(dict(zip(texts, counts.tolist(), strict=True))):
        return "number"
    if distinct == 1:
        return "constant"
    words = sum(len(text.split()) for text in texts) / len(texts)
    if distinct > max(20, filled / 2) or distinct == filled >= 10:
        return "text" if words >= 1.5 else "identifier"
    has_sentences = words >= 5 and distinct > max(3, min(1000, filled / 10))
    if has_sentences and not column.is_categorical:
        return "text"
    # Labels with one row are pooled in training, so they cost nothing.
    return TOO_MANY_CATEGORIES if repeated_count > MAX_CATEGORY_COUNT else "category"


def _holds_numbers(counts: dict[str, int]) -> bool:
    filled = sum(counts.values())
    numbers = {text for text in counts if is_number(text)}
    amounts = {text: found.groups() for text in counts if (found := _AMOUNT.fullmatch(text))}
    # Many different units are the letters of codes, such as the seats 12A and 14C.
    numeric = numbers | amounts.keys() if len(set(amounts.values())) <= 2 else numbers
    numeric = numeric | set(filter(_MONEY.fullmatch, counts))
    few_levels = len(counts) <= 12 and filled >= 4 * len(counts)
    if few_levels and sum(counts[text] for text in counts.keys() - numbers) >= 0.2 * filled:
        return False  # Levels such as 2, 3, 4 and "more", or 10mg and 20mg.
    words = counts.keys() - numeric
    if len(words) > 10 and sum(counts[text] for text in words) >= 0.2 * filled:
        return False  # Codes of which only some are all digits.
    return 2 * sum(counts[text] for text in numeric) >= filled or len(numeric) > max(10, len(words))
