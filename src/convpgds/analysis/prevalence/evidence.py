"""From a model and a file's labels to the evidence that corrects its counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from convpgds.analysis.coding import THRESHOLD
from convpgds.analysis.dates import count_rows
from convpgds.analysis.held_out import with_seen
from convpgds.analysis.prevalence import checking
from convpgds.analysis.prevalence.checking import Check
from convpgds.analysis.prevalence.correction import Evidence
from convpgds.analysis.prevalence.guesses import MOST_UNKNOWN, Guesses, as_marks
from convpgds.analysis.prevalence.marks import DRAWN
from convpgds.analysis.prevalence.stand_in import cross_fit, inputs_of
from convpgds.fitted.predictor import Predictor
from convpgds.fitted.seen import find_overlap
from convpgds.labels.logistic import Inputs
from convpgds.text import Corpus
from convpgds.text.document import Labels

_TAUGHT = "The model learned from the sample, so a cross-fitted classifier stood in to correct it."
_LACKING = (
    "The model lacks the sample's classes, so the guesses are those of a simple classifier that "
    "was cross-fitted to it. `train` on this file gives better ones, with a confidence to rely on."
)
_OVERRULE = "If they were drawn at random, give random=true."


class Gathered(NamedTuple):
    evidence: Evidence
    guesses: Guesses  # the model's, unless it lacks the sample's classes
    notes: list[str]


@dataclass(frozen=True)
class Judged:
    """A model and n rows, whatever their labels."""

    predictor: Predictor
    corpus: Corpus
    guesses: Guesses  # over its own classes

    @cached_property
    def inputs(self) -> Inputs:
        return inputs_of(self.predictor, self.corpus)

    @cached_property
    def learned(self) -> np.ndarray | None:
        """bool [n] the texts whose labels it saw; None if its checkpoint cannot tell."""
        seen, rows = with_seen(self.predictor).seen, np.arange(len(self.corpus))
        return None if seen is None else find_overlap(seen, self.corpus, rows).labelled


@dataclass(frozen=True)
class Case:
    """Rows of no weight play no part."""

    model: Judged
    guesses: Guesses  # over those of the table
    labels: Sequence[Labels]
    weights: np.ndarray  # [n]
    threshold: float = THRESHOLD

    def gather(
        self,
        marks: np.ndarray,
        random: bool | None,
        bins: dict[str, Sequence],
        alike: bool = False,
        order: np.ndarray | None = None,
    ) -> Gathered:
        """`random` says whether labels are a random sample where no row has a mark; None tests.

        They are `alike` if only chance decided which of them the model learned from. `order`
        lists the marked rows as they were drawn, which is otherwise from the top.
        """
        counted = self.weights > 0
        if (marks == DRAWN).any():
            order = np.arange(len(marks)) if order is None else order
            check = checking.marked_sample(
                marks * counted, order, self.labelled, self.guesses.declined
            )
        elif random is None and (self._open & ~self.labelled).any() and self.labelled.any():
            return self._tested(bins, alike)
        else:
            check = Check(self.labelled & (random is not False), self.labelled, [])
        return self._with(check)

    @cached_property
    def labelled(self) -> np.ndarray:
        return np.array([own is not None for own in self.labels], bool) & (self.weights > 0)

    @cached_property
    def truth(self) -> np.ndarray:
        """bool [n, C] in which a row with no label has no class, or gave no answer."""
        truth = as_marks(self.labels, self.guesses.classes)
        bare = ~truth.any(1)
        truth[bare, -2], truth[bare, -1] = ~self.guesses.declined[bare], self.guesses.declined[bare]
        return truth

    @cached_property
    def _open(self) -> np.ndarray:
        """bool [n] the rows that count and that the model can read."""
        return (self.weights > 0) & ~self.guesses.unread

    @cached_property
    def _learned(self) -> np.ndarray:
        """bool [n] the texts whose labels the model may have seen."""
        if (learned := self.model.learned) is None:
            learned = self.labelled & bool(self.model.predictor.codebook.classes)
        return learned & self._open

    @property
    def _keys(self) -> np.ndarray:
        return self.model.corpus.content_keys

    def _has_taught(self, sampled: np.ndarray, known: np.ndarray) -> bool:
        rows, keys = self._open & (sampled | ~known), self._keys
        return rows.any() and checking.has_taught(sampled[rows], self._learned[rows], keys[rows])

    def _tested(self, bins: dict[str, Sequence], alike: bool) -> Gathered:
        labelled, learned, notes = self.labelled, self._learned, []
        sampled, taught = labelled, self._has_taught(labelled, labelled)
        if taught and not alike and (labelled & self._open & ~learned).sum() >= checking.ENOUGH:
            sampled = checking.without_teachers(labelled, learned, self._keys)
            taught, n = False, count_rows((labelled & ~sampled).sum())
            notes = [f"Left out of the sample, as the model learned from them: {n}. {_OVERRULE}"]
        if checking.has_quotas(self.truth[sampled]):
            fault = "most classes have the same number"
        else:
            found = self._with(Check(sampled, labelled, notes), taught)
            rows = sampled & self._open, ~labelled & self._open
            if not (way := checking.difference(*rows, found.evidence.chances, bins)):
                taken = f"No row is marked as drawn, so {count_rows(sampled.sum())} with a label"
                found.notes.append(f"{taken} served as the sample. They must be a random one.")
                return found
            fault = f"they differ from the others in {way}"
        note = f"The labelled rows are no random sample: {fault}. {_OVERRULE}"
        return self._with(Check(np.zeros_like(labelled), labelled, [note]))

    def _with(self, check: Check, taught: bool | None = None) -> Gathered:
        (sampled, known, notes), guesses, truth = check, self.guesses, self.truth
        several = guesses.several or bool((truth.sum(1) > 1).any())
        if not (sampled & guesses.declined & ~truth[:, -1]).any():  # nobody has a code for them
            known = known | guesses.declined
            truth = np.where((guesses.declined & ~check.known)[:, None], guesses.marks, truth)
        judge = guesses
        if sampled.any() and (self._open & ~known).any():
            taught = self._has_taught(sampled, known) if taught is None else taught
            unknown = ~np.isin(guesses.classes, self.model.guesses.classes)
            lacking = truth[sampled][:, unknown].any(1).mean() > MOST_UNKNOWN
            if taught or lacking:
                judge = self._stand_in(sampled, taught, several)
                guesses = judge if lacking else guesses
                notes = [*notes, _LACKING if lacking else _TAUGHT]
        opinions = judge.chances, judge.marks, judge.unplaced
        evidence = Evidence(*opinions, truth, known, sampled, self.weights, several)
        return Gathered(evidence, guesses, notes)

    def _stand_in(self, sampled: np.ndarray, taught: bool, several: bool) -> Guesses:
        inputs = self.model.inputs
        if not taught:  # the model's own classes or themes may be near the person's
            hints = np.sqrt(self.model.guesses.chances)
            inputs = inputs._replace(vectors=np.hstack([inputs.vectors, hints], dtype=np.float32))
        examples = (self.labelled | sampled) & ~self.guesses.declined
        chances = cross_fit(inputs, self.truth, examples, self._keys, several)
        return self.guesses.instead(chances, several, self.threshold)
