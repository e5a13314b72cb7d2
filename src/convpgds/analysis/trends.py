"""Each theme's share of the average document by time and by group, with 95% intervals."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from convpgds.analysis.columns import as_text, left_out
from convpgds.analysis.dates import CLOCK, ORDERS, read_times
from convpgds.analysis.groups import check_groups
from convpgds.analysis.intervals import (
    Interval,
    Sums,
    ceilings,
    difference,
    mean_interval,
)
from convpgds.analysis.periods import Period, choose_period, named_period
from convpgds.analysis.rank_test import rank_test
from convpgds.errors import UserError, check_choice

MAX_ROWS = 1_000_000  # themes times bins that hold a document
MOST_PAIRED_GROUPS = 10
THE_REST = "(the rest)"
COLUMNS = ["theme", "time", "group", "share", "low", "high", "documents"]


class Shares(NamedTuple):
    """Each document's posterior. A row of NaN is a document with no word to go by."""

    means: pd.DataFrame  # [n, theme ids]
    variances: pd.DataFrame
    densities: pd.Series  # the share of its tokens that are not the background's


class Trends(NamedTuple):
    table: pd.DataFrame  # theme, time, group, share, low, high, documents, start, end
    differences: pd.DataFrame  # theme, time, group, other, difference, low, high
    period: str | None  # of a bin of time
    notes: list[str]  # such as of rows that were left out
    tests: pd.DataFrame  # [theme; time, group] the p-value of no difference, times the themes

    def only(self, ids: list[int]) -> "Trends":
        """The rows of these themes. Their shares are still of all themes."""
        table, gaps = (each[each["theme"].isin(ids)] for each in (self.table, self.differences))
        return self._replace(table=table, differences=gaps)


def trends(
    shares: Shares,
    *,
    times: Any = None,
    groups: Any = None,
    period: str | int = "auto",
    date_order: str | None = None,
) -> Trends:
    """`times` and `groups` hold a value for each document. With neither, there is one bin.

    Groups are compared in pairs, within each bin of time; or, if many, each with the rest.
    """
    usable = shares.means.notna().all(axis=1).to_numpy()
    notes = left_out("no theme", ~usable)
    notes += [] if groups is None else check_groups(groups, len(usable))
    bins, period_name, more = place_in_bins(len(usable), times, groups, period, date_order)
    rows = np.flatnonzero(usable & bins["placed"].to_numpy())
    if not len(rows):
        raise UserError(" ".join(["No document is left to count.", *notes, *more]))

    by_cell = bins.iloc[rows].groupby(["start", "group"], dropna=False)
    cells, themes = by_cell[["time", "end"]].first().reset_index(), shares.means.columns
    if len(cells) * len(themes) > MAX_ROWS:
        raise UserError(
            f"{len(cells):,} bins for each of {len(themes)} themes is over the limit of "
            f"{MAX_ROWS:,} rows. Give a longer period, or a column with fewer groups."
        )
    means, variances, densities = (part.to_numpy(float)[rows] for part in shares)
    sums = Sums.of(means, variances, densities, by_cell.ngroup().to_numpy())
    ceiling = ceilings(means)
    cells["documents"] = sums.documents[:, 0].astype(int)
    table = _for_each_theme(cells, themes, "share", mean_interval(sums, ceiling))
    when, who = (pd.factorize(bins[by].iloc[rows])[0] for by in ("time", "group"))
    tests = {"time": rank_test(means, when, who), "group": rank_test(means, who, when)}
    return Trends(
        table[[*COLUMNS, "start", "end"]],
        _differences(cells, themes, sums, ceiling),
        period_name,
        notes + more,
        pd.DataFrame(tests, themes.rename("theme")),
    )


def check_options(period: str | int, date_order: str | None) -> None:
    named_period(period)
    check_choice("date_order", date_order or ORDERS[0], ORDERS)


def place_in_bins(
    n: int, times: Any, groups: Any, period: str | int, date_order: str | None
) -> tuple[pd.DataFrame, str | None, list[str]]:
    """[n] time, start, end, group and whether it is `placed`; the period's name; and notes."""
    check_options(period, date_order)
    chosen, notes, name = named_period(period), list[str](), None
    never = np.full(n, "NaT", "datetime64[s]")
    bins = pd.DataFrame({"time": "", "start": never, "end": never, "group": "", "placed": True})
    if times is not None:
        starts, precisions, notes = read_times(as_text("time", times, n), date_order)
        dated = ~np.isnat(starts)
        bins["placed"] = dated
        if dated.any():
            chosen = chosen or choose_period(starts[dated], precisions[dated])
            if (precisions[0] == CLOCK) != (chosen.precision == CLOCK):
                raise UserError(
                    "Minutes, such as period=5min, are the period of times in a recording, such as "
                    "00:12:30, and of no dates. Change period, or leave it out."
                )
            rough, name = precisions > chosen.precision, chosen.name
            notes += left_out(f"a date too rough for period={name}", rough)
            bins["placed"] = placed = dated & ~rough
            distinct, places = np.unique(chosen.starts(starts[placed]), return_inverse=True)
            if len(distinct) == 1 and placed.sum() > 1:
                notes += _on_one_bin(starts[placed], chosen, groups is not None)
            bins.loc[placed, "time"] = np.array([*map(chosen.label, distinct)], object)[places]
            for column, edges in (("start", distinct), ("end", distinct + chosen.length)):
                bins.loc[placed, column] = edges.astype("datetime64[s]")[places]
    if groups is not None:
        bins["group"] = as_text("group", groups, n).fillna("").str.strip().astype(str)
        notes += left_out("no group", blank := bins["group"].eq("").to_numpy())
        bins["placed"] &= ~blank
    return bins, name, notes


def _on_one_bin(starts: np.ndarray, period: Period, grouped: bool) -> list[str]:
    """Dates that are all the same are refused, unless there are groups to compare."""
    label = period.label(period.starts(starts[:1])[0])
    fact = f"Every date falls in {label}, so nothing can differ by time."
    if starts.min() < starts.max():
        return [f"{fact} Give a shorter period."]
    if grouped:
        return [fact]
    raise UserError(
        f"data.time holds one instant only. {fact} Check the column, or give data.time=null."
    )


def _for_each_theme(
    bins: pd.DataFrame, themes: pd.Index, name: str, interval: Interval
) -> pd.DataFrame:
    """theme, the columns of `bins`, `name`, low and high, from an `interval` [bins, M]."""
    table = pd.DataFrame({"theme": themes}).merge(bins, how="cross")
    values = (part.T.ravel() for part in interval)
    return table.assign(**dict(zip((name, "low", "high"), values, strict=True)))


def _differences(
    cells: pd.DataFrame, themes: pd.Index, sums: Sums, ceiling: np.ndarray
) -> pd.DataFrame:
    cells = cells[["time", "group"]].assign(cell=range(len(cells)))
    if cells["group"].nunique() <= MOST_PAIRED_GROUPS:
        others = cells.rename(columns={"group": "other", "cell": "other_cell"})
        pairs = cells.merge(others, on="time")
        pairs = pairs[pairs["cell"] < pairs["other_cell"]]
        own, other = (sums.at(pairs[side].to_numpy()) for side in ("cell", "other_cell"))
    else:
        pairs = cells[cells["time"].duplicated(keep=False)].assign(other=THE_REST)
        own, times = sums.at(pairs["cell"].to_numpy()), pairs["time"].to_numpy()
        totals = (pd.DataFrame(part).groupby(times).transform("sum").to_numpy() for part in own)
        other = Sums(*(total - part for total, part in zip(totals, own, strict=True)))
    gaps = difference(own, other, ceiling)
    return _for_each_theme(pairs[["time", "group", "other"]], themes, "difference", gaps)
