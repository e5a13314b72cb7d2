"""A class's share from a model's guesses and a random sample of true labels, on plain arrays.

Rows fall into strata by how likely the model finds the class. A stratum's checked rows give its
true rate, and that rate is applied to its other rows. docs/numbers.md has the formulas.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaincinv

from convpgds.analysis.intervals import Interval

TAIL = 0.025
DOUBTED, GUESSED = (0.02, 0.2), (0.6, 0.9)  # the chances at which strata part, on each side
# Made-up rows. The first two are shared among the strata of each side, and a limit gets `OUTWARD`
# on its own side of the share. The last is in each stratum, at the rate expected there.
OUTWARD, INWARD, EXPECTED = 0.65, 0.05, 0.3
BORROWED = 2.0  # rows of a group's stratum, at the rate of the other groups

_SIDES = np.array([0] * (len(DOUBTED) + 1) + [1] * (len(GUESSED) + 1) + [0, 0])
_SAME_SIDE = _SIDES[:, None] == _SIDES
_TINY = 1e-12


class Evidence(NamedTuple):
    """Of n rows and C classes."""

    chances: np.ndarray  # [n, C] by a model that did not learn from the sample
    guessed: np.ndarray  # bool [n, C]
    unplaced: np.ndarray  # [n] 0; or 1 or 2, for the last two strata, of rows that have no guess
    truth: np.ndarray  # bool [n, C] where it is `known`
    known: np.ndarray  # bool [n]
    sampled: np.ndarray  # bool [n] the known rows that were drawn at random from the unknown
    weights: np.ndarray  # [n]
    several: bool = False  # labels a row


class Mass(NamedTuple):
    """Some rows' weights, summed, and their squares."""

    total: np.ndarray
    squares: np.ndarray

    def plus(self, other: "Mass") -> "Mass":
        return Mass(self.total + other.total, self.squares + other.squares)

    def times(self, factor: np.ndarray | float) -> "Mass":
        """That many times as many rows."""
        return Mass(self.total * factor, self.squares * factor)

    def over_strata(self) -> "Mass":
        return Mass(self.total.sum(-1), self.squares.sum(-1))

    def one_row(self) -> "Mass":
        """A row of these as a unit of weight finds it, which favours the heavy ones."""
        weight = self.squares / (self.total + _TINY) + _TINY**0.5
        return Mass(weight, weight**2)


class Tallies(NamedTuple):
    """[cells, C, strata] each. Hits have the class, and misses lack it."""

    hits: Mass  # in the sample
    misses: Mass
    known_hits: Mass  # in the sample or not
    known_misses: Mass
    unknown: Mass
    expected: np.ndarray  # the model's mean chance among the unknown

    @classmethod
    def of(cls, evidence: Evidence, cells: np.ndarray) -> Self:
        """`cells` [n] number the rows' bins from 0, and -1 leaves a row out."""
        n_cells, n_classes, n_strata = cells.max() + 1, evidence.chances.shape[1], len(_SIDES)
        weights = evidence.weights * (cells >= 0)
        kinds = 2 * evidence.known + 2 * evidence.sampled
        sums = np.zeros((3, 6, n_cells, n_classes, n_strata))
        for c in range(n_classes):
            chances, kind = evidence.chances[:, c], kinds + (evidence.truth[:, c] & evidence.known)
            strata = _strata(chances, evidence.guessed[:, c], evidence.unplaced)
            places = (kind * n_cells + cells.clip(0)) * n_strata + strata
            for own, values in zip(sums, (weights, weights**2, weights * chances), strict=True):
                counts = np.bincount(places, values, 6 * n_cells * n_strata)
                own[:, :, c] = counts.reshape(6, n_cells, n_strata)
        unknown, _, lacking, having, misses, hits = (Mass(*sums[:2, kind]) for kind in range(6))
        expected = (sums[2, 0] / (unknown.total + _TINY)).clip(0, 1)
        return cls(hits, misses, having.plus(hits), lacking.plus(misses), unknown, expected)


def corrected(evidence: Evidence, cells: np.ndarray, census: bool = False) -> Interval:
    """[cells, C] shares with 95% limits: of these very rows if `census`, else of their source."""
    tallies = Tallies.of(evidence, cells)
    row = tallies.unknown.plus(tallies.hits).plus(tallies.misses).one_row()
    prior = row.times(EXPECTED)
    expected = _recalibrated(tallies, row)
    if len(expected) > 1:  # the other cells' sample says more of a rate than the model does
        hits, misses = (own.total.sum(0) - own.total for own in (tallies.hits, tallies.misses))
        expected = (hits + prior.total * expected) / (hits + misses + prior.total)
        prior = row.times(BORROWED)
    hits = tallies.hits.plus(prior.times(expected))
    misses = tallies.misses.plus(prior.times(1 - expected))

    unknown, known = tallies.unknown.total, tallies.known_hits.total.sum(-1)
    found = (unknown * _rate(hits, misses)[0]).sum(-1)
    if not evidence.several:  # each class has its own strata, so the parts need not add up
        found *= unknown.sum(-1) / (found.sum(1, keepdims=True) + _TINY)
    share = (known + found) / (known + (tallies.known_misses.total + unknown).sum(-1))

    made_up = row.times(unknown / (unknown @ _SAME_SIDE + _TINY))

    def limit(more_hits: float, more_misses: float, level: float) -> np.ndarray:
        own = hits.plus(made_up.times(more_hits)), misses.plus(made_up.times(more_misses))
        rates, doubts = _rate(*own)
        # A sample that lacks the heavy rows would not show them, but their weights are known.
        least = rates * (1 - rates) * row.total / (own[0].total + own[1].total + row.total)
        return _quantile(tallies, rates, np.maximum(doubts, least), level, census)

    low, high = limit(INWARD, OUTWARD, TAIL), limit(OUTWARD, INWARD, 1 - TAIL)
    # A class that nobody has seen in a cell may be absent from it, whatever the model says.
    low = np.where(known > 0, np.minimum(low, share), 0)
    high = np.where(tallies.known_misses.total.any(-1), np.maximum(high, share), 1)
    return Interval(share.clip(0, 1), low, high)


def _recalibrated(tallies: Tallies, row: Mass) -> np.ndarray:
    """The model's mean chances, moved as far as the whole sample finds each side's to be off."""
    hits, checked = tallies.hits.total, tallies.hits.total + tallies.misses.total
    expected, guessed = tallies.expected, _SIDES == 1
    errors = np.where(guessed, 1 - expected, expected)
    found = np.where(guessed, checked - hits, hits).sum(0) @ _SAME_SIDE
    foreseen = (errors * checked).sum(0) @ _SAME_SIDE
    ratio = (found + row.total) / (foreseen + row.total)
    errors = errors * ratio / (errors * ratio + 1 - errors)
    return np.where(guessed, 1 - errors, errors)


def _strata(chances: np.ndarray, guessed: np.ndarray, unplaced: np.ndarray) -> np.ndarray:
    above = len(DOUBTED) + 1 + np.searchsorted(GUESSED, chances)
    strata = np.where(guessed, above, np.searchsorted(DOUBTED, chances))
    return np.where(unplaced, len(_SIDES) - unplaced, strata)


def _rate(hits: Mass, misses: Mass) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of the hits' share. With equal weights, those of Beta(hits, misses)."""
    total, squares = hits.plus(misses)
    mean = hits.total / total
    spread = hits.squares * (1 - mean) ** 2 + misses.squares * mean**2
    return mean, spread / (total**2 + squares)


def _quantile(
    tallies: Tallies, rates: np.ndarray, doubts: np.ndarray, level: float, census: bool
) -> np.ndarray:
    """[cells, C] of the share, from the mean and variance of each stratum's rate."""
    unknown = tallies.unknown
    found = unknown.times(rates).over_strata()
    variance = (unknown.total**2 * doubts + unknown.squares * (rates - rates**2 - doubts)).sum(-1)
    hits = found.plus(tallies.known_hits.over_strata())
    misses = unknown.times(1 - rates).plus(tallies.known_misses).over_strata()
    total = hits.total + misses.total
    if census:
        rest = unknown.total.sum(-1) + _TINY
        own = _beta_quantile(found.total / rest, variance / rest**2, level)
        return (hits.total - found.total + unknown.total.sum(-1) * own) / total
    half = hits.plus(misses).one_row().times(0.5)
    mean, sampling = _rate(hits.plus(half), misses.plus(half))
    return _beta_quantile(mean, variance / total**2 + sampling, level)


def _beta_quantile(mean: np.ndarray, variance: np.ndarray, level: float) -> np.ndarray:
    mean = mean.clip(1e-9, 1 - 1e-9)
    size = (mean * (1 - mean) / (variance.clip(0) + _TINY) - 1).clip(0.1, 1e8)
    return betaincinv(size * mean, size * (1 - mean), level)
