"""`HurdleTucker`: the tensor model as one object. `convpgds tucker` runs the same code."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from tqdm import tqdm

from convpgds.errors import UserError, check_choice, check_positive
from convpgds.evaluation.diagnostics import effective_sample_size, r_hat
from convpgds.kernels.keys import derive
from convpgds.tucker import posterior
from convpgds.tucker.chain import TRACED
from convpgds.tucker.checkpoint import Fit, load_fit, save_fit
from convpgds.tucker.gibbs import Observed
from convpgds.tucker.model import State
from convpgds.tucker.reading import read_tensor
from convpgds.tucker.results import Results
from convpgds.tucker.settings import check_size, start_fit
from convpgds.tucker.tensor import CountTensor, covered

_MOST_DENSE = 100_000_000

Callback = Callable[[Fit], None]


class HurdleTucker(BaseEstimator):
    """Bayesian Poisson Tucker decomposition of a count tensor, with a sparse core.

    The settings are those of `convpgds tucker --help`, except that nothing is held out by default.
    Predictions pool all chains. Factors and core come from the chain that fits best, and a
    component has one id in all of them.

    >>> counts = np.random.default_rng(0).poisson(3, (8, 6, 5))
    >>> model = HurdleTucker(core=3, warmup=50, sweeps=20, progress=False).fit(counts)
    >>> list(model.factors())
    ['mode_0', 'mode_1', 'mode_2']
    """

    def __init__(
        self,
        core: int | Sequence[int] | None = None,
        *,
        sampler: str = "motif",
        hurdle_factors: bool = False,
        expected_active: float = 10,
        core_shape: float = 1.0,
        factor_shape: float = 0.1,
        warmup: int = 1000,
        sweeps: int = 500,
        thin: int = 10,
        chains: int = 1,
        heldout: float = 0.0,
        heldout_unit: str = "cells",
        heldout_max_cells: int = 100_000,
        seed: int = 0,
        progress: bool = True,
    ) -> None:
        self.core, self.sampler, self.hurdle_factors = core, sampler, hurdle_factors
        self.expected_active = expected_active
        self.core_shape, self.factor_shape = core_shape, factor_shape
        self.warmup, self.sweeps, self.thin, self.chains = warmup, sweeps, thin, chains
        self.heldout, self.heldout_unit = heldout, heldout_unit
        self.heldout_max_cells = heldout_max_cells
        self.seed, self.progress = seed, progress

    def fit(self, data: Any, *, callback: Callback | None = None, **reading: Any) -> Self:
        """Fit a long table, an array or a file; `reading` goes to `read_tensor`.

        `callback` is called whenever all chains have finished a sweep.
        """
        tensor = data if isinstance(data, CountTensor) else read_tensor(data, **reading)
        self.fit_ = start_fit(tensor, self.get_params())
        return self.resume(callback=callback)

    def resume(self, sweeps: int | None = None, *, callback: Callback | None = None) -> Self:
        """Finish an interrupted fit, or extend it to `sweeps` after warm-up, as if unbroken."""
        fit = self._fitted()
        tensor, sampler = fit.tensor, fit.settings["sampler"]
        warmup, thin = fit.settings["warmup"], fit.settings["thin"]
        done = min(len(chain.trace) for chain in fit.chains)
        if sweeps is not None:
            check_size(fit.settings | {"sweeps": sweeps}, tensor.shape)
            if warmup + sweeps < done:
                raise UserError(f"sweeps is {sweeps}, but {done - warmup} are done already.")
            self.sweeps = fit.settings["sweeps"] = sweeps
        total = warmup + fit.settings["sweeps"]
        data = Observed.of(tensor.shape, tensor.cells, tensor.counts, tensor.missing)
        hidden = None if self.progress else True  # None: shown only on a terminal
        with tqdm(total=total, initial=done, unit="sweep", disable=hidden) as bar:
            for step in range(done, total):
                for chain in fit.chains:
                    if len(chain.trace) == step:
                        chain.advance(fit.prior, data, sampler, warmup, thin)
                bar.set_description("Warm-up" if step < warmup else "Sampling", refresh=False)
                bar.set_postfix(active=np.count_nonzero(chain.state.counts), refresh=False)
                bar.update()
                if callback:
                    callback(fit)
        return self

    def factors(self, statistic: str = "mean") -> dict[str, pd.DataFrame]:
        """For each mode, its labels by the components in use. Mean columns sum to 1.

        `statistic` is "mean", or "lower" or "upper" for the ends of a 90% credible interval.
        """
        check_choice("statistic", statistic, posterior.Interval._fields)
        tables = {}
        for place, (mode, labels) in enumerate(self._fitted().tensor.labels.items()):
            summary = posterior.summarise_factor(self._best_draws(), place)
            columns = {each: getattr(interval, statistic) for each, interval in summary.items()}
            tables[mode] = pd.DataFrame(columns, labels).rename_axis(mode, columns="component")
        return tables

    def core_entries(self) -> pd.DataFrame:
        """The entries that hold counts, largest first.

        Each has its component in each mode, the `probability` that it holds any, and the `mean`
        and 90% interval (`lower`, `upper`) of the counts that it stands for.
        """
        core = posterior.summarise_core(self._best_draws())
        table = pd.DataFrame(core.entries, columns=list(self._fitted().tensor.labels))
        return table.assign(probability=core.probability, **core.weight._asdict())

    def to_tensorly(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """Posterior means as TensorLy's `(core, factors)`. Components not in use are zero."""
        prior = self._fitted().prior
        if prior.size > _MOST_DENSE:
            raise UserError(
                f"A dense core would have {prior.size:.3g} entries; the limit is "
                f"{_MOST_DENSE:,}. Use core_entries() and factors()."
            )
        summary, core = posterior.summarise_core(self._best_draws()), np.zeros(prior.core)
        core[tuple(summary.entries.T)] = summary.weight.mean
        tables = zip(self.factors().values(), prior.core, strict=True)
        return core, [t.reindex(columns=range(k), fill_value=0.0).to_numpy() for t, k in tables]

    def impute(self, cells: pd.DataFrame | None = None, level: float = 0.9) -> pd.DataFrame:
        """Each cell's expected count (`mean`) and a predictive interval (`lower`, `upper`).

        `cells` has a column of labels for each mode. By default they are the missing cells.
        """
        check_positive("level", level)
        if level >= 1:
            raise UserError(f"level is {level}; give a share below 1, such as 0.9.")
        fit = self._fitted()
        if cells is None:
            indices = fit.tensor.cells_of(fit.tensor.missing)
            indices = np.unique(indices[~covered(indices, fit.heldout_cells)], axis=0)
        else:
            indices = fit.tensor.indices_of(cells)
        return fit.tensor.labelled(indices).assign(**self._predict(indices, level)._asdict())

    def heldout_cells(self) -> pd.DataFrame:
        """The held-out cells and their true `count`; `impute` takes this table."""
        fit = self._fitted()
        return fit.tensor.labelled(fit.heldout_cells).assign(count=fit.heldout_counts)

    def trace(self) -> pd.DataFrame:
        """Each chain's `log_likelihood`, `active` entries and `seconds`, for every sweep."""
        chains = [pd.DataFrame(chain.trace, columns=TRACED) for chain in self._fitted().chains]
        return pd.concat(dict(enumerate(chains)), names=["chain", "sweep"]).reset_index()

    def metrics(self) -> dict[str, float]:
        """The contents of `metrics.json`. Figures that are undefined are left out."""
        fit, draws, traces = self._fitted(), self._draws(), self._sampled_traces()
        fits, active, seconds = traces.transpose(2, 0, 1)
        metrics = {
            "core/active": active[:, :: fit.settings["thin"]].mean(),
            "seconds_per_sweep": np.median(seconds),
            "train/log_likelihood": fits.mean() / fit.tensor.observed_cells,
            "diagnostics/r_hat": r_hat(fits),
            "diagnostics/effective_samples": effective_sample_size(fits),
        }
        cells, counts = fit.heldout_cells, fit.heldout_counts
        if len(cells):
            mean, lower, upper = self._predict(cells, 0.9)
            metrics |= {
                "heldout/log_likelihood": posterior.log_predictive(draws, cells, counts).mean(),
                "heldout/deviance": posterior.deviance(counts, mean),
                "heldout/coverage": np.mean((lower <= counts) & (counts <= upper)),
                "heldout/cells": len(cells),
                "heldout/non_zeros": np.count_nonzero(counts),
            }
        return {name: float(value) for name, value in metrics.items() if np.isfinite(value)}

    def report(self, path: str | Path, metrics: dict[str, float] | None = None) -> None:
        """Write a self-contained HTML report. Give `metrics` to spare computing them again."""
        from convpgds.report.tucker.page import write_report

        fit, factors = self._fitted(), {s: self.factors(s) for s in posterior.Interval._fields}
        found = factors, self.core_entries(), self.trace(), metrics or self.metrics()
        write_report(Path(path), Results(fit.tensor, fit.settings, *found))

    def save(self, path: str | Path) -> None:
        """Save the settings, the data and the chains."""
        save_fit(Path(path), self._fitted())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        fit = load_fit(Path(path))
        model = cls(**fit.settings)
        model.fit_ = fit
        return model

    def _fitted(self) -> Fit:
        if not hasattr(self, "fit_"):
            raise UserError("This HurdleTucker is not fitted yet; call fit or load.")
        return self.fit_

    def _draws(self) -> list[State]:
        chains = self._fitted().chains
        if not all(chain.draws for chain in chains):
            raise UserError("This fit stopped during warm-up and has no draws yet; resume it.")
        return [draw for chain in chains for draw in chain.draws]

    def _sampled_traces(self) -> np.ndarray:
        """[chains, sweeps after warm-up, traced]."""
        self._draws()
        fit = self._fitted()
        done = min(len(chain.trace) for chain in fit.chains)
        return np.array([chain.trace[fit.settings["warmup"] : done] for chain in fit.chains])

    def _best_draws(self) -> list[State]:
        return self._fitted().chains[self._sampled_traces()[..., 0].mean(axis=1).argmax()].draws

    def _predict(self, cells: np.ndarray, level: float) -> posterior.Interval:
        key = derive(self._fitted().settings["seed"], "predict")
        return posterior.predict(key, self._draws(), cells, level)
