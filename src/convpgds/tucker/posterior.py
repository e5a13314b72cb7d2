"""Summaries of the factors and the core, over draws that number their components alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from convpgds.tucker import kernels
from convpgds.tucker.model import State


class Interval(NamedTuple):
    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


class Core(NamedTuple):
    """The entries that held counts in any draw, largest first."""

    entries: np.ndarray  # [n, modes]
    probability: np.ndarray  # [n], the share of draws in which each did
    weight: Interval  # [n], its expected counts in the whole tensor


def deviance(counts: np.ndarray, rates: np.ndarray) -> float:
    """The mean Poisson deviance. Lower is better."""
    return float(2 * np.mean(xlogy(counts, counts / rates) - counts + rates))


def summarise_core(draws: Sequence[State], level: float = 0.9) -> Core:
    held = np.concatenate([draw.entries[draw.counts > 0] for draw in draws])
    entries, places = np.unique(held, axis=0, return_inverse=True)
    weights, present = np.zeros((2, len(draws), len(entries)))
    ends = np.cumsum([np.count_nonzero(draw.counts) for draw in draws])
    for i, (draw, at) in enumerate(zip(draws, np.split(places.ravel(), ends[:-1]), strict=True)):
        volumes = kernels.volumes(draw.entries, draw.column_sums)[0]
        weights[i, at], present[i, at] = (draw.values * volumes)[draw.counts > 0], 1
    order = np.argsort(-weights.mean(axis=0), kind="stable")
    return Core(entries[order], present.mean(axis=0)[order], interval(weights[:, order], level))


def summarise_factor(draws: Sequence[State], mode: int, level: float = 0.9) -> dict[int, Interval]:
    """Each component in use, scaled to sum to 1, over the draws in which it held counts."""
    columns: dict[int, list[np.ndarray]] = {}
    for draw in draws:
        for component in np.unique(draw.entries[draw.counts > 0, mode]).tolist():
            column = draw.factors[mode][:, component]
            columns.setdefault(component, []).append(column / column.sum())
    return {each: interval(np.array(columns[each]), level) for each in sorted(columns)}


def parts_by_loading(state: State, mode: int) -> np.ndarray:
    """[rows, components]: the rates that pass through each loading, from entries with counts."""
    others, factor = state.column_sums.copy(), state.factors[mode]
    others[mode] = 1
    parts = state.values * kernels.volumes(state.entries, others)[0] * (state.counts > 0)
    return factor * np.bincount(state.entries[:, mode], parts, factor.shape[1])


def mixtures(state: State, mode: int) -> np.ndarray:
    """[rows, components]: how each row's rates divide. A row with none is all 0."""
    parts = parts_by_loading(state, mode)
    return parts / np.maximum(parts.sum(axis=1, keepdims=True), np.finfo(float).tiny)


def interval(values: np.ndarray, level: float) -> Interval:
    return Interval(values.mean(axis=0), *np.quantile(values, tails(level), axis=0))


def tails(level: float) -> list[float]:
    return [(1 - level) / 2, (1 + level) / 2]
