"""Two views of a sample of texts, by their words and by their meaning, and who is near whom."""

from typing import NamedTuple, Self

import numpy as np
from sklearn.preprocessing import normalize

from convpgds.features.latent import latent_rows
from convpgds.features.neighbours import averaging_graph, nearest
from convpgds.features.tfidf import Matrix

DIRECTIONS = 100
WORDS_WEIGHT = 0.7  # beside the vectors' 1, where words are wholly trusted
NO_TRUST, FULL_TRUST = 0.15, 0.45  # the views' agreement that earns each
_PROBES = 1_500  # rows


class Views(NamedTuple):
    """Of n distinct texts. Every row has unit length, or none."""

    voices: np.ndarray  # [n] each text's weight
    terms: Matrix  # [n, V]
    vectors: np.ndarray | None  # [n, d] as the encoder gave them
    variance: float  # of the vectors about their mean, which encoders differ in
    directions: tuple[np.ndarray, ...]  # [n, <= DIRECTIONS] of the words, then of the vectors
    trust: float  # in the words, from 0 to 1
    graph: Matrix  # [n, n] a row averages a text's nearest, itself included

    def points(self, size: int) -> np.ndarray:
        """[n, <= 2 size] each view's leading directions, twice averaged over neighbours."""
        joined = _side_by_side(self.directions, self.trust, size)
        return normalize(self.graph @ normalize(self.graph @ joined))

    def take(self, rows: np.ndarray) -> Self:
        return self._replace(
            voices=self.voices[rows],
            terms=self.terms[rows],
            vectors=None if self.vectors is None else self.vectors[rows],
            directions=tuple(each[rows] for each in self.directions),
            graph=normalize(self.graph[rows][:, rows], "l1"),
        )


def build_views(terms: Matrix, voices: np.ndarray, vectors: np.ndarray | None = None) -> Views:
    """From unit `terms` [n, V], each text's `voices` [n], and unit `vectors` [n, d] or none."""
    voices, variance, trust = voices.astype(np.float32), 1.0, 1.0
    directions: tuple[np.ndarray, ...] = (latent_rows(terms, voices, DIRECTIONS),)
    if vectors is not None:
        vectors = vectors.astype(np.float32, copy=False)
        centred, variance = normalize(vectors - vectors.mean(0)), float(vectors.var(0).sum()) + 1e-3
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
        directions += (normalize(centred @ axes[:, :DIRECTIONS]),)
        trust = _trust_in_words(*directions)
    graph = averaging_graph(_side_by_side(directions, trust, DIRECTIONS))
    return Views(voices, terms, vectors, variance, directions, trust, graph)


def _trust_in_words(by_words: np.ndarray, by_vectors: np.ndarray) -> float:
    """How alike in words the vectors' neighbours are, beside the words' own neighbours.

    In a mix of languages, or where texts share no words, they are hardly alike at all.
    """
    probes = np.arange(0, len(by_words), len(by_words) // _PROBES + 1)
    across, within = (
        (by_words[nearest(view, probes, others_only=True)].mean(1) * by_words[probes]).sum(1).mean()
        for view in (by_vectors, by_words)
    )
    return float(np.interp(across / max(within, 0.05), (NO_TRUST, FULL_TRUST), (0, 1)))


def _side_by_side(directions: tuple[np.ndarray, ...], trust: float, size: int) -> np.ndarray:
    by_words, *by_vectors = (normalize(each[:, :size]) for each in directions)
    return normalize(np.hstack([WORDS_WEIGHT * trust * by_words, *by_vectors]))
