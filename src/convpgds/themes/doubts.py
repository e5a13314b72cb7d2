"""Reasons to doubt a theme, as sentences."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from convpgds.evaluation.coherence import TOP_WORDS, meeting_lift
from convpgds.themes.records import Theme

SMALL_SHARE, FEW_DOCUMENTS = 0.15, 10  # of an even share, and documents' worth: under both is small
WEAK_LIFT = 0.5  # above 1, for a small theme; one with a share s of the text can reach only 1 / s
LEAST_WORDS = 4  # that are not the background's, in a theme's usual text, for them to meet
SPLIT_OVERLAP = 0.65

NOISE = "Noise: these documents show no clear subjects, so their themes mean nothing."
SMALL = "Weak: it holds very little of the text."
SCATTERED = "Weak: its words meet little more often than by chance."


def find_doubts(
    themes: Sequence[Theme],
    noun: str,
    weights: np.ndarray,
    best: Sequence[np.ndarray],
    counts: sparse.csr_array,
    lengths: np.ndarray,
    n_documents: int,
) -> list[list[str]]:
    """[M] from the words' `weights` [V, M], the `best` words, and the pieces' `counts` [n, V].

    `lengths` [M] are the telling words in each theme's usual text. In a short text a theme's words
    stand in for each other, as `jobs` and `unemployment` do, so that they never meet is no fault.
    """
    places = np.concatenate(best), np.arange(len(best)).repeat([len(own) for own in best])
    listed = normalize(sparse.csr_array((weights[places], places), weights.shape), "l1", axis=0)
    roots, columns = listed.sqrt(), sparse.csc_array(counts)
    overlaps = (roots.T @ roots).toarray()  # Bhattacharyya: 1 is the same words
    np.fill_diagonal(overlaps, 0)
    small = min(SMALL_SHARE / len(themes), FEW_DOCUMENTS / n_documents)
    sizes, found = np.diff(counts.indptr), []
    for theme, words, length, overlap in zip(themes, best, lengths, overlaps, strict=True):
        split = f"Split in two: {noun} {themes[overlap.argmax()].id} has much the same words."
        least_lift = 1 + WEAK_LIFT * (1 - theme.share)
        doubts = {
            SMALL: theme.share < small,
            SCATTERED: length >= LEAST_WORDS
            and meeting_lift(columns[:, words[:TOP_WORDS]], sizes) < least_lift,
            split: overlap.max() > SPLIT_OVERLAP,
        }
        found.append([text for text, holds in doubts.items() if holds])
    return found
