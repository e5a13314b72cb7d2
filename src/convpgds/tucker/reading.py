"""From a user's table, array or file to a checked `CountTensor`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from convpgds.errors import UserError
from convpgds.io.tables import MissingColumnError, Notes, suffix_of
from convpgds.io.tables.notes import noting
from convpgds.text.settings import DataSettings as TextSettings
from convpgds.tucker import tensor as tensors
from convpgds.tucker.arrays import array_rows, frostt_rows, sparse_rows
from convpgds.tucker.depth import TOTAL
from convpgds.tucker.labels import MISSING_MARKS, missing_notice, warn_of_look_alikes
from convpgds.tucker.roles import settled_sample, warn_of_absent_samples, with_roles
from convpgds.tucker.settings import DataSettings
from convpgds.tucker.sources import (
    Record,
    Rows,
    parse_count,
    plain,
    records,
    table_rows,
    without_missing_labels,
)
from convpgds.tucker.tensor import UNKNOWN_GROUP, CountTensor
from convpgds.tucker.times import time_positions
from convpgds.tucker.wide import wide_rows

MOST_COUNTS = 10**15  # in all; below 2^53, so that floats hold every sum exactly
_RESULT_COLUMNS = ("count", "mean", "lower", "upper", "probability")

Columns = Callable[[Sequence[str]], Iterator[Record]]  # reads some columns of one table


def read_tensor(
    data: Any, *, mask: Any = None, metadata: Any = None, **reading: Any
) -> CountTensor:
    """Read a data frame, an array, a sparse array, or the path of a table, .biom, .npy or .tns.

    The keywords are the `data.*` settings of `convpgds tucker --help`, and `metadata` may be a data
    frame. `mask` is for arrays: as in TensorLy, it is true where a cell was observed.
    """
    return read_with(DataSettings(**reading), data, metadata, mask)


def read_with(settings: DataSettings, data: Any, metadata: Any, mask: Any = None) -> CountTensor:
    """`data` and `metadata` stand for the settings' two paths. Warnings are logged and kept."""
    tensor = read_unordered(settings, data, metadata, mask)
    if (time := tensor.time) is None:
        return tensor
    order = settings.time_order or _stated_order(data, time) or _stated_order(metadata, time)
    times = time_positions(time, tensor.labels[time], order, settings.date_order)
    return replace(tensor, times=times)


def read_unordered(settings: DataSettings, data: Any, metadata: Any, mask: Any) -> CountTensor:
    """As `read_with`, for counts whose times a fit has placed already."""
    with noting(None) as notes:
        return replace(_read(settings, data, metadata, mask, notes), warnings=notes.warnings)


def _stated_order(table: Any, column: str) -> list[Any] | None:
    """A data frame's ordered categories. Unordered ones are often in that of the alphabet."""
    kind = table.dtypes.get(column) if isinstance(table, pd.DataFrame) else None
    if not isinstance(kind, pd.CategoricalDtype) or not kind.ordered:
        return None
    return [plain(label) for label in kind.categories]


def _read(settings: DataSettings, data: Any, metadata: Any, mask: Any, notes: Notes) -> CountTensor:
    data, metadata, encoding = _source(data), _source(metadata), settings.encoding
    names, count = tuple(settings.modes or ()), settings.count
    suffix = suffix_of(data) if isinstance(data, Path) else None
    is_table = isinstance(data, pd.DataFrame) or suffix not in (None, ".npy", ".tns")
    if mask is not None and (is_table or suffix == ".tns" or issparse(data)):
        raise UserError("A mask goes with a dense array. Elsewhere, a blank or NaN is missing.")
    if is_table and (len(names) < 2 or count in names):
        raise UserError(
            "Name two or more columns, besides the count, that index the tensor, such as "
            "'data.modes=[taxon,subject,day]'."
        )
    layout = {key: getattr(settings, key) for key in ("format", "separator", "quote", "skip_rows")}
    dialect = TextSettings(**layout).dialect
    again = partial(records, data, encoding=encoding, dialect=dialect, notes=Notes())  # warn once
    own = again if is_table else None
    sheet = None if metadata is None else partial(records, metadata, encoding=encoding)

    needed = [*names, *filter(None, [count])]
    if suffix == ".biom" or (own and sheet and not _has(own, needed)):
        others = [str(column) for column in (settings.group, settings.depth) if column]
        rows, sample, table = wide_rows(data, metadata, names, others, encoding, notes)
        own, sheet = partial(records, table, encoding=encoding), None
        absent = settings.absent_samples or "missing"
        settings = replace(settings, sample=settings.sample or sample, absent_samples=absent)
    elif is_table:
        rows = table_rows(data, names, count, encoding, dialect, notes)
    elif suffix == ".tns":
        rows = frostt_rows(data, encoding, notes)
    else:
        rows = sparse_rows(data, notes) if issparse(data) else array_rows(data, mask)
    names = names or tuple(f"mode_{mode}" for mode in range(len(rows.labels)))

    rows = without_missing_labels(rows, names, settings.na_is_name, notes)
    tensor = with_roles(_checked(rows, names, notes, events=count is None), settings)
    for mode, labels in tensor.labels.items() if is_table else ():
        warn_of_look_alikes(mode, labels, notes)
    tables = [table for table in (sheet, own) if table]
    if settings.group is not None:
        column = str(settings.group)
        table = _table_with(tables, "group", column)
        group = _group(tensor, table, column, column in settings.na_is_name, notes)
        warn_of_look_alikes(column, group[2], notes)
        tensor = replace(tensor, group=group)

    if not tensor.sample and (settings.absent_samples == "missing" or settings.depth):
        tensor = replace(tensor, sample=settled_sample(tensor, rows.cells))
    if settings.absent_samples == "missing":
        tensor = tensor.without(tensors.absent_samples(tensor, rows.cells))
    elif settings.absent_samples is None and is_table and count:
        warn_of_absent_samples(tensor, rows.cells, notes)
    if settings.depth not in (None, TOTAL):
        column = str(settings.depth)
        depths = _depths(tensor, _table_with(tables, "depth", column), column)
        tensor = replace(tensor, depths=depths)
    return replace(tensor, depth=settings.depth)


def _source(data: Any) -> Any:
    return Path(data).expanduser() if isinstance(data, str | PathLike) else data


def _has(table: Columns, columns: Sequence[str]) -> bool:
    try:
        next(table(columns), None)
    except MissingColumnError:
        return False
    return True


def _table_with(tables: Sequence[Columns], key: str, column: str) -> Columns:
    """The first of the tables that has the column of the setting `key`."""
    if not tables:
        raise UserError(f"data.{key} names a column of the table, or else of data.metadata.")
    return next((table for table in tables if _has(table, [column])), tables[0])


def _depths(tensor: CountTensor, table: Columns, column: str) -> np.ndarray:
    """Each sample's depth. A sample with counts needs one."""
    depths = np.full(tensor.sample_shape, np.nan)
    codes = [{str(label): i for i, label in enumerate(tensor.labels[m])} for m in tensor.sample]
    for _, (*labels, cell) in table([*tensor.sample, column]):
        place = tuple(known.get(str(label), -1) for known, label in zip(codes, labels, strict=True))
        where = f"data.depth={column}, sample {labels}"
        if -1 in place or np.isnan(depth := parse_count(cell, where)):
            continue
        if not 0 <= depth < np.inf or abs(depths[place] - depth) > 0:
            raise UserError(f"{where}: a sample needs one depth, above 0; this has {cell}.")
        depths[place] = depth
    depths[depths == 0] = np.nan
    if (lacking := np.isnan(depths[*tensor.cells[:, tensor.places(tensor.sample)].T])).any():
        labels = tensor.labelled(tensor.cells[lacking][:1])[list(tensor.sample)].iloc[0].tolist()
        raise UserError(f"data.depth={column}: the sample {labels} has counts and no depth.")
    return depths


def _checked(rows: Rows, modes: tuple[str, ...], notes: Notes, events: bool) -> CountTensor:
    if not len(rows.counts):
        raise UserError("There is nothing to fit: the data holds no counts.")
    if len(modes) != len(rows.labels) or len(modes) < 2:
        raise UserError(
            f"The data has {len(rows.labels)} modes and {len(modes)} names for them. "
            "A tensor needs two or more modes, each with one name."
        )
    for mode, labels, indices in zip(modes, rows.labels, rows.cells.T, strict=True):
        if mode in _RESULT_COLUMNS:
            raise UserError(f"The results have a column {mode!r}, so give that mode another name.")
        if None in labels:
            blank_label = int(np.argmax(indices == labels.index(None)))
            raise UserError(f"{rows.where(blank_label)}: {mode} is blank.")
    blank = np.isnan(rows.counts)
    counts = np.where(blank, 0, rows.counts)
    if (bad := (counts < 0) | (counts > MOST_COUNTS) | (counts != np.floor(counts))).any():
        raise UserError(
            f"{rows.where(int(bad.argmax()))}: the count is {counts[bad][0]:.15g}. Counts are "
            f"whole numbers from 0 to {MOST_COUNTS:.0e}: give raw counts, and leave missing ones "
            "blank."
        )
    if counts.sum() > MOST_COUNTS:
        raise UserError(f"The counts sum to {counts.sum():.3g}; the limit is {MOST_COUNTS:.0e}.")

    places = pd.DataFrame(rows.cells).groupby(list(range(len(modes)))).ngroup().to_numpy()
    cells = np.empty((places.max() + 1, len(modes)), np.int64)
    cells[places] = rows.cells
    sums, missing = np.bincount(places, counts), np.bincount(places, blank) > 0
    if (clash := missing[places] & ~blank).any():
        raise UserError(
            f"{rows.where(int(clash.argmax()))} gives a count for a cell that another row leaves "
            "blank, as missing. Remove one of the two."
        )
    if not events and (repeats := len(places) - len(cells)):
        first = rows.where(int(pd.Series(places).duplicated().argmax()))
        notes.warn(f"Summed {repeats} rows that repeat an earlier cell (first: {first}).")
    named = dict(zip(modes, rows.labels, strict=True))
    return CountTensor(named, cells[sums > 0], sums[sums > 0].astype(np.int64), cells[missing])


def _group(
    tensor: CountTensor, table: Columns, column: str, na_is_name: bool, notes: Notes
) -> tuple[str, str, list[str]]:
    """`column` as a property of the shortest mode whose every label has one value of it."""
    marks = frozenset() if na_is_name else MISSING_MARKS
    for mode in sorted(tensor.labels, key=lambda mode: len(tensor.labels[mode])):
        labels = [str(label) for label in tensor.labels[mode]]
        try:
            pairs = {(str(a), str(b)) for _, (a, b) in table([mode, column]) if b is not None}
        except UserError:
            next(table([column]), None)  # raises unless only `mode` is absent
            continue
        known = set(labels)
        named = [(label, value) for label, value in pairs if label in known and value not in marks]
        if named and len(values := dict(named)) == len(named):
            unknown = known - values.keys()
            if lost := sorted(pair for pair in pairs if pair[0] in unknown):
                effect = f"{len(dict(lost))} of the labels of {mode!r} are in no group"
                notes.warn(missing_notice(column, lost[0][1], effect))
            return column, mode, [values.get(label, UNKNOWN_GROUP) for label in labels]
    raise UserError(
        f"data.group is {column!r}, but that column does not have one value for each label of any "
        f"mode ({', '.join(tensor.labels)})."
    )
