"""Themes' shares by time and by group, as the page draws them."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from convpgds.analysis.trends import Shares, Trends, trends
from convpgds.errors import UserError
from convpgds.report.census import LONGEST_NAME
from convpgds.report.columns import MOST_BINS, Column, in_natural_order
from convpgds.themes.shares import heaviest

MOST_GROUPS, MOST_DIFFERENCES = 30, 10
_ENOUGH, _THIN_PART = 30, 0.2  # documents in a bin; and of those in a typical one
_INTERVAL = ["share", "low", "high"]

_Gaps = dict[tuple[str, ...], list[float]]  # difference, low and high, by a pair of groups


def compare(shares: Shares, column: Column) -> dict[str, Any]:
    """`shares` are indexed by row. A refusal becomes a note."""
    kind, rows = "time" if column.facet == "time" else "group", shares.means.index
    about = {"kind": kind, "facet": column.facet, "column": str(column.values.name)}
    refused: dict[str, Any] = about | {"bins": [], "themes": {}}
    given = {f"{kind}s": column.values.iloc[rows]}
    try:
        found = trends(shares, **given, period=column.period, date_order=column.date_order)
    except UserError as error:
        return refused | {"notes": [str(error)]}
    bins, notes = found.table.drop_duplicates(kind), found.notes
    if kind == "time" and column.middles is None:
        note = f"There are more than the {MOST_BINS} periods that the page can draw."
        return refused | {"notes": [f"{note} Give a longer period."]}
    if kind == "group" and len(bins) > MOST_GROUPS:
        notes = [*notes, f"Only the {MOST_GROUPS} largest of {len(bins):,} groups are shown."]
        bins = bins.nlargest(MOST_GROUPS, "documents").sort_index()
    if kind == "group":
        bins = bins.set_index(kind).loc[in_natural_order(pd.Index(bins[kind]))].reset_index()
    labels, thin = bins[kind].tolist(), are_thin(bins["documents"].to_numpy())
    table = found.table.set_index(["theme", kind])[_INTERVAL]
    ids, main = shares.means.columns.tolist(), heaviest(shares.means.to_numpy())
    intervals = table.reindex(pd.MultiIndex.from_product([ids, labels])).to_numpy(float)
    counts = np.zeros((len(ids) + 1, len(labels) + 1), int)  # the last of each is for none
    np.add.at(counts, (main, pd.Index(labels).get_indexer(column.bins.iloc[rows])), 1)
    gaps, themes = _gaps(found, labels), {}
    for m, own in enumerate(intervals.reshape(len(ids), len(labels), -1)):
        leaders = [labels[n] for n in np.argsort(-own[:, 0], kind="stable") if not thin[n]][:2]
        themes[ids[m]] = {
            "shares": rounded(own),
            "counts": counts[m, :-1].tolist(),
            "varies": bool(found.tests.at[ids[m], kind] < 0.05),
            "differences": _clearest(gaps[ids[m]]),
            "lead": gaps[ids[m]].get(tuple(leaders)),  # of the first group over the second
        }
    return about | {
        "bins": [label[:LONGEST_NAME] for label in labels],
        "period": found.period,
        "places": column.places(pd.Index(labels)),
        "documents": bins["documents"].tolist(),
        "thin": thin.tolist(),
        "themes": themes,
        "notes": notes,
    }


def are_thin(documents: np.ndarray) -> np.ndarray:
    """bool [bins] those with few documents, and far fewer than the median document's bin has."""
    typical = np.quantile(documents, 0.5, weights=documents, method="inverted_cdf")
    return documents < min(_ENOUGH, _THIN_PART * typical)


def rounded(values: ArrayLike) -> list[list[float | None]]:
    """[n, m] as JSON can hold them."""
    rows = np.asarray(values, float).round(5).tolist()
    return [[x if math.isfinite(x) else None for x in row] for row in rows]


def _gaps(found: Trends, groups: list[str]) -> dict[int, _Gaps]:
    """For each theme, both ways round."""
    table, gaps = found.differences, defaultdict[int, _Gaps](dict)
    table = table[table["group"].isin(groups)]
    pairs = table[["theme", "group", "other"]].to_numpy().tolist()
    sizes = table[["difference", "low", "high"]].to_numpy(float).round(5).tolist()
    for (theme, group, other), (gap, low, high) in zip(pairs, sizes, strict=True):
        gaps[theme] |= {(group, other): [gap, low, high], (other, group): [-gap, -high, -low]}
    return gaps


def _clearest(gaps: _Gaps) -> list[list[Any]]:
    """higher, lower, difference, low, high; where the interval leaves out 0. The surest first."""
    clear: list[list[Any]] = [[*pair, *sizes] for pair, sizes in gaps.items() if sizes[1] > 0]
    return sorted(clear, key=lambda row: -row[3])[:MOST_DIFFERENCES]
