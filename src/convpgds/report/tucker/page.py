"""The HTML report of a fit: time, subjects, the core's interactions, and how far to trust them."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from convpgds.report.page import embed_figure, write_page
from convpgds.report.tucker import figures
from convpgds.tucker.posterior import Interval
from convpgds.tucker.results import Results

_MOST_ENTRIES, _MOST_COMPONENTS, _TOP_LABELS, _MOST_VECTOR_POINTS = 25, 24, 5, 500


def write_report(path: Path, results: Results) -> None:
    tensor, settings, metrics = results.tensor, results.settings, results.metrics
    factors, core = results.factors["mean"], results.core
    total = core["mean"].sum()
    # For each mode, the share of all counts that goes through each component, heaviest first.
    shares = {
        m: core.groupby(m)["mean"].sum().sort_values(ascending=False) / total for m in factors
    }

    images = {
        "core": embed_figure(figures.interactions(core, shares)),
        "traces": embed_figure(figures.traces(results.trace, settings["warmup"])),
    }
    if time := tensor.time:
        mean, lower, upper = (results.factors[each][time] for each in Interval._fields)
        images["time"] = embed_figure(figures.time_courses(mean, lower, upper, shares[time]))
    if tensor.group:
        column, mode, groups = tensor.group
        parts = (factors[mode] * shares[mode])[shares[mode].index]
        mixtures = parts.div(parts.sum(axis=1), axis=0).fillna(0)
        kind = "svg" if len(groups) <= _MOST_VECTOR_POINTS else "png"
        images["subjects"] = embed_figure(figures.subjects(mixtures, groups, column), kind)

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
    values = {
        "entries": entries,
        "components": components,
        "in_use": shares,
        "short": figures.short,
    }
    values |= {"tensor": tensor, "settings": settings, "metrics": metrics, "images": images}
    write_page(path, "tucker.html", size=math.prod(map(float, settings["core"])), **values)


def _component(factor: pd.DataFrame, component: int, labels: int) -> dict[str, Any]:
    return {"id": component, "top": list(factor[component].nlargest(labels).items())}
