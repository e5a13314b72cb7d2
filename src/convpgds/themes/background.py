"""The words that belong to no subject, found with no stop list."""

import numpy as np
from scipy import sparse
from scipy.special import rel_entr
from scipy.stats import entropy

from convpgds.features.tfidf import COMMON_SHARE

TELLING_SHARES = (0.125, 0.09, 0.06, 0.04)
LEAST_TEXT = 0.2  # of the tokens, for the themes
LEAST_FOCUS = 0.18  # repeats within a piece 1.75 times as often as by chance


def find_background(
    counts: sparse.csr_array, memberships: np.ndarray, focus: np.ndarray | float = 1.0
) -> np.ndarray:
    """bool [V] the words that say little of which cluster [n, M] a row of `counts` is in.

    A word must remove a share of the doubt, and a common one twice that. Where subjects differ
    little, as in film reviews, the share falls until the themes hold `LEAST_TEXT`; else they would
    be left with names. A word counts once a row, so one odd document cannot make it telling, and
    rare words get the benefit of the doubt. One with little `focus` [V] is an author's style.
    """
    n_rows, n_clusters = memberships.shape
    held = counts.sign().T @ memberships.astype(float)
    spread, sizes = held.sum(1), held.sum(0) / held.sum()
    known = spread.clip(1)
    chance = (n_clusters - 1) / (2 * known)  # the divergence that sampling alone gives
    divergence = rel_entr(held / known[:, None], sizes).sum(1) - chance
    doubt, totals = entropy(sizes) * np.where(spread > COMMON_SHARE * n_rows, 2, 1), counts.sum(0)
    for share in TELLING_SHARES:
        background = (spread > n_clusters) & ((divergence < share * doubt) | (focus < LEAST_FOCUS))
        if totals[~background].sum() >= LEAST_TEXT * totals.sum():
            break
    if not (spread[~background] > 0).any():  # clusters that no word tells apart
        background[:] = False
    background[0] = True  # the unknown word
    return background
