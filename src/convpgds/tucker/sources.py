"""The unchecked rows into which every source is read, and the reader of long tables."""

import math
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from convpgds.errors import UserError
from convpgds.io.tables import Dialect, MissingColumnError, Notes, read_rows
from convpgds.io.tables.rows import as_cell, without_midnight
from convpgds.tucker.labels import MISSING_MARKS, composed, missing_notice

_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null"}

Record = tuple[int, Sequence[Any]]  # a row's number and its cells, with None for a blank


class Rows(NamedTuple):
    labels: list[list[Any]]  # for each mode
    cells: np.ndarray  # [rows, modes]
    counts: np.ndarray  # [rows], NaN where missing
    where: Callable[[int], str]  # names a row, for messages


def records(
    table: Path | pd.DataFrame,
    columns: Sequence[str],
    encoding: str,
    dialect: Dialect | None = None,
    notes: Notes | None = None,
) -> Iterator[Record]:
    """The named columns of a file, as text, or of a data frame, as plain values."""
    if isinstance(table, Path):
        for row in read_rows(table, columns, encoding=encoding, dialect=dialect, notes=notes):
            yield row.number, [composed(row.text(column) or "") or None for column in columns]
        return
    for column in columns:
        if column not in table:
            names = ", ".join(map(repr, table.columns[:30]))
            raise MissingColumnError(
                f"The table has no column {column!r}. Its columns are {names}."
            )
    cells = [map(plain, table[column].tolist()) for column in columns]
    yield from enumerate(zip(*cells, strict=True), 1)


def table_rows(
    table: Path | pd.DataFrame,
    columns: Sequence[str],
    count: str | None,
    encoding: str,
    dialect: Dialect,
    notes: Notes,
) -> Rows:
    """One mode for each of `columns`. Labels are in order of appearance, or of their categories."""
    name = table if isinstance(table, Path) else "The table"
    codes: list[dict[Any, int]] = [{} for _ in columns]
    if isinstance(table, pd.DataFrame):
        for known, column in zip(codes, columns, strict=True):
            categories = getattr(table.dtypes.get(column), "categories", ())
            known.update({plain(label): code for code, label in enumerate(categories)})
    cells, counts, numbers = array("q"), array("d"), array("q")
    parse = CountParser()
    wanted = [*columns, count] if count else columns
    for number, row in records(table, wanted, encoding, dialect, notes):
        for known, label in zip(codes, row, strict=False):
            cells.append(known.setdefault(label, len(known)))
        counts.append(parse(row[-1], f"{name}, row {number}") if count else 1)
        numbers.append(number)
    parse.finish()
    indices = np.array(cells).reshape(-1, len(columns))
    return Rows(
        [*map(list, codes)], indices, np.array(counts), lambda i: f"{name}, row {numbers[i]}"
    )


def without_missing_labels(
    rows: Rows, modes: Sequence[str], names: Sequence[str], notes: Notes
) -> Rows:
    """Without the rows that have a mark such as `NA` for a label, except in the modes `names`."""
    lost = np.zeros(len(rows.cells), bool)
    for mode, labels, indices in zip(modes, rows.labels, rows.cells.T, strict=False):
        for mark in sorted(MISSING_MARKS.intersection(labels)) if mode not in names else ():
            lost |= (marked := indices == labels.index(mark))
            counts = f"{np.nansum(rows.counts[marked]):,.0f} of the {np.nansum(rows.counts):,.0f}"
            notes.warn(missing_notice(mode, mark, f"{counts} counts are left out"))
    if not lost.any():
        return rows
    kept, cells, remaining = np.flatnonzero(~lost), rows.cells[~lost], []
    for place, labels in enumerate(rows.labels):
        gone = np.setdiff1d(rows.cells[lost, place], cells[:, place])
        remaining.append([labels[i] for i in np.delete(np.arange(len(labels)), gone)])
        cells[:, place] -= np.searchsorted(gone, cells[:, place])
    return Rows(remaining, cells, rows.counts[kept], lambda i: rows.where(kept[i]))


def plain(value: Any) -> Any:
    """A number or text that a checkpoint can hold, or None for a blank."""
    if pd.isna(value) is True:
        return None
    value = value.item() if isinstance(value, np.number) else without_midnight(value)
    is_number = type(value) in (int, float, bool)
    return value if is_number else composed(str(as_cell(value) or "")) or None


def parse_count(cell: Any, where: str) -> float:
    """NaN for a blank."""
    if cell is None or (isinstance(cell, str) and cell.lower() in _BLANKS):
        return math.nan
    try:
        return float(cell)
    except ValueError:
        raise UserError(
            f"{where}: the count {cell[:40]!r} is not a number. Write it in digits, with no "
            "separators, or leave it blank if it is missing."
        ) from None


class CountParser:
    """Parses a table's counts. `2.000` is 2 only if another count shows a decimal point."""

    def __init__(self) -> None:
        self._ambiguous: tuple[str, str] | None = None
        self._has_decimals = False

    def __call__(self, cell: Any, where: str) -> float:
        if isinstance(cell, str) and "." in cell:
            if _THOUSANDS.fullmatch(cell):
                self._ambiguous = self._ambiguous or (cell, where)
            else:
                self._has_decimals = True
        return parse_count(cell, where)

    def finish(self) -> None:
        if self._ambiguous and not self._has_decimals:
            cell, where = self._ambiguous
            raise UserError(
                f"{where}: the count {cell} is ambiguous, as its point may mark thousands or "
                "decimals. Write counts as whole numbers, with no separators."
            )
