"""The subjects of the training text that no class covers.

Free groups rival the classes in a mixture. A rival that is only a part of a class would
hold its share of that class's examples, and one that is another subject holds only strays.
"""

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from convpgds.features.views import Views
from convpgds.labels.class_mixture import Guidance, with_free_groups
from convpgds.themes.mixture import log_evidence

LEAST_RIVALS, CLASSES_A_RIVAL = 3, 4
STRAYS = 0.15  # of the examples that a rival would hold as a part of a class
MOST_EXAMPLES = 20  # that count for a class, as they are never quite a random sample
# Prior log odds that a rival is another subject: 0 at this cosine to a class, and their slope.
EVEN_COSINE, ODDS_A_COSINE = 0.39, 8.0
COSINE_BY_WORDS = 0.55  # is assumed without vectors
MOST_LINKS = 0.1  # of a rival's links to neighbours, which may lead into one group of a class
SURPRISE = 1.0  # nats against there being any other subject
# A hint reaches its class unevenly. At these cosines, a rival may have this share of its best rate.
COSINES, STRAY_HINTS = (0.6, 0.7), (0.22, 0.0)


def outsiders(views: Views, classes: np.ndarray, examples: np.ndarray, hinted: bool) -> np.ndarray:
    """[n] each text's membership of such subjects, given its `classes` [n, C] if there are none.

    The `examples` [n, C] are labels, or some are `hinted` by seeds or names.
    """
    n_classes = examples.shape[1]
    n_rivals = max(LEAST_RIVALS, n_classes // CLASSES_A_RIVAL)
    unguided = Guidance(np.zeros_like(examples), np.zeros_like(examples))  # or the test is rigged
    groups = with_free_groups(views, examples, unguided, n_rivals)
    drawn = examples.T @ softmax(log_evidence(views, groups), axis=1)  # [C, groups]
    drawn /= (drawn.sum(1, keepdims=True) / MOST_EXAMPLES).clip(1)
    sizes = views.voices @ groups + 1
    cosines = _cosines_to_classes(views, groups, n_classes)

    parents = (groups[:, n_classes:].T @ classes).argmax(1)
    parts = np.eye(n_classes)[parents].T * sizes[n_classes:]  # [C, rivals]
    parts /= (sizes[:n_classes] + parts.sum(1))[:, None]
    odds = ODDS_A_COSINE * (EVEN_COSINE - cosines) + np.log(STRAYS) * drawn[:, n_classes:].sum(0)
    if hinted:
        rates = normalize(drawn / sizes, "max").max(0)[n_classes:]
        allowed = rates < np.interp(cosines, COSINES, STRAY_HINTS)
    else:  # most of a class, with more than strays of its labels, is that class
        allowed = ~((parts > 1 / 2) & (normalize(drawn, "l1")[:, n_classes:] > STRAYS)).any(0)
    entwined = _entwined(views, groups)[n_classes:]
    while True:  # a rival that is entwined with the classes' text is a part of it
        chosen = _likeliest_set(allowed, odds, parts, drawn.sum(1))
        allowed = chosen & ~entwined[:, np.r_[np.ones(n_classes, bool), ~chosen]].any(1)
        if (allowed == chosen).all():
            return groups[:, n_classes:] @ chosen


def _entwined(views: Views, groups: np.ndarray) -> np.ndarray:
    """bool [groups, groups] whether many of a row's links to neighbours lead into a column."""
    links = groups.T @ (views.graph @ groups)
    return (links + links.T) / 2 > MOST_LINKS * groups.sum(0)[:, None]


def _cosines_to_classes(views: Views, groups: np.ndarray, n_classes: int) -> np.ndarray:
    """[rivals] to the nearest."""
    if views.vectors is None:
        return np.full(groups.shape[1] - n_classes, COSINE_BY_WORDS)
    centres = normalize(groups.T @ views.vectors)
    return (centres[n_classes:] @ centres[:n_classes].T).max(1)


def _likeliest_set(
    allowed: np.ndarray, odds: np.ndarray, parts: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """bool [R] the rivals that are other subjects, by dropping the least likely one at a time.

    Each brings its own log `odds` [R]. Without their `parts` [C, R] a class is smaller, which makes
    each of its `counts` [C] of examples likelier.
    """

    def log_odds(sets: np.ndarray) -> np.ndarray:
        return sets @ odds - np.log1p((STRAYS - 1) * (sets @ parts.T)) @ counts

    chosen = allowed
    while chosen.any():
        fewer = (chosen & ~np.eye(len(chosen), dtype=bool))[chosen]
        if (scores := log_odds(fewer)).max() <= log_odds(chosen):
            break
        chosen = fewer[scores.argmax()]
    return chosen & (log_odds(chosen) > SURPRISE)
