"""Convergence diagnostics for Markov chains, after Vehtari et al. (2021).

Both take draws of one scalar, shaped [chains, samples] or [samples], and split each chain in two,
so that a single drifting chain is caught too. They are NaN where they are undefined: with fewer
than four samples a chain, or draws that never vary.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri
from scipy.stats import rankdata


def r_hat(draws: ArrayLike) -> float:
    """Rank-normalised split R-hat, the worse of location and scale. Near 1 if chains agree."""
    halves = _split(draws)
    if not _informative(halves):
        return float("nan")
    folded = np.abs(halves - np.median(halves))
    with np.errstate(divide="ignore", invalid="ignore"):  # chains stuck apart give infinity
        ratios = [np.divide(*_variances(_normal_scores(values))) for values in (halves, folded)]
    return float(np.sqrt(np.fmax(*ratios)))


def effective_sample_size(draws: ArrayLike) -> float:
    """How many independent draws would estimate the mean as well as these do."""
    halves = _split(draws)
    if not _informative(halves):
        return float("nan")
    length = halves.shape[1]
    spectrum = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2)[:, :length].mean(axis=0) / length
    pooled, within = _variances(halves)
    correlation = 1 - (within - covariance) / pooled
    correlation[0] = 1
    # Geyer's initial monotone sequence: sums of adjacent lags are positive and decreasing.
    pairs = correlation[: length // 2 * 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.minimum.accumulate(pairs).clip(min=0).sum() - 1
    return float(halves.size / max(time, 1 / np.log10(halves.size)))


def _split(draws: ArrayLike) -> np.ndarray:
    chains = np.atleast_2d(np.asarray(draws, dtype=float))
    half = chains.shape[1] // 2
    return np.concatenate([chains[:, :half], chains[:, chains.shape[1] - half :]])


def _informative(halves: np.ndarray) -> bool:
    return halves.shape[1] >= 2 and bool(np.isfinite(halves).all() and np.ptp(halves) > 0)


def _normal_scores(values: np.ndarray) -> np.ndarray:
    return ndtri((rankdata(values).reshape(values.shape) - 0.375) / (values.size + 0.25))


def _variances(chains: np.ndarray) -> tuple[float, float]:
    """The pooled and the within-chain estimate of the variance."""
    within = chains.var(axis=1, ddof=1).mean()
    return within * (1 - 1 / chains.shape[1]) + chains.mean(axis=1).var(ddof=1), within
