"""Time in order, and cut into the periods that a fit tells apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

MOST_PERIODS = 6


def time_positions(labels: Sequence[Any]) -> np.ndarray:
    """Where each label lies in time.

    Numbers, ISO dates, and labels that differ only in a number ("week 2", "week 10") lie at their
    value. Others lie in the order in which they came.
    """
    texts = pd.Series([str(label) for label in labels])
    dates = pd.to_datetime(texts, errors="coerce", format="ISO8601", utc=True)
    numbered = texts.str.extract(r"^(\D*?)(\d+)$")
    for values in (
        pd.to_numeric(texts, errors="coerce"),
        (dates - dates.min()).dt.total_seconds(),
        pd.to_numeric(numbered[1].where(numbered[0] == numbered[0][0]), errors="coerce"),
    ):
        if np.isfinite(positions := values.to_numpy(float)).all():
            return positions
    return np.arange(len(texts), dtype=float)


def periods_of(mixtures: pd.DataFrame) -> list[np.ndarray]:
    """Runs of neighbouring times, as indices, whose `mixtures` [times, components] are alike.

    Neighbours join by Ward's rule until there is one period more than there are components, so
    that the first may return after the others.
    """
    order = np.argsort(time_positions(list(mixtures.index)), kind="stable")
    wanted = min(mixtures.shape[1] + 1, MOST_PERIODS) if mixtures.shape[1] > 1 else 1
    sums, sizes = mixtures.to_numpy()[order], np.ones(len(order), int)
    while len(sizes) > wanted:
        gaps = np.square(np.diff(sums / sizes[:, None], axis=0)).sum(axis=1)
        join = np.argmin(gaps / (1 / sizes[1:] + 1 / sizes[:-1]))
        starts = np.delete(np.arange(len(sizes)), join + 1)
        sums, sizes = np.add.reduceat(sums, starts), np.add.reduceat(sizes, starts)
    return np.split(order, sizes.cumsum()[:-1])
