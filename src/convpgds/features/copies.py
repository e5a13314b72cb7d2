"""Texts that are one text with small changes, such as retweets and form letters."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

LEAST_OVERLAP = 0.7  # shared pairs of adjacent words, over those that either text has
LEAST_PAIRS = 8  # shorter texts are alike by chance
SHORT_ANSWER = 5  # words: many people may write so few alike, each unaware of the others
_ROUNDS, _HASHES = 12, 3


def find_originals(texts: Sequence[np.ndarray]) -> np.ndarray:
    """[n] for each text, given as its words' numbers, the earlier one that it copies, or itself.

    MinHash (Broder, 1997) proposes the pairs, and their overlap is then counted exactly.
    """
    originals, pairs = np.arange(len(texts)), _adjacent_pairs(texts)
    sizes, random = np.diff(pairs.indptr), np.random.default_rng(0)
    for _ in range(_ROUNDS if (sizes >= LEAST_PAIRS).any() else 0):
        rows = np.flatnonzero((sizes >= LEAST_PAIRS) & (originals == np.arange(len(texts))))
        held = pairs[rows]
        hashes = random.integers(2**32, size=(_HASHES, pairs.shape[1]), dtype=np.uint32)
        marks = np.minimum.reduceat(hashes[:, held.indices], held.indptr[:-1], axis=1)
        _, firsts, buckets = np.unique(marks.T, return_index=True, return_inverse=True, axis=0)
        leaders = rows[firsts[buckets]]
        rows, leaders = rows[rows != leaders], leaders[rows != leaders]
        shared = (pairs[rows] * pairs[leaders]).sum(1)
        alike = shared >= LEAST_OVERLAP * (sizes[rows] + sizes[leaders] - shared)
        originals[rows[alike]] = leaders[alike]
        originals = originals[originals]
    return originals


def count_voices(lengths: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """[n] the weight of each distinct text, of `lengths` words, in shaping the themes.

    A long text's copies have one author. A short answer's have many, and count.
    """
    return np.where(lengths <= SHORT_ANSWER, copies, 1)


def _adjacent_pairs(texts: Sequence[np.ndarray]) -> sparse.csr_array:
    """bool [n, pairs] which pairs of adjacent words each text has."""
    codes = [(words[:-1].astype(np.int64) << 32) + words[1:] for words in texts]
    known, columns = np.unique(np.concatenate([np.zeros(0, np.int64), *codes]), return_inverse=True)
    rows = np.repeat(np.arange(len(texts)), np.array([len(each) for each in codes], int))
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), (len(texts), len(known)))
