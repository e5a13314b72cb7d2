"""Everything that a report shows, gathered from samples of bounded size."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from convpgds.analysis.held_out import count_seen, scorable, with_seen
from convpgds.analysis.passages import passages
from convpgds.analysis.scorecard import Metrics
from convpgds.analysis.trends import check_options
from convpgds.errors import UserError, check_count
from convpgds.fitted.predictor import Predictor
from convpgds.report import theme_summaries as themes
from convpgds.report.census import Census, Facets
from convpgds.report.columns import Column, compared_columns
from convpgds.report.documents import bytes_a_token, describe_documents
from convpgds.report.layout import colour_themes
from convpgds.report.reasons import Record
from convpgds.report.scores import Outcomes, outcomes_of, sample_metrics
from convpgds.report.selection import (
    FEW,
    MOST_DOCUMENTS,
    drawn,
    fill_room,
    in_turn,
    of_every_cell,
    right_and_wrong,
)
from convpgds.report.survey import Survey, survey, survey_without_data
from convpgds.report.topics import Topic, describe_topics
from convpgds.text import Corpus
from convpgds.text.batches import readable_part, sample_by_tokens, sample_documents

_MOST_SAMPLED = 10_000  # documents
_MOST_TOKENS, _MOST_CELLS = 600_000, 150_000_000  # in a sample; a cell is a token and a filter
_MOST_EXPLAINED = 1_000  # documents
_FIRST_SCREEN = 12  # saved figures show one of these topics


class Scores(NamedTuple):
    metrics: Metrics
    part: str  # the prefix of the held-out metrics
    n_scored: int | None = None  # documents behind `metrics`; None if training measured them
    outcomes: Outcomes | None = None
    rows: np.ndarray | None = None  # of `outcomes`
    n_learned: int | None = 0  # as in `Scorable`
    n_unreadable: int = 0


@dataclass
class Contents:
    predictor: Predictor
    corpus: Corpus | None
    include_text: bool
    scores: Scores
    survey: Survey
    topics: list[Topic]
    opening: int | None  # the topic that the user asked for
    themes: list[dict[str, Any]]
    comparisons: list[dict[str, Any]] = field(default_factory=list)
    documents: list[Record] = field(default_factory=list)  # in order of their claim to a place
    columns: list[str] = field(default_factory=list)  # shown with each document
    census: dict[str, Any] | None = None  # as `Census.encoded` gives it, with the facets' titles
    compared: list[Column] = field(default_factory=list)
    percentages: dict[str, Any] | None = None  # a caller's, from `describe_percentages`
    effects: dict[str, Any] | None = None  # and from `describe_effects`
    n_measured: int = 0  # documents behind `comparisons`
    n_counted: int | None = None  # documents behind the themes' sizes; None if training's hold
    n_read: int = 0  # documents behind what follows what
    n_seen: int | None = None  # documents that were in training; None is unknown
    picked: bool = False  # the user chose the documents

    @property
    def notes(self) -> list[str]:
        """What the user's comparisons left out or could not do, unless it has been said."""
        said, notes = list(self.corpus.warnings) if self.corpus else [], list[str]()
        for each in (each for each in self.comparisons if each["facet"] != "label"):
            new = [note for note in each["notes"] if not any(old.endswith(note) for old in said)]
            said, notes = said + new, notes + [f"{each['column']}: {note}" for note in new]
        more = (note for part in (self.percentages, self.effects) if part for note in part["notes"])
        return notes + [note for note in dict.fromkeys(more) if note not in said]

    def name_of(self, topic: int) -> str:
        return next((each.name for each in self.topics if each.id == topic), "topic")

    @property
    def chosen(self) -> Topic:
        first = self.topics[:_FIRST_SCREEN]
        leaning = next((topic for topic in first if topic.leanings), first[0])
        return next((topic for topic in self.topics if topic.id == self.opening), leaning)


def check_page(
    n_documents: int | None, include_text: bool, period: str | int, date_order: str | None
) -> None:
    """Those arguments of `gather` that can be refused before there is a model."""
    check_options(period, date_order)
    if n_documents is not None:
        check_count("documents", n_documents, 0, MOST_DOCUMENTS)
    if n_documents and not include_text:
        raise UserError("include_text=false leaves out the documents that you ask for.")


def gather(
    predictor: Predictor,
    corpus: Corpus | None,
    stored: Metrics | None,
    n_documents: int | None = None,
    rows: np.ndarray | None = None,
    chosen: int | None = None,
    *,
    include_text: bool = True,
    kept: Collection[str] = (),
    time: str | None = None,
    group: str | None = None,
    period: str | int = "auto",
    date_order: str | None = None,
) -> Contents:
    """`stored` are training's metrics. The page holds the documents `rows`; or `n_documents` of
    our choice; or as many as fit.

    `time` and `group` name columns of the corpus, and default to training's. Of its other
    columns, only the `kept` ones reach the page.
    """
    predictor = predictor if corpus is None else with_seen(predictor)
    scores, found = _scores(predictor, corpus, stored), survey_without_data(predictor)
    if corpus is not None and (predictor.can_classify or not predictor.themes):
        readable = readable_part(corpus, np.arange(len(corpus)))
        found = survey(predictor, corpus, _sample(predictor, corpus, readable))
    if not include_text:
        found = found._replace(examples={}, documents={})
    topics = describe_topics(predictor, found, chosen, include_text)
    records = themes.describe_themes(predictor, include_text) if predictor.themes else []
    contents = Contents(predictor, corpus, include_text, scores, found, topics, chosen, records)
    if corpus is None:
        return contents

    contents.n_seen = count_seen(predictor, corpus, np.arange(len(corpus)))
    data = predictor.plan.data
    time, group = (None if c is None else str(c) for c in (time or data.time, group or data.group))
    contents.compared = compared_columns(predictor, corpus, time, group, period, date_order)
    contents.columns = [c for c in corpus.columns if include_text and c in (*kept, time, group)]
    _read(contents, corpus, n_documents, rows)
    return contents


def _read(
    contents: Contents,
    corpus: Corpus,
    n_documents: int | None,
    rows: np.ndarray | None,
) -> None:
    """Measure the themes, count the cells, and choose and describe the documents to hold."""
    predictor, scores, columns = contents.predictor, contents.scores, contents.compared
    predictor = predictor if predictor.memory else predictor.remembering(corpus)
    measures = themes.measure(predictor, corpus, columns) if predictor.themes else None
    scored = scores.rows if scores.outcomes and scores.rows is not None else np.zeros(0, np.int64)
    facets = Facets(predictor, corpus, columns, scored)
    census = Census(facets.of(_counted(facets, measures)), len(corpus))
    telling = _telling(contents, corpus, measures, census, n_documents)
    usual = _MOST_EXPLAINED if predictor.can_classify else MOST_DOCUMENTS
    pool = chosen = fill_room(corpus, telling, bytes_a_token(predictor), usual)
    if n_documents is not None:
        chosen = fill_room(corpus, telling, bytes_a_token(predictor), n_documents)
    contents.picked, held = rows is not None, chosen if rows is None else rows
    stretches = None
    if measures is not None:
        read = pd.unique(np.r_[pool, held])
        stretches = passages(predictor, corpus, read)
        themes.add_findings(contents.themes, corpus, measures, stretches, contents.include_text)
        contents.comparisons = measures.comparisons
        contents.n_measured, contents.n_read = len(measures.shares.means), len(read)
        contents.n_counted = contents.n_measured if measures.sizes else None
    if not contents.include_text or not len(held):
        return  # with no census either, since a cell of one document tells of that document

    own = pd.concat([census.table, facets.of(np.setdiff1d(held, census.table.index))]).loc[held]
    records = describe_documents(predictor, corpus, own, contents.columns, stretches)
    counts, cells = census.encoded(own)
    turns = {row: turn for turn, row in enumerate(drawn(corpus)[: len(held)].tolist())}
    for record, cell in zip(records, cells, strict=True):
        record |= {"cell": cell, "drawn": None if contents.picked else turns.get(record["row"])}
    contents.documents = records
    contents.census = counts | {"titles": {c.facet: str(c.values.name) for c in columns}}
    _colour(contents.themes, [record for record in records if "place" in record])


def _counted(facets: Facets, measures: themes.Measures | None) -> np.ndarray:
    """The scored rows, and as many others as the model has read or can soon read."""
    predictor, corpus = facets.predictor, facets.corpus
    rows = np.arange(len(corpus))
    if predictor.can_classify:
        most = min(themes.MOST_TOKENS, _MOST_CELLS // predictor.n_filters)
        rows = sample_by_tokens(corpus, rows, most)
    elif measures and predictor.memory and not predictor.memory.holds_all(corpus):
        rows = measures.shares.means.index.to_numpy()
    shuffled = np.random.default_rng(0).permutation(len(corpus))  # as `drawn`, so they overlap
    return shuffled[np.isin(shuffled, np.r_[rows, facets.scored])]


def _telling(
    contents: Contents,
    corpus: Corpus,
    measures: themes.Measures | None,
    census: Census,
    n_documents: int | None,
) -> list[int]:
    """Rows with right and wrong classes, each theme's or topic's best, and some of each cell."""
    scores, scored = contents.scores, []
    if scores.outcomes and scores.rows is not None:
        scored = right_and_wrong(corpus, scores.rows, scores.outcomes, min(n_documents or FEW, FEW))
    cells = of_every_cell(census.table)
    if measures is not None:
        best = in_turn(measures.best[t["id"]] for t in contents.themes if not t["hidden"])
        return scored + best + cells
    best = in_turn(topic.documents for topic in contents.topics if not topic.background)
    return scored + in_turn([best, cells])  # the best of hundreds of topics would fill the page


def _colour(records: list[Record], mapped: list[Record]) -> None:
    """On a map of documents, neighbours must differ. Without one, a colour is a family."""
    if mapped:
        shown = [theme for theme in records if not theme["hidden"]]
        places = np.array([each["place"] for each in mapped])
        main = np.array([each["themes"][0][0] if each["themes"] else -1 for each in mapped])
        colours = colour_themes(places, main, [theme["id"] for theme in shown])
        for theme in shown:
            theme["family"] = colours[theme["id"]]


def _scores(predictor: Predictor, corpus: Corpus | None, stored: Metrics | None) -> Scores:
    part, outcomes = predictor.plan.evaluation.part, None
    if stored and "test/accuracy" not in stored and "validation/accuracy" in stored:
        part = "validation"
    if corpus is None:
        return Scores(stored or {}, part)
    as_trained = corpus.fingerprint == predictor.fingerprint
    choices = part if as_trained else "test", "test", "validation"
    own = next((name for name in choices if len(getattr(corpus, name))), "test")
    labelled, n_learned, n_unreadable = scorable(predictor, corpus, getattr(corpus, own))
    held_out = _sample(predictor, corpus, labelled if len(labelled) else getattr(corpus, own))
    if len(labelled) and predictor.can_classify:
        outcomes = outcomes_of(predictor, corpus, held_out)
    other_data = not as_trained or own != part
    if stored is not None and not (other_data and outcomes is not None):
        return Scores(stored, part, None, outcomes, held_out, n_learned, n_unreadable)
    metrics = sample_metrics(predictor, corpus, own, held_out) if len(held_out) else {}
    return Scores(metrics, own, len(held_out), outcomes, held_out, n_learned, n_unreadable)


def _sample(predictor: Predictor, corpus: Corpus, indices: np.ndarray) -> np.ndarray:
    tokens = min(_MOST_TOKENS, _MOST_CELLS // predictor.n_filters)
    return sample_by_tokens(corpus, sample_documents(indices, _MOST_SAMPLED), tokens)
