"""The part of a corpus that a run studies before it fits, and all that is known of it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from convpgds.features.copies import count_voices, find_originals
from convpgds.features.latent import Latent, latent_analysis
from convpgds.features.neighbours import link_neighbours
from convpgds.features.pieces import LONG_DOCUMENT, Pieces, cut_pieces, mostly_long
from convpgds.features.source import WORDS_ALONE, Source
from convpgds.features.tfidf import Matrix, TfIdf, subject_terms
from convpgds.features.views import Views, build_views
from convpgds.text import Corpus
from convpgds.text.batches import readable_part, sample_by_tokens

MAX_DOCUMENTS, MAX_TOKENS = 15_000, 3_000_000
OUTSIZE_LENGTHS, OUTSIZE_SHARE = 20, 0.02  # times the median length; and of all the tokens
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
        copies: np.ndarray | None = None,
        fitted_rows: np.ndarray | None = None,
    ) -> None:
        """With `whole`, each document is one piece, however long. See also `of_training`."""
        self.corpus, self.rows, self.source = corpus, rows, source
        self._is_cut = not whole and mostly_long(corpus, rows)
        self.copies = np.ones(len(rows), np.int64) if copies is None else copies
        self.fitted_rows = rows if fitted_rows is None else fitted_rows
        self._word_analyses: dict[int, Latent] = {}

    @classmethod
    def of_training(
        cls, corpus: Corpus, also: Sequence[np.ndarray] = (), source: Source = WORDS_ALONE
    ) -> Self:
        """A sample of the distinct training texts, joined by one of each set in `also`.

        Each stands for its `copies`, near ones too. `fitted_rows` are those of the train part, each
        once for every voice. Neither depends on the order of the corpus's rows.
        """
        rows = np.unique(np.concatenate([corpus.train, *also]))
        rows = rows[~corpus.non_answers[rows]]
        rows = rows[~_is_outsize(corpus.token_counts[rows]) | corpus.labelled[rows]]
        rows = rows if source.provenance.size else readable_part(corpus, rows)
        texts, copies = corpus.distinct(rows)
        sets = [np.arange(len(texts)), *(np.flatnonzero(np.isin(texts, rows)) for rows in also)]
        chosen = [each[_first(corpus.token_counts[texts[each]], copies[each])] for each in sets]
        places = np.unique(np.concatenate(chosen))
        originals = places[find_originals([corpus.words_of(row) for row in texts[places]])]
        is_wanted = np.isin(texts[places], np.concatenate([texts[:0], *also]))
        originals = np.where(is_wanted, places, originals)
        merged = copies.copy()
        merged[places] = np.bincount(originals, copies[places], len(texts))[places]
        places = places[merged[places] > 0]
        voices = count_voices(corpus.token_counts[texts], merged) * (merged > 0)
        voices *= np.isin(texts, corpus.train)
        return cls(corpus, texts[places], source, False, merged[places], texts.repeat(voices))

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
    def owners(self) -> np.ndarray:
        """[n] the place in `rows` of each piece's document."""
        order = np.argsort(self.rows)
        return order[np.searchsorted(self.rows, self.pieces.documents, sorter=order)]

    @cached_property
    def voices(self) -> np.ndarray:
        """[n] each piece's weight in shaping the themes."""
        return count_voices(self.corpus.token_counts[self.rows], self.copies)[self.owners]

    @cached_property
    def terms(self) -> Matrix:
        """[n, V] unit rows of the words that can tell subjects apart."""
        return subject_terms(self.pieces.counts, self.focus, self.voices)

    @cached_property
    def views(self) -> Views:
        return build_views(self.terms, self.voices, self.meaning)

    @cached_property
    def neighbours(self) -> Matrix:
        """[n, n] weights of the pieces most alike in their words; rows sum to 1."""
        return link_neighbours(self.terms)

    def word_analysis(self, size: int) -> Latent:
        """Directions of all the words, common ones too, in up to `WORD_TOKENS` of training text."""
        if size not in self._word_analyses:
            rows = sample_by_tokens(self.corpus, self.corpus.train, WORD_TOKENS)
            terms = TfIdf(self.corpus).fit_transform(rows)
            self._word_analyses[size] = latent_analysis(terms, size, iterations=3)
        return self._word_analyses[size]


def _is_outsize(lengths: np.ndarray) -> np.ndarray:
    """bool [n] a long document among short ones, whose words would fill any theme it is in."""
    usual = np.median(lengths) if len(lengths) else 0
    least = max(LONG_DOCUMENT, OUTSIZE_LENGTHS * usual, OUTSIZE_SHARE * lengths.sum())
    return (lengths > least) & (usual <= LONG_DOCUMENT)


def _first(lengths: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """The places of as many texts as a sample holds. Their order is random; copies move them up."""
    order = np.argsort(np.arange(len(copies)) / copies, kind="stable")[:MAX_DOCUMENTS]
    return order[: np.searchsorted(lengths[order].cumsum(), MAX_TOKENS) + 1]
