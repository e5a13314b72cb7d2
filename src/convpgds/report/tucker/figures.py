"""The report's figures. A factor is a table of labels by components, as `factors()` gives it."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from convpgds.report.page import PALETTE, drawing

MOST_PANELS, MOST_LINKS, MOST_NAMED = 12, 60, 40
_MARKERS = "os^Dv"


def short(label: Any, length: int = 36) -> str:
    """The end of a long label, which is the telling part of a lineage."""
    text = " ".join(str(label).split())
    if len(text) <= length:
        return text
    return "…" + re.split(r"[|;](?=.)", text[1 - length :])[-1]


def time_courses(
    mean: pd.DataFrame, lower: pd.DataFrame, upper: pd.DataFrame, shares: pd.Series
) -> Figure:
    """A panel for each of the heaviest components. Numbers and ISO dates are put in order."""
    times = pd.Series(mean.index.astype(str))
    numbers = pd.to_numeric(times, errors="coerce")
    dates = pd.to_datetime(times, errors="coerce", format="ISO8601", utc=True)
    key = next((k for k in (numbers, dates) if k.notna().all()), times.index.to_series())
    order = key.argsort().to_numpy()
    x = (numbers.to_numpy()[order] if key is numbers else np.arange(len(order))).astype(float)
    ticks = slice(None, None, math.ceil(len(x) / 8))
    shown = shares.index[:MOST_PANELS]
    across = min(len(shown), 3)
    down = math.ceil(len(shown) / across)
    with drawing(11, 0.4 + 2.2 * down) as figure:
        for place, component in enumerate(shown):
            axes = figure.add_subplot(down, across, place + 1)
            middle, low, high = (f[component].to_numpy()[order] for f in (mean, lower, upper))
            axes.fill_between(x, low, high, alpha=0.25, linewidth=0)
            axes.plot(x, middle, marker="o" if len(x) <= MOST_NAMED else None, markersize=3)
            axes.set_title(f"Component {component}: {shares[component]:.0%} of counts")
            axes.set_xticks(x[ticks], [short(t, 12) for t in times.to_numpy()[order][ticks]])
            axes.tick_params("x", labelrotation=0 if key is numbers else 40)
            axes.set(xlabel=short(mean.index.name), ylim=(0, None))
    return figure


def subjects(mixtures: pd.DataFrame, groups: Sequence[str], title: str) -> Figure:
    """Each subject's `mixtures` [subjects, components] in a plane, and component by component."""
    centred = mixtures.to_numpy() - mixtures.to_numpy().mean(axis=0)
    left, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    plane = np.pad(left * lengths, ((0, 0), (0, 2)))[:, :2]
    shown = mixtures.iloc[:, :MOST_PANELS]
    names = pd.Series(groups).value_counts(sort=False).nlargest(len(PALETTE) - 1).index
    kinds = np.array([group if group in names else "(other)" for group in groups])
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, shown.shape)
    with drawing(11, 4.2) as figure:
        flat, strips = figure.subplots(1, 2)
        order, marks = list(dict.fromkeys(kinds)), []
        for i, kind in enumerate(order):
            style = {"color": PALETTE[i], "marker": _MARKERS[i % len(_MARKERS)], "alpha": 0.8}
            rows = kinds == kind
            marks.append(flat.scatter(*plane[rows].T, s=42, **style))
            x = np.arange(shown.shape[1]) + (i - (len(order) - 1) / 2 + jitter) * 0.6 / len(order)
            strips.scatter(x[rows], shown[rows], s=20, **style)
        figure.legend(marks, map(short, order), title=short(title), loc="outside right upper")
        flat.set(xlabel="First principal direction", ylabel="Second principal direction")
        strips.set_xticks(range(shown.shape[1]), shown.columns)
        strips.set(xlabel="Component", ylabel=f"Share of a {short(mixtures.index.name)}'s counts")
    return figure


def interactions(core: pd.DataFrame, shares: dict[str, pd.Series]) -> Figure:
    """Each heavy entry as a ribbon through its component in every mode."""
    core, modes = core[:MOST_LINKS], list(shares)
    heights = {}
    for mode in modes:
        shown = [each for each in shares[mode].index if each in set(core[mode])]
        heights[mode] = {each: 1 - (i + 0.5) / len(shown) for i, each in enumerate(shown)}
    colouring = min(reversed(modes), key=lambda mode: len(heights[mode]))
    colours = {each: PALETTE[i % len(PALETTE)] for i, each in enumerate(heights[colouring])}
    x = np.linspace(0, len(modes) - 1, 30 * len(modes))
    eased = np.floor(x) + (1 - np.cos(np.pi * (x % 1))) / 2
    with drawing(11, max(3, 0.3 * max(map(len, heights.values())))) as figure:
        axes = figure.subplots()
        for _, entry in core.iterrows():
            stops = [heights[mode][entry[mode]] for mode in modes]
            width = 0.4 + 14 * entry["mean"] / core["mean"].max()
            y = np.interp(eased, range(len(modes)), stops)
            axes.plot(x, y, linewidth=width, color=colours[entry[colouring]], alpha=0.5)
        box = {"boxstyle": "round,pad=0.35", "facecolor": "white", "edgecolor": "#5d6878"}
        for place, mode in enumerate(modes):
            for component, height in heights[mode].items():
                axes.text(place, height, str(component), ha="center", va="center", bbox=box)
        axes.set_xticks(range(len(modes)), map(short, modes), fontsize=11)
        axes.set(yticks=[], ylim=(0, 1))
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)
    return figure


def traces(trace: pd.DataFrame, warmup: int) -> Figure:
    with drawing(11, 2.6) as figure:
        active, fit = figure.subplots(1, 2)
        for _, chain in trace.groupby("chain"):
            active.plot(chain["sweep"], chain["active"], linewidth=0.8)
            fit.plot(chain["sweep"][warmup:], chain["log_likelihood"][warmup:], linewidth=0.8)
        active.axvspan(0, warmup, color="#eef0f3", zorder=0)
        active.set(title="Entries that hold counts (warm-up shaded)", xlabel="Sweep")
        fit.set(title="Training log-likelihood after warm-up", xlabel="Sweep")
    return figure
