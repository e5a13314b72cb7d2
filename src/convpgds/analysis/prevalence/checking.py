"""Which labelled rows may check a model: those that are a random sample of the unlabelled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from convpgds.analysis.dates import count_rows
from convpgds.analysis.prevalence.guesses import NO_CLASS
from convpgds.analysis.prevalence.marks import DRAWN, EARLIER

ENOUGH = 30  # unlearned labels, to go by those alone
FALSE_ALARM = 1e-4  # of each test that labelled rows are like the others


class Check(NamedTuple):
    sampled: np.ndarray  # bool [n]
    known: np.ndarray  # bool [n] those, and the rows that count as their own label and no more
    notes: list[str]


def marked_sample(
    marks: np.ndarray, order: np.ndarray, labelled: np.ndarray, declined: np.ndarray
) -> Check:
    """The drawn rows, in their `order`, down to the last with a label. Any such start is random.

    A label that was added later may be there because the guess was wrong, so it corrects nothing.
    """
    drawn, notes = marks == DRAWN, []
    sampled = np.zeros_like(drawn)
    sampled[order] = drawn[order] & (np.cumsum((drawn & labelled)[order][::-1])[::-1] > 0)
    known = sampled | (labelled & (marks == EARLIER))
    if n := (sampled & ~labelled & ~declined).sum():
        notes.append(
            f"Passed over in the sample, and so counted as {NO_CLASS}: {count_rows(n)}. If they "
            "were only not reached yet, fill them in."
        )
    if sampled.any() and (n := (drawn & ~sampled & ~declined).sum()):
        notes.append(
            f"Not checked yet, at the sample's end: {count_rows(n)}. If one fits no class, give it "
            "a label such as `other`."
        )
    if sampled.any() and (n := (labelled & ~known).sum()):
        notes.append(f"Labelled outside the sample, and so correcting nothing: {count_rows(n)}.")
    return Check(sampled, known if sampled.any() else labelled, notes)


def has_taught(sampled: np.ndarray, learned: np.ndarray, keys: np.ndarray) -> bool:
    """Whether the sample holds more of the `learned` texts than a draw by chance would.

    Texts go by their `keys` [n]. Among copies, a fresh sample meets learned texts all the time.
    """
    _, texts, copies = np.unique(keys[learned], return_inverse=True, return_counts=True)
    chances = 1 - (1 - sampled.mean()) ** copies
    met = len(np.unique(texts[sampled[learned]]))
    too_many = met > chances.sum() + 3 * np.sqrt(chances @ (1 - chances)) + 0.5
    fresh = stats.binom.cdf((sampled & ~learned).sum(), sampled.sum(), 1 - learned.mean())
    return bool(too_many or fresh < 0.001)  # the second, where nearly all rows were learned


def without_teachers(labelled: np.ndarray, learned: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """bool [n] the labelled rows, less one of each learned text.

    Further copies stay, up to the rate at which the other texts were labelled.
    """
    rows = np.flatnonzero(labelled & learned)
    copies = np.delete(rows, np.unique(keys[rows], return_index=True)[1])
    room = round(labelled[~learned].mean() * (learned.sum() - len(rows) + len(copies)))
    sampled = labelled & ~learned
    sampled[np.random.default_rng(0).permutation(copies)[:room]] = True
    return sampled


def has_quotas(truth: np.ndarray) -> bool:
    """Whether most classes of `truth` [m, C] have the same number of rows, beyond chance."""
    sizes = truth.sum(0)[truth.any(0)]
    full = sizes[sizes == sizes.max()]
    if full[0] < 2 or len(full) < max(3, 0.75 * len(sizes)):
        return False
    return bool(stats.multinomial.logpmf(full, full.sum(), full / full.sum()) < np.log(0.01))


def difference(
    sampled: np.ndarray, others: np.ndarray, chances: np.ndarray, bins: dict[str, Sequence]
) -> str | None:
    """What sets the `sampled` rows apart from the `others` beyond chance, if anything does."""
    if not sampled.any() or not others.any():
        return None
    confidence = chances.max(1)
    if stats.mannwhitneyu(confidence[sampled], confidence[others]).pvalue < FALSE_ALARM:
        return "confidence"
    both = sampled | others
    for name, values in {"guess": chances.argmax(1), **bins}.items():
        codes = pd.factorize(np.asarray(values)[both])[0]
        expected = np.bincount(codes) * min(sampled.sum(), others.sum()) / both.sum()
        codes = np.where(expected[codes] < 5, -1, codes)  # the test needs cells of some size
        table = stats.contingency.crosstab(sampled[both], codes).count
        table = table[:, stats.contingency.expected_freq(table).min(0) >= 5]
        testable = table.shape[1] > 1 and table.any(1).all()
        if testable and stats.chi2_contingency(table).pvalue < FALSE_ALARM:
            return name
    return None
