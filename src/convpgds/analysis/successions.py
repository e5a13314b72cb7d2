"""Which theme tends to follow which, as a lift over the base rates."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import gammainc, gammaincinv

from convpgds.analysis.intervals import TAIL

Pairs = Counter[tuple[int, int, int]]
"""How many documents have a theme, and then another, so many times."""

_ROUNDS, _LEAST_COUNT = 200, 5


def successions(passages: pd.DataFrame) -> pd.DataFrame:
    """theme, next, count, expected, lift, low, high, clear; from passages in their order."""
    return lifts(count_pairs(passages))


def count_pairs(passages: pd.DataFrame) -> Pairs:
    """Neighbouring passages of one document and different themes. Documents may share an id."""
    ids, starts, ends, themes = (passages[c].to_numpy() for c in ("id", "start", "end", "theme"))
    goes_on = (ids[1:] == ids[:-1]) & (starts[1:] >= ends[:-1])
    steps = np.c_[(~goes_on).cumsum(), themes[:-1], themes[1:]]
    times = Counter(map(tuple, steps[goes_on & (themes[1:] != themes[:-1])].tolist()))
    return Counter((this, following, n) for (_, this, following), n in times.items())


def lifts(pairs: Pairs) -> pd.DataFrame:
    """The surest lift comes first. Its interval is a Poisson count's, in clumps by document.

    `expected` keeps how often each theme is left and entered, and that none follows itself.
    A lift is `clear` if it is above 1 even with Bonferroni's allowance for the number of pairs.
    """
    themes = np.unique(np.array([key[:2] for key in pairs], int))
    counts, squares = np.zeros((2, len(themes), len(themes)), int)
    for (*pair, times), documents in pairs.items():
        cell = tuple(np.searchsorted(themes, pair))
        counts[cell] += documents * times
        squares[cell] += documents * times**2
    expected = 1 - np.eye(len(themes))
    for axis in (0, 1) * _ROUNDS:  # iterative proportional fitting
        margins = expected.sum(axis, keepdims=True).clip(1e-12)
        expected *= counts.sum(axis, keepdims=True) / margins
    this, following = np.nonzero(expected)
    count, usual = counts[this, following], expected[this, following]
    table = {"theme": themes[this], "next": themes[following], "count": count, "expected": usual}
    table["lift"] = count / usual
    # One document's switches are not independent. A rare pair borrows the size of others' clumps.
    clump = (squares[this, following] + squares.sum() / counts.sum().clip(1)) / (count + 1)
    table["low"] = gammaincinv(count.clip(1) / clump, TAIL) * clump * (count > 0) / usual
    table["high"] = gammaincinv(count / clump + 1, 1 - TAIL) * clump / usual
    by_chance = gammainc(count.clip(1) / clump, usual / clump)  # of so high a count
    table["clear"] = (by_chance * len(count) < TAIL) & (count >= _LEAST_COUNT)
    return pd.DataFrame(table).sort_values("low", ascending=False, kind="stable", ignore_index=True)
