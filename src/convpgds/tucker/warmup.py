"""The search for a good sparse core. None of it is exact, so it belongs to warm-up alone.

With large counts an exact sampler almost never gains an entry or loses a redundant one. Thinned
Poisson counts follow the same model, so the search starts on a few counts, where entries come and
go freely, and lets more in step by step. Meanwhile it plants small entries where the fit is poor,
and charges every entry a toll: those that explain something outgrow it, and the rest die.
Last, it merges components that turned out to be the same.
"""

import math
from dataclasses import replace

import numpy as np

from convpgds.kernels.keys import derive
from convpgds.tucker import kernels
from convpgds.tucker.contraction import modes_by_level
from convpgds.tucker.gibbs import sweep
from convpgds.tucker.model import Prior, State, all_indices
from convpgds.tucker.observed import Observed

# Shares of the warm-up at which thinning, planting and the toll end. Exact sweeps follow.
THINNING_ENDS, PLANTING_ENDS, SEARCH_ENDS = 0.6, 0.75, 0.9
# Subject effects wait for thinning to end, so that the components take what subjects share. It then
# ends this early, as most of the search remains to be done with them.
EFFECTS_BEGIN = 0.15
# Which times and subjects share a component is settled by then, and no later move undoes a poor
# choice. So a chain with effects races this many starts, and goes on from the one that fits best.
STARTS, RACE_ENDS, JUDGED_SWEEPS = 8, 0.18, 10
LEAST_TOLL = 0.15  # in standard deviations; see `_deviations`
FIRST_COUNTS = 500  # what the first sweep sees, besides one count for each label
FIRST_ENTRIES = 10
SEEDLINGS = 0.5  # entries planted in a sweep, over the square root of the number that are active
SEEDLING_COUNTS = 15.0
NEW_COLUMNS = 0.25  # how often a seedling takes an unused column, in each mode
ALIKE = 4.0  # columns merge below this chi-squared a degree of freedom; noise alone gives about 2


def initial_state(
    key: int, prior: Prior, shape: tuple[int, ...], total: float, dense: bool
) -> State:
    """Random factors, and the start of the core's diagonal, or all of a dense core."""
    random = np.random.default_rng(key)
    diagonal = np.arange(min(max(prior.core), FIRST_ENTRIES))[:, None] % prior.core
    entries = all_indices(prior.core) if dense else diagonal
    factors = [
        np.ascontiguousarray(random.dirichlet(np.ones(rows), columns).T)
        for rows, columns in zip(shape, prior.core, strict=True)
    ]
    values = total * random.dirichlet(np.ones(len(entries)))
    return State(factors, entries, values, np.zeros(len(entries)))


def warm_sweep(
    key: int, prior: Prior, state: State, data: Observed, sampler: str, progress: float
) -> tuple[State, float]:
    """As `sweep`, when a share `progress` of the warm-up is done."""
    if progress >= SEARCH_ENDS:
        return sweep(key, prior, state, data, sampler)
    random = np.random.default_rng(derive(key, "search"))
    data = _thinned(data, progress / THINNING_ENDS, random)
    state = _normalised(state)
    if sampler != "dense":
        state = _tolled(state, prior, data.share, _deviations(prior, data))
        if progress < PLANTING_ENDS:
            state = _planted(state, prior, data, random)
        else:
            for mode in range(len(data.shape)):
                state = _merged(state, mode)
    # A loading of exactly 0 could leave a count that thinning hid with no rate to explain it.
    swept, log_likelihood = sweep(key, replace(prior, hurdle_factors=False), state, data, sampler)
    return swept if len(swept.entries) else state, log_likelihood


def _thinned(data: Observed, progress: float, random: np.random.Generator) -> Observed:
    share = ((FIRST_COUNTS + sum(data.shape)) / data.counts.sum()) ** max(1 - progress, 0)
    if share >= 1:
        return data
    counts = random.binomial(data.counts.astype(np.int64), share).astype(float)
    if not counts.any():
        return data
    kept = counts > 0
    depths = None if data.depths is None else data.depths[kept]
    return replace(data, cells=data.cells[kept], counts=counts[kept], depths=depths, share=share)


def _normalised(state: State) -> State:
    """The same rates from columns that sum to 1, so that a value is an expected count."""
    values = state.values * kernels.volumes(state.entries, state.column_sums)[0]
    return replace(state, factors=[f / f.sum(axis=0) for f in state.factors], values=values)


def _tolled(state: State, prior: Prior, share: float, deviations: float) -> State:
    """Take back the counts that the prior's shape adds, and standard deviations of the rest."""
    tolls = (prior.core_shape + deviations * np.sqrt(share * state.values)) / share
    values = state.values - np.minimum(tolls, state.values.max() / 2)
    alive = values > 0
    return State(state.factors, state.entries[alive], values[alive], state.counts[alive])


def _deviations(prior: Prior, data: Observed) -> float:
    """The toll: 1 for Poisson counts, and for tables their number over that of the counts.

    Tables are drawn from the fit itself, so the fewer they are, the slower a good entry grows.
    """
    if prior.dispersed is None or data.weights is None:
        return 1
    weights = data.weights[data.rows(prior.dispersed)]
    return max(data.counts.sum() / np.sum(data.counts * np.expm1(weights) / weights), LEAST_TOLL)


def _planted(state: State, prior: Prior, data: Observed, random: np.random.Generator) -> State:
    """Add small entries at cells that the model underrates.

    In each mode a seedling takes a column that loads on its cell or, now and then, an unused column
    that is made to. The worse the fit, the more there is to explain, and the larger it starts.
    """
    rates = data.share * data.deepened(state.tree().rates(data.cells, state.factors))
    misfit = data.counts * np.log(data.counts / rates)
    dispersion = max(2 * misfit.sum() / math.prod(data.shape), 1)
    excess = np.where(misfit > 0, misfit - data.counts + rates, 0).clip(min=1e-9)
    number = random.poisson(SEEDLINGS * math.sqrt(len(state.entries)))
    cells = data.cells[random.choice(len(excess), number, p=excess / excess.sum())]

    factors, seedlings = list(state.factors), np.empty(cells.shape, np.int64)
    seeds = np.full(number, SEEDLING_COUNTS * dispersion)
    for rows, mode in zip(cells.T, modes_by_level(data.shape), strict=True):
        factor = factors[mode] = factors[mode].copy()
        used = np.bincount(state.entries[:, mode], minlength=factor.shape[1]) > 0
        cumulative = (factor[rows] * used).cumsum(axis=1)
        columns = (cumulative < random.random((number, 1)) * cumulative[:, -1:]).sum(axis=1)
        lucky = np.flatnonzero(random.random(number) < NEW_COLUMNS)
        for i, unused in zip(lucky, np.flatnonzero(~used), strict=False):
            factor[:, unused] = factor[:, columns[i]] / 2
            factor[rows[i], unused] += 1 / 2
            columns[i] = unused
            seeds[i] += prior.factor_rate(len(factor))  # enough to outweigh its prior
        seedlings[:, mode] = columns

    entries, first = np.unique(np.vstack([state.entries, seedlings]), axis=0, return_index=True)
    values = np.append(state.values, seeds / data.share)[first]
    return State(factors, entries, values, np.zeros(len(entries)))


def _merged(state: State, mode: int) -> State:
    """Join the two most alike columns of a normalised state, if noise explains their difference."""
    used, places = np.unique(state.entries[:, mode], return_inverse=True)
    columns, counts = state.factors[mode][:, used], np.bincount(places, state.values)
    hellinger = 1 - np.sqrt(columns).T @ np.sqrt(columns)
    freedom = np.minimum(columns * counts, 1).sum(axis=0)  # about the rows that hold counts
    difference = 8 * hellinger / np.add.outer(1 / counts, 1 / counts)
    difference /= np.minimum.outer(freedom, freedom)
    np.fill_diagonal(difference, np.inf)
    if difference.min() > ALIKE:
        return state
    pair = list(np.unravel_index(difference.argmin(), difference.shape))
    kept, dropped = used[pair]
    factors, entries = list(state.factors), state.entries.copy()
    factors[mode] = factors[mode].copy()
    factors[mode][:, kept] = np.average(columns[:, pair], axis=1, weights=counts[pair])
    entries[entries[:, mode] == dropped, mode] = kept
    entries, places = np.unique(entries, axis=0, return_inverse=True)
    return State(
        factors, entries, np.bincount(places.ravel(), state.values), np.zeros(len(entries))
    )
