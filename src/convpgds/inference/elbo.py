"""The evidence lower bound of the Weibull encoder (equation 29)."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from convpgds.inference.local import LocalSampler, Statistics
from convpgds.inference.settings import InferenceSettings
from convpgds.kernels.batch import Batch
from convpgds.kernels.keys import derive
from convpgds.kernels.records import WeibullDraw
from convpgds.model.likelihood import log_likelihood, prior_shapes


class Posterior(NamedTuple):
    """A Weibull for each layer, position and filter; both [C, N, K]."""

    log_means: Tensor
    shape_logits: Tensor  # 1 / shape is a sigmoid of these, scaled to `INVERSE_SHAPE_RANGE`


class Elbo(NamedTuple):
    """The bound's parts, in nats for each counted token."""

    log_likelihood: Tensor  # []
    kl: Tensor  # [C]
    draw: WeibullDraw

    @property
    def loss(self) -> Tensor:
        return self.kl.sum() - self.log_likelihood


def elbo(
    sampler: LocalSampler, settings: InferenceSettings, batch: Batch, posterior: Posterior, key: int
) -> Elbo:
    """Estimate the bound from one draw.

    With a token weight c, each token counts c times and w and v are c times larger. The posterior
    and the draw stay on the scale of single tokens, and c enters only here.
    """
    c, dynamics = settings.token_weight, sampler.model.dynamics
    draw = sampler.kernels.draw_posterior(
        batch, sampler.model.filters, *posterior, derive(key, "u")
    )
    likelihood = c * log_likelihood(draw.rates, draw.mean_totals.sum(), settings.link)

    sums = draw.sums if settings.prior_gradient else draw.sums.detach()
    shapes = c * prior_shapes(batch, dynamics, sums)
    kl = weibull_gamma_kl(draw, batch.lengths, shapes, c * dynamics.concentration)
    counted = c * len(batch.words)
    return Elbo(likelihood / counted, kl / counted, draw)


def weibull_gamma_kl(draw: WeibullDraw, lengths: Tensor, shapes: Tensor, rate: float) -> Tensor:
    """[C] KL(Weibull || Gam(shapes [C, T, K], rate)), summed over positions and filters.

    One term is log k - a E[log w] + b E[w] - euler - 1 - a log b + lgamma(a) (Zhang et al. 2018),
    so the draw's sums suffice, and the part in a alone is computed once a sentence.
    """
    constant = torch.lgamma(shapes) - shapes * math.log(rate) - np.euler_gamma - 1
    by_filter = lengths[:, None] * constant - shapes * draw.log_sums
    return by_filter.sum((1, 2)) + (rate * draw.mean_totals + draw.log_shape_totals).sum(1)


def count_from_draw(
    sampler: LocalSampler, settings: InferenceSettings, batch: Batch, draw: WeibullDraw, key: int
) -> Statistics:
    """Latent counts from the encoder's w, refined by sweeps that leave each token's own out."""
    scales = sampler.held_scales(batch)
    state = sampler.draw_counts(batch, draw.weights, draw.sums.detach().clone(), scales, key)
    sampler.sweep(state, settings.sweeps, key)
    return sampler.collect(state, key)[0]
