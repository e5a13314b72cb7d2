"""The text classifier that stands beside a head, and how much each of the two counts.

It is fitted once the head is, so neither bends the other, and any head will do.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from sklearn.svm import LinearSVC
from torch import Tensor

from convpgds.config.run import LossSettings
from convpgds.evaluation.classification import is_multilabel, log_loss
from convpgds.features.sample import Sample
from convpgds.features.tfidf import Terms, TfIdf
from convpgds.labels.linear import fit_linear
from convpgds.labels.teacher import MARGIN_SCALE, guess_labels, most_confident
from convpgds.labels.text_classifier import TextClassifier, both_views, most_pairs
from convpgds.text.batches import labelled_part, sample_documents, targets_of

MAX_DOCUMENTS = 50_000  # with labels, and as many again with the teacher's guesses
VECTOR_LENGTH = 2.0  # beside the unit length of a document's TF-IDF
_STRENGTH = 0.5
_GUESS_WEIGHT = 0.5  # against a label
_USUAL = np.array([0.3, MARGIN_SCALE])  # of the head's logits, and of the margins


class Blend(NamedTuple):
    head_weight: float  # of its calibrated logits
    text_classifier: TextClassifier
    loss: float  # on validation


def blend(
    sample: Sample, head_logits: Tensor, baseline: TextClassifier, loss: LossSettings
) -> Blend:
    """The sum that best predicts the validation labels, whose `head_logits` are [n, classes].

    The baseline is itself a candidate, so the result is not clearly worse than it.
    """
    corpus = sample.corpus
    rows = labelled_part(corpus, corpus.validation)
    blends = []
    for each in [*_candidates(sample, loss), baseline]:
        margins = each.scores(corpus, rows, sample.source)
        (of_head, of_margins), cost = weigh(head_logits, margins, targets_of(corpus, rows))
        weighed = replace(each, linear=each.linear.cooled(1 / float(of_margins)))
        blends.append(Blend(float(of_head), weighed, cost))
    return min(blends, key=lambda each: each.loss)


def fit_views(
    sample: Sample, rows: np.ndarray, targets: Tensor, class_weights: str | None = None
) -> TextClassifier:
    """A linear SVM on words, pairs and any vectors. The target of an unlabelled row is a guess."""
    corpus, source = sample.corpus, sample.source
    tfidf, vectors = TfIdf(corpus, True, most_pairs(corpus)), np.zeros((len(rows), 0))
    if source.provenance.size:
        vectors = source.of_documents(corpus, rows)
    features = both_views(tfidf.fit_transform(rows), VECTOR_LENGTH * vectors)
    svm = LinearSVC(C=_STRENGTH, class_weight=class_weights, dual=True, tol=0.1, random_state=0)
    trust = np.where(corpus.labelled[rows], 1, _GUESS_WEIGHT)
    fit = fit_linear(svm, features, targets, len(corpus.codebook.classes), sample_weight=trust)
    fit.weights[:, len(tfidf.terms) :] *= VECTOR_LENGTH
    return TextClassifier(Terms.of(tfidf), fit)


def _candidates(sample: Sample, loss: LossSettings) -> Iterator[TextClassifier]:
    """With the teacher's guesses; and without, if vectors set that apart from the baseline."""
    corpus = sample.corpus
    rows = sample_documents(labelled_part(corpus, corpus.train), MAX_DOCUMENTS)
    targets = targets_of(corpus, rows)
    taught = loss.self_training and loss.name == "semi_supervised" and not is_multilabel(targets)
    if taught and not corpus.labelled[corpus.train].all():
        guesses = guess_labels(sample)
        trusted, guessed = most_confident(guesses.probabilities.log().clamp_min(-80))
        trusted, guessed = trusted[:MAX_DOCUMENTS], guessed[:MAX_DOCUMENTS]
        joined = np.r_[rows, guesses.indices.numpy()[trusted]], torch.cat([targets, guessed])
        yield fit_views(sample, *joined, loss.class_weights)
    if sample.source.provenance.size:
        yield fit_views(sample, rows, targets, loss.class_weights)


def weigh(logits: Tensor, margins: Tensor, targets: Tensor) -> tuple[np.ndarray, float]:
    """[2] positive weights, and their loss. A normal prior holds their logs near `_USUAL`."""
    from scipy.optimize import minimize

    def cost(steps: np.ndarray) -> float:
        of_head, of_margins = _USUAL * np.exp(steps)
        both = of_head * logits.double() + of_margins * margins.double()
        return targets.numel() * log_loss(both, known) + steps @ steps / 2

    known = targets.double() if is_multilabel(targets) else targets
    if not len(targets) or np.isnan(cost(np.zeros(2))):
        return _USUAL, 0.0
    best = minimize(cost, np.zeros(2), bounds=[(-8, 4)] * 2)
    return _USUAL * np.exp(best.x), float(best.fun)
