"""What an 8-bit BERT does to each token between two products, while its row is in the cache.

A product takes bytes [n, inputs] about `ZERO_BYTE`, where each row has a step [n] of its own, and
gives int32 sums [n, outputs]. Output j is sum times step times `scales[j]`, plus `biases[j]`.
"""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from convpgds.kernels.cpu.jit import helper, serial

Array = Any  # a NumPy array inside compiled code
f32: Any = np.float32
i32: Any = np.int32

ZERO_BYTE = 128
_EDGE = f32(4.25)  # beyond it the normal distribution function is within 1e-5 of 0 or 1


def _normal_series() -> tuple[float, ...]:
    """Coefficients of P, highest first, such that 1/2 + x P(x^2) is that function to 1e-4."""
    ratio = np.vectorize(lambda square: math.erf((square / 2) ** 0.5) / (2 * square**0.5))
    series = Chebyshev.interpolate(ratio, 8, (0, float(_EDGE) ** 2))
    return tuple(map(f32, series.convert(kind=Polynomial).coef[::-1]))


_SERIES = _normal_series()


@helper
def _round(row: Array, out: Array) -> float:
    """Fill `out` with the bytes of `row`, and return their step."""
    bits, largest = row.view(np.int32), i32(0)
    for j in range(len(row)):  # sizes are in the order of their bits, whose maximum vectorises
        largest = max(largest, i32(bits[j] & i32(0x7FFFFFFF)))
    step = max(i32(largest).view(np.float32), f32(1e-30)) / f32(127)
    inverse = f32(1) / step
    for j in range(len(row)):
        out[j] = i32(row[j] * inverse + f32(ZERO_BYTE + 0.5))
    return step


@serial
def round_rows(values: Array, out: Array, steps: Array) -> None:
    for t in range(len(values)):
        steps[t] = _round(values[t], out[t])


@serial
def split(sums: Array, steps: Array, scales: Array, biases: Array, out: Array) -> None:
    """out [3, n, width] = the outputs, as queries, keys and values."""
    width = out.shape[2]
    for t in range(len(sums)):
        for part in range(3):
            first, step, row = part * width, steps[t], out[part, t]
            own, scale, bias = sums[t, first:], scales[first:], biases[first:]
            for j in range(width):
                row[j] = f32(own[j]) * step * scale[j] + bias[j]


@serial
def activate(
    sums: Array, steps: Array, scales: Array, biases: Array, row: Array, out: Array
) -> None:
    """Round the GELU of the outputs into `out`, and replace the steps. `row` is scratch."""
    for t in range(len(sums)):
        own, step = sums[t], steps[t]
        for j in range(len(row)):
            x = f32(own[j]) * step * scales[j] + biases[j]
            near, series = min(x, _EDGE), f32(0)
            for coefficient in _SERIES:
                series = series * (near * near) + coefficient
            row[j] = x * (f32(0.5) + near * series) if x > -_EDGE else f32(0)
        steps[t] = _round(row, out[t])


@serial
def add_and_normalise(
    sums: Array,
    steps: Array,
    scales: Array,
    biases: Array,
    gains: Array,
    shifts: Array,
    epsilon: float,
    state: Array,
) -> None:
    """state [n, width] = the layer norm of itself plus the outputs."""
    width = state.shape[1]
    for t in range(len(sums)):
        own, step, row, total, squares = sums[t], steps[t], state[t], f32(0), f32(0)
        for j in range(width):
            row[j] += f32(own[j]) * step * scales[j] + biases[j]
            total += row[j]
        mean = total / f32(width)
        for j in range(width):
            squares += (row[j] - mean) * (row[j] - mean)
        inverse = f32(1) / np.sqrt(squares / f32(width) + f32(epsilon))
        for j in range(width):
            row[j] = (row[j] - mean) * inverse * gains[j] + shifts[j]
