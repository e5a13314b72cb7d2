"""What labels and seeds say of the text, laid out beside its words."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from convpgds.config.run import RunSettings
from convpgds.features.piece_vectors import encode_pieces
from convpgds.features.pieces import Pieces, cut_pieces
from convpgds.labels.seeds import find_seeds
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, sample_by_tokens, sample_documents
from convpgds.themes.clusters import (
    DIRECTIONS_A_CLUSTER,
    NEIGHBOURS,
    Matrix,
    latent_vectors,
    smooth,
    weigh_terms,
)

MAX_DOCUMENTS, MAX_TOKENS = 15_000, 2_000_000  # of the random sample
HOLDERS_A_SEED = 20  # join the sample, so that it lacks no rare seed
LEAST_DIRECTIONS = 12
_ROWS = 500  # whose cosines to all others are held at once

_GATHERED: WeakKeyDictionary[Corpus, tuple[object, "Guides"]] = WeakKeyDictionary()


class Guides(NamedTuple):
    """A sample of the training text, and what is known of its G guided themes."""

    pieces: Pieces
    terms: Matrix  # [n, V] TF-IDF
    vectors: np.ndarray  # [n, directions] unit rows
    neighbours: Matrix  # [n, n] weights of the pieces most alike in their words
    labels: np.ndarray  # [n] the theme that a label holds the piece to, or -1
    hits: np.ndarray  # [n, G] how many of each theme's seeds the piece holds
    seed_words: np.ndarray  # which must stay out of the background

    def of_classes(self, n_classes: int) -> "Guides":
        """Without the seeded themes that are no class."""
        return self._replace(hits=self.hits[:, :n_classes])


def gather_guides(settings: RunSettings, corpus: Corpus) -> Guides:
    """The choice of route, the start and the classifier share the result, so it is read-only."""
    stamp = settings.tie_themes, settings.seed_words, settings.sentence_encoder
    if corpus not in _GATHERED or _GATHERED[corpus][0] != stamp:
        _GATHERED[corpus] = stamp, _gather(settings, corpus)
    return _GATHERED[corpus][1]


def _gather(settings: RunSettings, corpus: Corpus) -> Guides:
    names = settings.guided_themes(corpus.codebook.classes)
    seeds = [seed for seed in find_seeds(settings.seed_words, corpus) if len(seed.documents)]
    labelled = labelled_part(corpus, corpus.train) if settings.tie_themes else corpus.train[:0]
    parts = [
        sample_by_tokens(corpus, sample_documents(corpus.train, MAX_DOCUMENTS), MAX_TOKENS),
        sample_by_tokens(corpus, sample_documents(labelled, MAX_DOCUMENTS), MAX_TOKENS),
    ]
    holders = [labelled[:0], *(sample_documents(each.documents, HOLDERS_A_SEED) for each in seeds)]
    parts.append(sample_by_tokens(corpus, np.unique(np.concatenate(holders)), MAX_TOKENS))
    pieces = cut_pieces(corpus, np.unique(np.concatenate(parts)))

    hits, by_word = np.zeros((len(pieces.documents), len(names)), np.float32), pieces.counts.tocsc()
    for seed in seeds:
        rows = by_word.indices[by_word.indptr[seed.word] : by_word.indptr[seed.word + 1]]
        hits[rows, names.index(seed.theme)] += np.isin(pieces.documents[rows], seed.documents)
    labels = np.full(len(hits), -1)
    if len(labelled):
        labels = corpus.targets(pieces.documents)

    terms = weigh_terms(pieces.counts, pieces.focus())
    if settings.sentence_encoder:
        vectors = smooth(encode_pieces(settings.sentence_encoder, corpus, pieces))
    else:
        vectors = latent_vectors(terms, max(DIRECTIONS_A_CLUSTER * len(names), LEAST_DIRECTIONS))
    seed_words = np.array([seed.word for seed in seeds], int)
    return Guides(pieces, terms, vectors, link_neighbours(terms), labels, hits, seed_words)


def link_neighbours(terms: Matrix) -> Matrix:
    """[n, n] squared cosines to each row's nearest and to those it is nearest to; rows sum to 1."""
    n_rows, by_word, parts = terms.shape[0], terms.T.tocsr(), []
    n = min(NEIGHBOURS, n_rows // 20 + 1)
    for first in range(0, n_rows, _ROWS):
        cosines = (terms[first : first + _ROWS] @ by_word).toarray()
        np.fill_diagonal(cosines[:, first:], 0)
        nearest = np.argpartition(-cosines, n - 1)[:, :n]
        weights = np.take_along_axis(cosines, nearest, 1).ravel() ** 2
        offsets = np.arange(len(cosines) + 1) * n
        parts.append(Matrix((weights, nearest.ravel(), offsets), cosines.shape))
    links = sparse.vstack(parts, format="csr")
    return normalize(links + links.T, "l1")
