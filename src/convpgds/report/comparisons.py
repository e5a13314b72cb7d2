"""Themes' shares by time and by group, as the page draws them."""

import math
from typing import Any

import pandas as pd

from convpgds.analysis.trends import Shares, Trends, trends
from convpgds.errors import UserError

MOST_BINS, MOST_GROUPS, MOST_DIFFERENCES = 400, 30, 10
_INTERVAL = ["share", "low", "high"]


def compare(shares: Shares, values: pd.Series, kind: str, **dating: Any) -> dict[str, Any]:
    """By `values`, which are each document's `time` or `group`. A refusal becomes a note."""
    about: dict[str, Any] = {
        "kind": kind,
        "column": str(values.name or kind),
        "bins": [],
        "themes": {},
    }
    try:
        found = trends(shares, **{f"{kind}s": values}, **dating)
    except UserError as error:
        return about | {"notes": [str(error)]}
    bins, notes = found.table.drop_duplicates(kind), found.notes
    if kind == "time":
        if len(bins) > MOST_BINS:
            note = f"{len(bins):,} periods are more than the {MOST_BINS} that the page can draw."
            return about | {"notes": [f"{note} Give a longer period."]}
        edges = bins[["start", "end"]].to_numpy("datetime64[s]").astype(float)
        about |= {"period": found.period, "places": edges.mean(1).tolist()}
    elif len(bins) > MOST_GROUPS:
        notes = [*notes, f"Only the {MOST_GROUPS} largest of {len(bins):,} groups are shown."]
        bins = bins.nlargest(MOST_GROUPS, "documents").sort_index()
    if kind == "group" and pd.to_numeric(bins[kind], errors="coerce").notna().all():
        bins = bins.sort_values(kind, key=pd.to_numeric)  # 10 stars come after 9
    table = bins[[kind]].merge(found.table)
    themes = {
        int(theme): {
            "shares": _rounded(own[_INTERVAL]),
            "varies": bool(found.tests.at[theme, kind] < 0.05),
            "differences": _clear_differences(found, theme, bins[kind]) if kind == "group" else [],
        }
        for theme, own in table.groupby("theme")
    }
    labels = [label[:200] for label in bins[kind]]
    return about | {
        "bins": labels,
        "documents": bins["documents"].tolist(),
        "themes": themes,
        "notes": notes,
    }


def _clear_differences(found: Trends, theme: Any, groups: pd.Series) -> list[list[Any]]:
    """higher, lower, difference, low, high; where the interval leaves out 0. The surest first."""
    table = found.differences
    table = table[(table["theme"] == theme) & table["group"].isin(groups)]
    below = table[table["high"] < 0]
    turned = below.assign(
        group=below["other"],
        other=below["group"],
        difference=-below["difference"],
        low=-below["high"],
        high=-below["low"],
    )
    clear = pd.concat([table[table["low"] > 0], turned]).nlargest(MOST_DIFFERENCES, "low")
    sizes = _rounded(clear[["difference", "low", "high"]])
    return [[a, b, *size] for a, b, size in zip(clear["group"], clear["other"], sizes, strict=True)]


def _rounded(table: pd.DataFrame) -> list[list[float | None]]:
    values = table.to_numpy(float).round(5)
    return [[x if math.isfinite(x) else None for x in row] for row in values.tolist()]
