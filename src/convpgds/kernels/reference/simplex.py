"""Updates of the global variables."""

import torch
from torch import Tensor

from convpgds.kernels.records import SIMPLEX_FLOOR, Counts
from convpgds.kernels.reference.draws import gamma, generator_for


def tlasgr_step(
    simplex: Tensor,
    counts: Counts,
    prior: Tensor,
    rho: float,
    gains: Tensor,
    totals: Tensor,
    temperature: float,
    key: int,
) -> None:
    moved = simplex + gains * (rho * counts.dense() + prior - totals * simplex)
    if temperature:
        noise = torch.empty_like(simplex).normal_(generator=generator_for(key, simplex))
        moved += (2 * temperature * gains * simplex).sqrt() * noise
    _normalise(moved.clamp_min_(SIMPLEX_FLOOR), simplex)


def cir_step(
    simplex: Tensor,
    counts: Counts,
    prior: Tensor,
    rho: float,
    scales: Tensor,
    memory: float,
    key: int,
) -> Tensor:
    generator = generator_for(key, simplex)
    survivors = torch.poisson(simplex * scales * (memory / (1 - memory)), generator)
    moved = gamma(rho * counts.dense() + prior + survivors, generator)
    return _normalise(moved, simplex) * (1 - memory)


def _normalise(values: Tensor, out: Tensor) -> Tensor:
    sums = values.sum(0)
    torch.div(values, sums, out=out).clamp_min_(SIMPLEX_FLOOR)
    return sums


def scan_factor_weights(
    factor_weights: Tensor, draws: Tensor, base_rates: Tensor, exposures: Tensor
) -> Tensor:
    updated = factor_weights.clone()
    for k in range(updated.shape[1]):
        updated[:, k] = 0
        others = ((exposures[:, k, None] + exposures) * updated).sum(1)
        updated[:, k] = draws[:, k] / (base_rates[:, k] + others)
    return updated
