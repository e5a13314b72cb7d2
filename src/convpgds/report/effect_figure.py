"""Effects as one figure: a forest plot for each term, and curves for a smooth one."""

import math
from collections.abc import Mapping
from textwrap import fill

import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure, SubFigure

from convpgds.analysis.effects import LEVEL, Effects
from convpgds.report.drawing import PALETTE, clip, drawing, printable

MOST_THEMES, MOST_TERMS, MOST_PANELS, MOST_SMOOTH, ACROSS = 40, 9, 16, 3, 3

_GREY = "#8a93a0"


def effect_figure(found: Effects, names: Mapping[int, str]) -> Figure:
    """Where there are too many themes or terms, it shows those with the clearest effects."""
    labels = {theme: f"{clip(name, 32)} [{theme}]" for theme, name in names.items()}
    smooth = list(found.curves["term"].unique())
    is_smooth = found.table["term"].map(lambda term: any(_has(term, each) for each in smooth))
    plain, smooth = found.table[~is_smooth], smooth[:MOST_SMOOTH]
    terms, themes = _clearest(plain, "term", MOST_TERMS), _clearest(plain, "theme", MOST_THEMES)
    panels = min(len(names), MOST_PANELS)
    heights = [0.6 + 1.7 * math.ceil(panels / 4)] * len(smooth)
    heights += [0.5 + (0.9 + 0.2 * len(themes)) * math.ceil(len(terms) / ACROSS)] * bool(terms)
    width = max(2.6 + 3 * min(len(terms), ACROSS), 2.8 * min(panels, 4) * bool(smooth), 7.5)
    with drawing(width, sum(heights)) as figure:
        parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        for part, term in zip(parts, smooth, strict=False):
            own = found.table[found.table["term"].map(lambda t, term=term: _has(t, term))]
            shown = _clearest(own, "theme", MOST_PANELS) or list(names)[:MOST_PANELS]
            _curves(part, found.curves[found.curves["term"] == term], shown, labels)
        if terms:
            _forest(parts[-1], plain, terms, themes, labels)
    return figure


def _has(term: str, smooth: str) -> bool:
    return f":{smooth}:" in f":{term}:"


def _clearest(table: pd.DataFrame, column: str, most: int) -> list:
    """In the table's order."""
    least = table["p_alone"].fillna(1).groupby(table[column], sort=False).min()
    return list(least.index[least.rank(method="first") <= most])


def _part_of(shown: int, total: int, noun: str) -> str:
    return f"; {shown} of {total} {noun}" * (shown < total)


def _forest(
    part: SubFigure, table: pd.DataFrame, terms: list[str], themes: list[int], labels: Mapping
) -> None:
    title = "Effects on the share of the average document, with 95% intervals; a finding is filled"
    title += _part_of(len(themes), len(labels), "themes")
    part.suptitle(title + _part_of(len(terms), table["term"].nunique(), "terms"))
    rows = table.set_index(["term", "theme"])
    themes = list(rows.loc[terms[0]].loc[themes, "estimate"].sort_values().index)
    across = min(len(terms), ACROSS)
    for place, term in enumerate(terms):
        axes = part.add_subplot(math.ceil(len(terms) / across), across, place + 1)
        own, y = rows.loc[term].loc[themes], range(len(themes))
        estimate, low, high = (100 * own["step"] * own[end] for end in ("estimate", "low", "high"))
        colours = [PALETTE[0] if p < LEVEL else _GREY for p in own["p"]]
        fills = [PALETTE[0] if p < LEVEL else "white" for p in own["p"]]
        axes.axvline(0, color=_GREY, linewidth=0.8)
        axes.hlines(y, low, high, colors=colours, linewidth=1.5)
        axes.scatter(estimate, y, 22, fills, edgecolors=colours, zorder=3)
        axes.set_yticks(y, [labels[theme] * (place % across == 0) for theme in themes])
        axes.set(title=clip(term, 40), ylim=(-0.6, len(themes) - 0.4))
        cause, stepped = own[["cause", "stepped"]].iloc[0]
        words = f"in the effect of {cause}, {stepped}" if cause else stepped
        axes.set_xlabel(fill(printable(f"Points more {words}"), 46, max_lines=4), fontsize=8)


def _curves(part: SubFigure, curves: pd.DataFrame, themes: list[int], labels: Mapping) -> None:
    title = f"Share of the average document along {clip(curves['term'].iloc[0], 40)}"
    part.suptitle(f"{title}, with 95% intervals{_part_of(len(themes), len(labels), 'themes')}")
    across = min(len(themes), 4)
    for place, theme in enumerate(themes):
        axes = part.add_subplot(math.ceil(len(themes) / across), across, place + 1)
        groups = curves[curves["theme"] == theme].groupby("group", sort=False)
        for (_, own), colour in zip(groups, PALETTE, strict=False):
            x = pd.Series(list(own["x"]))  # a column of both dates and numbers holds objects
            axes.plot(x, own["share"], color=colour, linewidth=1.4)
            axes.fill_between(x, own["low"], own["high"], color=colour, alpha=0.18, linewidth=0)
        if x.dtype.kind == "M":
            axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        axes.set(title=labels[theme], ylim=(0, None))
    if len(groups) > 1:
        names = [clip(group, 40) for group, _ in groups]
        part.legend(axes.lines, names, loc="outside lower center", ncols=across)
