"""Joint-distribution tests of the whole Gibbs sampler, with every prior on."""

from functools import cache
from itertools import count, islice
from typing import NamedTuple

import numpy as np
import pytest
import torch
from torch import Tensor

from convpgds.inference import conditionals, gibbs
from convpgds.inference.local import LocalSampler
from convpgds.inference.settings import InferenceSettings
from convpgds.kernels.batch import Batch
from convpgds.model import simulate
from convpgds.model.settings import ModelSettings
from convpgds.model.state import Globals
from tests import geweke
from tests.inference.test_local_geweke import SAMPLERS, AsPrinted, sentence_sums
from tests.worlds import CPU, on_both_backends, paired_mismatches, squash

LENGTHS = [[1, 5, 2], [2]]


class Joint(NamedTuple):
    model: Globals
    weights: Tensor
    scales: Tensor
    batch: Batch


def with_data(model, weights, scales, link, rng):
    batch = simulate.draw_counts(model.filters, weights, scales, LENGTHS, link, rng)
    return Joint(model, weights, scales, batch)


def draw_joint(directions, link, rng):
    priors = {"filter_prior": 0.7, "factor_mass": 2.0, "hyperprior": 6.0}
    settings = ModelSettings(directions, filters=2, width=2, concentration=1.5, **priors)
    model, eps0 = simulate.draw_prior(settings, 3, rng), settings.hyperprior
    scales = torch.from_numpy(rng.gamma(eps0, 1 / eps0, 4)).float()
    return with_data(model, simulate.draw_weights(model, LENGTHS, rng), scales, link, rng)


def statistics(joint):
    model, _, scales, batch = joint
    sums = squash(sentence_sums(batch, joint.weights).numpy())
    filters, transitions = model.filters.numpy(), model.transitions.numpy()
    v, xi = squash(model.factor_weights.numpy()), squash(model.persistence.numpy())
    staying = transitions.diagonal(axis1=1, axis2=2)
    values = {
        "D squared": (filters**2).sum(),
        "D at the words": filters[batch.words.numpy()].sum() / (1 + len(batch.words)),
        "v": v.mean(1),
        "v and w": (v[:, None] * sums).mean((1, 2)),
        "xi": xi,
        "beta": squash(model.factor_rate.numpy()),
        "Pi diagonal": staying.mean(1),
        "Pi squared": (transitions**2).mean((1, 2)),
        "Pi and xi": staying.mean(1) * xi[: len(staying)],
        "Pi and w": (transitions * sums[: len(staying), 1, :, None]).mean((1, 2)),
        "w": sums.mean(2),
        "delta": squash(scales.numpy()),
        "entries": squash(len(batch.words) / 10),
    }
    return {f"{name}[{i}]": x for name in values for i, x in enumerate(np.ravel(values[name]))}


@cache
def marginal(directions, link, samples):
    rng = np.random.default_rng(0)
    return [statistics(draw_joint(directions, link, rng)) for _ in range(samples)]


def chain(name, directions, sampler_type=LocalSampler):
    """Alternate one sweep of every variable with fresh data."""
    (link, sweeps), rng = SAMPLERS[name], np.random.default_rng(1)
    settings = InferenceSettings("gibbs", link, draw_scales=True, sweeps=sweeps)
    joint = draw_joint(directions, link, rng)
    sampler = sampler_type(CPU, joint.model, link)
    for key in count():
        model, weights, scales, batch = joint
        state = sampler.draw_counts(batch, weights, sentence_sums(batch, weights), scales, key)
        sampler.sweep(state, sweeps, key)
        counts, chunk = gibbs.collapse(sampler, state, key)
        conditionals.draw_globals(CPU, model, counts, key)
        state = gibbs.restore(sampler, settings, batch, chunk, key)
        joint = with_data(model, sampler.draw_weights(state, key), state.scales, link, rng)
        yield joint


def z_scores(name, directions, samples):
    successive = [statistics(joint) for joint in islice(chain(name, directions), samples)]
    return geweke.z_scores(marginal(directions, SAMPLERS[name][0], samples), successive)


@pytest.mark.slow
def test_the_bidirectional_sampler_keeps_the_joint_distribution():
    assert not geweke.disagreements(z_scores("mixed", 2, 600))


@pytest.mark.slow
@pytest.mark.parametrize("directions", [0, 1, 2])
@pytest.mark.parametrize("name", SAMPLERS)
def test_every_sampler_keeps_the_joint_distribution(name, directions):
    assert not geweke.disagreements(z_scores(name, directions, 1500))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "directions"), [("exact", 2), ("collapsed", 1)])
def test_with_equation_24_as_printed_the_chain_runs_away(name, directions):
    """Under the prior, w sums to about 24 in each layer."""
    joints = islice(chain(name, directions, AsPrinted), 1000)
    assert any(joint.weights.sum() > 1e4 for joint in joints)


def many_chains(settings, n_chains, rng):
    """Independent chains' priors, drawn as the layers of one model."""
    model, n_filters, eps0 = Globals(settings, 1), settings.filters, settings.hyperprior
    beta, xi = rng.gamma(eps0, 1 / eps0, (2, n_chains))
    v = rng.gamma(settings.factor_mass / n_filters, 1 / beta[:, None], (n_chains, n_filters))
    shapes = v[:, None, :] * np.where(np.eye(n_filters), xi[:, None, None], v[:, :, None])
    logs = np.log(rng.gamma(shapes + 1)) - rng.exponential(size=shapes.shape) / shapes
    model.transitions = torch.from_numpy(logs).softmax(1)
    model.factor_weights, model.persistence, model.factor_rate = map(
        torch.from_numpy, (v, xi, beta)
    )
    return model.float()


@on_both_backends
def test_v_xi_beta_and_pi_keep_their_joint_distribution_with_the_counts(kernels):
    """Thousands of independent replicates, which see far smaller errors than one chain can."""
    rng, n_chains, exposure = np.random.default_rng(0), 20_000, 0.7
    model = many_chains(ModelSettings(1, 3, factor_mass=3.0, hyperprior=3.0), n_chains, rng)
    pairs = torch.from_numpy(rng.poisson(model.transitions * torch.tensor([0.5, 3, 12])))
    first = torch.from_numpy(rng.poisson(exposure * model.factor_weights))

    def observe():
        v, xi = squash(model.factor_weights), squash(model.persistence)[:, None]
        beta, transitions = squash(model.factor_rate)[:, None], model.transitions.clone()
        return {
            "alone": torch.cat([v, xi, beta, transitions.flatten(1)], 1),
            "with v": v[:, :, None] * torch.cat([v, xi, beta, squash(first)], 1)[:, None],
            "Pi and v": transitions * v[:, :, None],
            "Pi and xi": transitions * xi[:, None],
            "Pi and Z": transitions * squash(pairs),
        }

    before, exposures = observe(), torch.full((n_chains,), exposure)
    for key in range(4):
        conditionals.draw_shrinkage(kernels, model, pairs, first, exposures, key)
    conditionals.draw_transitions(kernels, model, pairs, key=4)
    after = observe()
    assert not paired_mismatches(after, before)
    assert (after["alone"] != before["alone"]).double().mean(0).min() > 0.5
