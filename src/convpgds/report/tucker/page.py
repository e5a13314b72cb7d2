"""The page of a tensor fit: which groups differ, what the fit found, and how far to trust it."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from convpgds.errors import printable
from convpgds.report.page import write_page
from convpgds.report.tucker import charts, verdicts, wording
from convpgds.tucker import comparison, reliability
from convpgds.tucker.results import Results
from convpgds.tucker.trust import checks

_MOST_ENTRIES, _MOST_COMPONENTS, _TOP_LABELS, _MOST_CURVES, _MOST_POINTS = 25, 24, 5, 12, 2000
_MOST_SAVED = 1000  # labels of one pattern
_STYLES = 7  # the last stands for all groups too small to have their own


def write_report(path: Path, results: Results) -> None:
    answers, styles = wording.answers(results), _styles(results)
    patterns = {mode: _patterns(results, mode) for mode in results.tensor.labels}
    write_page(
        path,
        "tucker/page.html",
        **vars(results),
        answers=answers,
        verdicts=verdicts.verdicts(results),
        repetition=verdicts.repetition(results.components),
        checks=checks(results.metrics),
        taxon=comparison.taxon_mode(results.tensor),
        rules=comparison,
        reliability=reliability,
        styles=styles,
        curves=_curves(results, answers, styles),
        times=_times(results, patterns),
        subjects=_subjects(results, styles),
        entries=_entries(results),
        patterns=patterns,
        most_saved=_MOST_SAVED,
        traces=_traces(results),
        words=wording,
        printable=printable,
        saved=_saved,
        frame=charts,
    )


def _saved(table: pd.DataFrame) -> str:
    """A header and rows in JSON, which the page's CSV button saves."""
    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    cells = [[_cell(value) for value in row] for row in [list(table.columns), *rows]]
    return json.dumps(cells, ensure_ascii=False, separators=(",", ":"))


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.8g}")
    return printable(value) if isinstance(value, str) else value


def _patterns(results: Results, mode: str) -> list[dict[str, Any]]:
    """The mode's rows of the components, each with its heaviest labels."""
    patterns = results.components.query("mode == @mode")[:_MOST_COMPONENTS].to_dict("records")
    for pattern in patterns:
        loadings = _loadings(results, mode, pattern["component"]).nlargest(_MOST_SAVED, "mean")
        pattern["loadings"] = loadings.rename_axis("label").reset_index()
        pattern["top"] = pattern["loadings"][:_TOP_LABELS]
    return patterns


def _loadings(results: Results, mode: str, component: int) -> pd.DataFrame:
    return pd.DataFrame({name: each[mode][component] for name, each in results.factors.items()})


def _entries(results: Results) -> list[dict[str, Any]]:
    factors, total = results.factors["mean"], results.core["mean"].sum()
    return [
        {
            "share": entry["mean"] / total,
            "probability": entry["probability"],
            "parts": [(entry[m], factors[m][entry[m]].nlargest(2).index) for m in factors],
        }
        for entry in results.core[:_MOST_ENTRIES].to_dict("records")
    ]


def _styles(results: Results) -> dict[str, int]:
    """Every group that was compared has a style, and so do the largest of the rest."""
    sizes = Counter(results.tensor.group[2] if results.tensor.group else ())
    compared = set(results.comparison.trajectories["group"]) if results.comparison else set()
    names = sorted(sizes, key=lambda name: (name not in compared, -sizes[name]))[: _STYLES - 1]
    return {name: style for style, name in enumerate(sorted(names))}


def _curves(
    results: Results, answers: list[wording.Answer], styles: dict[str, int]
) -> list[charts.Chart]:
    """Each group over time, for the surest taxa. Each side of each pair takes its turn."""
    time = results.tensor.time
    if time is None or results.comparison is None:
        return []
    sides = [side for answer in answers for _, side in answer.findings.groupby("higher_in")]
    ranked = [each for side in sides for each in enumerate(side["label"].drop_duplicates())]
    labels = list(dict.fromkeys(label for _, label in sorted(ranked, key=lambda each: each[0])))
    table, places = results.comparison.trajectories, results.tensor.ordered_times()
    return [
        charts.courses(time, places, table[table["label"] == label], styles)
        for label in labels[: max(_MOST_CURVES, len(sides))]
    ]


def _times(results: Results, patterns: dict[str, list[Any]]) -> list[tuple[Any, charts.Chart]]:
    if (time := results.tensor.time) is None:
        return []
    drawn, places = [], results.tensor.ordered_times()
    for pattern in patterns[time][:_MOST_CURVES]:
        curve = _loadings(results, time, pattern["component"]).loc[places.index]
        title = f"Pattern {pattern['component']} of {wording.short(time)}"
        drawn.append((pattern, charts.loading(title, time, places, curve, _STYLES - 1)))
    return drawn


def _subjects(results: Results, styles: dict[str, int]) -> dict[str, Any] | None:
    if results.mixtures is None or results.tensor.group is None:
        return None
    mixtures, (column, mode, groups) = results.mixtures, results.tensor.group
    every = slice(None, None, -(-len(groups) // _MOST_POINTS))
    title = f"Each {wording.short(mode, 18)}, by {wording.short(column, 18)}"
    chart = charts.plane(title, mixtures.iloc[every], groups[every], styles, _STYLES - 1)
    patterns = results.components.query("mode == @mode").set_index("component")
    means = mixtures[patterns.index].groupby(pd.Index(groups, name="group")).mean()
    values = means.rename(columns="pattern_{}".format).reset_index()
    shown = means.loc[list(styles)].iloc[:, :6]
    return {"chart": chart, "means": shown, "repeats": patterns["repeats"], "values": values}


def _traces(results: Results) -> list[charts.Chart]:
    trace = results.trace[results.trace["chain"] < _STYLES].pivot(index="sweep", columns="chain")
    trace = trace.dropna()
    fits = trace["log_likelihood"].iloc[results.settings.warmup :] / results.tensor.observed_cells
    return [
        charts.traces("How well each run fits, after warm-up", "Log-likelihood a cell", fits),
        charts.traces("Combinations in use, warm-up included", "Combinations", trace["active"]),
    ]
