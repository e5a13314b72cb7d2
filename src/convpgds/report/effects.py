"""The effects of a formula's columns on the themes, as the page draws them."""

from typing import Any

import numpy as np
import pandas as pd

from convpgds.analysis.effects import Formula, effects, measure
from convpgds.analysis.effects.chains import note_on_chains
from convpgds.fitted.predictor import Predictor
from convpgds.report.census import LONGEST_NAME
from convpgds.report.comparisons import rounded
from convpgds.text import Corpus

MOST_TERMS, MOST_CURVES = 60, 12
NAME = "\ue000"  # stands for a theme's name, which the reader may change
_BOUNDS = ["estimate", "low", "high"]


def describe_effects(
    predictor: Predictor, corpus: Corpus, formula: str, table: pd.DataFrame, **design: Any
) -> dict[str, Any]:
    """On all the documents. `table` has a row for each, and `design` is as `effects` takes it."""
    chains = measure(predictor, corpus, np.arange(len(corpus)))
    found = effects(chains, Formula.parse(formula), table, **design)
    findings = found.findings({theme.id: NAME for theme in predictor.themes})["sentence"]
    rows = found.table.assign(finding=findings.reindex(found.table.index, fill_value=""))
    least = rows["p_alone"].fillna(1).groupby(rows["term"], sort=False).min()
    terms = least.index[least.rank(method="first") <= MOST_TERMS]
    curves = list(found.curves.groupby(["term", "group"], sort=False))
    notes = found.notes + note_on_chains(predictor)
    if len(least) > MOST_TERMS or len(curves) > MOST_CURVES:
        notes += [
            f"The page has room for the {MOST_TERMS} clearest terms and {MOST_CURVES} sets of "
            "curves. `convpgds effects` writes them all."
        ]
    smooth = set(found.curves["term"])
    return {
        "formula": formula,
        "summary": found.summary,
        "weighted": design.get("weights") is not None,
        "terms": [_term(rows[rows["term"] == term], smooth) for term in terms],
        "curves": [_curves(own) for _, own in curves[:MOST_CURVES]],
        "notes": notes,
    }


def _term(rows: pd.DataFrame, smooth: set[str]) -> dict[str, Any]:
    """A smooth term's rows are each theme's clearest change, so they share no axis."""
    term, cause, stepped, step = rows[["term", "cause", "stepped", "step"]].iloc[0]
    words = f"in the effect of {cause}, {stepped}" if cause else stepped
    is_smooth = any(f":{each}:" in f":{term}:" for each in smooth)
    numbers = rows[[*_BOUNDS, "p"]].astype(object).where(rows[[*_BOUNDS, "p"]].notna(), None)
    return {
        "name": term[:LONGEST_NAME],
        "axis": None if is_smooth else f"Points more {words}"[: 2 * LONGEST_NAME],
        "step": float(step),
        "rows": rows[["theme"]].join(numbers).join(rows[["meaning", "finding"]]).to_dict("records"),
    }


def _curves(points: pd.DataFrame) -> dict[str, Any]:
    """One group's, along one smooth term, in the form of `comparisons.compare`."""
    by_theme = {int(theme): own for theme, own in points.groupby("theme")}
    x = pd.Series(list(next(iter(by_theme.values()))["x"]))  # dates or numbers, held as objects
    dated = x.dtype.kind == "M"
    places = x.to_numpy("datetime64[s]" if dated else float).astype(float)
    hourly = dated and np.ptp(places) < 86_400 * len(places)
    names = x.dt.strftime("%Y-%m-%d" + " %H:%M" * bool(hourly)) if dated else x.map("{:.6g}".format)
    return {
        "period": points["term"].iloc[0][:LONGEST_NAME],
        "group": points["group"].iloc[0][:LONGEST_NAME],
        "bins": names.tolist(),
        "places": places.tolist(),
        "thin": [False] * len(x),
        "themes": {m: rounded(own[["share", "low", "high"]]) for m, own in by_theme.items()},
    }
