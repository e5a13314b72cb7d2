"""The page of a tensor fit: which groups differ, what the fit found, and how far to trust it."""

from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from convpgds.errors import printable
from convpgds.report.page import write_page
from convpgds.report.tucker import charts, wording
from convpgds.tucker import comparison
from convpgds.tucker.results import Results

_MOST_ENTRIES, _MOST_COMPONENTS, _TOP_LABELS, _MOST_CURVES, _MOST_POINTS = 25, 24, 5, 9, 2000
_STYLES = 7  # the last stands for all groups too small to have their own


def write_report(path: Path, results: Results) -> None:
    tensor, factors, core = results.tensor, results.factors["mean"], results.core
    total = core["mean"].sum()
    # For each mode, the share of all counts that goes through each component, heaviest first.
    shares = {
        m: core.groupby(m)["mean"].sum().sort_values(ascending=False) / total for m in factors
    }
    entries = [
        {
            "share": entry["mean"] / total,
            "probability": entry["probability"],
            "parts": [_component(factors[mode], entry[mode], 2) for mode in factors],
        }
        for entry in core[:_MOST_ENTRIES].to_dict("records")
    ]
    components = {
        mode: [
            _component(factor, each, _TOP_LABELS) | {"share": share}
            for each, share in shares[mode].iloc[:_MOST_COMPONENTS].items()
        ]
        for mode, factor in factors.items()
    }
    answers, styles = wording.answers(results), _styles(results)
    write_page(
        path,
        "tucker/page.html",
        **vars(results),
        answers=answers,
        taxon=comparison.taxon_mode(tensor),
        rules=comparison,
        styles=styles,
        other_style=_STYLES - 1,
        curves=_curves(results, answers, styles),
        times=_times(results, shares),
        subjects=_subjects(results, styles),
        entries=entries,
        components=components,
        in_use=shares,
        traces=_traces(results),
        words=wording,
        printable=printable,
        frame=charts,
    )


def _component(factor: pd.DataFrame, component: int, labels: int) -> dict[str, Any]:
    return {"id": component, "top": list(factor[component].nlargest(labels).items())}


def _styles(results: Results) -> dict[str, int]:
    """Every group that was compared has a style, and so do the largest of the rest."""
    sizes = Counter(results.tensor.group[2] if results.tensor.group else ())
    compared = set(results.comparison.trajectories["group"]) if results.comparison else set()
    names = sorted(sizes, key=lambda name: (name not in compared, -sizes[name]))[: _STYLES - 1]
    return {name: style for style, name in enumerate(sorted(names))}


def _curves(
    results: Results, answers: list[wording.Answer], styles: dict[str, int]
) -> dict[Any, charts.Chart]:
    """Each group over time, for the taxa that differ most surely. The pairs take turns."""
    time = results.tensor.time
    if time is None or results.comparison is None:
        return {}
    ranked = [each for answer in answers for each in enumerate(answer.findings["label"])]
    labels = dict.fromkeys(label for _, label in sorted(ranked, key=lambda each: each[0]))
    table, curves = results.comparison.trajectories, {}
    for label in list(labels)[:_MOST_CURVES]:
        groups = table[table["label"] == label].set_index("time").groupby("group")
        by_style = {styles[name]: rows for name, rows in groups}
        curves[label] = charts.over_time(time, results.tensor.ordered_times(), by_style, log=True)
    return curves


def _times(results: Results, shares: dict[str, pd.Series]) -> dict[int, charts.Chart]:
    if (time := results.tensor.time) is None:
        return {}
    drawn = {}
    for component in shares[time].index[:_MOST_CURVES]:
        curve = pd.DataFrame({name: f[time][component] for name, f in results.factors.items()})
        curves = {_STYLES - 1: curve.rename(columns={"mean": "share"})}
        drawn[component] = charts.over_time(time, results.tensor.ordered_times(), curves)
    return drawn


def _subjects(results: Results, styles: dict[str, int]) -> dict[str, Any] | None:
    if results.mixtures is None or results.tensor.group is None:
        return None
    mixtures, groups = results.mixtures, pd.Series(results.tensor.group[2])
    every = slice(None, None, -(-len(groups) // _MOST_POINTS))
    pairs = list(zip(mixtures.index, groups, strict=True))[every]
    tips = [f"{wording.short(label)}: {wording.short(group)}" for label, group in pairs]
    chart = charts.plane(mixtures.iloc[every], [styles.get(g, _STYLES - 1) for _, g in pairs], tips)
    heaviest = sorted(mixtures.sum().nlargest(6).index)
    means = mixtures[heaviest].groupby(groups.to_numpy()).mean().loc[list(styles)]
    return {"chart": chart, "means": means, "has_others": groups.nunique() > len(styles)}


def _traces(results: Results) -> dict[str, charts.Chart]:
    trace = results.trace[results.trace["chain"] < _STYLES].pivot(index="sweep", columns="chain")
    trace = trace.dropna()
    fits = trace["log_likelihood"].iloc[results.settings.warmup :] / results.tensor.observed_cells
    return {
        "Log-likelihood a cell, after warm-up": charts.traces(fits),
        "Combinations in use, warm-up included": charts.traces(trace["active"]),
    }
