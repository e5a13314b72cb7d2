"""From a user's table, array or file to a checked `CountTensor`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from convpgds.errors import UserError, check_choice
from convpgds.tables import suffix_of
from convpgds.tucker import tensor as tensors
from convpgds.tucker.sources import Rows, array_rows, frostt_rows, records, table_rows
from convpgds.tucker.tensor import CountTensor

log = logging.getLogger(__name__)

MOST_COUNTS = 10**15  # in all; below 2^53, so that floats hold every sum exactly
_RESULT_COLUMNS = ("count", "mean", "lower", "upper", "probability")
_TIME_NAMES = ("time", "timepoint", "date", "hour", "day", "week", "month", "quarter", "year")


def read_tensor(
    data: Any,
    *,
    modes: Sequence[str] | None = None,
    count: str | None = "count",
    mask: Any = None,
    sample: Sequence[str] | None = None,
    absent_samples: str = "zero",
    time: str | None = None,
    group: str | None = None,
    metadata: Any = None,
    encoding: str = "utf-8",
) -> CountTensor:
    """Read a data frame, an array, or the path of a table, a .npy or a .tns file.

    The keywords are the `data.*` settings of `convpgds tucker --help`. `mask` is for arrays: as in
    TensorLy, it is true where a cell was observed.
    """
    check_choice("data.absent_samples", absent_samples, ("zero", "missing"))
    data, names, samples = _source(data), _names("data.modes", modes), _names("data.sample", sample)
    suffix = suffix_of(data) if isinstance(data, Path) else None
    is_table = isinstance(data, pd.DataFrame) or suffix not in (None, ".npy", ".tns")
    if mask is not None and (is_table or suffix == ".tns"):
        raise UserError("A mask goes with an array. In a table, leave a missing count blank.")
    if is_table:
        if len(names) < 2 or count in names:
            raise UserError(
                "Name two or more columns, besides the count, that index the tensor, such as "
                "'data.modes=[taxon,subject,day]'."
            )
        rows = table_rows(data, names, count, encoding)
    else:
        rows = frostt_rows(data, encoding) if suffix == ".tns" else array_rows(data, mask)
        names = names or tuple(f"mode_{mode}" for mode in range(len(rows.labels)))

    tensor = _checked(rows, names, announce_repeats=count is not None)
    for mode in samples:
        check_choice("A mode of data.sample", mode, names)
    time = time or next((mode for mode in names if mode.lower() in _TIME_NAMES), None)
    if time is not None:
        check_choice("data.time", time, names)
    tensor = replace(tensor, sample=samples, time=time)
    if absent_samples == "missing":
        if not samples:
            raise UserError("Name the modes that identify a sample: 'data.sample=[subject,day]'.")
        tensor = tensor.without(tensors.absent_samples(tensor, rows.cells))
    if group is None and metadata is None:
        return tensor
    if group is None or (metadata is None and not is_table):
        raise UserError("data.group names a column of the long table, or else of data.metadata.")
    table = data if metadata is None else _source(metadata)
    return replace(tensor, group=_group(tensor, table, str(group), encoding))


def _source(data: Any) -> Any:
    return Path(data).expanduser() if isinstance(data, str | PathLike) else data


def _names(setting: str, names: Any) -> tuple[str, ...]:
    listed = [] if names is None else [names] if np.isscalar(names) else list(names)
    if len({*map(str, listed)}) < len(listed):
        raise UserError(f"{setting} names a mode twice: {listed}.")
    return tuple(map(str, listed))


def _checked(rows: Rows, modes: tuple[str, ...], announce_repeats: bool) -> CountTensor:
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
    if announce_repeats and (repeats := len(places) - len(cells)):
        first = rows.where(int(pd.Series(places).duplicated().argmax()))
        log.warning("Summed %d rows that repeat an earlier cell (first: %s).", repeats, first)
    named = dict(zip(modes, rows.labels, strict=True))
    return CountTensor(named, cells[sums > 0], sums[sums > 0].astype(np.int64), cells[missing])


def _group(
    tensor: CountTensor, table: Any, column: str, encoding: str
) -> tuple[str, str, list[str]]:
    """`column` as a property of the shortest mode whose every label has one value of it."""
    for mode in sorted(tensor.labels, key=lambda mode: len(tensor.labels[mode])):
        values: dict[str, str] = {}
        try:
            pairs = (
                row for _, row in records(table, [mode, column], encoding) if row[1] is not None
            )
            consistent = all(values.setdefault(str(a), str(b)) == str(b) for a, b in pairs)
        except UserError:
            next(records(table, [column], encoding), None)  # raises unless only `mode` is absent
            continue
        labels = [str(label) for label in tensor.labels[mode]]
        if consistent and values.keys() & labels:
            return column, mode, [values.get(label, "(unknown)") for label in labels]
    raise UserError(
        f"data.group is {column!r}, but that column does not have one value for each label of any "
        f"mode ({', '.join(tensor.labels)})."
    )
