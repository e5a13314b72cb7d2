"""The collapsed local sweep, one token at a time in all documents at once."""

import torch
from torch import Tensor

from convpgds.kernels.batch import Batch
from convpgds.kernels.keys import derive
from convpgds.kernels.records import Dynamics, Inferred, Locals, Tables
from convpgds.kernels.reference.chains import Chains, draw_tables, position_counts, walk
from convpgds.kernels.reference.draws import categorical, uniform
from convpgds.kernels.reference.tokens import as_assignments, covering_positions


def sweep(
    batch: Batch,
    filters: Tensor,
    dynamics: Dynamics,
    state: Locals,
    rates: Tensor,
    sweeps: int,
    key: int,
) -> None:
    nothing_hidden = torch.zeros_like(batch.words, dtype=torch.bool)
    infer(batch, filters, filters[0], dynamics, state, rates, nothing_hidden, sweeps, 0, key)


def sweep_to_tables(
    batch: Batch,
    filters: Tensor,
    dynamics: Dynamics,
    state: Locals,
    rates: Tensor,
    sweeps: int,
    key: int,
) -> Tables:
    """The long way round: tables that are drawn afresh have the same distribution."""
    sweep(batch, filters, dynamics, state, rates, sweeps, key)
    return draw_tables(batch, dynamics, state, filters.shape[1], derive(key, "tables"))


def infer(
    batch: Batch,
    filters: Tensor,
    column_mass: Tensor,
    dynamics: Dynamics,
    state: Locals,
    rates: Tensor,
    hidden: Tensor,
    burn_in: int,
    kept: int,
    key: int,
) -> Inferred:
    assignments, (_, width, n_filters) = state.assignments, filters.shape
    chains, counts = Chains(batch, dynamics, state, key), position_counts(batch, state, width)
    layers, (back, _, own) = range(len(state.sums)), chains.tables
    positions, exists = covering_positions(batch, width)
    mean_sums, mean_counts = (torch.zeros_like(state.sums[0]) for _ in range(2))
    result = Inferred(mean_sums, rates.new_zeros(len(hidden)), assignments, mean_counts)

    def change_counts(e: Tensor, change: int) -> None:
        e = e[assignments[e, 0] >= 0]
        layer, f, k = assignments[e].long().T
        counts[layer, positions[e, f], k] += change
        chains.totals[layer, batch.sentence_of_entry[e], k] += change

    def resample(e: Tensor, t: Tensor, shapes: Tensor, share: float) -> None:
        """One entry `e` [n] in each of the sentences `t`, whose a is `shapes` [C, n, K]."""
        change_counts(e, -1)
        pooled = shapes * batch.lengths[t, None] + chains.totals[:, t]
        boosts = (1 + back[:, t] / pooled) / rates[:, t, None]
        expected = (shapes[:, :, None] + counts[:, positions[e]]) * boosts[:, :, None]
        expected = expected * exists[e, :, None]  # [C, n, F, K] w's mean without this token
        truth = filters[batch.words[e]]
        terms = expected * torch.where(hidden[e, None, None], column_mass, truth)
        if share:
            scale = share / terms.sum((0, 2, 3))
            result.mean_sums[t] += scale[:, None] * (terms.sum(2) / rates[:, t, None]).sum(0)
            result.mean_counts[t] += scale[:, None] * terms.sum((0, 2))
            result.probabilities[e] += hidden[e] * scale * (expected * truth).sum((0, 2, 3))
        choices = categorical(terms.transpose(0, 1).flatten(1), chains.generator)
        assignments[e] = as_assignments(choices, width, n_filters)
        change_counts(e, 1)

    may_rest, background_rate = torch.zeros_like(hidden), 1.0
    if (themes := dynamics.themes) is not None:
        may_rest = themes.background_words[batch.words] & ~hidden
        background_rate = themes.background_rate

    def at_rest(t: Tensor) -> Tensor:
        """Whether this sweep leaves each sentence's background words where they are."""
        if background_rate == 1:
            return torch.zeros_like(t, dtype=torch.bool)
        return uniform(t.float(), chains.generator) > background_rate

    def keep(e: Tensor, t: Tensor, share: float) -> None:
        layer, _, k = assignments[e].long().T
        result.mean_counts[t, k] += share
        result.mean_sums[t, k] += share / rates[layer, t]

    def pass_backward_counts() -> None:
        back[1:] = own[1:] = 0
        for t in walk(batch, backward=False) if len(layers) == 2 else ():
            chains.pass_counts(1, t, counts)

    pass_backward_counts()
    for index in range(burn_in + kept):
        share = 0.0 if index < burn_in else 1 / kept
        if index and dynamics.themes is None:
            pass_backward_counts()
        back[0] = own[0] = 0
        for t in walk(batch, backward=True):
            shapes = torch.stack([chains.shapes(layer, t) for layer in layers])
            if share:
                unseen = shapes * batch.lengths[t, None] + back[:, t]
                result.mean_sums[t] += share * (unseen / rates[:, t, None]).sum(0)
            sizes = batch.entry_offsets[t + 1] - batch.entry_offsets[t]
            resting = at_rest(t)
            for step in range(int(sizes.max())):
                going = (sizes > step).nonzero()[:, 0]
                e = batch.entry_offsets[t[going]] + step
                rests = resting[going] & may_rest[e] & (assignments[e, 0] >= 0)
                keep(e[rests], t[going[rests]], share)
                going = going[~rests]
                resample(batch.entry_offsets[t[going]] + step, t[going], shapes[:, going], share)
            chains.pass_counts(0, t, counts)
            if len(layers) == 2:
                chains.draw_sum(1, t, rates)
        if index + 1 < burn_in + kept and dynamics.themes is not None:
            pass_backward_counts()  # now no layer's sums are held
            chains.draw_thetas()
        for t in walk(batch, backward=False):
            chains.draw_sum(0, t, rates)
    return result
