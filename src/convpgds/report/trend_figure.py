"""A table of trends as one figure, with a panel for each theme."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, DateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from convpgds.report.drawing import PALETTE, clip, drawing

MOST_PANELS, MOST_GROUPS = 40, 6


def trend_figure(table: pd.DataFrame) -> Figure:
    """From the table of `trends`, with `theme_name`. It shows the largest themes and groups."""
    themes = (table["share"] * table["documents"]).groupby(table["theme"]).sum()
    groups = table.groupby("group")["documents"].sum()
    shown = sorted(groups.nlargest(MOST_GROUPS).index)
    ids, timed = themes.nlargest(MOST_PANELS).index, table["start"].notna().any()
    across = min(math.ceil(math.sqrt(len(ids))), 4)
    down = math.ceil(len(ids) / across)
    title = "Share of the average document, with 95% intervals"
    if len(ids) < len(themes) or len(shown) < len(groups):
        title += f" ({len(ids)} of {len(themes)} themes, {len(shown)} of {len(groups)} groups)"

    with drawing(max(2.9 * across, 6), 0.7 + 1.8 * down) as figure:
        figure.suptitle(title)
        for place, theme in enumerate(ids):
            axes, own = figure.add_subplot(down, across, place + 1), table[table["theme"] == theme]
            axes.set_title(f"{clip(own['theme_name'].iloc[0], 32)} [{theme}]")
            parts = [own[own["group"] == group] for group in shown]
            (_over_time if timed else _by_group)(axes, parts)
        if timed and len(shown) > 1:
            lines = [Line2D([], [], color=colour) for colour in PALETTE[: len(shown)]]
            figure.legend(lines, list(map(clip, shown)), loc="outside lower center", ncols=across)
    return figure


def _over_time(axes: Axes, groups: list[pd.DataFrame]) -> None:
    """A line breaks where a bin has no document, and a bin that stands alone is a bar."""
    for own, colour in zip(groups, PALETTE, strict=False):
        starts, ends = own["start"].to_numpy(), own["end"].to_numpy()
        middles, values = starts + (ends - starts) / 2, own[["share", "low", "high"]].to_numpy()
        for run in np.split(np.arange(len(own)), np.flatnonzero(starts[1:] != ends[:-1]) + 1):
            (share, low, high), times = values[run].T, middles[run]
            axes.plot(times, share, ".-", color=colour, linewidth=1.2, markersize=3)
            if len(run) > 1:
                axes.fill_between(times, low, high, color=colour, alpha=0.18, linewidth=0)
            else:
                axes.vlines(times, low, high, color=colour, alpha=0.3, linewidth=3)
    axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
    last = pd.concat(groups)["end"].max()
    recorded = pd.Timestamp(0) < last < pd.Timestamp("1970-01-02")  # times with no day
    axes.xaxis.set_major_formatter(
        DateFormatter("%H:%M:%S") if recorded else ConciseDateFormatter(locator)
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(bottom=0)


def _by_group(axes: Axes, groups: list[pd.DataFrame]) -> None:
    own, places = pd.concat(groups), range(len(groups))
    axes.hlines(places, own["low"], own["high"], color=PALETTE[0], alpha=0.4, linewidth=3)
    axes.plot(own["share"], places, "o", color=PALETTE[0], markersize=4)
    axes.set_yticks(places, [clip(group, 16) for group in own["group"]])
    axes.set(xlim=(0, None), ylim=(len(groups) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
