"""How deeply each sample was measured. Depth scales its rates, so factors describe composition."""

from dataclasses import replace

import numpy as np

from convpgds.tucker.model import all_indices
from convpgds.tucker.tensor import EVERY, CountTensor, positions

TOTAL = "total"  # as `data.depth`: each sample's own counts, and not a column


def with_depths(tensor: CountTensor, unit: float | None = None) -> CountTensor:
    """A training tensor with its depths settled. `unit` is the depth that counts as 1."""
    depths = _totals(tensor) if tensor.depth == TOTAL else tensor.depths
    if depths is None:
        return tensor
    return replace(tensor, depths=depths, depth_unit=unit or float(np.nanmedian(depths)))


def depths_at(tensor: CountTensor, cells: np.ndarray) -> np.ndarray:
    """The relative depth of each cell's or block's sample. An unknown depth is the usual one, 1."""
    if tensor.depths is None:
        return np.ones(len(cells))
    depths = tensor.depths[*cells[:, tensor.places(tensor.sample)].T]
    return np.nan_to_num(depths / tensor.depth_unit, nan=1.0)


def sample_blocks(tensor: CountTensor) -> np.ndarray:
    """Every possible sample, in C order."""
    return tensor.blocks(all_indices(tensor.sample_shape), tensor.sample)


def _totals(tensor: CountTensor) -> np.ndarray:
    """Each sample's observed counts, over the part of an average sample that those cells hold.

    So a sample does not look shallow because a common taxon is missing or held out.
    """
    shape, places = tensor.sample_shape, tensor.places(tensor.sample)
    size = int(np.prod(shape))

    def by_sample(cells: np.ndarray, amounts: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(np.ravel_multi_index(cells[:, places].T, shape), amounts, size)

    whole = (tensor.missing == EVERY).any(axis=1)
    lost, gaps = tensor.missing[whole], tensor.missing[~whole]
    kinds, kind = np.unique(np.delete(tensor.cells, places, 1), axis=0, return_inverse=True)
    gap_kind = positions(np.delete(gaps, places, 1), kinds)
    gaps, gap_kind = gaps[gap_kind >= 0], gap_kind[gap_kind >= 0]
    seen = size - len(lost) - np.bincount(gap_kind, minlength=len(kinds))
    usual = np.bincount(kind.ravel(), tensor.counts) / seen
    observed = 1 - by_sample(gaps, usual[gap_kind] / usual.sum()) - by_sample(lost)
    totals = np.maximum(by_sample(tensor.cells, tensor.counts), 1)
    return (totals / np.where(observed > 1e-9, observed, np.nan)).reshape(shape)
