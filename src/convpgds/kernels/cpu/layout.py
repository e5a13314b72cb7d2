"""Batches and priors as the NumPy views that compiled code reads."""

from typing import NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor

from convpgds.kernels.batch import Batch
from convpgds.kernels.cpu.jit import inline
from convpgds.kernels.cpu.random import Stream, fork
from convpgds.kernels.cpu.simd import Array, f32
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
    outgoing: Array  # [chains, previous, next]
    factor_weights: Array
    concentration: float


def view(tensor: Tensor) -> Array:
    """The tensor's own memory. Kernels write to it, so a copy will not do."""
    if not tensor.is_contiguous():
        raise ValueError("Kernels need contiguous tensors.")
    return tensor.detach().numpy()


def text_of(batch: Batch) -> Text:
    offsets = batch.entry_offsets, batch.position_offsets, batch.document_offsets
    return Text(*map(view, (batch.words, batch.columns, *offsets, batch.keys)))


def prior_of(dynamics: Dynamics) -> Prior:
    transitions, factor_weights, concentration = dynamics
    outgoing = transitions.mT.contiguous()
    return Prior(view(transitions), view(outgoing), view(factor_weights), f32(concentration))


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


@inline
def sentence_stream(stream: Stream, text: Text, j: int, t: int) -> Stream:
    """The stream of sentence t, which lies in document j, wherever j stands in the batch."""
    return fork(fork(stream, text.keys[j]), t - text.sentences[j])


@inline
def length_of(text: Text, t: int) -> int:
    return text.positions[t + 1] - text.positions[t]


@inline
def centre_of(text: Text, e: int, width: int) -> int:
    """Entry e lies under column f of the filter at position `centre - f` of its sentence."""
    return text.columns[e] + (width - 1) // 2


@inline
def covering_columns(centre: int, length: int, width: int) -> range:
    """The filter columns whose positions fall inside the sentence."""
    return range(max(0, centre - length + 1), min(width, centre + 1))
