"""TF-IDF over the corpus's own tokens. Its uses differ only in what each term weighs."""

from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from convpgds.text import Corpus
from convpgds.text.batches import in_blocks

COMMON_SHARE = 0.1  # of the documents: a word in more is grammar, as far as subjects go
ANSWER_SHARE = 0.01  # of the documents with a word, which must hold no other

Matrix: TypeAlias = sparse.csr_array


def count_terms(corpus: Corpus, indices: np.ndarray, bigrams: bool = False) -> Matrix:
    """[documents, terms] counts of known words, and after the first V columns of adjacent pairs."""
    n_words = len(corpus.codebook.words)
    n_terms = n_words * (n_words if bigrams else 1)  # word 0 is unknown, so pairs start at V
    blocks = [sparse.csr_array((0, n_terms), dtype=np.float32)]
    for block in in_blocks(corpus, indices, n_filters=3):
        batch = corpus.batch(block)
        terms, rows = (
            batch.words.numpy(),
            batch.document_of_sentence[batch.sentence_of_entry].numpy(),
        )
        keep = terms > 0
        if bigrams:
            pairs = keep[:-1] & keep[1:] & (batch.columns[1:].numpy() > 0)
            terms, rows = np.r_[terms, terms[:-1] * n_words + terms[1:]], np.r_[rows, rows[1:]]
            keep = np.r_[keep, pairs]
        ones, shape = np.ones(keep.sum(), np.float32), (len(block), n_terms)
        blocks.append(sparse.csr_array((ones, (rows[keep], terms[keep])), shape))
    return sparse.vstack(blocks, format="csr")


def tf_idf(counts: Matrix, weights: np.ndarray) -> Matrix:
    """[n, terms] unit rows: 1 plus the log of each count, times its term's weight."""
    terms = counts.copy()
    terms.data = ((1 + np.log(terms.data)) * weights[terms.indices]).astype(np.float32)
    terms.eliminate_zeros()
    return normalize(terms) if terms.shape[0] else terms


def spread_of(counts: Matrix) -> np.ndarray:
    """[terms] how many rows hold each."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def inverse_frequency(counts: Matrix) -> np.ndarray:
    return np.log((1 + counts.shape[0]) / (1 + spread_of(counts))) + 1


def subject_terms(
    counts: Matrix, focus: np.ndarray | float = 1.0, voices: np.ndarray | None = None
) -> Matrix:
    """`tf_idf` less the words of one voice [n] and those that are common, times their `focus` [V].

    The common words that go hold at most half of the text, which spares a narrow vocabulary.
    A word that people give as their whole answer stays, however common.
    """
    n_rows, spread = counts.shape[0], spread_of(counts)
    order, commonest = np.argsort(-spread, kind="stable"), np.zeros(len(spread), bool)
    commonest[order] = counts.sum(0)[order].cumsum() <= counts.sum() / 2
    common = commonest & (spread > (max(COMMON_SHARE * n_rows, 20) if n_rows > 40 else n_rows / 2))
    voices = np.ones(n_rows) if voices is None else voices
    shared, alone = ((voices * rows) @ counts.sign() for rows in (1, counts.sum(1) == 1))
    common &= alone <= np.maximum(1, ANSWER_SHARE * spread)
    return tf_idf(counts, inverse_frequency(counts) * (shared > 1) * ~common * focus)


class TfIdf:
    """`tf_idf` that other documents can be given too. A pair counts if two fitted ones hold it."""

    def __init__(self, corpus: Corpus, bigrams: bool = False) -> None:
        self.corpus, self.bigrams = corpus, bigrams

    def fit_transform(self, indices: np.ndarray) -> Matrix:
        counts = count_terms(self.corpus, indices, self.bigrams)
        terms, frequencies = np.unique(counts.indices, return_counts=True)
        self.terms = np.union1d(np.arange(len(self.corpus.codebook.words)), terms[frequencies > 1])
        counts = self._select(counts)
        # A word that no fitted document holds would only shrink the others, through the norm.
        self.weights = inverse_frequency(counts) * (spread_of(counts) > 0)
        return tf_idf(counts, self.weights)

    def transform(self, indices: np.ndarray) -> Matrix:
        return tf_idf(self._select(count_terms(self.corpus, indices, self.bigrams)), self.weights)

    def _select(self, counts: Matrix) -> Matrix:
        """The columns `self.terms`, without the V x V lookup table that indexing would build."""
        columns = np.searchsorted(self.terms, counts.indices).clip(max=len(self.terms) - 1)
        values = counts.data * (self.terms[columns] == counts.indices)
        parts = values, columns.astype(np.int32), counts.indptr.astype(np.int32)
        selected = sparse.csr_array(parts, (counts.shape[0], len(self.terms)))
        selected.eliminate_zeros()
        return selected
