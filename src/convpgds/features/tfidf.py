"""TF-IDF over the corpus's own tokens. Its uses differ only in what each term weighs."""

from typing import NamedTuple, Self, TypeAlias

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from convpgds.kernels.batch import Batch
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
        blocks.append(_counts(batch, *_occurrences(batch, n_words, bigrams), n_terms))
    return sparse.vstack(blocks, format="csr")


def _occurrences(batch: Batch, n_words: int, bigrams: bool) -> tuple[np.ndarray, np.ndarray]:
    """[n] the position at which each term ends, and its column in `count_terms`."""
    terms = batch.words.numpy()
    keep, positions = (terms > 0) & (terms < n_words), np.arange(len(terms))
    if bigrams:
        pairs = keep[:-1] & keep[1:] & (batch.columns[1:].numpy() > 0)
        terms = np.r_[terms, terms[:-1] * n_words + terms[1:]]
        keep, positions = np.r_[keep, pairs], np.r_[positions, positions[1:]]
    return positions[keep], terms[keep]


def _documents(batch: Batch, positions: np.ndarray) -> np.ndarray:
    return batch.document_of_sentence[batch.sentence_of_entry].numpy()[positions]


def _counts(batch: Batch, positions: np.ndarray, columns: np.ndarray, n_terms: int) -> Matrix:
    cells, ones = (_documents(batch, positions), columns), np.ones(len(columns), np.float32)
    return sparse.csr_array((ones, cells), (batch.n_documents, n_terms))


def tf_idf(counts: Matrix, weights: np.ndarray) -> Matrix:
    """[n, terms] unit rows: 1 plus the log of each count, times its term's weight."""
    terms = counts.copy()
    terms.data = ((1 + np.log(terms.data)) * weights[terms.indices]).astype(np.float32)
    terms.eliminate_zeros()
    lengths = np.sqrt(terms.power(2, np.float64).sum(1))  # scikit-learn is slow to import
    terms.data /= np.repeat(lengths, np.diff(terms.indptr))
    return terms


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

    def __init__(self, corpus: Corpus, bigrams: bool = False, most_pairs: int | None = None):
        self.corpus, self.bigrams, self.most_pairs = corpus, bigrams, most_pairs

    def fit_transform(self, indices: np.ndarray) -> Matrix:
        counts = count_terms(self.corpus, indices, self.bigrams)
        terms, frequencies = np.unique(counts.indices, return_counts=True)
        words = np.arange(len(self.corpus.codebook.words))
        pairs = (frequencies > 1) & (terms >= len(words))
        commonest = np.argsort(-frequencies[pairs], kind="stable")[: self.most_pairs]
        self.terms = np.union1d(words, terms[pairs][commonest])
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


class Terms(NamedTuple):
    """A fitted `TfIdf` as a model keeps it. It reads batches on the CPU."""

    n_words: int  # of the vocabulary then; a word that an update adds is no term
    ids: Tensor  # [F] ascending, as the columns of `count_terms`
    weights: Tensor  # [F] as `tf_idf` takes them

    @classmethod
    def of(cls, fitted: TfIdf) -> Self:
        arrays = fitted.terms.astype(np.int64), fitted.weights.astype(np.float32)
        return cls(len(fitted.corpus.codebook.words), *map(torch.from_numpy, arrays))

    def read(self, batch: Batch) -> Matrix:
        """[J, F] as `TfIdf.transform`."""
        return tf_idf(_counts(batch, *self._find(batch), len(self.ids)), self.weights.numpy())

    def by_position(self, batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """[n] positions, columns and values: `read`, divided evenly among each term's words."""
        positions, columns = self._find(batch)
        if not len(positions):
            return positions, columns, np.zeros(0)
        cells, counts = (
            (_documents(batch, positions), columns),
            _counts(batch, positions, columns, len(self.ids)),
        )
        pairs = self.ids.numpy()[columns] >= self.n_words
        values = tf_idf(counts, self.weights.numpy())[cells] / counts[cells] / (1.0 + pairs)
        return (
            np.r_[positions, positions[pairs] - 1],
            np.r_[columns, columns[pairs]],
            np.r_[values, values[pairs]],
        )

    def _find(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        ids = self.ids.numpy()
        positions, terms = _occurrences(batch, self.n_words, ids[-1] >= self.n_words)
        columns = np.searchsorted(ids, terms).clip(max=len(ids) - 1)
        return positions[ids[columns] == terms], columns[ids[columns] == terms]
