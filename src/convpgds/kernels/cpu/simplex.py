"""Updates of the global variables, which stream over a matrix whose columns are simplices."""

import numpy as np
from numba import prange

from convpgds.kernels.cpu.jit import inline, serial, threaded
from convpgds.kernels.cpu.random import fork, poisson
from convpgds.kernels.cpu.simd import ONE, Array, exp, f32, fill_log_gammas, normal32
from convpgds.kernels.records import SIMPLEX_FLOOR

BLOCK = 256
"""Rows whose column sums are taken together, so that no result depends on the number of threads."""

_FLOOR = f32(SIMPLEX_FLOOR)


@inline
def _rows_of(block: int, n_rows: int) -> range:
    return range(block * BLOCK, min((block + 1) * BLOCK, n_rows))


@threaded
def tlasgr_step(
    key: int,
    simplex: Array,
    slots: Array,
    counts: Array,
    prior: Array,
    rho: float,
    gains: Array,
    retained: Array,
    temperature: float,
    block_sums: Array,
) -> None:
    """`retained` [K] is 1 - gain total. `block_sums` is filled only where there is noise."""
    for block in prange(len(block_sums)):
        for r in _rows_of(np.int64(block), len(simplex)):
            row, seen, pseudo = simplex[r], counts[slots[r]], prior[min(r, len(prior) - 1)]
            if temperature == 0:
                for k in range(len(row)):
                    moved = retained[k] * row[k] + gains[k] * (rho * seen[k] + pseudo[k])
                    row[k] = _FLOOR if moved < _FLOOR else moved
                continue
            stream, sums = fork(key, r), block_sums[block]
            for k in range(len(row)):
                moved = retained[k] * row[k] + gains[k] * (rho * seen[k] + pseudo[k])
                moved += np.sqrt(f32(2.0) * temperature * gains[k] * row[k]) * normal32(stream, k)
                row[k] = _FLOOR if moved < _FLOOR else moved
            for k in range(len(row)):
                sums[k] += row[k]


@threaded
def cir_step(
    key: int,
    simplex: Array,
    slots: Array,
    counts: Array,
    prior: Array,
    rho: float,
    survival: Array,
    block_sums: Array,
) -> None:
    """Each entry becomes Gam(g + Poisson(survival entry), 1); the caller rescales."""
    for block in prange(len(block_sums)):
        shapes, sums = np.empty(simplex.shape[1], np.float32), block_sums[block]
        for r in _rows_of(np.int64(block), len(simplex)):
            row, seen, pseudo = simplex[r], counts[slots[r]], prior[min(r, len(prior) - 1)]
            stream = fork(key, r)
            for k in range(len(row)):
                shapes[k] = rho * seen[k] + pseudo[k]
            for k in range(len(row)):
                if survival[k] > 0:
                    rate = np.float64(survival[k] * row[k])
                    shapes[k] += f32(poisson(fork(fork(stream, 0), k), rate))
            fill_log_gammas(fork(stream, 1), shapes, row)
            for k in range(len(row)):
                row[k] = exp(row[k])
                sums[k] += row[k]


@threaded
def normalise(simplex: Array, sums: Array) -> None:
    inverse = np.empty_like(sums)
    for k in range(len(sums)):
        inverse[k] = ONE / sums[k]
    for r in prange(len(simplex)):
        row = simplex[r]
        for k in range(len(row)):
            share = row[k] * inverse[k]
            row[k] = _FLOOR if share < _FLOOR else share


@serial
def scan_factor_weights(weights: Array, draws: Array, base_rates: Array, exposures: Array) -> None:
    for layer in range(len(weights)):
        v, r = weights[layer], exposures[layer]
        for k in range(len(v)):
            v[k] = 0.0
            rate = base_rates[layer, k]
            for j in range(len(v)):
                rate += (r[k] + r[j]) * v[j]
            v[k] = draws[layer, k] / rate
