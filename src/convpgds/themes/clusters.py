"""Steady clusters of documents, from their words alone.

k-means finds the rough subjects, but sees only a few latent directions. `refine` then lets every
word vote, and moves documents far more than further runs of k-means would.
"""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from convpgds.features.neighbours import in_threads
from convpgds.features.tfidf import Matrix
from convpgds.kernels.keys import derive

DIRECTIONS_A_CLUSTER = 5
RUNS = 12
ROUNDS, MOST_ROUNDS = 14, 80
SHARPNESS = 2.0  # rows have unit length, so evidence needs a scale
_CELLS = 1_000_000  # entries times clusters in one block


def agreed_clusters(vectors: np.ndarray, n: int, key: int, runs: int = RUNS) -> np.ndarray:
    """[rows, n] of 0 and 1: the clusters that many runs of k-means have in common."""
    marks = np.hstack([_k_means(vectors, n, derive(key, run), 1) for run in range(runs)])
    marks /= np.sqrt(marks.sum(0).clip(1))
    _, directions = np.linalg.eigh(marks.T @ marks)
    return _k_means(normalize(marks @ directions[:, -n:]), n, key, 4)


def _k_means(vectors: np.ndarray, n: int, key: int, starts: int) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # equal rows
        clusters = KMeans(n, n_init=starts, max_iter=15, random_state=key % 2**32).fit(vectors)
    return np.eye(n, dtype=np.float32)[clusters.labels_]


def refine(
    terms: Matrix, memberships: np.ndarray, held: np.ndarray | None = None, rounds: int = ROUNDS
) -> np.ndarray:
    """[n, M] move each row, unless it is `held` [n], to the cluster whose words predict its own."""
    for _ in range(rounds):
        evidence = SHARPNESS * log_evidence(terms, memberships)
        fresh = np.exp(evidence - evidence.max(1, keepdims=True))
        # All rows move at once, so a whole step would let two clusters swap for ever.
        moved = 0.25 * memberships + 0.75 * fresh / fresh.sum(1, keepdims=True)
        memberships = moved if held is None else np.where(held[:, None], memberships, moved)
    return memberships


def refine_until_sure(terms: Matrix, memberships: np.ndarray) -> np.ndarray:
    """`refine`, and go on while rows are undecided or fast growing surer.

    Where subjects are faint, k-means finds almost nothing, and they emerge only over many rounds.
    """
    memberships = refine(terms, memberships, rounds=ROUNDS - 1)
    for _ in range(MOST_ROUNDS - ROUNDS + 1):
        before, memberships = memberships.max(1).mean(), refine(terms, memberships, rounds=1)
        if 0.25 < memberships.max(1).mean() < 1.01 * before:
            break
    return memberships


def log_evidence(terms: Matrix, memberships: np.ndarray) -> np.ndarray:
    """[n, M] the log likelihood of each row under each cluster's words, with its own left out.

    Counting its own would hold a row wherever it began. A cluster's prior is the whole text's
    words, at the weight of an average cluster.
    """
    n_clusters, totals = memberships.shape[1], terms.sum(0) + 1e-3
    smoothed = (terms.T @ memberships + totals[:, None] / n_clusters).astype(np.float32)
    sizes = smoothed.sum(0) - terms.sum(1)[:, None] * memberships
    evidence = -terms.sum(1)[:, None] * np.log(sizes)
    step = max(_CELLS * terms.shape[0] // (n_clusters * terms.nnz + 1), 1)

    def of_block(first: int) -> np.ndarray:
        block, own = terms[first : first + step], memberships[first : first + step]
        others = smoothed[block.indices] - block.data[:, None] * own.repeat(
            np.diff(block.indptr), 0
        )
        adding = Matrix((block.data, np.arange(block.nnz), block.indptr), (len(own), block.nnz))
        return adding @ np.log(others, out=others)

    return evidence + np.vstack(in_threads(of_block, range(0, terms.shape[0], step)))
