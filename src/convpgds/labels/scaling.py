"""A document's words and vector on one scale, and a fit to those as a `TextClassifier`."""

from typing import NamedTuple, Self

import numpy as np
import torch

from convpgds.features.tfidf import Matrix, Terms, inverse_frequency, spread_of, tf_idf
from convpgds.features.views import Views
from convpgds.labels.linear import Linear
from convpgds.labels.logistic import Inputs
from convpgds.labels.text_classifier import TextClassifier

MOST_WEIGHTS = 2_000_000  # classes times words, which bounds L-BFGS's memory
WORDS_SCALE, LEAST_TRUST = 0.5, 0.3  # beside vectors of unit variance


class Scaling(NamedTuple):
    terms: Terms  # U words
    of_terms: float
    centre: np.ndarray  # [d]
    of_vectors: float

    @classmethod
    def of(cls, counts: Matrix, vectors: np.ndarray, views: Views, n_classes: int) -> Self:
        """For documents' `counts` [J, V] and `vectors` [J, d or 0]."""
        spread = spread_of(counts)
        most = min(MOST_WEIGHTS // n_classes, max(np.count_nonzero(spread), 1))
        words = np.sort(np.argsort(-spread, kind="stable")[:most])
        arrays = words.astype(np.int64), inverse_frequency(counts)[words].astype(np.float32)
        terms = Terms(counts.shape[1], *map(torch.from_numpy, arrays))
        scale = WORDS_SCALE * max(views.trust, LEAST_TRUST) if vectors.size else 1.0
        return cls(terms, scale, vectors.mean(0), views.variance**-0.5)

    def inputs(self, counts: Matrix, vectors: np.ndarray) -> Inputs:
        terms = tf_idf(counts[:, self.terms.ids.numpy()], self.terms.weights.numpy())
        return Inputs(self.of_terms * terms, self.of_vectors * (vectors - self.centre))

    def classifier(self, weights: np.ndarray) -> TextClassifier:
        """Its logits are `inputs(..).times(weights)`."""
        n_terms = len(self.terms.ids)
        by_term, by_meaning = (
            self.of_terms * weights[:n_terms],
            self.of_vectors * weights[n_terms:-1],
        )
        parts = np.vstack([by_term, by_meaning]).T, weights[-1] - self.centre @ by_meaning
        tensors = (torch.from_numpy(np.ascontiguousarray(part, np.float32)) for part in parts)
        return TextClassifier(self.terms, Linear(*tensors))
