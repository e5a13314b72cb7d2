"""Rates and exposures over a tensor held whole, for cell weights that do not factor by mode."""

import numpy as np

from convpgds.tucker.contraction import modes_by_level
from convpgds.tucker.model import State


def rates(state: State) -> np.ndarray:
    """The rate of every cell."""
    columns, places = _in_use(state.entries, state.factors)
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
    columns, places = _in_use(entries, factors)
    for mode in modes_by_level(weights.shape):
        if mode != kept:
            weights = _times(weights, columns[mode], mode)
    if kept is None:
        return weights[*places]
    return np.moveaxis(weights, kept, 0)[:, *places[:kept], *places[kept + 1 :]]


def _in_use(
    entries: np.ndarray, factors: list[np.ndarray]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """For each mode, the columns that the entries use, and each entry's place among them."""
    found = [np.unique(components, return_inverse=True) for components in entries.T]
    columns = [factor[:, used] for factor, (used, _) in zip(factors, found, strict=True)]
    return columns, [places for _, places in found]


def _times(tensor: np.ndarray, matrix: np.ndarray, mode: int) -> np.ndarray:
    return np.moveaxis(np.tensordot(matrix, tensor, (0, mode)), 0, mode)
