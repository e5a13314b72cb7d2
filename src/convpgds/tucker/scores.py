"""A fit's metrics. `trust.py` has their limits."""

import numpy as np
from scipy.special import logsumexp

from convpgds.evaluation.diagnostics import effective_sample_size, r_hat
from convpgds.tucker.checkpoint import Fit
from convpgds.tucker.likelihood import poisson_misfit
from convpgds.tucker.posterior import deviance
from convpgds.tucker.prediction import laws, predict
from convpgds.tucker.reliability import component_table, unrepeated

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
        components = component_table(fit)
        metrics["components/repeated"] = components["repeats"].sum()
        metrics["components/unrepeated"] = len(unrepeated(components))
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
