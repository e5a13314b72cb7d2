"""Delimited files and spreadsheets: grids of cells with a header somewhere near the top."""

import csv
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from convpgds.errors import UserError
from convpgds.tables.files import open_bytes, open_text, suffix_of
from convpgds.tables.rows import Column, MissingColumnError, Request, Row, as_cell

TOP_ROWS = 50
"""The header is looked for in this many rows."""
MAX_CELL_CHARACTERS = 50_000_000

Line = tuple[int, list[str]]  # a row's number and its cells


def delimited_rows(request: Request, encoding: str) -> Iterator[Row]:
    path = request.path
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    delimiters = ",;\t|" if suffix_of(path) == ".csv" else "\t,;|"
    tops = {mark: _top(path, encoding, mark) for mark in delimiters}
    delimiter = max(tops, key=lambda mark: _fit(request, tops[mark]))
    top = tops[delimiter]
    if any("\0" in cell for _, cells in top[:1] for cell in cells):
        raise UserError(f"{path} is not {encoding} text. Try data.encoding=utf-16-le.")
    start, header, places = _layout(request, top)

    dialect: dict[str, Any] = {"delimiter": delimiter, "strict": True}
    dialect["skipinitialspace"] = any(name.startswith(" ") for name in header[1:])
    if (delimiter == "\t" or len(header) == 1) and not _parses(path, encoding, dialect):
        dialect["quoting"] = csv.QUOTE_NONE  # in such files, quotes are often just text
    lines = _lines(path, encoding, dialect, skip=start)
    if len(header) == 1:  # with one column, a delimiter can only be text
        lines = ((number, [delimiter.join(cells)]) for number, cells in lines)
    yield from _rows(path, _checked(path, lines, len(header), delimiter), header, places, start)


def sheet_rows(request: Request) -> Iterator[Row]:
    """Rows of the first sheet that has the columns. A formula gives its saved value."""
    import openpyxl

    path = request.path
    with open_bytes(path) as file:
        try:
            with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
            tops = [list(islice(_sheet_lines(sheet), TOP_ROWS)) for sheet in sheets]
            best = max(range(len(tops)), key=lambda i: _fit(request, tops[i])[:2])
            start, header, places = _layout(request, tops[best])
            lines = (line for line in _sheet_lines(sheets[best]) if line[0] > start)
            yield from _rows(path, lines, header, places, start)
        except (BadZipFile, KeyError, SyntaxError) as error:
            raise UserError(f"{path} is damaged, encrypted or not an xlsx workbook.") from error


def _lines(path: Path, encoding: str, dialect: dict[str, Any], skip: int = 0) -> Iterator[Line]:
    """Rows that start after line `skip`. A line with nothing on it is not a row."""
    with open_text(path, encoding) as file:
        reader = csv.reader(islice(file, skip, None), **dialect)
        number = skip + 1
        try:
            for cells in reader:
                if cells and cells != ["```"]:  # which ends a table pasted from Markdown
                    yield number, cells
                number = skip + reader.line_num + 1
        except csv.Error as error:
            raise UserError(
                f"{path}, row {number}: a quoted cell does not end properly ({error}). Put the "
                'whole cell in quotes, and write each quote inside it twice: "a ""b"" c".'
            ) from error


def _top(path: Path, encoding: str, delimiter: str) -> list[Line]:
    """The first rows, read leniently from the first megabyte."""
    with open_text(path, encoding) as file:
        reader = csv.reader(file.readlines(1 << 20), delimiter=delimiter)
    with suppress(csv.Error):
        return list(islice(((reader.line_num, cells) for cells in reader if cells), TOP_ROWS))
    raise UserError(f"{path} has a cell of more than {MAX_CELL_CHARACTERS:,} characters.")


def _parses(path: Path, encoding: str, dialect: dict[str, Any]) -> bool:
    with open_text(path, encoding) as file, suppress(csv.Error):
        for _ in csv.reader(file, **dialect):
            pass
        return True
    return False


def _sheet_lines(sheet: Any) -> Iterator[Line]:
    from openpyxl.utils.escape import unescape

    def shown(cell: Any) -> str:
        text = unescape(str(as_cell(cell.value) or ""))
        padded = text.isdigit() and cell.data_type == "n" and set(cell.number_format) == {"0"}
        return text.zfill(len(cell.number_format)) if padded else text

    sheet.reset_dimensions()  # some programs record the wrong size
    with closing(sheet.iter_rows()) as rows:
        for number, cells in enumerate(rows, 1):
            yield number, [shown(cell) for cell in cells]


def _names(cells: Sequence[str]) -> list[str]:
    return [cell.strip().strip('"') for cell in cells]


def _fit(request: Request, top: Sequence[Line]) -> tuple[int, int, float]:
    """How well a reading of the file suits the request: columns named, then rows of one width."""
    named = (0, 0)
    if not _by_position(request):
        named = max((request.n_named(_names(cells)) for _, cells in top), default=named)
    widths = [len(cells) for _, cells in top]
    regular = max((widths.count(width) for width in widths if width > 1), default=0)
    return *named, regular / max(len(top), 1)


def _by_position(request: Request) -> bool:
    return any(isinstance(column, int) for column in request.required)


def _layout(request: Request, top: Sequence[Line]) -> tuple[int, list[str], dict[Column, int]]:
    """The header's last line (0 with no header), its cells, and each wanted column's place."""
    top = [(number, cells) for number, cells in top if any(map(str.strip, cells))]
    widths = [len(cells) for _, cells in top]
    if _by_position(request):
        width = max(widths, key=widths.count, default=0)
        for column in request.required:
            if not isinstance(column, int) or not 1 <= column <= width:
                raise MissingColumnError(
                    f"{request.path} has no column {column!r}. Numbers stand for the columns of "
                    f"a file with no header, here 1 to {width}, and cannot be mixed with names."
                )
        return 0, [""] * width, {column: int(column) - 1 for column in request.required}

    def rank(line: Line) -> tuple[tuple[int, int], bool]:
        filled = sum(bool(cell.strip()) for cell in line[1])
        return request.n_named(_names(line[1])), filled > 1  # a title fills one cell

    number, header = max(top, key=rank, default=(0, []))
    if top and not any(rank((number, header))[0]) and max(widths, key=widths.count) == 1:
        header = top[0][1]
    request.check(_names(header), [cells for _, cells in top])
    return number, header, request.match(_names(header))


def _checked(path: Path, lines: Iterable[Line], width: int, delimiter: str) -> Iterator[Line]:
    for number, cells in lines:
        if len(cells) > width and any(map(str.strip, cells[width:])):
            raise UserError(
                f"{path}, row {number}: {len(cells)} cells where the table has {width} columns. "
                f"Put quotes around a cell that holds {delimiter!r}."
            )
        yield number, cells


def _rows(
    path: Path, lines: Iterable[Line], header: list[str], places: dict[Column, int], start: int
) -> Iterator[Row]:
    """Blank rows at the end, which spreadsheets leave behind, and repeated headers are dropped."""
    blanks: list[int] = []
    for number, cells in lines:
        if not any(cells) and (len(header) > 1 or not cells):
            blanks.append(number)
        elif not (start and len(header) > 1 and cells == header):
            yield from (Row(path, blank, dict.fromkeys(places)) for blank in blanks)
            blanks.clear()
            picked = {c: as_cell(cells[i]) if i < len(cells) else None for c, i in places.items()}
            yield Row(path, number, picked)
