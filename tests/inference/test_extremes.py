"""Shapes of 1e-6, an unused filter and a 250-sentence document give no NaN under any method."""

import pytest
import torch

from convpgds.inference import gibbs
from convpgds.inference.elbo import Posterior, count_from_draw, elbo
from convpgds.inference.local import LocalSampler
from convpgds.inference.settings import InferenceSettings
from convpgds.inference.sgmcmc import GlobalStepper, sample_batch
from convpgds.kernels.records import SIMPLEX_FLOOR
from convpgds.model.likelihood import LINKS
from convpgds.model.settings import ModelSettings
from convpgds.model.state import Globals
from tests.worlds import CPU, REFERENCE, random_tensor, random_text

FILTERS, WORDS = 5, 6
LONG, SHORT = [[1, 30, 2, 7, 3] * 50, [], [1]], [[1, 5, 2], [], [1]]

pytestmark = [
    pytest.mark.parametrize("link", LINKS),
    pytest.mark.parametrize(
        ("kernels", "directions", "lengths", "steps"),
        [*((CPU, directions, LONG, 12) for directions in range(3)), (REFERENCE, 2, SHORT, 4)],
        ids=["cpfa", "conv_pgds", "bi_conv_pgds", "reference"],
    ),
]


def extreme_world(directions, lengths):
    """Filter 0 holds only a word that never occurs."""
    settings = ModelSettings(directions, FILTERS, 3, 1.0, 1e-6, 1e-6 * FILTERS, hyperprior=0.1)
    model = Globals(settings, WORDS)
    model.factor_weights.fill_(1e-6)
    model.filters[:, :, 0] = SIMPLEX_FLOOR
    model.filters[-1, 0, 0] = 1
    return model, random_text(lengths, WORDS - 1)


def assert_sound(model):
    for name, values in model.named_buffers():
        if values.is_floating_point():  # the others are fixed indices and counts
            assert (values.isfinite() & (values > 0)).all(), name
    for simplex in (model.filter_matrix, *model.transitions):
        torch.testing.assert_close(simplex.sum(0), torch.ones(FILTERS))


@pytest.mark.parametrize("draw_scales", [False, True])
def test_gibbs(kernels, directions, lengths, steps, link, draw_scales):
    (model, batch), chunks = extreme_world(directions, lengths), []
    settings = InferenceSettings("gibbs", link, draw_scales=draw_scales, sweeps=1)
    for key in range(steps):
        counts = gibbs.iterate(LocalSampler(kernels, model, link), settings, [batch], chunks, key)
        assert key or (counts.cells % FILTERS).all()  # the filter really is unused
        assert counts.mass.isfinite()
        assert_sound(model)


@pytest.mark.parametrize(("step", "temperature"), [("tlasgr", 0.0), ("tlasgr", 1.0), ("cir", 1.0)])
def test_sgmcmc(kernels, directions, lengths, steps, link, step, temperature):
    model, batch = extreme_world(directions, lengths)
    options = {"simplex_step": step, "temperature": temperature, "step_size": 1.0}
    settings = InferenceSettings("sgmcmc", link, draw_scales=step == "cir", sweeps=2, **options)
    sampler, stepper = LocalSampler(kernels, model, link), GlobalStepper(model, settings)
    for key in range(steps):
        stepper.update(kernels, model, sample_batch(sampler, settings, batch, key), 100.0, key, key)
        assert all(values.isfinite().all() for values in stepper.buffers())
        assert_sound(model)


@pytest.mark.parametrize("sweeps", [0, 1])
@pytest.mark.parametrize("highest", [-40, 3], ids=["vanishing", "wide"])
def test_the_hybrid(kernels, directions, lengths, steps, link, sweeps, highest):
    model, batch = extreme_world(directions, lengths)
    settings = InferenceSettings(
        "hybrid", link, sweeps=sweeps, token_weight=25.0, prior_gradient=True
    )
    sampler, stepper = LocalSampler(kernels, model, link), GlobalStepper(model, settings)
    shape = model.settings.layers, batch.n_positions, FILTERS
    for key in range(steps // 3):
        log_means = random_tensor(*shape, low=-60, high=highest, seed=key).requires_grad_()
        logits = random_tensor(*shape, low=-30, high=30, seed=key + 99).requires_grad_()
        bound = elbo(sampler, settings, batch, Posterior(log_means, logits), key)
        for values in (bound.loss, *torch.autograd.grad(bound.loss, (log_means, logits))):
            assert values.isfinite().all()
        counts = count_from_draw(sampler, settings, batch, bound.draw, key)
        stepper.update(kernels, model, counts, 100.0, key, key)
        assert_sound(model)
