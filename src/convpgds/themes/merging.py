"""A tree of groups, joined where they are about the same thing, however large that makes them."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from convpgds.features.tfidf import Matrix
from convpgds.features.views import Views
from convpgds.themes.mixture import word_evidence

SIZE_POWER = 0.25  # 1 is Ward's rule, which makes equal sizes; 0 leaves stray texts as groups
CLOSE, SPREAD = 0.56, 0.75  # see `_costs`
FAR, FAR_BESIDE_KEPT = 0.75, 1.4  # see `has_medley`
LEAST_VOICES = 5  # a smaller group is apart from nothing
MOST_VOICES = 3  # of one text, in measuring groups by vectors and in counting them
HALF_WORDS = 8.0  # as `mixture.WORDS`, where half of the words must decide


class Tree(NamedTuple):
    """Row k of each array is for k + 1 groups."""

    parents: np.ndarray  # [M, M] the group that each of the first M lies in
    gaps: np.ndarray  # [M] between the two groups to be joined next, as a share of a wide gap


def grow_tree(views: Views, groups: np.ndarray) -> Tree:
    """Join `groups` [n], numbered without holes, two at a time, by the angle between centres."""
    products, own, sizes = _sums(views, groups)
    n_groups = len(sizes)
    tree = Tree(np.zeros((n_groups, n_groups), int), np.full(n_groups, np.inf))
    wide = _wide_gap(_distances(products, own, sizes))
    parents = np.arange(n_groups)
    for k in range(n_groups - 1, 0, -1):
        distances = _distances(products, own, sizes)
        tightness = None if views.vectors is None else _lengths(products, own, sizes) / sizes
        costs = _costs(distances, wide, sizes, tightness)
        first, second = sorted(divmod(int(costs.argmin()), k + 1))
        is_stray = min(sizes[first], sizes[second]) < LEAST_VOICES
        tree.parents[k], tree.gaps[k] = parents, 0 if is_stray else distances[first, second] / wide
        parents = np.where(parents == second, first, parents - (parents > second))
        for array in (products, products.T, own, own.T, sizes):
            array[first] += array[second]
        kept = np.arange(k + 1) != second
        products, own, sizes = products[kept][:, kept], own[kept][:, kept], sizes[kept]
    return tree


def _costs(
    distances: np.ndarray, wide: float, sizes: np.ndarray, tightness: np.ndarray | None
) -> np.ndarray:
    """[M, M] of joining two groups, given the length of each one's mean vector, if there are any.

    Groups within `CLOSE` of a `wide` gap are wordings of one subject, and join first, however
    large. Tight ones lead, since the centre of a loose group is near every other.
    """
    distances = distances + np.diag(np.full(len(sizes), np.inf))
    if tightness is not None and (close := distances < CLOSE * wide).any():
        return np.where(close, distances - SPREAD * np.outer(tightness, tightness), np.inf)
    return distances * (np.outer(sizes, sizes) / np.add.outer(sizes, sizes)) ** SIZE_POWER


def narrowest_gap(views: Views, groups: np.ndarray) -> float:
    """One less the cosine between the centres of the two most alike of `groups` [n]."""
    distances = _distances(*_sums(views, groups))
    np.fill_diagonal(distances, np.inf)
    return float(distances.min())


def has_medley(views: Views, groups: np.ndarray, parts: np.ndarray) -> bool:
    """Whether one of `groups` [n] holds most of two `parts` [n] that are far apart.

    That is beside a wide gap between parts, or beside the narrowest that the groups keep.
    """
    distances = _distances(*_sums(views, parts))
    held = np.zeros((parts.max() + 1, groups.max() + 1))
    np.add.at(held, (parts, groups), views.voices)
    homes = held.argmax(1)
    far = min(FAR * _wide_gap(distances), FAR_BESIDE_KEPT * narrowest_gap(views, groups))
    return bool((np.triu(distances * (homes[:, None] == homes), 1) > far).any())


def _wide_gap(distances: np.ndarray) -> float:
    """How far the usual group is from its furthest."""
    return max(float(np.median(distances.max(1))), 1e-6)


def _sums(views: Views, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Dot products [M, M] of the groups' sums; the part [M, M] of voices with themselves; sizes."""
    marks = np.eye(groups.max() + 1, dtype=np.float32)[groups]
    # Copies would make one word's vector a centre, which is far from any group of whole phrases.
    voices = views.voices if views.vectors is None else views.voices.clip(max=MOST_VOICES)
    products, own = np.zeros((2, marks.shape[1], marks.shape[1]))
    for rows, memberships in _measured(views, marks):
        weights = memberships * voices[:, None]
        sums = (rows.T @ weights).astype(float)
        products += sums.T @ sums
        own += (weights * (rows * rows).sum(1)[:, None]).T @ memberships
    return products, own, np.bincount(groups, voices)


def _measured(views: Views, marks: np.ndarray) -> Iterator[tuple[np.ndarray | Matrix, np.ndarray]]:
    """Rows [n, d] to measure groups by, each time with the memberships [n, M] to use.

    Vectors are not centred: a dominant subject is the centre, and its halves would be opposite.
    Any subject divides into the texts with and without some word, so one half of the vocabulary
    places the texts, and the other measures.
    """
    if views.vectors is not None:
        yield views.vectors, marks
        return
    for placing, measuring in permutations([views.terms[:, 0::2], views.terms[:, 1::2]]):
        memberships = softmax(HALF_WORDS * word_evidence(placing, marks, views.voices), axis=1)
        yield measuring, memberships * (placing.sum(1) > 0)[:, None]


def _distances(products: np.ndarray, own: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """[M, M] one less the centres' cosines."""
    lengths = _lengths(products, own, sizes)
    return 1 - (products - own) / np.outer(lengths, lengths)


def _lengths(products: np.ndarray, own: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """[M] of the groups' sums, without the noise that sets small groups apart."""
    squares = (products - own).diagonal() * sizes / (sizes - 1).clip(1)
    return np.sqrt(squares.clip(products.diagonal() / 20) + 1e-9)
