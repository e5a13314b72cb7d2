"""What a stream of a sheet's values does not tell: merges, unsaved formulas and times of day."""

from collections import defaultdict
from typing import IO, Any, NamedTuple
from zipfile import ZipFile


class Survey(NamedTuple):
    """Rows count from 1, and the places of columns from 0."""

    merged: dict[int, dict[int, int]]  # by first row and place: the last row
    unsaved: dict[int, list[int]]  # by row: the places of formulas with no saved value
    timed: set[int]  # places with a number that, as a date, is not at midnight


def awaits_calculation(archive: ZipFile) -> bool:
    """Whether the program that wrote the workbook left its formulas for Excel to work out."""
    from openpyxl.xml.functions import fromstring

    books = (archive.read(name) for name in archive.namelist() if name == "xl/workbook.xml")
    marks = (part.get("fullCalcOnLoad") for book in books for part in fromstring(book))
    return any(mark in ("1", "true") for mark in marks)


def survey_sheet(xml: IO[bytes], uncalculated: bool) -> Survey:
    """In an `uncalculated` workbook, 0 stands in for a formula's value, as XlsxWriter has it."""
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
    from openpyxl.xml.constants import SHEET_MAIN_NS
    from openpyxl.xml.functions import iterparse

    row_tag, merge_tag, formula_tag, value_tag = (
        f"{{{SHEET_MAIN_NS}}}{name}" for name in ("row", "mergeCell", "f", "v")
    )

    def is_unsaved(cell: Any, value: str | None) -> bool:
        if cell.find(formula_tag) is None or cell.get("t") == "inlineStr":
            return False
        if not value:  # a formula may give the empty text
            return value is None or cell.get("t") != "str" or uncalculated
        return uncalculated and value == "0" and cell.get("t", "n") == "n"

    survey, row = Survey(defaultdict(dict), defaultdict(list), set()), 0
    for _, element in iterparse(xml):
        if element.tag == merge_tag:
            column, first, _, last = range_boundaries(element.get("ref"))
            survey.merged[first][column - 1] = last
        elif element.tag == row_tag:
            row, place = int(float(element.get("r", row + 1))), -1
            for cell in element:
                place = coordinate_to_tuple(name)[1] - 1 if (name := cell.get("r")) else place + 1
                value = cell.findtext(value_tag)
                if is_unsaved(cell, value):
                    survey.unsaved[row].append(place)
                elif value and _has_time(value, cell.get("t", "n")):
                    survey.timed.add(place)
            element.clear()
    return survey


def _has_time(value: str, kind: str) -> bool:
    if kind == "d":
        return bool(value.partition("T")[2].strip("0:.Z"))
    return kind == "n" and not float(value).is_integer()
