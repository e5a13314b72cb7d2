"""Batches and priors as the NumPy views that compiled code reads."""

from typing import NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor

from convpgds.kernels.batch import Batch
from convpgds.kernels.cpu.jit import helper, leaf
from convpgds.kernels.cpu.random import Stream, fork
from convpgds.kernels.cpu.simd import Array, f32
from convpgds.kernels.cpu.vectors import LANES
from convpgds.kernels.records import Dynamics


class Text(NamedTuple):
    """A `Batch`."""

    words: Array
    columns: Array
    entries: Array
    positions: Array
    sentences: Array
    keys: Array


class Prior(NamedTuple):
    """`Dynamics`, with each transition matrix readable along either axis."""

    incoming: Array  # [chains, next, previous]
    outgoing: Array  # [chains, previous, next], with rows padded to whole vectors
    bases: Array  # [C, J or 1, K]
    concentration: float
    carried: float  # tau0 carry
    fresh: float  # tau0 (1 - carry)


class Grouping(NamedTuple):
    """`Themes`, with the v that they multiply. Without themes, M is 0."""

    of_filter: Array
    thetas: Array
    shapes: Array
    rates: Array
    factor_weights: Array
    background_words: Array
    n_shared: int  # the filters up to the background's last
    background_rate: float


def view(tensor: Tensor) -> Array:
    """The tensor's own memory. Kernels write to it, so a copy will not do."""
    if not tensor.is_contiguous():
        raise ValueError("Kernels need contiguous tensors.")
    return tensor.detach().numpy()


def text_of(batch: Batch) -> Text:
    offsets = batch.entry_offsets, batch.position_offsets, batch.document_offsets
    return Text(*map(view, (batch.words, batch.columns, *offsets, batch.keys)))


def prior_of(dynamics: Dynamics) -> Prior:
    tau0, carry = dynamics.concentration, dynamics.carry
    incoming = dynamics.transitions[: dynamics.n_chains]
    outgoing = torch.nn.functional.pad(incoming.mT, (0, -incoming.shape[1] % LANES)).contiguous()
    arrays = view(incoming), view(outgoing), view(dynamics.bases())
    return Prior(*arrays, f32(tau0), f32(tau0 * carry), f32(tau0 * (1 - carry)))


def grouping_of(dynamics: Dynamics) -> Grouping:
    themes, v = dynamics.themes, view(dynamics.factor_weights)
    if themes is None:
        nothing = np.empty((0, 0), np.float32)
        return Grouping(
            np.empty(0, np.int64), nothing, nothing, nothing, v, np.empty(0, bool), 0, f32(1)
        )
    assert themes.shapes is not None
    assert themes.rates is not None
    arrays = view(themes.of_filter), view(themes.thetas), view(themes.shapes), view(themes.rates)
    n_shared = int(np.flatnonzero(view(themes.of_filter) < 0).max(initial=-1)) + 1
    background = view(themes.background_words), n_shared, f32(themes.background_rate)
    return Grouping(*arrays, v, *background)


def lanes_of(batch: Batch) -> Array:
    """[threads + 1] boundaries that give each thread documents with about as many positions."""
    starts = view(batch.position_offsets)[view(batch.document_offsets)]
    shares = np.linspace(0, starts[-1], use_torch_threads() + 1)[1:-1]
    middles = (starts[:-1] + starts[1:]) / 2
    return np.concatenate([[0], np.searchsorted(middles, shares), [batch.n_documents]])


def use_torch_threads() -> int:
    """Run as many threads as torch does, and return their number."""
    wanted = torch.get_num_threads()
    threads = min(wanted, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    numba.set_num_threads(threads)
    if torch.get_num_threads() != wanted:  # starting Numba's pool resets torch's count
        torch.set_num_threads(wanted)
    return threads


@helper
def sentence_stream(stream: Stream, text: Text, j: int, t: int) -> Stream:
    """The stream of sentence t, which lies in document j, wherever j stands in the batch."""
    return fork(fork(stream, text.keys[j]), t - text.sentences[j])


@helper
def base_row(prior: Prior, j: int) -> int:
    """Document j's row in the bases."""
    return min(j, prior.bases.shape[1] - 1)


@helper
def length_of(text: Text, t: int) -> int:
    return text.positions[t + 1] - text.positions[t]


@leaf
def sentence_of(text: Text, assignments: Array, t: int) -> tuple[Array, Array, int]:
    """Sentence t's assignments, columns and length. Only a `leaf` may call it."""
    first, stop = text.entries[t], text.entries[t + 1]
    return assignments[first:stop], text.columns[first:stop], length_of(text, t)


@helper
def centre_of(text: Text, e: int, width: int) -> int:
    """Entry e lies under column f of the filter at position `centre - f` of its sentence."""
    return text.columns[e] + (width - 1) // 2


@helper
def covering_columns(centre: int, length: int, width: int) -> range:
    """The filter columns whose positions fall inside the sentence."""
    return range(max(0, centre - length + 1), min(width, centre + 1))
