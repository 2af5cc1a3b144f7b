"""The sheets of Excel and OpenDocument files."""

import csv
import io
import zipfile
from datetime import timedelta
from itertools import chain
from typing import Any
from xml.etree.ElementTree import ParseError

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fuzzydsl.data.cells import format_cell
from fuzzydsl.data.formulas import find_uncalculated_cell
from fuzzydsl.data.layout import detect_decimal_mark
from fuzzydsl.data.spelling import AMBIGUOUS_NUMBER, UNKNOWN_DECIMAL
from fuzzydsl.errors import DataError, listing, suggestion


def convert_sheet_to_csv(content: bytes, origin: str, sheet: str | None, decimal: str | None) -> tuple[bytes, str]:
    """Returns one sheet as text delimited by semicolons, and its decimal mark.

    Titles, padding and empty rows then follow the rules of text files.
    """
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet = _select_sheet(workbook, origin, sheet)
        rows = _read_rows(workbook, sheet)
        cell = find_uncalculated_cell(content, workbook.sheet_names.index(sheet))
    except (CalamineError, zipfile.BadZipFile, KeyError, ParseError) as error:
        raise DataError(
            f"cannot read {origin} as a spreadsheet ({error}); if it is a zip archive, unpack it"
        ) from error
    if cell:
        raise DataError(
            f"cell {cell} of sheet '{sheet}' in {origin} has a formula with no stored value; "
            "recalculate the workbook in a spreadsheet program and save it"
        )
    decimal = decimal or _detect_text_decimal_mark(rows)
    text = io.StringIO()
    csv.writer(text, delimiter=";", lineterminator="\n").writerows(
        [_format_value(value, decimal) for value in row] if row != [""] else [] for row in rows
    )
    return text.getvalue().encode(), decimal


def _select_sheet(workbook: CalamineWorkbook, origin: str, sheet: str | None) -> str:
    if sheet is not None:
        if sheet not in workbook.sheet_names:
            raise DataError(f"{origin} has no sheet '{sheet}' for --sheet; {suggestion(sheet, workbook.sheet_names)}")
        return sheet
    worksheets = [metadata for metadata in workbook.sheets_metadata if metadata.typ == SheetTypeEnum.WorkSheet]
    if len(worksheets) == 1:
        return worksheets[0].name
    filled = [each for each in worksheets if workbook.get_sheet_by_name(each.name, load_merged_cells=False).height]
    names = [each.name for each in filled if each.visible == SheetVisibleEnum.Visible]
    if not filled:
        raise DataError(f"{origin} is empty")
    if len(names) != 1:
        names = names or [each.name for each in filled]
        raise DataError(f"{origin} has the sheets {listing(map(repr, names))}; choose one with --sheet")
    return names[0]


def _read_rows(workbook: CalamineWorkbook, name: str) -> list[list[Any]]:
    """A cell that is merged over several rows has its value in each of them that holds other data."""
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merged_ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged_ranges = workbook.get_sheet_by_name(name, load_merged_cells=False), []
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (first_row, column), (last_row, _) in merged_ranges:
        for row in rows[first_row + 1 : last_row + 1]:
            if column < len(row) and row.count("") < len(row):
                row[column] = rows[first_row][column]
    return rows


def _detect_text_decimal_mark(rows: list[list[Any]]) -> str:
    """Numeric cells have no decimal mark, so only text can settle what the text 1.250 means."""
    texts = {value.strip() for value in chain.from_iterable(rows) if isinstance(value, str)}
    mark = detect_decimal_mark(texts)
    if any(map(AMBIGUOUS_NUMBER.fullmatch, texts)):
        return mark or UNKNOWN_DECIMAL
    # Beside numeric cells with fractions, the text 1,2 is more likely a list than a number.
    has_fractions = any(isinstance(value, float) and not value.is_integer() for value in chain.from_iterable(rows))
    return "," if mark == "," and not has_fractions else "."


def _format_value(value: Any, decimal: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, CellError):
        return value.value
    text = format_cell(value)
    if not isinstance(value, float | timedelta):
        return text
    # A fourth decimal keeps a numeric cell from being as ambiguous as text.
    if decimal == UNKNOWN_DECIMAL and AMBIGUOUS_NUMBER.fullmatch(text):
        return text + "0"
    return text.replace(".", ",") if decimal == "," else text
