"""The words that belong to no subject, found with no stop list."""

import numpy as np
from scipy import sparse
from scipy.special import rel_entr
from scipy.stats import entropy

from convpgds.features.tfidf import COMMON_SHARE, spread_of

TELLING_SHARES = (0.125, 0.09, 0.06, 0.04)
LEAST_TEXT = 0.2  # of the tokens, for the themes
LEAST_FOCUS = 0.18  # repeats within a piece 1.75 times as often as by chance


def find_background(
    counts: sparse.csr_array,
    memberships: np.ndarray,
    focus: np.ndarray | float = 1.0,
    leaves: np.ndarray | None = None,
) -> np.ndarray:
    """bool [V] the words that say little of which cluster [n, M] a row of `counts` is in.

    A word must remove a share of the doubt, and a common one twice that. Where subjects differ
    little, as in film reviews, the share falls until the themes hold `LEAST_TEXT`; else they would
    be left with names. A word counts once a row, so one odd document cannot make it telling, and
    rare words get the benefit of the doubt. One with little `focus` [V] is an author's style.
    It is enough to tell apart the finer `leaves` [n, leaves].
    """
    spread, totals = spread_of(counts), counts.sum(0)
    levels = [memberships] if leaves is None else [memberships, leaves]
    telling = np.max([_doubt_removed(counts, level) for level in levels], 0)
    telling /= np.where(spread > COMMON_SHARE * counts.shape[0], 2, 1)
    for share in TELLING_SHARES:
        background = (spread > memberships.shape[1]) & ((telling < share) | (focus < LEAST_FOCUS))
        if totals[~background].sum() >= LEAST_TEXT * totals.sum():
            break
    if not (spread[~background] > 0).any():  # clusters that no word tells apart
        background[:] = False
    background[0] = True  # the unknown word
    return background


def _doubt_removed(counts: sparse.csr_array, memberships: np.ndarray) -> np.ndarray:
    """[V] the share of the clusters' entropy that each word removes, beyond what sampling would.

    A dominant cluster's words cannot remove it all, so theirs is a share of what they could.
    """
    held = counts.sign().T @ memberships.astype(float)
    known, sizes = held.sum(1).clip(1), held.sum(0) / held.sum()
    chance = (len(sizes) - 1) / (2 * known)
    parts = rel_entr(held / known[:, None], sizes)
    most = np.minimum(entropy(sizes), -np.log(sizes.clip(1e-9))[parts.argmax(1)])
    return (parts.sum(1) - chance) / most.clip(1e-9)
