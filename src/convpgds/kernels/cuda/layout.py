"""The structs that kernels take, as tuples, and the sizes of grids and blocks."""

from typing import NamedTuple

import torch
from torch import Tensor

from convpgds.errors import UserError
from convpgds.kernels.batch import Batch
from convpgds.kernels.cuda.driver import Argument
from convpgds.kernels.cuda.program import MOST_THREADS, PASSES, WORKSPACE_ROWS
from convpgds.kernels.keys import DeviceKey
from convpgds.kernels.records import Counts, Dynamics

WARP = 32
THREADS = 256
"""The block of kernels whose threads or warps are independent."""

MOST_FILTERS = 8192
"""A list of K indices must fit in shared memory, and both transition matrices in 32-bit offsets."""

SHARED_BYTES = 47 * 1024
"""What every GPU gives a block without being asked, less the kernels' fixed arrays."""

STREAMING_THREADS = 2**18
"""Enough to fill a large GPU. It is fixed, so that sums are added in one order on any."""

MOST_TURNS = 2**17
"""Of a document's entries in one launch of the sweep. A display's watchdog ends a long launch."""

_WEIGHTS_PER_THREAD = 3  # in the sweep; fewer need more warps, whose masses must then be added


class Simplex(NamedTuple):
    values: Tensor
    n_rows: int
    n_stripes: int
    n_columns: int
    pack: int

    @property
    def grid(self) -> tuple[int]:
        return (blocks_for(self.n_stripes * self.n_columns // self.pack),)


def blocks_for(threads: int, block: int = THREADS) -> int:
    return -(-threads // block)


def threads_for(items: int) -> int:
    """Whole warps that give each item a thread, up to the largest block."""
    return min(blocks_for(items, WARP) * WARP, MOST_THREADS)


def sweep_threads(width: int, n_filters: int) -> int:
    """One warp for the neighbours, and threads for each filter column."""
    _check_limit("a filter's width", width, MOST_THREADS - WARP)
    return threads_for(WARP + width * blocks_for(n_filters, _WEIGHTS_PER_THREAD))


def sweep_turns(batch: Batch, sweeps: int) -> list[tuple[int, int]]:
    """Each launch's turns. One document may hold all the entries; to look would mean waiting."""
    last = PASSES * (sweeps + 1) * len(batch.words)
    return [(begin, begin + MOST_TURNS) for begin in range(0, last + 1, MOST_TURNS)]


def key_of(key: int | DeviceKey) -> Argument:
    return (key.tensor, 0) if isinstance(key, DeviceKey) else (None, key)


def number_of(number: float | Tensor) -> Argument:
    return (number, 0.0) if isinstance(number, Tensor) else (None, number)


def text_of(batch: Batch) -> Argument:
    offsets = batch.entry_offsets, batch.position_offsets, batch.document_offsets
    sizes = len(batch.words), batch.n_positions, batch.n_sentences, batch.n_documents
    return batch.words, batch.columns, *offsets, batch.keys, *sizes


def filters_of(filters: Tensor) -> Argument:
    return filters, *filters.shape[1:]


def prior_of(dynamics: Dynamics) -> Argument:
    n_layers, n_filters = dynamics.factor_weights.shape
    _check_limit("the number of filters", n_filters, MOST_FILTERS)
    incoming, bases = dynamics.transitions, dynamics.bases()
    tau0, carry = dynamics.concentration, dynamics.carry
    factors, sizes = (tau0, tau0 * carry, tau0 * (1 - carry)), (n_layers, n_filters)
    matrices = incoming, incoming.mT.contiguous()
    return *matrices, bases, bases.shape[1], *factors, dynamics.n_chains, *sizes


def grouping_of(dynamics: Dynamics) -> Argument:
    if dynamics.themes is None:
        return None, None, None, None, None, None, 1.0, 0
    of_filter, thetas, background_words, shapes, rates, background_rate = dynamics.themes
    arrays = of_filter, thetas, shapes, rates, dynamics.factor_weights, background_words
    return *arrays, background_rate, thetas.shape[1]


def workspace(n_blocks: int, sums: Tensor) -> tuple[Tensor | None, int]:
    """The blocks' workspaces in global memory, or else the shared bytes that each block needs."""
    words = WORKSPACE_ROWS * sums.shape[2] + 1
    return (None, 4 * words) if 4 * words <= SHARED_BYTES else (sums.new_empty(n_blocks, words), 0)


def simplex_of(values: Tensor, *read_with: Tensor, packed: bool = True) -> Simplex:
    """Rows are read four columns at a time where they, and those of `read_with`, are aligned."""
    n_rows, n_columns = values.shape
    aligned = all(tensor.data_ptr() % 16 == 0 for tensor in (values, *read_with))
    pack = 4 if packed and aligned and n_columns % 4 == 0 else 1
    n_stripes = min(n_rows, blocks_for(STREAMING_THREADS * pack, n_columns))
    return Simplex(values, n_rows, n_stripes, n_columns, pack)


def posterior_of(counts: Counts, prior: Tensor, rho: float) -> Argument:
    return *counts, prior, int(len(prior) > 1), number_of(rho)


def integers_like(tensor: Tensor) -> Tensor:
    return torch.zeros(tensor.shape, dtype=torch.int32, device=tensor.device)


def _check_limit(name: str, value: int, most: int) -> None:
    if value > most:
        raise UserError(f"With backend=cuda, {name} can be at most {most:,}; it is {value:,}.")
