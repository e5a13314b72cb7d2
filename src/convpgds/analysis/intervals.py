"""95% intervals for the mean share of a theme, and for the difference of two.

Most documents have almost none of a theme and a few have much, so a t interval is far too short in
a small bin. These come from the Bayesian bootstrap (Rubin 1981), with half a document more at the
end of the range that each bound faces, and a beta distribution of the same mean and variance. For
shares of 0 or 1 that is nearly Jeffreys' interval for a proportion.

One doubt does not shrink as a bin grows: the background takes more of some themes' words than of
others'. So an interval also reaches as far as making up for that would move the share.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

TAIL = 0.025
UNSEEN = 0.5  # documents
_HIGH = 1.5  # times a theme's usual share where it occurs; the highest of all may be a freak


class Sums(NamedTuple):
    """Over the documents of each bin. Sums of bins can be added and subtracted."""

    documents: np.ndarray  # [bins, 1]
    shares: np.ndarray  # [bins, M]
    squares: np.ndarray  # [bins, M] of each share's expected square, so with the model's doubt
    shifts: np.ndarray  # [bins, M] of `background_shifts`

    @classmethod
    def of(
        cls, means: np.ndarray, variances: np.ndarray, densities: np.ndarray, bins: np.ndarray
    ) -> "Sums":
        """From each document's posterior [n, M], its density of themes [n], and its bin from 0."""
        shifts = background_shifts(means, densities)
        parts = np.ones((len(bins), 1)), means, means**2 + variances, shifts
        return cls(*(sum_by_bin(part, bins) for part in parts))

    def at(self, bins: np.ndarray) -> "Sums":
        return Sums(*(part[bins] for part in self))


class Interval(NamedTuple):
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def sum_by_bin(values: np.ndarray, bins: np.ndarray) -> np.ndarray:
    return np.stack([np.bincount(bins, column) for column in values.T], 1)


def background_shifts(means: np.ndarray, densities: np.ndarray) -> np.ndarray:
    """[n, M] how each share would move if every theme lost as much to the background.

    `densities` [n] is the share of each document's tokens that are not the background's.
    """
    weights = means**2 + 1e-12  # the documents that are most about a theme
    evened = means / (densities @ weights / weights.sum(0)).clip(1e-6)
    return evened / evened.sum(1, keepdims=True) - means


def ceilings(means: np.ndarray) -> np.ndarray:
    """[M] a high share of each theme, for an unseen document: higher, if few were seen."""
    usual = (means**2).sum(0) / means.sum(0).clip(1e-12)  # around the theme's average token
    most = np.minimum(means.max(0), _HIGH * usual)
    return most + (1 - most) / len(means)


def mean_interval(sums: Sums, ceiling: np.ndarray) -> Interval:
    return within(reaching(_sampled(sums, ceiling), sums.shifts / sums.documents), 0)


def difference(first: Sums, second: Sums, ceiling: np.ndarray) -> Interval:
    """Of independent means, with their distances to the bounds added in squares (Newcombe 1998)."""
    one, other = _sampled(first, ceiling), _sampled(second, ceiling)
    value = one.value - other.value
    below = np.hypot(one.value - one.low, other.high - other.value)
    above = np.hypot(one.high - one.value, other.value - other.low)
    shift = first.shifts / first.documents - second.shifts / second.documents
    return within(reaching(Interval(value, value - below, value + above), shift), -1)


def reaching(interval: Interval, shift: np.ndarray) -> Interval:
    """Stretched to hold what it would, had its value moved by `shift`."""
    value, low, high = interval
    return Interval(value, low + shift.clip(max=0), high + shift.clip(0))


def within(interval: Interval, least: float) -> Interval:
    return Interval(*(part.clip(least, 1) for part in interval))


def _sampled(sums: Sums, ceiling: np.ndarray) -> Interval:
    def bound(end: np.ndarray | float, level: float) -> np.ndarray:
        n = sums.documents + UNSEEN
        mean = ((sums.shares + UNSEEN * end) / n).clip(1e-9, 1 - 1e-9)
        spread = (sums.squares + UNSEEN * end**2) / n - mean**2
        widest = mean * (1 - mean)
        size = widest / spread.clip(1e-9 * widest, widest) * (n + 1) - 1
        return betaincinv(mean * size, (1 - mean) * size, level)

    mean = sums.shares / sums.documents
    low, high = bound(0.0, TAIL), bound(ceiling, 1 - TAIL)
    return Interval(mean, np.minimum(low, mean), np.maximum(high, mean))
