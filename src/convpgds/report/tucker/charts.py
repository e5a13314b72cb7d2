"""Small charts as coordinates. The page draws them inline, so they follow its colours and width.

Each holds its own title, axes and key, so that it can be saved alone, and the values that it shows.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from convpgds.report.tucker.wording import figure, percent, short

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 340, 76, 328, 32, 178  # the view's width, and the plot's edges
MOST_MARKED, NOT_SEEN = 40, "not seen"
_LETTER, _LINE, _STRIP = 6.2, 16, 30  # a letter's width, a line's height, that of "not seen"

Ticks = list[tuple[float, str]]
Scale = Callable[[Any], Any]


class Mark(NamedTuple):
    x: float
    y: float
    tip: str
    is_hollow: bool = False


class Series(NamedTuple):
    style: int  # picks a colour, a dash and a marker together
    name: str = ""  # for the key
    lines: Sequence[str] = ()  # points of polylines
    bands: Sequence[str] = ()  # points of polygons
    marks: Sequence[Mark] = ()
    cuts: Sequence[tuple[float, float, int]] = ()  # where a band goes on, and 1 if downwards


class Chart(NamedTuple):
    title: str
    series: list[Series]
    x_ticks: Ticks
    y_ticks: Ticks
    x_title: str
    y_title: str
    values: pd.DataFrame
    notes: Sequence[str] = ()  # under the key

    def legend(self) -> tuple[list[tuple[float, float, Series | None, str]], float]:
        """Where each named series and each note goes, and the height of the view."""
        placed: list[tuple[float, float, Series | None, str]] = []
        x, y = math.inf, BOTTOM + 36
        for series in (each for each in self.series if each.name):
            width = 44 + _LETTER * sum(1 + (letter > "\u2e80") for letter in series.name)
            x, y = (x, y) if x + width <= WIDTH else (4, y + _LINE)
            placed.append((x, y, series, series.name))
            x += width
        placed += [(4, y + _LINE * n, None, note) for n, note in enumerate(self.notes, 1)]
        return placed, y + _LINE * len(self.notes) + 6


def loading(title: str, time: str, places: pd.Series, curve: pd.DataFrame, style: int) -> Chart:
    """A component of time. `curve` has each time's `mean`, `lower` and `upper`, like `places`."""
    levels = MaxNLocator(4).tick_values(0, curve.max(axis=None))
    x, to_y = _across(places), _scale(0, levels[-1], BOTTOM, TOP)
    y, tips = to_y(curve["mean"]), [f"{short(t)}: {percent(v)}" for t, v in curve["mean"].items()]
    marks = [*map(Mark, x, y, tips)] if len(x) <= MOST_MARKED else []
    band = _band(x, to_y(curve["lower"]), to_y(curve["upper"]))
    ticks = _spaced(x, places.index), [(to_y(level), percent(level)) for level in levels]
    values = curve.rename_axis(time).reset_index(allow_duplicates=True)
    series = [Series(style, "", [_points(x, y)], [band], marks)]
    notes = ["Band: 90% credible interval."]
    return Chart(title, series, *ticks, short(time), "Share of the pattern", values, notes)


def courses(time: str, places: pd.Series, rows: pd.DataFrame, styles: dict[str, int]) -> Chart:
    """One taxon's `rows` of the trajectories, on a log scale.

    Where no subject of a group had the taxon, nothing was measured: that goes in a strip below.
    """
    seen = rows[rows["detected"] > 0]
    has_strip = len(seen) < len(rows)
    shares, ends = np.log10(seen["share"]), np.log10(seen[["lower", "upper"]].clip(lower=1e-300))
    low = math.floor(max(np.fmin(ends["lower"].min(), shares.min()), shares.min() - 0.5))
    high = math.ceil(min(np.fmax(ends["upper"].max(), shares.max()), shares.max() + 0.5))
    low, floor = min(low, high - 1), BOTTOM - _STRIP * has_strip
    to_y, across = _scale(low, high, floor, TOP), pd.Series(_across(places), places.index)

    series = []
    for number, (group, course) in enumerate(rows.groupby("group")):
        course = course.assign(x=across.loc[course["time"]].to_numpy())
        in_strip = BOTTOM - 4 - 14 * (number + 0.5) / rows["group"].nunique()
        series.append(_course(Series(styles[group], short(group)), course, to_y, floor, in_strip))
    levels = range(high, low - 1, -math.ceil((high - low + 1) / 7))
    y_ticks = [(to_y(level), percent(10.0**level)) for level in levels]
    y_ticks += [(BOTTOM - 11, NOT_SEEN)] * has_strip
    notes = ["Band: 95% interval." + " Arrow: it runs off the chart." * any(s.cuts for s in series)]
    if any(mark.is_hollow and mark.y <= floor for each in series for mark in each.marks):
        notes.append("Hollow: most samples lack it, so this is an upper bound.")
    title, x_ticks = short(rows["label"].iloc[0], 44), _spaced(across.to_numpy(), places.index)
    values = rows.copy()
    values.loc[rows["detected"] == 0, ["share", "lower", "upper"]] = np.nan
    titles = short(time), "Share of a sample (log)"
    return Chart(title, series, x_ticks, y_ticks, *titles, values, notes)


def _course(series: Series, rows: pd.DataFrame, to_y: Scale, floor: float, strip: float) -> Series:
    lines, bands, cuts, is_seen = [], [], [], rows["detected"] > 0
    for _, run in rows[is_seen].groupby((~is_seen).cumsum()):
        x, logs = run["x"].to_numpy(), np.log10(run[["share", "lower", "upper"]].clip(lower=1e-300))
        y, lower, upper = (to_y(logs[end].fillna(logs["share"])) for end in logs)
        cuts += [(at, floor, 1) for at in x[lower > floor]]
        cuts += [(at, TOP, -1) for at in x[upper < TOP]]
        lines.append(_points(x, y))
        wide = [0, 0] if len(x) == 1 else slice(None)  # a lone time's band is a narrow bar
        x = x[wide] + ([-3, 3] if len(x) == 1 else 0)
        bands.append(_band(x, lower.clip(max=floor)[wide], upper.clip(min=TOP)[wide]))
    marks = []
    for row in rows.itertuples():
        is_hollow = 2 * row.detected < row.subjects
        share = percent(row.share) if row.detected else NOT_SEEN
        tip = f"{series.name}, {short(row.time)}: {share} (in {row.detected} of {row.subjects})"
        if is_hollow or len(rows) <= MOST_MARKED:
            y = to_y(math.log10(row.share)) if row.detected else round(strip, 1)
            marks.append(Mark(row.x, y, tip, is_hollow))
    return series._replace(lines=lines, bands=bands, marks=marks, cuts=cuts)


def plane(
    title: str, mixtures: pd.DataFrame, groups: Sequence[str], styles: dict[str, int], other: int
) -> Chart:
    """Each row of `mixtures` as a point along their first two principal directions."""
    centred = mixtures.to_numpy() - mixtures.to_numpy().mean(axis=0)
    left, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    # Two components span one direction, and rounding error is not a second.
    first, second = np.pad(left * lengths, ((0, 0), (0, 2)))[:, :2].T.round(9)
    values = pd.DataFrame({"label": mixtures.index, "group": groups, "x": first, "y": second})
    x = _scale(first.min(), first.max(), LEFT - 40, RIGHT - 6)(first)
    y = _scale(second.min(), second.max(), BOTTOM + 8, TOP + 6)(second)
    marks: dict[int, list[Mark]] = {}
    for label, group, across, down in zip(mixtures.index, groups, x, y, strict=True):
        mark = Mark(across, down, f"{short(label)}: {short(group)}")
        marks.setdefault(styles.get(group, other), []).append(mark)
    names = {style: short(name) for name, style in styles.items()} | {other: "others"}
    series = [Series(style, names[style], marks=marks[style]) for style in sorted(marks)]
    titles = "Main direction of difference", "Second direction"
    return Chart(title, series, [], [], *titles, values)


def traces(title: str, y_title: str, values: pd.DataFrame) -> Chart:
    """`values` has a row for each sweep and a column for each chain."""
    values = values.iloc[:: math.ceil(len(values) / 250)].rename(columns=lambda c: f"run {c + 1}")
    levels = MaxNLocator(4).tick_values(values.min(axis=None), values.max(axis=None))
    to_y, x = _scale(levels[0], levels[-1], BOTTOM, TOP), _across(values.index)
    series = [Series(i, run, [_points(x, to_y(values[run]))]) for i, run in enumerate(values)]
    first, last = values.index[[0, -1]]
    sweeps = pd.Index(
        [round(s) for s in MaxNLocator(5).tick_values(first, last) if first <= s <= last]
    )
    x_ticks = (
        _spaced(_scale(first, last, LEFT + 6, RIGHT - 6)(sweeps), sweeps) if len(sweeps) else []
    )
    ticks = x_ticks, [(to_y(level), figure(level, 6)) for level in levels]
    return Chart(title, series, *ticks, "sweep", y_title, values.reset_index())


def _across(places: pd.Series | pd.Index) -> np.ndarray:
    return _scale(places.min(), places.max(), LEFT + 6, RIGHT - 6)(places)


def _scale(low: float, high: float, start: float, end: float) -> Scale:
    def scaled(values: Any) -> Any:
        values = np.asarray(values, float)
        part = (values - low) / (high - low) if high > low else np.full_like(values, 0.5)
        return (start + part * (end - start)).round(1)

    return scaled


def _spaced(x: np.ndarray, labels: Sequence[Any]) -> Ticks:
    """As many of the labels as fit side by side, and inside the view."""
    texts, ticks = [short(label, 12) for label in labels], Ticks()
    width = _LETTER * max(map(len, texts))
    for place, text in zip(x, texts, strict=True):
        place = min(place, WIDTH - _LETTER * len(text) / 2)
        if not ticks or place - ticks[-1][0] > width + 10:
            ticks.append((place, text))
    return ticks


def _band(x: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> str:
    return f"{_points(x, lower)} {_points(x[::-1], upper[::-1])}"


def _points(x: np.ndarray, y: np.ndarray) -> str:
    return " ".join(f"{a},{b}" for a, b in zip(x, y, strict=True))
