"""Bags of words of a size in which sharing a word means sharing a subject."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from convpgds.text import Corpus
from convpgds.text.batches import in_blocks
from convpgds.text.ragged import gather

LONG_DOCUMENT = 600  # tokens
PIECE_TOKENS = 150


class Pieces(NamedTuple):
    counts: sparse.csr_array  # [n, V] of known words
    documents: np.ndarray  # [n] the document that each lies in

    def focus(self) -> np.ndarray:
        """[V] from 0, for a word spread evenly through its documents, to 1, for one that clumps.

        A subject fills a stretch of a long document, and its author's style fills all of it. This
        compares repeats within a piece with what shuffling each document would give.
        """
        _, owners = np.unique(self.documents, return_inverse=True)
        if not len(owners) or owners.max() + 1 == len(owners):
            return np.ones(self.counts.shape[1])
        lengths = self.counts.sum(1) + 1e-9
        together = np.bincount(owners, lengths**2) / np.bincount(owners, lengths) ** 2
        whole = sparse.csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))
        whole = whole @ self.counts
        seen = (self.counts.power(2) - self.counts).sum(0)
        by_chance = together @ (whole.power(2) - whole)
        return (1 - (by_chance + 2) / (seen + 8)).clip(0) ** 2  # rare words count as subjects


def mostly_long(corpus: Corpus, indices: np.ndarray) -> bool:
    """A few long documents among short ones stay whole, or each would pass for a subject."""
    return bool(len(indices) and np.median(corpus.token_counts[indices]) > LONG_DOCUMENT)


def piece_numbers(corpus: Corpus, indices: np.ndarray, cut: bool) -> np.ndarray:
    """[T] the piece, counted from 0, of each of these documents' sentences."""
    sentences, bounds = gather(corpus.document_offsets, indices)
    owners, starts = (
        np.arange(len(indices)).repeat(np.diff(bounds)),
        corpus.sentence_offsets[sentences],
    )
    places = (starts - starts[bounds[owners]]) // PIECE_TOKENS
    opens = (np.diff(owners, prepend=-1) != 0) | (cut & (np.diff(places, prepend=0) != 0))
    return opens.cumsum() - 1


def cut_pieces(corpus: Corpus, indices: np.ndarray, cut: bool) -> Pieces:
    """Whole documents; or runs of sentences, where they are `cut` for holding many subjects."""
    n_words = len(corpus.codebook.words)
    counts, documents = [sparse.csr_array((0, n_words), dtype=np.float32)], [indices[:0]]
    for block in in_blocks(corpus, indices, n_filters=3):
        batch = corpus.batch(block)
        owners, numbers = batch.document_of_sentence.numpy(), piece_numbers(corpus, block, cut)
        opens = np.diff(numbers, prepend=-1) > 0
        rows, words = numbers[batch.sentence_of_entry.numpy()], batch.words.numpy()
        cells = rows[words > 0].astype(np.int32), words[words > 0].astype(np.int32)
        ones = np.ones(len(cells[0]), np.float32)
        counts.append(sparse.csr_array((ones, cells), (opens.sum(), n_words)))
        documents.append(block[owners[opens]])
    return Pieces(sparse.vstack(counts, format="csr"), np.concatenate(documents))
