"""A document's sentences as a hidden Markov chain over themes, on plain arrays."""

from typing import NamedTuple

import numpy as np


class Stretches(NamedTuple):
    """Runs of sentences with one label, in order. Each array is [runs]."""

    first: np.ndarray
    last: np.ndarray
    labels: np.ndarray
    probabilities: np.ndarray  # of the label, in the run's average sentence


def segment(
    evidence: np.ndarray, start: np.ndarray, transitions: np.ndarray, labels: np.ndarray
) -> Stretches:
    """Runs of each sentence's likeliest label. States with the same of `labels` [M] count as one.

    `evidence` [T, M] holds log likelihoods, with T > 0. `start` [M] and each row of `transitions`
    [this, next] are positive and sum to 1.
    """
    distinct = np.unique(labels)
    posterior = marginals(evidence, start, transitions) @ (labels[:, None] == distinct)
    path = distinct[posterior.argmax(1)]
    first = np.flatnonzero(np.diff(path, prepend=path[0] - 1))
    lengths = np.diff(first, append=len(path))
    probabilities = np.add.reduceat(posterior.max(1), first) / lengths
    return Stretches(first, first + lengths - 1, path[first], probabilities)


def marginals(evidence: np.ndarray, start: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """[T, M] each sentence's posterior, by a forward and a backward pass."""
    likelihoods = np.exp(evidence - evidence.max(1, keepdims=True))
    forward, backward, prior = likelihoods.copy(), np.ones_like(likelihoods), start
    for row in forward:
        row *= prior
        row /= row.sum()
        prior = row @ transitions
    for t in range(len(evidence) - 1, 0, -1):
        message = transitions @ (likelihoods[t] * backward[t])
        backward[t - 1] = message / message.sum()
    joint = forward * backward
    return joint / joint.sum(1, keepdims=True)
