"""Metropolis jumps between modes, for a fit with subject effects.

Under sparse priors a subject sits in one component, a taxon in a few, and the counts in a few
entries of the core. Small steps seldom move them, since the states between are improbable. These
jumps merge and split them with the tables and allocations summed out, and keep the total rate.
"""

import math

import numpy as np

from convpgds.tucker.kernels import SMALLEST_LOADING
from convpgds.tucker.levels import GivenLevels
from convpgds.tucker.model import Prior

ROW_ROUNDS, ENTRY_TRIES = 2, 8
_SPLIT = 8.0  # a new entry takes a share Beta(1, this) of the one that it splits from


def jump_rows(
    random: np.random.Generator, prior: Prior, target: GivenLevels, x: np.ndarray
) -> np.ndarray:
    """Each taxon tries a jump, and then each subject. Given the rest, rows are independent."""
    x, fits = x.copy(), target.pair_fits(x)
    for side in (0, 1) * ROW_ROUNDS:
        proposed, rows = x.copy(), target.split(x)[side]
        rates = (target.split(x)[3] * target.volumes(x)).sum(axis=(1 - side, 2))
        with np.errstate(all="ignore"):  # NaN is rejected
            moved = target.split(proposed)[side]
            moved[:] = _split_anew(random, rows, rates / rows.sum(axis=0), prior.factor_shape)
            new_fits = target.pair_fits(proposed)
            gains = (new_fits - fits).sum(axis=1 - side)
            gains -= prior.factor_rate(len(rows)) * (moved - rows).sum(axis=1)
        taken = np.log(random.random(len(rows))) < gains
        rows[taken] = moved[taken]
        fits = np.where(np.expand_dims(taken, 1 - side), new_fits, fits)
    return x


def _split_anew(
    random: np.random.Generator, rows: np.ndarray, unit_rates: np.ndarray, shape: float
) -> np.ndarray:
    """Two loadings of each row keep their total rate, and divide it by Beta(shape, shape).

    The first is picked by its rate and the second uniformly, so the way back picks the same two as
    often. The beta cancels the prior, but for its exponential.
    """
    (length, width), rates = rows.shape, rows * unit_rates
    if width == 1:
        return rows
    cumulative = rates.cumsum(axis=1)
    first = (cumulative < random.random((length, 1)) * cumulative[:, -1:]).sum(axis=1)
    columns = np.stack([first, (first + random.integers(1, width, length)) % width], axis=1)
    two, parts = (np.arange(length)[:, None], columns), random.gamma(shape, size=(length, 2))
    parts *= rates[two].sum(axis=1, keepdims=True) / parts.sum(axis=1, keepdims=True)
    moved = rows.copy()
    moved[two] = np.maximum(parts / unit_rates[columns], SMALLEST_LOADING)
    return np.where((rows[two] > 0).all(axis=1, keepdims=True), moved, rows)  # hurdles stay


def jump_entries(
    random: np.random.Generator, prior: Prior, target: GivenLevels, x: np.ndarray
) -> np.ndarray:
    """An entry and a neighbour along one mode: merge them, or split or move it to one that is off.

    No component comes into use or goes out of it. `prior` has the core's current rate.
    """
    fit, volumes = target.pair_fits(x).sum(), target.volumes(x)
    modes = np.flatnonzero(np.array(volumes.shape) > 1)
    for _ in range(ENTRY_TRIES if len(modes) else 0):
        core = target.split(proposed := x.copy())[3]
        on, mode = np.argwhere(core), modes[random.integers(len(modes))]
        at = on[random.integers(len(on))]
        here = tuple(at)
        at[mode] = (at[mode] + random.integers(1, core.shape[mode])) % core.shape[mode]
        there = tuple(at)
        if not (volumes[here] > 0 and volumes[there] > 0):  # a column may be all behind its hurdle
            continue
        worth = volumes[here] / volumes[there]
        core[here], core[there], gain = _rearranged(
            random, prior, len(on), core[here], core[there], worth
        )
        if core.take(here[mode], mode).any():
            with np.errstate(all="ignore"):
                new_fit = target.pair_fits(proposed).sum()
            if math.log(random.random()) < new_fit - fit + gain:
                x, fit = proposed, new_fit
    return x


def _rearranged(
    random: np.random.Generator, prior: Prior, on: int, here: float, there: float, worth: float
) -> tuple[float, float, float]:
    """Both new values, and the log Metropolis ratio but for the likelihood.

    A value of 1 here has the total rate of `worth` there.
    """
    if there > 0:
        return 0, there + here * worth, -_split_ratio(prior, on - 1, there, here, 1 / worth)
    if random.random() < 0.5:
        moved = here * worth
        return 0, moved, _log_prior(prior, moved) - _log_prior(prior, here) + math.log(worth)
    share = random.beta(1, _SPLIT)
    parts = here * (1 - share), here * share * worth
    return *parts, _split_ratio(prior, on, *parts, worth)


def _split_ratio(prior: Prior, on: int, kept: float, new: float, worth: float) -> float:
    """For a split of one of `on` entries, with the core's density summed out."""
    whole = kept + new / worth
    priors = _log_prior(prior, kept) + _log_prior(prior, new) - _log_prior(prior, whole)
    priors += math.log((1 + on) / (prior.entries_off + prior.size - on - 1))
    forth = math.log(_SPLIT / (2 * on)) + (_SPLIT - 1) * math.log(kept / whole)
    return priors - math.log(on + 1) - forth + math.log(whole * worth)


def _log_prior(prior: Prior, value: float) -> float:
    shape, scaled = prior.core_shape, prior.core_rate * value
    return shape * math.log(scaled) - scaled - math.lgamma(shape) - math.log(value)
