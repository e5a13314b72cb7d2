"""Latent semantic analysis: the few directions along which weighted words vary most."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from convpgds.features.tfidf import Matrix


class Latent(NamedTuple):
    rows: np.ndarray  # [n, size] each row's coordinates
    strengths: np.ndarray  # [size], falling
    directions: np.ndarray  # [terms, size]


def latent_analysis(terms: Matrix, size: int, iterations: int = 4) -> Latent:
    """At most `size` directions of `terms` [n, terms]. The seed of a run plays no part."""
    left, strengths, right = randomized_svd(
        terms, min(size, *terms.shape), n_iter=iterations, random_state=0
    )
    return Latent(left * strengths, strengths, right.T)


def latent_rows(terms: Matrix, voices: np.ndarray, size: int) -> np.ndarray:
    """[n, <= size] centred unit rows, each weighed by its `voices`. One with no term stays 0."""
    worded = np.diff(terms.indptr)[:, None] > 0
    rows = latent_analysis(sparse.diags_array(np.sqrt(voices)) @ terms, size).rows
    rows = normalize(rows * worded)
    return normalize((rows - rows.sum(0) / max(int(worded.sum()), 1)) * worded)
