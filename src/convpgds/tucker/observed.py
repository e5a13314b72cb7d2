"""Training data as the sampler takes it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import gammaln

from convpgds.tucker.contraction import arrange, modes_by_level
from convpgds.tucker.depth import depths_at, sample_blocks
from convpgds.tucker.model import all_indices
from convpgds.tucker.tensor import CountTensor


@dataclass(frozen=True)
class Observed:
    """A cell's exposure is its sample's depth, or 0 if it is missing.

    That is 1 less the `hidden` weights of the `missing` blocks in which it lies, so a sum over
    cells is a product of column sums less a short sum over blocks.
    """

    shape: tuple[int, ...]
    cells: np.ndarray  # [non-zeros, levels]
    counts: np.ndarray  # [non-zeros]
    missing: np.ndarray  # [blocks, levels]
    log_factorials: float
    share: float = 1.0  # below 1 if the counts were thinned, which scales every exposure
    hidden: np.ndarray | None = None  # [blocks]; None: all 1
    depths: np.ndarray | None = None  # [non-zeros]; None: all 1
    deepest: float = 1.0
    # With tables for counts: what the dispersed mode's rows of loadings stand multiplied by.
    weights: np.ndarray | None = None
    grid: np.ndarray | None = None  # [*shape], every cell's exposure, in place of the blocks

    @classmethod
    def of(
        cls, shape: tuple[int, ...], cells: np.ndarray, counts: np.ndarray, missing: np.ndarray
    ) -> Self:
        """From the arrays of a `CountTensor` that has no depths."""
        cells, order = arrange(cells, shape)
        counts = counts[order].astype(float)
        return cls(shape, cells, counts, arrange(missing, shape)[0], gammaln(counts + 1).sum())

    @classmethod
    def from_tensor(cls, tensor: CountTensor, whole: bool = False) -> Self:
        """`whole` lists every cell's exposure too, as subject effects need."""
        data = cls.of(tensor.shape, tensor.cells, tensor.counts, tensor.missing)
        if whole:
            grid = depths_at(tensor, all_indices(tensor.shape)).reshape(tensor.shape)
            grid[*tensor.cells_of(tensor.missing).T] = 0
            data = replace(data, grid=grid)
        if tensor.depths is None:
            return data
        samples = sample_blocks(tensor)
        sampled = depths_at(tensor, samples)
        hidden = np.concatenate([1 - sampled, depths_at(tensor, tensor.missing)])
        blocks, order = arrange(np.concatenate([samples, tensor.missing]), tensor.shape)
        depths = depths_at(tensor, tensor.cells)[arrange(tensor.cells, tensor.shape)[1]]
        return replace(
            data, missing=blocks, hidden=hidden[order], depths=depths, deepest=sampled.max()
        )

    def rows(self, mode: int) -> np.ndarray:
        """Each non-zero's index along `mode`."""
        return self.cells[:, modes_by_level(self.shape).index(mode)]

    def deepened(self, rates: np.ndarray) -> np.ndarray:
        """The non-zeros' rates at their samples' depths."""
        return rates if self.depths is None else rates * self.depths
