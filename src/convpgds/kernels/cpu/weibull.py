"""The encoder's Weibull draw and the sums of its KL, forward and backward, in one pass each.

With r = 1 / shape and noise = log(-log u): log w = log mean - lgamma(1 + r) + r noise, and the
mean of the noise is minus Euler's constant.
"""

import numpy as np
from numba import prange

from convpgds.kernels.cpu.jit import inline, threaded
from convpgds.kernels.cpu.layout import (
    Text,
    centre_of,
    covering_columns,
    length_of,
    sentence_stream,
)
from convpgds.kernels.cpu.random import Stream, fork
from convpgds.kernels.cpu.simd import (
    ONE,
    ZERO,
    Array,
    add_scaled,
    exp,
    f32,
    log,
    log_factorial,
    log_factorial_slope,
    uniform32,
)
from convpgds.kernels.records import INVERSE_SHAPE_RANGE

_EULER = f32(np.euler_gamma)
_LOWEST = f32(INVERSE_SHAPE_RANGE[0])
_SPAN = f32(INVERSE_SHAPE_RANGE[1] - INVERSE_SHAPE_RANGE[0])


@threaded
def forward(
    lanes: Array,
    key: int,
    text: Text,
    log_means: Array,
    logits: Array,
    weights: Array,
    noise: Array,
    sums: Array,
    log_sums: Array,
    mean_totals: Array,
    log_shape_totals: Array,
) -> None:
    """The last four must start at zero."""
    for lane in prange(len(lanes) - 1):
        logs = np.empty(sums.shape[2], np.float32)
        for j in range(lanes[lane], lanes[lane + 1]):
            for t in range(text.sentences[j], text.sentences[j + 1]):
                for c in range(len(log_means)):
                    stream = sentence_stream(fork(key, c), text, j, t)
                    for n in range(text.positions[t], text.positions[t + 1]):
                        _fill_noise(fork(stream, n - text.positions[t]), noise[c, n])
                        mean, log_shape = _draw(
                            log_means[c, n], logits[c, n], noise[c, n], weights[c, n], logs
                        )
                        mean_totals[c, t] += mean
                        log_shape_totals[c, t] += log_shape
                        add_scaled(sums[c, t], ONE, weights[c, n])
                        add_scaled(log_sums[c, t], ONE, logs)


@inline
def _fill_noise(stream: Stream, noise: Array) -> None:
    for k in range(len(noise)):
        noise[k] = log(-log(uniform32(stream, k)))


@inline
def _draw(
    log_means: Array, logits: Array, noise: Array, weights: Array, logs: Array
) -> tuple[float, float]:
    mean_total = log_shape_total = ZERO
    for k in range(len(weights)):
        r = _LOWEST + _SPAN / (ONE + exp(-logits[k]))
        log_scale = log_means[k] - log_factorial(r)
        weights[k] = exp(log_scale + r * noise[k])
        logs[k] = log_scale - _EULER * r
        mean_total += exp(log_means[k])
        log_shape_total -= log(r)
    return mean_total, log_shape_total


@threaded
def backward(
    lanes: Array,
    text: Text,
    filters: Array,
    log_means: Array,
    logits: Array,
    weights: Array,
    noise: Array,
    d_rates: Array,
    d_sums: Array,
    d_log_sums: Array,
    d_mean_totals: Array,
    d_log_shape_totals: Array,
    d_log_means: Array,
    d_logits: Array,
) -> None:
    """`d_x` is the gradient of the loss with respect to x."""
    _, width, n_filters = filters.shape
    for lane in prange(len(lanes) - 1):
        for t in range(text.sentences[lanes[lane]], text.sentences[lanes[lane + 1]]):
            length = length_of(text, t)
            d_weights = np.zeros((length, n_filters), np.float32)  # the same in every layer
            for e in range(text.entries[t], text.entries[t + 1]):
                centre = centre_of(text, e, width)
                for f in covering_columns(centre, length, width):
                    add_scaled(d_weights[centre - f], d_rates[e], filters[text.words[e], f])
            for c in range(len(log_means)):
                d_mean, d_log_shape = d_mean_totals[c, t], d_log_shape_totals[c, t]
                for s in range(length):
                    n = text.positions[t] + s
                    for k in range(n_filters):
                        d_log_draw = (d_weights[s, k] + d_sums[c, t, k]) * weights[c, n, k]
                        d_log_scale = d_log_draw + d_log_sums[c, t, k]
                        d_log_means[c, n, k] = d_log_scale + d_mean * exp(log_means[c, n, k])
                        d_logits[c, n, k] = d_log_draw  # finished below: short loops vectorise
                    for k in range(n_filters):
                        d_log_draw, d_log = d_logits[c, n, k], d_log_sums[c, t, k]
                        opened = ONE / (ONE + exp(-logits[c, n, k]))
                        r = _LOWEST + _SPAN * opened
                        d_r = d_log_draw * noise[c, n, k] - _EULER * d_log - d_log_shape / r
                        d_r -= (d_log_draw + d_log) * log_factorial_slope(r)
                        d_logits[c, n, k] = d_r * _SPAN * opened * (ONE - opened)
