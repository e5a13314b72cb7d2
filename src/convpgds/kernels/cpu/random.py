"""Scalar random draws for Numba kernels.

Nothing here has state. A stream is a uint64; `fork` makes independent streams from it, and each
draw is a pure function of the stream that it is given, so give every draw a stream of its own.
The generator is SplitMix64 (Steele, Lea and Flood 2014) used in counter mode.
"""

import math

import numpy as np

from convpgds.kernels.cpu.jit import inline, serial

Stream = np.uint64


@inline
def fork(stream: Stream, index: int) -> Stream:
    """The `index`-th child of a stream or of an integer key."""
    z = np.uint64(stream) + (np.uint64(index) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def uniform(stream: Stream, index: int) -> float:
    """The `index`-th Uniform(0, 1) of a stream; never 0 or 1."""
    return (np.int64(fork(stream, index) >> np.uint64(12)) + 0.5) * 2.0**-52  # type: ignore[return-value]


@serial
def normal(stream: Stream) -> float:
    """Normal(0, 1), by Marsaglia's polar method."""
    index = 0
    while True:
        x, y = 2.0 * uniform(stream, index) - 1.0, 2.0 * uniform(stream, index + 1) - 1.0
        radius = x * x + y * y
        if radius < 1.0:
            return x * math.sqrt(-2.0 * math.log(radius) / radius)
        index += 2


@serial
def gamma(stream: Stream, shape: float) -> float:
    """Gam(shape, rate 1), by Marsaglia and Tsang (2000). Tiny shapes underflow to 0."""
    if not shape > 0.0:
        return shape * 0.0  # 0 for 0, NaN for NaN
    boost = uniform(stream, 0) ** (1.0 / shape) if shape < 1.0 else 1.0
    d = shape + (2.0 / 3.0 if shape < 1.0 else -1.0 / 3.0)
    c = 1.0 / math.sqrt(9.0 * d)
    index = 1
    while True:
        x, u = normal(fork(stream, index)), uniform(stream, index + 1)
        v = (1.0 + c * x) ** 3
        if v > 0.0 and (
            u < 1.0 - 0.0331 * x**4 or math.log(u) < 0.5 * x * x + d * (1.0 - v + math.log(v))
        ):
            return d * v * boost
        index += 2


@serial
def log_gamma(stream: Stream, shape: float) -> float:
    """The log of a Gam(shape, rate 1) draw, finite even where the draw would underflow."""
    return math.log(gamma(fork(stream, 0), shape + 1.0)) + math.log(uniform(stream, 1)) / shape


@serial
def poisson(stream: Stream, rate: float) -> int:
    """Poisson(rate): inversion below 10, and Hörmann's (1993) PTRS above."""
    if not 10.0 <= rate < math.inf:
        return _invert_poisson(uniform(stream, 0), rate, 0, math.exp(-rate))
    b = 0.931 + 2.53 * math.sqrt(rate)
    a = -0.059 + 0.02483 * b
    index = 0
    while True:
        u, v = uniform(stream, index) - 0.5, uniform(stream, index + 1)
        index += 2
        margin = 0.5 - abs(u)
        count = math.floor((2.0 * a / margin + b) * u + rate + 0.43)
        if margin >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2.0):
            return count
        if count < 0 or (margin < 0.013 and v > margin):
            continue
        height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b)
        if math.log(height) <= count * math.log(rate) - rate - math.lgamma(count + 1.0):
            return count


@serial
def truncated_poisson(stream: Stream, rate: float) -> int:
    """Poisson(rate) given that it is at least 1."""
    if not 1.0 <= rate < math.inf:
        return _invert_poisson(uniform(stream, 0), rate, 1, rate / math.expm1(rate))
    count = attempt = 0
    while count == 0:
        count = poisson(fork(stream, attempt), rate)
        attempt += 1
    return count


@inline
def _invert_poisson(u: float, rate: float, count: int, probability: float) -> int:
    while u > probability > 0.0:
        u -= probability
        count += 1
        probability *= rate / count
    return count


@serial
def crt(stream: Stream, customers: int, concentration: float) -> int:
    """Tables that `customers` occupy in a Chinese restaurant.

    Customer i opens a table with probability c / (c + i), which only falls. So jump ahead by a
    geometric gap and thin: the cost follows the tables, not the customers.
    """
    tables, seated, index = min(customers, 1), 1, 0
    while seated < customers:
        gap = math.log(uniform(stream, index)) / -math.log1p(concentration / seated)
        if not seated + gap < customers:
            break
        candidate = seated + int(gap)
        tables += uniform(stream, index + 1) * (concentration + candidate) < concentration + seated
        seated, index = candidate + 1, index + 2
    return tables


@serial
def beta(stream: Stream, a: float, b: float) -> float:
    """Beta(a, b), from two gamma draws taken in logs so that tiny shapes cannot give 0 / 0."""
    return 1.0 / (1.0 + math.exp(log_gamma(fork(stream, 1), b) - log_gamma(fork(stream, 0), a)))


@serial
def binomial(stream: Stream, trials: float, probability: float) -> int:
    """Binomial(trials, probability): inversion for a mean below 10, and Hörmann's BTRS above.

    `trials` is a whole number held as a float, so it may pass 2^63 as long as the draw does not.
    """
    p = min(probability, 1.0 - probability)
    if not p > 0.0:
        count = 0
    elif trials * p < 10.0:
        count, u, odds = 0, uniform(stream, 0), p / (1.0 - p)
        if u > 1.0 - trials * p:  # a lower bound on P(0), which spares most rare draws the exp
            mass = math.exp(trials * math.log1p(-p))
            while u > mass > 0.0 and count < trials:
                u -= mass
                count += 1
                mass *= odds * (trials + 1.0 - count) / count
    else:
        count = _binomial_by_rejection(stream, trials, p)
    return int(trials) - count if probability > 0.5 else count


@inline
def _binomial_by_rejection(stream: Stream, n: float, p: float) -> int:
    spread = math.sqrt(n * p * (1.0 - p))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    index = 0
    while True:
        u, v = uniform(stream, index) - 0.5, uniform(stream, index + 1)
        index += 2
        margin = 0.5 - abs(u)
        k = math.floor((2.0 * a / margin + b) * u + n * p + 0.5)
        if k < 0 or k > n:
            continue
        if margin >= 0.07 and v <= 0.92 - 4.2 / b:
            return k
        # log P(k) - log P(mode), arranged so that no two huge terms cancel.
        mode, odds = math.floor((n + 1.0) * p), p / (1.0 - p)
        log_ratio = (
            (mode + 0.5) * math.log1p((mode - k) / (k + 1.0))
            + (n - mode + 0.5) * math.log1p((k - mode) / (n - k + 1.0))
            + (k - mode) * math.log(odds * (n - k + 1.0) / (k + 1.0))
            + (_stirling_error(mode + 1.0) + _stirling_error(n - mode + 1.0))
            - (_stirling_error(k + 1.0) + _stirling_error(n - k + 1.0))
        )
        if math.log(v * (2.83 + 5.1 / b) * spread / (a / (margin * margin) + b)) <= log_ratio:
            return k


@inline
def _stirling_error(x: float) -> float:
    """lgamma(x) less Stirling's approximation of it."""
    if x < 10.0:
        return math.lgamma(x) - (x - 0.5) * math.log(x) + x - 0.5 * math.log(2.0 * math.pi)
    return (1.0 / 12.0 - (1.0 / 360.0 - 1.0 / (1260.0 * x * x)) / (x * x)) / x
