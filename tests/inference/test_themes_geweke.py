"""Joint-distribution tests with themes, the mask and the carry, on the shipped Gibbs iteration.

As in `test_local_geweke.py` and `test_geweke.py`: first many independent documents with the global
variables held, then one long chain in which everything moves.
"""

from copy import deepcopy
from dataclasses import replace
from functools import cache
from itertools import count, islice
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from convpgds.inference import conditionals, gibbs
from convpgds.inference.local import LocalSampler
from convpgds.inference.settings import InferenceSettings
from convpgds.kernels import load_kernels
from convpgds.model import simulate
from convpgds.model.settings import ModelSettings
from tests import geweke
from tests.inference import test_geweke as whole
from tests.inference import test_local_geweke as local
from tests.inference.test_local_geweke import LENGTHS, sentence_sums
from tests.worlds import CPU, by_copy, on_every_backend, paired_mismatches, random_model, squash

# With several sweeps theta also moves inside the kernel.
SAMPLERS = {"exact": ("bernoulli", 0), "collapsed": ("poisson", 3), "held delta": ("poisson", 2)}
EVIDENCE, USUAL_SHARES = torch.tensor([[0.2, 2.5], [1.0, 0.0]]), torch.tensor([0.7, 0.3])


class WholeExposure(LocalSampler):
    """Forgets that later sentences owe only 1 - carry of their prior to the document."""

    def _exposures(self, batch, rates):
        tau0 = self.model.settings.concentration
        return tau0 * (rates / tau0).log() * batch.lengths


class WholeCarry(LocalSampler):
    """Passes all of a sentence's exposure to the one before."""

    def rates(self, batch, scales):
        return self.kernels.posterior_rates(batch, self.model.dynamics._replace(carry=1.0), scales)


class FaultInTheKernel(LocalSampler):
    """Only the draws of theta between two sweeps are wrong."""

    def collect(self, state, key, sweeps=0):
        def sweep_to_tables(batch, filters, dynamics, *others):
            themes = dynamics.themes._replace(shapes=torch.full_like(state.thetas, 2.0))
            return CPU.sweep_to_tables(batch, filters, dynamics._replace(themes=themes), *others)

        kernels = SimpleNamespace(**vars(CPU) | {"sweep_to_tables": sweep_to_tables})
        return LocalSampler.collect(replace(self, kernels=kernels), state, key, sweeps)


class WithoutEvidence(LocalSampler):
    """Draws theta from the prior of a document that has none."""

    def sweep_dynamics(self, state, rates):
        units = replace(state.units, evidence=None)
        return super().sweep_dynamics(state._replace(units=units), rates)


class ExposureWithoutTheta(LocalSampler):
    """Draws v as if every theta were 1."""

    def collect(self, state, key, sweeps=0):
        counts, back = super().collect(state, key, sweeps)
        plain = self._exposures(state.units, self.rates(state.units, state.scales)).sum(1)
        return counts._replace(exposure=plain), back


@cache
def joint_draw(link, directions, carry, copies, informed=False):
    model, rng = random_model(directions, 4, themes=2, carry=carry), np.random.default_rng(1)
    lengths, eps0 = LENGTHS * copies, model.settings.hyperprior
    scales = torch.from_numpy(rng.gamma(eps0, 1 / eps0, sum(map(len, lengths)))).float()
    model.usual_shares.copy_(USUAL_SHARES)
    evidence = EVIDENCE.repeat(copies, 1) if informed else None
    thetas = simulate.draw_thetas(model, len(lengths), rng, evidence)
    weights = simulate.draw_weights(model, lengths, rng, thetas)
    batch = simulate.draw_counts(model.filters, weights, scales, lengths, link, rng)
    return model, replace(batch, evidence=evidence), weights, scales, thetas


def local_statistics(model, batch, weights, scales, thetas, copies):
    sums = by_copy(squash(sentence_sums(batch, weights)), copies, 1)  # [R, C, T, K]
    own = by_copy(squash(thetas[batch.document_of_sentence]), copies)  # [R, T, M]
    return local.statistics(model, batch, weights, scales, copies) | {
        "theta": by_copy(squash(thetas), copies),
        "small theta": by_copy(thetas < 0.1, copies),
        "theta and sum": own[:, None, :, :, None] * sums[:, :, :, None],
    }


def run_locally(
    kernels, device, name, directions, carry=0.4, copies=1500, sampler=LocalSampler, informed=False
):
    """The statistics that moved, and the last counts."""
    link, sweeps = SAMPLERS[name]
    model, batch, weights, scales, thetas = joint = joint_draw(
        link, directions, carry, copies, informed
    )
    settings = InferenceSettings("gibbs", link, name != "held delta", sweeps, background_rate=0.5)
    sampler, data = sampler(kernels, deepcopy(model).to(device), link), batch.to(device)
    start = (each.to(device) for each in (weights, sentence_sums(batch, weights), scales))
    state = sampler.draw_counts(data, *start, key=100)._replace(thetas=thetas.to(device, copy=True))
    chunks = [gibbs.collapse(sampler, state, key=101)[1]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gibbs, "draw_globals", lambda *_: None)
        for key in range(3):
            counts = gibbs.iterate(sampler, settings, [data], chunks, key)
    state = gibbs.restore(sampler, replace(settings, draw_scales=True), data, chunks[0], key=102)
    last = (each.cpu() for each in (sampler.draw_weights(state, 103), state.scales, state.thetas))

    before, after = local_statistics(*joint, copies), local_statistics(model, batch, *last, copies)
    # A sampler that stood still would also keep the distribution.
    centred = (each["theta"] - each["theta"].mean(0) for each in (before, after))
    assert np.corrcoef(*(each.flatten() for each in centred))[0, 1] < 0.7
    return paired_mismatches(after, before), counts


@on_every_backend
@pytest.mark.parametrize(("directions", "carry"), [(0, 0.4), (1, 0.4), (2, 0.4)])
def test_local_moves_keep_the_joint_distribution(backend, device, directions, carry):
    moved, counts = run_locally(load_kernels(backend, device), device, "collapsed", directions)
    assert not moved
    # Under the model, the documents' own tables are Poisson(exposure v).
    v = joint_draw("poisson", directions, carry, 1500)[0].factor_weights
    expected = counts.exposure.cpu() * v
    assert ((counts.first.cpu() - expected).abs() < 4.5 * expected.sqrt()).all()


@on_every_backend
@pytest.mark.parametrize(
    ("name", "directions"), [("collapsed", 2), ("exact", 1), ("held delta", 0)]
)
def test_so_do_they_with_evidence(backend, device, name, directions):
    kernels = load_kernels(backend, device)
    assert not run_locally(kernels, device, name, directions, informed=True)[0]


def test_a_sampler_that_ignores_the_evidence_fails():
    moved = run_locally(CPU, "cpu", "collapsed", 2, sampler=WithoutEvidence, informed=True)[0]
    assert max(map(abs, moved.values())) > 6


@pytest.mark.parametrize("directions", [0, 2])
def test_local_moves_keep_it_with_delta_held(directions):
    """As in `explore`. Without a chain, an iteration then draws no sums at all."""
    assert not run_locally(CPU, "cpu", "held delta", directions)[0]


@pytest.mark.slow
@on_every_backend
@pytest.mark.parametrize(
    ("name", "carry"), [("exact", 0.4), ("collapsed", 0.0), ("collapsed", 0.4), ("collapsed", 1.0)]
)
def test_local_moves_keep_the_joint_distribution_closely(backend, device, name, carry):
    assert not run_locally(load_kernels(backend, device), device, name, 2, carry, 8000)[0]


@pytest.mark.parametrize("wrong", [WholeExposure, WholeCarry, FaultInTheKernel])
def test_a_planted_error_fails(wrong):
    moved = run_locally(CPU, "cpu", "collapsed", 2, sampler=wrong)[0]
    assert max(map(abs, moved.values())) > 6


def draw_joint(rng, evidence):
    priors = {"filter_prior": 0.7, "factor_mass": 3.0, "hyperprior": 6.0, "theme_prior": 0.5}
    settings = ModelSettings(2, 4, 2, 1.5, themes=2, background=1, carry=0.4, **priors)
    model, eps0 = simulate.draw_prior(settings, 3, rng, background_words=[0]), settings.hyperprior
    scales = torch.from_numpy(rng.gamma(eps0, 1 / eps0, 4)).float()
    model.usual_shares.copy_(USUAL_SHARES)
    thetas = simulate.draw_thetas(model, 2, rng, evidence)
    weights = simulate.draw_weights(model, whole.LENGTHS, rng, thetas)
    return whole.with_data(model, weights, scales, "poisson", rng), thetas


def statistics(joint, thetas):
    v, emphasis = joint.model.factor_weights, joint.model.dynamics_given(thetas).bases()
    assert joint.model.filters[0, :, 1:].max() < 1e-12
    return whole.statistics(joint) | {
        "theta": squash(thetas).mean(),
        "v theta": squash(emphasis[:, :, 1:]).mean(),
        "v and theta": (squash(v[:, None, 1:]) * squash(emphasis / v[:, None])[:, :, 1:]).mean(),
        "background's v": squash(v[:, 0]).mean(),
        "background word": joint.model.filters[0, :, 0].sum(),
    }


@cache
def marginal(samples, evidence):
    rng = np.random.default_rng(0)
    return [statistics(*draw_joint(rng, evidence)) for _ in range(samples)]


def chain(sampler_type, evidence):
    """Alternate one sweep of every variable with fresh data."""
    rng, settings = np.random.default_rng(1), InferenceSettings("gibbs", draw_scales=True, sweeps=2)
    joint, thetas = draw_joint(rng, evidence)
    sampler = sampler_type(CPU, joint.model)
    for key in count():
        model, weights, scales, batch = joint
        batch = replace(batch, evidence=evidence)
        state = sampler.draw_counts(batch, weights, sentence_sums(batch, weights), scales, key)
        state = state._replace(thetas=thetas)
        counts, chunk = gibbs.collapse(sampler, state, key, settings.sweeps)
        conditionals.draw_globals(CPU, model, counts, key)
        state = gibbs.restore(sampler, settings, batch, chunk, key)
        weights, thetas = sampler.draw_weights(state, key), state.thetas
        joint = whole.with_data(model, weights, state.scales, "poisson", rng)
        yield statistics(joint, thetas)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sampler", "evidence"),
    [(LocalSampler, None), (ExposureWithoutTheta, None), (LocalSampler, EVIDENCE)],
    ids=["right", "wrong", "with evidence"],
)
def test_the_whole_sampler_keeps_the_joint_distribution_and_a_wrong_one_does_not(sampler, evidence):
    length = 2500 if sampler is LocalSampler else 200  # the wrong chain's data grows without bound
    scores = geweke.z_scores(
        marginal(2500, evidence), list(islice(chain(sampler, evidence), length))
    )
    print(f"{sampler.__name__}: largest |z| {max(map(abs, scores.values())):.1f}")
    assert bool(geweke.disagreements(scores)) == (sampler is not LocalSampler)
