"""The Gibbs sampler: one function for each conditional, and `sweep`, which orders them.

Missing cells are taken out of the exposures, so they are never imputed and have no value here.
"""

from dataclasses import replace
from functools import reduce

import numpy as np

from convpgds.kernels.cpu.random import beta
from convpgds.kernels.keys import derive
from convpgds.tucker import grid, kernels
from convpgds.tucker.contraction import CoreTree
from convpgds.tucker.model import Prior, State, all_indices
from convpgds.tucker.motif import gamma_poisson, motif_step, naive_step
from convpgds.tucker.observed import Observed


def sweep(
    key: int, prior: Prior, state: State, data: Observed, sampler: str = "motif"
) -> tuple[State, float]:
    """The next state, and the log-likelihood of the given one (an estimate, on thinned data)."""
    tree = state.tree()
    allocation = tree.allocate(derive(key, "allocate"), data.cells, data.counts, state.factors)
    # No dot products: BLAS would start threads that spin against the kernels' own.
    log_likelihood = np.sum(data.counts * np.log(data.deepened(allocation.rates))) / data.share
    log_likelihood -= data.log_factorials
    state = replace(state, counts=allocation.by_entry)
    for mode, counts in enumerate(allocation.by_factor):
        exposures = factor_exposures(state, tree, data, mode)
        if mode == 0:
            log_likelihood -= np.sum(exposures * state.factors[0]) / data.share
        factors = list(state.factors)
        weights = 1 if data.weights is None or mode != prior.dispersed else data.weights[:, None]
        given = factors[mode], counts, exposures * weights
        factors[mode] = weights * draw_factor(derive(key, mode), prior, *given)
        state = replace(state, factors=factors)
    return draw_core(derive(key, "core"), prior, state, tree, data, sampler), float(log_likelihood)


def factor_exposures(state: State, tree: CoreTree, data: Observed, mode: int) -> np.ndarray:
    """What multiplies each loading of `mode` in the total rate of the observed cells."""
    if data.grid is not None:
        return data.share * grid.factor_exposure(data.grid, state, mode)
    others = state.column_sums.copy()
    others[mode] = 1
    parts = state.values * kernels.volumes(state.entries, others)[0]
    exposures = np.empty_like(state.factors[mode])
    exposures[:] = np.bincount(state.entries[:, mode], parts, exposures.shape[1])
    if len(data.missing):
        exposures -= tree.factor_exposure(data.missing, state.factors, mode, data.hidden)
    return data.share * np.maximum(exposures, 0)


def draw_factor(
    key: int, prior: Prior, factor: np.ndarray, counts: np.ndarray, exposures: np.ndarray
) -> np.ndarray:
    """Each loading ~ Gam(shape + count, rate + exposure), behind its column's hurdle if any."""
    densities = np.ones(factor.shape[1])
    if prior.hurdle_factors:
        on = np.count_nonzero(factor, axis=0)
        densities = kernels.draw_densities(derive(key, "density"), on, len(factor) - on)
    pair = gamma_poisson(prior.factor_shape, prior.factor_rate(len(factor)))
    return kernels.draw_loadings(key, pair, densities, counts, exposures)


def draw_core(
    key: int, prior: Prior, state: State, tree: CoreTree, data: Observed, sampler: str
) -> State:
    """The density ~ Beta(1 + on, b + off), and then which entries are on and their values."""
    on, density = len(state.entries), 1.0
    if sampler != "dense":
        stream = np.uint64(derive(key, "density"))
        density = beta(stream, 1.0 + on, prior.entries_off + (prior.size - on))
    pair = gamma_poisson(prior.core_shape, prior.core_rate)
    given = key, pair, density, np.array(prior.core), state.entries, state.counts

    if sampler == "naive":
        sums = [row[:width] for row, width in zip(state.column_sums, prior.core, strict=True)]
        exposures = reduce(np.multiply.outer, sums).ravel()
        if len(data.missing) or data.grid is not None:
            tree = CoreTree(all_indices(prior.core), exposures, data.shape)
        return State(state.factors, *naive_step(*given, _observed(exposures, state, tree, data)))

    exposures, bound = kernels.volumes(state.entries, state.column_sums)
    exposures = _observed(exposures, state, tree, data)
    if sampler == "dense":
        shapes, rates = prior.core_shape + state.counts, prior.core_rate + exposures
        return replace(state, values=np.random.default_rng(key).gamma(shapes, 1 / rates))
    return State(state.factors, *motif_step(*given, exposures, bound * data.share * data.deepest))


def _observed(volumes: np.ndarray, state: State, tree: CoreTree, data: Observed) -> np.ndarray:
    """The exposures of the tree's entries, from their products of column sums."""
    if data.grid is not None:
        volumes = grid.core_exposure(data.grid, tree.entries, state.factors)
    elif len(data.missing):
        hidden = tree.core_exposure(data.missing, state.factors, data.hidden)
        volumes = np.maximum(volumes - hidden, 0)
    return volumes if data.share == 1 else data.share * volumes
