"""The themes' mixture, with a group for each class: labels hold texts, and hints pull them."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from convpgds.features.views import Views
from convpgds.themes.mixture import log_evidence, moved

ROUNDS = 12
LABEL_VOICES = 8.0  # a labelled text shapes its class as this many others do
SIZES = 1.15  # nats for a nat of a class's learned size; over 1, or a large class stays split
LEAST_RIVALS, CLASSES_A_RIVAL = 3, 4
SURPRISE = 3.0  # nats: how unlikely it must be that a class's examples all missed a part of it
STRAYS = 0.3  # of the examples that a part of a class would hold, which a rival may
# Labels are few, so one that strays counts for much. A rival may hold more if it is further away.
COSINES, STRAY_LABELS = (0.35, 0.6), (0.65, 0.2)
MOST_LINKS = 0.1  # of a rival's links to neighbours, which may lead into one class
_DIRECTIONS_A_GROUP, _LEAST_DIRECTIONS = 2, 8


class Guidance(NamedTuple):
    """Of n texts and G groups."""

    held: np.ndarray  # [n, G] a labelled text's memberships; zeros for any other
    pull: np.ndarray  # [n, G] nats


def settle_classes(
    views: Views, start: np.ndarray, guidance: Guidance, sizes: float = SIZES
) -> np.ndarray:
    """[n, G] memberships. The groups' proportions are learned from all texts, not from labels."""
    is_held = guidance.held.any(1)
    louder = views._replace(voices=np.maximum(views.voices, np.float32(LABEL_VOICES) * is_held))
    memberships = np.where(is_held[:, None], guidance.held, start).astype(np.float32)
    for _ in range(ROUNDS):
        evidence = log_evidence(louder, memberships) + guidance.pull
        evidence += sizes * np.log(views.voices @ memberships + 0.5)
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
    return settle_classes(views, softmax(10 * points @ centres.T, axis=1), wider, sizes=0.6)


def outsiders(
    views: Views, classes: np.ndarray, examples: np.ndarray, labelled: bool
) -> np.ndarray:
    """[n] each text's membership of subjects that no class covers, given its `classes` [n, C].

    Free groups rival the classes. One that is only a part of a class would draw its share of that
    class's `examples` [n, C], so a rival counts if it stands apart and they shun it beyond chance.
    """
    n_classes = classes.shape[1]
    n_rivals = max(LEAST_RIVALS, n_classes // CLASSES_A_RIVAL)
    unguided = Guidance(np.zeros_like(classes), np.zeros_like(classes))  # or the test is rigged
    groups = with_free_groups(views, examples, unguided, n_rivals)
    drawn = examples.T @ softmax(log_evidence(views, groups), axis=1)  # [C, groups]
    # How much text a class's examples range over, in its own group or wherever they went.
    ranges = 1 / (normalize(drawn, "l1") ** 2 @ (1 / (views.voices @ groups + 1)) + 1e-9)
    taken = (classes * views.voices[:, None]).T @ groups[:, n_classes:]  # [C, rivals]
    parts = taken / (taken + ranges[:, None])
    counts, strays = examples.sum(0), np.full(n_rivals, min(STRAY_LABELS) if labelled else STRAYS)
    if labelled and views.vectors is not None:
        centres = normalize(groups.T @ views.vectors)
        nearest = (centres[n_classes:] @ centres[:n_classes].T).max(1)
        strays = np.interp(nearest, COSINES, STRAY_LABELS)
    shunned = drawn[:, n_classes:].sum(0) < strays * (counts @ parts)
    links = groups.T @ (views.graph @ groups)
    shared = (links + links.T)[n_classes:, :n_classes].max(1) / 2
    apart = shared < MOST_LINKS * groups[:, n_classes:].sum(0)
    return groups[:, n_classes:] @ (apart & shunned & (-counts @ np.log1p(-parts) > SURPRISE))
