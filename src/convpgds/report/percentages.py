"""Corrected percentages of the classes, as the page draws them."""

from typing import Any

import pandas as pd

from convpgds.analysis.prevalence import Marked, prevalence
from convpgds.errors import UserError
from convpgds.fitted.predictor import Predictor
from convpgds.report.census import LONGEST_NAME
from convpgds.report.columns import Column
from convpgds.report.comparisons import MOST_GROUPS, are_thin, rounded

MOST_COMPARED = 30  # classes
_NUMBERS = ["share", "low", "high", "counted"]


def describe_percentages(
    predictor: Predictor, file: Marked, columns: list[Column], weights: Any = None
) -> dict[str, Any]:
    """Overall, and by the time and the group among `columns`. A refusal becomes a note."""
    columns = [each for each in columns if each.facet != "label" and each.bins.notna().any()]
    options: dict[str, Any] = {f"{each.facet}s": each.values for each in columns}
    for each in (each for each in columns if each.facet == "time"):
        options |= {"period": each.period, "date_order": each.date_order}
    try:
        found = prevalence(predictor, file, weights=weights, **options)
    except UserError as error:
        return {"classes": [], "notes": [str(error)]}
    names = found.overall["class"].tolist()
    return {
        "classes": [name[:LONGEST_NAME] for name in names],
        "shares": rounded(found.overall[_NUMBERS]),
        "checked": found.n_checked,
        "documents": int(found.overall["documents"].iloc[0]),
        "weighted": weights is not None,
        "comparisons": [_compared(found.table, names[:MOST_COMPARED], each) for each in columns],
        "notes": found.notes,
    }


def _compared(table: pd.DataFrame, classes: list[str], column: Column) -> dict[str, Any]:
    """In the form of `comparisons.compare`, with a list of `series` in the order of `classes`."""
    kind, other = ("time", "group") if column.facet == "time" else ("group", "time")
    table = table[(table[kind] != "") & (table[other] == "")]
    sizes = table.drop_duplicates(kind).set_index(kind)[["documents", "checked"]]
    sizes = sizes if kind == "time" else sizes.nlargest(MOST_GROUPS, "documents")
    sizes = sizes.loc[column.bins.cat.categories.intersection(sizes.index, sort=False)]
    numbers = table.set_index(["class", kind])[_NUMBERS].sort_index()
    return {
        "kind": kind,
        "facet": kind,
        "column": str(column.values.name),
        "period": column.period,
        "bins": [name[:LONGEST_NAME] for name in sizes.index],
        "places": column.places(sizes.index),
        "thin": are_thin(sizes["documents"].to_numpy()).tolist(),
        **sizes.to_dict("list"),
        "series": [rounded(numbers.loc[name].loc[sizes.index]) for name in classes],
    }
