"""Groups of texts of about even size: k-means finds them roughly, and the mixture settles them."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from convpgds.features.views import Views
from convpgds.themes.mixture import ROUNDS, log_evidence, settle

DIRECTIONS_A_CLUSTER, LEAST_DIRECTIONS = 3, 5
RUNS, TRIES = 5, 10  # of k-means for one try, and of those
_ALL_CENTRES, _TRIED_CLUSTERS = 240, 40  # many clusters get fewer of each, as luck evens out
_QUICK_ROUNDS = 4


def even_groups(views: Views, n: int, random: np.random.Generator) -> np.ndarray:
    """[rows] the likeliest of a few tries at n groups."""

    def fit(groups: np.ndarray) -> float:
        marks = np.eye(n, dtype=np.float32)[groups]
        return float(views.voices @ (log_evidence(views, marks) * marks).sum(1))

    points, tries = points_for(views, n), np.clip(_TRIED_CLUSTERS // n, 1, TRIES)
    starts = (agreed_clusters(points, views.voices, n, random) for _ in range(tries))
    return max((settled(views, start) for start in starts), key=fit)


def fine_groups(views: Views, n: int, random: np.random.Generator) -> np.ndarray:
    """[rows] one quick try. Sizes are not learned, so that no group swallows its like."""
    clusters = _k_means(points_for(views, n), views.voices, n, random)
    return settled(views, clusters, _QUICK_ROUNDS, learn_sizes=False)


def points_for(views: Views, n_clusters: int) -> np.ndarray:
    return views.points(LEAST_DIRECTIONS + DIRECTIONS_A_CLUSTER * n_clusters)


def agreed_clusters(
    points: np.ndarray, voices: np.ndarray, n: int, random: np.random.Generator
) -> np.ndarray:
    """[rows] the n clusters that several runs of k-means have in common."""
    eye, runs = sparse.eye_array(n, dtype=np.float32, format="csr"), _ALL_CENTRES // n
    marks = [eye[_k_means(points, voices, n, random)] for _ in range(np.clip(runs, 1, RUNS))]
    joined = normalize(sparse.hstack(marks), axis=0)
    directions = np.linalg.eigh((joined.T @ joined).toarray())[1][:, -n:]
    return _k_means(normalize(joined @ directions), voices, n, random)


def settled(
    views: Views, groups: np.ndarray, rounds: int = ROUNDS, learn_sizes: bool = True
) -> np.ndarray:
    """[rows] `groups` after the mixture's moves. One that they would empty keeps its first rows."""
    n = groups.max() + 1
    moved = settle(views, np.eye(n, dtype=np.float32)[groups], rounds, learn_sizes).argmax(1)
    while len(emptied := np.setdiff1d(groups, moved)):
        moved = np.where(np.isin(groups, emptied), groups, moved)
    return moved


def _k_means(
    points: np.ndarray, voices: np.ndarray, n: int, random: np.random.Generator
) -> np.ndarray:
    """[rows] with no cluster empty, even where rows are equal."""
    model = KMeans(n, n_init=1, max_iter=15, random_state=random.integers(2**32))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        clusters = model.fit_predict(points, sample_weight=voices).astype(int)
    for empty in np.setdiff1d(np.arange(n), clusters):
        clusters[np.flatnonzero(clusters == np.bincount(clusters).argmax())[-1]] = empty
    return clusters
