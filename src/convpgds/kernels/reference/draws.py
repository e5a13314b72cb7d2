"""Elementwise draws."""

import torch
from torch import Generator, Tensor

from convpgds.kernels.batch import Batch


def generator_for(key: int, like: Tensor) -> Generator:
    return Generator(like.device).manual_seed(key)


def uniform(like: Tensor, generator: Generator) -> Tensor:
    """Uniform(0, 1) in the shape and type of `like`; never 0."""
    return torch.empty_like(like).uniform_(generator=generator).clamp_min(2.0**-60)


def gamma(shapes: Tensor, generator: Generator) -> Tensor:
    return torch._standard_gamma(shapes, generator)  # the only gamma that takes a generator


def draw_log_gamma(shapes: Tensor, generator: Generator) -> Tensor:
    """Gam(a) = Gam(a + 1) U^(1 / a), in logs."""
    return gamma(shapes + 1, generator).log() + uniform(shapes, generator).log() / shapes


def categorical(weights: Tensor, generator: Generator) -> Tensor:
    """[n] one index from each row of unnormalised `weights` [n, m]."""
    cumulative = weights.cumsum(1)
    targets = uniform(cumulative[:, -1:], generator) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, targets)[:, 0]


def seat(customers: Tensor, concentrations: Tensor, seated: Tensor, generator: Generator) -> Tensor:
    """Tables that `customers` open in restaurants where `seated` others already sit."""
    sizes = customers.flatten().long()
    restaurant = torch.repeat_interleave(sizes)
    earlier = torch.arange(len(restaurant), device=sizes.device)
    earlier = earlier - (sizes.cumsum(0) - sizes)[restaurant] + seated.flatten()[restaurant]
    concentration = concentrations.flatten()[restaurant]
    opens = uniform(concentration, generator) * (concentration + earlier) <= concentration
    return torch.bincount(restaurant[opens], minlength=len(sizes)).view(customers.shape)


def log_gamma(shapes: Tensor, key: int) -> Tensor:
    return draw_log_gamma(shapes, generator_for(key, shapes))


def document_gammas(batch: Batch, shapes: Tensor, key: int) -> Tensor:
    return gamma(shapes, generator_for(key, shapes))


def crt(customers: Tensor, concentrations: Tensor, key: int) -> Tensor:
    generator = generator_for(key, customers)
    return seat(customers, concentrations, torch.zeros_like(customers), generator)


def truncated_poisson(rates: Tensor, key: int) -> Tensor:
    """The first arrival in the unit interval, given that there is one, and then the rest."""
    generator = generator_for(key, rates)
    elapsed = -torch.log1p(uniform(rates, generator) * torch.expm1(-rates))
    return 1 + torch.poisson((rates - elapsed).clamp_min(0), generator).long()
