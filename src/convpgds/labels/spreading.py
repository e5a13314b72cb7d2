"""Spreading a few labels or seeds over all the text, along its subjects."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax
from sklearn.preprocessing import normalize

from convpgds.features.sample import Sample
from convpgds.themes.clusters import agreed_clusters
from convpgds.themes.mixture import word_evidence

ROUNDS = 10
DIRECTIONS_A_THEME, LEAST_DIRECTIONS = 5, 12
SHARPNESS = 2.0  # rows have unit length, so the words' evidence needs a scale
LABEL_WEIGHT = 5.0  # a labelled piece's words count as those of this many others
SEED_ODDS = 1.0  # nats that each of a theme's seeds adds to a piece that holds it
_LEANING_ROUNDS = 4
_COSINE_SCALE = 10.0
_STRAY = 0.05  # the odds left to a theme that a piece's neighbours, or its class, speak against


def spread(
    sample: Sample,
    labels: np.ndarray,
    hits: np.ndarray,
    n_free: int = 0,
    key: int = 0,
    rounds: int = ROUNDS,
    classes: np.ndarray | None = None,
) -> np.ndarray:
    """[n, G + n_free] each piece's memberships, from `Supervision.labels` [n] and `hits` [n, G].

    Pieces start at the nearest centre of labelled or seeded ones. Then every word votes, as in
    `mixture.settle`, and so does every neighbour. Labels hold their pieces, and seeds pull theirs.
    Given the pieces' `classes` [n, C], each theme ends by leaning towards one of them, since a
    theme that straddles two would tell a classifier nothing.

    The labels' proportions play no part, as chosen labels say nothing of the classes' sizes.
    """
    held, n_themes = labels >= 0, hits.shape[1] + n_free
    known = np.eye(n_themes, dtype=np.float32)[labels] * held[:, None]
    pull = SEED_ODDS * np.pad(hits, ((0, 0), (0, n_free)))
    weights = np.where(held, LABEL_WEIGHT, 1).astype(np.float32)

    def shares(evidence: np.ndarray) -> np.ndarray:
        return np.where(held[:, None], known, softmax(evidence + pull, 1).astype(np.float32))

    memberships = shares(_COSINE_SCALE * _cosines(sample, hits, known, n_free, key))
    for left in range(rounds, 0, -1):
        evidence = SHARPNESS * word_evidence(sample.terms, memberships, weights)
        evidence += np.log(sample.neighbours @ memberships + _STRAY)
        if classes is not None and left <= _LEANING_ROUNDS:
            evidence += np.log(classes[:, (memberships.T @ classes).argmax(1)] + _STRAY)
        memberships = 0.25 * memberships + 0.75 * shares(evidence)
    return memberships


def vectors_for(sample: Sample, n_themes: int) -> np.ndarray:
    return sample.views.points(max(DIRECTIONS_A_THEME * n_themes, LEAST_DIRECTIONS))


def _cosines(
    sample: Sample, hits: np.ndarray, known: np.ndarray, n_free: int, key: int
) -> np.ndarray:
    """[n, G + n_free] to each theme's centre. Free themes take the clusters that no other does."""
    n_named = hits.shape[1]
    vectors = vectors_for(sample, n_named + n_free)
    centred = vectors - vectors.mean(0)
    sources = known[:, :n_named], hits**2 / hits.sum(1, keepdims=True).clip(1)
    centres = normalize(sum(normalize(marks.T @ centred) for marks in sources))
    if n_free:
        n, random = n_named + n_free, np.random.default_rng(key)
        clusters = np.eye(n, dtype=np.float32)[agreed_clusters(vectors, sample.voices, n, random)]
        clusters = normalize(clusters.T @ centred)
        taken = linear_sum_assignment(centres @ clusters.T, maximize=True)[1]
        centres = np.vstack([centres, np.delete(clusters, taken, 0)])
    return normalize(centred) @ centres.T
