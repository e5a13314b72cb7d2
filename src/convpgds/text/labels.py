"""Labels as files write them: one, a list, or a mark of 0 or 1 for every class."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import islice

from convpgds.errors import UserError
from convpgds.io.tables import Column, Notes, Row
from convpgds.io.tables.rows import as_cell
from convpgds.text.document import Document, Labels
from convpgds.text.settings import DataSettings

_MARKS = {"0": False, "0.": False, "0.0": False, "false": False}
_MARKS |= {"1": True, "1.": True, "1.0": True, "true": True}
_LISTS_SURVEYED = 1_000
_SPREADSHEET_ERRORS = {"#N/A", "#NV", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
_SPREADSHEET_ERRORS |= {"#CALC!", "#SPILL!", "#ERROR!"}
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")

WRITTEN_LIST = re.compile(r"""\[.*\]|\(['"].*\)|\{(?!.*['"]:)(?=.*[,'"]).*\}""", re.DOTALL)
"""A list, tuple, set or array as Python, JSON or SQL writes it into one cell."""


def are_marks(lists: Iterable[Sequence[str]]) -> bool:
    """Whether these are the rows of a matrix of 0 and 1, and not lists of the classes 0 and 1."""
    widths = {len(row) if all(x.lower() in _MARKS for x in row) else 0 for row in lists}
    return len(widths) == 1 and min(widths) > 1


def marked(row: Sequence[str]) -> list[int]:
    return [place for place, mark in enumerate(row) if _MARKS[mark.lower()]]


class LabelReader:
    """Each row's labels. `reopen` gives the rows afresh, for a look ahead at what lists mean."""

    def __init__(
        self,
        column: Column,
        settings: DataSettings,
        notes: Notes,
        reopen: Callable[[], Iterable[Row]],
    ) -> None:
        self._column, self._settings, self._notes, self._reopen = column, settings, notes, reopen

    def labels(self, row: Row) -> Labels:
        if (cell := row.cells.get(self._column)) and str(cell) in _SPREADSHEET_ERRORS:
            self._notes.warn(
                f"{row.path.name} has the spreadsheet error {cell} for a label, so the row is "
                "unlabelled.",
                row.number,
            )
            return None
        names = self._written(row)
        if not isinstance(names, list):
            return None if names is None else (names.strip(),)
        if self._first_marks:
            if not are_marks([self._first_marks, names]):
                raise UserError(
                    f"{row.where}: the labels are not {len(self._first_marks)} marks of 0 or 1, as "
                    "those of the first rows are."
                )
            return tuple(map(str, marked(names)))
        labels = tuple(dict.fromkeys(filter(None, names)))
        if len(labels) < len(names) - names.count("") and all(map(is_number, labels)):
            self._notes.warn(
                f"a list in {row.path.name} repeats a number, and each different number is taken "
                "as a class. For a mark for every class, give lists of one length, of 0 and 1.",
                row.number,
            )
        return labels

    @cached_property
    def _first_marks(self) -> list[str]:
        """The first list, if the lists are marks."""
        written = map(self._written, self._reopen() if self._settings.rules > 1 else ())
        lists = list(islice((each for each in written if isinstance(each, list)), _LISTS_SURVEYED))
        return lists[0] if are_marks(lists) else []

    def _written(self, row: Row) -> str | list[str] | None:
        cell = row.cells.get(self._column)
        if cell is None or (isinstance(cell, str) and not self._settings.several_labels):
            return cell
        if isinstance(cell, str):
            names = _items(cell.strip(), self._settings.label_separator or ";")
        elif isinstance(cell, dict) or any(isinstance(item, tuple | dict) for item in cell):
            raise UserError(
                f"{row.where}: the labels must be one value or a flat list. To go without, set "
                "data.label=null."
            )
        else:
            names = [str(item or "") for item in cell]
        return [name.strip() for name in names]


def in_one_cell(labels: Labels, separator: str | None) -> str:
    """As a LabelReader reads them back. With no separator, a document has at most one."""
    if labels is None or separator is None:
        return "".join(labels or ())
    names = [*labels, ""] if are_marks([labels]) else list(labels)
    cell = separator.join(names)
    is_plain = cell not in _SPREADSHEET_ERRORS and _items(cell.strip(), separator) == names
    return cell if is_plain else json.dumps(names, ensure_ascii=False)


def _items(cell: str, separator: str) -> list[str]:
    if not WRITTEN_LIST.fullmatch(cell):
        return cell.split(separator)
    with suppress(ValueError, RecursionError):
        if cell.startswith('["') and all(isinstance(x, str) for x in json.loads(cell)):
            return [str(as_cell(name) or "") for name in json.loads(cell)]
    inside = cell[1:-1].strip()
    if inside.startswith(("'", '"')) and not _QUOTED.sub("", inside).strip(", \r\n"):
        return [single or double for single, double in _QUOTED.findall(inside)]
    if all(item.lower() in _MARKS or is_number(item) for item in inside.split()):
        return inside.split()  # NumPy writes no commas
    return [item.strip().strip("'\"") for item in inside.split(",")]


def without_missing(documents: Iterable[Document], settings: DataSettings) -> Iterator[Document]:
    """Documents lose the labels that `data.unlabelled` names."""
    missing = set(map(loosely, settings.missing_labels))
    for document in documents:
        if missing and document.labels:
            labels = tuple(name for name in document.labels if loosely(name) not in missing)
            document = replace(document, labels=labels or None)
        yield document


@lru_cache(maxsize=1 << 12)
def loosely(label: str) -> str:
    """One spelling for labels that differ in case, spacing or the way that a number is written."""
    label = unicodedata.normalize("NFKC", label).casefold().replace("−", "-").strip(" '\"")
    with suppress(ValueError):
        return repr(float(label.replace(",", ".")))
    return " ".join(re.sub(r"(?<=\w)[-_](?=\w)|[\u200b\ufeff]", " ", label).split()).rstrip(".")


def is_number(label: str) -> bool:
    return re.fullmatch(r"[-+]?\d+\.?\d*([eE][-+]?\d+)?", label) is not None
