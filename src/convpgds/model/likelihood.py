"""The likelihood of a batch, and the prior's shapes, without anything of size V x L."""

import torch
from torch import Tensor

from convpgds.kernels.batch import Batch
from convpgds.kernels.records import NEGLIGIBLE, Dynamics
from convpgds.model.settings import LINKS as LINKS


def log_likelihood(rates: Tensor, total_rate: Tensor, link: str) -> Tensor:
    """log p(X) from the entries' rates [E] and the rate summed over every word and column.

    Filters sum to 1, so that total is just the sum of delta w. The Poisson's constant is left out.
    """
    rates = rates.clamp_min(1e-30)
    present = rates.log() if link == "poisson" else torch.log(-torch.expm1(-rates)) + rates
    return present.sum() - total_rate


def prior_shapes(batch: Batch, dynamics: Dynamics, sums: Tensor) -> Tensor:
    """[C, T, K] a: w's gamma shape in each sentence, given the sentence sums [C, T, K]."""
    bases, carry = dynamics.bases(), dynamics.carry
    if dynamics.themes is not None:
        bases = bases.index_select(1, batch.document_of_sentence)
    means = list(bases.expand_as(sums))
    sources, starts = sums / batch.lengths[:, None], batch.chain_starts[:, :, None]
    for layer in range(dynamics.n_chains):
        carried = (sources[layer] @ dynamics.transitions[layer].T).roll(1 - 2 * layer, 0)
        if carry < 1:
            carried = carry * carried + (1 - carry) * means[layer]
        means[layer] = torch.where(starts[layer], means[layer], carried)
    return (dynamics.concentration * torch.stack(means)).clamp_min(NEGLIGIBLE)
