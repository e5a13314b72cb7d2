"""Sums and splits over (cell, active core entry) pairs, without forming either tensor.

Modes are visited from the longest to the shortest; a mode's place in that order is its level.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from convpgds.tucker import kernels

_CELLS_A_BLOCK, _MOST_BLOCKS, _MOST_SCRATCH = 1024, 16, 2**25


class Allocation(NamedTuple):
    """Counts split among the active entries, summed in the ways that the conditionals need."""

    by_factor: list[np.ndarray]  # [rows, components] for each mode
    by_entry: np.ndarray  # [active]
    rates: np.ndarray  # [cells]


def arrange(cells: np.ndarray, shape: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """`cells` [n, modes] in the form that `CoreTree` takes, and the order of their rows in it.

    An index of -1 stands for the whole mode.
    """
    by_level = cells[:, modes_by_level(shape)]
    order = np.lexsort(by_level.T)
    return np.ascontiguousarray(by_level[order], np.int32), order


class CoreTree:
    """The active core entries as a tree, in which equal leading indices are one node."""

    def __init__(self, entries: np.ndarray, values: np.ndarray, shape: Sequence[int]) -> None:
        self.entries, self._modes = entries, modes_by_level(shape)
        by_level = entries[:, self._modes].T
        self._order = np.lexsort(by_level[::-1])
        by_level = by_level[:, self._order]

        # opens[level, i]: entry i is the first under its node. Nodes are numbered breadth first.
        opens = np.ones(by_level.shape, bool)
        np.logical_or.accumulate(by_level[:, 1:] != by_level[:, :-1], out=opens[:, 1:])
        nodes = opens.cumsum().reshape(opens.shape)
        self._columns = np.concatenate([[0], by_level[opens]]).astype(np.uint64)
        self._children = np.concatenate([[1], nodes[1:][opens[:-1]], [len(self._columns)]])
        self._children = self._children.astype(np.uint64)
        self._first_nodes = np.concatenate([[0, 1], 1 + opens.sum(axis=1).cumsum()])
        self._leaves = slice(self._first_nodes[-2], None)
        self._weights = np.zeros(len(self._columns))
        self._weights[self._leaves] = values[self._order]

    def rates(self, cells: np.ndarray, factors: Sequence[np.ndarray]) -> np.ndarray:
        """The Poisson rate of each arranged cell."""
        return self._walk(kernels.RATES, cells, factors).rates

    def allocate(
        self, key: int, cells: np.ndarray, counts: np.ndarray, factors: Sequence[np.ndarray]
    ) -> Allocation:
        """Split each cell's count among the entries, in proportion to their parts of its rate."""
        walked = self._walk(kernels.ALLOCATE, cells, factors, key, counts)
        return walked._replace(by_factor=[counts[1:] for counts in walked.by_factor])

    def factor_exposure(
        self,
        cells: np.ndarray,
        factors: Sequence[np.ndarray],
        mode: int,
        weights: np.ndarray | None = None,
    ) -> np.ndarray:
        """The derivative of the cells' weighted total rate by each loading of one mode."""
        exposure = self._walk(self._modes.index(mode), cells, factors, 0, weights).by_factor[mode]
        return exposure[0] + exposure[1:]

    def core_exposure(
        self, cells: np.ndarray, factors: Sequence[np.ndarray], weights: np.ndarray | None = None
    ) -> np.ndarray:
        """The derivative of the cells' weighted total rate by each entry's value."""
        return self._walk(len(factors), cells, factors, 0, weights).by_entry

    def _walk(
        self,
        job: int,
        cells: np.ndarray,
        factors: Sequence[np.ndarray],
        key: int = 0,
        counts: np.ndarray | None = None,
    ) -> Allocation:
        # Each matrix follows a row of its column sums, which is what the index -1 reads.
        parts, spans = [], {}
        levels, end = np.zeros((len(self._first_nodes), 3), np.int64), 0
        levels[:, 0] = self._first_nodes
        for level, mode in enumerate(self._modes):
            factor, width = factors[mode], factors[mode].shape[1]
            parts += [factor.sum(axis=0), factor.ravel()]
            levels[level, 1:] = end + width, width
            spans[mode] = slice(end, end := end + width + factor.size)

        blocks = max(1, min(len(cells) // _CELLS_A_BLOCK, _MOST_BLOCKS, _MOST_SCRATCH // end))
        weights = np.repeat(self._weights[None], blocks, axis=0)
        flows, sums, rates = np.zeros_like(weights), np.zeros((blocks, end)), np.empty(len(cells))
        tree, flat = (levels, self._children, self._columns), np.concatenate(parts)
        counts = np.ones(len(cells)) if counts is None else counts
        kernels.walk(job, key, cells, counts, *tree, flat, weights, flows, sums, rates)

        total, by_entry = sums.sum(axis=0), np.empty(len(self._order))
        by_entry[self._order] = flows[:, self._leaves].sum(axis=0)
        by_factor = [total[spans[m]].reshape(-1, f.shape[1]) for m, f in enumerate(factors)]
        return Allocation(by_factor, by_entry, rates)


def modes_by_level(shape: Sequence[int]) -> list[int]:
    return sorted(range(len(shape)), key=lambda mode: -shape[mode])
