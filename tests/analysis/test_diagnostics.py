import numpy as np
import pytest
from scipy.signal import lfilter

from convpgds.evaluation.diagnostics import effective_sample_size, r_hat
from tests import geweke


def autoregressive(correlation, shape=(4, 100_000)):
    noise = np.random.default_rng(0).normal(size=shape)
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise)


@pytest.mark.parametrize("correlation", [-0.3, 0, 0.5, 0.9])
def test_effective_size_of_an_autoregressive_chain(correlation):
    draws = autoregressive(correlation)
    exact = draws.size * (1 - correlation) / (1 + correlation)
    assert effective_sample_size(draws) == pytest.approx(exact, rel=0.1)  # 4 standard errors
    assert r_hat(draws) < 1.01


def test_chains_that_disagree_are_flagged():
    draws = autoregressive(0, (2, 1000))
    shifted = draws + np.array([[0], [3]])
    assert r_hat(shifted) > 1.5
    assert effective_sample_size(shifted) < 10
    assert r_hat(draws * [[1], [5]]) > 1.1
    assert r_hat(draws[0] + np.linspace(0, 3, 1000)) > 1.1
    assert r_hat([[1] * 8, [2] * 8]) > 100


@pytest.mark.parametrize("draws", [[1, 2, 3], [[5] * 10] * 2, [1, 2, np.nan, 4], []])
def test_undefined_cases_are_nan(draws):
    assert np.isnan(r_hat(draws))
    assert np.isnan(effective_sample_size(draws))


@pytest.mark.parametrize(("bias", "flagged"), [(0, False), (0.05, True)])
def test_geweke_allows_for_autocorrelation_and_sees_a_bias(bias, flagged):
    random = np.random.default_rng(0)
    scores = geweke.run(
        lambda _: random.normal(),
        lambda x, _: 0.9 * x + bias + np.sqrt(0.19) * random.normal(),
        lambda x: {"mean": x, "square": x * x},
        samples=5000,
    )
    assert bool(geweke.disagreements(scores)) == flagged
