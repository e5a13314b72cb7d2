"""Weighted least squares of every theme's share on one design, with intervals for its contrasts.

An interval is the wider of two. One is the cluster-robust sandwich, with Bell and McCaffrey's
(2002) correction and Imbens and Kolesár's (2016) degrees of freedom, which allow for few or uneven
clusters; with a cluster for each row it is HC2. But shares are mostly near 0, and a small group
that happens to lack a rare theme looks certain to it. So the other pools the variance of all rows.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from convpgds.analysis.intervals import UNSEEN, Interval, ceilings, reaching

_TINY = 1e-10  # of an eigenvalue of 1
_NO_ROOM = 1e-6  # between a cluster's leverage and 1
_MOST_UNSEEN = 0.02  # of a contrast's variance, that may lie where residuals are 0 by design


class Estimates(NamedTuple):
    """Each is [contrasts, M]."""

    value: np.ndarray
    shift: np.ndarray  # from `background_shifts`
    robust: np.ndarray  # standard errors; NaN where one cluster alone decides the contrast
    pooled: np.ndarray
    freedom: np.ndarray  # of `robust`

    def at(self, *places: np.ndarray | slice) -> "Estimates":
        return Estimates(*(part[places] for part in self))

    def interval(self, tail: np.ndarray | float) -> Interval:
        half = -np.minimum(stdtrit(self.freedom, tail) * self.robust, ndtri(tail) * self.pooled)
        return reaching(Interval(self.value, self.value - half, self.value + half), self.shift)

    def p(self) -> np.ndarray:
        """Twice the `tail` at which the interval meets 0."""
        size = (abs(self.value) + (np.sign(self.value) * self.shift).clip(max=0)).clip(0)
        by_robust = stdtr(self.freedom, -size / self.robust.clip(1e-300))
        return 2 * np.maximum(by_robust, ndtr(-size / self.pooled))


class Regression:
    """`matrix` [n, P] starts with the intercept, and may be collinear. `clusters` count from 0."""

    def __init__(self, matrix: np.ndarray, weights: np.ndarray, clusters: np.ndarray) -> None:
        self._roots, self._clusters = np.sqrt(weights / weights.sum())[:, None], clusters
        self._members = sparse.csr_array((np.ones(len(clusters)), (clusters, range(len(clusters)))))
        self._centre = np.r_[0, np.average(matrix[:, 1:], 0, weights)]
        scaled = (matrix - self._centre) * self._roots
        self._scale = np.linalg.norm(scaled, axis=0)
        self._scale[self._scale <= _TINY * abs(self._centre)] = 1  # a column that is constant
        scaled /= self._scale
        values, vectors = np.linalg.eigh(scaled.T @ scaled)
        kept = values > _TINY
        self._null, self._to_basis = vectors[:, ~kept], vectors[:, kept] / np.sqrt(values[kept])
        self._basis = scaled @ self._to_basis  # [n, rank] orthonormal
        self._corrected, self._unseen = _corrected(self._basis, clusters)

    @property
    def rank(self) -> int:
        return self._basis.shape[1]

    def can_estimate(self, contrasts: np.ndarray) -> np.ndarray:
        """bool [C] false for a contrast [C, P] that collinear columns leave open."""
        scaled = self._scaled(contrasts)
        return np.linalg.norm(scaled @ self._null, axis=1) < 1e-4 * np.linalg.norm(scaled, axis=1)

    def estimate(
        self, contrasts: np.ndarray, means: np.ndarray, variances: np.ndarray, shifts: np.ndarray
    ) -> Estimates:
        """From each document's posterior [n, M], and its `background_shifts` [n, M]."""
        directions = self._scaled(contrasts) @ self._to_basis
        weighted = self._basis * self._roots  # an estimate is directions @ weighted.T @ shares
        fitted = weighted.T @ means
        residuals = means - self._basis @ fitted / self._roots
        total, shared = self._moments(residuals)
        correlation = np.clip(shared.sum() / total.sum().clip(1e-300), 0, 0.99)
        total = total + UNSEEN * ceilings(means) ** 2 / len(means)

        robust = self._sandwich(directions, residuals)
        pooled, freedom = np.empty_like(robust), np.empty_like(robust)
        spread = weighted.T @ self._correlated(weighted, correlation)
        for c, direction in enumerate(directions):
            influence = weighted @ direction
            own, joint = influence @ influence, np.square(self._members @ influence).sum()
            doubt = influence**2 @ variances
            seen, freedom[c] = self._expected(direction, weighted, spread, correlation)
            if np.square(self._unseen @ direction).sum() > _MOST_UNSEEN * direction @ direction:
                seen = np.nan
            robust[c] = robust[c] * (direction @ spread @ direction) / seen + doubt
            pooled[c] = (total * own + shared * (joint - own)).clip(1e-6 * total * own) + doubt
        shift = directions @ (weighted.T @ shifts)
        return Estimates(directions @ fitted, shift, np.sqrt(robust), np.sqrt(pooled), freedom)

    def _scaled(self, contrasts: np.ndarray) -> np.ndarray:
        return (contrasts - contrasts[:, :1] * self._centre) / self._scale

    def _moments(self, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[M] a row's variance, and its covariance with another of its cluster."""
        squares, sizes = np.square(residuals).sum(0), np.bincount(self._clusters)
        products = np.square(self._members @ residuals).sum(0) - squares
        return squares / len(residuals), products / max(sizes @ (sizes - 1), 1)

    def _sandwich(self, directions: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """[C, M] variances. Only the span of the contrasts is formed, which may be far below P."""
        from statsmodels.stats.sandwich_covariance import S_crosssection

        units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        _, sizes, axes = np.linalg.svd(units, full_matrices=False)
        axes = axes[sizes > _TINY]
        scores, parts = self._corrected @ axes.T * self._roots, directions @ axes.T
        meats = (S_crosssection(scores * own[:, None], self._clusters) for own in residuals.T)
        return np.stack([(parts @ meat * parts).sum(1) for meat in meats], 1).clip(0)

    def _correlated(self, values: np.ndarray, correlation: float) -> np.ndarray:
        """The working covariance of the rows, times `values` [n, ...]."""
        return (1 - correlation) * values + correlation * (self._members @ values)[self._clusters]

    def _expected(
        self, direction: np.ndarray, weighted: np.ndarray, spread: np.ndarray, correlation: float
    ) -> tuple[float, float]:
        """The sandwich's mean under the working covariance, and Satterthwaite's freedom.

        The clusters' scores have the covariance diag(d) + b f' + f b', too large to form.
        """
        corrected = self._corrected @ direction
        influence = corrected * self._roots[:, 0]
        correlated = self._correlated(influence, correlation)
        d = self._members @ (influence * correlated)
        b = self._members @ (self._basis * corrected[:, None])
        f = b @ spread / 2 - self._members @ (weighted * correlated[:, None])
        both, across = (b * f).sum(1), b.T @ f
        mean = d.sum() + 2 * both.sum()
        squares = d @ d + 4 * d @ both + 2 * ((b.T @ b) * (f.T @ f) + across * across.T).sum()
        return mean, max(mean**2 / squares, 1) if squares > 0 else 1


def _corrected(basis: np.ndarray, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's rows Q as (I - Q Q')^(-1/2) Q; and the directions that one alone decides."""
    order, sizes = np.argsort(clusters, kind="stable"), np.bincount(clusters)
    corrected, unseen = np.empty_like(basis), []
    for size in np.unique(sizes):
        rows = order[sizes[clusters[order]] == size].reshape(-1, size)
        left, values, right = np.linalg.svd(basis[rows], full_matrices=False)
        alone = values > 1 - _NO_ROOM
        gains = ~alone * values / np.sqrt((1 - values**2).clip(_NO_ROOM))
        corrected[rows] = left * gains[:, None] @ right
        unseen.append(right[alone])
    return corrected, np.vstack(unseen)
