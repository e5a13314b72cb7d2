"""What a fit found, as tables in the user's labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from convpgds.kernels.keys import derive
from convpgds.tucker import posterior
from convpgds.tucker.chain import TRACED
from convpgds.tucker.checkpoint import Fit
from convpgds.tucker.comparison import Comparison, compare_groups, taxon_mode
from convpgds.tucker.model import State
from convpgds.tucker.periods import periods_of
from convpgds.tucker.prediction import predict
from convpgds.tucker.reliability import component_table
from convpgds.tucker.settings import FitSettings
from convpgds.tucker.tensor import CountTensor, covered, restored
from convpgds.tucker.trust import cautions


@dataclass(frozen=True)
class Results:
    """All that the page and the exported tables show."""

    tensor: CountTensor  # with the held-out counts
    settings: FitSettings
    likelihood: str  # which, and why
    factors: dict[str, dict[str, pd.DataFrame]]  # by statistic, and then by mode
    components: pd.DataFrame
    core: pd.DataFrame
    mixtures: pd.DataFrame | None  # of the mode that has groups
    comparison: Comparison | None
    trace: pd.DataFrame
    metrics: dict[str, float]
    cautions: list[str]

    @classmethod
    def of(cls, fit: Fit, metrics: dict[str, float]) -> Self:
        group = fit.tensor.group
        return cls(
            restored(fit.tensor, fit.heldout_cells, fit.heldout_counts),
            fit.settings,
            fit.describe_likelihood(),
            factor_tables(fit),
            component_table(fit),
            core_table(fit),
            mixture_table(fit, group[1]) if group else None,
            comparison(fit),
            trace_table(fit),
            metrics,
            cautions(metrics),
        )


def factor_tables(fit: Fit) -> dict[str, dict[str, pd.DataFrame]]:
    """For "mean", "lower" and "upper", and for each mode, its labels by the components in use."""
    draws = _draws(fit)
    tables: dict[str, dict[str, pd.DataFrame]] = {name: {} for name in posterior.Interval._fields}
    for place, (mode, labels) in enumerate(fit.tensor.labels.items()):
        summary = posterior.summarise_factor(draws, place)
        for statistic, by_mode in tables.items():
            columns = {each: getattr(interval, statistic) for each, interval in summary.items()}
            by_mode[mode] = pd.DataFrame(columns, labels).rename_axis(mode, columns="component")
    return tables


def core_table(fit: Fit) -> pd.DataFrame:
    core = posterior.summarise_core(_draws(fit))
    table = pd.DataFrame(core.entries, columns=list(fit.tensor.labels))
    return table.assign(probability=core.probability, **core.weight._asdict())


def mixture_table(fit: Fit, mode: str) -> pd.DataFrame:
    """How each label's expected counts divide among the components in use. Rows sum to 1."""
    draws, place = _draws(fit), fit.tensor.places([mode])[0]
    shares = sum(posterior.mixtures(draw, place) for draw in draws) / len(draws)
    table = pd.DataFrame(shares, fit.tensor.labels[mode]).rename_axis(mode, columns="component")
    return table.loc[:, table.any()]


def imputed_table(fit: Fit, cells: pd.DataFrame | None = None, level: float = 0.9) -> pd.DataFrame:
    """Predictions for a table of labels, or for the missing cells that were not held out."""
    if cells is None:
        indices = fit.tensor.cells_of(fit.tensor.missing)
        indices = np.unique(indices[~covered(indices, fit.heldout_cells)], axis=0)
    else:
        indices = fit.tensor.indices_of(cells)
    return fit.tensor.labelled(indices).assign(**predict(fit, indices, level)._asdict())


def trace_table(fit: Fit) -> pd.DataFrame:
    chains = [pd.DataFrame(chain.trace, columns=TRACED) for chain in fit.chains]
    return pd.concat(dict(enumerate(chains)), names=["chain", "sweep"]).reset_index()


def comparison(fit: Fit) -> Comparison | None:
    """None if the tensor has no groups, or nothing in which to compare them."""
    tensor = restored(fit.tensor, fit.heldout_cells, fit.heldout_counts)
    if (taxon := taxon_mode(tensor)) is None:
        return None
    periods = [np.zeros(1, int)]
    if tensor.time and tensor.times is not None:
        periods = periods_of(mixture_table(fit, tensor.time), tensor.times)
    return compare_groups(derive(fit.settings.seed, "shuffle"), tensor, taxon, periods)


def _draws(fit: Fit) -> list[State]:
    return [fit.in_counts(draw) for draw in fit.matched().draws]
