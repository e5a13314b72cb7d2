"""Joint-distribution tests of the local moves, with the global variables held.

Draw (delta, w, X) from the model for thousands of tiny documents, and run the shipped Gibbs
iteration from there. A right sampler leaves the joint distribution as it was. The documents are
independent, so the z-scores need no allowance for autocorrelation.
"""

from copy import deepcopy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

from convpgds.inference import gibbs
from convpgds.inference.local import LocalSampler
from convpgds.inference.settings import InferenceSettings
from convpgds.kernels import load_kernels
from convpgds.kernels.batch import group_sums
from convpgds.model import simulate
from tests.worlds import (
    CPU,
    REFERENCE,
    by_copy,
    on_every_backend,
    paired_mismatches,
    random_model,
    squash,
)

LENGTHS = [[1, 5, 2], [3]]
SAMPLERS = {"exact": ("bernoulli", 0), "mixed": ("bernoulli", 1), "collapsed": ("poisson", 2)}
SHORT = {"copies": 1500, "iterations": 3}
LONG = {"copies": 12_000, "iterations": 6}


class AsPrinted(LocalSampler):
    """Equation 24 without its ratio of sentence lengths, as if every sentence had one position."""

    def rates(self, batch, scales):
        offsets = torch.arange(batch.n_sentences + 1).to(batch.keys)
        return super().rates(replace(batch, position_offsets=offsets), scales)


@pytest.fixture(autouse=True)
def hold_globals(monkeypatch):
    monkeypatch.setattr(gibbs, "draw_globals", lambda *_: None)


@cache
def prior_draw(directions, filters, width, copies):
    model, rng = random_model(directions, filters, width), np.random.default_rng(1)
    eps0, n_sentences = model.settings.hyperprior, copies * sum(map(len, LENGTHS))
    scales = torch.from_numpy(rng.gamma(eps0, 1 / eps0, n_sentences)).float()
    return model, simulate.draw_weights(model, LENGTHS * copies, rng), scales


@cache
def joint_draw(link, directions, filters, width, copies):
    model, weights, scales = prior_draw(directions, filters, width, copies)
    rng = np.random.default_rng(2)
    batch = simulate.draw_counts(model.filters, weights, scales, LENGTHS * copies, link, rng)
    return model, batch, weights, scales


def sentence_sums(batch, weights):
    return group_sums(weights, batch.sentence_of_position, batch.n_sentences, dim=1)


def statistics(model, batch, weights, scales, copies):
    """Bounded functions of (delta, w, X), each [copies, ...]."""
    sums = squash(by_copy(sentence_sums(batch, weights), copies, 1))  # [R, C, T, K]
    rates = REFERENCE.token_rates(batch, model.filters, weights) * scales[batch.sentence_of_entry]
    fit = group_sums(squash(rates), batch.sentence_of_entry, batch.n_sentences)
    weights, scales, few = by_copy(weights, copies, 1), by_copy(scales, copies), sums[..., :3]
    return {
        "position": squash(weights.sum(3)),
        "sum": sums,
        "spread": squash(weights).sum((2, 3)),
        "neighbours": few[:, :, 1:, :, None] * few[:, :, :-1, None, :],
        "layers": few[:, 0] * few[:, -1],
        "delta": squash(scales),
        "delta and sum": squash(scales) * sums.sum((1, 3)),
        "fit": by_copy(fit, copies),
    }


def run(kernels, device, name, directions, copies, iterations, filters=3, width=3, **wrong):
    """The statistics that moved, and the last counts. `wrong` swaps the `link` or the `sampler`."""
    link, sweeps = SAMPLERS[name]
    model, batch, weights, scales = joint_draw(link, directions, filters, width, copies)
    before = statistics(model, batch, weights, scales, copies)

    settings = InferenceSettings("gibbs", wrong.get("link", link), draw_scales=True, sweeps=sweeps)
    sampler = wrong.get("sampler", LocalSampler)(kernels, deepcopy(model).to(device), settings.link)
    data, start = batch.to(device), (weights, sentence_sums(batch, weights), scales)
    state = sampler.draw_counts(data, *(tensor.to(device) for tensor in start), key=100)
    chunks = [gibbs.collapse(sampler, state, key=101)[1]]
    for key in range(iterations):
        counts = gibbs.iterate(sampler, settings, [data], chunks, key)
    state = gibbs.restore(sampler, settings, data, chunks[0], key=102)
    weights = sampler.draw_weights(state, key=103).cpu()

    after = statistics(model, batch, weights, state.scales.cpu(), copies)
    # A sampler that stood still would also keep the distribution.
    assert np.corrcoef(before["position"].flatten(), after["position"].flatten())[0, 1] < 0.85
    return paired_mismatches(after, before), counts


@on_every_backend
@pytest.mark.parametrize("directions", [0, 1, 2])
@pytest.mark.parametrize("name", SAMPLERS)
def test_local_moves_keep_the_joint_distribution(backend, device, name, directions):
    assert not run(load_kernels(backend, device), device, name, directions, **SHORT)[0]


@pytest.mark.slow
@on_every_backend
@pytest.mark.parametrize("directions", [0, 1, 2])
@pytest.mark.parametrize("name", SAMPLERS)
def test_local_moves_keep_the_joint_distribution_closely(backend, device, name, directions):
    assert not run(load_kernels(backend, device), device, name, directions, **LONG)[0]


@pytest.mark.slow
@on_every_backend
@pytest.mark.parametrize(("filters", "width"), [(1, 2), (19, 1), (37, 4)])
def test_other_sizes_keep_the_joint_distribution(backend, device, filters, width):
    kernels = load_kernels(backend, device)
    assert not run(kernels, device, "mixed", 2, **SHORT, filters=filters, width=width)[0]


@on_every_backend
@pytest.mark.parametrize("directions", [0, 1, 2])
def test_tables_are_the_counts_that_the_conditionals_assume(backend, device, directions):
    """Under the model l0_k is Poisson(exposure v_k), and Z[:, k] is multinomial in Pi[:, k]."""
    counts = run(load_kernels(backend, device), device, "collapsed", directions, **SHORT)[1]
    model = prior_draw(directions, 3, 3, SHORT["copies"])[0]
    pairs = counts.transitions.cpu()
    for observed, expected in (
        (counts.first.cpu(), counts.exposure.cpu()[:, None] * model.factor_weights),
        (pairs, pairs.sum(1, keepdim=True) * model.transitions),
    ):
        assert ((observed - expected).abs() < 4.5 * expected.sqrt()).all()


@pytest.mark.parametrize("directions", [1, 2])
@pytest.mark.parametrize("name", SAMPLERS)
def test_equation_24_as_printed_fails(name, directions):
    moved = run(CPU, "cpu", name, directions, **SHORT, sampler=AsPrinted)[0]
    assert max(map(abs, moved.values())) > 10


def test_the_poisson_sweep_is_not_the_bernoulli_sampler():
    assert run(CPU, "cpu", "mixed", 2, **SHORT, link="poisson")[0]
