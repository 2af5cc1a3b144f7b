"""Finds formulas whose result an xlsx file does not store. calamine reports such a cell as empty."""

import io
import re
from posixpath import normpath
from xml.etree import ElementTree
from zipfile import ZipFile

_WORKBOOK_PATH = "xl/workbook.xml"
_FORMULA_TAG = re.compile(rb"[<:]f[\s>/]")


def find_uncalculated_cell(content: bytes, sheet_index: int) -> str | None:
    """Returns the reference of the first such cell in the sheet, such as B2. Formats other than xlsx give None."""
    if not content.startswith(b"PK"):
        return None
    with ZipFile(io.BytesIO(content)) as archive:
        if _WORKBOOK_PATH not in archive.namelist():
            return None
        workbook = ElementTree.fromstring(archive.read(_WORKBOOK_PATH))
        sheet_xml = archive.read(_get_sheet_path(archive, workbook, sheet_index))
    if not _FORMULA_TAG.search(sheet_xml):
        return None
    # XlsxWriter stores 0 as the result of every formula, and asks for a recalculation when the file is opened.
    may_have_placeholders = any(node.get("fullCalcOnLoad") in ("1", "true") for node in workbook.iterfind("{*}calcPr"))
    first_reference = None
    for _, element in ElementTree.iterparse(io.BytesIO(sheet_xml)):
        if element.tag.rpartition("}")[2] != "row":
            continue
        for cell in element.iterfind("{*}c[{*}f]"):
            reference, value = cell.get("r", "with no reference"), cell.findtext("{*}v")
            # A formula can result in the empty string.
            if not value and cell.get("t") not in ("str", "inlineStr"):
                return reference
            first_reference = first_reference or reference
            may_have_placeholders &= value == "0"
        element.clear()
    return first_reference if may_have_placeholders else None


def _get_sheet_path(archive: ZipFile, workbook: ElementTree.Element, sheet_index: int) -> str:
    node = workbook.findall("{*}sheets/{*}sheet")[sheet_index]
    relationship_id = next(value for key, value in node.items() if key.endswith("}id"))
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(node.attrib["Target"] for node in relationships if node.get("Id") == relationship_id)
    return normpath(target.removeprefix("/") if target.startswith("/") else f"xl/{target}")
