import math
from copy import deepcopy

import numpy as np
import pytest
import torch
from scipy import special, stats

from convpgds.inference.elbo import Posterior, count_from_draw, elbo
from convpgds.inference.local import LocalSampler
from convpgds.inference.settings import InferenceSettings
from convpgds.kernels.records import INVERSE_SHAPE_RANGE
from convpgds.model.likelihood import LINKS, prior_shapes
from tests.worlds import (
    REFERENCE,
    by_copy,
    mean_and_variance,
    on_both_backends,
    random_model,
    random_tensor,
    random_text,
)

LENGTHS = [[1, 4, 2], [3]]
pytestmark = on_both_backends


def make_posterior(layers, copies=1):
    parts = (random_tensor(layers, 10, 3, low=-3, high=0, seed=seed) for seed in (1, 2))
    return Posterior(*(part.repeat(1, copies, 1) for part in parts))


def bound(kernels, model, posterior, link="poisson", token_weight=1.0, prior_gradient=False):
    settings = InferenceSettings(
        "hybrid", link, token_weight=token_weight, prior_gradient=prior_gradient
    )
    batch = random_text(LENGTHS, copies=posterior.log_means.shape[1] // 10)
    return elbo(LocalSampler(kernels, model, link), settings, batch, posterior, key=0), batch


def weibull_of(posterior):
    """Shapes and scales."""
    log_means, logits = (part.double().numpy() for part in posterior)
    shapes = 1 / np.interp(special.expit(logits), [0, 1], INVERSE_SHAPE_RANGE)
    return shapes, np.exp(log_means) / special.gamma(1 + 1 / shapes)


def gamma_shapes(model, batch, draw):
    return prior_shapes(batch, model.dynamics, draw.sums)[:, batch.sentence_of_position].double()


@pytest.mark.parametrize("directions", [0, 1, 2])
def test_the_kl_equals_its_closed_form(kernels, directions):
    model = random_model(directions)
    posterior = make_posterior(model.settings.layers)
    result, batch = bound(kernels, model, posterior)
    (k, scale), a = weibull_of(posterior), gamma_shapes(model, batch, result.draw).numpy()
    b, euler = model.settings.concentration, np.euler_gamma
    kl = euler * a / k - a * np.log(scale) + np.log(k) + b * scale * special.gamma(1 + 1 / k)
    kl += special.gammaln(a) - a * math.log(b) - euler - 1
    np.testing.assert_allclose(result.kl * len(batch.words), kl.sum((1, 2)), rtol=1e-5)


@pytest.mark.parametrize("token_weight", [1.0, 25.0])
def test_the_kl_equals_a_monte_carlo_estimate(kernels, token_weight):
    model, copies, c = random_model(2), 4000, token_weight
    posterior = make_posterior(2, copies)
    result, batch = bound(kernels, model, posterior, token_weight=c)
    (k, scale), w = weibull_of(posterior), c * result.draw.weights.double().numpy()
    a, b = c * gamma_shapes(model, batch, result.draw), model.settings.concentration
    log_ratio = stats.weibull_min.logpdf(w, k, scale=c * scale) - stats.gamma.logpdf(w, a, 0, 1 / b)
    per_token = by_copy(torch.from_numpy(log_ratio), copies, 1).sum((2, 3)) / (10 * c)
    estimate, variance = mean_and_variance(per_token)
    assert (variance.sqrt() < 0.01 * estimate).all()
    assert ((result.kl - estimate).abs() < 4 * variance.sqrt()).all()


def test_a_token_weight_is_the_plain_bound_with_repeated_tokens_and_a_larger_v(kernels):
    model, posterior, c = random_model(2), make_posterior(2), 7
    weighted, batch = bound(kernels, model, posterior, token_weight=c)
    larger = deepcopy(model)
    larger.factor_weights *= c
    plain = elbo(
        LocalSampler(kernels, larger),
        InferenceSettings("hybrid", "poisson", token_weight=1.0),
        batch.repeat_entries(torch.full_like(batch.words, c)),
        posterior._replace(log_means=posterior.log_means + math.log(c)),
        key=0,
    )
    torch.testing.assert_close(weighted.kl, plain.kl)
    torch.testing.assert_close(weighted.log_likelihood, plain.log_likelihood - math.log(c))


@pytest.mark.parametrize("link", LINKS)
def test_the_likelihood_of_a_token_is_the_same_under_any_weight(kernels, link):
    """Weighting the Bernoulli link's terms unevenly lets the bound grow without limit in w."""
    model, (log_means, logits) = random_model(2), make_posterior(2)
    once, weighted = (
        bound(kernels, model, Posterior(log_means + 5, logits), link, c)[0].log_likelihood
        for c in (1.0, 25.0)
    )
    torch.testing.assert_close(weighted, once)
    assert weighted < 0


@pytest.mark.parametrize("link", LINKS)
def test_the_gradient_equals_finite_differences(kernels, link):
    model, posterior = random_model(2), make_posterior(2)

    def loss(parts, prior_gradient=True):
        return bound(kernels, model, Posterior(*parts), link, 3.0, prior_gradient)[0].loss

    leaves = [part.clone().requires_grad_() for part in posterior]
    gradients = torch.stack(torch.autograd.grad(loss(leaves), leaves))
    for seed in range(3):
        step, centre = (
            0.01 * random_tensor(*gradients.shape, low=-1, seed=seed),
            torch.stack(leaves),
        )
        difference = (loss(centre + step) - loss(centre - step)) / 2
        torch.testing.assert_close(difference, (gradients * step).sum(), rtol=0.01, atol=5e-6)
    assert not torch.allclose(torch.autograd.grad(loss(leaves, False), leaves)[0], gradients[0])


@pytest.mark.parametrize("sweeps", [0, 2])
def test_counts_from_a_draw_hold_each_token_once(kernels, sweeps):
    model = random_model(2)
    result, batch = bound(REFERENCE, model, make_posterior(2), token_weight=25.0)
    settings, sums = InferenceSettings("hybrid", "poisson", sweeps=sweeps), result.draw.sums.clone()
    counts = count_from_draw(LocalSampler(kernels, model), settings, batch, result.draw, key=0)
    assert torch.equal(counts.cells // model.filters[0].numel(), batch.words)
    assert torch.equal(result.draw.sums, sums)  # the heads and the gradient still need them
