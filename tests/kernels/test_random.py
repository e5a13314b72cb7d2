"""One battery for every scalar draw: a chi-squared test against the exact distribution.

Each case raises a false alarm with probability 1e-5, so the whole file does with under 0.001.
"""

import numba
import numpy as np
import pytest
from scipy import stats

from convpgds.kernels.cpu import random
from convpgds.kernels.keys import derive

DRAWS = 200_000
FALSE_ALARM = 1e-5


@numba.njit
def sample(name, key, a, b):
    draws = np.empty(DRAWS)
    for i in range(DRAWS):
        stream = random.fork(key, i)
        if name == 0:
            draws[i] = random.uniform(stream, int(a))
        elif name == 1:
            draws[i] = random.normal(stream)
        elif name == 2:
            draws[i] = random.gamma(stream, a)
        elif name == 3:
            draws[i] = random.log_gamma(stream, a)
        elif name == 4:
            draws[i] = random.poisson(stream, a)
        elif name == 5:
            draws[i] = random.truncated_poisson(stream, a)
        elif name == 6:
            draws[i] = random.crt(stream, int(a), b)
        elif name == 7:
            draws[i] = random.beta(stream, a, b)
        else:
            draws[i] = random.binomial(stream, a, b)
    return draws


def tabulated(masses):
    return stats.rv_discrete(values=(np.arange(len(masses)), masses / masses.sum()))


def exact_truncated_poisson(rate):
    counts = np.arange(200)
    return tabulated(stats.poisson.pmf(counts, rate) * (counts > 0))


def exact_crt(customers, concentration):
    masses = np.ones(1)
    for opens in concentration / (concentration + np.arange(customers)):
        masses = np.convolve(masses, [1 - opens, opens])
    return tabulated(masses)


def exact_binomial(trials, probability):
    return (
        stats.binom(trials, probability) if trials < 1e15 else stats.poisson(trials * probability)
    )


# In the order of `sample`: the exact distribution, and parameters on both sides of each branch.
BATTERY = {
    "uniform": (lambda index: stats.uniform(), [(0,), (7,)]),
    "normal": (stats.norm, [()]),
    "gamma": (stats.gamma, [(0.02,), (0.7,), (1,), (3.5,), (1e7,)]),
    "log_gamma": (stats.loggamma, [(0.01,), (1,), (40,)]),
    "poisson": (stats.poisson, [(0.01,), (2,), (9.99,), (10,), (75,), (3e6,)]),
    "truncated_poisson": (exact_truncated_poisson, [(0.01,), (0.99,), (1,), (14,)]),
    "crt": (exact_crt, [(2, 1), (10, 0.05), (40, 3), (30, 500), (2000, 0.7)]),
    "beta": (stats.beta, [(1, 1), (0.02, 0.5), (3, 8), (50, 1e12)]),
    "binomial": (
        exact_binomial,
        [
            *[(1, 0.3), (7, 0.9), (19, 0.5), (20, 0.5), (1000, 0.0001), (1000, 0.0101)],
            *[(300, 0.8), (2_650_000, 0.37), (1e14, 3e-13), (1e30, 2e-30), (1e30, 1e-28)],
        ],
    ),
}


def draw(name, *parameters):
    a, b = (*map(float, parameters), 0.0, 0.0)[:2]
    return sample(list(BATTERY).index(name), derive(0, name, *parameters), a, b)


def p_value(draws, exact):
    """Chi-squared over 50 bins of about equal mass, and the far tails on their own."""
    edges = np.unique(exact.ppf([0.0005, *np.linspace(0.02, 0.98, 49), 0.9995]))
    expected = DRAWS * np.diff([0, *exact.cdf(edges), 1])
    observed = np.bincount(np.searchsorted(edges, draws), minlength=len(expected))
    assert observed[expected < 1e-6].sum() == 0
    return stats.chisquare(observed[expected >= 1e-6], expected[expected >= 1e-6]).pvalue


@pytest.mark.parametrize(
    ("name", "parameters"),
    [(name, parameters) for name, (_, cases) in BATTERY.items() for parameters in cases],
    ids=str,
)
def test_draws_follow_their_distribution(name, parameters):
    assert p_value(draw(name, *parameters), BATTERY[name][0](*parameters)) > FALSE_ALARM


def test_the_battery_covers_every_draw():
    compiled = {name for name, value in vars(random).items() if hasattr(value, "py_func")}
    assert {name for name in compiled if not name.startswith("_")} == {*BATTERY, "fork"}


def test_the_battery_notices_a_two_percent_error():
    assert p_value(draw("gamma", 3.5), stats.gamma(3.5 * 1.02)) < FALSE_ALARM
    assert p_value(draw("binomial", 20, 0.5), stats.binom(20, 0.51)) < FALSE_ALARM


@pytest.mark.parametrize(
    ("name", "parameters", "value"),
    [
        ("gamma", (0,), 0),
        ("poisson", (0,), 0),
        ("truncated_poisson", (0,), 1),
        ("crt", (0, 2), 0),
        ("crt", (9, 0), 1),
        ("binomial", (0, 0.4), 0),
        ("binomial", (9, 0), 0),
        ("binomial", (9, 1), 9),
    ],
    ids=str,
)
def test_degenerate_parameters_give_the_limit(name, parameters, value):
    assert (draw(name, *parameters) == value).all()


def test_neighbouring_streams_are_uncorrelated():
    first = sample(0, 0, 0.0, 0.0)
    for other in (np.roll(first, 1), sample(0, 0, 1.0, 0.0), sample(0, 1, 0.0, 0.0)):
        assert stats.pearsonr(first, other).pvalue > FALSE_ALARM
