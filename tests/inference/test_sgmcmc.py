"""The simplex steps' long-run moments against the exact Dirichlet posterior's."""

import math
from types import SimpleNamespace

import pytest
import torch
from scoring.simplex import STEPS, dense_problem, exact_unseen, long_run, sparse_problem

from convpgds.inference.local import LocalSampler, Statistics
from convpgds.inference.settings import InferenceSettings
from convpgds.inference.sgmcmc import GlobalStepper, Pace, sample_batch, step_simplex
from convpgds.kernels.records import SIMPLEX_FLOOR, Counts
from convpgds.kernels.reference.draws import generator_for
from tests.worlds import CPU, REFERENCE, mismatches, on_both_backends, random_model, random_text

NOISY, NOISELESS, CIR = STEPS.values()


def projected_step(simplex, counts, prior, rho, gains, totals, temperature, key):
    """Equation 27 as printed: project onto the plane, then clip. It has the reference's noise."""
    noise = torch.empty_like(simplex).normal_(generator=generator_for(key, simplex))
    moved = simplex + gains * (rho * counts.dense() + prior - totals * simplex)
    moved += (2 * temperature * gains * simplex).sqrt() * noise
    moved = (moved - (moved.sum(0) - 1) * simplex).clamp_min(SIMPLEX_FLOOR)
    torch.div(moved, moved.sum(0), out=simplex)


PAPER = SimpleNamespace(tlasgr_step=projected_step)


@on_both_backends
@pytest.mark.parametrize("size", [1.0, 0.1])
def test_a_dense_simplex(kernels, size):
    """Euler's scheme inflates the variance by 1 / (1 - size / 2); the CIR step is exact."""
    problem = dense_problem()
    error = 1 / math.sqrt(2.5 * problem.chains * len(problem.counts))  # five half-dependent draws
    for settings, variance in ((NOISY, 1 / (1 - size / 2)), (NOISELESS, 0), (CIR, 1)):
        result = long_run(kernels, settings, problem, size)
        assert result.mean == pytest.approx(1, abs=4 * 0.11 * error)  # sd / mean is below 0.11
        assert result.variance == pytest.approx(variance, rel=4 * math.sqrt(2) * error, abs=1e-9)


def test_on_a_sparse_simplex_only_noise_with_clipping_is_biased():
    problem = sparse_problem()
    noisy, noiseless, cir = (long_run(CPU, each, problem, 0.5) for each in STEPS.values())
    error = 1 / math.sqrt(2.5 * (problem.chains - 1) * (problem.counts >= 10).sum())
    for result, variance in ((noiseless, 0), (cir, 1)):
        assert result.unseen == pytest.approx(exact_unseen(problem), rel=0.02)
        assert result.mean == pytest.approx(1, abs=4 * 0.25 * error)  # sd / mean is below 0.25
        assert result.variance == pytest.approx(variance, abs=4 * math.sqrt(2) * error)
    assert noisy.unseen > 2 * exact_unseen(problem)
    assert noisy.mean < 0.85


def test_dividing_by_the_sum_agrees_with_the_papers_projection_to_first_order():
    start = torch.tensor([0.1, 0.3, 0.6]).double()[:, None].repeat(1, 100_000)
    counts, prior = Counts.of_matrix(torch.zeros_like(start)), torch.ones_like(start)

    def gap(gain):
        ours, printed, totals = start.clone(), start.clone(), prior.sum(0)
        for kernels, simplex in ((REFERENCE, ours), (PAPER, printed)):
            kernels.tlasgr_step(simplex, counts, prior, 1.0, gain + 0 * totals, totals, 1.0, 0)
        return (ours - printed).T / gain

    # The gap shrinks as the drift does, faster than the noise, and adds no drift of its own.
    assert float(gap(1e-6).std() / gap(1e-4).std()) == pytest.approx(1, abs=0.02)
    assert not mismatches("drift", gap(1e-4))


def test_the_papers_projection_has_the_same_clipping_bias():
    ours, printed = (long_run(each, NOISY, sparse_problem(), 0.5) for each in (REFERENCE, PAPER))
    assert ours == pytest.approx(printed, rel=0.01)


@on_both_backends
def test_a_filter_that_wakes_does_not_overshoot(kernels):
    simplex, mass, prior = torch.full((3, 1), 1 / 3), torch.tensor([0.15]), torch.full((1, 1), 0.05)
    counts = Counts.of_matrix(torch.tensor([[60], [30], [10]]))
    step_simplex(kernels, NOISELESS, simplex, mass, counts, prior, Pace.at(NOISELESS, 10.0, 500), 0)
    torch.testing.assert_close(simplex, (10 * counts.dense() + prior) / 1000.15)


@on_both_backends
def test_a_first_step_lands_on_the_posterior_means_at_the_size_of_the_corpus(kernels):
    model, batch, rho = random_model(2), random_text([[4, 1, 6], [2, 5]]), 30.0
    settings = InferenceSettings("sgmcmc", "poisson", False, 2, temperature=0.0, step_size=1.0)
    counts = sample_batch(LocalSampler(kernels, model), settings, batch, key=0)
    tally = torch.bincount(counts.cells, minlength=model.filters.numel()).view_as(model.filters)
    filters = rho * tally + model.settings.filter_prior
    transitions = (rho * counts.transitions + model.transition_prior()).float()
    stepper = GlobalStepper(model, settings)
    stepper.update(kernels, model, counts, rho, step=0, key=1)
    torch.testing.assert_close(model.filters, filters / filters.sum((0, 1)))
    torch.testing.assert_close(model.transitions, transitions / transitions.sum(1, keepdim=True))
    for name in ("transitions", "first", "exposure"):
        torch.testing.assert_close(getattr(stepper, name), rho * getattr(counts, name))


def test_pooled_statistics_count_every_chunk():
    sampler, settings = LocalSampler(CPU, random_model(2)), InferenceSettings("sgmcmc", sweeps=1)
    a, b = (sample_batch(sampler, settings, random_text([[n, 3]]), key=n) for n in (2, 5))
    pooled = Statistics.pool([a, b])
    assert pooled.cells.tolist() == a.cells.tolist() + b.cells.tolist()
    assert all(map(torch.equal, pooled[1:], map(torch.add, a[1:], b[1:])))
