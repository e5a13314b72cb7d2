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


def chain_starts(batch: Batch, direction: int) -> Tensor:
    """[T] whether each sentence is its document's first (direction 0) or last (direction 1)."""
    bounds = batch.document_offsets[batch.document_of_sentence + direction]
    return torch.arange(batch.n_sentences, device=bounds.device) == bounds - direction


def prior_shapes(batch: Batch, dynamics: Dynamics, sums: Tensor) -> Tensor:
    """[C, T, K] a: w's gamma shape in each sentence, given the sentence sums [C, T, K]."""
    transitions, factor_weights, concentration = dynamics
    means = list(factor_weights[:, None].expand_as(sums))
    for layer, transition in enumerate(transitions):
        carried = (sums[layer] / batch.lengths[:, None]) @ transition.T
        starts = chain_starts(batch, layer)
        means[layer] = torch.where(starts[:, None], means[layer], carried.roll(1 - 2 * layer, 0))
    return (concentration * torch.stack(means)).clamp_min(NEGLIGIBLE)
