"""A record of which texts a model learned from, that cannot be read back into them.

A text is hashed as the model reads it: by its words' numbers, with 0 for every unknown word. So a
word outside the vocabulary leaves no trace, and texts that the model cannot tell apart are one.
A set keeps just enough of each hash to answer "was this among them?", in four bytes a text.
"""

from hashlib import blake2b
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from convpgds.text import Corpus
from convpgds.text.batches import in_blocks, readable_part

_ROOM = 1 << 20  # values for each member of a set, so one other text in as many passes for one


class Seen(NamedTuple):
    """What one training or one update read. Each set is as `_to_set` gives it."""

    n_words: int  # of the vocabulary then; an update only adds to its end
    texts: Tensor
    labelled: Tensor  # the texts whose labels were used

    @classmethod
    def of(cls, corpus: Corpus, uses_labels: bool = True, also: ArrayLike = ()) -> Self:
        """Validation counts too, since it chooses when to stop and sets the confidence."""
        rows = readable_part(corpus, np.r_[corpus.train, corpus.validation, also].astype(np.int64))
        hashes = _hashes(corpus, rows, n_words := len(corpus.codebook.words))
        return cls(n_words, _to_set(hashes), _to_set(hashes[corpus.labelled[rows] & uses_labels]))


class Overlap(NamedTuple):
    texts: np.ndarray  # bool [n] whether the model saw a document's text
    labelled: np.ndarray  # bool [n] whether it saw that text with a label


def find_overlap(record: list[Seen], corpus: Corpus, rows: np.ndarray) -> Overlap:
    texts, labelled = np.zeros((2, len(rows)), bool)
    for seen in record:
        hashes = _hashes(corpus, rows, seen.n_words)
        texts |= _is_in(hashes, seen.texts)
        labelled |= _is_in(hashes, seen.labelled)
    return Overlap(texts, labelled & texts)


def _hashes(corpus: Corpus, rows: np.ndarray, n_words: int) -> np.ndarray:
    """int64 [n], not negative. Checkpoints depend on these values."""
    found = []
    for block in in_blocks(corpus, rows, 1):
        words = corpus.batch(block).words.numpy()
        words = np.where(words < n_words, words, 0).astype("<i4")
        bounds = pairwise([0, *np.cumsum(corpus.token_counts[block]).tolist()])
        found += [
            int.from_bytes(blake2b(words[a:b].data, digest_size=7).digest()) for a, b in bounds
        ]
    return np.array(found, np.int64)


def _to_set(hashes: np.ndarray) -> Tensor:
    """int32 [different hashes] the gaps between their sorted remainders. They average `_ROOM`."""
    members = np.unique(hashes)
    remainders = np.sort(members % (len(members) * _ROOM))
    return torch.from_numpy(np.diff(remainders, prepend=0).astype(np.int32))


def _is_in(hashes: np.ndarray, gaps: Tensor) -> np.ndarray:
    return np.isin(hashes % max(len(gaps) * _ROOM, 1), gaps.numpy().cumsum(dtype=np.int64))
