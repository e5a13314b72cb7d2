"""Long tables, arrays and FROSTT files, each read into the same unchecked rows."""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from convpgds.errors import UserError
from convpgds.tables import open_text, read_rows
from convpgds.tables.files import open_bytes
from convpgds.tables.rows import as_cell

MOST_LABELS = 20_000_000  # in one mode of a .tns file
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null"}

Record = tuple[int, Sequence[Any]]  # a row's number and its cells, with None for a blank


class Rows(NamedTuple):
    labels: list[list[Any]]  # for each mode
    cells: np.ndarray  # [rows, modes]
    counts: np.ndarray  # [rows], NaN where missing
    where: Callable[[int], str]  # names a row, for messages


def records(table: Path | pd.DataFrame, columns: Sequence[str], encoding: str) -> Iterator[Record]:
    """The named columns of a file, as text, or of a data frame, as plain values."""
    if isinstance(table, Path):
        for row in read_rows(table, columns, encoding=encoding):
            yield row.number, [(row.text(column) or "").strip() or None for column in columns]
        return
    for column in columns:
        if column not in table:
            names = ", ".join(map(repr, table.columns[:30]))
            raise UserError(f"The table has no column {column!r}. Its columns are {names}.")
    plain = [map(_plain, table[column].tolist()) for column in columns]
    yield from enumerate(zip(*plain, strict=True), 1)


def table_rows(
    table: Path | pd.DataFrame, columns: Sequence[str], count: str | None, encoding: str
) -> Rows:
    """One mode for each of `columns`. Labels are in order of appearance, or of their categories."""
    name = table if isinstance(table, Path) else "The table"
    codes: list[dict[Any, int]] = [{} for _ in columns]
    if isinstance(table, pd.DataFrame):
        for known, column in zip(codes, columns, strict=True):
            categories = getattr(table.dtypes.get(column), "categories", ())
            known.update({_plain(label): code for code, label in enumerate(categories)})
    cells, counts, numbers = array("q"), array("d"), array("q")
    for number, row in records(table, [*columns, count] if count else columns, encoding):
        for known, label in zip(codes, row, strict=False):
            cells.append(known.setdefault(label, len(known)))
        counts.append(_number(row[-1], name, number) if count else 1)
        numbers.append(number)
    indices = np.array(cells).reshape(-1, len(columns))
    return Rows(
        [*map(list, codes)], indices, np.array(counts), lambda i: f"{name}, row {numbers[i]}"
    )


def frostt_rows(path: Path, encoding: str) -> Rows:
    """Each line has a cell's indices, from 1, and then its count. `#` starts a comment."""
    cells, counts, numbers = array("q"), array("d"), array("q")
    modes = 0
    with open_text(path, encoding) as file:
        for number, fields in _fields(file):
            modes = modes or len(fields) - 1
            indices = [int(text) if text.isdecimal() else 0 for text in fields[:-1]]
            if len(indices) != modes or not all(1 <= i <= MOST_LABELS for i in indices):
                raise UserError(
                    f"{path}, row {number}: expected {modes} indices from 1 to {MOST_LABELS:,}, "
                    "and then a count."
                )
            cells.extend(indices)
            counts.append(_number(fields[-1], path, number))
            numbers.append(number)
    table = np.array(cells).reshape(len(counts), modes)
    labels = [list(range(1, length + 1)) for length in table.max(axis=0, initial=0)]
    return Rows(labels, table - 1, np.array(counts), lambda i: f"{path}, row {numbers[i]}")


def array_rows(values: Any, mask: Any) -> Rows:
    """A cell is missing if it is NaN, masked in a masked array, or false in `mask`."""
    name = values if isinstance(values, Path) else "The array"
    values = np.ma.asarray(_load_array(values) if isinstance(values, Path) else values)
    if values.dtype.kind not in "biuf" or not values.ndim:
        raise UserError(f"{name} must hold numbers, in two or more modes; it holds {values.dtype}.")
    counts = values.astype(float).filled(np.nan)
    if mask is not None:
        if np.shape(mask) != counts.shape:
            raise UserError(f"The mask has shape {np.shape(mask)}, and the array {counts.shape}.")
        counts = np.where(mask, counts, np.nan)
    cells, labels = np.argwhere(counts), [list(range(length)) for length in counts.shape]
    return Rows(labels, cells, counts[counts != 0], lambda i: f"{name}, cell {cells[i].tolist()}")


def _load_array(path: Path) -> np.ndarray:
    with open_bytes(path) as file:
        try:
            return np.lib.format.read_array(file, allow_pickle=False)
        except ValueError as error:
            raise UserError(f"{path} is damaged or not a .npy file of numbers.") from error


def _fields(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines, 1):
        if fields := line.partition("#")[0].split():
            yield number, fields


def _plain(value: Any) -> Any:
    """A number or text that a checkpoint can hold, or None for a blank."""
    if pd.isna(value) is True:
        return None
    return value if type(value) in (int, float, bool) else str(as_cell(value) or "").strip() or None


def _number(cell: Any, name: object, row: int) -> float:
    if cell is None or (isinstance(cell, str) and cell.lower() in _BLANKS):
        return math.nan
    try:
        return float(cell)
    except ValueError:
        raise UserError(
            f"{name}, row {row}: the count {cell[:40]!r} is not a number. Write it in digits, with "
            "no separators, or leave it blank if it is missing."
        ) from None
