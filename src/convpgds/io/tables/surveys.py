"""SPSS and Stata files, as their own programs show them: labels for codes, and dates as dates."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from convpgds.errors import UserError
from convpgds.io.tables.confined import confined
from convpgds.io.tables.files import checked_size, open_bytes
from convpgds.io.tables.limits import Repeats, check_expansion, most_unpacked
from convpgds.io.tables.rows import Cell, Request, Row, as_cell

# The formats that pyreadstat knows are whole names, so it misses one such as %tdDD/NN/CCYY.
_DATE = re.compile(r"%-?t?d|[AEJS]?DATE(\d|$)|MOYR|QYR|WKYR")
_MOMENT = re.compile(r"%-?t[cC]|DATETIME|YMDHMS")
_PERIOD = re.compile(r"%-?t([wmqh])")  # Stata counts these from 1960
_IN_A_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}


def survey_columns(request: Request, kind: str) -> list[str]:
    return _read(request.path, kind, metadataonly=True)[1].column_names


def survey_rows(request: Request, kind: str) -> Iterator[Row]:
    """`kind` is sav or dta. A value that the file declares missing is blank."""
    path = request.path
    _, about = _read(path, kind, metadataonly=True)
    request.check(about.column_names)
    names = {c: about.column_names[i] for c, i in request.match(about.column_names).items()}
    formats = {name: about.original_variable_types[name] or "" for name in names.values()}
    row_bytes = max(sum(about.variable_storage_width.values()), 8)
    check_expansion(path, row_bytes * (about.number_rows or 0))
    table, about = _read(
        path,
        kind,
        usecols=list(formats),
        row_limit=most_unpacked(path) // row_bytes + 1,  # a file need not count its rows
        extra_date_formats=list(filter(_DATE.match, formats.values())),
        extra_datetime_formats=list(filter(_MOMENT.match, formats.values())),
    )
    check_expansion(path, row_bytes * max(map(len, table.values()), default=0))
    repeats, labels = Repeats(path), about.variable_value_labels
    rows = zip(*(table[name] for name in names.values()), strict=True)
    for number, values in request.after_skipped(enumerate(rows, 1)):
        cells = {
            column: _shown(value, labels.get(name, {}), formats[name])
            for (column, name), value in zip(names.items(), values, strict=True)
        }
        repeats.count(sum(len(cell or "") for cell in cells.values()))
        yield Row(path, number, cells)


def _read(path: Path, kind: str, **options: Any) -> tuple[dict[str, list], Any]:
    checked_size(path, None)
    return confined(partial(_parsed, kind=kind, **options), path)


def _parsed(path: Path, kind: str, **options: Any) -> tuple[dict[str, list], Any]:
    import pyreadstat

    read: Any = pyreadstat.read_sav if kind == "sav" else pyreadstat.read_dta
    with open_bytes(path) as file:
        try:
            return read(file, output_format="dict", **options)
        except (
            pyreadstat.ReadstatError,
            pyreadstat.PyreadstatError,
            OverflowError,
            ValueError,
        ) as error:
            program = "an SPSS" if kind == "sav" else "a Stata"
            raise UserError(f"{path} is damaged, locked or not {program} file: {error}.") from error


def _shown(value: Any, labels: dict[Any, str], form: str) -> Cell:
    if value in labels:
        return as_cell(labels[value]) or as_cell(value)
    if (period := _PERIOD.match(form)) and isinstance(value, int | float) and abs(value) < 1e6:
        n = _IN_A_YEAR[period[1]]
        years, part = divmod(int(value), n)
        if 0 < (year := 1960 + years) <= date.max.year:
            weeks, months = (part, 0) if period[1] == "w" else (0, part * 12 // n)
            return str(date(year, months + 1, 1) + timedelta(weeks=weeks))
    return as_cell(value)
