"""The posterior of loadings and core, given each subject's expected level of each taxon.

    level[taxon, subject] = effect * exposure,  exposure = the pair's rates over its observed cells

The counts fix a level far better than either part. Given the levels, the counts bear only on how
each is spread over time, and the effects' prior on the exposures. Tables and allocations are
summed out, and so is the effect of a pair with no counts, whose level they do not fix.
Parameters are one flat vector: the loadings in use, and then the core among them, with 0
for an entry that is off.
"""

import math
from functools import reduce
from itertools import accumulate, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from convpgds.kernels.cpu.jit import serial
from convpgds.tucker import grid
from convpgds.tucker.effects import draw_effect
from convpgds.tucker.model import Prior, State
from convpgds.tucker.observed import Observed

_Arrays = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class _Parts(NamedTuple):
    """With K, J and Q components of taxon, subject and time. A pair is a taxon and a subject."""

    by_subject: np.ndarray  # [K, subjects, Q]: the core times the subjects' loadings
    by_pair: np.ndarray  # [pairs, Q]: that times the taxa's
    observed: np.ndarray  # [pairs, Q]: the times' loadings, summed over the pair's cells
    exposures: np.ndarray  # [pairs]


class GivenLevels:
    def __init__(self, prior: Prior, state: State, data: Observed) -> None:
        assert prior.dispersed is not None
        assert prior.subjects is not None
        assert data.grid is not None
        assert state.effects is not None
        assert state.odds is not None
        self._state, self._counts, self._a = state, data.counts, state.effect_shape
        self._modes = [prior.dispersed, prior.subjects, 3 - prior.dispersed - prior.subjects]
        factors = [state.factors[mode] for mode in self._modes]
        self._used, places = grid.in_use(state.entries[:, self._modes], factors)
        parts = [f[:, used] for f, used in zip(factors, self._used, strict=True)]
        core, self._held = np.zeros((2, *(part.shape[1] for part in parts)))
        core[*places], self._held[*places] = state.values, state.counts
        parts.append(core)
        self._shapes = [part.shape for part in parts]
        self._spans = [*starmap(slice, pairwise(accumulate([0, *(p.size for p in parts)])))]
        self.start = self._flat(*parts)
        self._prior_shapes = self._flat(*[prior.factor_shape] * 3, prior.core_shape)
        rates = [prior.factor_rate(len(factor)) for factor in factors]
        self._prior_rates = self._flat(*rates, prior.core_rate)

        self._rows = taxa, subjects, times = [data.rows(m).astype(np.intp) for m in self._modes]
        self._pairs = taxa * len(factors[1]) + subjects
        self._grid = data.grid.transpose(self._modes).reshape(-1, len(factors[2]))
        self._is_empty = np.bincount(self._pairs, minlength=len(self._grid)) == 0
        self._log_odds = np.log1p(state.odds).repeat(len(factors[1]))  # by pair
        self._levels = state.effects.transpose(self._modes).ravel()
        self._levels = self._levels * self._parts(self.start).exposures * ~self._is_empty
        self._weights = self._levels[self._pairs] * self._grid[self._pairs, times]
        self._information = 1 + data.counts / (1 + state.odds[taxa])  # about a cell's log rate

    def log_density(self, x: np.ndarray) -> float:
        """Of log(x), up to a constant."""
        on = x > 0
        prior = np.sum(self._prior_shapes[on] * np.log(x[on]) - self._prior_rates[on] * x[on])
        return self.pair_fits(x).sum() + prior

    def pair_fits(self, x: np.ndarray) -> np.ndarray:
        """[taxa, subjects]: all of the log density but the priors of x, by pair."""
        return _fits(*self._arguments(x, self._parts(x))).reshape(self._shapes[0][0], -1)

    def gradient(self, x: np.ndarray) -> np.ndarray:
        """Of `log_density` by log(x), to about 1%. Only a trajectory's efficiency rests on it."""
        (taxon, subject, _, core), parts = self.split(x), self._parts(x)
        d_pair, d_time, d_observed = _slopes(*self._arguments(x, parts), parts.observed)
        d_time += self._grid.T @ d_observed
        d_pair = d_pair.reshape(len(taxon), -1)
        d_taxon = d_pair @ parts.by_subject.reshape(len(core), -1).T
        d_by_subject = (taxon.T @ d_pair).reshape(parts.by_subject.shape)
        d_subject = (d_by_subject @ core.transpose(0, 2, 1)).sum(axis=0)
        slopes = np.concatenate([d_taxon, d_subject, d_time, subject.T @ d_by_subject], axis=None)
        return (slopes - self._prior_rates) * x + self._prior_shapes * (x > 0)

    def curvatures(self, x: np.ndarray) -> np.ndarray:
        """About the most that `log_density` can bend along each log(x), for any such zeros."""
        pull, loadings = self._a * len(self._levels), []
        for rows, (length, _) in zip(self._rows, self._shapes, strict=False):
            loadings.append(np.bincount(rows, self._information, length)[:, None] + pull / length)
        share = min(4 / np.count_nonzero(self.split(x)[3]), 1)  # entries divide the counts
        return self._flat(*loadings, share * self._information.sum() + pull) + 3

    def volumes(self, x: np.ndarray) -> np.ndarray:
        """Like the core: each entry's product of column sums."""
        return reduce(np.multiply.outer, [each.sum(axis=0) for each in self.split(x)[:3]])

    def state_at(self, random: np.random.Generator, x: np.ndarray) -> State:
        """With the effects that keep the levels, and a new draw of those that were summed out."""
        assert self._state.effects is not None
        *loadings, core = self.split(x)
        factors = [factor.copy() for factor in self._state.factors]
        for mode, used, columns in zip(self._modes, self._used, loadings, strict=True):
            factors[mode][:, used] = columns
        exposures, empty = self._parts(x).exposures, self._is_empty
        effects = self._levels / np.where(empty, 1, exposures)
        effects[empty] = draw_effect(random, self._a, 0, (exposures * self._log_odds)[empty])
        effects = effects.reshape(len(loadings[0]), -1, 1).transpose(np.argsort(self._modes))
        places = np.nonzero(core)
        entries = np.empty((len(places[0]), 3), np.int64)
        entries.T[self._modes] = [
            np.flatnonzero(u)[p] for u, p in zip(self._used, places, strict=True)
        ]
        # An entry that a jump has filled holds counts, though none were allocated to it yet.
        held = np.where(self._held > 0, self._held, np.floor(core * self.volumes(x)))[places]
        return State(
            factors, entries, core[places], held, self._state.odds, effects.copy(), self._a
        )

    def split(self, x: np.ndarray) -> list[np.ndarray]:
        """Views of the taxa's, subjects' and times' loadings, and of the core."""
        return [x[at].reshape(shape) for at, shape in zip(self._spans, self._shapes, strict=True)]

    def _parts(self, x: np.ndarray) -> _Parts:
        taxon, subject, time, core = self.split(x)
        by_subject, observed = subject @ core, self._grid @ time
        by_pair = (taxon @ by_subject.reshape(len(core), -1)).reshape(observed.shape)
        return _Parts(by_subject, by_pair, observed, (by_pair * observed) @ np.ones(len(time.T)))

    def _arguments(self, x: np.ndarray, parts: _Parts) -> tuple[Any, ...]:
        cells = self._pairs, self._rows[2], self._weights, self._counts
        pairs = parts.by_pair, parts.exposures, self._levels, self._log_odds
        return cells, pairs, self.split(x)[2], self._a

    def _flat(self, *parts: ArrayLike) -> np.ndarray:
        return np.concatenate([*map(np.broadcast_to, parts, self._shapes)], axis=None)


@serial
def _fits(cells: _Arrays, by_pairs: _Arrays, time: np.ndarray, a: float) -> np.ndarray:
    """[pairs]. A level of 0 marks a pair with no counts."""
    (pairs, times, weights, counts), (by_pair, exposures, levels, log_odds) = cells, by_pairs
    fits = np.empty(len(levels))
    for row, exposure in enumerate(exposures):
        if levels[row] > 0:
            fits[row] = -a * (math.log(exposure) + levels[row] / exposure)
        else:
            fits[row] = -a * math.log1p(exposure * log_odds[row] / a)
    for i in range(len(counts)):
        pair, at, rate = np.uint64(pairs[i]), np.uint64(times[i]), 0.0
        for q in range(time.shape[1]):
            rate += by_pair[pair, q] * time[at, q]
        shape = weights[i] * rate / exposures[pair]
        fits[pair] += math.lgamma(shape + counts[i]) - math.lgamma(shape)
    return fits


@serial
def _slopes(
    cells: _Arrays, by_pairs: _Arrays, time: np.ndarray, a: float, observed: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The derivatives by `by_pair`, by `time` at the non-zeros, and by `observed`."""
    (pairs, times, weights, counts), (by_pair, exposures, levels, log_odds) = cells, by_pairs
    d_pair, d_time = np.zeros(by_pair.shape), np.zeros(time.shape)
    d_observed, tables = np.zeros(observed.shape), np.zeros(len(levels))
    for i in range(len(counts)):
        pair, at, rate = np.uint64(pairs[i]), np.uint64(times[i]), 0.0
        for q in range(time.shape[1]):
            rate += by_pair[pair, q] * time[at, q]
        # Its expected tables, shape * (digamma(shape + count) - digamma(shape)), from a series.
        shape = weights[i] * rate / exposures[pair]
        low, high = 1 / (shape + 1), 1 / (shape + counts[i])
        gap = math.log(low * (shape + counts[i])) + (low - high) * (0.5 + 0.08 * (low + high))
        tables[pair] += 1 + shape * gap
        slope = (1 + shape * gap) / rate
        for q in range(time.shape[1]):
            d_pair[pair, q] += slope * time[at, q]
            d_time[at, q] += slope * by_pair[pair, q]
    for row in range(len(levels)):
        if levels[row] > 0:
            slope = (a * (levels[row] / exposures[row] - 1) - tables[row]) / exposures[row]
        else:
            slope = -a * log_odds[row] / (a + exposures[row] * log_odds[row])
        for q in range(time.shape[1]):
            d_pair[row, q] += slope * observed[row, q]
            d_observed[row, q] = slope * by_pair[row, q]
    return d_pair, d_time, d_observed
