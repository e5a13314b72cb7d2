"""Groups of different sizes, kept as one flat array and the offsets between groups."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

_BLOCK_ITEMS = 1 << 21


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    """int64 [n + 1] boundaries of n consecutive groups."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def gather(offsets: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of the items of `groups`, in that order, and the offsets between them."""
    starts = offsets[groups]
    sizes = offsets[groups + 1] - starts
    bounds = offsets_of(sizes)
    return np.repeat(starts - bounds[:-1], sizes) + np.arange(bounds[-1]), bounds


def blocks(offsets: np.ndarray, groups: np.ndarray) -> Iterator[np.ndarray]:
    """`groups` in runs that are small enough to gather, however large the whole is."""
    block_of_group = np.cumsum(offsets[groups + 1] - offsets[groups]) // _BLOCK_ITEMS
    yield from np.split(groups, np.flatnonzero(np.diff(block_of_group)) + 1)


class Strings(Sequence[str]):
    """Strings stored end to end as UTF-8, and decoded only when asked for."""

    def __init__(self, utf8: np.ndarray, offsets: np.ndarray) -> None:
        self._utf8, self._offsets = utf8, offsets

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[i] for i in place]
        return self._utf8[self._offsets[place] : self._offsets[place + 1]].tobytes().decode()
