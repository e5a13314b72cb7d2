"""Chains number their components differently. Match them, so that their draws can be averaged."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from convpgds.tucker.model import State
from convpgds.tucker.posterior import parts_by_loading

AGREED = 0.9  # below this, a chain found other components, and an average would blur both
ALIKE = 0.5  # two components that overlap less are not paired, however small they are


class Matched(NamedTuple):
    draws: list[State]  # of the reference and the chains that agree with it, in its numbering
    agreement: list[float]  # each chain's with the reference, from 0 to 1


class _Pairing(NamedTuple):
    names: np.ndarray  # a new one for each component
    clashing: np.ndarray  # components with no partner, for which no unused name was left
    overlap: float


def match_chains(chains: Sequence[Sequence[State]], reference: int) -> Matched:
    """Pair each chain's components with the reference's, one to one, for the most overlap.

    Agreement is the Bhattacharyya coefficient of how the two spread their rates over (label,
    component), in the mode where it is lowest.
    """
    modes = range(len(chains[reference][0].factors))
    targets = [_profile(chains[reference], mode) for mode in modes]
    pooled, agreement = list[State](), []
    for number, draws in enumerate(chains):
        if number == reference:
            pooled += draws
            agreement.append(1.0)
            continue
        paired = [_paired(targets[mode], _profile(draws, mode)) for mode in modes]
        agreement.append(min(each.overlap for each in paired))
        if agreement[-1] >= AGREED:
            pooled += [_matched(draw, paired) for draw in draws]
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


def _paired(target: np.ndarray, profile: np.ndarray) -> _Pairing:
    theirs, ours = (np.flatnonzero(each.any(axis=0)) for each in (target, profile))
    overlaps = np.sqrt(profile[:, ours]).T @ np.sqrt(target[:, theirs])
    most = np.sqrt(np.outer(profile.sum(axis=0)[ours], target.sum(axis=0)[theirs]))
    overlaps[overlaps < ALIKE * most] = 0
    pairs = np.array(linear_sum_assignment(overlaps, maximize=True))
    rows, columns = pairs[:, overlaps[*pairs] > 0]
    names = np.full(profile.shape[1], -1)
    names[ours[rows]] = theirs[columns]
    # The heaviest components with no partner take the names that the target does not use.
    left, free = np.flatnonzero(names < 0), np.setdiff1d(np.arange(len(names)), names)
    left = left[np.argsort(-profile.sum(axis=0)[left], kind="stable")]
    names[left] = free[np.argsort(np.isin(free, theirs), kind="stable")]
    return _Pairing(names, left[np.isin(names[left], theirs)], float(overlaps[rows, columns].sum()))


def _matched(state: State, pairings: Sequence[_Pairing]) -> State:
    """Summaries pass over entries with no counts, so a clash blurs nothing."""
    clashes = [np.isin(old, p.clashing) for old, p in zip(state.entries.T, pairings, strict=True)]
    counts = np.where(np.any(clashes, axis=0), 0, state.counts)
    return renumbered(replace(state, counts=counts), [each.names for each in pairings])
