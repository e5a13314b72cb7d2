"""A fit's results as files of tables."""

import logging
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from convpgds.io.tables import write_table
from convpgds.tucker.checkpoint import Fit
from convpgds.tucker.results import Results, imputed_table

log = logging.getLogger(__name__)

MOST_IMPUTED = 2_000_000
_COMPARED = ("groups.csv", "differences.csv", "trajectories.csv")
TABLES = ("factors.csv", "components.csv", "core.csv", "imputed.csv", "subjects.csv", *_COMPARED)


def write_tables(out: Path, fit: Fit, results: Results) -> None:
    """Write those of `TABLES` that this fit has."""
    tensor = results.tensor
    tables = {"factors.csv": list(_factors(results)), "core.csv": [results.core]}
    tables["components.csv"] = [results.components]
    if (missing := tensor.size_of(tensor.missing)) > MOST_IMPUTED:
        log.warning(
            f"imputed.csv is left out above {MOST_IMPUTED:,} cells; see HurdleTucker.impute."
        )
    elif missing:
        tables["imputed.csv"] = [imputed_table(fit)]
    if tensor.group and results.mixtures is not None:
        shares = results.mixtures.rename(columns="component_{}".format).rename_axis("label")
        shares.insert(0, "group", tensor.group[2])
        tables["subjects.csv"] = [shares.reset_index()]
    if results.comparison:
        tables |= {name: [each] for name, each in zip(_COMPARED, results.comparison, strict=True)}
    for name, frames in tables.items():
        write_table(out / name, frames)


def _factors(results: Results) -> Iterator[pd.DataFrame]:
    for mode, order in results.components.groupby("mode", sort=False)["component"]:
        long = pd.DataFrame({n: each[mode][order].unstack() for n, each in results.factors.items()})
        yield pd.concat({mode: long}).rename_axis(["mode", "component", "label"]).reset_index()
