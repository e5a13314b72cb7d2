"""The Gibbs sampler over a whole corpus, held in chunks so that w never exists all at once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from convpgds.inference.conditionals import draw_globals
from convpgds.inference.local import LocalSampler, LocalState, Statistics
from convpgds.inference.settings import InferenceSettings
from convpgds.inference.themes import ThemeRates
from convpgds.kernels.batch import Batch
from convpgds.kernels.keys import derive
from convpgds.kernels.records import Locals


class Chunk(NamedTuple):
    """What a chunk keeps between iterations: its counts, with w integrated out."""

    words: Tensor  # these three describe the units
    columns: Tensor
    entry_offsets: Tensor
    assignments: Tensor
    handed_back: Tensor  # [C, T, K], sparse
    scales: Tensor
    thetas: Tensor = torch.empty(0)  # [J, M], with themes


def iterate(
    sampler: LocalSampler,
    settings: InferenceSettings,
    batches: Sequence[Batch],
    chunks: list[Chunk],
    key: int,
    start_thetas: Tensor | None = None,
) -> Statistics:
    """One iteration, in place. `chunks` is empty before the first.

    In each chunk: the sentence sums, delta, w and the counts, collapsed sweeps, the tables, theta.
    After all chunks: D; xi, v and beta; Pi. `LocalSampler.start` explains `start_thetas`; the
    first iteration keeps each token in those themes or the background.
    """
    parts, sampler = [], replace(sampler, background_rate=settings.background_rate)
    model, starting = sampler.model, len(chunks) < len(batches)
    kept = ThemeRates.of(model) if starting and model.settings.themes else None
    transitions = torch.zeros_like(model.transitions, dtype=torch.int32)
    for index, batch in enumerate(batches):
        own_key, sweeps = derive(key, index), settings.sweeps
        if index < len(chunks):
            state = restore(sampler, settings, batch, chunks[index], own_key)
            if settings.link == "bernoulli":
                state = sampler.redraw_counts(batch, state, own_key)
        else:
            state, sweeps = sampler.start(batch, start_thetas, kept), max(sweeps, 1)
            if start_thetas is not None:
                sampler.sweep_within_themes(state, own_key)
                sweeps = 0
        statistics, chunk = collapse(sampler, state, own_key, sweeps)
        chunks[index : index + 1] = [chunk]
        transitions += statistics.transitions  # K x K: too much to keep for each chunk
        parts.append(statistics._replace(transitions=transitions.new_empty(0)))
    pooled = Statistics.pool(parts)._replace(transitions=transitions)
    draw_globals(sampler.kernels, model, pooled, key, settings.mean_filters)
    return pooled


def restore(
    sampler: LocalSampler, settings: InferenceSettings, batch: Batch, chunk: Chunk, key: int
) -> LocalState:
    """Draw the sums again under the new globals, and then delta."""
    units = replace(
        batch, words=chunk.words, columns=chunk.columns, entry_offsets=chunk.entry_offsets
    )
    thetas = chunk.thetas if sampler.model.settings.themes else None
    if not (sampler.model.dynamics.n_chains or settings.draw_scales or settings.link != "poisson"):
        state = sampler.start_at(units, thetas)  # nothing will read the sums, so they stay at means
        return state._replace(
            latents=Locals(chunk.assignments, state.latents.sums), scales=chunk.scales
        )
    handed_back = chunk.handed_back.to_dense()
    state = sampler.draw_sums(units, chunk.assignments, handed_back, chunk.scales, key, thetas)
    return sampler.draw_scales(state, key) if settings.draw_scales else state


def collapse(
    sampler: LocalSampler, state: LocalState, key: int, sweeps: int = 0
) -> tuple[Statistics, Chunk]:
    """After any `sweeps`, draw the tables and theta. Then w can be forgotten."""
    statistics, handed_back = sampler.collect(state, key, sweeps)
    units = state.units.words, state.units.columns, state.units.entry_offsets
    chunk = Chunk(*units, state.latents.assignments, handed_back.to_sparse(), state.scales)
    return statistics, chunk if state.thetas is None else chunk._replace(thetas=state.thetas)
