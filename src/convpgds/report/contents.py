"""Everything that a report shows, gathered from samples of bounded size."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from convpgds.analysis.frames import directions_of, transitions
from convpgds.analysis.scorecard import Metrics
from convpgds.predict.predictor import Predictor
from convpgds.report.passages import Passage, lay_out
from convpgds.report.scores import Outcomes, outcomes_of, sample_metrics
from convpgds.report.survey import Example, Leaning, Survey, survey, survey_without_data
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, sample_by_tokens, sample_documents

MOST_TOPICS, MOST_DOCUMENTS, NEIGHBOURS = 1_000, 100, 5
_MOST_SAMPLED = 10_000  # documents
_MOST_TOKENS, _MOST_CELLS = 600_000, 150_000_000  # in a sample; a cell is a token and a filter
_WORDS_SHOWN = 24_000  # over all the documents
_READABLE_TOKENS = 40, 220
_LEAST_LINK = 0.001
_FIRST_SCREEN = 12  # the page opens on one of these topics


class Topic(NamedTuple):
    id: int
    weight: float
    columns: list[dict[str, Any]]  # as in `Predictor.topics`
    phrases: list[dict[str, Any]]
    examples: list[Example]
    leanings: list[Leaning]
    before: list[tuple[int, float]]  # other topics of the previous sentence, with probabilities
    after: list[tuple[int, float]]
    stays: float | None  # the probability that it follows itself


@dataclass(frozen=True)
class Contents:
    predictor: Predictor
    corpus: Corpus | None
    names: list[str]  # [K] each topic's best phrase
    topics: list[Topic]  # heaviest first
    chosen: Topic
    survey: Survey
    passages: list[Passage]
    metrics: Metrics
    part: str  # the prefix of the held-out metrics
    n_scored: int | None  # documents behind `metrics`; None if training measured them
    outcomes: Outcomes | None


def gather(
    predictor: Predictor,
    corpus: Corpus | None,
    stored: Metrics | None,
    n_documents: int,
    rows: np.ndarray | None = None,
    chosen: int | None = None,
) -> Contents:
    """`stored` are training's metrics. `rows` are documents to show, in place of our choice."""
    part, metrics, n_scored = predictor.settings.evaluation.part, stored or {}, None
    outcomes, passages = None, []
    if corpus is None:
        found = survey_without_data(predictor)
    else:
        seen = np.sort(np.r_[corpus.train, corpus.validation, corpus.test])
        seen = seen[corpus.token_counts[seen] > 0]
        found = survey(predictor, corpus, _sample(predictor, corpus, seen))

        as_trained = corpus.fingerprint == predictor.fingerprint
        choices = part if as_trained else "test", "test", "validation"
        own = next((name for name in choices if len(getattr(corpus, name))), "test")
        labelled = labelled_part(corpus, getattr(corpus, own))
        held_out = _sample(predictor, corpus, labelled if len(labelled) else getattr(corpus, own))
        if len(labelled) and predictor.can_classify:
            outcomes = outcomes_of(predictor, corpus, held_out)
        other_data = not as_trained or own != part
        if stored is None or (other_data and outcomes is not None):
            part, n_scored = own, len(held_out)
            metrics = sample_metrics(predictor, corpus, part, held_out) if n_scored else {}

        if rows is None:
            rows = _choose(corpus, held_out if len(held_out) else seen, outcomes, n_documents)
        passages = [lay_out(predictor, corpus, row, _WORDS_SHOWN // len(rows)) for row in rows]

    topics = _topics(predictor, found, chosen)
    leaning = next((topic for topic in topics[:_FIRST_SCREEN] if topic.leanings), topics[0])
    first = next((topic for topic in topics if topic.id == chosen), leaning)
    names = [each[0]["text"] if each else "(unused)" for each in predictor.usage.phrases]
    shown = names, topics, first, found, passages
    return Contents(predictor, corpus, *shown, metrics, part, n_scored, outcomes)


def _sample(predictor: Predictor, corpus: Corpus, indices: np.ndarray) -> np.ndarray:
    tokens = min(_MOST_TOKENS, _MOST_CELLS // predictor.n_filters)
    return sample_by_tokens(corpus, sample_documents(indices, _MOST_SAMPLED), tokens)


def _choose(corpus: Corpus, pool: np.ndarray, outcomes: Outcomes | None, n: int) -> np.ndarray:
    """A random few of a readable length, taking the classes in turn. Up to a quarter are wrong."""
    lengths = corpus.token_counts[pool]
    table = pd.DataFrame({"row": pool, "awkward": abs(lengths - lengths.clip(*_READABLE_TOKENS))})
    table["wrong"] = outcomes.wrong() if outcomes else False
    table["class"] = outcomes.predicted.argmax(1) if outcomes else 0
    table = table[lengths > 0].sample(frac=1, random_state=0).sort_values("awkward", kind="stable")
    table["turn"] = table.groupby(["wrong", "class"]).cumcount()
    table = table.sort_values("turn", kind="stable")
    right, wrong = (table["row"][table["wrong"] == flag].to_numpy() for flag in (False, True))
    wrong = wrong[: max(n // 4, n - len(right))]
    return np.r_[right[: n - len(wrong)], wrong]


def _topics(predictor: Predictor, found: Survey, chosen: int | None) -> list[Topic]:
    weights, records = np.array(predictor.usage.weights), predictor.topics()
    order = np.argsort(-weights, kind="stable").tolist()
    matrices = [transitions(predictor, name).to_numpy() for name in directions_of(predictor)]
    if len(matrices) == 1:  # no backward chain, so Bayes' rule turns the forward one round
        joint = matrices[0].T * weights
        matrices.append(joint / joint.sum(1, keepdims=True))

    def neighbours(k: int, direction: int) -> list[tuple[int, float]]:
        row = matrices[direction][k] if matrices else np.zeros(0)
        others = [j for j in np.argsort(-row, kind="stable")[: NEIGHBOURS + 1].tolist() if j != k]
        return [(j, float(row[j])) for j in others[:NEIGHBOURS] if row[j] >= _LEAST_LINK]

    return [
        Topic(
            **records[k],
            examples=found.examples.get(k, []),
            leanings=found.leanings.get(k, []),
            before=neighbours(k, 1),
            after=neighbours(k, 0),
            stays=float(matrices[0][k, k]) if matrices else None,
        )
        for rank, k in enumerate(order)
        if rank < MOST_TOPICS or k == chosen
    ]
