"""`HurdleTucker`: the tensor model as one object. `convpgds tucker` runs the same code."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from convpgds.errors import UserError, check_choice
from convpgds.io.runs import claim_path
from convpgds.io.validation import Positive, checked
from convpgds.tucker import projection, results, sampling, scores
from convpgds.tucker.checkpoint import Fit, load_fit, save_fit
from convpgds.tucker.comparison import Comparison
from convpgds.tucker.posterior import Interval
from convpgds.tucker.reading import read_tensor
from convpgds.tucker.reliability import component_table
from convpgds.tucker.sampling import Callback
from convpgds.tucker.settings import DataSettings, FitSettings
from convpgds.tucker.start import extend, start_fit
from convpgds.tucker.tensor import CountTensor
from convpgds.tucker.trust import cautions

log = logging.getLogger(__name__)

_MOST_DENSE = 100_000_000


class HurdleTucker(BaseEstimator):
    """Bayesian Tucker decomposition of a count tensor, with a sparse core.

    The settings are those of `convpgds tucker --help`, except that nothing is held out by default.
    Predictions pool all chains. Factors and core pool the chain that fits best with those
    whose components match its own, and a component has one id in all of them.

    >>> counts = np.random.default_rng(0).poisson(3, (8, 6, 5))
    >>> model = HurdleTucker(core=3, warmup=50, sweeps=20, progress=False).fit(counts)
    >>> list(model.factors())
    ['mode_0', 'mode_1', 'mode_2']
    """

    def __init__(
        self,
        core: int | Sequence[int] | None = None,
        *,
        likelihood: str = FitSettings.likelihood,
        dispersion: str | None = FitSettings.dispersion,
        subject_effects: bool | None = FitSettings.subject_effects,
        sampler: str = FitSettings.sampler,
        hurdle_factors: bool = FitSettings.hurdle_factors,
        expected_active: float = FitSettings.expected_active,
        core_shape: float = FitSettings.core_shape,
        factor_shape: float = FitSettings.factor_shape,
        warmup: int = FitSettings.warmup,
        sweeps: int = FitSettings.sweeps,
        thin: int = FitSettings.thin,
        chains: int = FitSettings.chains,
        heldout: float = FitSettings.heldout,
        heldout_unit: str = FitSettings.heldout_unit,
        heldout_max_cells: int = FitSettings.heldout_max_cells,
        seed: int = FitSettings.seed,
        progress: bool = FitSettings.progress,
    ) -> None:
        self.core, self.sampler, self.hurdle_factors = core, sampler, hurdle_factors
        self.likelihood, self.dispersion = likelihood, dispersion
        self.subject_effects = subject_effects
        self.expected_active = expected_active
        self.core_shape, self.factor_shape = core_shape, factor_shape
        self.warmup, self.sweeps, self.thin, self.chains = warmup, sweeps, thin, chains
        self.heldout, self.heldout_unit = heldout, heldout_unit
        self.heldout_max_cells = heldout_max_cells
        self.seed, self.progress = seed, progress

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An older pickle gets the defaults of the settings that it lacks, and was Poisson."""
        super().__setstate__(FitSettings(likelihood="poisson").arguments() | state)

    @property
    def likelihood_(self) -> str:
        """The likelihood of the fit: the one given, or the one that `auto` chose."""
        return self.fit_.settings.likelihood

    def fit(self, data: Any, *, callback: Callback | None = None, **reading: Any) -> Self:
        """Fit a long table, an array or a file; `reading` goes to `read_tensor`.

        `callback` is called whenever all chains have finished a sweep. Reasons not to trust the
        fit are logged as warnings.
        """
        settings = FitSettings(**self.get_params())
        tensor = data if isinstance(data, CountTensor) else read_tensor(data, **reading)
        self.fit_ = start_fit(tensor, settings)
        log.info(self.fit_.describe_likelihood())
        return self.resume(callback=callback)

    def resume(self, sweeps: int | None = None, *, callback: Callback | None = None) -> Self:
        """Finish an interrupted fit, or extend it to `sweeps` after warm-up, as if unbroken."""
        fit = self._fitted()
        if sweeps is not None:
            extend(fit, sweeps)
            self.sweeps = sweeps
        sampling.run_chains(fit, self.progress, callback)
        for caution in cautions(scores.training_metrics(fit)):
            log.warning(caution)
        return self

    def factors(self, statistic: str = "mean") -> dict[str, pd.DataFrame]:
        """For each mode, its labels by the components in use. Mean columns sum to 1.

        `statistic` is "mean", or "lower" or "upper" for the ends of a 90% credible interval.
        """
        check_choice("statistic", statistic, Interval._fields)
        return results.factor_tables(self._fitted())[statistic]

    def components(self) -> pd.DataFrame:
        """Each mode's components, those that `repeats` first, with their `share` of the counts.

        Each was `found_in` so many of the `chains`, and a typical other shares `likeness` of it.
        """
        return component_table(self._fitted())

    def core_entries(self) -> pd.DataFrame:
        """The entries that hold counts, largest first.

        Each has its component in each mode, the `probability` that it holds any, and the `mean`
        and 90% interval (`lower`, `upper`) of the counts that it stands for.
        """
        return results.core_table(self._fitted())

    def mixtures(self, mode: str) -> pd.DataFrame:
        """How the expected counts of each label of `mode` divide among its components."""
        check_choice("mode", mode, self._fitted().tensor.labels)
        return results.mixture_table(self._fitted(), mode)

    def compare_groups(self) -> Comparison:
        """Which groups differ, in what and when: the `pairs`, `differences` and `trajectories`."""
        if (found := results.comparison(self._fitted())) is None:
            raise UserError(
                "To compare groups, fit with group=COLUMN, and a mode besides theirs and time."
            )
        return found

    def project(self, data: Any, mode: str | None = None, **reading: Any) -> pd.DataFrame:
        """Place new subjects, or new labels of another `mode`, on the fit, which does not change.

        `data` is laid out as for `fit`, whose modes it shares. Each subject gets its share in each
        component, as in `mixtures`, with a 90% interval, and the group whose centre is nearest.
        Samples with no counts are missing, unless `absent_samples="zero"`.
        """
        fit = self._fitted()
        metadata, mask = reading.pop("metadata", None), reading.pop("mask", None)
        return projection.project(fit, DataSettings(**reading), data, metadata, mask, mode)

    def to_tensorly(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """Posterior means as TensorLy's `(core, factors)`. Components not in use are zero."""
        prior = self._fitted().prior
        if prior.size > _MOST_DENSE:
            raise UserError(
                f"A dense core would have {prior.size:.3g} entries; the limit is "
                f"{_MOST_DENSE:,}. Use core_entries() and factors()."
            )
        entries, core = self.core_entries(), np.zeros(prior.core)
        core[*entries.iloc[:, : core.ndim].to_numpy().T] = entries["mean"]
        tables = zip(self.factors().values(), prior.core, strict=True)
        return core, [t.reindex(columns=range(k), fill_value=0.0).to_numpy() for t, k in tables]

    def impute(self, cells: pd.DataFrame | None = None, level: float = 0.9) -> pd.DataFrame:
        """Each cell's expected count (`mean`) and a predictive interval (`lower`, `upper`).

        `cells` has a column of labels for each mode. By default they are the missing cells.
        """
        if checked("level", level, Positive) >= 1:
            raise UserError(f"level is {level}; give a share below 1, such as 0.9.")
        return results.imputed_table(self._fitted(), cells, level)

    def heldout_cells(self) -> pd.DataFrame:
        """The held-out cells and their true `count`; `impute` takes this table."""
        fit = self._fitted()
        return fit.tensor.labelled(fit.heldout_cells).assign(count=fit.heldout_counts)

    def trace(self) -> pd.DataFrame:
        """Each chain's `log_likelihood`, `active` entries and `seconds`, for every sweep."""
        return results.trace_table(self._fitted())

    def metrics(self) -> dict[str, float]:
        """The scores of `metrics.json`. Figures that are undefined are left out."""
        return scores.training_metrics(self._fitted()) | scores.heldout_metrics(self._fitted())

    def warnings(self) -> list[str]:
        """Doubts about the data, and reasons not to trust the fit, in plain words."""
        return [*self._fitted().tensor.warnings, *cautions(self.metrics())]

    def report(
        self, path: str | Path, metrics: dict[str, float] | None = None, *, overwrite: bool = False
    ) -> None:
        """Write a self-contained HTML report. Give `metrics` to spare computing them again."""
        from convpgds.report.page import claim_page
        from convpgds.report.tucker.page import write_report

        fit = self._fitted()
        with claim_page(path, overwrite, (fit.source.path, fit.source.metadata)) as claimed:
            write_report(claimed, results.Results.of(fit, metrics or self.metrics()))

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Save the settings, the data and the chains."""
        fit = self._fitted()
        with claim_path(path, overwrite, (fit.source.path, fit.source.metadata)) as claimed:
            save_fit(claimed, fit)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        fit = load_fit(Path(path))
        model = cls(**fit.settings.arguments())
        model.fit_ = fit
        return model

    def _fitted(self) -> Fit:
        if not hasattr(self, "fit_"):
            raise UserError("This HurdleTucker is not fitted yet; call fit or load.")
        return self.fit_
