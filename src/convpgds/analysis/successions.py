"""Which theme tends to follow which, as a lift over the base rates."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import gammaincinv

from convpgds.analysis.intervals import TAIL

Pairs = Counter[tuple[int, int]]

_ROUNDS = 200


def successions(passages: pd.DataFrame) -> pd.DataFrame:
    """theme, next, count, expected, lift, low, high; from a table of passages in their order."""
    return lifts(count_pairs(passages))


def count_pairs(passages: pd.DataFrame) -> Pairs:
    """Neighbouring passages of one document and different themes. Documents may share an id."""
    ids, starts, ends, themes = (passages[c].to_numpy() for c in ("id", "start", "end", "theme"))
    follows = (ids[1:] == ids[:-1]) & (starts[1:] >= ends[:-1]) & (themes[1:] != themes[:-1])
    return Counter(zip(themes[:-1][follows].tolist(), themes[1:][follows].tolist(), strict=True))


def lifts(pairs: Pairs) -> pd.DataFrame:
    """The surest lift comes first. Its interval is the exact one of a Poisson count.

    `expected` keeps how often each theme is left and entered, and that none follows itself.
    """
    themes = np.unique(np.array(list(pairs), int))
    counts = np.zeros((len(themes), len(themes)), int)
    for pair, count in pairs.items():
        counts[tuple(np.searchsorted(themes, pair))] = count
    expected = 1 - np.eye(len(themes))
    for axis in (0, 1) * _ROUNDS:  # iterative proportional fitting
        margins = expected.sum(axis, keepdims=True).clip(1e-12)
        expected *= counts.sum(axis, keepdims=True) / margins
    this, following = np.nonzero(expected)
    count, usual = counts[this, following], expected[this, following]
    table = {"theme": themes[this], "next": themes[following], "count": count, "expected": usual}
    table["lift"] = count / usual
    table["low"] = gammaincinv(count.clip(1), TAIL) * (count > 0) / usual
    table["high"] = gammaincinv(count + 1, 1 - TAIL) / usual
    return pd.DataFrame(table).sort_values("low", ascending=False, kind="stable", ignore_index=True)
