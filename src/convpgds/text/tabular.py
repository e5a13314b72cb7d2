"""Documents from the rows of one table, or of several with the same columns."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from convpgds.errors import UserError
from convpgds.io.tables import (
    Cell,
    Column,
    Dialect,
    MissingColumnError,
    Notes,
    Row,
    read_rows,
    suffix_of,
)
from convpgds.io.tables.parquet import timed_columns
from convpgds.io.tables.reading import table_format
from convpgds.io.tables.rows import fold_name
from convpgds.text.document import PART_NAMES, TRAIN, Document
from convpgds.text.labels import LabelReader
from convpgds.text.lists import joined
from convpgds.text.patterns import SENTENCE_END
from convpgds.text.settings import SEVERAL_GROUPS, DataSettings

if TYPE_CHECKING:
    from convpgds.text.vector_column import VectorReader

_WRITTEN_OBJECT = re.compile(
    r"""(\[\s*)?\{\s*["'][^"']{1,100}["']\s*:|\[+["'].*["']\]+$|b["'].*["']$"""
)
_JIRAS_STAMP = re.compile(  # the time and the account, before each comment
    r"(?:\A|(?<=\n\n))\d[\w/.-]{5,12} \d\d?:\d\d(?::\d\d)?(?: [APap][Mm])?;[^\s;]{0,128};"
)


def read_tables(
    tables: Mapping[Path, str | None], settings: DataSettings, notes: Notes
) -> Iterator[Document]:
    """`tables` gives each file's part, for rows that name none. Numbering runs on through them."""
    numbers, labelled, vectors = count(1), set(), None
    if settings.vectors is not None:
        from convpgds.text.vector_column import VectorReader  # `--help` does without NumPy

        vectors = VectorReader(settings.vectors)
    shards = [path for path in tables if (settings.format or table_format(path)) == "parquet"]
    timed = timed_columns(shards if len(shards) > 1 else (), settings.carried)
    dialect = replace(settings.dialect, timed=timed)
    for path, part in tables.items():
        for document in _read_table(path, settings, dialect, notes, numbers, vectors):
            if document.labels is not None:
                labelled.add(path)
            yield replace(document, split=part) if part and not document.split else document
    bare = [p for p, part in tables.items() if not (p in labelled or part or "unlabel" in p.name)]
    if labelled and bare:
        notes.warn(
            f"{len(bare):,} of {len(tables):,} files give no label, such as {bare[0].name}. If "
            f"they have some, name that column {settings.label!r} in every file."
        )


def _read_table(
    path: Path,
    settings: DataSettings,
    dialect: Dialect,
    notes: Notes,
    numbers: Iterator[int],
    vectors: "VectorReader | None",
) -> Iterator[Document]:
    try:
        yield from _documents(path, settings, dialect, notes, numbers, vectors)
    except MissingColumnError as error:
        if settings.group in error.missing and re.search("[,+]", str(settings.group)):
            raise UserError(f"{error} {SEVERAL_GROUPS}") from error
        named = settings.named_columns or settings.carried or vectors
        if named or not (columns := _headerless_columns(error.first_rows)):
            by_number = " With no header, give their numbers: data.text=1 data.label=2."
            carried = " Check data.keep, data.time and data.group too." * bool(settings.carried)
            raise UserError(
                f"{error} Name the columns with data.text, data.label, data.id and data.split."
                + carried
                + " The vectors are in data.vectors." * bool(vectors)
                + (by_number if error.first_rows else "")
            ) from error
        columns = {role: n for role, n in columns.items() if getattr(settings, role) is not None}
        choice = " ".join(f"data.{role}={number}" for role, number in columns.items())
        notes.warn(f"{path.name} has no header, so it is read with {choice}.")
        numbered = replace(settings, **columns)  # type: ignore[arg-type]
        yield from _documents(path, numbered, dialect, notes, numbers, vectors)


def _documents(
    path: Path,
    settings: DataSettings,
    dialect: Dialect,
    notes: Notes,
    numbers: Iterator[int],
    vectors: "VectorReader | None",
) -> Iterator[Document]:
    texts, carried = settings.text_columns, settings.carried
    named = [*texts, *(c for role, c in settings.named_columns.items() if role != "text")]
    usual = [role for role in ("label", "id", "split") if getattr(settings, role) == role]
    required = list(dict.fromkeys([*named, *carried, *([vectors.column] if vectors else [])]))
    optional = [role for role in usual if role not in required]
    if dialect.format is None and suffix_of(path) in (".text", ""):
        dialect = replace(dialect, format="tsv")
    rows = partial(
        read_rows,
        path,
        required,
        optional,
        essential=texts,
        encoding=settings.encoding,
        dialect=dialect,
    )
    label_reader = None
    if settings.label is not None:
        if fold_name(settings.label) in map(fold_name, texts):
            notes.warn(
                f"the column {settings.label!r} is both text and label, so a model can read the "
                "answer. Take it out of data.text, or set data.label=null."
            )
        label_reader = LabelReader(settings.label, settings, notes, partial(rows, notes=Notes()))

    stamped = settings.rules > 2 and "comment" in map(fold_name, texts)
    n_rows = n_objects = 0
    for row in rows(keep_blank=True, notes=notes):
        # A blank row keeps its place, unless there are ids by which to line rows up.
        has_id = settings.id is not None and settings.id in row.cells
        if has_id and all(row.cells.get(column) is None for column in (*named, *usual)):
            notes.dropped["blank_rows"] += 1
            continue
        number, text = next(numbers), _text(row, texts)
        text = _JIRAS_STAMP.sub("", text) if stamped else text
        n_rows, n_objects = n_rows + 1, n_objects + bool(_WRITTEN_OBJECT.match(text))
        yield Document(
            _id(row, settings.id) if has_id else str(number),
            text,
            None if label_reader is None else label_reader.labels(row),
            row.text(settings.split) or _held_out_part(row.sheet),
            {str(column): _as_text(row.cells.get(column)) for column in carried},
            vectors.read(row.cells.get(vectors.column), row.where)
            if vectors and text.strip()
            else b"",
        )
    if 2 * n_objects > n_rows:
        notes.warn(
            f"the text in {path.name} looks like JSON or Python, and is read as prose. Put "
            "the text alone in a column (data.text), or keep lists in JSON Lines or Parquet."
        )


def _held_out_part(sheet: str | None) -> str | None:
    """A sheet named `test`, beside others, gives the split as a file of that name does."""
    return sheet if sheet and PART_NAMES.get(sheet.strip().lower(), TRAIN) != TRAIN else None


def _text(row: Row, columns: Sequence[Column]) -> str:
    """Each column starts a new sentence."""
    texts = []
    for column in columns:
        try:
            texts.append(joined(row.cells.get(column)))
        except TypeError as error:
            raise UserError(
                f"{row.where}: column {column!r} holds {error}, not text. Put the text alone in a "
                "column, as a string or a list of sentences, and name it with data.text."
            ) from error
    texts = list(filter(None, texts))
    if any(text.endswith(SENTENCE_END) for text in texts):  # so a title is one more of the list
        return "".join(text.removesuffix(SENTENCE_END) + SENTENCE_END for text in texts)
    return "\n\n".join(texts)


def _id(row: Row, column: Column | None) -> str:
    cell = None if column is None else row.cells[column]
    return (_as_text(cell) if isinstance(cell, dict) else row.text(column)) or ""


def _as_text(cell: Cell) -> str | None:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, tuple | dict) else cell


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
