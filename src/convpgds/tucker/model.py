"""The Poisson Tucker model: its prior, its state and a forward simulator.

    Y[d_1..d_M] ~ Poisson(sum over core entries j of value[j] * prod_m factor_m[d_m, j_m])

Gammas have a shape and a rate.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from convpgds.tucker.contraction import CoreTree


@dataclass(frozen=True)
class Prior:
    """A core entry is on with probability p ~ Beta(1, b), where b gives `expected_active`.

    Its value is then Gam(core_shape, core_rate). A loading is Gam(factor_shape, factor_shape *
    rows), so that columns sum to about 1, which keeps the motif's bound tight. With
    `hurdle_factors`, each column has its own uniform probability that a loading is not 0.
    """

    core: tuple[int, ...]
    core_shape: float
    core_rate: float
    factor_shape: float
    expected_active: float  # below `size`, or equal to it for a dense core
    hurdle_factors: bool

    @cached_property
    def size(self) -> float:
        return math.prod(map(float, self.core))

    @cached_property
    def entries_off(self) -> float:
        """The b of Beta(1, b)."""
        return self.size / self.expected_active - 1

    def factor_rate(self, rows: int) -> float:
        return self.factor_shape * rows


@dataclass(frozen=True)
class State:
    """One draw. The probabilities of being on are redrawn before each use, so none is kept."""

    factors: list[np.ndarray]  # [rows, components] for each mode
    entries: np.ndarray  # [active, modes], the core's entries that are on
    values: np.ndarray  # [active]
    counts: np.ndarray  # [active], what each entry held in the last allocation

    @cached_property
    def column_sums(self) -> np.ndarray:
        """[modes, most components], padded with zeros."""
        sums = np.zeros((len(self.factors), max(factor.shape[1] for factor in self.factors)))
        for row, factor in zip(sums, self.factors, strict=True):
            row[: factor.shape[1]] = factor.sum(axis=0)
        return sums

    def tree(self) -> CoreTree:
        return CoreTree(self.entries, self.values, [len(factor) for factor in self.factors])


def all_indices(shape: tuple[int, ...]) -> np.ndarray:
    """[size, modes], in C order."""
    return np.ascontiguousarray(np.indices(shape).reshape(len(shape), -1).T)


def draw_from_prior(prior: Prior, shape: tuple[int, ...], random: np.random.Generator) -> State:
    """A state for a tensor of `shape`. It lists the whole core, so keep that small."""
    density = random.beta(1, prior.entries_off) if prior.entries_off else 1.0
    entries = all_indices(prior.core)
    entries = entries[random.random(len(entries)) < density]
    values = random.gamma(prior.core_shape, 1 / prior.core_rate, len(entries))
    factors = []
    for rows, columns in zip(shape, prior.core, strict=True):
        factor = random.gamma(prior.factor_shape, 1 / prior.factor_rate(rows), (rows, columns))
        if prior.hurdle_factors:
            factor *= random.random(factor.shape) < random.random(columns)
        factors.append(factor)
    return State(factors, entries, values, np.zeros(len(entries)))


def dense_rates(state: State) -> np.ndarray:
    """The rate of every cell, an entry at a time: the plain twin of `CoreTree.rates`."""
    rates = np.zeros([len(factor) for factor in state.factors])
    for entry, part in zip(state.entries, state.values, strict=True):
        for factor, column in zip(state.factors, entry, strict=True):
            part = np.multiply.outer(part, factor[:, column])
        rates += part
    return rates
