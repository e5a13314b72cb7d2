"""Drawing the sample that a person is to check, and how large it should be."""

import math
from typing import NamedTuple

import numpy as np

from convpgds.analysis.prevalence.guesses import LEFT_OVER, guess
from convpgds.analysis.prevalence.marks import DRAWN, EARLIER, Marked
from convpgds.analysis.suggestions import label_separator
from convpgds.errors import UserError, check_count
from convpgds.fitted.predictor import Predictor
from convpgds.text import encode

USUAL_SIZE, LEAST_SIZE = 300, 30
USUAL_MARGINS = 0.1, 0.07, 0.05, 0.03, 0.02

_Z = 1.96
_ROWS_JUDGED = 1_000
_LEAST_DOUBT = 0.35  # of a class's variance: a model is seldom as good as it is sure
_STREAM = 0x5A3B1E  # or a user's own draw from the same seed could be ours


class Planner(NamedTuple):
    """From the model's own chances, so before anyone has checked them."""

    spreads: np.ndarray  # [C] the variance of having each class
    doubts: np.ndarray  # [C] what is left of it, given the model's chance
    n_rows: int

    def rows_for(self, margin: float) -> int | None:
        """So that every class is within `margin`; None if the file has too few rows for that."""
        room = (margin / _Z) ** 2 - (self.spreads - self.doubts) / self.n_rows
        if (room * self.n_rows <= self.doubts).any():
            return None
        # The made-up rows of the interval cost about this much, even in a class that is not found.
        rows = max((self.doubts / room).max() + 1 / margin, 3 / margin, LEAST_SIZE)
        return min(math.ceil(rows / 10) * 10, self.n_rows)

    def advice(self, margin: float) -> str:
        points = f"A margin of {100 * margin:g} points"
        if (rows := self.rows_for(margin)) is None:
            return f"{points} needs more documents than the file has, even with all checked."
        most = max(rows, min(math.ceil((_Z / margin) ** 2 / 4), self.n_rows))
        return f"{points} needs about {rows:,} checked rows, and {most:,} if the model is no help."


class Draw(NamedTuple):
    places: list[int]  # of the sample in its order, starting with any that were drawn before
    n_new: int
    marks: np.ndarray  # [n]
    guesses: list[str]  # of the sample
    advice: list[str]


def draw(
    predictor: Predictor,
    file: Marked,
    n: int | None = None,
    margin: float | None = None,
    seed: int = 0,
    level: str | None = None,
) -> Draw:
    """`n` more rows, or else enough for the `margin`. Every row with text has the same chance.

    Copies are drawn as any rows are. A first draw passes over the rows that have a label.
    """
    check_count("n", USUAL_SIZE if n is None else n)
    check_count("seed", seed, least=0)
    if margin is not None and not 0 < margin < 0.5:
        raise UserError(f"margin is {margin}; give a share of 1, such as 0.03 for 3 points.")
    documents, marks = file.documents, file.marks.copy()
    has_text = np.array([bool(each.text.strip()) for each in documents], bool)
    labelled = np.array([each.labels is not None for each in documents], bool)
    before = file.drawn
    if not len(before):
        marks[:] = np.where(labelled & (has_text & ~labelled).any(), EARLIER, "")
    pool = np.flatnonzero(has_text & (marks == ""))
    if not len(pool):
        raise UserError("No row with text is left to draw.")
    order = np.r_[before, np.random.default_rng([seed, _STREAM, len(before)]).permutation(pool)]

    def judged(rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
        corpus = encode([documents[row] for row in rows], predictor.codebook)
        found, separator = guess(predictor, corpus, level), label_separator(predictor)
        names = np.array(found.classes[: -len(LEFT_OVER)], object)
        return found.chances, [separator.join(names[own[: len(names)]]) for own in found.marks]

    chances, guesses = judged(order[:_ROWS_JUDGED])
    spreads = chances.mean(0) * (1 - chances.mean(0))
    doubts = np.maximum((chances * (1 - chances)).mean(0), _LEAST_DOUBT * spreads)
    planner = Planner(spreads, doubts, int(has_text.sum()))
    if n is None:
        enough = USUAL_SIZE if margin is None else planner.rows_for(margin) or len(order)
        n = enough if margin is None else max(enough - len(before), LEAST_SIZE)
    order = order[: len(before) + n]
    marks[order] = DRAWN
    if len(order) > len(guesses):
        guesses += judged(order[len(guesses) :])[1]
    margins = [margin] if margin else [*filter(planner.rows_for, USUAL_MARGINS)][-3:]
    advice = list(map(planner.advice, margins))
    return Draw(order.tolist(), len(order) - len(before), marks, guesses[: len(order)], advice)
