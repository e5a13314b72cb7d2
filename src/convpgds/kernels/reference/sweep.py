"""The collapsed local sweep, one token at a time in all documents at once."""

import torch
from torch import Tensor

from convpgds.kernels.batch import Batch
from convpgds.kernels.records import Dynamics, Inferred, Locals
from convpgds.kernels.reference.chains import Chains, position_counts, walk
from convpgds.kernels.reference.draws import categorical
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
    layers, back = range(len(state.sums)), chains.tables.handed_back
    positions, exists = covering_positions(batch, width)
    result = Inferred(torch.zeros_like(state.sums[0]), rates.new_zeros(len(hidden)), assignments)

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
            result.probabilities[e] += hidden[e] * scale * (expected * truth).sum((0, 2, 3))
        choices = categorical(terms.transpose(0, 1).flatten(1), chains.generator)
        assignments[e] = as_assignments(choices, width, n_filters)
        change_counts(e, 1)

    for index in range(burn_in + kept):
        share = 0.0 if index < burn_in else 1 / kept
        back.zero_()
        if len(layers) == 2:
            for t in walk(batch, backward=False):
                chains.pass_counts(1, t, counts)
        for t in walk(batch, backward=True):
            shapes = torch.stack([chains.shapes(layer, t) for layer in layers])
            if share:
                unseen = shapes * batch.lengths[t, None] + back[:, t]
                result.mean_sums[t] += share * (unseen / rates[:, t, None]).sum(0)
            sizes = batch.entry_offsets[t + 1] - batch.entry_offsets[t]
            for step in range(int(sizes.max())):
                going = (sizes > step).nonzero()[:, 0]
                resample(batch.entry_offsets[t[going]] + step, t[going], shapes[:, going], share)
            chains.pass_counts(0, t, counts)
            if len(layers) == 2:
                chains.draw_sum(1, t, rates)
        for t in walk(batch, backward=False):
            chains.draw_sum(0, t, rates)
    return result
