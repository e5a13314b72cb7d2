"""Arrays, sparse arrays and coordinate files, whose labels are their indices."""

import math
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from convpgds.errors import UserError
from convpgds.io.tables import Notes, open_text
from convpgds.io.tables.files import open_bytes
from convpgds.tucker.sources import Rows, parse_count

LARGEST_INDEX = 10**18 - 1
MOST_UNUSED = 10_000  # a mode keeps this many indices that no row uses, or as many as are used

Line = tuple[int, list[str]]  # its number and its fields


def frostt_rows(path: Path, encoding: str, notes: Notes) -> Rows:
    """Each line has a cell's indices, from 1, and then its count. `#` starts a comment."""
    cells, counts, numbers = array("q"), array("d"), array("q")
    with open_text(path, encoding) as file:
        lines, shape, promised = _after_header(path, _fields(file))
        limits = shape
        for number, fields in lines:
            limits = limits or [LARGEST_INDEX] * (len(fields) - 1)
            indices = [_whole(text) for text in fields[:-1]]
            if len(indices) != len(limits) or not all(map(_within, indices, limits)):
                most = " x ".join(map(str, shape)) or "10^18"
                raise UserError(
                    f"{path}, row {number}: expected {len(limits)} indices from 1 to {most}, and "
                    "then a count."
                )
            cells.extend(indices)
            counts.append(parse_count(fields[-1], f"{path}, row {number}"))
            numbers.append(number)
    if shape and promised != len(counts):
        raise UserError(f"{path} has {len(counts):,} cells, and its header says {promised:,}.")
    table = np.array(cells).reshape(len(counts), len(limits))
    labels, places = _in_use(table - 1, shape or table.max(axis=0, initial=0), 1, notes)
    return Rows(labels, places, np.array(counts), lambda i: f"{path}, row {numbers[i]}")


def sparse_rows(values: Any, notes: Notes) -> Rows:
    """From a SciPy sparse array or matrix. A stored NaN is missing."""
    listed = values.tocoo(copy=True)
    listed.sum_duplicates()
    _check_numbers("The array", listed)
    cells = np.stack(listed.coords, axis=1).astype(np.int64)
    labels, indices = _in_use(cells, listed.shape, 0, notes)
    counts = listed.data.astype(float)
    return Rows(labels, indices, counts, lambda i: f"The array, cell {cells[i].tolist()}")


def array_rows(values: Any, mask: Any) -> Rows:
    """A cell is missing if it is NaN, masked in a masked array, or false in `mask`."""
    name = values if isinstance(values, Path) else "The array"
    values = np.ma.asarray(_load_array(values) if isinstance(values, Path) else values)
    _check_numbers(name, values)
    counts = values.astype(float).filled(np.nan)
    if mask is not None:
        if np.shape(mask) != counts.shape:
            raise UserError(f"The mask has shape {np.shape(mask)}, and the array {counts.shape}.")
        counts = np.where(mask, counts, np.nan)
    cells = np.argwhere(counts)
    labels = [list(range(length if counts.size else 0)) for length in counts.shape]
    return Rows(labels, cells, counts[counts != 0], lambda i: f"{name}, cell {cells[i].tolist()}")


def _check_numbers(name: object, values: Any) -> None:
    if values.dtype.kind not in "biuf" or not values.ndim:
        raise UserError(f"{name} must hold numbers, in two or more modes; it holds {values.dtype}.")


def _in_use(
    cells: np.ndarray, shape: Iterable[int], first: int, notes: Notes
) -> tuple[list[list[int]], np.ndarray]:
    """Each mode's labels, from `first`, and the cells' places among them."""
    labels, places = [], cells.copy()
    for mode, length in enumerate(shape):
        used, compact = np.unique(cells[:, mode], return_inverse=True)
        if (unused := length - len(used)) > max(MOST_UNUSED, len(used)):
            notes.warn(f"Left out {unused:,} indices of axis {mode} that have no count.")
            places[:, mode] = compact
        else:
            used = np.arange(length)
        labels.append((used + first).tolist())
    return labels, places


def _load_array(path: Path) -> np.ndarray:
    """NumPy's own reader would first allocate whatever the header claims."""
    npy = np.lib.format
    with open_bytes(path) as file:
        try:
            is_first = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
            shape, by_column, kind = read_header(file)
            values = np.frombuffer(file.read(), kind, math.prod(shape))
            return values.reshape(shape, order="F" if by_column else "C")
        except (ValueError, OverflowError) as error:
            raise UserError(f"{path} is truncated, or not a .npy file of numbers.") from error


def _after_header(path: Path, lines: Iterator[Line]) -> tuple[Iterator[Line], list[int], int]:
    """The lines of cells; and the shape and number of cells, from a Tensor Toolbox header."""
    top = list(islice(lines, 4))
    if not top or top[0][1] != ["sptensor"]:
        return chain(top, lines), [], 0
    header = [[_whole(text) for text in fields] for _, fields in top[1:]]
    if len(header) < 3 or header[0] != [len(header[1])] or len(header[2]) != 1:
        raise UserError(
            f"{path}: after 'sptensor' come three lines: the number of modes, their lengths, and "
            "the number of cells."
        )
    return lines, header[1], header[2][0]


def _fields(lines: Iterable[str]) -> Iterator[Line]:
    for number, line in enumerate(lines, 1):
        if fields := line.partition("#")[0].split():
            yield number, fields


def _whole(text: str) -> int:
    """0 for anything but an index."""
    return int(text) if text.isdecimal() and len(text) <= 18 else 0


def _within(index: int, limit: int) -> bool:
    return 1 <= index <= limit
