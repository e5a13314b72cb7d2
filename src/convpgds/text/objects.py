"""Documents from Python objects: strings, and labels of any type."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from convpgds.errors import UserError
from convpgds.text.document import Document, Labels
from convpgds.text.labels import are_marks, marked
from convpgds.text.lists import joined

_SEVERAL = list | tuple | set | frozenset | np.ndarray


class NamedLabels(NamedTuple):
    rows: list[Labels]  # each document's labels, by name
    values: dict[str, Any]  # the label that each name stands for
    several: bool  # whether they came as lists


def as_documents(texts: Iterable[Any], labels: list[Labels] | None = None) -> list[Document]:
    """A text is a string, or a list of tokens or sentences. None and NaN are empty texts.

    An id is a text's place, or its index in a Series.
    """
    if not _is_column(texts):
        raise UserError(
            f"texts is a {type(texts).__name__}; give a list of strings, or one column of a table."
        )
    items = list(texts)
    if labels is not None and len(labels) != len(items):
        raise UserError(f"There are {len(items):,} texts but {len(labels):,} labels.")
    ids = texts.index if isinstance(texts, pd.Series) else range(len(items))
    documents = []
    for name, text, own in zip(ids, items, labels or [None] * len(items), strict=True):
        try:
            documents.append(Document(str(name), str(joined(_plain(text))), own))
        except (TypeError, RecursionError) as error:
            kind = error if isinstance(error, TypeError) else "nested too deeply"
            raise UserError(f"Text {name} is {kind}; give a string or a list of them.") from error
    return documents


def name_labels(labels: Any, marks: bool = True) -> NamedLabels:
    """Name each label as a file would hold it. None, NaN and blank text mean unlabelled.

    Rows of 0 and 1 of one length mark their classes, which are then places or a frame's columns.
    Without `marks`, as for a model's own predictions, a list always lists classes.
    """
    rows, columns = _rows_of(labels), getattr(labels, "columns", None)
    values: dict[str, Any] = {}

    def name_of(label: Any) -> str:
        value = label.item() if isinstance(label, np.generic) else label
        if isinstance(value, _SEVERAL | Mapping):
            raise UserError(f"A label is a {type(value).__name__}; give one value or a flat list.")
        # pandas turns whole numbers into floats when some are missing
        name = str(int(value) if isinstance(value, float) and value.is_integer() else value)
        if values.setdefault(name, value) != value:
            raise UserError(f"The labels {values[name]!r} and {value!r} look alike; use one type.")
        return name

    def names_of(row: Any) -> Labels:
        if isinstance(row, _SEVERAL):
            return tuple(sorted({name_of(label) for label in row if not _is_missing(label)}))
        return None if _is_missing(row) else (name_of(row),)

    written = {j: list(map(str, row)) for j, row in enumerate(rows) if _is_ordered(row)}
    if marks and are_marks(written.values()):
        for j, row in written.items():
            rows[j] = [place if columns is None else columns[place] for place in marked(row)]
    elif getattr(labels, "ndim", 1) > 1 and written:
        raise UserError("A matrix of labels must hold only 0 and 1, with a column for each class.")
    several = any(isinstance(row, _SEVERAL) for row in rows)
    return NamedLabels([names_of(row) for row in rows], values, several)


def _rows_of(labels: Any) -> list[Any]:
    """A matrix gives lists; but None for a row of blanks, and values if it has one column."""
    if getattr(labels, "ndim", 1) == 2:
        matrix = np.asarray(labels.toarray() if hasattr(labels, "toarray") else labels).tolist()
        return [None if all(map(_is_missing, r)) else r if len(r) > 1 else r[0] for r in matrix]
    if not _is_column(labels):
        raise UserError("labels must hold one label, or one list of labels, for each text.")
    return list(labels)


def _is_ordered(row: Any) -> bool:
    return isinstance(row, list | tuple | np.ndarray)


def _plain(text: Any) -> Any:
    if _is_ordered(text):
        return [_plain(item) for item in text]
    return text if isinstance(text, str) or not _is_missing(text) else None


def _is_column(value: Any) -> bool:
    flat = getattr(value, "ndim", 1) == 1
    return flat and isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _is_missing(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else pd.isna(value) is True
