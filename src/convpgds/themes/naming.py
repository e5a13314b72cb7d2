"""A name for each theme: a phrase from its own documents that could head a slide."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

from convpgds.text.patterns import lone_character
from convpgds.themes.runs import Runs, Uses

CANDIDATES = 12
TYPICAL, DISTINCT = 0.4, 0.5  # powers: of how many documents use a run, and of the share of uses
ANY_WORD = 0.25  # what a word adds to a name, beside its weight over the first word's
SEVERAL_WORDS, COMMON_START = 1.7, 0.7  # for a phrase, and for opening with a background word
CUT_SHORT = 0.25  # for a phrase that always runs on, as `rich are getting` does
WHOLE_ANSWER = 3  # a document that says nothing but the run counts so many more times
LEAST_USES = 3  # documents, for several words: fewer would make the name a quotation
BY_SENSE, BY_USERS = 8.0, 1.5  # the log odds that a cosine of 1 adds; see `_by_meaning`
# A second name must be so unlike the first, suit so many documents better, and by so much in all.
MOST_ALIKE, LEAST_PART, LEAST_GAIN = 0.4, 0.25, 0.075

Encode = Callable[[Sequence[str]], np.ndarray]


class Meaning(NamedTuple):
    """Of the n documents of a sample."""

    vectors: np.ndarray  # [n, d] unit rows
    members: np.ndarray  # [n, M] the weight of each in each theme
    encode: Encode | None  # None where the user brought the vectors


class _Candidate(NamedTuple):
    theme: int
    text: str
    score: float  # a log
    documents: np.ndarray  # the theme's that use it


def name_themes(
    uses: Uses,
    weights: np.ndarray,
    spoken: np.ndarray,
    given: Sequence[str],
    meaning: Meaning | None = None,
) -> list[str]:
    """[M] from the words' `weights` and `language_weights` [V, M].

    A name that is `given` stays, and "" is none. No two are alike, and the themes with most text
    choose first. A theme of two subjects gets both, as in `stolen card & lost my phone`.
    """
    names, fit = list(given), _can_name(uses.runs)
    wanting = [theme for theme, name in enumerate(names) if not name]
    found = [
        each for m in wanting for each in _candidates(uses, m, weights[:, m], spoken[:, m], fit)
    ]
    themes, scores = np.array([c.theme for c in found], int), np.array([c.score for c in found])
    senses = None
    if meaning is not None and found:
        senses = meaning.encode([each.text for each in found]) if meaning.encode else None
        scores = scores + _by_meaning(found, senses, meaning)
    grammar = {uses.runs.vocabulary[w] for w in np.flatnonzero(uses.runs.function_words)}
    stems = [_stems(each.text, grammar) for each in found]
    taken, firsts = {_stems(name, grammar) for name in names}, []
    for place in np.lexsort((-scores, themes, -uses.sizes[themes])).tolist():
        if not names[themes[place]] and stems[place] not in taken:
            names[themes[place]] = found[place].text
            taken.add(stems[place])
            firsts.append(place)
    for theme in [m for m in wanting if not names[m]]:  # small ones may lead in no sentence
        for word in np.argsort(-weights[:, theme], kind="stable")[:CANDIDATES]:
            stem = _stems(text := uses.runs.vocabulary[word], grammar)
            if weights[word, theme] and uses.runs.telling[word] and stem not in taken:
                names[theme] = text
                taken.add(stem)
                break
    if meaning is None or senses is None:
        return names
    for first in firsts:
        own = np.flatnonzero(themes == themes[first])
        free = [c for c in own if stems[c] not in taken and not stems[c] & stems[first]]
        second = _second(senses[first], senses[free], meaning, themes[first])
        if second is not None:
            names[themes[first]] += f" & {found[free[second]].text}"
            taken.add(stems[free[second]])
    return names


def _by_meaning(
    found: Sequence[_Candidate], senses: np.ndarray | None, meaning: Meaning
) -> np.ndarray:
    """[c] how like its whole theme each name is, by its own vector [c, d] and by its users'.

    The documents that use a name lie about the theme's centre, unless it names only a corner.
    """
    centres = normalize(meaning.members.T @ meaning.vectors)[[each.theme for each in found]]
    users = normalize(np.array([meaning.vectors[each.documents].sum(0) for each in found]))
    return ((BY_USERS * users + (0 if senses is None else BY_SENSE * senses)) * centres).sum(1)


def _second(first: np.ndarray, others: np.ndarray, meaning: Meaning, theme: int) -> int | None:
    """Which of `others` [c, d], if any, names a large part that the `first` name [d] does not."""
    rows = np.flatnonzero(meaning.members[:, theme])
    weights = meaning.members[rows, theme] / meaning.members[rows, theme].sum()
    leads = meaning.vectors[rows] @ (others - first).T
    gains = weights @ leads.clip(0)
    gains *= (others @ first < MOST_ALIKE) & (weights @ (leads > 0) >= LEAST_PART)
    return int(gains.argmax()) if (gains >= LEAST_GAIN).any() else None


def _stems(name: str, grammar: set[str]) -> frozenset[str]:
    """The same for `rate was wrong` and `wrong rates`."""
    return frozenset(word.removesuffix("s") for word in set(name.casefold().split()) - grammar)


def _can_name(runs: Runs) -> np.ndarray:
    """[R] each run's prior: 0 if it has no real word, or says one twice."""
    ordered = np.sort(runs.words, 1)
    twice = ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] > 0)).any(1)
    real = (runs.telling[runs.words] & (runs.words > 0)).any(1)
    character = lone_character(runs.sample.corpus.codebook.tokenizer.rules)
    is_part = np.array([bool(character.fullmatch(word)) for word in runs.vocabulary])
    real &= (runs.lengths > 1) | ~is_part[runs.words[:, 0]]
    opening = np.where(runs.common[runs.words[:, 0]], COMMON_START, 1)
    phrase = SEVERAL_WORDS * (CUT_SHORT + (1 - CUT_SHORT) * runs.completeness)
    return (real & ~twice) * opening * np.where(runs.lengths > 1, phrase, 1)


def _candidates(
    uses: Uses, theme: int, weights: np.ndarray, spoken: np.ndarray, fit: np.ndarray
) -> list[_Candidate]:
    """Runs that hold the theme's main words, that many of its documents use, and few others."""
    runs, (own, occurrences, bounds) = uses.runs, uses.of(theme)
    if not len(own):
        return []
    held = runs.weight[occurrences]
    votes = held * (1 + WHOLE_ANSWER * runs.is_whole[occurrences])
    held, votes = (np.add.reduceat(each, bounds[:-1]) for each in (held, votes))
    words = runs.words[own]
    telling = (words > 0) & ~runs.function_words[words]
    strengths = (weights[words] / weights.max().clip(1e-30) + ANY_WORD) * telling
    scores = np.sqrt(strengths.sum(1)) * fit[own] * (votes / votes.max()) ** TYPICAL
    scores *= (runs.lengths[own] == 1) | (uses.totals[own] >= LEAST_USES)
    scores *= (held / (uses.totals[own] + 2)) ** DISTINCT
    scores *= runs.in_language(own, spoken)
    found = []
    for r in np.argsort(-scores, kind="stable")[: 2 * CANDIDATES].tolist():
        used = occurrences[bounds[r] : bounds[r + 1]]
        if scores[r] and (text := runs.as_written(used)):
            found.append(_Candidate(theme, text, float(np.log(scores[r])), runs.document[used]))
        if len(found) == CANDIDATES:
            break
    return found
