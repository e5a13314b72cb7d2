"""The vectorisable float32 functions against SciPy, and their draws against exact distributions."""

import numba
import numpy as np
import pytest
from scipy import special, stats

from convpgds.kernels.cpu import simd
from convpgds.kernels.keys import derive
from tests.kernels.test_random import DRAWS, FALSE_ALARM, p_value


@numba.njit
def evaluate(index, points):
    values = np.empty_like(points)
    for i, x in enumerate(points):
        values[i] = (
            simd.exp(x),
            simd.log(x),
            simd.log_factorial(x),
            simd.log_factorial_slope(x),
        )[index]
    return values


@numba.njit
def uniforms_and_normals(stream):
    draws = np.empty((2, DRAWS))
    for i in range(DRAWS):
        draws[0, i], draws[1, i] = simd.uniform32(stream, i), simd.normal32(stream, i)
    return draws


def log_gammas(shape, key=0):
    out = np.empty(DRAWS, np.float32)
    simd.fill_log_gammas(np.uint64(derive(key, shape)), np.full_like(out, shape), out)
    return out.astype(float)


# In the order of `evaluate`: the exact function, its domain, and relative and absolute errors.
FUNCTIONS = {
    "exp": (np.exp, np.linspace(-60, 80, 20_001), 1e-5, 0),
    "log": (
        np.log,
        np.r_[np.geomspace(1e-37, 1e37, 20_001), 1 - 2.0 ** -np.arange(25)[1:]],
        1e-6,
        0,
    ),
    "log_factorial": (lambda x: special.gammaln(1 + x), np.linspace(0, 6, 2001), 0, 1e-5),
    "log_factorial_slope": (lambda x: special.digamma(1 + x), np.linspace(0, 6, 2001), 0, 1e-5),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_are_accurate(name):
    exact, points, rtol, atol = FUNCTIONS[name]
    points = points.astype(np.float32)
    values = evaluate(list(FUNCTIONS).index(name), points)
    np.testing.assert_allclose(values, exact(points.astype(float)), rtol, atol)


def test_exp_saturates_and_passes_nan_on():
    values = evaluate(0, np.float32([-np.inf, -1e9, 1e9, np.nan]))
    np.testing.assert_allclose(values, np.exp([-60, -60, 80, np.nan]), 1e-5)


def test_uniforms_and_normals_follow_their_distributions_independently():
    draws, others = (uniforms_and_normals(np.uint64(derive(key))) for key in range(2))
    assert 0 < draws[0].min() < draws[0].max() < 1
    for own, other, exact in zip(draws, others, (stats.uniform(), stats.norm()), strict=True):
        assert p_value(own, exact) > FALSE_ALARM
        for neighbour in (np.roll(own, 1), np.roll(own, 2), other):
            assert stats.pearsonr(own, neighbour).pvalue > FALSE_ALARM


@pytest.mark.parametrize("shape", [1e-6, 1e-3, 0.05, 0.5, 0.999, 1.0, 2.5, 3e4])
def test_log_gammas_follow_their_distribution(shape):
    assert p_value(log_gammas(shape), stats.loggamma(shape)) > FALSE_ALARM


def test_a_small_shape_keeps_the_rare_large_draws_that_make_its_mean():
    shape, n_streams = 1e-4, 100
    total = sum(np.exp(log_gammas(shape, key)).sum() for key in range(n_streams))
    expected = shape * n_streams * DRAWS  # the total is Gam(expected, 1)
    assert abs(total - expected) < 4 * np.sqrt(expected)
