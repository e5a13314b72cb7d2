"""From shares, a formula and the user's columns to effects."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from convpgds.analysis.columns import left_out, read_weights
from convpgds.analysis.effects.chains import counterparts
from convpgds.analysis.effects.covariates import read_clusters, read_covariate
from convpgds.analysis.effects.design import Curve, Design, Row
from convpgds.analysis.effects.formula import Formula
from convpgds.analysis.effects.regression import Regression
from convpgds.analysis.effects.results import LEVEL, Effects
from convpgds.analysis.effects.variables import to_variable
from convpgds.analysis.intervals import TAIL, background_shifts, within
from convpgds.analysis.trends import Shares, check_options
from convpgds.errors import UserError

FEW_CLUSTERS = 10

Posterior = tuple[np.ndarray, np.ndarray, np.ndarray]  # [n, M] means, variances and shifts


def effects(
    chains: Sequence[Shares],
    formula: Formula,
    data: pd.DataFrame,
    *,
    weights: Any = None,
    clusters: Any = None,
    date_order: str | None = None,
) -> Effects:
    """`chains` are from `measure`. `data`, `weights` and `clusters` have a row a document."""
    check_options("auto", date_order)
    n, themes = len(chains[0].means), chains[0].means.columns
    if len(data) != n:
        raise UserError(f"data has {len(data):,} rows, and must have one for each of {n:,} texts.")
    covariates = [read_covariate(mention, data, date_order) for mention in formula.mentions]
    weight, on_weights = read_weights(weights, n)
    cluster, on_clusters = read_clusters(clusters, n)
    has_theme = chains[0].means.notna().all(axis=1).to_numpy()
    notes = [note for covariate in covariates for note in covariate.notes]
    notes = [*left_out("no theme", ~has_theme), *dict.fromkeys(notes), *on_weights, *on_clusters]
    used = has_theme & (weight > 0) & (cluster >= 0)
    used &= np.isfinite([covariate.values for covariate in covariates]).all(0)
    if not used.any():
        raise UserError(" ".join(["No document is left to count.", *notes]))

    weight, cluster = weight[used], pd.factorize(cluster[used])[0]
    variables = {c.mention: to_variable(c._replace(values=c.values[used])) for c in covariates}
    design = Design(formula, variables)
    regression = Regression(design.matrix(), weight, cluster)
    if regression.rank >= used.sum():
        raise UserError(
            f"The formula has as many unknowns as there are rows to use, {used.sum():,}. Take out "
            "a column that has a value of its own in nearly every row."
        )
    rows, on_collinearity = _estimable(list(design.rows()), regression)
    own, *others = (_posterior(shares, used) for shares in chains)
    table = _table(regression, rows, themes, own, others)
    unit = "document" if clusters is None else "cluster"
    if lone := list(table.loc[table["p"].isna(), "term"].unique()):
        notes += [f"No interval for {_listed(lone)}, where one {unit} alone decides the estimate."]
        if table["p"].isna().all():
            hint = f"Each side of a comparison needs several {unit}s."
            raise UserError(f"{notes[-1]} {hint}" + " Check data.cluster." * (unit == "cluster"))
    n_clusters = None if clusters is None else cluster.max() + 1
    if n_clusters is not None and n_clusters < FEW_CLUSTERS:
        notes += [f"data.cluster has only {n_clusters}, so only a large effect can be clear."]
    return Effects(
        table,
        _curves(regression, list(design.curves(weight)), themes, own),
        notes + design.notes + on_collinearity,
        _summary(formula, table, weight, n_clusters),
    )


def _posterior(shares: Shares, used: np.ndarray) -> Posterior:
    """A further chain may find no theme in a document, which then counts as an average one."""
    means = shares.means[used].fillna(shares.means.mean().fillna(1)).to_numpy(float)
    variances, densities = (np.nan_to_num(part.to_numpy(float)[used]) for part in shares[1:])
    return means, variances, background_shifts(means, densities)


def _estimable(rows: list[Row], regression: Regression) -> tuple[list[Row], list[str]]:
    """The rows, with the comparisons that the data can tell; and a note of the rest."""
    kept, lost = [], []
    for row in rows:
        known = regression.can_estimate(np.array([each.weights for each in row.comparisons]))
        if known.any():
            kept.append(
                row._replace(comparisons=[row.comparisons[i] for i in np.flatnonzero(known)])
            )
        else:
            lost.append(row.name)
    note = (
        f"No estimate for {_listed(lost)}: the columns are collinear, so that some follow from "
        "others, or no document has that combination of them."
    )
    if not kept:
        raise UserError(f"{note} Take one of them out of the formula.")
    return kept, [note] * bool(lost)


def _table(
    regression: Regression,
    rows: list[Row],
    themes: pd.Index,
    own: Posterior,
    others: list[Posterior],
) -> pd.DataFrame:
    """A row for each theme and each of `rows`, about the clearest of its comparisons."""
    comparisons = [each for row in rows for each in row.comparisons]
    contrasts = np.array([each.weights for each in comparisons])
    sizes = np.array([len(row.comparisons) for row in rows])
    found = regression.estimate(contrasts, *own)
    doubts = np.nan_to_num(found.p(), nan=2)  # one too small for a float goes by its effect's size
    families = np.split(np.where(doubts, doubts, -abs(found.value)), sizes.cumsum()[:-1])
    clearest = np.stack([family.argmin(0) for family in families], 1) + sizes.cumsum() - sizes
    row, theme = np.tile(range(len(rows)), len(themes)), np.repeat(range(len(themes)), len(rows))
    chosen, tail = (
        clearest.ravel(),
        TAIL / sizes[row],
    )  # wider, for the clearest of many
    found = found.at(chosen, theme)
    estimate, low, high = found.interval(tail)
    alone = (found.p() * sizes[row]).clip(max=1)

    # The level is divided among themes, then among the formula's terms, then among a term's rows.
    counts = Counter(each.term for each in rows)
    tests = len(themes) * len(counts) * np.array([counts[each.term] for each in rows])[row]
    table = pd.DataFrame(
        {"theme": themes[theme], "term": [rows[place].name for place in row]}
        | {"estimate": estimate, "low": low, "high": high}
        | {"p": (alone * tests).clip(max=1), "p_alone": alone}
    ).join(pd.DataFrame(comparisons).drop(columns="weights").iloc[chosen].reset_index(drop=True))
    if others:
        table["holds_in"], table["chains"] = (alone < LEVEL).astype(int), 1 + len(others)
    for number, other in enumerate(others, 2):
        members = counterparts(own[0], other[0])
        theirs = regression.estimate(contrasts, *(part @ members for part in other))
        again, exists = theirs.at(chosen, theme), members.sum(0)[theme] > 0
        table["holds_in"] += exists & (again.value * estimate > 0) & (again.p() < 2 * tail)
        table[f"estimate_{number}"] = np.where(exists, again.value, np.nan)
    return table


def _curves(
    regression: Regression, curves: list[Curve], themes: pd.Index, own: Posterior
) -> pd.DataFrame:
    """A point that the data cannot tell is left out."""
    points = [(curve.term, curve.group, x) for curve in curves for x in curve.x]
    table = pd.DataFrame(points, columns=["term", "group", "x"])
    values = np.empty((3, 0, len(themes)))
    if curves:
        contrasts = np.vstack([curve.contrasts for curve in curves])
        table = table[known := regression.can_estimate(contrasts)]
        if known.any():
            values = np.array(within(regression.estimate(contrasts[known], *own).interval(TAIL), 0))
    share, low, high = (part.T.ravel() for part in values)
    table = pd.DataFrame({"theme": themes}).merge(table, how="cross")
    return table.assign(share=share, low=low, high=high)


def _summary(formula: Formula, table: pd.DataFrame, weight: np.ndarray, n_clusters: Any) -> str:
    sample = f"From {len(weight):,} documents"
    sample += f" in {n_clusters:,} clusters" if n_clusters else ""
    if np.ptp(weight):
        sample += f", which their weights make worth {weight.sum() ** 2 / (weight @ weight):,.0f}"
    fixed = " Each effect holds the other columns fixed." * (len(formula.columns) > 1)
    return (
        f"{sample}.{fixed} A point is 1% of the average document. p allows for all "
        f"{len(table):,} comparisons of a theme and a term."
    )


def _listed(names: list[str]) -> str:
    return ", ".join(names[:5]) + f" and {len(names) - 5:,} more" * (len(names) > 5)
