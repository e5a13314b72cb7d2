"""95% intervals for the mean share of a theme, and for the difference of two.

Most documents have almost none of a theme and a few have much, so a t interval is far too short in
a small bin. These come from the Bayesian bootstrap (Rubin 1981), with half a document more at the
end of the range that each bound faces, and a beta distribution of the same mean and variance. For
shares of 0 or 1 that is nearly Jeffreys' interval for a proportion.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

TAIL = 0.025
_UNSEEN = 0.5  # documents


class Sums(NamedTuple):
    """Over the documents of each bin. Sums of bins can be added and subtracted."""

    documents: np.ndarray  # [bins, 1]
    shares: np.ndarray  # [bins, M]
    squares: np.ndarray  # [bins, M] of each share's expected square, so with the model's doubt

    @classmethod
    def of(cls, means: np.ndarray, variances: np.ndarray, bins: np.ndarray) -> "Sums":
        """From each document's posterior `means` and `variances` [n, M], and its bin from 0."""
        parts = np.ones((len(bins), 1)), means, means**2 + variances
        return cls(*(np.stack([np.bincount(bins, x) for x in part.T], 1) for part in parts))

    def at(self, bins: np.ndarray) -> "Sums":
        return Sums(*(part[bins] for part in self))


class Interval(NamedTuple):
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def ceilings(means: np.ndarray) -> np.ndarray:
    """[M] the most of each theme that an unseen document may have: more, if few were seen."""
    most = means.max(0)
    return most + (1 - most) / len(means)


def mean_interval(sums: Sums, ceiling: np.ndarray) -> Interval:
    def bound(end: np.ndarray | float, level: float) -> np.ndarray:
        n = sums.documents + _UNSEEN
        mean = ((sums.shares + _UNSEEN * end) / n).clip(1e-9, 1 - 1e-9)
        spread = (sums.squares + _UNSEEN * end**2) / n - mean**2
        widest = mean * (1 - mean)
        size = widest / spread.clip(1e-9 * widest, widest) * (n + 1) - 1
        return betaincinv(mean * size, (1 - mean) * size, level)

    mean = sums.shares / sums.documents
    low, high = bound(0.0, TAIL), bound(ceiling, 1 - TAIL)
    return Interval(mean, np.minimum(low, mean), np.maximum(high, mean))


def difference(one: Interval, other: Interval) -> Interval:
    """Of independent means, with their distances to the bounds added in squares (Newcombe 1998)."""
    value = one.value - other.value
    below = np.hypot(one.value - one.low, other.high - other.value)
    above = np.hypot(one.high - one.value, other.value - other.low)
    return Interval(value, value - below, value + above)
