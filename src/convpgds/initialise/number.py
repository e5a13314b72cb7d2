"""How many themes a collection supports."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from convpgds.initialise.clusters import (
    DIRECTIONS_A_CLUSTER,
    agreed_clusters,
    latent_vectors,
    log_evidence,
    refine,
    weigh_terms,
)
from convpgds.initialise.themes import sample_pieces
from convpgds.text import Corpus

CANDIDATES = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30)
PRICE = 0.00125  # nats that each theme must save on a hidden word
_ROWS, _HIDDEN_SHARE = 4_000, 0.2


class Choice(NamedTuple):
    themes: int
    gain: float  # nats that the clusters save on a hidden word; at or below 0 they are noise


def choose_themes(corpus: Corpus, most: int = CANDIDATES[-1]) -> Choice:
    """The number of clusters that best predicts hidden words, after each has paid its `PRICE`.

    A large collection supports hundreds, which nobody would read, so the candidates end near the
    cube root of its size. The seed plays no part.
    """
    pieces = sample_pieces(corpus, _ROWS)
    size = max(len(corpus.train), len(pieces.documents))
    candidates = [n for n in CANDIDATES if n <= min(1.3 * size ** (1 / 3), most)] or [min(most, 2)]
    seen = weigh_terms(pieces.counts, pieces.focus())
    hidden = seen.sign()
    hidden.data *= np.random.default_rng(0).random(seen.nnz) < _HIDDEN_SHARE
    seen = seen - seen * hidden
    vectors = latent_vectors(seen, DIRECTIONS_A_CLUSTER * candidates[len(candidates) // 2])

    def score(memberships: np.ndarray) -> float:
        evidence = log_evidence(seen, memberships, hidden)
        return float(logsumexp(evidence, 1, memberships).sum()) / max(hidden.sum(), 1)

    alone = score(np.ones((len(vectors), 1), np.float32))
    clusterings = (agreed_clusters(vectors, n, key=0, runs=2) for n in candidates)
    gains = np.array([score(refine(seen, each, rounds=4)) - alone for each in clusterings])
    best = np.argmax(gains - PRICE * np.array(candidates))
    return Choice(candidates[best], float(gains[best]))
