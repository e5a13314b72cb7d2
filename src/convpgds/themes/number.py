"""How many themes a collection supports."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from convpgds.features.latent import latent_vectors
from convpgds.features.sample import Sample
from convpgds.features.tfidf import subject_terms
from convpgds.text.batches import sample_documents
from convpgds.themes.clusters import (
    DIRECTIONS_A_CLUSTER,
    agreed_clusters,
    refine,
)

CANDIDATES = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30)
# What each theme must save on a hidden word: these nats, and this share of the best gain.
PRICE, RELATIVE_PRICE = 0.001, 0.005
_ROWS, _HIDDEN_SHARE = 4_000, 0.2


class Choice(NamedTuple):
    themes: int
    gain: float  # nats that the clusters save on a hidden word; at or below 0 they are noise


def choose_themes(sample: Sample, most: int = CANDIDATES[-1]) -> Choice:
    """The number of clusters that best predicts hidden words, after each has paid its price.

    A large collection supports hundreds, which nobody would read, so the candidates end near the
    cube root of its size. The seed plays no part.
    """
    counts = sample.pieces.counts[sample_documents(np.arange(len(sample.pieces.documents)), _ROWS)]
    size = max(len(sample.corpus.train), counts.shape[0])
    candidates = [n for n in CANDIDATES if n <= min(1.3 * size ** (1 / 3), most)] or [min(most, 2)]
    if counts.shape[0] < candidates[-1]:  # nothing to cluster, which the start will explain
        return Choice(candidates[0], 0.0)
    seen = subject_terms(counts, sample.focus)
    hidden = seen.sign()
    hidden.data *= np.random.default_rng(0).random(seen.nnz) < _HIDDEN_SHARE
    seen = seen - seen * hidden
    vectors = latent_vectors(seen, DIRECTIONS_A_CLUSTER * candidates[len(candidates) // 2])

    overall = (seen.sum(0)[:, None] + 1e-3) / (seen.sum() + 1e-3 * seen.shape[1])

    def score(memberships: np.ndarray) -> float:
        """Each cluster is half the whole text, so that splitting one in two gains nothing."""
        words = seen.T @ memberships + 1e-9 * overall
        evidence = hidden @ np.log((words / words.sum(0) + overall) / 2)
        return float(logsumexp(evidence, 1, memberships).sum()) / max(hidden.sum(), 1)

    alone = score(np.ones((len(vectors), 1), np.float32))
    clusterings = (agreed_clusters(vectors, n, key=0, runs=2) for n in candidates)
    gains = np.array([score(refine(seen, each, rounds=4)) - alone for each in clusterings])
    best = np.argmax(gains - (PRICE + RELATIVE_PRICE * abs(gains.max())) * np.array(candidates))
    return Choice(candidates[best], float(gains[best]))
