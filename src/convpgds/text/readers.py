"""A user's own documents: a table, a text file or a folder of text files."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from convpgds.errors import UserError
from convpgds.tables import (
    Cell,
    Column,
    MissingColumnError,
    Notes,
    Row,
    open_text,
    read_rows,
    suffix_of,
)
from convpgds.text.document import PART_NAMES, Document
from convpgds.text.settings import DataSettings

_ROLES = ("text", "label", "id", "split")
_TEXT_SUFFIXES = (".txt", ".text", ".md", ".html", ".htm", "")


def read_path(path: Path, settings: DataSettings, notes: Notes) -> Iterator[Document]:
    if path.is_dir():
        return _read_folder(path, settings, notes)
    if suffix_of(path) in (".txt", ".text", "") and not _is_table(path, settings):
        return _read_lines(path, settings)
    return _read_table(path, settings, notes)


def _named_columns(settings: DataSettings) -> dict[str, Column]:
    """The columns that the user chose, which must therefore exist."""
    return {r: column for r in _ROLES if (column := getattr(settings, r)) not in (r, None)}


def _read_table(path: Path, settings: DataSettings, notes: Notes) -> Iterator[Document]:
    named = _named_columns(settings)
    required = list({"text": settings.text, **named}.values())
    optional = [role for role in _ROLES[1:] if getattr(settings, role) == role not in required]
    roles = [*required, *optional]
    required = list(dict.fromkeys([*required, *settings.carried]))
    optional = [column for column in optional if column not in required]
    rows = read_rows(path, required, optional, encoding=settings.encoding, keep_blank=True)
    try:
        # A blank row keeps its place, unless there are ids by which to line rows up.
        rows = (row for row in rows if settings.id not in row.cells or _is_filled(row, roles))
        for number, row in enumerate(rows, 1):
            yield Document(
                (row.text(settings.id) or "") if settings.id in row.cells else str(number),
                _joined(row.cells.get(settings.text)),
                None if settings.label is None else _labels(row, settings.label, settings),
                row.text(settings.split),
                {str(column): _as_text(row.cells.get(column)) for column in settings.carried},
            )
    except MissingColumnError as error:
        if named or settings.carried or not (columns := _headerless_columns(error.first_rows)):
            numbers = " With no header, give their numbers: data.text=1 data.label=2."
            raise UserError(
                f"{error} Name the columns with data.text, data.label, data.id and data.split."
                + (numbers if error.first_rows else "")
            ) from error
        columns = {role: n for role, n in columns.items() if getattr(settings, role) is not None}
        choice = " ".join(f"data.{role}={number}" for role, number in columns.items())
        notes.warn(f"{path.name} has no header, so it is read with {choice}.")
        yield from _read_table(path, replace(settings, **columns), notes)  # type: ignore[arg-type]


def _is_filled(row: Row, columns: Sequence[Column]) -> bool:
    return any(row.cells.get(column) is not None for column in columns)


def _as_text(cell: Cell) -> str | None:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, tuple) else cell


def _headerless_columns(rows: Sequence[Sequence[str]]) -> dict[str, int]:
    """Each column's role, if the first row is plainly a document and the roles are beyond doubt."""
    if len({len(row) for row in rows}) != 1:
        return {}
    roles: dict[str, int] = {}
    for number, cells in enumerate(zip(*rows, strict=True), 1):
        if cells[0] in cells[1:] and max(map(len, cells)) < 40:
            role = "split" if {cell.lower() for cell in cells} <= set(PART_NAMES) else "label"
        elif len(cells[0].split()) >= 3:
            role = "text"
        elif len(set(cells)) == len(cells) and all(re.fullmatch(r"\S*\d\S*", c) for c in cells):
            role = "id"
        else:
            return {}
        if roles.setdefault(role, number) != number:
            return {}
    return roles if "text" in roles else {}


def _joined(cell: Cell) -> str:
    """Text from a string, or from a list of tokens, of sentences or of sentences of tokens."""
    if not isinstance(cell, tuple):
        return cell or ""
    items = [_joined(item) for item in cell]
    tokens = not any(isinstance(item, tuple) for item in cell) and " " not in "".join(items)
    return (" " if tokens else "\n\n").join(items)


def _labels(row: Row, column: Column, settings: DataSettings) -> tuple[str, ...] | None:
    cell = row.cells.get(column)
    if cell is None:
        return None
    if isinstance(cell, tuple):
        if any(isinstance(item, tuple) for item in cell):
            raise UserError(f"{row.where}: the labels must be one value or a flat list.")
        names = [str(item or "") for item in cell]
    elif not settings.several_labels:
        names = [cell]
    elif cell.startswith("[") and cell.endswith("]"):  # how pandas writes a list to CSV
        names = [name.strip().strip("'\"") for name in cell[1:-1].split(",")]
    else:
        names = cell.split(settings.label_separator or ";")
    return tuple(dict.fromkeys(filter(None, map(str.strip, names))))


def _is_table(path: Path, settings: DataSettings) -> bool:
    """Spreadsheets save tab-separated tables as .txt."""
    with open_text(path, settings.encoding) as file:
        first, *others = file.read(2_000).lower().splitlines() or [""]
    names = re.split(r"[\t,;|]", first)
    names += [name for line in others[:5] if "\t" in line for name in line.split("\t")]  # a title
    return bool(_named_columns(settings)) or "text" in (name.strip().strip('"') for name in names)


def _read_lines(path: Path, settings: DataSettings) -> Iterator[Document]:
    """A document a line, or a paragraph. The id is the number of its first line."""
    with open_text(path, settings.encoding) as file:
        lines = enumerate((line.rstrip("\r\n") for line in file), 1)
        blanks: list[Document] = []  # kept only between documents
        for filled, run in groupby(lines, lambda line: bool(line[1].strip())):
            if not filled:
                blanks = [Document(str(number), "") for number, _ in run]
            elif settings.paragraphs:
                numbers, texts = zip(*run, strict=True)
                yield Document(str(numbers[0]), "\n".join(texts))
            else:
                yield from blanks
                yield from (Document(str(number), text) for number, text in run)


def _read_folder(folder: Path, settings: DataSettings, notes: Notes) -> Iterator[Document]:
    """Files at `[split/][class/]name.txt`. The id is that path."""
    names = sorted(path.relative_to(folder).parts for path in folder.rglob("*") if path.is_file())
    names = [name for name in names if not any(p.startswith((".", "__MACOSX")) for p in name)]
    texts = [name for name in names if suffix_of(Path(name[-1])) in _TEXT_SUFFIXES]
    if not texts:
        raise UserError(f"{folder} holds no .txt files. For a table, give the file's own path.")
    if len(texts) < len(names):
        notes.dropped["other_files"] = len(names) - len(texts)
        notes.warn(f"skipped {len(names) - len(texts):,} files in {folder} that are not text.")
    tops = {name[0].lower() for name in texts if len(name) > 1}
    by_split = tops <= set(PART_NAMES)
    for name in texts:
        folders = list(name[:-1])
        split = folders.pop(0) if by_split and folders else None
        labelled = folders and folders[0].lower() not in ("unlabelled", "unlabeled", "unsup")
        with open_text(folder.joinpath(*name), settings.encoding) as file:
            text = file.read()
        labels = (folders[0],) if labelled else None
        yield Document("/".join(name), text, labels, split)
