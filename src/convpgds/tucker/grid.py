"""Rates and exposures over a tensor held whole, for cell weights that do not factor by mode."""

import math

import numpy as np

from convpgds.tucker.contraction import modes_by_level
from convpgds.tucker.model import State


def rates(state: State) -> np.ndarray:
    """The rate of every cell."""
    columns, places = _columns(state.entries, state.factors)
    result = np.zeros([each.shape[1] for each in columns])
    result[*places] = state.values
    for mode in reversed(modes_by_level([len(each) for each in columns])):
        result = _times(result, columns[mode].T, mode)
    return result


def factor_exposure(weights: np.ndarray, state: State, mode: int) -> np.ndarray:
    """The derivative of the cells' weighted total rate by each loading of one mode."""
    by_entry = _contracted(weights, state.entries, state.factors, kept=mode) * state.values
    return by_entry @ (state.entries[:, [mode]] == np.arange(state.factors[mode].shape[1]))


def core_exposure(
    weights: np.ndarray, entries: np.ndarray, factors: list[np.ndarray]
) -> np.ndarray:
    """The derivative of the cells' weighted total rate by each entry's value."""
    return _contracted(weights, entries, factors)


def _contracted(
    weights: np.ndarray, entries: np.ndarray, factors: list[np.ndarray], kept: int | None = None
) -> np.ndarray:
    """The weights summed against each entry's columns: [entries], or [rows of `kept`, entries]."""
    columns, places = _columns(entries, factors)
    for mode in modes_by_level(weights.shape):
        if mode != kept:
            weights = _times(weights, columns[mode], mode)
    if kept is None:
        return weights[*places]
    return np.moveaxis(weights, kept, -1)[*places[:kept], *places[kept + 1 :]].T


def in_use(
    entries: np.ndarray, factors: list[np.ndarray]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """For each mode, which columns the entries use, and each entry's place among them."""
    modes = zip(entries.T, factors, strict=True)
    used = [np.bincount(components, minlength=f.shape[1]) > 0 for components, f in modes]
    return used, [each.cumsum()[at] - 1 for each, at in zip(used, entries.T, strict=True)]


def _columns(
    entries: np.ndarray, factors: list[np.ndarray]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    used, places = in_use(entries, factors)
    return [factor[:, each] for factor, each in zip(factors, used, strict=True)], places


def _times(tensor: np.ndarray, matrix: np.ndarray, mode: int) -> np.ndarray:
    """The mode's product with `matrix` [old length, new length], which transposes nothing."""
    before, (length, *after) = tensor.shape[:mode], tensor.shape[mode:]
    if after:
        product = matrix.T @ tensor.reshape(math.prod(before), length, math.prod(after))
    else:
        product = tensor.reshape(math.prod(before), length) @ matrix
    return product.reshape(*before, matrix.shape[1], *after)
