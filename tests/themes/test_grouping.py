"""Themes, their number and the layer, from arrays whose subjects are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import normalized_mutual_info_score as nmi
from sklearn.preprocessing import normalize

from convpgds.features.centres import cosines_to_centres
from convpgds.features.tfidf import subject_terms
from convpgds.features.views import build_views
from convpgds.themes.grouping import count_themes, find_subthemes, find_themes
from convpgds.themes.layer import fit_layer
from convpgds.themes.merging import grow_tree, has_medley
from convpgds.themes.mixture import word_evidence
from convpgds.themes.noise import is_noise

both_ways = pytest.mark.parametrize("meaning", [False, True], ids=["words", "vectors"])


def simulated(sizes, meaning, telling=0.5, length=14, languages=1, seed=0):
    """Views, and each text's subject. A text's vector is the sum of its words' own."""
    rng, truth = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    truth, n_words = rng.permutation(truth), 60 * (len(sizes) + 1)
    blocks = np.where(rng.random((len(truth), length)) < telling, 1 + truth[:, None], 0)
    words = 60 * blocks + (61 ** rng.random(blocks.shape)).astype(int) - 1
    senses = rng.normal(size=(n_words, 96)) + rng.normal(size=(len(sizes) + 1, 96)).repeat(60, 0)
    vectors = normalize(senses[words].sum(1)) if meaning else None
    words += n_words * rng.integers(languages, size=(len(truth), 1))
    cells = np.arange(len(truth)).repeat(length), words.ravel()
    counts = sparse.csr_array((np.ones(words.size, np.float32), cells))
    return build_views(subject_terms(counts), np.ones(len(truth)), vectors), truth


@settings(max_examples=25)
@given(st.integers(0, 2**31), st.integers(3, 12), st.integers(1, 4))
def test_evidence_is_that_of_leaving_one_voice_out(seed, n_rows, n_groups):
    rng = np.random.default_rng(seed)
    terms, voices = rng.poisson(0.7, (n_rows, 9)).astype(float), rng.integers(1, 4, n_rows)
    vectors = normalize(rng.random((n_rows, 5)))
    own = 0.1 + 0.6 * rng.dirichlet(np.ones(n_groups), n_rows)
    weights, lengths = own * voices[:, None], terms.sum(1)
    prior = np.outer(voices @ terms + 1e-3, (lengths @ weights + 1) / (lengths @ voices + 1))
    by_words, by_vectors = [], []
    for row in range(n_rows):
        others = weights - own * (np.arange(n_rows) == row)[:, None]
        words = terms.T @ others + prior
        by_words.append(terms[row] @ np.log(words / words.sum(0)))
        by_vectors.append(normalize(others.T @ vectors) @ vectors[row])
    np.testing.assert_allclose(word_evidence(sparse.csr_array(terms), own, voices), by_words, 1e-6)
    np.testing.assert_allclose(cosines_to_centres(vectors, own, voices), by_vectors, 1e-6)


def test_faint_subjects_emerge():
    rng, rows = np.random.default_rng(0), np.arange(3000).repeat(36)
    words = (20_000 ** rng.random(len(rows))).astype(int)
    telling = (words >= 100) & (rng.random(len(rows)) < 0.4)
    words = np.where(telling, words - words % 10 + rows % 10, words)
    terms = subject_terms(sparse.csr_array((np.ones(len(rows), np.float32), (rows, words))))
    themes = find_themes(build_views(terms, np.ones(3000)), 10, rng)
    assert nmi(np.arange(3000) % 10, themes) > 0.6


@both_ways
@pytest.mark.parametrize("sizes", [(360, 240), (360, 120, 90, 30), (600, *[50] * 8), (120,) * 5])
def test_subjects_have_their_true_number_and_sizes(sizes, meaning):
    views, truth = simulated(sizes, meaning)
    assert count_themes(views) == len(sizes)
    themes = find_themes(views, len(sizes), np.random.default_rng(0))
    assert nmi(truth, themes) > 0.93
    np.testing.assert_allclose(np.bincount(themes), sizes, atol=0.02 * sum(sizes))


def test_words_are_trusted_only_where_they_agree_with_the_meaning():
    mixed, truth = simulated((150,) * 4, True, languages=8)
    assert mixed.trust < 0.5 < 0.8 < simulated((150,) * 4, True)[0].trust
    assert nmi(truth, find_themes(mixed, 4, np.random.default_rng(0))) > 0.9


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 2**31), st.integers(1, 12), st.data(), st.booleans())
def test_no_leaf_is_empty_even_among_equal_or_wordless_texts(seed, n_rows, data, meaning):
    rng, n_themes = np.random.default_rng(seed), data.draw(st.integers(1, n_rows))
    n_leaves = data.draw(st.integers(n_themes, n_rows))
    counts = sparse.csr_array(rng.poisson(0.4, (n_rows, 3)).astype(np.float32))
    vectors = np.eye(2)[rng.integers(2, size=n_rows)] if meaning else None
    views = build_views(subject_terms(counts), rng.integers(1, 9, n_rows), vectors)
    themes = find_themes(views, n_themes, rng)
    leaves, parents = find_subthemes(views, themes, n_themes, n_leaves, rng)
    assert set(leaves) == set(range(n_leaves))
    assert np.array_equal(parents[leaves], themes)


def test_the_halves_of_a_subject_are_no_medley_and_two_subjects_are():
    views, truth = simulated((200, 100, 100, 100), True)
    parts = np.where((truth == 0) & (np.arange(500) % 2 == 0), 4, truth)
    assert not has_medley(views, truth, parts)
    assert has_medley(views, truth.clip(max=2), parts)


def test_the_close_wordings_of_a_large_subject_join_before_small_subjects_do():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(5), [200, 200, 12, 12, 50])
    cosines = np.eye(5)
    cosines[[0, 1], [1, 0]], cosines[[2, 3], [3, 2]] = 0.6, 0.4
    vectors = normalize(np.linalg.cholesky(cosines)[groups] + rng.normal(0, 0.03, (474, 5)))
    views = build_views(subject_terms(sparse.csr_array(np.eye(5)[groups])), np.ones(474), vectors)
    assert grow_tree(views, groups).parents[3].tolist() == [0, 0, 1, 2, 3]


def test_a_tree_only_ever_joins_groups():
    views, _ = simulated((40, 40), True)
    parents = grow_tree(views, np.arange(80) % 7).parents
    assert [len(set(row)) for row in parents] == list(range(1, 8))
    assert all(len(set(zip(parents[k], parents[k - 1], strict=True))) == k + 1 for k in range(1, 7))


@pytest.mark.parametrize("sizes", [(200, 100), (200, 100, 100)])
def test_the_layer_places_texts_that_it_never_saw(sizes):
    views, truth = simulated(sizes, True)
    layer = fit_layer(views.take(np.arange(200)), truth[:200] + 1, len(sizes) + 1)
    guesses = (views.vectors[200:] @ layer.weights + layer.bias).argmax(1)
    assert np.mean(guesses == truth[200:] + 1) > 0.95


@both_ways
@pytest.mark.parametrize("seed", range(3))
def test_only_words_at_random_are_noise(meaning, seed):
    assert is_noise(simulated((500, 500), meaning, telling=0, seed=seed)[0])
    assert not is_noise(simulated((100, 100), meaning, telling=0.3, seed=seed)[0])
