"""A mixture that moves each text to the group that its words, vector and neighbours point to.

A text's own part in a group is always left out, or it would stay wherever it began.
"""

import numpy as np
from scipy.special import softmax

from convpgds.features.centres import cosines_to_centres
from convpgds.features.tfidf import Matrix
from convpgds.features.views import Views

# Nats for a cosine over the vectors' variance, for a unit row of terms, and for a nat of votes.
MEANING, WORDS, VOTES = 21.0, 2.5, 0.8
SIZES = 0.6  # under 1, as the votes favour large groups too
ROUNDS, MOST_ROUNDS = 10, 80
_FAINT = 0.03  # a smaller membership adds nothing to a group's words


def settle(
    views: Views, memberships: np.ndarray, rounds: int = ROUNDS, learn_sizes: bool = True
) -> np.ndarray:
    """[n, M] `memberships` after `rounds`, and more while texts are fast growing surer.

    Where subjects are faint, k-means finds almost nothing, and they emerge only over many rounds.
    """
    sureness = 0.0
    for done in range(1, MOST_ROUNDS + 1):
        evidence = log_evidence(views, memberships)
        if learn_sizes:
            evidence += SIZES * np.log(views.voices @ memberships + 0.5)
        memberships = moved(memberships, evidence)
        before, sureness = sureness, memberships.max(1).mean()
        if done >= rounds and 0.25 < sureness < 1.01 * before:
            break
    return memberships


def moved(memberships: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """All texts move at once, so a whole step would let two groups swap for ever."""
    return 0.25 * memberships + 0.75 * softmax(evidence, axis=1)


def log_evidence(views: Views, memberships: np.ndarray) -> np.ndarray:
    """[n, M] how well each group suits each text, whatever the groups' sizes."""
    evidence = VOTES * np.log(views.graph @ memberships + 0.02)
    if views.trust:
        evidence += WORDS * views.trust * word_evidence(views.terms, memberships, views.voices)
    if views.vectors is not None:
        cosines = cosines_to_centres(views.vectors, memberships, views.voices)
        evidence += MEANING / views.variance * cosines
    return evidence


def word_evidence(terms: Matrix, memberships: np.ndarray, voices: np.ndarray) -> np.ndarray:
    """[n, M] the log likelihood of each row of `terms` under each group's other voices.

    A group's words are averaged with the whole text's, so that size alone gives no advantage.
    """
    own = memberships * (memberships > _FAINT)
    weights, lengths = own * voices[:, None], terms.sum(1)[:, None]
    shares = ((weights * lengths).sum(0) + 1) / (voices @ lengths + 1)
    smoothed = terms.T @ weights + np.outer(voices @ terms + 1e-3, shares)
    evidence = terms @ np.log(smoothed) - lengths * np.log(smoothed.sum(0) - lengths * own)
    rows, groups = np.nonzero(own)
    held = terms[rows]
    entries = np.repeat(np.arange(len(rows)), np.diff(held.indptr))
    part = held.data * own[rows, groups][entries] / smoothed[held.indices, groups[entries]]
    held.data *= np.log1p(-part)
    evidence[rows, groups] += held.sum(1)
    return evidence
