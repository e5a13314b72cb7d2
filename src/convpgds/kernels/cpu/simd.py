"""Branch-free float32 functions that LLVM can vectorise, as it cannot those of libm."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from convpgds.kernels.cpu.jit import inline, serial
from convpgds.kernels.cpu.random import Stream, fork, gamma, log_gamma

Array = Any  # a NumPy array inside compiled code
f32: Any = np.float32
i32: Any = np.int32
i64: Any = np.int64
u32: Any = np.uint32
ZERO, HALF, ONE = f32(0.0), f32(0.5), f32(1.0)


def _bitcast(source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(target))

    return intrinsic(lambda typing_context, value: (target(source), generate))


_to_bits = _bitcast(types.float32, types.int32)
_from_bits = _bitcast(types.int32, types.float32)


@inline
def exp(x: float) -> float:
    """To about 2e-7 for moderate x. Saturates at exp(-60), above the denormals, and at exp(80)."""
    x = f32(-60.0) if x < f32(-60.0) else x
    x = f32(80.0) if x > f32(80.0) else x
    twos = np.floor(x * f32(1.0 / math.log(2.0)) + HALF)
    r = x - twos * f32(math.log(2.0))
    series = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
    series = ONE + r * (ONE + r * (HALF + r * (f32(1 / 6) + r * series)))
    return series * _from_bits(i32(i32(i32(twos) + i32(127)) << i32(23)))


@inline
def log(x: float) -> float:
    """For positive, normal x: 2 atanh of the mantissa, taken between 1 / sqrt(2) and sqrt(2)."""
    bits = _to_bits(x)
    twos = i32(i32(bits - i32(0x3F3504F3)) >> i32(23))
    mantissa = _from_bits(i32(bits - i32(twos << i32(23))))
    z = (mantissa - ONE) / (mantissa + ONE)
    zz = z * z
    series = f32(2.0) + zz * (f32(2 / 3) + zz * (f32(2 / 5) + zz * f32(2 / 7)))
    return z * series + f32(twos) * f32(math.log(2.0))


@inline
def log_factorial(x: float) -> float:
    """lgamma(1 + x) for x >= 0, by Stirling's series at x + 4."""
    z = x + f32(4.0)
    inverse = ONE / z
    tail = inverse * (f32(1 / 12) - inverse * inverse * f32(1 / 360))
    shift = log((x + ONE) * (x + f32(2.0)) * (x + f32(3.0)))
    return (z - HALF) * log(z) - z + f32(0.5 * math.log(2.0 * math.pi)) + tail - shift


@inline
def log_factorial_slope(x: float) -> float:
    """digamma(1 + x) for x >= 0."""
    z = x + f32(4.0)
    inverse = ONE / z
    tail = inverse * (HALF + inverse * (f32(1 / 12) - inverse * inverse * f32(1 / 120)))
    a, b, c = x + ONE, x + f32(2.0), x + f32(3.0)
    return log(z) - tail - (a * b + b * c + a * c) / (a * b * c)


@inline
def uniform32(stream: Stream, index: int) -> float:
    """A 23-bit Uniform(0, 1), from 32-bit arithmetic only."""
    bits = _scramble(u32(_scramble(u32(u32(stream) + u32(index))) ^ u32(stream >> np.uint64(32))))
    return (f32(i32(u32(bits >> u32(9)))) + HALF) * f32(2.0**-23)


@inline
def _scramble(x: int) -> int:
    """A 32-bit mixer, with constants from Wellons' hash prospector."""
    x = u32(u32(x ^ u32(x >> u32(16))) * u32(0x21F0AAAD))
    x = u32(u32(x ^ u32(x >> u32(15))) * u32(0x735A2D97))
    return u32(x ^ u32(x >> u32(15)))


@inline
def normal32(stream: Stream, index: int) -> float:
    """Normal(0, 1) by Box and Muller, with a series for the sine."""
    radius = np.sqrt(f32(-2.0) * log(uniform32(stream, 2 * index)))
    x = (uniform32(stream, 2 * index + 1) - HALF) * f32(math.pi)
    xx = x * x
    series = f32(1 / 120) - xx * (f32(1 / 5040) - xx * f32(1 / 362880))
    return radius * x * (ONE - xx * (f32(1 / 6) - xx * series))


@serial
def fill_log_gammas(stream: Stream, shapes: Array, out: Array) -> None:
    """out[k] = the log of a Gam(shapes[k], 1) draw, quickest where most shapes are far below 1.

    For a shape below 1, one proposal of Ahrens and Dieter's (1974) method nearly always succeeds,
    and its common branch vectorises. Whatever it leaves open is finished one by one.
    """
    for k in range(len(shapes)):
        p = uniform32(stream, 2 * k) * (ONE + shapes[k] * f32(1 / math.e))
        log_x = log(p) / shapes[k]
        accepted = uniform32(stream, 2 * k + 1) <= exp(-exp(log_x))
        out[k] = log_x if accepted & (shapes[k] < ONE) & (p <= ONE) else ONE
    for k in range(len(shapes)):
        if out[k] > ZERO:
            out[k] = finish_log_gamma(stream, k, shapes[k])


@inline
def finish_log_gamma(stream: Stream, k: int, shape: float) -> float:
    u, bound = uniform32(stream, 2 * k), ONE + shape * f32(1 / math.e)
    if shape < ONE and u * bound > ONE:  # the proposal's exponential tail
        x = -log(bound * (ONE - u) / shape)
        if uniform32(stream, 2 * k + 1) <= exp((shape - ONE) * log(x)):
            return log(x)
    if shape < ONE:
        return f32(log_gamma(fork(stream, k), np.float64(shape)))
    return log(f32(gamma(fork(stream, k), np.float64(shape))))


@inline
def add_scaled(total: Array, factor: float, values: Array) -> None:
    for k in range(len(total)):
        total[k] += factor * values[k]


@inline
def dot(a: Array, b: Array) -> float:
    total = ZERO
    for k in range(len(a)):
        total += a[k] * b[k]
    return total
