"""The themes' mixture, with a group for each class: labels hold texts, and hints pull them."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from convpgds.features.views import Views
from convpgds.themes.mixture import SIZES, log_evidence, moved

ROUNDS = 12
LABEL_VOICES = 8.0  # a labelled text shapes its class as this many others do
_EASING_ROUNDS = 7
_DIRECTIONS_A_GROUP, _LEAST_DIRECTIONS = 2, 8


class Guidance(NamedTuple):
    """Of n texts and G groups."""

    held: np.ndarray  # [n, G] a labelled text's memberships; zeros for any other
    pull: np.ndarray  # [n, G] nats


def settle_classes(
    views: Views, start: np.ndarray, guidance: Guidance, sizes: tuple[float, float]
) -> np.ndarray:
    """[n, G] memberships. The groups' proportions are learned from all texts, not from labels.

    `sizes` are the nats for a nat of those, at first and in the end.
    """
    is_held = guidance.held.sum(1) > 0
    louder = views._replace(voices=np.maximum(views.voices, np.float32(LABEL_VOICES) * is_held))
    memberships = np.where(is_held[:, None], guidance.held, start).astype(np.float32)
    for weight in np.interp(range(ROUNDS), (0, _EASING_ROUNDS), sizes).tolist():
        evidence = log_evidence(louder, memberships) + guidance.pull
        evidence += weight * np.log(views.voices @ memberships + 0.5)
        memberships = moved(memberships, evidence).astype(np.float32)
        memberships[is_held] = guidance.held[is_held]
    return memberships


def with_free_groups(
    views: Views, examples: np.ndarray, guidance: Guidance, n_free: int, key: int = 0
) -> np.ndarray:
    """[n, G + n_free]. Free groups start at the clusters furthest from `examples` [n, G]."""
    n_groups = examples.shape[1] + n_free
    points = views.points(max(_DIRECTIONS_A_GROUP * n_groups, _LEAST_DIRECTIONS))
    points = normalize(points - points.mean(0))
    centres = normalize(examples.T @ points)
    if n_free:
        search = KMeans(min(n_groups, len(points)), n_init=2, max_iter=20, random_state=key % 2**32)
        clusters = normalize(search.fit(points, sample_weight=views.voices).cluster_centers_)
        for _ in range(n_free):
            centres = np.vstack([centres, clusters[(clusters @ centres.T).max(1).argmin()]])
    wider = Guidance(*(np.pad(each, ((0, 0), (0, n_free))) for each in guidance))
    return settle_classes(views, softmax(10 * points @ centres.T, axis=1), wider, (SIZES, SIZES))
