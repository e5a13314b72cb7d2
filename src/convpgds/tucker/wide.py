"""A taxon-by-sample table, its transpose or a BIOM file, joined to a sheet of samples."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from convpgds.errors import UserError
from convpgds.io.tables import Notes, read_grid, suffix_of
from convpgds.io.tables.rows import fold_name
from convpgds.tucker.sources import CountParser, Rows, plain


class Wide(NamedTuple):
    rows: Rows
    sample: tuple[str, ...]  # the modes that are columns of the sheet
    sheet: pd.DataFrame  # the samples that have counts


class _Counts(NamedTuple):
    taxa: list[Any]
    samples: list[str]
    cells: np.ndarray  # [n, 2]: a taxon and a sample, wherever the count is not 0
    counts: np.ndarray  # [n], NaN where blank


def wide_rows(
    data: Any,
    metadata: Any,
    modes: Sequence[str],
    others: Sequence[str],
    encoding: str,
    notes: Notes,
) -> Wide:
    """All `modes` but the taxa's are columns of `metadata`, and so are the `others`."""
    name = data if isinstance(data, Path) else "The table"
    sheet = None if metadata is None else _frame(metadata, encoding)
    if isinstance(data, Path) and suffix_of(data) == ".biom":
        table, own = _biom(data)
        sheet = own if sheet is None else sheet
        ids = _id_column(sheet, [table.samples], name)[0]
    else:
        assert sheet is not None
        grid = _frame(data, encoding)
        axes = [_texts(grid.columns[1:]), _texts(grid.iloc[:, 0])]
        ids, axis = _id_column(sheet, axes, name)
        if axis == 0 and (first := _texts(grid.columns[:1])[0]) and first in ids:
            raise UserError(f"{name} begins with the sample {first!r}. Put the taxa's names first.")
        table = _parsed(grid, axis, set(ids), name)
    _warn_of_a_total(table, notes)

    spelled = {fold_name(column): column for column in [*modes, *others]}
    sheet = sheet.rename(columns=lambda column: spelled.get(fold_name(column), column))
    sheet = sheet.loc[:, ~sheet.columns.duplicated()].map(plain).set_axis(ids)
    sample = tuple(mode for mode in modes if mode in sheet)
    if len(sample) != len(modes) - 1:
        raise UserError(
            f"For {name}, data.modes must have one name for the taxa, and the rest must be columns "
            f"of data.metadata ({', '.join(map(repr, sheet.columns[:30]))}); it is {list(modes)}."
        )
    sheet = sheet[sheet.index.isin(table.samples)].dropna(subset=list(sample))
    for repeated in (sheet.index, pd.Index(table.samples)):
        if repeated.has_duplicates:
            twice = repeated[repeated.duplicated()][0]
            raise UserError(f"{name} or data.metadata has the sample {twice!r} twice.")
    places = sheet.index.get_indexer(table.samples)
    if unknown := [table.samples[i] for i in np.flatnonzero(places < 0)]:
        notes.warn(
            f"Left out {len(unknown)} samples or columns of {name} that data.metadata lacks or "
            f"leaves blank, such as {unknown[0]!r}."
        )
    kept = places[table.cells[:, 1]] >= 0
    taxon, column = table.cells[kept].T

    labels, indices = [], []
    for mode in modes:
        values, at = (sheet[mode], places[column]) if mode in sample else (table.taxa, taxon)
        known: dict[Any, int] = {}
        codes = np.array([known.setdefault(plain(value), len(known)) for value in values], int)
        labels.append(list(known))
        indices.append(codes[at])

    def where(i: int) -> str:
        return f"{name}, {table.taxa[taxon[i]]!r} in sample {table.samples[column[i]]!r}"

    return Wide(Rows(labels, np.stack(indices, axis=1), table.counts[kept], where), sample, sheet)


def _frame(source: Any, encoding: str) -> pd.DataFrame:
    """A whole table, with its row names, if it has any, as its first column."""
    if isinstance(source, pd.DataFrame):
        is_named = not pd.api.types.is_integer_dtype(source.index) or source.index.name
        return (source.reset_index() if is_named else source).astype(object)
    lines = [cells for _, cells in read_grid(source, encoding=encoding)]
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in lines]
    start = next((i for i, cells in enumerate(lines) if filled[i] > 1 or not cells[0]), None)
    if start is None or start == len(lines) - 1:
        raise UserError(f"{source} needs a header and rows, in two or more columns.")
    header, *body = lines[start:]
    if len(body[0]) == len(header) + 1:  # R names no column of row names
        header = ["", *header]
    for cells in body:
        if any(cells[len(header) :]):
            raise UserError(f"{source}: the row {cells[0]!r} has more cells than the header.")
    padded = [[*cells, *[""] * (len(header) - len(cells))][: len(header)] for cells in body]
    frame = pd.DataFrame(padded, columns=[cell.strip() for cell in header], dtype=object)
    return frame.loc[:, (frame != "").any().to_numpy() | (frame.columns != "")]


def _id_column(sheet: pd.DataFrame, axes: list[list[str]], name: object) -> tuple[list[str], int]:
    """The sheet's first column that names the samples best, and which of the axes it names."""
    columns = [_texts(column) for _, column in sheet.items()]
    shares = np.array(
        [[len({*ids} & {*axis} - {""}) / max(len(axis), 1) for axis in axes] for ids in columns]
    )
    column, axis = np.unravel_index(shares.argmax(), shares.shape)
    if not shares.max():
        examples = " or ".join(repr(axis[0]) for axis in axes if axis)
        raise UserError(
            f"{name} lacks the columns of data.modes and data.count, so it is read as taxa by "
            f"samples. But no column of data.metadata names its samples, such as {examples}."
        )
    if len(axes) > 1 and shares[column, 0] == shares[column, 1]:
        raise UserError(f"Both the rows and the columns of {name} have the names of samples.")
    return columns[column], int(axis)


def _parsed(grid: pd.DataFrame, axis: int, known: set[str], name: object) -> _Counts:
    """Samples are the columns if `axis` is 0. Any not `known`, such as a lineage, is unread."""
    names, values = [list(grid.columns[1:]), list(grid.iloc[:, 0])], grid.iloc[:, 1:].to_numpy()
    samples, taxa = _texts(names[axis]), [plain(label) for label in names[1 - axis]]
    values = values.T if axis else values
    wanted = (values != "0") & np.array([sample in known for sample in samples])
    cells, parse = np.argwhere(wanted), CountParser()
    counts = np.array(
        [parse(plain(values[t, s]), f"{name}, {taxa[t]!r} in {samples[s]!r}") for t, s in cells]
    )
    parse.finish()
    return _Counts(taxa, samples, cells[counts != 0], counts[counts != 0])


def _warn_of_a_total(table: _Counts, notes: Notes) -> None:
    """A row of totals holds half of every sample."""
    (taxa, samples), counts = table.cells.T, np.nan_to_num(table.counts)
    if len(table.taxa) > 2 and counts.any():
        largest, length = np.bincount(taxa, counts).argmax(), len(table.samples)
        own, whole = (np.bincount(samples, c, length) for c in (counts * (taxa == largest), counts))
        if (2 * own == whole).all():
            notes.warn(f"{table.taxa[largest]!r} is the sum of the other taxa. Delete a total.")


def _biom(path: Path) -> tuple[_Counts, pd.DataFrame]:
    """The counts, and the samples' own metadata."""
    import biom

    if not path.is_file():
        raise UserError(f"There is no file at {path}.")
    try:
        table = biom.load_table(str(path))
    except Exception as error:  # a damaged file can raise nearly anything
        raise UserError(f"{path} is damaged or not a BIOM file.") from error
    samples, listed = _texts(table.ids("sample").tolist()), table.matrix_data.tocoo()
    sheet = pd.DataFrame([dict(each) for each in table.metadata() or [{}] * len(samples)])
    sheet.insert(0, "sample", samples, allow_duplicates=True)
    cells = np.stack([listed.row, listed.col], axis=1)
    taxa = _texts(table.ids("observation").tolist())
    return _Counts(taxa, samples, cells, listed.data), sheet.astype(object)


def _texts(values: Any) -> list[str]:
    return ["" if (value := plain(each)) is None else str(value) for each in values]
