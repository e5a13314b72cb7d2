"""The corrected shares and their intervals, on simulated guesses."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

from convpgds.analysis.prevalence import checking
from convpgds.analysis.prevalence.correction import Evidence, corrected
from convpgds.analysis.prevalence.stand_in import cross_fit
from convpgds.labels.logistic import Inputs

N, DRAWS = 3_000, 200
LEAST = 0.95 - 3 * np.sqrt(0.95 * 0.05 / DRAWS)
WHOLE, EVEN = np.zeros(N, int), np.ones(N)


def world(seed=0, sizes=(0.55, 0.3, 0.14, 0.01)):
    """Truth and chances [N, C], of a model that is too sure and takes a fifth of 0 for 1."""
    random = np.random.default_rng(seed)
    truth = random.choice(len(sizes), N, p=sizes)
    seen = np.where((truth == 0) & (random.random(N) < 0.2), 1, truth)
    one = np.eye(len(sizes))
    chances = np.exp(5 * one[seen] + 1.5 * random.normal(size=(N, len(sizes))))
    return one[truth] > 0, chances / chances.sum(1, keepdims=True)


def evidence(truth, chances, rows, weights=EVEN):
    sampled, guessed = np.isin(np.arange(N), rows), chances == chances.max(1, keepdims=True)
    hidden = truth & sampled[:, None]
    return Evidence(chances, guessed, np.zeros(N, int), hidden, sampled, sampled, weights)


def intervals(truth, chances, n, weights=EVEN, cells=WHOLE, census=True, among=N):
    """[share, low, high; draws, cells, C]"""
    random = np.random.default_rng(1)
    samples = (random.choice(among, n, replace=False) for _ in range(DRAWS))
    found = [corrected(evidence(truth, chances, own, weights), cells, census) for own in samples]
    return np.stack(found, axis=1)


@pytest.mark.parametrize("n", [30, 200])
def test_intervals_hold_the_truth_where_counting_is_far_off(n):
    truth, chances = world()
    share, low, high = intervals(truth, chances, n)
    actual = truth.mean(0)
    assert np.mean(chances.argmax(1) == 1) > actual[1] + 0.08
    assert ((low <= actual) & (actual <= high)).mean(0).min() > LEAST
    assert abs(share.mean(0) - actual).max() < 3 * share.std(0).max() / DRAWS**0.5 + 1 / n
    assert (high - low)[:, 0, 0].mean() < 0.85 * 2 * 1.96 * np.sqrt(0.25 / n)


def test_weights_move_the_share_and_widen_its_interval():
    truth, chances = world()
    weights = np.random.default_rng(2).lognormal(0, 0.8, N) * (1 + 2 * truth[:, 0])
    _, low, high = intervals(truth, chances, 150, weights)
    actual = weights @ truth / weights.sum()
    assert actual[0] > truth[:, 0].mean() + 0.15
    assert ((low <= actual) & (actual <= high)).mean(0).min() > LEAST
    _, even_low, even_high = intervals(truth, chances, 150)
    assert (high - low)[..., 1].mean() > 1.15 * (even_high - even_low)[..., 1].mean()


def test_a_group_on_which_the_model_fails_is_not_given_the_others_rates():
    truth, chances = world()
    cells = (np.arange(N) % 10 == 0).astype(int)
    chances[cells == 1] = [0.97, 0.01, 0.01, 0.01]
    truth[cells == 1] = np.eye(4)[np.arange(N // 10) % 3] > 0
    _, low, high = intervals(truth, chances, 200, cells=cells)
    actual = np.array([truth[cells == cell].mean(0) for cell in (0, 1)])
    assert actual[1, 3] == 0
    assert ((low <= actual) & (actual <= high)).mean(0).min() > LEAST


def test_a_group_with_no_checked_row_gets_the_others_correction_and_a_wide_interval():
    truth, chances = world()
    cells = (np.arange(N) >= 2_000).astype(int)
    share, low, high = intervals(truth, chances, 300, cells=cells, among=2_000).mean(1)
    np.testing.assert_allclose(share[1], truth[2_000:].mean(0), atol=0.03)
    assert ((high - low)[1] > 4 * (high - low)[0]).all()


def test_with_every_row_checked_only_the_surveys_own_error_is_left():
    truth, chances = world()
    found, hits = evidence(truth, chances, np.arange(N)), truth.sum(0)
    np.testing.assert_allclose(corrected(found, WHOLE, census=True), [[truth.mean(0)]] * 3)
    jeffreys = stats.beta.ppf([[[0.025]], [[0.975]]], hits + 0.5, N - hits + 0.5)
    np.testing.assert_allclose(corrected(found, WHOLE)[1:], jeffreys, atol=1e-5)


@settings(max_examples=30)
@given(st.integers(0, 99), st.integers(1, N), st.floats(0, 3), st.integers(1, 40), st.booleans())
def test_shares_add_up_lie_in_their_limits_and_ignore_the_weights_unit(seed, n, spread, k, census):
    random, (truth, chances) = np.random.default_rng(seed), world(seed)
    weights, cells = random.lognormal(0, spread, N), np.arange(N) % k
    found = evidence(truth, chances, random.permutation(N)[:n], weights / weights.max())
    share, low, high = result = corrected(found, cells, census)
    np.testing.assert_allclose(share.sum(1), 1, atol=1e-6)
    assert ((low >= 0) & (low <= share) & (share <= high) & (high <= 1 + 1e-9)).all()
    again = corrected(found._replace(weights=weights * 1e4), cells, census)
    np.testing.assert_allclose(again, result, atol=1e-4)


def test_a_rows_own_label_never_reaches_its_cross_fitted_chances():
    random = np.random.default_rng(0)
    inputs = Inputs(sparse.csr_array((200, 3), dtype="f"), random.normal(size=(200, 50)))
    truth, labelled = np.eye(2)[random.integers(2, size=200)] > 0, np.arange(200) < 60
    before = cross_fit(inputs, truth, labelled, np.arange(200), False)
    truth[7], truth[60:] = ~truth[7], ~truth[60:]
    after = cross_fit(inputs, truth, labelled, np.arange(200), False)
    same = (before == after).all(1)
    assert (same[7], same[:60].sum(), same[60:].sum()) == (True, 6, 14)


def test_copies_of_learned_texts_are_not_taken_for_having_taught():
    random = np.random.default_rng(0)
    keys = np.where(random.random(N) < 0.5, random.zipf(1.5, N) % 50, 50 + np.arange(N))
    verdicts = []
    for _ in range(100):
        fresh, taught = (random.permutation(N) < 150 for _ in range(2))
        learned = np.isin(keys, keys[taught])
        assert learned[fresh].mean() > 0.25
        assert checking.has_taught(taught, learned, keys)
        assert checking.has_taught(taught & (np.arange(N) < N / 2) | fresh, learned, keys)
        verdicts.append(checking.has_taught(fresh, learned, keys))
    assert sum(verdicts) <= 3


def test_a_random_sample_passes_the_tests_that_chosen_rows_fail():
    (truth, chances), random = world(), np.random.default_rng(0)
    bins = {"group": np.arange(N) * 5 // N}

    def verdict(rows):
        sampled = np.isin(np.arange(N), rows)
        quotas = checking.has_quotas(truth[sampled])
        return "quotas" if quotas else checking.difference(sampled, ~sampled, chances, bins)

    assert {verdict(random.permutation(N)[:n]) for n in [1, 5, 30, 100, 300, 2990] * 10} == {None}
    assert verdict(np.argsort(chances.max(1))[:600:15]) == "confidence"
    assert verdict(np.concatenate([np.flatnonzero(own)[:8] for own in truth.T])) == "quotas"
    assert verdict(np.arange(100)) == "group"
