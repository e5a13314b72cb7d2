"""Word vectors learned from the training text alone, and clusters of words."""

from weakref import WeakKeyDictionary

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from convpgds.features.tfidf import TfIdf
from convpgds.text import Corpus
from convpgds.text.batches import sample_by_tokens

SAMPLE_TOKENS = 12_000_000
CLUSTERED_WORDS = 8_000
VECTOR_SIZE = 128

_FOUND: WeakKeyDictionary[Corpus, dict[int, tuple[np.ndarray, np.ndarray]]] = WeakKeyDictionary()


def latent_directions(corpus: Corpus, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Latent semantic analysis of training text: directions [V, n <= size] and strengths [n].

    The start, the teacher and further chains share them, so treat them as read-only.
    """
    found = _FOUND.setdefault(corpus, {})
    if size not in found:
        matrix = TfIdf(corpus).fit_transform(sample_by_tokens(corpus, corpus.train, SAMPLE_TOKENS))
        _, strengths, directions = randomized_svd(
            matrix, min(size, *matrix.shape), n_iter=3, random_state=0
        )
        found[size] = directions.T, strengths
    return found[size]


def corpus_vectors(corpus: Corpus, size: int) -> np.ndarray:
    """[V, n <= size] unit vectors that are close for words that share documents."""
    directions, strengths = latent_directions(corpus, size + 1)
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
