"""Workbooks out: for people, with a frozen header, names beside ids, and text kept as text."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from convpgds.errors import UserError
from convpgds.io.tables.excel import continued, in_pieces, unescaped
from convpgds.io.tables.sheets import MAX_SHEET_ROWS

if TYPE_CHECKING:
    from pandas import DataFrame, Series

MAX_SHEET_COLUMNS, MAX_CELLS = 16_384, 50_000_000  # the first is Excel's own

_NARROWEST, _WIDEST, _ROWS_MEASURED = 8, 70, 200
# What XML cannot hold, or would change, and what would pass for the code of such a character.
_CODED = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
# Excel shows a whole number of 12 digits as 1.23457E+11.
_PLAIN_NUMBER = re.compile(r"0|-?([1-9][0-9]{0,10}|([1-9][0-9]*|0(?!\.0000))\.[0-9]*[1-9])")
_RUNS_ONCE_EDITED = re.compile(r"\s*[=+\-@＝＋－＠]")


@dataclass(frozen=True)
class Look:
    """What a workbook can show of a table and other files cannot. Each goes by a column's name."""

    title: str = "table"
    percent: Collection[str] = ()  # shares of 1, shown as percentages
    numeric: Collection[str] = ()  # text that becomes numbers, as `id` does, if it reads back
    hidden: Collection[str] = ()
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of a drop-down list
    headings: Mapping[str, str] = field(default_factory=dict)  # in place of the name


Sheet = tuple[Iterable["DataFrame"], Look]


def as_input(name: str) -> str:
    """The name of a user's column, where one of ours has its own."""
    return f"input_{name}"


def save_sheets(path: Path, sheets: Sequence[Sheet]) -> None:
    from openpyxl import Workbook

    tables = [(_gathered(frames), look) for frames, look in sheets]
    book = Workbook(write_only=True)
    book.properties.creator = "convpgds"
    places = [book.create_sheet(look.title) for _, look in tables]
    for sheet, (table, look) in zip(places, tables, strict=True):
        for name in table.columns.intersection(["id", *look.numeric, *map(as_input, look.numeric)]):
            table[name] = _as_numbers(table[name])
        _fill(sheet, _with_continuations(_names_beside_ids(table)), look)
    book.save(path)


def _gathered(frames: Iterable["DataFrame"]) -> "DataFrame":
    import pandas as pd

    parts, n_rows = [], 1
    for frame in frames:
        parts.append(frame.rename(columns=str))
        n_rows, n_columns = n_rows + len(frame), frame.shape[1]
        if (
            n_rows > MAX_SHEET_ROWS
            or n_columns > MAX_SHEET_COLUMNS
            or n_rows * n_columns > MAX_CELLS
        ):
            raise UserError(
                f"A sheet holds at most {MAX_SHEET_ROWS:,} rows, {MAX_SHEET_COLUMNS:,} columns and "
                f"{MAX_CELLS:,} cells, and this table has more. Write .csv or .parquet."
            )
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _as_numbers(cells: "Series") -> "Series":
    plain = all(
        isinstance(cell, str) and len(cell) < 16 and _PLAIN_NUMBER.fullmatch(cell)
        for cell in cells.dropna()
    )
    return cells.astype("string").astype("Float64") if plain else cells


def _names_beside_ids(table: "DataFrame") -> "DataFrame":
    names = {f"{column}_name": column for column in table if f"{column}_name" in table}
    place = table.columns.get_loc
    return table[sorted(table, key=lambda own: (place(names.get(own, own)), own in names))]


def _with_continuations(table: "DataFrame") -> "DataFrame":
    """A text that is too long for a cell goes on in last columns, which reading joins again."""
    whole = table.copy(deep=False)
    for name, cells in table.items():
        if cells.dtype.kind not in "biufM":
            cut = [in_pieces(cell) if isinstance(cell, str) else [cell] for cell in cells]
            if (n_pieces := max(map(len, cut), default=1)) > 1:
                for k in range(n_pieces):
                    heading = continued(name, k + 1) if k else name
                    whole[heading] = [own[k] if k < len(own) else None for own in cut]
    return whole


def _fill(sheet: Any, table: "DataFrame", look: Look) -> None:
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    headings = [look.headings.get(name, name) for name in table]
    for place, (name, heading) in enumerate(zip(table, headings, strict=True), 1):
        column = sheet.column_dimensions[letter := get_column_letter(place)]
        column.width, column.hidden = _width(heading, table[name]), name in look.hidden
        if look.choices.get(name):
            _offer(sheet, f"{letter}2:{letter}{len(table) + 2}", name, look.choices[name])
    if headings:
        sheet.freeze_panes, sheet.auto_filter.ref = "A2", f"A1:{letter}{len(table) + 1}"
    header = [_text(sheet, heading) for heading in headings]
    for cell in header:
        cell.font = Font(bold=True)
    sheet.append(header)
    # A cell to fill in is text already, or Excel would make a date of 3-1, and 7 of 007.
    forms = ["0.0%" if c in look.percent else "@" if c in look.choices else None for c in table]
    for row in table.astype(object).where(table.notna(), None).itertuples(index=False, name=None):
        sheet.append([_cell(sheet, *each) for each in zip(row, forms, strict=True)])


def _offer(sheet: Any, cells: str, name: str, choices: Sequence[str]) -> None:
    """From a hidden sheet, since a list in the rule itself ends at 255 characters."""
    from openpyxl.worksheet.datavalidation import DataValidation

    listed = sheet.parent.create_sheet(f"{name} choices")
    listed.sheet_state = "hidden"
    for choice in [listed.title, *choices]:
        listed.append([_cell(listed, choice, "@")])
    source = f"'{listed.title}'!$A$2:$A${len(choices) + 1}"
    rule = DataValidation("list", source, allow_blank=True, showErrorMessage=False, sqref=cells)
    sheet.data_validations.append(rule)


def _width(heading: str, cells: "Series") -> float:
    shown = () if cells.dtype.kind == "f" else cells.head(_ROWS_MEASURED).dropna()
    longest = max((len(str(cell)) for cell in shown), default=0)
    return min(max(_NARROWEST, len(heading) + 4, longest + 2), _WIDEST)


def _cell(sheet: Any, value: Any, form: str | None) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if isinstance(value, float) and not math.isfinite(value):
        value = None
    if value is None or isinstance(value, int | float) or value == "":
        value = None if value == "" else value
        if form is None:
            return value
        cell = WriteOnlyCell(sheet, value)
    else:
        cell = _text(sheet, str(value))
    if form:
        cell.number_format = form
    return cell


def _text(sheet: Any, text: str) -> Any:
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet)
    if _RUNS_ONCE_EDITED.match(text):
        cell.quotePrefix = True
    text = f"'{text}" if unescaped(text) != text else text  # reading takes one off
    coded = _CODED.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    # The setter of `value` would make a formula of =1, an error of #N/A, and cut a coded text.
    cell._value, cell.data_type = coded.encode("utf-8", "replace").decode(), "s"
    return cell
