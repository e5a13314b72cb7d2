"""Self-training: a linear teacher spreads a few labels over the unlabelled documents.

The teacher reads TF-IDF and its latent directions, which it learns from all the training text. It
only supplies targets: predictions come from the head, which reads nothing but w.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from torch import Tensor

from convpgds.evaluation.classification import (
    correct,
    fit_temperature,
    standard_error,
    to_probabilities,
)
from convpgds.evaluation.linear import Features, fit_linear
from convpgds.evaluation.tfidf import TfIdf
from convpgds.initialise.word_vectors import VECTOR_SIZE, latent_directions
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, sample_documents, targets_of

MAX_DOCUMENTS = 75_000  # with labels, and as many again without
LATENT_SIZE = 64
TRUSTED_SHARE = 0.6
_GUESS_WEIGHT = 0.05  # of a trusted guess, against a label
_MARGIN_SCALE = 5.0  # about the logit that a margin of 1 is worth
_SHARPENING = 3.0  # soft guesses teach the head the teacher's doubts, and it learns less


class Guesses(NamedTuple):
    indices: Tensor  # [n] documents, ascending
    probabilities: Tensor  # [n, classes]


def guess_labels(corpus: Corpus) -> Guesses:
    """Class probabilities for the unlabelled training documents."""
    probabilities = to_probabilities(_SHARPENING * teach(corpus), corpus.codebook.multilabel)
    return Guesses(torch.from_numpy(_unlabelled(corpus)), probabilities)


def _unlabelled(corpus: Corpus) -> np.ndarray:
    return sample_documents(corpus.train[~corpus.labelled[corpus.train]], MAX_DOCUMENTS)


def teach(corpus: Corpus, scored: np.ndarray | None = None) -> Tensor:
    """The teacher's logits for the unlabelled training documents, or else for those `scored`."""
    labelled = sample_documents(labelled_part(corpus, corpus.train), MAX_DOCUMENTS)
    unlabelled, validation = _unlabelled(corpus), labelled_part(corpus, corpus.validation)
    unread = validation if scored is None else np.r_[validation, scored]
    terms, both = _features(corpus, np.r_[labelled, unlabelled], unread)
    known, unknown, held_out, others = np.split(
        np.arange(terms.shape[0]), np.cumsum([len(labelled), len(unlabelled), len(validation)])
    )
    targets, held_out_targets = targets_of(corpus, labelled), targets_of(corpus, validation)
    n_classes, multilabel = len(corpus.codebook.classes), corpus.codebook.multilabel

    def fit(features: Features, rows: np.ndarray, targets: Tensor, strength: float) -> Tensor:
        """Logits of every row, from a fit to `rows`."""
        svm = LinearSVC(C=strength, class_weight="balanced", random_state=0)
        weights = np.where(rows < len(labelled), 1.0, _GUESS_WEIGHT)
        linear = fit_linear(svm, features[rows], targets, n_classes, sample_weight=weights)
        return _MARGIN_SCALE * linear.scores(features)

    logits = fit(both, known, targets, 0.5)
    if not multilabel:
        # Given the latent coordinates again, the second teacher would only repeat the first.
        trusted, guessed = _most_confident(logits[unknown])
        second = fit(terms, np.r_[known, unknown[trusted]], torch.cat([targets, guessed]), 2.0)
        if not _clearly_better(logits[held_out], second[held_out], held_out_targets):
            logits = second
    temperature = min(fit_temperature(logits[held_out], held_out_targets), 1.0)
    return logits[unknown if scored is None else others] / temperature


def _features(corpus: Corpus, train: np.ndarray, unread: np.ndarray) -> tuple[Features, Features]:
    """Rows for `train` and then `unread`: TF-IDF with pairs; that with latent coordinates."""
    tfidf = TfIdf(corpus, bigrams=True)
    terms = sparse.vstack([tfidf.fit_transform(train), tfidf.transform(unread)], format="csr")
    directions = latent_directions(corpus, VECTOR_SIZE + 1)[0][:, :LATENT_SIZE]  # the start's own
    latent = normalize(terms[:, : len(directions)]) @ directions
    latent = normalize(latent - latent[: len(train)].mean(0))
    return terms, sparse.hstack([terms, sparse.csr_array(latent)], format="csr")


def _clearly_better(logits: Tensor, others: Tensor, targets: Tensor) -> bool:
    """More accurate by more than a standard error, which a gain of one document only equals."""
    gains = correct(logits, targets).double() - correct(others, targets).double()
    return float(gains.mean()) > standard_error(gains) + 1e-9


def _most_confident(scores: Tensor) -> tuple[np.ndarray, Tensor]:
    """The rows that lead by the widest margin within each predicted class, and those classes."""
    top = scores.topk(2, dim=1)
    leads, classes = top.values[:, 0] - top.values[:, 1], top.indices[:, 0]
    trusted = torch.zeros_like(classes, dtype=torch.bool)
    for number in classes.unique():
        own = classes == number
        trusted |= own & (leads >= leads[own].quantile(1 - TRUSTED_SHARE))
    return trusted.nonzero()[:, 0].numpy(), classes[trusted]
