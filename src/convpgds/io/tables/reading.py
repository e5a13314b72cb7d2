"""One reader for every table format."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from convpgds.errors import UserError
from convpgds.io.tables.chats import chat_rows
from convpgds.io.tables.delimited import delimited_lines, delimited_rows
from convpgds.io.tables.excel import unescaped
from convpgds.io.tables.files import suffix_of
from convpgds.io.tables.grids import Line
from convpgds.io.tables.notes import Notes, noting
from convpgds.io.tables.parquet import parquet_columns, parquet_rows
from convpgds.io.tables.records import json_columns, json_rows
from convpgds.io.tables.rows import TALK_COLUMNS, Column, Dialect, Request, Row
from convpgds.io.tables.sheets import sheet_lines, sheet_rows
from convpgds.io.tables.surveys import survey_columns, survey_rows
from convpgds.io.tables.transcripts import transcript_rows

_SEPARATORS = {"csv": ",;\t|", "tsv": "\t,;|"}
READERS: dict[str, Callable[[Request], Iterator[Row]]] = {
    "csv": partial(delimited_rows, likely_separators=_SEPARATORS["csv"]),
    "tsv": partial(delimited_rows, likely_separators=_SEPARATORS["tsv"]),
    "json": json_rows,
    "jsonl": json_rows,
    "parquet": parquet_rows,
    "xlsx": sheet_rows,
    "sav": partial(survey_rows, kind="sav"),
    "dta": partial(survey_rows, kind="dta"),
    "vtt": partial(transcript_rows, kind="vtt"),
    "srt": partial(transcript_rows, kind="srt"),
    "whatsapp": chat_rows,
}
_COLUMNS: dict[str, Callable[[Request], list[str]]] = {
    "json": json_columns,
    "jsonl": json_columns,
    "parquet": parquet_columns,
    "sav": partial(survey_columns, kind="sav"),
    "dta": partial(survey_columns, kind="dta"),
}
_OTHER_SUFFIXES = {"tab": "tsv", "ndjson": "jsonl", "pq": "parquet", "xlsm": "xlsx", "zsav": "sav"}


def table_format(path: Path) -> str | None:
    """The key of READERS that a file's name stands for."""
    suffix = suffix_of(path).lstrip(".")
    return suffix if suffix in READERS else _OTHER_SUFFIXES.get(suffix)


def read_rows(
    path: Path | str,
    required: Sequence[Column],
    optional: Sequence[Column] = (),
    *,
    essential: Sequence[Column] = (),
    encoding: str = "utf-8",
    keep_blank: bool = False,
    dialect: Dialect | None = None,
    notes: Notes | None = None,
) -> Iterator[Row]:
    """Stream the named columns of a table, in order, with each cell as it was typed.

    Names match in any case and spacing, and they also locate the header and the separator. Numbers
    in `required` stand for positions, from 1, in a file with no header. A row whose wanted cells
    are all blank is skipped unless `keep_blank` is set. Warnings go to `notes`, or else to the log
    once the rows have run out. Of a workbook one sheet is read, and every other that has the
    `essential` columns, if any are given.
    """
    path, dialect = Path(path).expanduser(), dialect or Dialect()
    read = READERS[_format(path, dialect)]
    with noting(notes) as notes:
        columns = tuple(required), tuple(optional)
        for row in read(Request(path, *columns, encoding, dialect, notes, tuple(essential))):
            if keep_blank or any(cell is not None for cell in row.cells.values()):
                yield row


def read_grid(path: Path | str, *, encoding: str = "utf-8") -> Iterator[Line]:
    """Every row that is not blank, with its number, for a caller that finds the header itself.

    A blank cell is "". Outside delimited files and sheets, the columns' names come first, as row 0.
    """
    path = Path(path).expanduser()
    request, kind = Request(path, (), (), encoding, Dialect(), Notes()), _format(path, Dialect())
    if kind in (*_SEPARATORS, "xlsx"):
        grid = (
            sheet_lines(request) if kind == "xlsx" else delimited_lines(request, _SEPARATORS[kind])
        )
        lines = ((number, list(map(unescaped, cells))) for number, cells in grid)
    else:
        names = _COLUMNS[kind](request) if kind in _COLUMNS else list(TALK_COLUMNS)
        yield 0, names
        rows = read_rows(path, names, encoding=encoding)
        lines = ((row.number, [row.text(name) or "" for name in names]) for row in rows)
    yield from (line for line in lines if any(map(str.strip, line[1])))


def _format(path: Path, dialect: Dialect) -> str:
    if not path.is_file():
        raise UserError(f"There is no file at {path}.")
    kind = dialect.format or ("tsv" if suffix_of(path) == ".txt" else table_format(path))
    if kind is None:
        raise UserError(
            f"Cannot tell the format of {path}. Its name must end in .csv, .tsv, .txt, .jsonl, "
            ".json, .parquet, .xlsx, .sav, .dta, .vtt or .srt, with .gz after it if it is gzipped; "
            "or set data.format."
        )
    return kind
