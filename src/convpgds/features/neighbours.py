"""Which rows are most alike."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize

from convpgds.features.tfidf import Matrix

NEIGHBOURS = 15
_ROWS = 500  # whose cosines to all others are held at once
_MOST_THREADS = 4  # each holds a block


def smooth(vectors: np.ndarray) -> np.ndarray:
    """Average each unit row with its nearest, twice."""
    n_rows = len(vectors)
    n = min(NEIGHBOURS, n_rows // 20) + 1
    blocks = np.array_split(vectors, n_rows // _ROWS + 1)
    nearest = in_threads(lambda b: np.argpartition(-(b @ vectors.T), n - 1)[:, :n].ravel(), blocks)
    parts = np.ones(n_rows * n, np.float32), np.concatenate(nearest), np.arange(n_rows + 1) * n
    graph = Matrix(parts, (n_rows, n_rows))
    return normalize(graph @ normalize(graph @ vectors))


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


def in_threads(work: Callable[[Any], np.ndarray], blocks: Iterable[Any]) -> list[np.ndarray]:
    """NumPy keeps to one core, but lets other threads run."""
    with ThreadPoolExecutor(min(torch.get_num_threads(), _MOST_THREADS)) as pool:
        return list(pool.map(work, blocks))
