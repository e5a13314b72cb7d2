"""Time, cut into the periods that a fit tells apart."""

import numpy as np
import pandas as pd

MOST_PERIODS = 6


def periods_of(mixtures: pd.DataFrame, times: np.ndarray) -> list[np.ndarray]:
    """Runs of neighbouring `times`, as indices, whose `mixtures` [times, components] are alike.

    Neighbours join by Ward's rule until there is one period more than there are components, so
    that the first may return after the others.
    """
    order = np.argsort(times, kind="stable")
    wanted = min(mixtures.shape[1] + 1, MOST_PERIODS) if mixtures.shape[1] > 1 else 1
    sums, sizes = mixtures.to_numpy()[order], np.ones(len(order), int)
    while len(sizes) > wanted:
        gaps = np.square(np.diff(sums / sizes[:, None], axis=0)).sum(axis=1)
        join = np.argmin(gaps / (1 / sizes[1:] + 1 / sizes[:-1]))
        starts = np.delete(np.arange(len(sizes)), join + 1)
        sums, sizes = np.add.reduceat(sums, starts), np.add.reduceat(sizes, starts)
    return np.split(order, sizes.cumsum()[:-1])
