"""Whether the classes follow subjects, so that a theme for each would classify well."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC

from convpgds.features.tfidf import inverse_frequency, tf_idf
from convpgds.labels.spreading import spread, vectors_for
from convpgds.labels.supervision import Supervision

FOLDS, ROUNDS = 4, 6
TOO_FEW_TO_TELL = 4  # labels of the commonest class
STILL_A_DRAW = 2  # documents that themes may lose by; among a few dozen, that is chance


class Trial(NamedTuple):
    """Whether each labelled document was classed right while its label was hidden."""

    by_themes: np.ndarray  # bool [labels]
    by_linear: np.ndarray  # by an SVM on words and latent directions, as the head's teacher is
    commonest: float  # the largest class's share

    @property
    def favours_themes(self) -> bool:
        """They win by more than a standard error; or draw, and are over halfway to perfect."""
        gains = self.by_themes.astype(float) - self.by_linear
        clear = gains.mean() > gains.std(ddof=1) / np.sqrt(len(gains)) + 1e-9
        good = self.by_themes.mean() > (1 + self.commonest) / 2 + 1e-9
        return bool(clear or (good and gains.sum() >= -STILL_A_DRAW))


def try_themes(supervision: Supervision) -> Trial | None:
    """Cross-validate, in folds of whole documents. None where labels are too few to tell.

    A class's only label is never hidden.
    """
    sample, hits = supervision.sample, supervision.class_hits
    n_classes, rows = hits.shape[1], np.flatnonzero(supervision.labels >= 0)
    _, first, owners = np.unique(
        sample.pieces.documents[rows], return_index=True, return_inverse=True
    )
    classes = supervision.labels[rows[first]]
    if np.bincount(classes).max() <= TOO_FEW_TO_TELL:
        return None
    folds = np.argsort(np.argsort(classes, kind="stable")) % FOLDS
    folds[np.bincount(classes)[classes] == 1] = -1

    words = tf_idf(sample.pieces.counts[rows], inverse_frequency(sample.pieces.counts))
    latent = sparse.csr_array(vectors_for(sample, n_classes)[rows])
    features = sparse.hstack([words, latent], format="csr")
    votes = np.zeros((2, len(classes), n_classes))
    for fold in np.unique(folds[folds >= 0]):
        hidden, labels = folds[owners] == fold, supervision.labels.copy()
        labels[rows[hidden]] = -1
        memberships = spread(sample, labels, hits, rounds=ROUNDS)
        np.add.at(votes[0], owners[hidden], memberships[rows[hidden]])
        with warnings.catch_warnings(action="ignore"):  # of convergence, and of many classes
            svm = LinearSVC(C=0.5, class_weight="balanced", random_state=0)
            svm.fit(features[~hidden], labels[rows[~hidden]])
        np.add.at(votes[1], (owners[hidden], svm.predict(features[hidden])), 1)
    by_themes, by_linear = (votes.argmax(2) == classes)[:, folds >= 0]
    scored = classes[folds >= 0]
    return Trial(by_themes, by_linear, np.bincount(scored).max() / len(scored))
