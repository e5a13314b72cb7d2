"""Both samplers of the hurdle, for both pairs, against exact enumeration."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from convpgds.tucker.motif import beta_binomial, gamma_poisson, motif_step, naive_step
from tests import geweke

SHAPE, DENSITY = np.array([2, 2]), 0.6
COUNTS, EXPOSURES = np.array([0.0, 2, 0, 0]), np.array([0.0, 3, 1, 5])
# Each pair, SciPy's marginal of a count given its exposure, and the posterior mean of a value.
PAIRS = {
    "gamma-Poisson": (
        gamma_poisson(0.7, 2),
        lambda y, c: stats.nbinom.pmf(y, 0.7, 2 / (2 + c)),
        lambda y, c: (0.7 + y) / (2 + c),
    ),
    "exponential-Poisson": (
        gamma_poisson(1, 3),
        lambda y, c: stats.nbinom.pmf(y, 1, 3 / (3 + c)),
        lambda y, c: (1 + y) / (3 + c),
    ),
    "beta-binomial": (
        beta_binomial(0.7, 2),
        lambda y, c: stats.betabinom.pmf(y, c, 0.7, 2),
        lambda y, c: (0.7 + y) / (2.7 + c),
    ),
}


def enumerated(marginal):
    """The posterior probability of each of the 16 patterns of on and off."""
    patterns = np.array(list(itertools.product([0, 1], repeat=4)))
    on, off = DENSITY * marginal(COUNTS, EXPOSURES), (1 - DENSITY) * (COUNTS == 0)
    joint = np.where(patterns, on, off).prod(axis=1)
    return patterns, joint / joint.sum()


def chain(sampler, pair, bound, steps=10_000):
    """Values [steps, 4], which are 0 where an entry is off."""
    entries, counts, values = np.array([[0, 1]]), np.array([2.0]), np.zeros((steps, 4))
    for step in range(steps):
        common = step, pair, DENSITY, SHAPE, entries, counts
        if sampler == "naive":
            entries, drawn, counts = naive_step(*common, EXPOSURES)
        else:
            entries, drawn, counts = motif_step(*common, EXPOSURES[entries @ [2, 1]], bound)
        values[step, entries @ [2, 1]] = drawn
    return values


def errors(values, marginal, mean):
    patterns, probabilities = enumerated(marginal)
    seen = (values > 0) @ [8, 4, 2, 1]
    excess = {f"pattern {i}": (seen == i) - p for i, p in enumerate(probabilities)}
    means = probabilities @ patterns * mean(COUNTS, EXPOSURES)
    excess |= {f"value {i}": values[:, i] - means[i] for i in range(4)}
    draws = [dict(zip(excess, row, strict=True)) for row in np.array([*excess.values()]).T.tolist()]
    return geweke.disagreements(geweke.z_scores([dict.fromkeys(excess, 0)], draws))


@pytest.mark.parametrize(("sampler", "bound"), [("naive", None), ("motif", 5.0), ("motif", 12.0)])
@pytest.mark.parametrize("name", PAIRS)
def test_agrees_with_exact_enumeration(name, sampler, bound):
    pair, marginal, mean = PAIRS[name]
    assert errors(chain(sampler, pair, bound), marginal, mean) == {}


def test_a_bound_that_is_too_low_is_noticed():
    pair, marginal, mean = PAIRS["gamma-Poisson"]
    assert errors(chain("motif", pair, 3.0), marginal, mean)


def test_an_array_of_more_than_2_to_the_63_entries():
    shape, none = np.full(5, 100_000), np.empty(0)
    arguments = gamma_poisson(1, 1), 4e-22, shape, np.empty((0, 5), int), none, none, 1.0
    entries = motif_step(0, *arguments)[0]
    assert len(entries) == pytest.approx(2000, abs=4 * 2000**0.5)
    assert stats.kstest(entries.ravel() / 100_000, "uniform").pvalue > 1e-4


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=4), st.floats(0, 1), st.integers(0, 99))
def test_entries_stay_distinct_and_keep_their_counts(shape, density, key):
    shape, last = np.array(shape), np.array([shape]) - 1
    arguments = gamma_poisson(1, 9), density, shape, last, np.array([3.0]), np.ones(1), 1.0
    entries, values, counts = motif_step(key, *arguments)
    assert len(np.unique(entries, axis=0)) == len(entries)
    assert ((entries >= 0) & (entries < shape)).all()
    assert (values > 0).all()
    assert entries[counts == 3].tolist() == last.tolist()
    assert density < 1 or len(entries) == shape.prod()
