"""What every table format is read into, and how its columns are found."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time
from pathlib import Path
from typing import NamedTuple, TypeAlias

from convpgds.errors import UserError

Cell: TypeAlias = "str | tuple[Cell, ...] | None"
"""Text as typed, a list (JSON and Parquet only), or None for a blank."""

Column: TypeAlias = str | int
"""A name in the header, or a position counted from 1 in a file with no header."""


class Row(NamedTuple):
    path: Path
    number: int  # the line of a text file, or the row of a sheet or Parquet file, from 1
    cells: dict[Column, Cell]  # keyed as the caller named them; absent columns are left out

    @property
    def where(self) -> str:
        return f"{self.path}, row {self.number}"

    def text(self, column: Column | None) -> str | None:
        """The cell as typed; None if it is blank or the column is absent."""
        cell = None if column is None else self.cells.get(column)
        if isinstance(cell, tuple):
            raise UserError(f"{self.where}: column {column!r} holds a list, not one value.")
        return cell


class MissingColumnError(UserError):
    """`first_rows` holds the top of a delimited file or sheet, for a caller that can use it."""

    def __init__(self, message: str, first_rows: Sequence[Sequence[str]] = ()) -> None:
        super().__init__(message)
        self.first_rows = first_rows


@dataclass(frozen=True)
class Request:
    """The columns that a caller wants from a file."""

    path: Path
    required: tuple[Column, ...]
    optional: tuple[Column, ...]

    def match(self, header: Sequence[str]) -> dict[Column, int]:
        """Where each wanted column is in `header`. An exact name beats one in another case."""
        places = {}
        for column in (*self.required, *self.optional):
            found = [i for i, name in enumerate(header) if name == column]
            found = found or [i for i, name in enumerate(header) if _fold(name) == _fold(column)]
            if len(found) > 1:
                raise UserError(f"{self.path} has {len(found)} columns named {column!r}.")
            if found:
                places[column] = found[0]
        return places

    def n_named(self, header: Sequence[str]) -> tuple[int, int]:
        """How many of the required columns, and of the optional ones, `header` names."""
        names = {_fold(name) for name in header}
        required, optional = (
            sum(_fold(column) in names for column in columns)
            for columns in (self.required, self.optional)
        )
        return required, optional

    def check(self, header: Sequence[str], first_rows: Sequence[Sequence[str]] = ()) -> None:
        """Refuse a header that lacks a required column."""
        found = {_fold(name) for name in header}
        if missing := [column for column in self.required if _fold(column) not in found]:
            names = ", ".join(repr(name[:40]) for name in header[:30])
            raise MissingColumnError(
                f"{self.path} has no column {' or '.join(map(repr, missing))}. "
                + (f"Its columns are {names}." if names else "It is empty."),
                first_rows,
            )


def as_cell(value: object) -> Cell:
    """A stored value as a person would have typed it."""
    if isinstance(value, str):
        return value if value and not value.isspace() else None
    if value is None or value != value:
        return None
    if isinstance(value, list):
        return tuple(as_cell(item) for item in value)
    if isinstance(value, bytes):
        return as_cell(value.decode("utf-8", "replace"))
    if isinstance(value, float) and value.is_integer():  # a blank makes a column of ints floats
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)


def _fold(name: Column) -> str:
    return " ".join(str(name).replace("\ufeff", "").replace("_", " ").casefold().split())
