"""What a model says of each row, and what a person says, as marks on one list of classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from convpgds.analysis.coding import THRESHOLD, UNSURE, code
from convpgds.analysis.frames import NO_THEME
from convpgds.errors import UserError
from convpgds.fitted.predictor import Predictor
from convpgds.fitted.seen import find_overlap
from convpgds.text import Corpus
from convpgds.text.document import Labels
from convpgds.text.non_answers import is_non_answer
from convpgds.themes.records import Theme

NO_CLASS, NO_ANSWER = LEFT_OVER = "(no class)", "(no answer)"
MAX_CLASSES, MAX_CELLS = 1_000, 200_000_000  # the second is of rows times classes
MOST_UNKNOWN = 0.2  # of the labels, beyond which the person has other classes than the model
UNREAD = ("empty", "non_answer", "no_known_words")  # statuses


@dataclass(frozen=True)
class Guesses:
    classes: list[str]  # the last two are `LEFT_OVER`
    chances: np.ndarray  # [n, C]
    marks: np.ndarray  # bool [n, C]
    confidence: np.ndarray  # [n] or NaN
    status: np.ndarray  # [n] as `predict` or `embed` gives it
    themes: list[Theme]  # that stand for the classes, if any do
    several: bool  # labels a row

    @cached_property
    def unread(self) -> np.ndarray:
        return np.isin(self.status, UNREAD)

    @cached_property
    def declined(self) -> np.ndarray:
        """bool [n] the rows that say nothing, or only that there is nothing to say."""
        return self.marks[:, -1]

    @cached_property
    def unplaced(self) -> np.ndarray:
        """[n] 1 where the model has no opinion of any class, and 2 where the row is `declined`."""
        return np.where(self.declined, 2, ~self.chances[:, :-2].any(1))

    def instead(self, chances: np.ndarray, several: bool, threshold: float) -> Self:
        """By another classifier's `chances` [n, C], for the rows that say anything."""
        chances = np.where(self.declined[:, None], self.chances, chances)
        marks = np.arange(len(self.classes)) == chances.argmax(1)[:, None]
        confidence = chances.max(1)
        if several:
            marks, confidence = chances > 0.5, np.maximum(chances, 1 - chances).prod(1)
            marks[:, -2] = ~np.delete(marks, -2, axis=1).any(1)
        confidence = np.where(self.declined, np.nan, confidence)
        status = np.select([self.declined, confidence < threshold], [self.status, UNSURE], "ok")
        return type(self)(self.classes, chances, marks, confidence, status, [], several)

    def over(self, names: Sequence[str]) -> Self:
        """With these classes. A new one is never guessed, and a lost one's rows have no class."""
        check_size(len(self.marks), len(names))
        places = {name: place for place, name in enumerate(self.classes)}
        classes = [*names, *LEFT_OVER]
        old = np.array([places.get(name, -1) for name in classes])
        chances, marks = self.chances[:, old] * (old >= 0), self.marks[:, old] & (old >= 0)
        chances[:, -2] += np.delete(self.chances, old[old >= 0], axis=1).sum(1)
        marks[:, -2] |= ~marks.any(1)
        return replace(self, classes=classes, chances=chances, marks=marks)


def known_classes(predictor: Predictor, level: str | None = None) -> list[str]:
    """The classifier's; or, without one or at a `level`, the names of the themes."""
    themes = _themes(predictor, level)
    return list(dict.fromkeys(each.name for each in themes)) or predictor.codebook.classes


def guess(
    predictor: Predictor, corpus: Corpus, level: str | None = None, threshold: float = THRESHOLD
) -> Guesses:
    """A text's theme is its heaviest, and its shares serve as chances."""
    rows, themes = np.arange(len(corpus)), _themes(predictor, level)
    names = known_classes(predictor, level)
    check_size(len(rows), len(names))
    usual = np.array(corpus.status(rows), object)
    if themes:
        members = np.array([[each.name == name for name in names] for each in themes], np.float32)
        chances = predictor.at_level(level or "themes").theme_shares(corpus, rows) @ members
        confidence, several = chances.max(1), False
        marks = (np.arange(len(names)) == chances.argmax(1)[:, None]) & (confidence > 0)[:, None]
        lacking = np.isnan(confidence) & ~np.isin(usual, UNREAD)
        status = np.select([lacking, confidence < threshold], [NO_THEME, UNSURE], usual)
    else:
        coded, several = code(predictor, corpus), predictor.codebook.multilabel
        refusals = _non_answers(predictor, corpus)
        confidence = np.where(refusals, np.nan, coded.confidence)
        status = np.where(refusals, "non_answer", coded.statuses(usual, threshold))
        marks = as_marks(coded.labels, names) & ~refusals[:, None]
        # The probabilities take it that a text has one of the classes, which `other` doubts.
        chances = coded.probabilities * np.where(coded.other, 0.5, 1)[:, None]
    chances = np.where(np.isnan(confidence)[:, None], 0, chances).astype(np.float32)
    declined = np.isin(status, ("empty", "non_answer"))
    bare = (1 - chances).prod(1) if several else (1 - chances.sum(1)).clip(0)
    chances = np.column_stack([chances, bare * ~declined, declined])
    marks = np.column_stack([marks, ~marks.any(1) & ~declined, declined])
    return Guesses([*names, *LEFT_OVER], chances, marks, confidence, status, themes, several)


def as_marks(labels: Sequence[Labels], classes: Sequence[str]) -> np.ndarray:
    """bool [n, C]"""
    places = {name: place for place, name in enumerate(classes)}
    marks = np.zeros((len(labels), len(classes)), bool)
    for row, own in enumerate(labels):
        for name in own or ():
            marks[row, places[name]] = True
    return marks


def code_frame(guesses: Guesses, labels: Sequence[Labels]) -> list[str]:
    """The model's classes, and then the labels that it does not know.

    Where the person has codes of their own, the themes that nobody named are no classes.
    """
    used = Counter(name for own in labels for name in own or () if name not in LEFT_OVER)
    classes = guesses.classes[:-2]
    unnamed = {each.name for each in guesses.themes if not each.named}
    unknown = sum(used[name] for name in used.keys() - classes)
    if unknown and (unnamed.isdisjoint(used) or unknown > MOST_UNKNOWN * used.total()):
        classes = [name for name in classes if name in used or name not in unnamed]
    return classes + sorted(used.keys() - classes)


def check_size(n_rows: int, n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise UserError(
            f"There are {n_classes:,} classes, and the limit is {MAX_CLASSES:,}. Check data.label."
        )
    if n_rows * n_classes > MAX_CELLS:
        raise UserError(
            f"{n_rows:,} rows times {n_classes:,} classes is over the limit of {MAX_CELLS:,}. "
            "Give the checked rows with a random part of the others."
        )


def _non_answers(predictor: Predictor, corpus: Corpus) -> np.ndarray:
    """bool [n] the non-answers, unless a label or a seed has taught the model a class for some."""
    if any(map(is_non_answer, chain(*predictor.plan.seed_words.values()))):
        return corpus.non_answers
    found = corpus.skipping_as(replace(corpus.codebook, skips_non_answers=True)).non_answers
    taught = find_overlap(predictor.seen or [], corpus, np.flatnonzero(found)).labelled.any()
    return found & ~taught


def _themes(predictor: Predictor, level: str | None) -> list[Theme]:
    if level is None and (predictor.can_classify or not predictor.themes):
        predictor.require_classifier()
        return []
    return predictor.at_level(level or "themes").themes
