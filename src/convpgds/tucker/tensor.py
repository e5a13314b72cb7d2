"""A labelled count tensor, stored by its non-zeros, in which missing is not zero."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from convpgds.errors import UserError, printable
from convpgds.tucker.labels import places_of
from convpgds.tucker.model import all_indices
from convpgds.tucker.settings import MOST_LISTED

EVERY = -1  # as an index: the whole mode
UNKNOWN_GROUP = "(unknown)"

_COUNTED_NAMES = {"taxon", "taxa", "otu", "asv", "species", "genus", "gene", "feature", "word"}
_SUBJECT_NAMES = {"subject", "patient", "participant", "person", "individual", "host", "donor"}
_SUBJECT_NAMES |= {"mouse", "animal", "sample", "site", "plot", "replicate"}


@dataclass(frozen=True)
class CountTensor:
    """Any cell that is neither in `cells` nor in a block of `missing` is zero."""

    labels: dict[str, list[Any]]  # each mode's name and its labels, in order
    cells: np.ndarray  # [non-zeros, modes]
    counts: np.ndarray  # [non-zeros]
    missing: np.ndarray  # [blocks, modes], disjoint: cells, and samples with EVERY elsewhere
    sample: tuple[str, ...] = ()  # the modes that identify a sample
    # The sampler sees neither the time nor the group.
    time: str | None = None  # the mode that is time
    group: tuple[str, str, list[str]] | None = None  # ("diet", "subject", each subject's diet)
    depth: str | None = None  # where depths come from: "total", or a column
    depths: np.ndarray | None = None  # [*sample_shape], NaN where unknown
    depth_unit: float = 1.0  # the depth of a usual sample
    warnings: Sequence[str] = ()  # from reading it
    times: np.ndarray | None = None  # [labels of time]: where each lies, in any unit

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.labels.values()))

    @property
    def observed_cells(self) -> float:
        return math.prod(self.shape) - self.size_of(self.missing)

    @property
    def sample_shape(self) -> tuple[int, ...]:
        """The lengths of the modes that identify a sample."""
        lengths = tuple(len(self.labels[mode]) for mode in self.sample)
        if (samples := math.prod(lengths)) > MOST_LISTED:
            raise UserError(
                f"data.sample gives {samples:,} possible samples; the limit is {MOST_LISTED:,}."
            )
        return lengths

    def counted_mode(self, besides: str | None = None) -> str:
        """The mode of the things counted, such as taxa. Of those that may be it, the longest."""

        def rank(mode: str) -> tuple[int, ...]:
            is_free = mode not in (besides, self.time), mode not in self.sample
            return *is_free, *self.seems_counted(mode), len(self.labels[mode])

        return max(self.labels, key=rank)

    def seems_counted(self, mode: str) -> tuple[int, bool]:
        """Higher for a name like `taxon`; lower for one like `subject`, and for having groups."""
        words = {*re.findall("[a-z]+", mode.lower())}
        by_name = bool(words & _COUNTED_NAMES) - bool(words & _SUBJECT_NAMES)
        return by_name, self.group is None or self.group[1] != mode

    def ordered_times(self) -> pd.Series:
        """Where each label of time lies, by label, from first to last."""
        labels = pd.Index(self.labels[str(self.time)], dtype=object)
        return pd.Series(self.times, labels).sort_values(kind="stable")

    def places(self, modes: Iterable[str]) -> list[int]:
        return [list(self.labels).index(mode) for mode in modes]

    def blocks(self, indices: np.ndarray, modes: tuple[str, ...]) -> np.ndarray:
        """The blocks with `indices` [n, len(modes)] in the named modes and EVERY in the rest."""
        blocks = np.full((len(indices), len(self.labels)), EVERY)
        blocks[:, self.places(modes)] = indices
        return blocks

    def size_of(self, blocks: np.ndarray) -> float:
        """How many cells the blocks cover."""
        return float(np.where(blocks == EVERY, self.shape, 1).prod(axis=1, dtype=float).sum())

    def cells_of(self, blocks: np.ndarray) -> np.ndarray:
        """Every cell that the blocks cover, [n, modes]."""
        if (size := self.size_of(blocks)) > MOST_LISTED:
            raise UserError(f"That would list {size:,.0f} cells; the limit is {MOST_LISTED:,}.")
        for mode, length in enumerate(self.shape):
            whole = blocks[:, mode] == EVERY
            spread = np.repeat(blocks[whole], length, axis=0)
            spread[:, mode] = np.arange(len(spread)) % length
            blocks = np.concatenate([blocks[~whole], spread])
        return blocks

    def counts_at(self, cells: np.ndarray) -> np.ndarray:
        return np.append(self.counts, 0)[positions(cells, self.cells)]

    def labelled(self, cells: np.ndarray) -> pd.DataFrame:
        """A table with one column of labels for each mode."""
        modes = zip(self.labels.items(), cells.T, strict=True)
        return pd.DataFrame({mode: pd.Index(labels)[at] for (mode, labels), at in modes})

    def indices_of(self, table: pd.DataFrame) -> np.ndarray:
        """The inverse of `labelled`. Labels are matched as text, so 7 finds "7"."""
        columns = []
        for mode, labels in self.labels.items():
            if mode not in table:
                raise UserError(f"The cells need a column for each mode; {mode!r} is absent.")
            columns.append(places_of(table[mode], labels))
            if len(unknown := table[mode][columns[-1] < 0]):
                raise UserError(f"The tensor has no {mode} {str(unknown.iloc[0])!r}.")
        return np.stack(columns, axis=1)

    def without(self, blocks: np.ndarray) -> "CountTensor":
        """The same tensor with some cells, or some samples, missing too."""
        kept = ~covered(self.cells, blocks)
        older = self.missing[~covered(self.missing, blocks)]
        missing = np.concatenate([older, blocks[~covered(blocks, older)]])
        return replace(self, cells=self.cells[kept], counts=self.counts[kept], missing=missing)

    def sizes(self) -> dict[str, int]:
        """What `metrics.json` says of the data."""
        sizes = {f"labels/{mode}": len(labels) for mode, labels in self.labels.items()}
        sizes |= {"non_zeros": len(self.counts), "counts": int(self.counts.sum())}
        sizes["missing_cells"] = int(self.size_of(self.missing))
        return {f"data/{name}": size for name, size in sizes.items()}

    def describe(self) -> str:
        modes = " x ".join(f"{printable(m)} ({len(labels):,})" for m, labels in self.labels.items())
        return (
            f"{modes}: {len(self.counts):,} non-zero cells holding {self.counts.sum():,} counts, "
            f"and {self.size_of(self.missing):,.0f} missing cells"
        )


def hold_out(
    key: int, tensor: CountTensor, share: float, unit: str, most_cells: int
) -> tuple[CountTensor, np.ndarray, np.ndarray]:
    """Hide a random share of the "cells" or "samples": (training tensor, cells, their counts).

    The choice depends on the shape alone, so zeros are held out like any other count.
    """
    if unit == "samples" and not tensor.sample:
        raise UserError(
            "To hold out samples, name the modes that identify one: data.sample=[subject,day]."
        )
    modes = tensor.sample if unit == "samples" else tuple(tensor.labels)
    lengths = [len(tensor.labels[mode]) for mode in modes]
    units = math.prod(lengths)
    number = min(round(share * units), max(most_cells * units // math.prod(tensor.shape), 1))
    random = np.random.default_rng(key)
    if units < 2**62:
        chosen = np.stack(np.unravel_index(random.choice(units, number, replace=False), lengths), 1)
    else:
        chosen = np.unique(random.integers(lengths, size=(number, len(lengths))), axis=0)
    blocks = tensor.blocks(chosen, modes)
    cells = tensor.cells_of(blocks)
    cells = cells[~covered(cells, tensor.missing)]
    return tensor.without(blocks), cells, tensor.counts_at(cells)


def restored(training: CountTensor, cells: np.ndarray, counts: np.ndarray) -> CountTensor:
    """The inverse of `hold_out`."""
    whole = (training.missing == EVERY).any(axis=1)
    samples, places = training.missing[whole], training.places(training.sample)
    hidden = np.zeros(len(samples), bool)
    if len(samples):
        hidden = positions(samples[:, places], np.unique(cells[:, places], axis=0)) >= 0
    listed = np.concatenate([training.missing[~whole], training.cells_of(samples[hidden])])
    return replace(
        training,
        cells=np.concatenate([training.cells, cells[counts > 0]]),
        counts=np.concatenate([training.counts, counts[counts > 0]]),
        missing=np.concatenate([samples[~hidden], listed[positions(listed, cells) < 0]]),
    )


def absent_samples(tensor: CountTensor, present: np.ndarray) -> np.ndarray:
    """The samples in which none of the cells `present` lies, as blocks."""
    blocks = tensor.blocks(all_indices(tensor.sample_shape), tensor.sample)
    fixed = blocks[0] != EVERY
    return blocks[positions(blocks[:, fixed], np.unique(present[:, fixed], axis=0)) < 0]


def positions(rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each of `rows` stands among some distinct rows, or -1."""
    if not len(rows) or not len(among):
        return np.full(len(rows), -1)
    index = pd.MultiIndex.from_arrays(among.T)
    return index.get_indexer(pd.MultiIndex.from_arrays(rows.T))


def covered(inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """Whether each cell or block of `inner` lies within a block of `outer`."""
    inside = np.zeros(len(inner), bool)
    while len(outer):
        fixed = outer[0] != EVERY
        alike = ((outer != EVERY) == fixed).all(axis=1)
        inside |= positions(inner[:, fixed], outer[alike][:, fixed]) >= 0
        outer = outer[~alike]
    return inside
