"""Subjects in new documents that a model's themes do not account for, on plain arrays.

Any theme can be split into finer subjects, so a good fit is no sign of a new one. The sign is a
group of documents that share words which are far commoner than the old model expects, even after
it has been told how much of each theme the new documents hold.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from convpgds.features.tfidf import Matrix, inverse_frequency, spread_of, tf_idf
from convpgds.themes.mixture import moved, word_evidence

EXCESS = 3.0  # times its expected count, for a word to be a surprise
LEAST_ROWS, LEAST_SHARE = 8, 0.01  # of the new rows, for a subject
SHARPNESS = 2.0  # rows have unit length, so the words' evidence needs a scale
TELLING_WORDS = 20
NOVEL_SHARE = 0.35  # of the uses of a subject's telling words, that the old text cannot explain
_LEAST_SPREAD = 4  # rows that hold a word, for it to be a surprise
_MISSES = 2  # candidates that may fail before the search ends
_ROUNDS = 8


class Novelty(NamedTuple):
    memberships: np.ndarray  # [n, M + new subjects]
    surprises: np.ndarray  # bool [V]


def find_subjects(counts: Matrix, old: np.ndarray, barred: np.ndarray, most: int) -> Novelty:
    """At most `most` subjects in the rows of `counts` [n, V].

    `old` [V, 1 + M] counts the old text by word, in the background and each theme. `barred` [V]
    are the background's words.
    """
    n_rows, spread = counts.shape[0], spread_of(counts)
    # Repeats within a row count for less, so one long row cannot make a surprise.
    seen, expected = counts.log1p().sum(0) / np.log(2), _expected(counts, old)
    surprises = (seen > EXCESS * expected) & (spread >= _LEAST_SPREAD)
    terms = tf_idf(counts, inverse_frequency(counts) * (free := ~barred | surprises))
    anchors = _as_rows(old[:, 1:], counts, terms)
    memberships = _settle(anchors, terms, np.zeros((n_rows, anchors.shape[0]), np.float32), 2)

    least, tried, misses = max(LEAST_ROWS, LEAST_SHARE * n_rows), np.zeros(n_rows, bool), 0
    while memberships.shape[1] < anchors.shape[0] + most and misses < _MISSES:
        seeds = _seed_rows(terms * surprises * ~tried[:, None])
        if not seeds.any():
            break
        trial = _settle(anchors, terms, np.c_[memberships * ~seeds[:, None], seeds], _ROUNDS)
        heaviest = trial.argmax(1)
        groups = [heaviest == m for m in range(anchors.shape[0], trial.shape[1])]
        tried |= seeds | groups[-1]
        large = all(own.sum() >= least for own in groups)
        if large and min(_novelty(counts, own, expected, free) for own in groups) >= NOVEL_SHARE:
            memberships = trial
        else:
            misses += 1
    return Novelty(memberships, surprises)


def _expected(counts: Matrix, old: np.ndarray) -> np.ndarray:
    """[V] each word's count, were the new text a mixture of the old groups in any proportions."""
    totals, observed = old.sum(1, keepdims=True), counts.sum(0)
    # One more of each word: a word that the old text lacks may just have been rare in it.
    groups = old + np.where(totals > 0, old / totals.clip(1e-9), old.sum(0) / old.sum())
    groups = groups / groups.sum(0)
    amounts = old.sum(0) / old.sum() * observed.sum()
    for _ in range(10):
        amounts = amounts * (groups.T @ (observed / (groups @ amounts).clip(1e-12)))
    return groups @ amounts


def _as_rows(themes: np.ndarray, counts: Matrix, terms: Matrix) -> Matrix:
    """[M, V] the old text of each theme, weighed as the new rows are."""
    totals, weights = counts.sum(0), terms.sum(0)
    usual = np.median(weights[weights > 0] / totals[weights > 0]) if weights.any() else 1.0
    rows = themes.T * np.where(totals > 0, weights / totals.clip(1), usual)
    faint = (themes.T < 0.5) | (totals == 0)
    rows[:, 0] = (rows * faint).sum(1)  # the unknown word, which no new row holds, keeps their mass
    faint[:, 0] = False
    return Matrix((rows * ~faint).astype(np.float32))


def _settle(anchors: Matrix, terms: Matrix, memberships: np.ndarray, rounds: int) -> np.ndarray:
    """Move the new rows among the clusters, while each old theme's text stays in its own."""
    n_old = anchors.shape[0]
    every = np.vstack([np.eye(n_old, memberships.shape[1]), memberships]).astype(np.float32)
    rows, voices = sparse.vstack([anchors, terms], format="csr"), np.ones(len(every), np.float32)
    for _ in range(rounds):
        every[n_old:] = moved(every, SHARPNESS * word_evidence(rows, every, voices))[n_old:]
    return every[n_old:]


def _seed_rows(residue: Matrix) -> np.ndarray:
    """bool [n] the rows along the leading direction of the surprises: those that share most."""
    residue = Matrix(residue).sqrt()  # so that many rows outweigh a few that are much alike
    scores = residue.sum(1)
    for _ in range(20):
        scores = residue @ (residue.T @ scores)
        scores = scores / max(scores.max(initial=0), 1e-30)
    return scores > 0.2


def _novelty(counts: Matrix, rows: np.ndarray, expected: np.ndarray, free: np.ndarray) -> float:
    """Of the `free` words [V] that best mark `rows` out, the share of uses beyond the `expected`.

    It is less a standard error, since the words were picked for having many uses.
    """
    spread, inside = counts.sign().sum(0).clip(1), counts[rows].sign().sum(0)
    # Rows that are most of the new text have few others to differ from, so their commonest tell.
    share, usual = inside / spread, min(rows.mean(), 0.5)
    gains = spread * (rel_entr(share, usual) + rel_entr(1 - share, 1 - usual)) * (share > usual)
    gains *= free
    telling = np.argsort(-gains, kind="stable")[:TELLING_WORDS]
    explained = expected / counts.sum(0).clip(1) + 1 / np.sqrt(spread)
    return float(np.average(1 - explained[telling], weights=gains[telling] + 1e-12))
