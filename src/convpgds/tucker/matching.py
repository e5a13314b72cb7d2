"""Chains number their components differently. Match them, so that their draws can be averaged."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from convpgds.tucker.model import State
from convpgds.tucker.posterior import parts_by_loading

AGREED = 0.9  # below this, a chain found other components, and an average would blur both


class Matched(NamedTuple):
    draws: list[State]  # of the reference and the chains that agree with it, in its numbering
    agreement: list[float]  # each chain's with the reference, from 0 to 1


def match_chains(chains: Sequence[Sequence[State]], reference: int) -> Matched:
    """Pair each chain's components with the reference's, one to one, for the most overlap.

    Agreement is the Bhattacharyya coefficient of how the two spread their rates over (label,
    component), in the mode where it is lowest.
    """
    modes = range(len(chains[reference][0].factors))
    targets = [_profile(chains[reference], mode) for mode in modes]
    pooled, agreement = [], []
    for number, draws in enumerate(chains):
        if number == reference:
            pooled += draws
            agreement.append(1.0)
            continue
        paired = [_paired(targets[mode], _profile(draws, mode)) for mode in modes]
        agreement.append(min(overlap for _, overlap in paired))
        if agreement[-1] >= AGREED:
            pooled += [renumbered(draw, [names for names, _ in paired]) for draw in draws]
    return Matched(pooled, agreement)


def renumbered(state: State, names: Sequence[np.ndarray]) -> State:
    """The same rates, with component k of each mode now called `names[mode][k]`."""
    factors = [f[:, np.argsort(new)] for f, new in zip(state.factors, names, strict=True)]
    entries = np.stack([new[old] for old, new in zip(state.entries.T, names, strict=True)], axis=1)
    return replace(state, factors=factors, entries=entries)


def _profile(draws: Sequence[State], mode: int) -> np.ndarray:
    """[rows, components]: the mean share of all rates that passes through each loading."""
    total = np.zeros_like(draws[0].factors[mode])
    for draw in draws:
        parts = parts_by_loading(draw, mode)
        total += parts / (parts.sum() or 1)
    return total / len(draws)


def _paired(target: np.ndarray, profile: np.ndarray) -> tuple[np.ndarray, float]:
    """A new name for each of the profile's components, and the overlap that results."""
    theirs, ours = (np.flatnonzero(each.any(axis=0)) for each in (target, profile))
    overlaps = np.sqrt(profile[:, ours]).T @ np.sqrt(target[:, theirs])
    rows, columns = linear_sum_assignment(overlaps, maximize=True)
    names = np.full(profile.shape[1], -1)
    names[ours[rows]] = theirs[columns]
    # Components in use with no partner come first, and take names that the target does not use.
    left = np.flatnonzero(names < 0)
    free = np.setdiff1d(np.arange(len(names)), names)
    names[left[np.argsort(~np.isin(left, ours), kind="stable")]] = free
    return names, float(overlaps[rows, columns].sum())
