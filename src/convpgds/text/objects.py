"""Documents from Python objects: strings, and labels of any type."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from convpgds.errors import UserError
from convpgds.text.document import Document

Labels = tuple[str, ...] | None

_SEVERAL = list | tuple | set | frozenset | np.ndarray


class NamedLabels(NamedTuple):
    rows: list[Labels]  # each document's labels, by name
    values: dict[str, Any]  # the label that each name stands for
    several: bool  # whether they came as lists


def as_documents(texts: Iterable[Any], labels: list[Labels] | None = None) -> list[Document]:
    """None and NaN are empty texts. An id is a text's place, or its index in a Series."""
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
        if not isinstance(text, str) and not _is_missing(text):
            raise UserError(f"Text {name} is a {type(text).__name__}; it must be a string.")
        documents.append(Document(str(name), str(text) if isinstance(text, str) else "", own))
    return documents


def name_labels(labels: Iterable[Any]) -> NamedLabels:
    """Name each label as a file would hold it. None, NaN and blank text mean unlabelled."""
    if not _is_column(labels):
        raise UserError(
            "labels must hold one label, or one list of labels, for each text. For a matrix of 0 "
            "and 1, use MultiLabelBinarizer.inverse_transform first."
        )
    values: dict[str, Any] = {}

    def name_of(label: Any) -> str:
        value = label.item() if isinstance(label, np.generic) else label
        # pandas turns whole numbers into floats when some are missing
        name = str(int(value) if isinstance(value, float) and value.is_integer() else value)
        if values.setdefault(name, value) != value:
            raise UserError(f"The labels {values[name]!r} and {value!r} look alike; use one type.")
        return name

    def names_of(row: Any) -> Labels:
        if isinstance(row, _SEVERAL):
            return tuple(sorted({name_of(label) for label in row if not _is_missing(label)}))
        return None if _is_missing(row) else (name_of(row),)

    rows = list(labels)
    several = any(isinstance(row, _SEVERAL) for row in rows)
    return NamedLabels([names_of(row) for row in rows], values, several)


def _is_column(value: Any) -> bool:
    flat = getattr(value, "ndim", 1) == 1
    return flat and isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _is_missing(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else pd.isna(value) is True
