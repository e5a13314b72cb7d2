"""Each document's class, how sure that is, and whether a person should look at it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from convpgds.analysis.frames import with_id_and_status
from convpgds.features.reading import Reading
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus
from convpgds.text.document import Labels

THRESHOLD = 0.5
UNSURE, OTHER = "unsure", "other"  # statuses


class Coded(NamedTuple):
    labels: list[Labels]  # None where a document gets no class
    confidence: np.ndarray  # [n] the chance that its label is right, or NaN
    probabilities: np.ndarray  # [n, classes] given that it has one of the classes
    other: np.ndarray  # bool [n] whether it is unlike every class

    def statuses(self, usual: ArrayLike, threshold: float = THRESHOLD) -> np.ndarray:
        """[n] `other` or `unsure` where that holds, and else the `usual` [n]."""
        return np.select([self.other, self.confidence < threshold], [OTHER, UNSURE], usual)


def code(
    predictor: Predictor, corpus: Corpus, keep_labels: bool = False, rows: np.ndarray | None = None
) -> Coded:
    """Of `rows`, or of all. With `keep_labels`, one that has a label has it for certain."""
    predictor.require_classifier()
    rows = np.arange(len(corpus)) if rows is None else rows
    scope, codebook = predictor.scope, predictor.codebook

    def read(reading: Reading) -> torch.Tensor:
        outside = scope.excludes(reading) if scope else torch.zeros(reading.batch.n_documents)
        return torch.column_stack([predictor.probabilities_of(reading).cpu(), outside])

    values = predictor.classifying.gather(corpus, rows, read).numpy()
    probabilities, other = values[:, :-1], (values[:, -1] > 0) & ~np.isnan(values[:, 0])
    labels, confidence = predictor.labels(probabilities), probabilities.max(1)
    if codebook.multilabel:  # that every class is rightly given or withheld
        confidence = np.maximum(probabilities, 1 - probabilities).prod(1)
    for row in np.flatnonzero(other & (predictor.plan.loss.name == "unsupervised")):
        labels[row], confidence[row] = None, np.nan
    for n in np.flatnonzero(corpus.labelled[rows] & keep_labels).tolist():
        labels[n], confidence[n], other[n] = corpus.labels_of(rows[n]), 1.0, False
    return Coded(labels, confidence, probabilities, other)


def predictions(
    predictor: Predictor, corpus: Corpus, coded: Coded, threshold: float = THRESHOLD
) -> pd.DataFrame:
    """id, label, p_<class>.., status, confidence. Several labels are joined as in training."""
    names = [f"p_{name}" for name in predictor.codebook.classes]
    table = pd.DataFrame(coded.probabilities, columns=names)
    separator = predictor.plan.data.label_separator or ";"
    labels = [None if own is None else separator.join(own) for own in coded.labels]
    table.insert(0, "label", pd.Series(labels, dtype="string"))
    table = with_id_and_status(table, corpus).assign(confidence=coded.confidence)
    return table.assign(status=pd.Series(coded.statuses(table["status"], threshold), dtype=str))
