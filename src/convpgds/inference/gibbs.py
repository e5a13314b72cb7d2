"""The Gibbs sampler over a whole corpus, held in chunks so that w never exists all at once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from torch import Tensor

from convpgds.inference.conditionals import draw_globals
from convpgds.inference.local import LocalSampler, LocalState, Statistics
from convpgds.inference.settings import InferenceSettings
from convpgds.kernels.batch import Batch
from convpgds.kernels.keys import derive


class Chunk(NamedTuple):
    """What a chunk keeps between iterations: its counts, with w integrated out."""

    words: Tensor  # these three describe the units
    columns: Tensor
    entry_offsets: Tensor
    assignments: Tensor
    handed_back: Tensor  # [C, T, K], sparse
    scales: Tensor


def iterate(
    sampler: LocalSampler,
    settings: InferenceSettings,
    batches: Sequence[Batch],
    chunks: list[Chunk],
    key: int,
) -> Statistics:
    """One iteration, in place. `chunks` is empty before the first.

    In each chunk: the sentence sums, delta, w and the counts, collapsed sweeps, then the tables.
    After all chunks: D; xi, v and beta; Pi.
    """
    parts = []
    for index, batch in enumerate(batches):
        own_key = derive(key, index)
        if index < len(chunks):
            state = restore(sampler, settings, batch, chunks[index], own_key)
            if settings.link == "bernoulli":
                state = sampler.redraw_counts(batch, state, own_key)
            sampler.sweep(state, settings.sweeps, own_key)
        else:
            state = sampler.start(batch)
            sampler.sweep(state, max(settings.sweeps, 1), own_key)
        statistics, chunk = collapse(sampler, state, own_key)
        chunks[index : index + 1] = [chunk]
        parts.append(statistics)
    pooled = Statistics.pool(parts)
    draw_globals(sampler.kernels, sampler.model, pooled, key)
    return pooled


def restore(
    sampler: LocalSampler, settings: InferenceSettings, batch: Batch, chunk: Chunk, key: int
) -> LocalState:
    """Draw the sums again under the new globals, and then delta."""
    units = replace(
        batch, words=chunk.words, columns=chunk.columns, entry_offsets=chunk.entry_offsets
    )
    handed_back = chunk.handed_back.to_dense()
    state = sampler.draw_sums(units, chunk.assignments, handed_back, chunk.scales, key)
    return sampler.draw_scales(state, key) if settings.draw_scales else state


def collapse(sampler: LocalSampler, state: LocalState, key: int) -> tuple[Statistics, Chunk]:
    """Draw the tables, after which w can be forgotten."""
    statistics, handed_back = sampler.collect(state, key)
    units = state.units.words, state.units.columns, state.units.entry_offsets
    return statistics, Chunk(
        *units, state.latents.assignments, handed_back.to_sparse(), state.scales
    )
