"""Classes from a few labels, seeds or names, on plain arrays.

A probe learns from the examples alone. It starts a mixture over all the text, which teaches a
student. Both are linear, so their blend is too. Cross-validation sets the blend: where classes cut
across subjects, as sentiment does, the mixture is no help and the probe decides.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.preprocessing import normalize

from convpgds.features.tfidf import Matrix
from convpgds.features.views import Views
from convpgds.labels.class_mixture import LABEL_VOICES, Guidance, settle_classes
from convpgds.labels.logistic import Inputs, fit_weights, losses

FOLDS = 5
PROBE_PENALTY, STUDENT_PENALTY = 0.05, 0.1
PROBE_PULL = 0.3  # of the probe's logits, in the mixture, if it has labels to add to the hints
# Nats for a nat of a class's learned size, in the mixture's first round and its last. Less would
# leave a large class split, or let a small class take a part of it at first and never let go.
SIZES, SIZES_BY_WORDS = (2.0, 1.15), (1.5, 1.0)
TIMID_BY_WORDS = 1.5  # without vectors the mixture is less sure than it is right
HINT_WORTH = 8.0  # labels that a class's seeds or name count as, in the probe
# The student's weight, the probe's and a shift for several labels, before any label is hidden.
FOR_SUBJECTS, ACROSS_SUBJECTS = np.array([0.5, 0.35, 0.0]), np.array([0.05, 1.5, 0.0])
WITHOUT_LABELS = np.array([0.62, 0.0, 0.0])
BLEND_SPREAD = np.array([0.08, 0.3, 2.0])
# The student's mean recall beyond chance, at which it earns no trust and full trust.
NO_SKILL, FULL_SKILL = 0.2, 0.45
_LABELS_OF_GOOD_FAITH = 4


@dataclass(frozen=True)
class Lesson:
    """What J documents, in n pieces, can teach of C classes."""

    views: Views  # of the pieces
    owners: Matrix  # [n, J] with a 1 at each piece's document
    inputs: Inputs  # of the documents
    labelled: np.ndarray  # bool [J]
    marks: np.ndarray  # [J, C] the share of a document's labelled copies that have each class
    hints: np.ndarray  # [n, C] how far seeds and names offer a piece as an example, up to 1
    pull: np.ndarray  # [n, C] nats that they add to the mixture
    several: bool = False  # labels a document
    balanced: bool = False  # the student takes the classes as equally common

    def hiding(self, documents: np.ndarray) -> Self:
        shown = self.labelled & ~documents
        return replace(self, labelled=shown, marks=self.marks * shown[:, None])

    @cached_property
    def held(self) -> np.ndarray:
        """[n, C]"""
        return self.owners @ normalize(self.marks, "l1")

    @cached_property
    def probe(self) -> np.ndarray:
        """[U + d + 1, C]"""
        hints = self.by_document(self.hints) * ~self.labelled[:, None]
        hints = HINT_WORTH * normalize(hints, "l1", axis=0)
        targets = self.marks + normalize(hints, "l1")
        counts = self.labelled + hints.sum(1)
        if not self.several:  # chosen labels say nothing of the classes' sizes
            counts = _evened(counts, targets)
        return fit_weights(self.inputs, targets, counts, PROBE_PENALTY, self.several)

    @cached_property
    def guidance(self) -> Guidance:
        return Guidance(self.held, self.pull + PROBE_PULL * self.labelled.any() * self._probed)

    @cached_property
    def memberships(self) -> np.ndarray:
        """[n, C]"""
        sizes = SIZES_BY_WORDS if self.views.vectors is None else SIZES
        return settle_classes(self.views, softmax(2 * self._probed, axis=1), self.guidance, sizes)

    @cached_property
    def guesses(self) -> np.ndarray:
        """[J, C] the mixture's classes, and a labelled document's own."""
        return np.where(self.labelled[:, None], self.marks, self.by_document(self.memberships))

    @cached_property
    def voices(self) -> np.ndarray:
        """[J]"""
        return self.by_document(self.views.voices[:, None])[:, 0]

    @cached_property
    def student(self) -> np.ndarray:
        """[U + d + 1, C]"""
        has_pieces = self.owners.sum(0) > 0
        counts = np.maximum(self.voices, LABEL_VOICES * self.labelled) * has_pieces
        if self.balanced and not self.several:
            counts = _evened(counts, self.guesses)
        weights = fit_weights(self.inputs, self.guesses, counts, STUDENT_PENALTY, self.several)
        return weights if self.views.vectors is not None else TIMID_BY_WORDS * weights

    def opinions(self, inputs: Inputs) -> np.ndarray:
        """[m, C, 3] the logits that a blend weighs."""
        student, probe = inputs.times(self.student), inputs.times(self.probe)
        return np.stack([student, probe, np.full_like(probe, self.several)], axis=2)

    def weights(self, blend: np.ndarray) -> np.ndarray:
        """[U + d + 1, C] whose logits are `opinions` @ `blend`."""
        weights = blend[0] * self.student + blend[1] * self.probe
        weights[-1] += blend[2] * self.several
        return weights.astype(np.float32)

    @cached_property
    def folds(self) -> np.ndarray:
        """[J] each labelled document's fold, or -1. A class's only example is never hidden."""
        rows, folds = np.flatnonzero(self.labelled), np.full(len(self.labelled), -1)
        sizes = (self.marks > 0).sum(0) + self.hints.any(0)
        rarest = np.where(self.marks[rows] > 0, sizes, len(folds)).argmin(1)
        rows = rows[np.argsort(rarest, kind="stable")]
        rows = rows[~self.marks[rows][:, sizes == 1].any(1)]
        folds[rows] = np.arange(len(rows)) % FOLDS
        return folds

    def hidden_sets(self) -> Iterator[np.ndarray]:
        """bool [J] for each fold."""
        return (self.folds == fold for fold in np.unique(self.folds[self.folds >= 0]))

    def cross_validate(self, copies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The blend [3], and logits [J, C] of each fold's documents that owe nothing to its labels.

        The classes' sizes count each document's `copies` [J].
        """
        if not self.labelled.any():
            return WITHOUT_LABELS, np.zeros_like(self.marks)
        opinions, scored = np.zeros((*self.marks.shape, 3), np.float32), self.folds >= 0
        for hidden in self.hidden_sets():
            opinions[hidden] = self.hiding(hidden).opinions(self.inputs.take(hidden))
        sizes = np.ones(self.marks.shape[1]) if self.balanced else copies @ self.guesses

        def blend(rows: np.ndarray) -> np.ndarray:
            return fit_blend(opinions[rows], self.marks[rows], sizes, self.several)

        logits = np.zeros(self.marks.shape, np.float32)
        for hidden in self.hidden_sets():
            logits[hidden] = opinions[hidden] @ blend(scored & ~hidden)
        return blend(scored), logits

    @cached_property
    def _probed(self) -> np.ndarray:
        """[n, C]"""
        return self.owners @ self.inputs.times(self.probe)

    def by_document(self, values: np.ndarray) -> np.ndarray:
        """[J, ..] means of `values` [n, ..]."""
        return self.owners.T @ values / self.owners.sum(0).clip(1)[:, None]


def fit_blend(
    opinions: np.ndarray, targets: np.ndarray, sizes: np.ndarray, several: bool
) -> np.ndarray:
    """[3] the likeliest for hidden `targets` [m, C], under a prior with heavy tails.

    As far as the student is trusted, each class's labels count as its learned size [C] does.
    """
    trust, counts = _trust(opinions[..., 0], targets), np.ones(len(targets))
    if len(targets) and not several:
        by_size = targets @ (sizes / targets.sum(0).clip(1))
        counts = 1 - trust + trust * by_size / by_size.mean()
        counts *= counts.sum() / (counts**2).sum()  # uneven counts are worth fewer labels
    usual = trust * FOR_SUBJECTS + (1 - trust) * ACROSS_SUBJECTS

    def cost(blend: np.ndarray) -> tuple[float, np.ndarray]:
        each, slopes = losses(opinions @ blend, targets, several)
        away = (blend - usual) / BLEND_SPREAD
        gradient = np.einsum("m,mc,mck->k", counts, slopes, opinions)
        gradient += 9 * away / (8 + away**2) / BLEND_SPREAD  # Student's t with 8 degrees
        return counts @ each + 4.5 * np.log1p(away**2 / 8).sum(), gradient

    return minimize(cost, usual, jac=True, bounds=[(0.01, None), (0, None), (None, None)]).x


def _trust(logits: np.ndarray, targets: np.ndarray) -> float:
    """From 0, where the student's `logits` [m, C] find no class better than chance, to 1."""
    found = targets[np.arange(len(targets)), logits.argmax(1)] > 0
    sizes, chance, n = targets.sum(0), 1 / targets.shape[1], len(targets)
    recall = np.average(found @ targets / sizes.clip(1), weights=sizes.clip(max=1) + 1e-9)
    skill = (n * (recall - chance) / (1 - chance) + _LABELS_OF_GOOD_FAITH) / (
        n + _LABELS_OF_GOOD_FAITH
    )
    return float(np.interp(skill, (NO_SKILL, FULL_SKILL), (0, 1)))


def _evened(counts: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """`counts` [m] with the same total, shared equally among the classes of `targets` [m, C]."""
    evened = counts * (targets @ (1 / (counts @ targets).clip(1)))
    return evened * counts.sum() / (evened.sum() + 1e-12)
