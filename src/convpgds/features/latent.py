"""Latent semantic analysis: the few directions along which weighted words vary most."""

from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from convpgds.features.neighbours import smooth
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


def latent_vectors(terms: Matrix, size: int) -> np.ndarray:
    """[n, <= size] unit rows, each drawn towards its neighbours'."""
    rows = latent_analysis(terms, size + 1).rows
    # The leading direction only reflects frequency, unless subjects share no word at all.
    is_shared = (abs(rows[:, 0]) > 1e-4 * abs(rows[:, 0]).max()).mean() > 0.9
    return smooth(normalize(rows[:, int(min(terms.shape) > size + 1 and is_shared) :]))
