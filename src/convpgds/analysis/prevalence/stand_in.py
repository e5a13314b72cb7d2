"""A classifier in place of a model that has learned from the sample, or lacks its classes.

Every row has a fold, and is judged without that fold's labels. So a checked row stands to the
classifier just as an unchecked one does, even where its copies are checked too.
"""

import numpy as np
from scipy.special import expit, softmax

from convpgds.features.tfidf import count_terms, inverse_frequency, spread_of, tf_idf
from convpgds.fitted.predictor import Predictor
from convpgds.labels.logistic import Inputs, fit_weights
from convpgds.text import Corpus

FOLDS, MOST_LABELS = 10, 3_000
PENALTY, WORDS_SCALE = 0.05, 0.5  # the second is beside vectors of unit variance


def inputs_of(predictor: Predictor, corpus: Corpus) -> Inputs:
    """Every row's words and vector."""
    rows = np.arange(len(corpus))
    counts, scale = count_terms(corpus, rows), 1.0
    vectors = np.zeros((len(rows), 0), np.float32)
    if predictor.source.provenance.size:
        vectors = predictor.source.of_documents(corpus, rows)
        vectors = (vectors - vectors.mean(0)) / np.sqrt(vectors.var(0).sum() + 1e-9)
        scale = WORDS_SCALE
    return Inputs(scale * tf_idf(counts, inverse_frequency(counts)), vectors)


def cross_fit(
    inputs: Inputs, truth: np.ndarray, labelled: np.ndarray, keys: np.ndarray, several: bool
) -> np.ndarray:
    """Chances [n, C], from `truth` [n, C] at the `labelled` rows. `keys` [n] order the rows."""
    order, folds = np.argsort(keys, kind="stable"), np.zeros(len(keys), int)
    for own in (order[labelled[order]], order[~labelled[order]]):
        folds[own] = np.arange(len(own)) % FOLDS
    taught = np.random.default_rng(0).permutation(order[labelled[order]])[:MOST_LABELS]
    inputs = inputs._replace(terms=inputs.terms[:, np.flatnonzero(spread_of(inputs.terms[taught]))])
    seen, chances = np.flatnonzero(truth[taught].any(0)), np.zeros(truth.shape, np.float32)
    for fold in range(FOLDS):
        shown, hidden = taught[folds[taught] != fold], np.flatnonzero(folds == fold)
        if len(shown) and len(hidden):
            targets, counts = truth[np.ix_(shown, seen)], np.ones(len(shown))
            weights = fit_weights(inputs.take(shown), targets, counts, PENALTY, several)
            logits = inputs.take(hidden).times(weights)
            chances[np.ix_(hidden, seen)] = expit(logits) if several else softmax(logits, axis=1)
    return chances
