"""The comparison of groups in plain words, and users' labels as a page shows them."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from convpgds.errors import printable
from convpgds.tucker.comparison import taxon_mode
from convpgds.tucker.results import Results
from convpgds.tucker.tensor import CountTensor

_NAMED = 3  # taxa that a sentence names for each group
_PLURALS = {"taxon": "taxa", "genus": "genera", "phylum": "phyla", "person": "people"}


class Answer(NamedTuple):
    """For two groups."""

    group: str
    other: str
    differs: bool
    headline: str
    detail: str
    findings: pd.DataFrame  # for each taxon and direction: its surest period's row, and `when`


def answers(results: Results) -> list[Answer]:
    """Pairs that differ come first."""
    tensor, comparison = results.tensor, results.comparison
    if comparison is None or tensor.group is None:
        return []
    found, taxon = [], str(taxon_mode(tensor))
    for pair in comparison.pairs.sort_values("p", kind="stable").itertuples():
        rows = comparison.differences
        rows = rows[rows["differs"] & (rows["group"] == pair.group) & (rows["other"] == pair.other)]
        findings = _findings(tensor, rows)
        names = f"{short(pair.group)} and {short(pair.other)}"
        sizes = f"{pair.subjects} and {pair.other_subjects} {plural(tensor.group[1])}"
        evidence = f"({sizes}, p {'< 0.001' if pair.p < 0.001 else f'= {pair.p:.2g}'})"
        if pair.differs:
            words = f"{names} differ {evidence}.", _detail(tensor, taxon, rows, findings)
        elif pair.too_few:
            words = f"{names} cannot be told apart.", f"With {sizes}, no result could be sure."
        else:
            headline = f"No difference was found between {names} {evidence}."
            words = headline, "That does not show that they are the same."
        found.append(Answer(pair.group, pair.other, pair.differs, *words, findings))
    return found


def _findings(tensor: CountTensor, rows: pd.DataFrame) -> pd.DataFrame:
    same = rows.assign(higher=rows["ratio"] > 1).groupby(["label", "higher"], sort=False)
    return same.head(1).assign(when=[when(tensor, periods) for _, periods in same])


def _detail(tensor: CountTensor, taxon: str, rows: pd.DataFrame, findings: pd.DataFrame) -> str:
    if rows.empty:
        return f"The difference is spread thinly: no single {short(taxon)} stands out."
    number = rows["label"].nunique()
    text = f"They differ in {number} {plural(taxon) if number > 1 else short(taxon)}"
    if tensor.time:
        times = list(tensor.ordered_times().index)
        periods = sorted(rows.groupby("first"), key=lambda each: times.index(each[0]))
        tallies = [f"{len(each)} at {when(tensor, each)}" for _, each in periods]
        text += f": {', '.join(tallies)}"
    text += "."
    for side, is_higher in (("group", findings["ratio"] > 1), ("other", findings["ratio"] < 1)):
        if len(top := findings[is_higher][:_NAMED]):
            named = [short(f.label, 48) + f" ({f.when})" * bool(f.when) for f in top.itertuples()]
            text += f" Higher in {short(top[side].iloc[0])}: {', '.join(named)}."
    return text


def when(tensor: CountTensor, periods: pd.DataFrame) -> str:
    """Rows with a `first` and a `last` time as "day 1 to 7 and 11 to 15". Neighbours are joined."""
    if tensor.time is None:
        return ""
    times, spans = list(tensor.ordered_times().index), list[list[int]]()
    ends = zip(map(times.index, periods["first"]), map(times.index, periods["last"]), strict=True)
    for first, last in sorted(set(ends)):
        if spans and first == spans[-1][1] + 1:
            spans[-1][1] = last
        else:
            spans.append([first, last])
    ranges = (" to ".join(short(times[i]) for i in sorted(set(span))) for span in spans)
    return f"{short(tensor.time)} {' and '.join(ranges)}"


def short(label: Any, length: int = 36) -> str:
    """A label as text: the last rank of a lineage, or the end of any other long one."""
    text = printable(" ".join(str(label).split()))
    ranks = re.findall(r"(?:^|[|;]) ?[dkpcofgst]__([^|;]+)", text)
    text = ranks[-1].replace("_", " ") if len(ranks) > 1 else text
    return text if len(text) <= length else "…" + re.split(r"[|;](?=.)", text[1 - length :])[-1]


def plural(name: str) -> str:
    name = short(name)
    if name.endswith("s") and name not in _PLURALS:
        return name
    return _PLURALS.get(name) or re.sub(r"(?<=[^aeiou])y$", "ie", name) + "s"


def figure(value: float, digits: int = 2) -> str:
    """Rounded to so many significant digits, with no exponent."""
    rounded = float(f"{value:.{digits}g}")
    return (
        f"{rounded:,.0f}" if abs(rounded) >= 1000 else np.format_float_positional(rounded, trim="-")
    )


def percent(share: float) -> str:
    return f"{figure(100 * share)}%"
