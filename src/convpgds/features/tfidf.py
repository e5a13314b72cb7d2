"""TF-IDF over the corpus's own tokens, for the baseline, the teacher and word vectors."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from convpgds.text import Corpus
from convpgds.text.batches import in_blocks


def count_terms(corpus: Corpus, indices: np.ndarray, bigrams: bool = False) -> sparse.csr_array:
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


class TfIdf:
    """Sublinear, length-normalised TF-IDF. Pairs count if two of the fitted documents hold them."""

    def __init__(self, corpus: Corpus, bigrams: bool = False) -> None:
        self.corpus, self.bigrams = corpus, bigrams

    def fit_transform(self, indices: np.ndarray) -> sparse.csr_array:
        counts = count_terms(self.corpus, indices, self.bigrams)
        terms, frequencies = np.unique(counts.indices, return_counts=True)
        self.terms = np.union1d(np.arange(len(self.corpus.codebook.words)), terms[frequencies > 1])
        counts = self._select(counts)
        self.weighting = TfidfTransformer(sublinear_tf=True).fit(counts)
        # A word that no fitted document holds would only shrink the others, through the norm.
        self.weighting.idf_ *= np.isin(self.terms, terms)
        return self.weighting.transform(counts)

    def transform(self, indices: np.ndarray) -> sparse.csr_array:
        counts = self._select(count_terms(self.corpus, indices, self.bigrams))
        return self.weighting.transform(counts) if len(indices) else counts

    def _select(self, counts: sparse.csr_array) -> sparse.csr_array:
        """The columns `self.terms`, without the V x V lookup table that indexing would build."""
        columns = np.searchsorted(self.terms, counts.indices).clip(max=len(self.terms) - 1)
        values = counts.data * (self.terms[columns] == counts.indices)
        parts = values, columns.astype(np.int32), counts.indptr.astype(np.int32)
        selected = sparse.csr_array(parts, (counts.shape[0], len(self.terms)))
        selected.eliminate_zeros()
        return selected
