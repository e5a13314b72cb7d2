"""Which themes or topics are alike in their words, and where each lies on a map."""

from typing import Any

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import squareform

FAMILIES = 7  # one for each colour
NEAREST = 3
_LINKS, _ROUNDS = 2, 200
_PRIORS = 2  # times the median word's rate, which is about the prior's


def describe_likeness(rates: np.ndarray, ids: list[int]) -> list[dict[str, Any]]:
    """For each column of word `rates` [V, n]: its `place`, its `family`, and those most `alike`."""
    if len(ids) < 2:
        return [{"place": [0.5, 0.5], "family": 0, "alike": []} for _ in ids]
    overlap = overlaps(rates)
    distances = _distances(overlap)
    tree = linkage(squareform(distances, checks=False), "ward")
    families = cut_tree(tree, FAMILIES)[:, 0] if len(ids) > FAMILIES else range(len(ids))
    nearest = np.argsort(-overlap, kind="stable")[:, : min(NEAREST, len(ids) - 1)]
    return [
        {
            "place": place.round(3).tolist(),
            "family": int(family),
            "alike": [[ids[j], round(float(row[j]), 3)] for j in others],
        }
        for place, family, row, others in zip(
            _places(distances), families, overlap, nearest, strict=True
        )
    ]


def overlaps(rates: np.ndarray) -> np.ndarray:
    """[n, n] Bhattacharyya's coefficient: 1 is the same words, 0 none. The diagonal is -1.

    The prior gives every word a little. That is taken off, or a small theme would be like all.
    """
    own = (rates - _PRIORS * np.median(rates[rates.any(1)], axis=0)).clip(1e-12 * rates)
    roots = np.sqrt(own / own.sum(0).clip(1e-300))
    overlap = roots.T @ roots
    np.fill_diagonal(overlap, -1)
    return overlap


def _distances(overlap: np.ndarray) -> np.ndarray:
    """Along links between near neighbours. In so many dimensions, all else is equally far."""
    ranks = np.argsort(np.argsort(-overlap, kind="stable"), kind="stable")
    mutual = (ranks + ranks.T) / 2
    steps = np.where(np.minimum(ranks, ranks.T) < _LINKS, np.sqrt(1 + mutual), 5 + np.log1p(mutual))
    np.fill_diagonal(steps, 0)
    return shortest_path(steps)


def _places(distances: np.ndarray) -> np.ndarray:
    """[n, 2] from 0 to 1: classical scaling, then stress majorisation that favours near pairs."""
    n = len(distances)
    centring = np.eye(n) - 1 / n
    values, vectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    places = vectors[:, :-3:-1] * np.sqrt(values[:-3:-1].clip(1e-6))
    weights = (1 - np.eye(n)) / (distances + np.eye(n)) ** 2
    inverse = np.linalg.pinv(np.diag(weights.sum(1)) - weights)
    for _ in range(_ROUNDS):
        pulls = weights * distances / np.linalg.norm(places[:, None] - places, axis=2).clip(1e-9)
        places = inverse @ (np.diag(pulls.sum(1)) - pulls) @ places
    scaled = (places - places.min(0)) / np.ptp(places, axis=0).clip(1e-2)
    ranks = places.argsort(0).argsort(0) / (n - 1)
    return (scaled + ranks) / 2  # so that one outlier does not crowd all the rest together
