"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any
from zipfile import BadZipFile, ZipFile

from convpgds.errors import UserError
from convpgds.tables.files import open_bytes
from convpgds.tables.grids import TOP_ROWS, Line, find_layout, fit, grid_rows
from convpgds.tables.limits import Repeats, check_expansion
from convpgds.tables.rows import Request, Row, as_cell

MAX_SHEET_ROWS = 1_048_576  # Excel's own


def sheet_lines(request: Request) -> Iterator[Line]:
    with _sheets(request) as sheets:
        yield from _lines(request, sheets[0])


def sheet_rows(request: Request) -> Iterator[Row]:
    """Rows of the first sheet that has the columns. A formula gives its saved value."""
    with _sheets(request) as (sheet, *others):
        layout = find_layout(request, _top(request, sheet))
        if others := [other for other in others if other.sheet_state == "visible"]:
            request.notes.warn(
                f"only the sheet {sheet.title!r} of {request.path.name} is read, though "
                f"{others[0].title!r} has the columns too. Put all rows on one sheet."
            )
        lines = (line for line in _lines(request, sheet) if line[0] > layout.start)
        yield from grid_rows(request, lines, layout)


@contextmanager
def _sheets(request: Request) -> Iterator[list[Any]]:
    """Those that suit the request best, visible ones first."""
    import openpyxl

    path = request.path
    with open_bytes(path) as file:
        try:
            check_expansion(path, sum(part.file_size for part in ZipFile(file).infolist()))
            with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
            tops = [_top(request, sheet) for sheet in sheets]
            fits = [(*fit(request, top)[:2], any(any(cells) for _, cells in top)) for top in tops]
            yield [sheet for sheet, each in zip(sheets, fits, strict=True) if each == max(fits)]
        except UserError:
            raise
        except (BadZipFile, LookupError, SyntaxError, TypeError, ValueError) as error:
            raise UserError(f"{path} is damaged, encrypted or not an xlsx workbook.") from error


def _top(request: Request, sheet: Any) -> list[Line]:
    return list(islice(_lines(request, sheet), TOP_ROWS))


def _lines(request: Request, sheet: Any) -> Iterator[Line]:
    from openpyxl.utils.escape import unescape

    def shown(cell: Any) -> str:
        text = unescape(str(as_cell(cell.value) or ""))
        padded = text.isdigit() and cell.data_type == "n" and set(cell.number_format) == {"0"}
        return text.zfill(len(cell.number_format)) if padded else text

    sheet.reset_dimensions()  # some programs record the wrong size
    repeats = Repeats(request.path)
    with closing(sheet.iter_rows()) as rows:
        for number, cells in enumerate(rows, 1):
            if number > MAX_SHEET_ROWS:
                raise UserError(f"{request.path} has more than {MAX_SHEET_ROWS:,} rows, the limit.")
            texts = ["" if cell.value is None else shown(cell) for cell in cells]
            repeats.count(sum(map(len, texts)))
            yield number, texts
