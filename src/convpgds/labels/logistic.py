"""A logistic regression on words and a vector together, whose targets may be probabilities."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from convpgds.features.tfidf import Matrix

ITERATIONS = 25
_BIAS_INPUT = 0.3  # on the scale of the other inputs, or L-BFGS would crawl


class Inputs(NamedTuple):
    terms: Matrix  # [n, U]
    vectors: np.ndarray  # [n, d], where d may be 0

    def take(self, rows: np.ndarray) -> "Inputs":
        return Inputs(self.terms[rows], self.vectors[rows])

    def times(self, weights: np.ndarray) -> np.ndarray:
        """[n, C] logits, from `weights` [U + d + 1, C] whose last row is the bias."""
        n_terms = self.terms.shape[1]
        return self.terms @ weights[:n_terms] + self.vectors @ weights[n_terms:-1] + weights[-1]


def losses(logits: np.ndarray, targets: np.ndarray, several: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cross-entropy [n] and its slope [n, C]. With `several`, classes stand apart."""
    if several:
        return (np.logaddexp(0, logits) - targets * logits).sum(1), expit(logits) - targets
    logs = log_softmax(logits, axis=1)
    return -(targets * logs).sum(1), np.exp(logs) - targets


def fit_weights(
    inputs: Inputs, targets: np.ndarray, counts: np.ndarray, penalty: float, several: bool = False
) -> np.ndarray:
    """[U + d + 1, C] for `targets` [n, C], each row taken `counts` [n] times."""
    used, total = counts > 0, float(counts.sum()) + 1e-9
    inputs, targets = inputs.take(used), targets[used].astype(np.float32)
    shares = (counts[used] / total).astype(np.float32)
    shape = inputs.terms.shape[1] + inputs.vectors.shape[1] + 1, targets.shape[1]
    base = np.zeros(shape[1], np.float32)
    if several:  # most classes are rare, and the search should not spend itself on finding that
        rates = (total * shares @ targets + 0.5) / (total + 1)
        base += np.log(rates / (1 - rates))

    def unpacked(flat: np.ndarray) -> np.ndarray:
        weights = flat.reshape(shape).astype(np.float32)
        weights[-1] = base + _BIAS_INPUT * weights[-1]
        return weights

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = unpacked(flat)
        each, slopes = losses(inputs.times(weights), targets, several)
        slopes *= shares[:, None]
        parts = inputs.terms.T @ slopes, inputs.vectors.T @ slopes, _BIAS_INPUT * slopes.sum(0)
        gradient = np.vstack(parts).astype(np.float64)
        gradient[:-1] += penalty / total * weights[:-1]
        return shares @ each + penalty / total / 2 * (weights[:-1] ** 2).sum(), gradient.ravel()

    options = {"maxiter": ITERATIONS, "maxcor": 5, "gtol": 1e-7}
    start = np.zeros(shape).ravel()
    return unpacked(minimize(cost, start, jac=True, method="L-BFGS-B", options=options).x)
