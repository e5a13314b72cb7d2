"""The Tucker model: its prior, its state and a forward simulator.

    Y[d_1..d_M] ~ Poisson(sum over core entries j of value[j] * prod_m factor_m[d_m, j_m])

`dispersion.py` has the negative binomial in its place. Gammas have a shape and a rate.
"""

import math
from dataclasses import dataclass, replace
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
    dispersed: int | None = None  # the mode whose rows have negative binomial odds; None: Poisson
    subjects: int | None = None  # the mode whose rows have their own effect on each of those

    @cached_property
    def size(self) -> float:
        return math.prod(map(float, self.core))

    @cached_property
    def entries_off(self) -> float:
        """The b of Beta(1, b)."""
        return self.size / self.expected_active - 1

    def factor_rate(self, rows: int) -> float:
        return self.factor_shape * rows

    def effect_lengths(self, shape: tuple[int, ...]) -> list[int]:
        paired = self.dispersed, self.subjects
        return [length if mode in paired else 1 for mode, length in enumerate(shape)]


@dataclass(frozen=True)
class State:
    """One draw. The probabilities of being on are redrawn before each use, so none is kept."""

    factors: list[np.ndarray]  # [rows, components] for each mode
    entries: np.ndarray  # [active, modes], the core's entries that are on
    values: np.ndarray  # [active]
    counts: np.ndarray  # [active], what each entry held in the last allocation
    odds: np.ndarray | None = None  # [rows of the dispersed mode]
    effects: np.ndarray | None = None  # like the tensor, but of length 1 along time
    effect_shape: float = 1.0

    @cached_property
    def column_sums(self) -> np.ndarray:
        """[modes, most components], padded with zeros."""
        sums = np.zeros((len(self.factors), max(factor.shape[1] for factor in self.factors)))
        for row, factor in zip(sums, self.factors, strict=True):
            row[: factor.shape[1]] = factor.sum(axis=0)
        return sums

    def tree(self) -> CoreTree:
        return CoreTree(self.entries, self.values, [len(factor) for factor in self.factors])

    def scaled(self, mode: int, scales: np.ndarray) -> "State":
        """With each row of one factor multiplied by its scale."""
        factors = list(self.factors)
        factors[mode] = factors[mode] * scales[:, None]
        return replace(self, factors=factors)


def all_indices(shape: tuple[int, ...]) -> np.ndarray:
    """[size, modes], in C order."""
    return np.ascontiguousarray(np.indices(shape).reshape(len(shape), -1).T)


def draw_from_prior(prior: Prior, shape: tuple[int, ...], random: np.random.Generator) -> State:
    """A state for a tensor of `shape`. It lists the whole core, so keep that small."""
    density = random.beta(1, prior.entries_off) if prior.entries_off else 1.0
    entries = all_indices(prior.core)
    entries = entries[random.random(len(entries)) < density]
    core_rate, odds = prior.core_rate, None
    if prior.dispersed is not None:
        core_rate = random.exponential(core_rate)
        odds = np.divide(*random.exponential(size=(2, shape[prior.dispersed])))
    values = random.gamma(prior.core_shape, 1 / core_rate, len(entries))
    factors = []
    for rows, columns in zip(shape, prior.core, strict=True):
        factor = random.gamma(prior.factor_shape, 1 / prior.factor_rate(rows), (rows, columns))
        if prior.hurdle_factors:
            factor *= random.random(factor.shape) < random.random(columns)
        factors.append(factor)
    state = State(factors, entries, values, np.zeros(len(entries)), odds)
    if prior.subjects is None:
        return state
    a = 1 / random.exponential()
    effects = random.gamma(a, 1 / a, prior.effect_lengths(shape))
    return replace(state, effects=effects, effect_shape=a)


def dense_rates(state: State) -> np.ndarray:
    """The rate of every cell, an entry at a time: the plain twin of `CoreTree.rates`."""
    rates = np.zeros([len(factor) for factor in state.factors])
    for entry, part in zip(state.entries, state.values, strict=True):
        for factor, column in zip(state.factors, entry, strict=True):
            part = np.multiply.outer(part, factor[:, column])
        rates += part
    return rates
