"""The evidence lower bound of the Weibull encoder (equation 29)."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Gamma, kl_divergence

from convpgds.inference.local import LocalSampler, Statistics
from convpgds.inference.settings import InferenceSettings
from convpgds.inference.themes import theta_posterior
from convpgds.kernels.batch import Batch, group_sums
from convpgds.kernels.keys import derive
from convpgds.kernels.records import WeibullDraw
from convpgds.model.likelihood import log_likelihood, prior_shapes


class Posterior(NamedTuple):
    """A Weibull for each layer, position and filter; both [C, N, K].

    With themes it also sets theta's posterior, through `themes.theta_posterior`.
    """

    log_means: Tensor
    shape_logits: Tensor  # 1 / shape is a sigmoid of these, scaled to `INVERSE_SHAPE_RANGE`


class Elbo(NamedTuple):
    """The bound's parts, in nats for each counted token."""

    log_likelihood: Tensor  # []
    kl: Tensor  # [C]
    draw: WeibullDraw
    theta_kl: Tensor | None = None  # [], with themes

    @property
    def loss(self) -> Tensor:
        loss = self.kl.sum() - self.log_likelihood
        return loss if self.theta_kl is None else loss + self.theta_kl


def elbo(
    sampler: LocalSampler, settings: InferenceSettings, batch: Batch, posterior: Posterior, key: int
) -> Elbo:
    """Estimate the bound from one draw.

    With a token weight c, each token and pseudo-count of evidence counts c times, and w and v are
    c times larger. The posterior and the draw stay on the scale of single tokens, and c enters
    only here.
    """
    c, thetas, theta_kl = settings.token_weight, None, None
    counted = c * batch.n_counted
    draw = sampler.kernels.draw_posterior(
        batch, sampler.model.filters, *posterior, derive(key, "u")
    )
    seen, lengths = _without_padding(batch, draw), batch.masked(batch.lengths, "sentences")
    likelihood = c * log_likelihood(seen.rates, seen.mean_totals.sum(), settings.link)

    if sampler.model.settings.themes:
        thetas, theta_kl = _draw_thetas(sampler, settings, batch, posterior, derive(key, "q"))
        theta_kl = theta_kl / counted
    dynamics = sampler.model.dynamics_given(thetas)
    sums = draw.sums if settings.prior_gradient else draw.sums.detach()
    shapes = c * prior_shapes(batch, dynamics, sums)
    kl = weibull_gamma_kl(seen, lengths, shapes, c * dynamics.concentration)
    return Elbo(likelihood / counted, kl / counted, draw, theta_kl)


def _without_padding(batch: Batch, draw: WeibullDraw) -> WeibullDraw:
    """Such that padding adds nothing to the KL, nor to the Poisson's likelihood."""
    rates = batch.masked(draw.rates, "entries", fill=1)
    totals = (batch.masked(values, "sentences", dim=1) for values in draw[3:])
    return WeibullDraw(draw.weights, rates, draw.sums, *totals)


def _draw_thetas(
    sampler: LocalSampler, settings: InferenceSettings, batch: Batch, posterior: Posterior, key: int
) -> tuple[Tensor, Tensor]:
    """[J, M] a draw from theta's posterior, and that posterior's KL from the prior."""
    log_means = posterior.log_means if settings.prior_gradient else posterior.log_means.detach()
    sums = group_sums(log_means.float().exp().sum(0), batch.sentence_of_position, batch.n_sentences)
    shapes, rates = theta_posterior(sampler.model, batch, sums, settings.token_weight)
    fixed = shapes.detach()
    draws = sampler.kernels.document_gammas(batch, fixed, key)
    if shapes.requires_grad:  # implicit reparameterisation (Figurnov, Mohamed and Mnih 2018)
        draws = draws + torch._standard_gamma_grad(fixed, draws) * (shapes - fixed)
    prior = sampler.model.theta_prior(batch, settings.token_weight)
    posterior_and_prior = (
        Gamma(a.double(), b.double(), validate_args=False) for a, b in ((shapes, rates), prior)
    )
    kl = kl_divergence(*posterior_and_prior)
    return draws / rates, batch.masked(kl, "documents").sum().float()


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
    if sampler.model.settings.themes:
        shapes, rates = theta_posterior(sampler.model, batch, state.latents.sums.sum(0))
        sampler = replace(sampler, background_rate=settings.background_rate)
        state = state._replace(thetas=(shapes / rates).contiguous())
    return sampler.collect(state, key, settings.sweeps)[0]
