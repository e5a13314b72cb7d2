"""Choosing documents from a corpus, and walking them in batches of bounded size."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from convpgds.text import Corpus

CELLS = 3_000_000
"""Tokens times filters in one batch. Several arrays of this size exist at once."""


def in_blocks(corpus: Corpus, indices: np.ndarray, n_filters: int) -> Iterator[np.ndarray]:
    """`indices` in order, in runs of about `CELLS / n_filters` tokens."""
    blocks = np.cumsum(corpus.token_counts[indices] + 1) // max(CELLS // n_filters, 1)
    if len(indices):
        yield from np.split(indices, np.flatnonzero(np.diff(blocks)) + 1)


def sample_by_tokens(corpus: Corpus, indices: np.ndarray, n_tokens: int) -> np.ndarray:
    """A fixed random subset of `indices`, in order, that holds about `n_tokens` tokens."""
    shuffled = np.random.default_rng(0).permutation(indices)
    enough = np.searchsorted(np.cumsum(corpus.token_counts[shuffled]), n_tokens)
    return np.sort(shuffled[: enough + 1])


def sample_documents(indices: np.ndarray, most: int) -> np.ndarray:
    """A fixed random subset of at most `most` of `indices`, in order."""
    return np.sort(np.random.default_rng(0).permutation(indices)[:most])


def labelled_part(corpus: Corpus, indices: np.ndarray) -> np.ndarray:
    return indices[corpus.labelled[indices]]


def readable_part(corpus: Corpus, indices: np.ndarray) -> np.ndarray:
    """Those with a known word. Of any other, a model can say nothing."""
    return indices[corpus.readable(indices)]


def targets_of(corpus: Corpus, indices: np.ndarray) -> Tensor:
    return torch.from_numpy(corpus.targets(indices))


def taught_rows(corpus: Corpus, parts: Sequence[str]) -> np.ndarray:
    """The labelled documents of these parts, ascending."""
    rows = np.concatenate([corpus.train[:0], *(getattr(corpus, part) for part in parts)])
    return labelled_part(corpus, np.sort(rows))
