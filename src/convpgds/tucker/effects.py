"""Each subject's own level of each taxon, which lasts through all of the subject's samples.

    shape[taxon, subject, time] = rate[taxon, subject, time] * effect[taxon, subject]
    effect ~ Gam(a, a), with mean 1;  its variance 1 / a ~ Exponential(1)

Without it, a subject's samples count as independent evidence of what is peculiar to that subject,
and the components are spent on it. "Taxon" stands for the dispersed mode.
"""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from convpgds.tucker import grid
from convpgds.tucker.model import Prior, State
from convpgds.tucker.observed import Observed

_SMALLEST_EFFECT = 1e-30  # tiny shapes underflow
_STEPS = (0.03, 0.2, 1.0)  # of log(a): one suits a posterior of any width


def with_effects(prior: Prior, state: State, data: Observed) -> Observed:
    """The data with every cell's exposure multiplied by its effect."""
    if prior.subjects is None:
        return data
    assert data.grid is not None
    assert state.effects is not None
    weights = data.grid * state.effects
    depths = weights[*map(data.rows, range(weights.ndim))]
    return replace(data, grid=weights, depths=depths, deepest=weights.max())


def draw_effects(
    random: np.random.Generator, state: State, tables: Observed, learn_shape: bool = True
) -> State:
    """The shape a, with the effects summed out; then effect ~ Gam(a + tables, a + exposure).

    The state's dispersed factor stands multiplied by log(1 + odds), so its rates are the tables'.
    """
    assert state.effects is not None
    lengths, a = state.effects.shape, state.effect_shape
    summed = tuple(mode for mode, length in enumerate(lengths) if length == 1)
    exposures = (grid.rates(state) * tables.grid).sum(axis=summed, keepdims=True)
    places = np.ravel_multi_index([*map(tables.rows, range(len(lengths)))], lengths, mode="clip")
    counts = np.bincount(places, tables.counts, state.effects.size).reshape(lengths)
    if learn_shape:
        a = _draw_shape(random, a, counts, exposures)
    return replace(state, effects=draw_effect(random, a, counts, exposures), effect_shape=a)


def draw_effect(
    random: np.random.Generator, a: float, tables: np.ndarray | int, exposures: np.ndarray
) -> np.ndarray:
    gammas = random.gamma(a + tables, size=exposures.shape)
    return np.maximum(gammas / (a + exposures), _SMALLEST_EFFECT)


def _draw_shape(
    random: np.random.Generator, a: float, counts: np.ndarray, exposures: np.ndarray
) -> float:
    """Metropolis steps on log(a)."""
    held = counts[counts > 0]

    def log_density(a: float) -> float:
        tables = np.sum(gammaln(a + held) - gammaln(a) - held * np.log(a))
        return tables - np.sum((a + counts) * np.log1p(exposures / a)) - 1 / a - np.log(a)

    height = log_density(a)
    for step in _STEPS:
        proposed = a * np.exp(random.normal(0, step))
        if np.log(random.random()) < (proposed_height := log_density(proposed)) - height:
            a, height = proposed, proposed_height
    return float(a)
