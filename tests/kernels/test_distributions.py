"""Each backend's draws against distributions that are known in closed form."""

import numpy as np
import pytest
import torch
from scipy import stats

from convpgds.kernels.records import INVERSE_SHAPE_RANGE, Counts, Locals, left_padding
from convpgds.model.likelihood import prior_shapes
from tests.kernels import test_random
from tests.kernels.test_random import (
    DRAWS,
    FALSE_ALARM,
    exact_crt,
    exact_truncated_poisson,
)
from tests.worlds import (
    by_copy,
    mismatches,
    on_both_backends,
    random_model,
    random_tensor,
    random_text,
)

pytestmark = on_both_backends


def p_value(draws, exact):
    return test_random.p_value(draws.numpy(), exact)


def filled(value, dtype=torch.float64):
    return torch.full((DRAWS,), value, dtype=dtype)


@pytest.mark.parametrize("shape", [1e-6, 0.3, 7.0])
def test_log_gamma(kernels, shape):
    assert p_value(kernels.log_gamma(filled(shape), 1), stats.loggamma(shape)) > FALSE_ALARM


@pytest.mark.parametrize(("customers", "concentration"), [(2, 1.0), (9, 0.05), (12, 30.0)])
def test_crt(kernels, customers, concentration):
    draws = kernels.crt(filled(customers, torch.int64), filled(concentration), 2)
    assert p_value(draws, exact_crt(customers, concentration)) > FALSE_ALARM


@pytest.mark.parametrize("rate", [0.01, 0.9, 14.0])
def test_truncated_poisson(kernels, rate):
    draws = kernels.truncated_poisson(filled(rate), 3)
    assert p_value(draws, exact_truncated_poisson(rate)) > FALSE_ALARM


def test_degenerate_parameters_give_the_limit(kernels):
    tiny = torch.tensor([0, 1e-30, 1e-30], dtype=torch.float64)
    assert kernels.truncated_poisson(tiny, 0).tolist() == [1, 1, 1]
    assert kernels.crt(torch.tensor([0, 1, 50]), tiny, 0).tolist() == [0, 1, 1]


@pytest.mark.parametrize(("filters", "width"), [(3, 1), (3, 4), (16, 2), (37, 3)])
def test_allocate_picks_each_term_in_proportion(kernels, filters, width):
    copies, length = 20_000, 3
    model, batch = random_model(2, filters, width), random_text([[length]], copies=copies)
    weights = random_tensor(2, length, filters)
    assignments = kernels.allocate(batch, model.filters, weights.repeat(1, copies, 1), 4)
    for e in range(length):
        terms = np.zeros((2, width, filters))
        for s, f in np.ndindex(length, width):
            if s + f - left_padding(width) == e:
                terms[:, f] = model.filters[batch.words[e], f] * weights[:, s]
        observed = np.zeros_like(terms)
        np.add.at(observed, tuple(assignments[e::length].numpy().T), 1)
        possible, expected = terms > 0, copies * terms / terms.sum()
        assert observed[possible].sum() == copies
        assert stats.chisquare(observed[possible], expected[possible]).pvalue > FALSE_ALARM


@pytest.mark.parametrize("filters", [2, 37])
def test_draw_weights_shares_each_sum_by_a_dirichlet(kernels, filters):
    copies, last = 3000, filters - 1
    model = random_model(2, filters, mass=filters / 2)
    batch, one = (random_text([[3, 3]], copies=n) for n in (copies, 1))
    # The first sentence's tokens all sit at position 1; the second's at 0, 0 and 2.
    rows = [[0, 0, last], [0, 1, last], [0, 2, last], [1, 1, 0], [1, 2, 0], [0, 1, 0]]
    counts = torch.zeros(2, 6, filters)
    counts[0, 1, last], counts[1, 3, 0], counts[0, 5, 0] = 3, 2, 1
    sums = random_tensor(2, 2, filters, low=1, high=3)
    state = Locals(torch.tensor(rows * copies, dtype=torch.int32), sums.repeat(1, copies, 1))

    weights = by_copy(kernels.draw_weights(batch, model.dynamics, state, 3, 5), copies, 1)
    shares = weights.unflatten(2, (2, 3)) / sums[:, :, None]  # [R, C, T, S, K]
    shapes = prior_shapes(one, model.dynamics, sums)[:, :, None] + counts.unflatten(1, (2, 3))
    totals = shapes.sum(2, keepdim=True)
    assert (shares.sum(3) - 1).abs().max() < 1e-5
    assert not mismatches("share", shares, shapes / totals)
    assert not mismatches("square", shares**2, shapes * (shapes + 1) / (totals * (totals + 1)))


@pytest.mark.parametrize("logit", [-5.0, 0.0, 3.0])
def test_draw_posterior_draws_weibulls_with_the_given_mean(kernels, logit):
    model, batch = random_model(2, filters=50), random_text([[5, 5]], copies=DRAWS // 1000)
    log_means = torch.full((2, batch.n_positions, 50), -1.0)
    draw = kernels.draw_posterior(batch, model.filters, log_means, log_means * -logit, 6)
    shape = 1 / np.interp(1 / (1 + np.exp(-logit)), [0, 1], INVERSE_SHAPE_RANGE)
    exact = stats.weibull_min(shape, scale=np.exp(-1) / stats.weibull_min.mean(shape))
    assert p_value(draw.weights.flatten(), exact) > FALSE_ALARM
    assert stats.spearmanr(*draw.weights.flatten(1)).pvalue > FALSE_ALARM


def test_a_cir_step_without_memory_is_a_dirichlet_draw(kernels):
    simplex, prior = torch.full((3, DRAWS), 1 / 3), torch.full((1, DRAWS), 0.3)
    counts = Counts.of_matrix(torch.tensor([0, 1, 5]).repeat(DRAWS, 1).T.contiguous())
    kernels.cir_step(simplex, counts, prior, 2.0, prior[0], 0.0, 7)
    for draws, shape in zip(simplex, (0.3, 2.3, 10.3), strict=True):
        assert p_value(draws, stats.beta(shape, 12.9 - shape)) > FALSE_ALARM
