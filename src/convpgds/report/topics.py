"""What the page says of each topic. Those about a subject come before those of common words."""

from typing import Any, NamedTuple

import numpy as np

from convpgds.analysis.frames import directions_of, transitions
from convpgds.fitted.predictor import Predictor
from convpgds.report.survey import Example, Leaning, Survey

MOST_TOPICS, NEIGHBOURS = 1_000, 5
LONGEST = 120  # characters of a word or a phrase
_PHRASES, _WORDS, _IN_A_PLACE = 10, 8, 5
_LEAST_UNQUOTED = 3  # a rarer phrase would be a quotation
_LEAST_LINK = 0.001
_COMMON_RATE = 0.001  # of the tokens: about the 120 commonest words of English
_COMMON_MASS = 0.55  # of a filter


class Topic(NamedTuple):
    id: int
    weight: float
    name: str  # its best phrase that says something
    words: list[str]  # the likeliest, without the language's commonest
    columns: list[list[tuple[str, float]]]  # each place's likeliest words
    phrases: list[dict[str, Any]]
    background: bool  # it belongs to no theme; without themes, it is mostly common words
    examples: list[Example]
    documents: list[int]  # rows
    leanings: list[Leaning]
    before: list[tuple[int, float]]  # other topics of the previous sentence, with probabilities
    after: list[tuple[int, float]]
    stays: float | None  # the probability that it follows itself


def describe_topics(
    predictor: Predictor, found: Survey, chosen: int | None, quote: bool
) -> list[Topic]:
    """The heaviest first, and the background last."""
    weights, records = np.array(predictor.usage.weights), predictor.topics()
    rates, common = word_rates(predictor), common_words(predictor)
    background, vocabulary = _background(predictor, rates, common), predictor.codebook.words
    empty = {vocabulary[word] for word in np.flatnonzero(common)}
    matrices = [transitions(predictor, name).to_numpy() for name in directions_of(predictor)]
    if len(matrices) == 1:  # no backward chain, so Bayes' rule turns the forward one round
        joint = matrices[0].T * weights
        matrices.append(joint / joint.sum(1, keepdims=True).clip(1e-300))

    def neighbours(k: int, direction: int) -> list[tuple[int, float]]:
        row = matrices[direction][k] if matrices else np.zeros(0)
        others = [j for j in np.argsort(-row, kind="stable")[: NEIGHBOURS + 1].tolist() if j != k]
        return [(j, float(row[j])) for j in others[:NEIGHBOURS] if row[j] >= _LEAST_LINK]

    def topic(k: int) -> Topic:
        phrases = shown_phrases(records[k]["phrases"], quote)
        telling = {
            p["text"]: p["count"] * len(set(p["text"].split()) - empty) ** 2 for p in phrases
        }
        telling[""] = 0.5  # above a phrase of common words alone
        own = rates[1:, k] * (background[k] | ~common[1:])
        best = np.argpartition(-own, min(_WORDS, len(own)) - 1)[:_WORDS]
        best = best[np.argsort(-own[best], kind="stable")] + 1
        words = [vocabulary[word][:LONGEST] for word in best]
        first = phrases[0]["text"] if phrases else words[0]
        columns = (column["words"][:_IN_A_PLACE] for column in records[k]["columns"])
        return Topic(
            id=k,
            weight=records[k]["weight"],
            name=first if background[k] else max(telling, key=telling.__getitem__) or words[0],
            words=words,
            columns=[
                [(w["word"][:LONGEST], round(w["probability"], 4)) for w in c] for c in columns
            ],
            phrases=phrases,
            background=bool(background[k]),
            examples=found.examples.get(k, []),
            documents=found.documents.get(k, []),
            leanings=found.leanings.get(k, []),
            before=neighbours(k, 1),
            after=neighbours(k, 0),
            stays=float(matrices[0][k, k]) if matrices else None,
        )

    order = np.lexsort((-weights, background)).tolist()
    return [topic(k) for rank, k in enumerate(order) if rank < MOST_TOPICS or k == chosen]


def shown_phrases(phrases: list[dict[str, Any]], quote: bool) -> list[dict[str, Any]]:
    kept = [each for each in phrases if quote or each["count"] >= _LEAST_UNQUOTED]
    return [each | {"text": each["text"][:LONGEST]} for each in kept[:_PHRASES]]


def common_words(predictor: Predictor) -> np.ndarray:
    """bool [V]. In a vocabulary so small that nearly every word is common, none counts as such."""
    rates = predictor.word_counts / max(predictor.word_counts.sum(), 1)
    common = rates >= _COMMON_RATE
    common[0] = True  # the unknown word
    return common & (rates[common].sum() < 0.9)


def word_rates(predictor: Predictor) -> np.ndarray:
    """[V, K] each filter's words, whatever their place."""
    return predictor.model.globals.filters.sum(1).cpu().numpy()


def _background(predictor: Predictor, rates: np.ndarray, common: np.ndarray) -> np.ndarray:
    if predictor.themes:
        return ~np.isin(range(predictor.n_filters), [k for t in predictor.themes for k in t.topics])
    empty = rates[common].sum(0) >= _COMMON_MASS * rates.sum(0)
    empty |= np.array([not phrases for phrases in predictor.usage.phrases])
    return empty & ~empty.all()
