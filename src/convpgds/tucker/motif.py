"""The convolution-closed hurdle motif of Hood and Schein, beside the naive sampler.

Each entry of an array of any `shape` is on with probability `density`. Its value is 0 if it is
off, and drawn from a conjugate prior if it is on. Its count follows a likelihood that is closed
under convolution in a known exposure. Both samplers leave p(on, value | count) invariant.

Only entries that are on are stored: `entries` [n, modes] holds their indices. Nothing here knows
about Tucker; for a plain vector, use one mode.
"""

import math
from typing import NamedTuple

import numpy as np

from convpgds.kernels.cpu.jit import inline, serial
from convpgds.kernels.cpu.random import Stream, beta, binomial, fork, gamma, uniform

_GAMMA_POISSON, _BETA_BINOMIAL = range(2)


class Pair(NamedTuple):
    """A conjugate prior with parameters (a, b), and its likelihood."""

    family: int
    a: float
    b: float


def gamma_poisson(shape: float, rate: float) -> Pair:
    """value ~ Gam(shape, rate) and count ~ Poisson(exposure * value)."""
    return Pair(_GAMMA_POISSON, float(shape), float(rate))


def beta_binomial(a: float, b: float) -> Pair:
    """value ~ Beta(a, b) and count ~ Binomial(exposure, value)."""
    return Pair(_BETA_BINOMIAL, float(a), float(b))


@inline
def draw_value(stream: Stream, pair: Pair, count: float, exposure: float) -> float:
    """The value of an entry that is on, given its count."""
    if pair.family == _GAMMA_POISSON:
        return gamma(stream, pair.a + count) / (pair.b + exposure)
    return beta(stream, pair.a + count, pair.b + exposure - count)


@inline
def probability_on(pair: Pair, density: float, exposure: float) -> float:
    """P(on | count = 0), with the value integrated out."""
    _, a, b = pair
    if a == 1.0:  # both families agree here, and need no power
        silent = b / (b + exposure)
    elif pair.family == _GAMMA_POISSON:
        silent = (b / (b + exposure)) ** a
    else:
        prior = math.lgamma(a + b) - math.lgamma(b)
        silent = math.exp(prior + math.lgamma(b + exposure) - math.lgamma(a + b + exposure))
    return density * silent / (density * silent + (1.0 - density))


@inline
def _probability_of_zero(pair: Pair, value: float, exposure: float) -> float:
    if pair.family == _GAMMA_POISSON:
        return math.exp(-exposure * value)
    return (1.0 - value) ** exposure


@serial
def motif_step(
    key: int,
    pair: Pair,
    density: float,
    shape: np.ndarray,
    entries: np.ndarray,
    counts: np.ndarray,
    exposures: np.ndarray,
    bound: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """New (entries, values, counts), at a cost that follows the entries that are on.

    `counts` and `exposures` are [n], and `bound` is at least the exposure of every entry, on or
    off. Extra counts top each exposure up to `bound`, so all entries whose total is 0 share one
    probability of being on, and one binomial says how many are.

    Values are drawn before the extra counts and not after, so that a loose bound cannot pin them.
    Then all that matters about an extra count is whether it is 0.
    """
    values, stays = np.empty(len(entries)), np.empty(len(entries), np.int64)
    kept = 0
    for i in range(len(entries)):
        stream = fork(fork(key, 0), i)
        value = draw_value(fork(stream, 0), pair, counts[i], exposures[i])
        gap = bound - exposures[i]
        if counts[i] > 0 or uniform(stream, 1) > _probability_of_zero(pair, value, gap):
            values[kept], stays[kept] = value, i
            kept += 1

    size = 1.0  # a float, because it may pass 2^63
    for length in shape:
        size *= length
    total = kept + binomial(fork(key, 1), size - kept, probability_on(pair, density, bound))

    new_entries = np.empty((total, len(shape)), np.int64)
    new_values, new_counts = np.empty(total), np.zeros(total)
    for i in range(kept):
        new_values[i], new_counts[i] = values[i], counts[stays[i]]
        for mode in range(len(shape)):
            new_entries[i, mode] = entries[stays[i], mode]
    for i in range(kept, total):
        new_values[i] = draw_value(fork(fork(key, 2), i), pair, 0.0, bound)
    if total > kept:
        _draw_distinct(fork(key, 3), shape, new_entries, kept)
    return new_entries, new_values, new_counts


@serial
def _draw_distinct(stream: Stream, shape: np.ndarray, entries: np.ndarray, given: int) -> None:
    """Fill the rows after the first `given` uniformly without replacement, by rejection."""
    slots = np.full(2 * len(entries), -1)  # an open-addressing set of rows
    row = draws = 0
    while row < len(entries):
        digest = np.uint64(0)
        for mode in range(len(shape)):
            if row >= given:
                entries[row, mode] = int(uniform(stream, draws) * shape[mode])
                draws += 1
            digest = fork(digest, entries[row, mode])
        slot = int(uniform(digest, 0) * len(slots))
        while slots[slot] >= 0 and not _same_row(entries, slots[slot], row):
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot] = row
            row += 1


@inline
def _same_row(entries: np.ndarray, first: int, second: int) -> bool:
    same = True
    for mode in range(entries.shape[1]):
        same &= entries[first, mode] == entries[second, mode]
    return same


@serial
def naive_step(
    key: int,
    pair: Pair,
    density: float,
    shape: np.ndarray,
    entries: np.ndarray,
    counts: np.ndarray,
    exposures: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `motif_step`, by one Bernoulli draw for every entry. `exposures` is [size], in C order."""
    on, stream = np.empty(len(exposures), np.bool_), fork(key, 0)
    if pair.a == 1.0:  # with the shape a constant, the loop has no power in it and is vectorised
        _toss(stream, Pair(pair.family, 1.0, pair.b), density, exposures, on)
    else:
        _toss(stream, pair, density, exposures, on)
    given = np.zeros(len(entries), np.int64)
    for i in range(len(entries)):
        for mode in range(len(shape)):
            given[i] = given[i] * shape[mode] + entries[i, mode]
        on[given[i]] |= counts[i] > 0

    places = np.nonzero(on)[0]
    new_entries = np.empty((len(places), len(shape)), np.int64)
    new_values, new_counts = np.empty(len(places)), np.zeros(len(places))
    for i in range(len(entries)):
        if counts[i] > 0:
            new_counts[np.searchsorted(places, given[i])] = counts[i]
    for i in range(len(places)):
        place = int(places[i])
        new_values[i] = draw_value(fork(fork(key, 1), i), pair, new_counts[i], exposures[place])
        for mode in range(len(shape) - 1, -1, -1):
            place, new_entries[i, mode] = divmod(place, shape[mode])
    return new_entries, new_values, new_counts


@inline
def _toss(
    stream: Stream, pair: Pair, density: float, exposures: np.ndarray, on: np.ndarray
) -> None:
    for place in range(len(exposures)):
        on[place] = uniform(stream, place) < probability_on(pair, density, exposures[place])
