"""What every table format is read into, and how its columns are found."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias, TypeVar

from convpgds.errors import UserError
from convpgds.io.tables.limits import MAX_NESTING
from convpgds.io.tables.notes import Notes

T = TypeVar("T")

TALK_COLUMNS = ("text", "speaker", "time", "file")  # of a transcript or a chat

_SURROGATE = re.compile("[\ud800-\udfff]")

Cell: TypeAlias = "str | tuple[Cell, ...] | dict[str, Cell] | None"
"""Text as typed, a list or an object (JSON and Parquet only), or None for a blank."""

Column: TypeAlias = str | int
"""A name in the header, or a position counted from 1 in a file with no header."""


class Row(NamedTuple):
    path: Path
    number: int  # the line of a text file, or the row of a sheet or Parquet file, from 1
    cells: dict[Column, Cell]  # keyed as the caller named them; absent columns are left out
    sheet: str | None = None  # its name, if several are read

    @property
    def where(self) -> str:
        return f"{self.path}, row {self.number}"

    def text(self, column: Column | None) -> str | None:
        """The cell as typed; None if it is blank or the column is absent."""
        cell = None if column is None else self.cells.get(column)
        if isinstance(cell, tuple | dict):
            kind = "a list" if isinstance(cell, tuple) else "an object"
            raise UserError(f"{self.where}: column {column!r} holds {kind}, not one value.")
        return cell


class MissingColumnError(UserError):
    """`first_rows` holds the top of a delimited file or sheet, for a caller that can use it."""

    def __init__(
        self, message: str, first_rows: Sequence[Sequence[str]] = (), missing: Sequence[Column] = ()
    ) -> None:
        super().__init__(message)
        self.first_rows, self.missing = first_rows, missing


@dataclass(frozen=True)
class Dialect:
    """What a user can say about how a file is written."""

    format: str | None = None  # None goes by the file's name
    separator: str | None = None  # None tries the usual ones
    quote: str | None = '"'  # None: quotes are just text
    skip_rows: int = 0  # below the header
    escape: str | None = None  # before a quote inside a cell; None: the quote is written twice
    class_names: bool = True  # whether Hugging Face's numbers give way to their names
    sheets: tuple[str, ...] = ()  # of a workbook; none goes by their columns
    timed: frozenset[str] = frozenset()  # folded names of columns with hours in a Parquet shard


@dataclass(frozen=True)
class Request:
    """The columns that a caller wants from a file."""

    path: Path
    required: tuple[Column, ...]
    optional: tuple[Column, ...]
    encoding: str
    dialect: Dialect
    notes: Notes
    # Required columns of text: any sheet with them is part of the table, and namesakes are joined.
    essential: tuple[Column, ...] = ()

    @property
    def by_position(self) -> bool:
        return any(isinstance(column, int) for column in self.required)

    def silently(self) -> Self:
        return replace(self, notes=Notes())

    def for_essentials(self) -> Self:
        """With the other columns optional."""
        if self.by_position or not self.essential:
            return self
        others = (column for column in self.required if column not in self.essential)
        return replace(self, required=self.essential, optional=(*others, *self.optional))

    def after_skipped(self, rows: Iterable[T]) -> Iterator[T]:
        return self.notes.skip(rows, self.dialect.skip_rows)

    def picked(
        self, header: Sequence[str], rows: Iterable[tuple[int, Sequence[object]]]
    ) -> Iterator[Row]:
        """The wanted cells of numbered rows, for a format whose columns are fixed."""
        self.check(header)
        places = self.match(header)
        for number, values in self.after_skipped(rows):
            yield Row(self.path, number, {c: as_cell(values[i]) for c, i in places.items()})

    def match(self, header: Sequence[str]) -> dict[Column, int]:
        """Where each wanted column is in `header`."""
        return {column: place for column, (place,) in self.match_all(header, ()).items()}

    def match_all(
        self, header: Sequence[str], joined: Container[Column]
    ) -> dict[Column, list[int]]:
        """Only `joined` columns may have several. An exact name beats one in another case."""
        places, alike = {}, defaultdict(list)
        for i, name in enumerate(header):
            alike[fold_name(name)].append(i)
        for column in (*self.required, *self.optional):
            found = alike[fold_name(column)]
            found = [i for i in found if header[i] == column] or found
            if len(found) > 1 and column not in joined:
                raise UserError(
                    f"{self.path} has {len(found)} columns named {column!r}. Rename all but one."
                )
            if found:
                places[column] = found
        return places

    def n_named(self, header: Sequence[str]) -> tuple[int, int]:
        """How many of the required columns, and of the optional ones, `header` names."""
        names = {fold_name(name) for name in header}
        required, optional = (
            sum(fold_name(column) in names for column in columns)
            for columns in (self.required, self.optional)
        )
        return required, optional

    def check(self, header: Sequence[str], first_rows: Sequence[Sequence[str]] = ()) -> None:
        """Refuse a header that lacks a required column."""
        found = {fold_name(name) for name in header}
        if missing := [column for column in self.required if fold_name(column) not in found]:
            names = ", ".join(repr(name[:40]) for name in header[:30])
            raise MissingColumnError(
                f"{self.path} has no column {' or '.join(map(repr, missing))}. "
                + (f"Its columns are {names}." if names else "It is empty."),
                first_rows,
                missing,
            )
        self.notes.columns.update(dict.fromkeys(header))


def as_cell(value: object, depth: int = 0) -> Cell:
    """A stored value as a person would have typed it. Deep nesting is a RecursionError."""
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):  # half an emoji cannot be written
            return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return value if value and not value.isspace() else None
    if value is None or value != value:
        return None
    if depth >= MAX_NESTING:
        raise RecursionError
    if isinstance(value, list | tuple):
        return tuple(as_cell(item, depth + 1) for item in value)
    if isinstance(value, dict):
        return {str(key): as_cell(item, depth + 1) for key, item in value.items()}
    if isinstance(value, bytes):
        return as_cell(value.decode("utf-8", "replace"))
    if isinstance(value, float) and value.is_integer():  # a blank makes a column of ints floats
        return str(int(value))
    return str(value)


def without_midnight(value: object) -> object:
    """For a column that has no other time of day, and so holds dates."""
    return value.date() if isinstance(value, datetime) and value.time() == time() else value


def fold_name(name: Column) -> str:
    composed = unicodedata.normalize("NFC", str(name))  # a Mac may write é as e and an accent
    return " ".join(composed.replace("\ufeff", "").replace("_", " ").casefold().split())
