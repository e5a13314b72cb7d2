"""The part of a corpus that a run studies before it fits, and all that is known of it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from convpgds.features.latent import Latent, latent_analysis, latent_vectors
from convpgds.features.neighbours import link_neighbours, smooth
from convpgds.features.pieces import Pieces, cut_pieces, mostly_long
from convpgds.features.source import WORDS_ALONE, Source
from convpgds.features.tfidf import Matrix, TfIdf, subject_terms
from convpgds.text import Corpus
from convpgds.text.batches import sample_by_tokens, sample_documents

MAX_DOCUMENTS, MAX_TOKENS = 15_000, 3_000_000
WORD_TOKENS = 12_000_000  # a rare word's vector needs more text than a subject does


class Sample:
    """The documents `rows` of a corpus, as n pieces.

    Each feature is built on first use and then shared, so treat it as read-only.
    """

    def __init__(
        self,
        corpus: Corpus,
        rows: np.ndarray,
        source: Source = WORDS_ALONE,
        whole: bool = False,
    ) -> None:
        """With `whole`, each document is one piece, however long."""
        self.corpus, self.rows, self.source = corpus, rows, source
        self._is_cut = not whole and mostly_long(corpus, rows)
        self._vectors: dict[int, np.ndarray] = {}
        self._word_analyses: dict[int, Latent] = {}

    @classmethod
    def of_training(
        cls, corpus: Corpus, also: Sequence[np.ndarray] = (), source: Source = WORDS_ALONE
    ) -> Self:
        """A fixed sample of the training documents, joined by one of each set in `also`."""
        samples = (sample_documents(rows, MAX_DOCUMENTS) for rows in (corpus.train, *also))
        parts = [sample_by_tokens(corpus, rows, MAX_TOKENS) for rows in samples]
        return cls(corpus, np.unique(np.concatenate(parts)), source)

    @cached_property
    def pieces(self) -> Pieces:
        return cut_pieces(self.corpus, self.rows, self._is_cut)

    @cached_property
    def meaning(self) -> np.ndarray | None:
        """[n, d] each piece's unit vector, or zeros if it tells nothing; None by words alone."""
        if not self.source.provenance.size:
            return None
        return self.source.of_pieces(self.corpus, self.rows, self._is_cut)

    @cached_property
    def focus(self) -> np.ndarray:
        return self.pieces.focus()

    @cached_property
    def terms(self) -> Matrix:
        """[n, V] unit rows of the words that can tell subjects apart."""
        return subject_terms(self.pieces.counts, self.focus)

    @cached_property
    def neighbours(self) -> Matrix:
        """[n, n] weights of the pieces most alike in their words; rows sum to 1."""
        return link_neighbours(self.terms)

    def vectors(self, size: int) -> np.ndarray:
        """[n, directions] unit rows: the sentence encoder's, or about `size` latent directions."""
        if self.meaning is not None:
            return smooth(self.meaning)
        if size not in self._vectors:
            self._vectors[size] = latent_vectors(self.terms, size)
        return self._vectors[size]

    def word_analysis(self, size: int) -> Latent:
        """Directions of all the words, common ones too, in up to `WORD_TOKENS` of training text."""
        if size not in self._word_analyses:
            rows = sample_by_tokens(self.corpus, self.corpus.train, WORD_TOKENS)
            terms = TfIdf(self.corpus).fit_transform(rows)
            self._word_analyses[size] = latent_analysis(terms, size, iterations=3)
        return self._word_analyses[size]
