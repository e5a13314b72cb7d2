"""Word vectors learned from the training text alone, and clusters of words."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from convpgds.features.sample import Sample

CLUSTERED_WORDS = 8_000
VECTOR_SIZE = 128


def corpus_vectors(sample: Sample, size: int) -> np.ndarray:
    """[V, n <= size] unit vectors that are close for words that share documents."""
    _, strengths, directions = sample.word_analysis(size + 1)
    first = int(len(strengths) > 1)  # the leading direction only reflects frequency
    return normalize((directions * strengths)[:, first:])


def cluster_words(vectors: np.ndarray, word_counts: np.ndarray, n: int, seed: int) -> np.ndarray:
    """[V] each word's cluster, of at most n, by k-means on the commonest words."""
    common = vectors[:CLUSTERED_WORDS]  # the vocabulary is in order of frequency
    n = min(n, len(np.unique(common.round(3), axis=0)))
    clusters = KMeans(n, n_init=1, max_iter=15, init="random", random_state=seed % 2**32)
    return clusters.fit(common, sample_weight=np.sqrt(word_counts[: len(common)] + 1.0)).predict(
        vectors
    )
