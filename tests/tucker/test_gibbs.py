"""Geweke tests of the whole sweep. Each raises a false alarm with probability 0.001."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from convpgds.tucker import gibbs
from convpgds.tucker.gibbs import sweep
from convpgds.tucker.model import Prior, dense_rates, draw_from_prior
from convpgds.tucker.observed import Observed
from tests import geweke

SHAPE = (2, 3, 2)
PRIOR = Prior((2, 2, 3), 0.8, 0.6, 1.5, expected_active=4, hurdle_factors=False)
MASKS = {"complete": np.empty((0, 3), int), "masked": np.array([[0, -1, 1], [1, 2, 0], [1, 0, 1]])}


def observed(counts, missing):
    """The data for the sampler, and which cells it sees."""
    seen = np.ones(SHAPE, bool)
    for block in missing:
        seen[*(slice(None) if i < 0 else i for i in block)] = False
    counts = counts * seen
    return Observed.of(SHAPE, np.argwhere(counts), counts[counts > 0], missing), seen


def statistics(joint):
    state, counts = joint
    rates, first = dense_rates(state), ~state.entries.any(axis=1)
    unbounded = {
        "active": len(state.entries) / 4,
        "first entry": state.values[first].sum(),
        "values": state.values.sum() / 4,
        "values of the last slice": state.values[state.entries[:, 2] == 2].sum(),
        "counts": counts.mean(),
        "rate of a cell that may be masked": 4 * rates[0, 0, 1],
        "fit": np.abs(counts - rates).mean(),
        "largest column": state.column_sums.max() / 2,
    }
    for mode, factor in enumerate(state.factors):
        unbounded |= {f"row {mode}": 2 * factor[0].mean(), f"zeros {mode}": np.mean(factor == 0)}
    return {name: np.tanh(value) for name, value in unbounded.items()}


def disagreements(sampler, mask, prior=PRIOR, samples=5000):
    random = np.random.default_rng(0)

    def with_data(state):
        return state, random.poisson(dense_rates(state))

    def step(joint, key):
        return with_data(
            sweep(key, prior, joint[0], observed(joint[1], MASKS[mask])[0], sampler)[0]
        )

    def simulate(_):
        return with_data(draw_from_prior(prior, SHAPE, random))

    return geweke.disagreements(geweke.run(simulate, step, statistics, samples))


def test_a_short_run_keeps_the_joint_distribution():
    assert disagreements("motif", "masked", samples=1200) == {}


@pytest.mark.slow
@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("sampler", ["motif", "naive"])
def test_the_sweep_keeps_the_joint_distribution(sampler, mask):
    assert disagreements(sampler, mask) == {}


@pytest.mark.slow
def test_with_hurdle_factors():
    assert (
        disagreements("motif", "masked", replace(PRIOR, hurdle_factors=True, core_rate=0.2)) == {}
    )


@pytest.mark.slow
def test_with_a_dense_core():
    assert disagreements("dense", "masked", replace(PRIOR, expected_active=12, core_rate=2)) == {}


@pytest.mark.slow
def test_a_core_update_that_takes_missing_for_zero_fails(monkeypatch):
    monkeypatch.setattr(gibbs, "_observed", lambda volumes, *_: volumes)
    assert disagreements("motif", "masked")


@pytest.mark.parametrize("mask", MASKS)
def test_the_traced_log_likelihood_is_scipys(mask):
    random = np.random.default_rng(0)
    state = draw_from_prior(replace(PRIOR, expected_active=12), SHAPE, random)
    counts = random.poisson(dense_rates(state))
    data, seen = observed(counts, MASKS[mask])
    exact = stats.poisson.logpmf(counts, dense_rates(state))[seen].sum()
    assert sweep(0, PRIOR, state, data)[1] == pytest.approx(exact)
