"""The comparison of groups in plain words, and users' labels as a page shows them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from convpgds.errors import printable
from convpgds.tucker.comparison import taxon_mode
from convpgds.tucker.results import Results
from convpgds.tucker.tensor import CountTensor

_NAMED = 3  # taxa that a sentence names for each group
_SIDES = [(name, f"other_{name}") for name in ("share", "subjects", "detected")]
_SIDES += [("group", "other")]
_PLURALS = {"taxon": "taxa", "genus": "genera", "phylum": "phyla", "person": "people"}
_PLURALS |= {"mouse": "mice", "child": "children", "woman": "women", "man": "men", "calf": "calves"}
_PLURALS |= {name: name for name in ("fish", "sheep")}


class Answer(NamedTuple):
    """For two groups."""

    group: str
    other: str
    differs: bool
    headline: str
    detail: str
    findings: pd.DataFrame  # a row for each taxon and period that differs; see `_findings`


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
            words = f"{names} differ {evidence}.", _detail(tensor, taxon, findings)
        elif pair.too_few:
            words = f"{names} cannot be told apart.", f"With {sizes}, no result could be sure."
        else:
            headline = f"No difference was found between {names} {evidence}."
            words = headline, "That does not show that they are the same."
        found.append(Answer(pair.group, pair.other, pair.differs, *words, findings))
    return found


def _findings(tensor: CountTensor, rows: pd.DataFrame) -> pd.DataFrame:
    """The surest taxon first, with its periods in order. Each row has the higher group first."""
    is_lower, turned = rows["ratio"] < 1, rows.copy()
    for one, other in _SIDES:
        turned[one], turned[other] = rows[other], rows[one]
    turned[["ratio", "lower", "upper"]] = 1 / rows[["ratio", "upper", "lower"]].to_numpy()
    rows = rows.mask(is_lower, turned, axis=0).drop(columns="differs")
    times = tensor.ordered_times().loc[rows["first"]] if tensor.time else np.zeros(len(rows))
    order = np.lexsort([times, rows["label"].factorize()[0]])
    return rows.iloc[order].rename(columns={"group": "higher_in", "other": "lower_in"})


def _detail(tensor: CountTensor, taxon: str, findings: pd.DataFrame) -> str:
    """Each taxon is counted once: on one side, or on both in turn."""
    if findings.empty:
        return f"The difference is spread thinly: no single {short(taxon)} stands out."
    sides: dict[str, list[str]] = {}
    for label, rows in findings.groupby("label", sort=False):
        groups, periods = rows["higher_in"].unique(), zip(rows["first"], rows["last"], strict=True)
        side = short(groups[0]) if len(groups) == 1 else "each in turn"
        name = short(label, 48) + (f" ({when(tensor, periods)})" if tensor.time else "")
        sides.setdefault(side, []).append(name)
    number = findings["label"].nunique()
    tallies = listed([f"{len(names)} higher in {side}" for side, names in sides.items()])
    text = f"They differ in {number} {plural(taxon) if number > 1 else short(taxon)}"
    text += f": {tallies}." if len(sides) > 1 else "."
    return text + "".join(f" Higher in {s}: {listed(names, _NAMED)}." for s, names in sides.items())


def listed(items: Sequence[str], most: int | None = None) -> str:
    """As "a, b and c". A list that is cut short says how many more there are."""
    if most is not None and len(items) > most:
        items = [*items[:most], f"{len(items) - most} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def when(tensor: CountTensor, periods: Iterable[tuple[Any, Any]]) -> str:
    """Pairs of a first and a last time as "day 1 to 7 and 11 to 15". Neighbours are joined."""
    times, spans = list(tensor.ordered_times().index), list[list[int]]()
    ends = [(times.index(first), times.index(last)) for first, last in periods]
    for first, last in sorted(set(ends)):
        if spans and first == spans[-1][1] + 1:
            spans[-1][1] = last
        else:
            spans.append([first, last])
    ranges = (" to ".join(short(times[i]) for i in sorted(set(span))) for span in spans)
    name, text = short(tensor.time), " and ".join(ranges)
    is_in_labels = any(name.lower() in str(label).lower() for label in times)  # as in "Day 7"
    return text if is_in_labels else f"{name} {text}"


def short(label: Any, length: int = 36) -> str:
    """A label as text: the last rank of a lineage, or the end of any other long one."""
    text = printable(" ".join(str(label).split()))
    ranks = re.findall(r"(?:^|[|;]) ?[dkpcofgst]__([^|;]+)", text)
    text = ranks[-1].replace("_", " ") if len(ranks) > 1 else text
    return text if len(text) <= length else "…" + re.split(r"[|;](?=.)", text[1 - length :])[-1]


def plural(name: str) -> str:
    name = short(name)
    if irregular := _PLURALS.get(name.lower()):
        return name[0] + irregular[1:]
    return name if name.endswith("s") else re.sub(r"(?<=[^aeiou])y$", "ie", name) + "s"


def figure(value: float, digits: int = 2) -> str:
    """Rounded to so many significant digits, with no exponent."""
    rounded = float(f"{value:.{digits}g}")
    return (
        f"{rounded:,.0f}" if abs(rounded) >= 1000 else np.format_float_positional(rounded, trim="-")
    )


def percent(share: float) -> str:
    return f"{figure(100 * share)}%"
