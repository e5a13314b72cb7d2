"""Whether a collection has subjects at all. Clusters cannot tell, since noise has them too."""

from itertools import permutations

import numpy as np
from sklearn.preprocessing import normalize

from convpgds.features.latent import latent_analysis
from convpgds.features.tfidf import Matrix
from convpgds.features.views import Views

CLEAR = 3.0  # standard deviations above shuffled text
LEAST_VOICES = 15  # fewer texts show no subject clearly
LEAST_PAIRS = 2_000  # of words that share a text; answers of one word allow no verdict
_ROWS, _SHUFFLES = 2_000, 30
_BROAD, _FINE = 3, 20  # directions


def is_noise(views: Views) -> bool:
    """Whether the words of a text are no more alike than words dealt out at random.

    Half of the texts say which words are alike, by the words and vectors that they come with, and
    the other half is tested; then they swap.
    """
    if views.voices.sum() < LEAST_VOICES:
        return True
    halves = [np.arange(first, min(len(views.voices), _ROWS), 2) for first in (0, 1)]
    lengths = np.diff(views.terms[:_ROWS].indptr)
    if (lengths * (lengths - 1)).sum() / 2 < LEAST_PAIRS:
        return False
    surprises = [
        [_surprise(views.terms[tested].sign(), each) for each in _profiles(views, known)]
        for known, tested in permutations(halves)
        if views.terms[known].nnz and views.terms[tested].nnz
    ]
    return bool(surprises) and bool(np.mean(surprises, 0).max() < CLEAR)


def _profiles(views: Views, rows: np.ndarray) -> list[np.ndarray]:
    """Unit rows [V, d] that say what each word comes with: broadly, finely, and in meaning."""
    terms = views.terms[rows]
    by_words = latent_analysis(terms, _FINE).directions * (terms.sum(0)[:, None] > 0)
    by_vectors = [terms.T @ each[rows] for each in views.directions[1:]]
    return [normalize(each) for each in (by_words[:, :_BROAD], by_words, *by_vectors)]


def _surprise(held: Matrix, profiles: np.ndarray) -> float:
    """How far the likeness of words [V, d] within the rows exceeds that within shuffled rows."""
    uses, random = held.sum(0), np.random.default_rng(0)
    profiles = profiles - uses @ profiles / uses.sum()
    squares, weights = (profiles**2).sum(1), 1 / np.diff(held.indptr).clip(1)

    def likeness(words: np.ndarray) -> float:
        rows = Matrix((held.data, words, held.indptr), held.shape, copy=True)
        rows.sum_duplicates()
        rows = rows.sign()
        return float(weights @ (((rows @ profiles) ** 2).sum(1) - rows @ squares))

    shuffled = [likeness(random.permutation(held.indices)) for _ in range(_SHUFFLES)]
    return float((likeness(held.indices) - np.mean(shuffled)) / (np.std(shuffled) + 1e-9))
