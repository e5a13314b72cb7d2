"""The linear layer that turns any text's vector into its chances of the leaves."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from convpgds.features.views import Views

FREEDOM, STEPS = 10.0, 30  # scikit-learn's C, for vectors at a distance of 1 from their mean
PSEUDO_COUNTS, PSEUDO_COUNTS_ALONE = 5.0, 20.0  # a vector's worth, with and without trusted words
_NEVER = -30.0  # the bias of a leaf that no text is in


class Layer(NamedTuple):
    weights: np.ndarray  # [d, M]
    bias: np.ndarray  # [M]
    strength: float  # the pseudo-counts that a vector's chances share


def fit_layer(views: Views, leaves: np.ndarray, n_leaves: int) -> Layer:
    """A logistic regression to `leaves` [n], so it learns what words and neighbours added."""
    assert views.vectors is not None
    vectors, present = views.vectors, np.unique(leaves)
    weights, bias = np.zeros((vectors.shape[1], n_leaves)), np.full(n_leaves, _NEVER)
    bias[present] = 0
    if len(present) > 1:
        mean, radius = vectors.mean(0), views.variance**0.5
        regression = LogisticRegression(C=FREEDOM, max_iter=STEPS)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            warnings.filterwarnings("ignore", "The number of unique classes")
            regression.fit((vectors - mean) / radius, leaves, sample_weight=views.voices)
        columns = present[-len(regression.coef_) :]  # of two leaves, only the second has weights
        weights[:, columns] = regression.coef_.T / radius
        bias[columns] = regression.intercept_ - mean @ weights[:, columns]
    strength = np.interp(views.trust, (0, 1), (PSEUDO_COUNTS_ALONE, PSEUDO_COUNTS))
    return Layer(weights.astype(np.float32), bias.astype(np.float32), float(strength))
