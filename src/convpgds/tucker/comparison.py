"""Which groups of subjects differ, in which taxa and when.

The subject is the unit of replication. Its level of a taxon in a period is the mean log of the
taxon's share of its samples, as observed: a fit of low rank would lend every taxon of a component
the difference of a few. The fit supplies the periods, and never sees the groups, so shuffling them
gives exact tests (Westfall and Young's maximum of t). "Taxon" stands for `counted_mode`.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from convpgds.tucker.settings import MOST_LISTED
from convpgds.tucker.tensor import UNKNOWN_GROUP, CountTensor

# Two groups differ at the first level, and then in a taxon and period at the second. Each is the
# chance of any false claim, over all pairs of groups, taxa and periods.
GROUPS_LEVEL, TAXA_LEVEL = 0.01, 0.05
CONFIDENCE = 0.95
FEWEST_SUBJECTS, MOST_GROUPS, MOST_TAXA = 3, 6, 1000
_SHUFFLES, _SHUFFLES_AT_ONCE = 4999, 250
_STEADY = 0.01  # added to a squared error, so that a level that hardly varies cannot look decisive

_PAIRS = ["group", "other", "subjects", "other_subjects", "p", "differs", "too_few"]
_DIFFERENCES = ["group", "other", "label", "first", "last", "share", "other_share", "ratio"]
_DIFFERENCES += ["lower", "upper", "subjects", "other_subjects", "p", "differs"]
_DIFFERENCES += ["detected", "other_detected"]
_TRAJECTORIES = ["group", "label", "time", "share", "lower", "upper", "subjects", "detected"]


class Comparison(NamedTuple):
    """docs/tucker.md explains the columns."""

    pairs: pd.DataFrame  # a row for each two groups
    differences: pd.DataFrame  # a row for each two groups, taxon and period, surest first
    trajectories: pd.DataFrame  # a row for each group, taxon and time


def taxon_mode(tensor: CountTensor) -> str | None:
    """The mode in which groups are compared, or None if there are no groups or no such mode."""
    if tensor.group is None or tensor.group[1] == tensor.time:
        return None
    mode = tensor.counted_mode(besides=tensor.group[1])
    return None if mode in (tensor.group[1], tensor.time) else mode


def compare_groups(
    key: int, tensor: CountTensor, taxon: str, periods: Sequence[np.ndarray]
) -> Comparison:
    """`periods` holds indices of time, in order; a tensor without time has the one index 0."""
    assert tensor.group is not None
    groups, times = np.array(tensor.group[2]), tensor.labels.get(tensor.time or "", [None])
    logs, detected, labels = _log_shares(tensor, taxon, tensor.group[1])
    sampled = ~np.isnan(logs).all(axis=0)
    sizes = pd.Series(groups[sampled.any(axis=1) & (groups != UNKNOWN_GROUP)]).value_counts()
    names = sorted(sizes[sizes >= FEWEST_SUBJECTS].index[:MOST_GROUPS])
    couples, random = list(combinations(names, 2)), np.random.default_rng(key)

    pairs, differences = [], []
    for couple in couples:
        members = np.isin(groups, couple) & sampled.any(axis=1)
        first = groups[members] == couple[0]
        # A time at which one group was sampled and the other never would pass for a difference.
        fewer, more = np.sort([sampled[groups == name].sum(axis=0) for name in couple], axis=0)
        spans = [p[(fewer[p] > 0) | (more[p] < FEWEST_SUBJECTS)] for p in periods]
        spans = [span for span in spans if len(span)] or [periods[0][:0]]
        levels = np.concatenate([_moments(logs[:, members][..., span])[0] for span in spans])
        table, p = _tested(random, levels, first)
        seen = np.concatenate([detected[:, members][..., span].any(axis=2) for span in spans])
        table["detected"], table["other_detected"] = seen[:, first].sum(1), seen[:, ~first].sum(1)
        table["label"] = labels * len(spans)
        for column, end in (("first", 0), ("last", -1)):
            table[column] = [times[s[end]] if len(s) else None for s in spans for _ in labels]
        p, table["p"] = min(p * len(couples), 1), (table["p"] * len(couples)).clip(upper=1)
        table["differs"] = (table["p"] <= TAXA_LEVEL) & (p <= GROUPS_LEVEL)
        differences.append(table.dropna(subset="lower").assign(group=couple[0], other=couple[1]))
        size, other = int(first.sum()), int((~first).sum())
        orders = math.comb(size + other, size) // (2 if size == other else 1)
        too_few = len(couples) / orders > GROUPS_LEVEL
        pairs.append((*couple, size, other, p, p <= GROUPS_LEVEL, too_few))

    order = np.concatenate(periods)
    ordered = [times[time] for time in order]
    courses = []
    for name in names:
        own = np.s_[:, np.flatnonzero(groups == name)[:, None], order]
        courses.append(_course(logs[own], detected[own], labels, ordered).assign(group=name))
    found = _stacked(differences, [*_DIFFERENCES, "strength"])
    return Comparison(
        pd.DataFrame(pairs, columns=_PAIRS),
        found.sort_values("strength", ascending=False, ignore_index=True)[_DIFFERENCES],
        _stacked(courses, _TRAJECTORIES),
    )


def _log_shares(
    tensor: CountTensor, taxon: str, subject: str
) -> tuple[np.ndarray, np.ndarray, list[Any]]:
    """[commonest taxa, subjects, times], NaN where not observed; which were detected; the taxa.

    A share counts as at least one count of a shallow sample, so that depth makes no difference.
    One below that limit is not detected.
    """
    modes = [taxon, subject, *([tensor.time] if tensor.time else [])]
    length, *samples = [*(len(tensor.labels[mode]) for mode in modes), 1][:3]

    def indices(cells: np.ndarray) -> np.ndarray:
        return np.pad(cells[:, tensor.places(modes)], ((0, 0), (0, 3 - len(modes)))).T

    taxa, *where = indices(tensor.cells)
    most = max(min(MOST_TAXA, MOST_LISTED // math.prod(samples)), 1)
    kept = np.argsort(-np.bincount(taxa, tensor.counts, length), kind="stable")[:most]
    rows = np.full(length, len(kept))  # the last row takes all other taxa
    rows[kept] = np.arange(len(kept))
    counts = np.zeros((len(kept) + 1, *samples))
    np.add.at(counts, (rows[taxa], *where), tensor.counts)
    totals = counts.sum(axis=0)
    totals[totals == 0] = np.nan
    taxa, *where = indices(tensor.missing[(tensor.missing >= 0).all(axis=1)])
    counts[rows[taxa], *where] = np.nan
    shares, limit = counts[:-1] / totals, 1 / np.nanquantile(totals, 0.1)
    return (
        np.log(np.maximum(shares, limit)),
        shares >= limit,
        [tensor.labels[taxon][r] for r in kept],
    )


def _tested(
    random: np.random.Generator, levels: np.ndarray, first: np.ndarray
) -> tuple[pd.DataFrame, float]:
    """Each row of `levels` [tests, subjects] compared between two groups, and one p for them all.

    That p takes the more striking of the largest t, which finds one clear difference, and the sum
    of squares, which finds many slight ones.
    """
    varies = _moments(levels)[1] > 1e-12
    shuffles = np.vstack([first, random.permuted(np.tile(first, (_SHUFFLES, 1)), axis=1)])
    summaries = []
    for some in np.array_split(shuffles, len(shuffles) // _SHUFFLES_AT_ONCE):
        t = _strengths(levels[varies], some)
        summaries.append([t.max(axis=1, initial=0), np.square(t).sum(axis=1)])
    largest, squares = np.hstack(summaries)
    rarity = np.minimum(_share_reaching(largest, largest), _share_reaching(squares, squares))
    strength = _strengths(levels, first[None])[0]

    (mean, error, size), (other, other_error, other_size) = (
        _moments(levels[:, members]) for members in (first, ~first)
    )
    with np.errstate(divide="ignore", invalid="ignore"):  # Welch's degrees of freedom
        freedom = (error + other_error) ** 2
        freedom /= error**2 / (size - 1) + other_error**2 / (other_size - 1)
    margin = _margin(np.where(varies, error + other_error, np.nan), freedom)
    logs = {"share": mean, "other_share": other, "ratio": mean - other}
    logs |= {"lower": mean - other - margin, "upper": mean - other + margin}
    table = pd.DataFrame({name: np.exp(values) for name, values in logs.items()})
    table = table.assign(subjects=size, other_subjects=other_size, strength=strength)
    return table.assign(p=_share_reaching(largest, strength)), float(np.mean(rarity <= rarity[0]))


def _strengths(levels: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """[groupings, tests]: the size of Welch's t, or 0 where a group has fewer than two levels."""
    known, values = ~np.isnan(levels.T), np.nan_to_num(levels.T)
    difference, error = np.zeros((2, len(firsts), len(levels)))
    with np.errstate(divide="ignore", invalid="ignore"):
        for sign, members in ((1, firsts.astype(float)), (-1, 1.0 - firsts)):
            size = members @ known
            mean = members @ values / size
            difference += sign * mean
            error += (members @ values**2 / size - mean**2) / np.where(size > 1, size - 1, np.nan)
        strengths = np.abs(difference) / np.sqrt(error + _STEADY)
    return np.where(np.isnan(strengths), 0, strengths)


def _share_reaching(shuffled: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each value, the share of `shuffled` that is as large. Rounding breaks no tie."""
    return 1 - np.searchsorted(np.sort(shuffled), values * (1 - 1e-9)) / len(shuffled)


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Along the last axis and without NaN: the mean, its squared error, and the number."""
    size = np.sum(~np.isnan(values), axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.nansum(values, axis=-1) / size
        return mean, np.nansum((values - mean[..., None]) ** 2, axis=-1) / size / (size - 1), size


def _margin(squared_error: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Half of a confidence interval."""
    t = stats.t.ppf((1 + CONFIDENCE) / 2, freedom)
    return np.where(squared_error == 0, 0, t * np.sqrt(squared_error))


def _course(
    logs: np.ndarray, detected: np.ndarray, labels: list[Any], times: list[Any]
) -> pd.DataFrame:
    """One group's typical share of each taxon at each time."""
    mean, error, size = (each.ravel() for each in _moments(logs.transpose(0, 2, 1)))
    margin = _margin(error, size - 1)
    table = pd.DataFrame({"label": [x for x in labels for _ in times], "time": times * len(labels)})
    shares = np.exp([mean, mean - margin, np.minimum(mean + margin, 0)])
    table = table.assign(share=shares[0], lower=shares[1], upper=shares[2])
    return table.assign(subjects=size, detected=detected.sum(axis=1).ravel())[size > 0]


def _stacked(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return pd.concat(tables or [pd.DataFrame(columns=columns)], ignore_index=True)[columns]
