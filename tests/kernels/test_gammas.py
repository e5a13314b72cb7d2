"""The sentence sums' fast gamma draws, against `simd.fill_log_gammas`."""

import numba
import numpy as np
import pytest

from convpgds.kernels.cpu import gammas, simd, vectors
from convpgds.kernels.records import NEGLIGIBLE


@numba.njit
def fast_sums(shapes, rate):
    """One room serves every row, as it does every sentence."""
    room, out = gammas.make_room(shapes.shape[1]), np.empty_like(shapes)
    for row in range(len(shapes)):
        gammas.fill_sums(np.uint64(row) * np.uint64(2**40 + 1), shapes[row], rate, room, out[row])
    return out


def plain_sums(shapes, rate):
    logs = np.empty_like(shapes)
    for row in range(len(shapes)):
        simd.fill_log_gammas(np.uint64(row * (2**40 + 1)), shapes[row], logs[row])
    sums = np.exp(logs.astype(float)) / rate
    return np.where(sums < NEGLIGIBLE, 0, sums)


@pytest.mark.parametrize(("n_filters", "rate"), [(1, 1), (7, 1e-4), (48, 2.3), (203, 50)])
@pytest.mark.parametrize(("least", "most"), [(1e-10, 1e6), (0.01, 3)])
def test_the_draws_are_the_plain_ones(n_filters, rate, least, most):
    size = 20_000 // n_filters, n_filters
    shapes = np.exp(np.random.default_rng(0).uniform(np.log(least), np.log(most), size))
    fast, plain = (f(shapes.astype(np.float32), np.float32(rate)) for f in (fast_sums, plain_sums))
    assert np.isclose(fast, plain, rtol=1e-3, atol=0).mean() > 0.9998  # rounding may tip a test


def test_nonzero_entries_are_listed_in_order():
    listed, rng = numba.njit(lambda *a: vectors.list_nonzero(*a)), np.random.default_rng(0)
    for size in range(70):
        values = rng.choice(np.float32([0, 0, -1, 1e-30, np.nan]), size)
        padded = -(-size // vectors.LANES) * vectors.LANES
        out = np.full(padded + 8, -7, np.int32)
        assert out[: listed(values, out[:padded])].tolist() == np.flatnonzero(values).tolist()
        assert (out[padded:] == -7).all()
