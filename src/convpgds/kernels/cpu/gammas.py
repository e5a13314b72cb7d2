"""A sentence's K gamma draws, at a cost that follows the filters that it uses.

These are `simd.fill_log_gammas`'s own draws, to rounding. That function settles each on its own;
here each stage is a loop that vectorises, over a list of the draws that are still open.
"""

import math
from typing import NamedTuple

import numpy as np

from convpgds.kernels.cpu.jit import helper, leaf
from convpgds.kernels.cpu.random import Stream, fork, uniform
from convpgds.kernels.cpu.simd import (
    HALF,
    ONE,
    ZERO,
    Array,
    exp,
    f32,
    finish_log_gamma,
    log,
    u32,
    uniform32,
)
from convpgds.kernels.cpu.vectors import LANES, list_nonzero
from convpgds.kernels.records import NEGLIGIBLE

_INVERSE_E = f32(1 / math.e)
_OPEN = f32(1e30)  # in place of the log of a draw
_DEPTH = f32(0.1 - math.log(NEGLIGIBLE))
_STEP = 8  # lists are read in whole vectors of LLVM's, so that its loops have no remainder


class Room(NamedTuple):
    """Scratch rows of K entries, padded to whole vectors."""

    floats: Array  # the last row is the caller's
    whole: Array  # int32


@helper
def make_room(n_filters: int) -> Room:
    """Filled with harmless values, since loops run a little past the ends of their lists."""
    size = -(-n_filters // LANES) * LANES
    return Room(np.ones((9, size), np.float32), np.zeros((2, size), np.int32))


@leaf
def fill_sums(stream: Stream, shapes: Array, rate: float, room: Room, out: Array) -> None:
    """out[k] ~ Gam(shapes[k], rate), or 0 where that is below `NEGLIGIBLE`."""
    live, own_shapes, logs = room.whole[0], room.floats[0], room.floats[1]
    # Ahrens and Dieter's proposal is p^(1 / shape), and log p < p - 1. It accepts any tiny one.
    depth = _DEPTH - min(log(rate), ZERO)
    for k in range(len(out)):
        p = uniform32(stream, 2 * k) * (ONE + shapes[k] * _INVERSE_E)
        out[k] = ZERO if ONE - p > depth * shapes[k] else ONE
    n_live = list_nonzero(out, live)
    for i in range(n_live):
        own_shapes[i] = shapes[u32(live[i])]
    for i in range(_padded(n_live)):
        p = uniform32(stream, 2 * live[i]) * (ONE + own_shapes[i] * _INVERSE_E)
        log_x = log(p) / own_shapes[i]
        accepted = uniform32(stream, 2 * live[i] + 1) <= exp(-exp(log_x))
        logs[i] = log_x if accepted & (own_shapes[i] < ONE) & (p <= ONE) else _OPEN
    _finish(stream, n_live, room)
    for i in range(_padded(n_live)):
        value = exp(logs[i]) / rate
        logs[i] = ZERO if value < f32(NEGLIGIBLE) else value
    for i in range(n_live):
        out[u32(live[i])] = logs[i]


@helper
def _finish(stream: Stream, n_live: int, room: Room) -> None:
    """Try the proposal's tail, then one round of Marsaglia and Tsang's method, then go slowly."""
    live, places, floats = room.whole[0], room.whole[1], room.floats
    live_shapes, logs, shapes, firsts = floats[0], floats[1], floats[2], floats[3]
    xs, radii, tests, boosts = floats[4], floats[5], floats[6], floats[7]
    n_open = 0
    for i in range(n_live):
        places[u32(n_open)] = i
        n_open += logs[i] == _OPEN
    for i in range(n_open):  # the uniforms of `random.gamma` and `random.log_gamma`
        k, shape = live[u32(places[i])], live_shapes[u32(places[i])]
        own = fork(stream, k)
        boosts[i] = uniform(own, 1)
        own = fork(own, 0) if shape < ONE else own
        polar, index, x, radius = fork(own, 1), 0, 0.0, 1.0
        while radius >= 1.0:
            x, y = 2.0 * uniform(polar, index) - 1.0, 2.0 * uniform(polar, index + 1) - 1.0
            radius, index = x * x + y * y, index + 2
        shapes[i], xs[i], radii[i], tests[i] = shape, x, radius, uniform(own, 2)
        places[i] |= k << 16
    for i in range(_padded(n_open)):
        k, shape = places[i] >> 16, shapes[i]
        u, bound = uniform32(stream, 2 * k), ONE + shape * _INVERSE_E
        tail = log(-log(min(bound * (ONE - u) / shape, HALF)))
        in_tail = uniform32(stream, 2 * k + 1) <= exp((shape - ONE) * tail)
        drawn = _first_round(shape, xs[i], radii[i], tests[i], boosts[i])
        firsts[i] = tail if (shape < ONE) & (u * bound > ONE) & in_tail else drawn
    for i in range(n_open):
        place, k = u32(places[i] & 0xFFFF), places[i] >> 16
        settled = firsts[i] < _OPEN
        logs[place] = firsts[i] if settled else finish_log_gamma(stream, k, shapes[i])


@helper
def _first_round(shape: float, x: float, radius: float, u: float, boost: float) -> float:
    """The log of the draw; or `_OPEN` if it is rejected, or too near that for float32 to tell."""
    d = shape + (f32(2 / 3) if shape < ONE else f32(-1 / 3))
    normal = x * np.sqrt(max(f32(-2.0) * log(radius) / radius, ZERO))
    root = ONE + normal / np.sqrt(f32(9.0) * d)
    v = max(root * root * root, f32(1e-30))
    margin = HALF * normal * normal + d * (ONE - v + log(v)) - log(u)
    log_x = log(d * v) + (log(boost) / shape if shape < ONE else ZERO)
    return log_x if (root > f32(0.05)) & (margin > f32(1e-5) * (d + ONE)) else _OPEN


@helper
def _padded(n: int) -> int:
    return (n + _STEP - 1) & -_STEP
