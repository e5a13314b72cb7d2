"""The baseline to beat: TF-IDF and a linear SVM, on the same tokens and the same labels."""

import numpy as np
from sklearn.svm import LinearSVC
from torch import Tensor

from convpgds.evaluation.classification import correct
from convpgds.features.tfidf import Terms, TfIdf
from convpgds.labels.linear import tune_linear
from convpgds.labels.text_classifier import TextClassifier, most_pairs
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, sample_documents, targets_of

MAX_DOCUMENTS = 100_000


def fit_baseline(
    corpus: Corpus,
    class_weights: str | None = None,
    show_bar: bool = False,
    rows: np.ndarray | None = None,
) -> TextClassifier:
    """Its scores are margins. Validation chooses C, and whether word pairs are used.

    Given `rows`, it learns from all their labels, and holds none out.
    """
    parts = (corpus.train, corpus.validation) if rows is None else (rows, rows[:0])
    train, validation = (labelled_part(corpus, part) for part in parts)
    train = sample_documents(train, MAX_DOCUMENTS)
    targets = targets_of(corpus, validation)
    candidates = []
    for bigrams in (False, True) if len(validation) else (False,):
        tfidf = TfIdf(corpus, bigrams, most_pairs(corpus))
        examples = tfidf.fit_transform(train), targets_of(corpus, train)
        held_out = tfidf.transform(validation)
        fit = tune_linear(
            lambda strength: LinearSVC(C=strength, class_weight=class_weights, random_state=0),
            (1.0, 0.3, 3.0),
            examples,
            (held_out, targets),
            len(corpus.codebook.classes),
            f"Baseline on {'word pairs' if bigrams else 'words'}" if show_bar else None,
        )
        candidates.append((int(correct(fit.scores(held_out), targets).sum()), tfidf, fit))
    _, tfidf, fit = max(candidates, key=lambda candidate: candidate[0])
    return TextClassifier(Terms.of(tfidf), fit)


def baseline_scores(
    corpus: Corpus, indices: np.ndarray, class_weights: str | None = None, show_bar: bool = False
) -> Tensor:
    """[n, classes] margins for `indices`."""
    return fit_baseline(corpus, class_weights, show_bar).scores(corpus, indices)
