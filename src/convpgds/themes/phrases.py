"""Each theme's phrases, as they were written."""

from itertools import pairwise
from typing import Any

import numpy as np
import regex

from convpgds.text.patterns import UNSPACED
from convpgds.themes.runs import Runs, Uses

PHRASES_KEPT = 10
_CANDIDATES = 40
_BOUND_SHARE = 0.08  # of a background word's uses, as `hard` has in `hard drive`
_WHOLE_SHARE = 0.7  # a longer phrase with this share of a shorter one's documents replaces it
_TWO_WORDS = regex.compile(rf"\p{{L}}\S+ .*\p{{L}}[\p{{L}}\p{{M}}]|{UNSPACED}.*{UNSPACED}")


def find_phrases(uses: Uses, spoken: np.ndarray) -> list[list[dict[str, Any]]]:
    """[M] lists of {text, count}. A count is of the sample's documents, with their copies.

    In choosing phrases, one that other themes share counts for less, as does one in another
    language than the theme's, by the `language_weights` that are `spoken` [V, M].
    """
    closed = _is_closed(uses.runs)
    return [_phrases_of(uses, theme, closed, own) for theme, own in enumerate(spoken.T)]


def _is_closed(runs: Runs) -> np.ndarray:
    """bool [R] several words, where a background word is at an end only in one of its main uses."""
    ends = np.c_[runs.words[:, 0], runs.words[np.arange(len(runs.words)), runs.lengths - 1]]
    least = np.maximum(_BOUND_SHARE * runs.bags.sum(0)[ends], 3)
    bound = np.bincount(runs.run, minlength=len(ends))[:, None] >= least
    return (runs.lengths > 1) & (~runs.common[ends] | bound).all(1)


def _phrases_of(
    uses: Uses, theme: int, closed: np.ndarray, spoken: np.ndarray
) -> list[dict[str, Any]]:
    runs, (own, occurrences, bounds) = uses.runs, uses.of(theme)
    if not len(own):
        return []
    weights = np.add.reduceat(runs.weight[occurrences], bounds[:-1])
    voices = np.add.reduceat(runs.voices[runs.document[occurrences]], bounds[:-1])
    scores = weights * (weights / uses.totals[own]) ** 2 * (closed[own] & (voices > 1))
    scores *= runs.in_language(own, spoken)
    best = np.lexsort((-runs.lengths[own], -scores))[:_CANDIDATES]
    candidates = [occurrences[bounds[r] : bounds[r + 1]] for r in best[scores[best] > 0]]
    found: list[dict[str, Any]] = []
    for each in _distinct(runs, candidates):
        if (text := runs.as_written(each)) and _TWO_WORDS.search(text):
            found.append(
                {"text": text, "count": int(runs.sample.copies[runs.document[each]].sum())}
            )
        if len(found) == PHRASES_KEPT:
            break
    return sorted(found, key=lambda phrase: -phrase["count"])


def _distinct(runs: Runs, candidates: list[np.ndarray]) -> list[np.ndarray]:
    """Whole phrases in place of their parts, and one phrase for a standard line."""

    def pairs(run: int) -> set[tuple[int, int]]:
        return set(pairwise(runs.words[run, : runs.lengths[run]].tolist()))

    described = [(c, pairs(runs.run[c[0]]), set(runs.document[c].tolist())) for c in candidates]
    kept: list[tuple[np.ndarray, set[tuple[int, int]], set[int]]] = []
    for each, own, documents in described:
        part = any(own < p and len(d) >= _WHOLE_SHARE * len(documents) for _, p, d in described)
        echo = any(own & p or len(d & documents) > 0.8 * len(d) > 3 for _, p, d in kept)
        if not part and not echo:
            kept.append((each, own, documents))
    return [each for each, _, _ in kept]
