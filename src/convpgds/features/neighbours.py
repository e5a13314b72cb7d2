"""Which rows are most alike."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize

from convpgds.features.tfidf import Matrix

NEIGHBOURS, LEAST_COSINE = 15, 0.1
_ROWS = 500  # whose cosines to all others are held at once
_MOST_THREADS = 4  # each holds a block


def nearest(points: np.ndarray, rows: np.ndarray, others_only: bool = False) -> np.ndarray:
    """[len(rows), k] the unit `points` that are most like each of `rows`."""
    k = min(NEIGHBOURS, len(points) // 20 + 1)

    def of_block(block: np.ndarray) -> np.ndarray:
        cosines = points[block] @ points.T
        cosines[np.arange(len(block)), block] = -np.inf if others_only else np.inf
        return np.argpartition(cosines, -k)[:, -k:].copy()  # a view would keep the block alive

    return np.vstack(in_threads(of_block, np.array_split(rows, len(rows) // _ROWS + 1)))


def averaging_graph(points: np.ndarray) -> Matrix:
    """[n, n] rows that average each point with those of its nearest that are at all like it."""
    near = nearest(points, np.arange(len(points)))
    alike = np.stack([(points * points[column]).sum(1) > LEAST_COSINE for column in near.T], 1)
    offsets = np.arange(len(points) + 1) * near.shape[1]
    parts = alike.ravel().astype(np.float32), near.ravel(), offsets
    return normalize(Matrix(parts, (len(points), len(points))), "l1")


def link_neighbours(terms: Matrix) -> Matrix:
    """[n, n] squared cosines to each row's nearest and to those it is nearest to; rows sum to 1."""
    n_rows, by_word, parts = terms.shape[0], terms.T.tocsr(), []
    n = min(NEIGHBOURS, n_rows // 20 + 1)
    for first in range(0, n_rows, _ROWS):
        cosines = (terms[first : first + _ROWS] @ by_word).toarray()
        np.fill_diagonal(cosines[:, first:], 0)
        near = np.argpartition(-cosines, n - 1)[:, :n]
        weights = np.take_along_axis(cosines, near, 1).ravel() ** 2
        offsets = np.arange(len(cosines) + 1) * n
        parts.append(Matrix((weights, near.ravel(), offsets), cosines.shape))
    links = sparse.vstack(parts, format="csr")
    return normalize(links + links.T, "l1")


def in_threads(work: Callable[[Any], np.ndarray], blocks: Iterable[Any]) -> list[np.ndarray]:
    """NumPy keeps to one core, but lets other threads run."""
    with ThreadPoolExecutor(min(torch.get_num_threads(), _MOST_THREADS)) as pool:
        return list(pool.map(work, blocks))
