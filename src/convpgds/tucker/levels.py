"""The posterior of loadings and core, given each subject's expected level of each taxon.

    level[taxon, subject] = effect * exposure,  exposure = the pair's rates over its observed cells

The counts fix a level far better than either part. Given the levels, the counts bear only on how
each is spread over time, and the effects' prior on the exposures. Tables and allocations are
summed out. Parameters are one flat vector: the loadings in use, and then the core's values.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from convpgds.kernels.cpu.jit import serial
from convpgds.tucker import grid, kernels
from convpgds.tucker.model import Prior, State
from convpgds.tucker.observed import Observed


class _Parts(NamedTuple):
    """With K, J and Q components of taxon, subject and time. A pair is a taxon and a subject."""

    core: np.ndarray  # [K, J, Q]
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
        self._state, self._counts = state, data.counts
        self._modes = [prior.dispersed, prior.subjects, 3 - prior.dispersed - prior.subjects]
        factors = [state.factors[mode] for mode in self._modes]
        self._used, self._places = grid.in_use(state.entries[:, self._modes], factors)
        parts = [f[:, used] for f, used in zip(factors, self._used, strict=True)] + [state.values]
        self._shapes = [part.shape for part in parts]
        self._cuts = np.cumsum([part.size for part in parts])[:-1]
        self.start = self._flat(*parts)
        on = self.start > 0  # a loading behind its hurdle stays there
        self._prior_shapes = on * self._flat(*[prior.factor_shape] * 3, prior.core_shape)
        rates = [prior.factor_rate(len(factor)) for factor in factors]
        self._prior_rates = self._flat(*rates, prior.core_rate)

        self._rows = taxa, subjects, times = [data.rows(m).astype(np.intp) for m in self._modes]
        self._pairs = taxa * len(factors[1]) + subjects
        self._grid = data.grid.transpose(self._modes).reshape(-1, len(factors[2]))
        exposures = self._parts(self.start).exposures
        self._seen = np.flatnonzero(exposures)
        self._levels = state.effects.transpose(self._modes).ravel() * exposures
        self._weights = self._levels[self._pairs] * self._grid[self._pairs, times]
        self._information = 1 + data.counts / (1 + state.odds[taxa])  # about a cell's log rate

    def log_density(self, x: np.ndarray) -> float:
        """Of log(x), up to a constant."""
        parts, time = self._parts(x), self._split(x)[2]
        rates = np.einsum("ij,ij->i", parts.by_pair[self._pairs], time[self._rows[2]])
        shapes = self._weights * rates / parts.exposures[self._pairs]
        exposures, on = parts.exposures[self._seen], self._prior_shapes > 0
        effects = np.log(exposures) + self._levels[self._seen] / exposures
        prior = np.sum(self._prior_shapes[on] * np.log(x[on]) - self._prior_rates[on] * x[on])
        fit = kernels.log_rising(shapes, self._counts).sum()
        return fit - self._state.effect_shape * effects.sum() + prior

    def gradient(self, x: np.ndarray) -> np.ndarray:
        """Of `log_density` by log(x), to about 1%. Only a trajectory's efficiency rests on it."""
        (taxon, subject, time, _), parts = self._split(x), self._parts(x)
        cells = self._pairs, self._rows[2], self._weights, self._counts
        given = parts.by_pair, parts.observed, parts.exposures, self._levels
        d_pair, d_time, d_observed = _slopes(*cells, *given, time, self._state.effect_shape)
        d_time += self._grid.T @ d_observed
        d_pair = d_pair.reshape(len(taxon), -1)
        d_taxon = d_pair @ parts.by_subject.reshape(len(parts.core), -1).T
        d_by_subject = (taxon.T @ d_pair).reshape(parts.by_subject.shape)
        d_subject = np.einsum("ksq,kjq->sj", d_by_subject, parts.core)
        d_values = (subject.T @ d_by_subject)[*self._places]
        slopes = np.concatenate([d_taxon, d_subject, d_time, d_values], axis=None)
        return (slopes - self._prior_rates) * x + self._prior_shapes

    def curvatures(self) -> np.ndarray:
        """About the most that `log_density` can bend along each log(x), wherever x is."""
        pull, loadings = self._state.effect_shape * len(self._levels), []
        for rows, (length, _) in zip(self._rows, self._shapes, strict=False):
            loadings.append(np.bincount(rows, self._information, length)[:, None] + pull / length)
        share = min(4 / len(self._state.values), 1)  # entries divide the counts among them
        return self._flat(*loadings, share * self._information.sum() + pull) + 3

    def state_at(self, x: np.ndarray) -> State:
        """With the effects that keep the levels."""
        assert self._state.effects is not None
        *loadings, values = self._split(x)
        factors = [factor.copy() for factor in self._state.factors]
        for mode, used, columns in zip(self._modes, self._used, loadings, strict=True):
            factors[mode][:, used] = columns
        effects = self._state.effects.transpose(self._modes).copy()
        effects.flat[self._seen] = self._levels[self._seen] / self._parts(x).exposures[self._seen]
        effects = np.ascontiguousarray(effects.transpose(np.argsort(self._modes)))
        return replace(self._state, factors=factors, values=values, effects=effects)

    def _parts(self, x: np.ndarray) -> _Parts:
        taxon, subject, time, values = self._split(x)
        core = np.zeros([shape[1] for shape in self._shapes[:3]])
        core[*self._places] = values
        by_subject, observed = subject @ core, self._grid @ time
        by_pair = (taxon @ by_subject.reshape(len(core), -1)).reshape(observed.shape)
        return _Parts(core, by_subject, by_pair, observed, np.einsum("ij,ij->i", by_pair, observed))

    def _flat(self, *parts: ArrayLike) -> np.ndarray:
        return np.concatenate([*map(np.broadcast_to, parts, self._shapes)], axis=None)

    def _split(self, x: np.ndarray) -> list[np.ndarray]:
        return [*map(np.reshape, np.split(x, self._cuts), self._shapes)]


@serial
def _slopes(
    pairs: np.ndarray,
    times: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    by_pair: np.ndarray,
    observed: np.ndarray,
    exposures: np.ndarray,
    levels: np.ndarray,
    time: np.ndarray,
    a: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The derivatives by `by_pair`, by `time` at the non-zeros, and by `observed`."""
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
        if exposures[row] > 0:
            slope = (a * (levels[row] / exposures[row] - 1) - tables[row]) / exposures[row]
            for q in range(time.shape[1]):
                d_pair[row, q] += slope * observed[row, q]
                d_observed[row, q] = slope * by_pair[row, q]
    return d_pair, d_time, d_observed
