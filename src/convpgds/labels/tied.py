"""For classes that are tied to themes: their classifier, its scope and its scores."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from convpgds.evaluation.classification import calibration_error, classification_scores
from convpgds.labels.baseline import fit_baseline
from convpgds.labels.few import STUDENT_PENALTY
from convpgds.labels.logistic import fit_weights
from convpgds.labels.outsiders import outsiders
from convpgds.labels.scope import Scope
from convpgds.labels.supervision import Supervision
from convpgds.labels.text_classifier import TextClassifier
from convpgds.text.batches import targets_of


class Taught(NamedTuple):
    classifier: TextClassifier
    scope: Scope
    scores: dict[str, float]  # by cross-validation; none without labels


def teach_classes(supervision: Supervision) -> Taught:
    """From the sample alone, so the themes' sampler changes none of it."""
    lesson = supervision.lesson
    blend, logits = lesson.cross_validate(supervision.sample.copies)
    classifier = supervision.scaling.classifier(lesson.weights(blend))
    return Taught(classifier, _scope(supervision), _scores(supervision, torch.from_numpy(logits)))


def _scope(supervision: Supervision) -> Scope:
    rivals = supervision.scaling.classifier(_outside_weights(supervision))
    return Scope.around(supervision.documents[1], supervision.lesson.guesses, rivals)


def _outside_weights(supervision: Supervision) -> np.ndarray:
    """[U + d + 1, 1] for the log odds that a text is of a subject that no class covers."""
    lesson = supervision.lesson
    witnesses = supervision.hints.witnesses[:, : lesson.held.shape[1]]
    examples = lesson.held + witnesses
    outside = outsiders(lesson.views, lesson.memberships, examples, bool(witnesses.any()))
    targets = lesson.by_document(outside[:, None])
    return fit_weights(lesson.inputs, targets, lesson.voices, STUDENT_PENALTY, several=True)


def _scores(supervision: Supervision, logits: Tensor) -> dict[str, float]:
    """Ours, from `logits` [J, C], and those of TF-IDF with a linear SVM on the same folds."""
    lesson, corpus, rows = supervision.lesson, supervision.sample.corpus, supervision.sample.rows
    if not (scored := lesson.folds >= 0).any():
        return {}
    margins, weighting = torch.zeros_like(logits), "balanced" if lesson.balanced else None
    for hidden in lesson.hidden_sets():
        if len(shown := rows[lesson.labelled & ~hidden]):
            fit = fit_baseline(corpus, weighting, rows=shown)
            margins[hidden] = fit.scores(corpus, rows[hidden])
    targets = targets_of(corpus, rows[scored])
    logits, margins = (each[torch.from_numpy(scored)] for each in (logits, margins))
    scores = classification_scores(logits, targets)
    scores["calibration_error"] = calibration_error(logits, targets)
    baseline = classification_scores(margins, targets)
    return scores | {f"tfidf_{name}": value for name, value in baseline.items()}
