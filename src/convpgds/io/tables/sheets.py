"""Excel workbooks."""

import warnings
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from convpgds.errors import UserError
from convpgds.io.tables.files import open_bytes
from convpgds.io.tables.grids import TOP_ROWS, Line, find_layout, fit, grid_rows, heads_a_table
from convpgds.io.tables.limits import Repeats, check_expansion
from convpgds.io.tables.rows import Request, Row, as_cell, fold_name, without_midnight
from convpgds.io.tables.sheet_survey import awaits_calculation, survey_sheet

MAX_SHEET_ROWS = 1_048_576  # Excel's own


def sheet_lines(request: Request) -> Iterator[Line]:
    with _workbook(request) as book:
        yield from book.shown(book.best, start=0, wanted=None)


def sheet_rows(request: Request) -> Iterator[Row]:
    """Rows of the sheets that have the columns, as one table. A formula gives its saved value."""
    with _workbook(request) as book:
        if len(sheets := _chosen(request, book)) == 1:
            yield from _rows(request, book, sheets[0])
            return
        if not request.dialect.sheets:
            request.notes.warn(
                f"the sheets {_titles(sheets)} of {request.path.name} are read as one table. To "
                "choose among them, set data.sheet."
            )
        find_layout(request.silently(), book.tops[book.best])  # one sheet has all that is required
        earlier: set[int] = set()
        for sheet in sheets:
            own: set[int] = set()
            place = Path(f"{request.path} (sheet {sheet.title!r})")  # for messages
            for row in _rows(replace(request.for_essentials(), path=place), book, sheet):
                own.add(hash(tuple(row.cells.get(column) for column in request.essential)))
                yield row._replace(sheet=sheet.title)
            if 2 * len(own & earlier) > min(len(own), len(earlier)) and not request.dialect.sheets:
                raise UserError(
                    f"{place} and an earlier sheet hold much the same texts, which would count "
                    f"twice. Choose from {_titles(sheets)} with data.sheet, which takes a list too."
                )
            earlier |= own


def _rows(request: Request, book: "_Workbook", sheet: Any) -> Iterator[Row]:
    layout = find_layout(request, book.tops[sheet])
    fullest = find_layout(request.silently(), book.tops[book.best]).places
    if absent := [column for column in fullest if column not in layout.places]:
        request.notes.warn(f"{request.path.name} has no column {absent[0]!r}, so that is blank.")
    wanted = set(chain(*layout.places.values()))
    return grid_rows(request, book.shown(sheet, layout.start, wanted), layout)


def _chosen(request: Request, book: "_Workbook") -> list[Any]:
    """The sheets that were named; or the best, with the visible ones that continue it."""
    if request.dialect.sheets:
        return list(book.tops)
    others = [sheet for sheet in book.tops if sheet is not book.best and book.is_filled(sheet)]
    visible = (sheet for sheet in others if sheet.sheet_state == "visible")
    fitting = [sheet for sheet in visible if heads_a_table(request, book.tops[sheet])]
    if fitting and (request.by_position or not request.essential):
        remedy = "Name the sheets with data.sheet" if request.essential else "Put all on one sheet"
        request.notes.warn(
            f"only the sheet {book.best.title!r} of {request.path.name} is read, though "
            f"{fitting[0].title!r} may have the columns too. {remedy}."
        )
        fitting = []
    if n_skipped := len(others) - len(fitting):
        request.notes.dropped["other_sheets"] += n_skipped
    return [sheet for sheet in book.tops if sheet is book.best or sheet in fitting]


def _titles(sheets: list[Any]) -> str:
    return ", ".join(repr(sheet.title) for sheet in sheets[:30])


@contextmanager
def _workbook(request: Request) -> Iterator["_Workbook"]:
    import openpyxl

    path = request.path
    with open_bytes(path) as file:
        try:
            archive = ZipFile(file)
            check_expansion(path, sum(part.file_size for part in archive.infolist()))
            with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            yield _Workbook(request, _named(request, book.worksheets), awaits_calculation(archive))
        except UserError:
            raise
        except (BadZipFile, LookupError, SyntaxError, TypeError, ValueError) as error:
            raise UserError(f"{path} is damaged, encrypted or not an xlsx workbook.") from error


def _named(request: Request, sheets: list[Any]) -> list[Any]:
    titled = {fold_name(sheet.title): sheet for sheet in sheets} | {s.title: s for s in sheets}
    for name in request.dialect.sheets:
        if fold_name(name) not in titled:
            raise UserError(
                f"{request.path} has no sheet {name!r} (data.sheet). It has {_titles(sheets)}."
            )
    return [
        titled.get(name) or titled[fold_name(name)] for name in request.dialect.sheets
    ] or sheets


class _Workbook:
    def __init__(self, request: Request, sheets: list[Any], uncalculated: bool) -> None:
        self._path, self._uncalculated = request.path, uncalculated
        self._repeats = Repeats(request.path)
        self.tops = {sheet: list(islice(self._counted(sheet), TOP_ROWS)) for sheet in sheets}

        def rank(sheet: Any) -> tuple[int, ...]:
            required, optional, _ = fit(request, self.tops[sheet])
            return required, optional, self.is_filled(sheet), sheet.sheet_state == "visible"

        self.best = max(sheets, key=rank)

    def is_filled(self, sheet: Any) -> bool:
        return any(any(cells) for _, cells in self.tops[sheet])

    def shown(self, sheet: Any, start: int, wanted: Container[int] | None) -> Iterator[Line]:
        """The rows below `start`. A merged cell serves each of its rows that holds anything else.

        `wanted` has the places at which a formula must have a value; None is all.
        """
        with sheet._get_source() as xml:
            survey = survey_sheet(xml, self._uncalculated)
        merged: dict[int, tuple[int, str]] = {}  # by place: the last row, and the text
        for number, cells in islice(self._lines(sheet, survey.timed), start, None):
            for place in survey.unsaved.get(number, ()):
                if wanted is None or place in wanted:
                    raise self._unsaved(sheet, number, place)
            merged = {place: each for place, each in merged.items() if each[0] >= number}
            has_own = any(text.strip() for place, text in enumerate(cells) if place not in merged)
            for place, (_, text) in merged.items():
                cells += [""] * (place + 1 - len(cells))
                cells[place] = text if has_own else ""
            for place, last in survey.merged.get(number, {}).items():
                if place < len(cells):
                    merged[place] = last, cells[place]
            self._repeats.count(sum(map(len, cells)))
            yield number, cells

    def _unsaved(self, sheet: Any, number: int, place: int) -> UserError:
        from openpyxl.utils import get_column_letter

        return UserError(
            f"{self._path}, sheet {sheet.title!r}: {get_column_letter(place + 1)}{number} is a "
            "formula with no saved value. Open the workbook in a spreadsheet and save it again. If "
            "the cell is text that starts with =, write the table as CSV instead."
        )

    def _counted(self, sheet: Any) -> Iterator[Line]:
        for number, cells in self._lines(sheet):
            self._repeats.count(sum(map(len, cells)))
            yield number, cells

    def _lines(self, sheet: Any, timed: Container[int] = ()) -> Iterator[Line]:
        """Midnight is no time of day, except in the `timed` columns."""
        from openpyxl.utils.escape import unescape

        def text_of(cell: Any, place: int) -> str:
            value = cell.value if place in timed else without_midnight(cell.value)
            value = unescape(value) if isinstance(value, str) else value
            if isinstance(value, str) and value.isspace():  # which may be a long text's last piece
                return value
            text = str(as_cell(value) or "")
            padded = text.isdigit() and cell.data_type == "n" and set(cell.number_format) == {"0"}
            return text.zfill(len(cell.number_format)) if padded else text

        sheet.reset_dimensions()  # some programs record the wrong size
        with closing(sheet.iter_rows()) as rows:
            for number, cells in enumerate(rows, 1):
                if number > MAX_SHEET_ROWS:
                    raise UserError(
                        f"{self._path} has more than {MAX_SHEET_ROWS:,} rows, the limit."
                    )
                texts = ["" if c.value is None else text_of(c, i) for i, c in enumerate(cells)]
                yield number, texts if any(map(str.strip, texts)) else [""] * len(texts)
