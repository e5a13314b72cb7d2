"""The negative binomial likelihood, for counts that vary more than Poisson allows.

    Y[d] ~ NB(shape = rate[d], odds[row of d]),  mean = shape * odds,  variance = mean * (1 + odds)

Each row of one mode has its own odds = p / (1 - p), with p uniform. Given the tables
L[d] ~ CRT(Y[d], rate[d]), the rates meet a Poisson likelihood, L[d] ~ Poisson(rate[d] * log(1 +
odds)), so the Poisson sweep does the rest (Zhou and Carin, 2015).
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from convpgds.kernels.keys import derive
from convpgds.tucker import kernels
from convpgds.tucker.effects import draw_effects, with_effects
from convpgds.tucker.gibbs import factor_exposures
from convpgds.tucker.hamiltonian import hamiltonian_step
from convpgds.tucker.jumps import jump_entries, jump_rows
from convpgds.tucker.levels import GivenLevels
from convpgds.tucker.model import Prior, State
from convpgds.tucker.observed import Observed

Sweep = Callable[[int, Prior, State, Observed], tuple[State, float]]

_SMALLEST_FIRST_ODDS = 0.1


def first_odds(data: Observed, mode: int, cells_a_row: float) -> np.ndarray:
    """Odds that give each row the variance of its counts. The fit then explains part of it."""
    rows, length = data.rows(mode), data.shape[mode]
    totals, squares = (np.bincount(rows, data.counts**power, length) for power in (1, 2))
    ratios = squares / np.maximum(totals, 1) - totals / cells_a_row
    return np.maximum(ratios - 1, _SMALLEST_FIRST_ODDS)


def dispersed_sweep(
    key: int,
    prior: Prior,
    state: State,
    data: Observed,
    poisson_sweep: Sweep,
    is_planting: bool = False,
) -> tuple[State, float]:
    """The next state, and the log-likelihood of the given one."""
    mode = prior.dispersed
    assert mode is not None
    assert state.odds is not None
    tree, rows, length = state.tree(), data.rows(mode), data.shape[mode]
    exposed = with_effects(prior, state, data)
    shapes = exposed.deepened(tree.rates(data.cells, state.factors))
    row_shapes = (factor_exposures(state, tree, exposed, mode) * state.factors[mode]).sum(axis=1)
    row_counts = np.bincount(rows, data.counts, length)

    def row_fits(scales: np.ndarray) -> np.ndarray:
        """The part of each row's log-likelihood that has no odds in it, with its shapes scaled."""
        return np.bincount(rows, kernels.log_rising(shapes * scales[rows], data.counts), length)

    fits = row_fits(np.ones(length))
    log_likelihood = np.sum(fits + _odds_fits(state.odds, row_counts, row_shapes))

    random = np.random.default_rng(derive(key, "odds"))
    odds = draw_odds(random, row_counts, row_shapes)

    # The counts fix shape * odds far better than either, and Gibbs steps crawl along that ridge.
    # So each row also tries a Metropolis step along it, with the tables summed out.
    scales = np.exp(random.normal(0, 3 / np.sqrt(np.bincount(rows, minlength=length) + 4)))
    gains = row_fits(scales) + _odds_fits(odds / scales, row_counts, row_shapes * scales)
    gains -= fits + _odds_fits(odds, row_counts, row_shapes)
    gains += _log_prior_ratio(prior, state.factors[mode], odds, scales)
    scales[~(np.log(random.random(length)) < gains)] = 1
    odds = odds / scales

    seated = kernels.draw_tables(derive(key, "tables"), data.counts, shapes * scales[rows])
    weights = np.log1p(odds)
    tables = replace(data, counts=seated, weights=weights)
    state = state.scaled(mode, scales * weights)
    if prior.subjects is not None:
        state = draw_effects(random, state, tables)
    prior = replace(prior, core_rate=draw_core_rate(random, prior, state))
    swept, _ = poisson_sweep(key, prior, state, with_effects(prior, state, tables))
    own = {"odds": odds, "effects": state.effects, "effect_shape": state.effect_shape}
    state = replace(swept.scaled(mode, 1 / weights), **own)
    if prior.subjects is not None and len(state.values):
        target = GivenLevels(prior, state, data)
        x = jump_rows(random, prior, target, target.start)
        if prior.entries_off and not is_planting:  # merges would undo the search's seedlings
            x = jump_entries(random, prior, target, x)
        state = target.state_at(random, hamiltonian_step(random, target, x))
    return state, float(log_likelihood - data.log_factorials)


def draw_odds(random: np.random.Generator, counts: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """p / (1 - p) for p ~ Beta(1 + a row's counts, 1 + its shapes), exact however near 1 p is."""
    return random.gamma(1 + counts) / random.gamma(1 + shapes)


def draw_core_rate(random: np.random.Generator, prior: Prior, state: State) -> float:
    """The rate of the core's values, whose prior is exponential with mean `prior.core_rate`.

    The counts do not give the scale of the shapes in advance, as they give that of Poisson rates.
    """
    shape, rate = 1 + prior.core_shape * len(state.values), 1 / prior.core_rate + state.values.sum()
    return random.gamma(shape) / rate


def _odds_fits(odds: np.ndarray, counts: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    return -counts * np.log1p(1 / odds) - shapes * np.log1p(odds)


def _log_prior_ratio(
    prior: Prior, factor: np.ndarray, odds: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """For multiplying each row's loadings by its scale and dividing its odds, with the Jacobian."""
    loadings = prior.factor_shape * np.count_nonzero(factor, axis=1) * np.log(scales)
    loadings -= prior.factor_rate(len(factor)) * factor.sum(axis=1) * (scales - 1)
    return loadings - np.log(scales) + 2 * (np.log1p(odds) - np.log1p(odds / scales))
