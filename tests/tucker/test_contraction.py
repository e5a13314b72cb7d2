"""The shared-work walk against plain sums over every cell and entry."""

from dataclasses import replace

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from convpgds.tucker.contraction import arrange
from convpgds.tucker.model import State, all_indices, dense_rates

sizes = st.lists(st.tuples(st.integers(1, 4), st.integers(1, 3)), min_size=2, max_size=5)


def random_state(shape, core, seed, density=0.6):
    random = np.random.default_rng(seed)
    entries = random.permutation(all_indices(core))
    entries = entries[random.random(len(entries)) < density]
    factors = [random.random(size) for size in zip(shape, core, strict=True)]
    return State(factors, entries, random.random(len(entries)), np.zeros(len(entries)))


def parts(state, cells):
    """[cells, entries]: each entry's part of each cell's rate."""
    loadings = [f[cells[:, m]][:, state.entries[:, m]] for m, f in enumerate(state.factors)]
    return state.values * np.prod(loadings, axis=0)


def by_factor(state, cells, amounts, mode):
    sums = np.zeros_like(state.factors[mode])
    np.add.at(sums, (cells[:, mode, None], state.entries[:, mode]), amounts)
    return sums


@settings(derandomize=True, deadline=None, max_examples=60)
@given(sizes, st.integers(0, 99))
def test_rates_and_exposures_match_plain_sums(sizes, seed):
    shape, core = zip(*sizes, strict=True)
    state, cells = random_state(shape, core, seed), all_indices(shape)
    cells = cells[np.random.default_rng(seed).random(len(cells)) < 0.7]
    (arranged, order), tree, plain = arrange(cells, shape), state.tree(), parts(state, cells)
    assert np.allclose(tree.rates(arranged, state.factors), dense_rates(state)[*cells[order].T])
    assert np.allclose(tree.core_exposure(arranged, state.factors), plain.sum(0) / state.values)
    for mode, factor in enumerate(state.factors):
        exposure = tree.factor_exposure(arranged, state.factors, mode)
        assert np.allclose(exposure, by_factor(state, cells, plain, mode) / factor)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(sizes, st.integers(0, 99))
def test_a_whole_mode_equals_its_cells(sizes, seed):
    shape, core = zip(*sizes, strict=True)
    state, cells = random_state(shape, core, seed), all_indices(shape)
    fixed = np.random.default_rng(seed).random(len(shape)) < 0.5
    block = arrange(np.where(fixed, 0, -1)[None], shape)[0]
    listed, tree = arrange(cells[~cells[:, fixed].any(axis=1)], shape)[0], state.tree()
    assert np.allclose(*(tree.core_exposure(c, state.factors) for c in (block, listed)))
    for mode in range(len(shape)):
        assert np.allclose(*(tree.factor_exposure(c, state.factors, mode) for c in (block, listed)))


@pytest.mark.parametrize("largest", [2, 30, 3_000_000])
def test_allocation_has_the_multinomial_mean_and_variance(largest):
    shape, repeats = (4, 6, 3), 2000
    state, cells = random_state(shape, (3, 4, 2), 0), all_indices(shape)
    counts = np.random.default_rng(0).integers(largest + 1, size=len(cells)).astype(float)
    (arranged, order), tree = arrange(cells, shape), state.tree()
    draws = [tree.allocate(key, arranged, counts[order], state.factors) for key in range(repeats)]

    shares = parts(state, cells) / parts(state, cells).sum(axis=1, keepdims=True)
    means, limit = counts[:, None] * shares, stats.norm.isf(1e-5)
    held, variances = np.array([draw.by_entry for draw in draws]), (means * (1 - shares)).sum(0)
    assert (held.sum(axis=1) == counts.sum()).all()
    assert (abs(held.mean(axis=0) - means.sum(axis=0)) < limit * np.sqrt(variances / repeats)).all()
    assert held.var(axis=0) == pytest.approx(variances, rel=limit * np.sqrt(3 / repeats))
    for mode in range(3):
        expected = by_factor(state, cells, means, mode)
        seen = np.mean([draw.by_factor[mode] for draw in draws], axis=0)
        assert (abs(seen - expected) <= limit * np.sqrt(expected / repeats)).all()


def test_blocks_and_threads_change_nothing():
    shape = (20, 15, 14)
    state, cells = random_state(shape, (3, 3, 3), 0), all_indices(shape)
    (arranged, order), tree = arrange(cells, shape), state.tree()
    assert np.allclose(tree.rates(arranged, state.factors), dense_rates(state).ravel()[order])
    exposure = tree.core_exposure(arranged, state.factors)
    assert np.allclose(exposure, parts(replace(state, values=1), cells).sum(axis=0))

    threads, counts = numba.get_num_threads(), np.full(len(cells), 50.0)
    together = tree.allocate(0, arranged, counts, state.factors)
    numba.set_num_threads(1)
    alone = tree.allocate(0, arranged, counts, state.factors)
    numba.set_num_threads(threads)
    assert np.array_equal(together.by_factor[0], alone.by_factor[0])
    assert together.by_entry.sum() == together.by_factor[2].sum() == counts.sum()
