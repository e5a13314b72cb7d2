"""Self-training: a linear teacher spreads a few labels over the unlabelled documents.

The teacher reads TF-IDF and its latent directions, which it learns from all the training text, and
any vectors. It only supplies targets, for the head and for the text classifier.

A text's leading directions follow its subjects, which may not be the classes. So a first guess
weighs each term by how much it tells the classes apart, and the directions are found again.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from torch import Tensor

from convpgds.evaluation.classification import (
    correct,
    standard_error,
    to_probabilities,
)
from convpgds.features.latent import latent_analysis
from convpgds.features.sample import Sample
from convpgds.features.tfidf import TfIdf, spread_of
from convpgds.features.word_vectors import VECTOR_SIZE
from convpgds.labels.calibration import fit_temperature
from convpgds.labels.linear import Features, fit_linear
from convpgds.labels.text_classifier import both_views
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, sample_documents, targets_of

MAX_DOCUMENTS = 75_000  # with labels, and as many again without
LATENT_SIZE = 64
MEANING_SIZE = 128  # the vectors' leading directions
FOCUSED_TERMS = 100_000  # the commonest, which bounds the second analysis
TRUSTED_SHARE = 0.8
_GUESS_WEIGHT = 0.05  # of a trusted guess, against a label
MARGIN_SCALE = 5.0  # about the logit that a margin of 1 is worth
_SHARPENING = 3.0  # soft guesses teach the head the teacher's doubts, and it learns less


class Guesses(NamedTuple):
    indices: Tensor  # [n] documents, ascending
    probabilities: Tensor  # [n, classes]


_GUESSES: WeakKeyDictionary[Sample, Guesses] = WeakKeyDictionary()  # a run asks at start and end


def guess_labels(sample: Sample) -> Guesses:
    """Class probabilities for the unlabelled training documents."""
    if sample not in _GUESSES:
        corpus = sample.corpus
        probabilities = to_probabilities(_SHARPENING * teach(sample), corpus.codebook.multilabel)
        _GUESSES[sample] = Guesses(torch.from_numpy(_unlabelled(corpus)), probabilities)
    return _GUESSES[sample]


def _unlabelled(corpus: Corpus) -> np.ndarray:
    return sample_documents(corpus.train[~corpus.labelled[corpus.train]], MAX_DOCUMENTS)


def teach(sample: Sample, scored: np.ndarray | None = None) -> Tensor:
    """The teacher's logits for the unlabelled training documents, or else for those `scored`."""
    corpus = sample.corpus
    labelled = sample_documents(labelled_part(corpus, corpus.train), MAX_DOCUMENTS)
    unlabelled, validation = _unlabelled(corpus), labelled_part(corpus, corpus.validation)
    unread = validation if scored is None else np.r_[validation, scored]
    terms = _features(corpus, np.r_[labelled, unlabelled], unread)
    n_train = len(labelled) + len(unlabelled)
    meaning = _by_meaning(sample, np.r_[labelled, unlabelled, unread], n_train)
    known, unknown, held_out, others = np.split(
        np.arange(terms.shape[0]), np.cumsum([len(labelled), len(unlabelled), len(validation)])
    )
    targets, held_out_targets = targets_of(corpus, labelled), targets_of(corpus, validation)
    n_classes, multilabel = len(corpus.codebook.classes), corpus.codebook.multilabel

    def fit(features: Features, rows: np.ndarray, targets: Tensor, strength: float) -> Tensor:
        """Logits of every row, from a fit to `rows`."""
        svm = LinearSVC(C=strength, class_weight="balanced", random_state=0)
        features = both_views(features, meaning)
        weights = np.where(rows < len(labelled), 1.0, _GUESS_WEIGHT)
        linear = fit_linear(svm, features[rows], targets, n_classes, sample_weight=weights)
        return MARGIN_SCALE * linear.scores(features)

    logits = fit(_with_latent(terms, _by_subject(sample, terms), n_train), known, targets, 0.5)
    if not multilabel:
        focused = _by_class(terms, torch.cat([targets, logits[unknown].argmax(1)]).numpy())
        second = fit(_with_latent(terms, focused, n_train), known, targets, 0.5)
        # Given the latent coordinates again, the third teacher would only repeat the second.
        trusted, guessed = most_confident(second[unknown])
        third = fit(terms, np.r_[known, unknown[trusted]], torch.cat([targets, guessed]), 8.0)
        together = (second + third) / 2
        if not _clearly_better(logits[held_out], together[held_out], held_out_targets):
            logits = together
    temperature = min(fit_temperature(logits[held_out], held_out_targets), 1.0)
    return logits[unknown if scored is None else others] / temperature


def _features(corpus: Corpus, train: np.ndarray, unread: np.ndarray) -> Features:
    """TF-IDF with pairs, for `train` and then `unread`."""
    tfidf = TfIdf(corpus, bigrams=True)
    return sparse.vstack([tfidf.fit_transform(train), tfidf.transform(unread)], format="csr")


def _by_meaning(sample: Sample, rows: np.ndarray, n_train: int) -> np.ndarray:
    """[n, <= MEANING_SIZE] the documents' vectors, or no columns by words alone."""
    if not sample.source.provenance.size:
        return np.zeros((len(rows), 0))
    vectors = sample.source.of_documents(sample.corpus, rows)
    vectors -= vectors[:n_train].mean(0)
    axes = np.linalg.eigh(vectors[:n_train].T @ vectors[:n_train])[1][:, ::-1]
    return normalize(vectors @ axes[:, :MEANING_SIZE])


def _by_subject(sample: Sample, terms: Features) -> np.ndarray:
    """[n, <= LATENT_SIZE] coordinates along the start's own directions."""
    directions = sample.word_analysis(VECTOR_SIZE + 1).directions[:, :LATENT_SIZE]
    return normalize(terms[:, : len(directions)]) @ directions


def _by_class(terms: Features, classes: np.ndarray) -> np.ndarray:
    """[n, <= LATENT_SIZE] coordinates along directions that suit the first rows' `classes`."""
    spread = spread_of(terms[: len(classes)])
    terms = terms[:, np.sort(np.argsort(-spread, kind="stable")[:FOCUSED_TERMS])]
    moments = np.zeros((2, terms.shape[1]))  # of a term's log frequency, over the classes
    for number in np.unique(classes):
        share, rows = np.mean(classes == number), np.flatnonzero(classes == number)
        counts = spread_of(terms[rows]) + 2 * share
        moments += share * np.log(counts / counts.sum()) ** [[1], [2]]
    variances = (moments[1] - moments[0] ** 2).clip(0)
    weighted = normalize(terms @ sparse.diags_array(variances**0.25, dtype=np.float32))
    analysis = latent_analysis(weighted[: len(classes)], LATENT_SIZE, iterations=2)
    return weighted @ analysis.directions


def _with_latent(terms: Features, latent: np.ndarray, n_train: int) -> Features:
    latent = normalize(latent - latent[:n_train].mean(0))
    return sparse.hstack([terms, sparse.csr_array(latent)], format="csr")


def _clearly_better(logits: Tensor, others: Tensor, targets: Tensor) -> bool:
    """More accurate by more than a standard error, which a gain of one document only equals."""
    gains = correct(logits, targets).double() - correct(others, targets).double()
    return float(gains.mean()) > standard_error(gains) + 1e-9


def most_confident(scores: Tensor) -> tuple[np.ndarray, Tensor]:
    """The rows that lead by the widest margin within each predicted class, and those classes."""
    top = scores.topk(2, dim=1)
    leads, classes = top.values[:, 0] - top.values[:, 1], top.indices[:, 0]
    trusted = torch.zeros_like(classes, dtype=torch.bool)
    for number in classes.unique():
        own = classes == number
        trusted |= own & (leads >= leads[own].quantile(1 - TRUSTED_SHARE))
    return trusted.nonzero()[:, 0].numpy(), classes[trusted]
