"""How a file says which of its labelled rows were drawn at random."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from convpgds.analysis.columns import as_text
from convpgds.errors import UserError
from convpgds.io.tables import Column, Notes
from convpgds.io.tables.rows import fold_name
from convpgds.text import DataSettings, Document, read_documents
from convpgds.text.sources import column_names

MARK, ORDER = "sample", "sample_order"  # the columns. The second outlasts a sort of the sheet.
DRAWN, EARLIER = "random", "earlier"  # the second had its label before the draw


class Marked(NamedTuple):
    documents: list[Document]
    marks: np.ndarray  # [n] DRAWN, EARLIER or ""
    chosen: bool = False  # labels with no mark are known to be no random sample
    trained_on: bool = False  # with these very labels, of which training held some out at random
    order: np.ndarray | None = None  # [n] in which the DRAWN rows were drawn, if not the file's

    @property
    def drawn(self) -> np.ndarray:
        """The places of the rows that were drawn at random, in the order of the draw."""
        rows = np.flatnonzero(self.marks == DRAWN)
        return rows if self.order is None else rows[np.argsort(self.order[rows], kind="stable")]

    @property
    def has_sample(self) -> bool:
        """Whether a row is marked as drawn at random, and has a label."""
        return any(self.documents[row].labels is not None for row in self.drawn)

    def column(self, name: object) -> list[str | None] | None:
        return None if name is None else [each.columns.get(str(name)) for each in self.documents]


def read_marked(data: DataSettings, notes: Notes | None = None) -> Marked:
    names = set(map(fold_name, column_names(data)))
    ours = [name for name in (MARK, ORDER) if fold_name(name) in names]
    documents = list(read_documents(replace(data, keep=_also(data, *ours)), notes))
    marks = np.array([mark_of(each) for each in documents], object)
    chosen = "guess" in names or names >= {"confidence", "status"}  # of `suggest`, and `predict`
    order = pd.to_numeric([each.columns.get(ORDER) for each in documents], errors="coerce")
    return Marked(documents, marks, chosen, order=np.asarray(order, float))


def marked_by(sample: Any, documents: list[Document]) -> Marked:
    """From Python: for each document true or false, or what the column says. None marks none."""
    marks = np.full(len(documents), "", object)
    if sample is not None:
        cells = as_text("sample", sample, len(documents)).fillna("").str.strip().str.casefold()
        drawn, outside = cells.isin(["true", "1"]), cells.isin(["false", "0"])
        if len(wrong := cells[~(drawn | outside | cells.isin([DRAWN, EARLIER, ""]))]):
            raise UserError(f"sample has {wrong.iloc[0][:40]!r}; give true or false for each text.")
        labelled = np.array([each.labels is not None for each in documents], bool)
        marks[:] = cells.mask(outside | drawn, "").mask(drawn & labelled, DRAWN)
        return Marked(documents, marks, chosen=True)
    return Marked(documents, marks)


def with_mark(data: DataSettings) -> DataSettings:
    return replace(data, keep=_also(data, MARK))


def mark_of(document: Document) -> str:
    cell = (document.columns.get(MARK) or "").strip().casefold()
    return cell if cell in (DRAWN, EARLIER) else ""


def _also(data: DataSettings, *names: str) -> tuple[Column, ...]:
    return tuple(dict.fromkeys([*data.keep, *names]))
