"""The subthemes of new themes."""

import numpy as np
from sklearn.cluster import KMeans

from convpgds.features.tfidf import Matrix

PIECES_FOR_TWO = 50  # subthemes; more grow as the root, or they would lose their text to the old


def divide(terms: Matrix, memberships: np.ndarray, most: int) -> tuple[np.ndarray, list[int]]:
    """Each column of `memberships` [n, subjects] as up to `most`, by the rows' `terms` [n, V].

    Returns the finer memberships, and how many columns each subject has become.
    """
    parts = []
    for weights in memberships.T:
        rows = np.flatnonzero(weights > 0.5)
        if (n := min(most, int(2 * (len(rows) / PIECES_FOR_TWO) ** 0.5))) < 2:
            parts.append(weights[:, None])
            continue
        nearest = KMeans(n, n_init=4, random_state=0).fit(terms[rows]).predict(terms)
        parts.append(weights[:, None] * (nearest[:, None] == np.unique(nearest[rows])))
    return np.hstack([memberships[:, :0], *parts]), [part.shape[1] for part in parts]
