"""Small charts as coordinates. The page draws them inline, so they follow its colours and width."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from convpgds.report.tucker.wording import figure, percent, short

LEFT, RIGHT, TOP, BOTTOM = 62, 306, 8, 150  # of the plot, in a view of 320 by 186
MOST_MARKED = 40

Ticks = list[tuple[float, str]]


class Series(NamedTuple):
    style: int  # picks a colour, a dash and a marker together
    line: str = ""  # points of a polyline
    band: str = ""  # points of a polygon
    marks: Sequence[tuple[float, float, str]] = ()  # with each one's tooltip


class Chart(NamedTuple):
    series: list[Series]
    x_ticks: Ticks
    y_ticks: Ticks
    x_title: str


def over_time(
    name: str, places: pd.Series, curves: dict[int, pd.DataFrame], log: bool = False
) -> Chart:
    """For each style, a table by time of `share`, `lower` and `upper`."""
    to_x = _scale(places.min(), places.max(), LEFT + 6, RIGHT - 6)
    shares = pd.concat(curves.values())
    if log:
        low, high = math.floor(np.log10(shares["share"].min())), np.log10(shares["share"].max())
        levels = np.arange(low, max(math.ceil(high), low + 1) + 1)
        top, levels = levels[-1], levels[:: math.ceil(len(levels) / 6)]
    else:
        levels = np.array(MaxNLocator(4).tick_values(0, shares["upper"].max()))
        top = levels[-1]
    scale = _scale(levels[0], top, BOTTOM, TOP)

    def to_y(values: pd.Series) -> np.ndarray:
        return scale(np.log10(values.clip(lower=1e-300)) if log else values).clip(TOP, BOTTOM)

    series = []
    for style, curve in curves.items():
        curve = curve.loc[[time for time in places.index if time in curve.index]]
        x, y = to_x(places.loc[curve.index]), to_y(curve["share"])
        lower, upper = (to_y(curve[end].fillna(curve["share"])) for end in ("lower", "upper"))
        tips = [f"{short(name)} {short(t)}: {percent(s)}" for t, s in curve["share"].items()]
        marks = list(zip(x, y, tips, strict=True)) if len(x) <= MOST_MARKED else []
        band = f"{_points(x, lower)} {_points(x[::-1], upper[::-1])}"
        series.append(Series(style, _points(x, y), band, marks))
    y_ticks = [(scale(each), percent(10.0**each if log else each)) for each in levels]
    return Chart(series, _spaced(to_x(places), places.index), y_ticks, short(name))


def plane(mixtures: pd.DataFrame, styles: Sequence[int], tips: Sequence[str]) -> Chart:
    """Each row of `mixtures` as a point along their first two principal directions."""
    centred = mixtures.to_numpy() - mixtures.to_numpy().mean(axis=0)
    left, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    x, y = np.pad(left * lengths, ((0, 0), (0, 2)))[:, :2].T
    y = y.round(9)  # two components span one direction, and rounding error is not a second
    x, y = _scale(x.min(), x.max(), 20, RIGHT - 6)(x), _scale(y.min(), y.max(), 170, TOP + 6)(y)
    marks: dict[int, list[tuple[float, float, str]]] = {}
    for style, across, down, tip in zip(styles, x, y, tips, strict=True):
        marks.setdefault(style, []).append((across, down, tip))
    return Chart([Series(style, marks=each) for style, each in marks.items()], [], [], "")


def traces(values: pd.DataFrame) -> Chart:
    """`values` has a row for each sweep and a column for each chain."""
    values = values.iloc[:: math.ceil(len(values) / 250)]
    levels = MaxNLocator(4).tick_values(values.min(axis=None), values.max(axis=None))
    to_x = _scale(values.index[0], values.index[-1], LEFT + 6, RIGHT - 6)
    to_y, x = _scale(levels[0], levels[-1], BOTTOM, TOP), to_x(values.index)
    series = [Series(i, _points(x, to_y(values[chain]))) for i, chain in enumerate(values)]
    y_ticks = [(to_y(level), figure(level, 6)) for level in levels]
    return Chart(series, _spaced(x, values.index), y_ticks, "sweep")


def _scale(low: float, high: float, start: float, end: float) -> Callable[[Any], Any]:
    def scaled(values: Any) -> Any:
        values = np.asarray(values, float)
        part = (values - low) / (high - low) if high > low else np.full_like(values, 0.5)
        return (start + part * (end - start)).round(1)

    return scaled


def _spaced(x: np.ndarray, labels: Sequence[Any]) -> Ticks:
    """As many of the labels as fit side by side, and inside the view."""
    texts, ticks = [short(label, 12) for label in labels], Ticks()
    width = 6.5 * max(map(len, texts))
    for place, text in zip(x, texts, strict=True):
        if (not ticks or place - ticks[-1][0] > width + 12) and place + width / 2 < 320:
            ticks.append((place, text))
    return ticks


def _points(x: np.ndarray, y: np.ndarray) -> str:
    return " ".join(f"{a},{b}" for a, b in zip(x, y, strict=True))
