"""What kept draws say: predictions for cells, and summaries of the factors and the core."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp, xlogy

from convpgds.tucker import kernels
from convpgds.tucker.contraction import arrange
from convpgds.tucker.model import State

_SMALLEST_RATE = 1e-12  # behind a hurdle a rate can be exactly 0, and its log must be finite
_PREDICTIVE_DRAWS, _CHUNK = 200, 2**22


class Interval(NamedTuple):
    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


class Core(NamedTuple):
    """The entries that held counts in any draw, largest first."""

    entries: np.ndarray  # [n, modes]
    probability: np.ndarray  # [n], the share of draws in which each did
    weight: Interval  # [n], its expected counts in the whole tensor


def predict(key: int, draws: Sequence[State], cells: np.ndarray, level: float) -> Interval:
    """Each cell's expected count, and a central predictive interval for the count itself."""
    random, result = np.random.default_rng(key), np.zeros((3, len(cells)))
    repeats = -(-_PREDICTIVE_DRAWS // len(draws))
    for at, rates in _rates(draws, cells):
        result[0, at] = rates.mean(axis=0)
        wide = np.exp(-rates).mean(axis=0) < (1 + level) / 2  # the rest are exactly [0, 0]
        counts = random.poisson(np.tile(rates[:, wide], (repeats, 1)))
        result[1:, at[wide]] = np.quantile(counts, _tails(level), axis=0, method="inverted_cdf")
    return Interval(result[0], *result[1:].astype(np.int64))


def log_predictive(draws: Sequence[State], cells: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The log of each count's probability, averaged over the draws. Higher is better."""
    result = np.empty(len(cells))
    for at, rates in _rates(draws, cells):
        result[at] = logsumexp(xlogy(counts[at], rates) - rates, axis=0)
    return result - np.log(len(draws)) - gammaln(counts + 1.0)


def deviance(counts: np.ndarray, rates: np.ndarray) -> float:
    """The mean Poisson deviance. Lower is better."""
    return float(2 * np.mean(xlogy(counts, counts / rates) - counts + rates))


def summarise_core(draws: Sequence[State], level: float = 0.9) -> Core:
    """Draws must come from one chain, since chains number their components differently."""
    held = np.concatenate([draw.entries[draw.counts > 0] for draw in draws])
    entries, places = np.unique(held, axis=0, return_inverse=True)
    weights, present = np.zeros((2, len(draws), len(entries)))
    ends = np.cumsum([np.count_nonzero(draw.counts) for draw in draws])
    for i, (draw, at) in enumerate(zip(draws, np.split(places.ravel(), ends[:-1]), strict=True)):
        volumes = kernels.volumes(draw.entries, draw.column_sums)[0]
        weights[i, at], present[i, at] = (draw.values * volumes)[draw.counts > 0], 1
    order = np.argsort(-weights.mean(axis=0), kind="stable")
    return Core(entries[order], present.mean(axis=0)[order], _interval(weights[:, order], level))


def summarise_factor(draws: Sequence[State], mode: int, level: float = 0.9) -> dict[int, Interval]:
    """Each component in use, scaled to sum to 1, over the draws in which it held counts."""
    columns: dict[int, list[np.ndarray]] = {}
    for draw in draws:
        for component in np.unique(draw.entries[draw.counts > 0, mode]).tolist():
            column = draw.factors[mode][:, component]
            columns.setdefault(component, []).append(column / column.sum())
    return {each: _interval(np.array(columns[each]), level) for each in sorted(columns)}


def _rates(draws: Sequence[State], cells: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A few cells at a time: their rows in `cells`, and their rates [draws, cells]."""
    arranged, order = arrange(cells, [len(factor) for factor in draws[0].factors])
    trees, step = [draw.tree() for draw in draws], _CHUNK // max(len(draws), _PREDICTIVE_DRAWS)
    for start in range(0, len(cells), step):
        chunk = arranged[start : start + step]
        rates = [tree.rates(chunk, draw.factors) for tree, draw in zip(trees, draws, strict=True)]
        yield order[start : start + step], np.maximum(rates, _SMALLEST_RATE)


def _interval(values: np.ndarray, level: float) -> Interval:
    return Interval(values.mean(axis=0), *np.quantile(values, _tails(level), axis=0))


def _tails(level: float) -> list[float]:
    return [(1 - level) / 2, (1 + level) / 2]
