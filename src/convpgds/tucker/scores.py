"""A fit's metrics, and what they say in plain words about how far to trust it."""

import numpy as np
from scipy.special import logsumexp

from convpgds.evaluation.diagnostics import effective_sample_size, r_hat
from convpgds.tucker.checkpoint import Fit
from convpgds.tucker.likelihood import MOST_OUTLIERS, poisson_misfit
from convpgds.tucker.matching import AGREED
from convpgds.tucker.posterior import deviance
from convpgds.tucker.prediction import laws, predict

WORST_R_HAT, FEWEST_EFFECTIVE, LOWEST_COVERAGE = 1.2, 20, 0.85
_FEW_DRAWS = 20


def training_metrics(fit: Fit) -> dict[str, float]:
    """The metrics that need no held-out cells, and are quick."""
    fits, active, seconds = fit.sampled_traces().transpose(2, 0, 1)
    metrics = {
        "core/active": active[:, :: fit.settings.thin].mean(),
        "seconds_per_sweep": np.median(seconds),
        "train/log_likelihood": fits.mean() / fit.tensor.observed_cells,
        "diagnostics/r_hat": r_hat(fits),
        "diagnostics/effective_samples": effective_sample_size(fits),
    }
    if len(fit.chains) > 1:
        metrics["diagnostics/agreement"] = min(fit.matched().agreement)
        metrics["diagnostics/within_chain_r_hat"] = max(map(r_hat, fits))
    if fit.prior.dispersed is None:
        metrics["diagnostics/outliers"] = poisson_misfit(fit).outliers
    return _defined(metrics)


def heldout_metrics(fit: Fit) -> dict[str, float]:
    cells, counts, draws = fit.heldout_cells, fit.heldout_counts, fit.draws()
    if not len(cells):
        return {}
    pooled, by_draw = 0.0, np.zeros(len(draws))
    for at, law in laws(fit, draws, cells):
        logs = law.log_probability(counts[at])
        pooled += np.sum(logsumexp(logs, axis=0) - np.log(len(draws)))
        by_draw += logs.sum(axis=1)
    lengths = [len(chain.draws) for chain in fit.chains]
    by_chain = [each[: min(lengths)] for each in np.split(by_draw, np.cumsum(lengths)[:-1])]
    mean, lower, upper = predict(fit, cells, 0.9)
    inside = (lower <= counts) & (counts <= upper)
    metrics = {
        "log_likelihood": pooled / len(cells),
        "deviance": deviance(counts, mean),
        "coverage": inside.mean(),
        "non_zero_coverage": inside[counts > 0].mean() if counts.any() else np.nan,
        "expected_non_zero_coverage": _expected_coverage(fit, lower, upper),
        "r_hat": r_hat(by_chain),
        "effective_samples": effective_sample_size(by_chain),
        "cells": len(cells),
        "non_zeros": np.count_nonzero(counts),
    }
    return _defined({f"heldout/{name}": value for name, value in metrics.items()})


def cautions(metrics: dict[str, float]) -> list[str]:
    """Reasons not to trust a fit, each with its remedy. A figure that is absent gives none."""
    found = []
    if (outliers := metrics.get("diagnostics/outliers", 0)) > MOST_OUTLIERS:
        found.append(
            f"The counts vary more than Poisson allows: {outliers:.0%} of the non-zero counts are "
            "far above their fitted rate, so the fit's intervals are too narrow. Use "
            "likelihood=negative_binomial."
        )
    coverage, cells = metrics.get("heldout/coverage", 1), metrics.get("heldout/cells", 1)
    if coverage < min(LOWEST_COVERAGE, 0.9 - 3 * np.sqrt(0.09 / cells)):
        found.append(
            f"Do not trust the predicted counts: only {coverage:.0%} of the held-out counts lie "
            "in their 90% interval."
        )
    if (predictions := metrics.get("heldout/r_hat", 1)) > WORST_R_HAT:
        found.append(
            f"The predictions have not settled: R-hat of the held-out fit is {predictions:.2f}, "
            f"and should be at most {WORST_R_HAT}. Raise warmup and sweeps."
        )
    fits = metrics.get("diagnostics/r_hat", 1)
    if (agreement := metrics.get("diagnostics/agreement", 1)) < AGREED:
        found.append(
            f"Do not trust the components as the only ones: the chains found different ones (they "
            f"agree by {agreement:.0%}). Those shown come from the best chain and any that match "
            "it, and their intervals leave the others out. More chains are likelier to find the "
            "best, and another number of components may make them agree."
        )
        fits = metrics.get("diagnostics/within_chain_r_hat", 1)
    effective = metrics.get("diagnostics/effective_samples", np.inf)
    if fits > WORST_R_HAT:
        found.append(
            f"Do not trust the components' intervals: the chains drift or disagree (R-hat is "
            f"{fits:.2f}, and should be at most {WORST_R_HAT}). Raise warmup and sweeps."
        )
    elif effective < FEWEST_EFFECTIVE and agreement >= AGREED:
        found.append(
            f"The intervals are rough: the draws are worth only {effective:.0f} independent ones. "
            "Raise sweeps."
        )
    return found


def _expected_coverage(fit: Fit, lower: np.ndarray, upper: np.ndarray) -> float:
    """The share of non-zero held-out counts that their intervals hold if the model is right."""
    draws, inside, non_zero = fit.draws(), 0.0, 0.0
    for at, law in laws(fit, draws[:: -(-len(draws) // _FEW_DRAWS)], fit.heldout_cells):
        non_zero += np.sum(1 - law.chance_of_zero())
        wide = law.of_cells(upper[at] > 0)
        at = at[upper[at] > 0]
        inside += np.sum(wide.chance_above(np.maximum(lower[at] - 1, 0)))
        inside -= np.sum(wide.chance_above(upper[at]))
    return inside / non_zero


def _defined(metrics: dict[str, float]) -> dict[str, float]:
    return {name: float(value) for name, value in metrics.items() if np.isfinite(value)}
