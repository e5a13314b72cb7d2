"""The words that belong to no subject, found with no stop list."""

import numpy as np
from scipy import sparse
from scipy.special import rel_entr
from scipy.stats import entropy

from convpgds.initialise.clusters import COMMON_SHARE

TELLING_SHARE = 0.125
LEAST_FOCUS = 0.18  # repeats within a piece 1.75 times as often as by chance


def find_background(
    counts: sparse.csr_array, memberships: np.ndarray, focus: np.ndarray | float = 1.0
) -> np.ndarray:
    """bool [V] the words that say little of which cluster [n, M] a row of `counts` is in.

    A word must remove `TELLING_SHARE` of the doubt, and a common one twice that. It counts once a
    row, so one odd document cannot make it telling. Rare words get the benefit of the doubt.
    A word with little `focus` [V] is an author's or a period's style.
    """
    n_rows, n_clusters = memberships.shape
    held = counts.sign().T @ memberships.astype(float)
    spread, sizes = held.sum(1), held.sum(0) / held.sum()
    known = spread.clip(1)
    chance = (n_clusters - 1) / (2 * known)  # the divergence that sampling alone gives
    divergence = rel_entr(held / known[:, None], sizes).sum(1) - chance
    needed = TELLING_SHARE * entropy(sizes) * np.where(spread > COMMON_SHARE * n_rows, 2, 1)
    background = (spread > n_clusters) & ((divergence < needed) | (focus < LEAST_FOCUS))
    if not (spread[~background] > 0).any():  # clusters that no word tells apart
        background[:] = False
    background[0] = True  # the unknown word
    return background
