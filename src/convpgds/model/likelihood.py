"""The likelihood of a batch, and the prior's shapes, without anything of size V x L."""

import torch
from torch import Tensor

from convpgds.kernels.batch import Batch
from convpgds.kernels.records import NEGLIGIBLE, Dynamics

LINKS = ("poisson", "bernoulli")


def log_likelihood(rates: Tensor, total_rate: Tensor, link: str) -> Tensor:
    """log p(X) from the entries' rates [E] and the rate summed over every word and column.

    Filters sum to 1, so that total is just the sum of delta w. The Poisson's constant is left out.
    """
    rates = rates.clamp_min(1e-30)
    present = rates.log() if link == "poisson" else torch.log(-torch.expm1(-rates)) + rates
    return present.sum() - total_rate


def prior_shapes(batch: Batch, dynamics: Dynamics, sums: Tensor) -> Tensor:
    """[C, T, K] a: w's gamma shape in each sentence, given the sentence sums [C, T, K]."""
    transitions, factor_weights, concentration = dynamics
    means = list(factor_weights[:, None].expand_as(sums))
    sources, starts = sums / batch.lengths[:, None], batch.chain_starts[:, :, None]
    for layer, transition in enumerate(transitions):
        carried = (sources[layer] @ transition.T).roll(1 - 2 * layer, 0)
        means[layer] = torch.where(starts[layer], means[layer], carried)
    return (concentration * torch.stack(means)).clamp_min(NEGLIGIBLE)
