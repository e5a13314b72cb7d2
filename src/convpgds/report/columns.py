"""The columns that a page compares and filters by: time, group and label."""

from contextlib import suppress
from typing import NamedTuple

import pandas as pd

from convpgds.analysis.trends import place_in_bins
from convpgds.errors import UserError
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus

MOST_BINS = 400  # of time
_MOST_CHOICES, _MOST_LABELS = 100, 1_000  # groups that the filter offers; labels that are groups


class Column(NamedTuple):
    """Both series have a value for each document."""

    facet: str  # time, group or label
    values: pd.Series  # as written, under the column's name
    bins: pd.Series  # categories in their natural order; missing for a small group, or for none
    period: str | int = "auto"
    date_order: str | None = None
    middles: pd.Series | None = None  # of each period by its name, in seconds

    def places(self, bins: pd.Index) -> list[float] | None:
        """Where these periods stand on an axis."""
        return None if self.middles is None else self.middles[bins].tolist()


def compared_columns(
    predictor: Predictor,
    corpus: Corpus,
    time: str | None,
    group: str | None,
    period: str | int,
    date_order: str | None,
) -> list[Column]:
    """Those that the corpus has. The whole column settles the period."""
    found, times, groups = [], corpus.columns.get(time), corpus.columns.get(group)
    if times is not None:
        found.append(_periods(times, period, date_order or predictor.plan.date_order_of(time)))
    if groups is not None:
        found.append(_groups("group", groups))
    is_shown = groups is not None and group == predictor.plan.data.label
    if not (is_shown or corpus.codebook.multilabel) and 1 < len(corpus.label_names) <= _MOST_LABELS:
        names = dict(enumerate(corpus.label_names))  # learned from or not
        found.append(_groups("label", pd.Series(corpus.written_labels, name="label").map(names)))
    return found


def in_natural_order(names: pd.Index) -> pd.Index:
    """10 stars come after 9."""
    numbers = pd.to_numeric(names, errors="coerce")
    return names[(numbers if numbers.notna().all() else names).argsort()]


def _periods(times: pd.Series, period: str | int, date_order: str | None) -> Column:
    with suppress(UserError):  # the comparison says why
        placed, name, _ = place_in_bins(len(times), times, None, period, date_order)
        edges = placed[placed["placed"]].drop_duplicates("time").sort_values("start")
        seconds = edges[["start", "end"]].to_numpy("datetime64[s]").astype(float)
        middles, period = pd.Series(seconds.mean(1), pd.Index(edges["time"])), name or period
        if len(middles) <= MOST_BINS:
            bins = _among(placed["time"], middles.index)
            return Column("time", times, bins, period, date_order, middles)
    return Column("time", times, pd.Series(None, times.index, "category"), period, date_order)


def _groups(facet: str, values: pd.Series) -> Column:
    groups = place_in_bins(len(values), None, values, "auto", None)[0]["group"]
    largest = groups[groups != ""].value_counts().index[:_MOST_CHOICES]
    return Column(facet, values, _among(groups, in_natural_order(largest)))


def _among(values: pd.Series, categories: pd.Index) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(categories.get_indexer(values), categories))
