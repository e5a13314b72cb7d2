"""The documents most worth labelling next."""

import heapq
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from convpgds.analysis.search import mixtures_of
from convpgds.errors import UserError, check_count
from convpgds.features.sample import Sample
from convpgds.fitted.predictor import Predictor
from convpgds.text import Document, encode
from convpgds.text.document import PART_NAMES, TEST
from convpgds.text.labels import in_one_cell

MAX_SUGGESTIONS = 1_000
CANDIDATES = 10_000  # a larger collection is sampled
DOUBTFUL_SHARE, LEAST_CHOICE = 0.2, 5  # a classifier narrows the choice, to no fewer than 5 for 1
DIRECTIONS = 50
_ALL_LABELLED = (
    "every row has a label, so labels were ignored. If one such as -1 means none, name it with "
    "data.unlabelled."
)
_CENTRALITY = 0.1  # weight of the log of a document's links, against its squared distance


class Suggestions(NamedTuple):
    places: list[int]  # among all the documents, best first
    documents: list[Document]
    guesses: list[str]  # of a model with no classifier the heaviest theme's name, if any
    notes: list[str]


def suggest(predictor: Predictor, documents: Iterable[Document], n: int) -> Suggestions:
    """`n` documents that are unlike each other, and each typical of many.

    A classifier first narrows the choice to those that it is least sure of.
    """
    check_count("n", n, most=MAX_SUGGESTIONS)
    candidates, notes = _candidates(documents)
    corpus = encode([document for _, document in candidates], predictor.codebook)
    rows = np.flatnonzero(corpus.readable(corpus.test))
    if not len(rows):
        raise UserError("No unlabelled document outside the test part has a word the model knows.")
    if len(rows) < n:
        notes.append(f"only {len(rows):,} documents are left to label.")

    mixtures, pool, guesses = (
        mixtures_of(predictor, corpus, rows),
        np.arange(len(rows)),
        [""] * len(rows),
    )
    if predictor.can_classify:
        multilabel = predictor.codebook.multilabel
        probabilities = predictor.probabilities(corpus, rows)
        separator = label_separator(predictor)
        guesses = [separator.join(names or ()) for names in predictor.labels(probabilities)]
        pool = np.argsort(_margins(probabilities, multilabel), kind="stable")
        pool = pool[: max(int(DOUBTFUL_SHARE * len(rows)), LEAST_CHOICE * n)]
    elif predictor.themes:
        guesses = [predictor.themes[row.argmax()].name if row.any() else "" for row in mixtures]
    if len(pool) > n:
        sample = Sample(corpus, rows, whole=True)
        features = np.hstack([sample.views.points(DIRECTIONS), np.sqrt(mixtures)])
        if predictor.model.meaning is not None:
            features = np.hstack([features, predictor.source.of_documents(corpus, rows)])
        pool = pool[_typical(features[pool], sample.neighbours.sum(0)[pool], n)]
    guesses = [guesses[each] for each in pool]
    chosen = [candidates[row] for row in rows[pool]]
    places, texts = [place for place, _ in chosen], [document for _, document in chosen]
    return Suggestions(places, texts, guesses, notes)


def worksheet(
    predictor: Predictor,
    documents: Sequence[Document],
    guesses: Sequence[str] | None = None,
    multilabel: bool = False,
) -> pd.DataFrame:
    """id, text, label, guess: as training reads them, with any labels that the documents have."""
    separator = label_separator(predictor) if multilabel else None
    columns = {
        "id": [document.id for document in documents],
        "text": [document.text for document in documents],
        "label": [in_one_cell(document.labels, separator) for document in documents],
        "guess": guesses or [""] * len(documents),
    }
    return pd.DataFrame(columns, dtype=str)


def label_separator(predictor: Predictor) -> str:
    return predictor.plan.data.label_separator or ";"


def _candidates(documents: Iterable[Document]) -> tuple[list[tuple[int, Document]], list[str]]:
    """A sample, with places, of the texts that have no label and no copy with one.

    It takes those of the lowest hashes, so it depends on neither the rows' order nor their copies.
    """
    heaps: tuple[list[tuple[int, int, Document]], ...] = [], []  # without a label, and with one
    seen: tuple[set[int], ...] = set(), set()
    tested: set[int] = set()
    for place, document in enumerate(documents):
        if not (words := document.text.split()):
            continue
        written = " ".join(words).casefold().encode("utf-8", "replace")
        key = int.from_bytes(blake2b(written, digest_size=8).digest())
        labelled = document.labels is not None
        if PART_NAMES.get((document.split or "").strip().lower()) == TEST:
            tested.add(key)
        elif key not in seen[labelled]:
            seen[labelled].add(key)
            push = heapq.heappush if len(heaps[labelled]) < CANDIDATES else heapq.heappushpop
            push(heaps[labelled], (-key, place, replace(document, labels=None)))
    if seen[True] and not seen[False]:
        notes, heap, barred = [_ALL_LABELLED], heaps[1], tested
    else:
        notes, heap, barred = [], heaps[0], tested | seen[True]
    return [(place, each) for key, place, each in sorted(heap) if -key not in barred], notes


def _margins(probabilities: np.ndarray, multilabel: bool) -> np.ndarray:
    """[n] how far each document is from another answer."""
    if multilabel:
        return abs(probabilities - 0.5).min(1)
    return np.diff(np.sort(probabilities)[:, -2:])[:, 0]


def _typical(features: np.ndarray, links: np.ndarray, n: int) -> list[int]:
    """The most central row of each of `n` clusters, from the largest cluster down."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # equal rows
        clusters = KMeans(n, n_init=1, max_iter=20, random_state=0).fit(features)
    costs = clusters.transform(features) ** 2 - _CENTRALITY * np.log(links + 0.1)[:, None]
    chosen: list[int] = []
    for cluster in np.argsort(-np.bincount(clusters.labels_, minlength=n), kind="stable"):
        chosen.append(int((costs[:, cluster] + 100 * (clusters.labels_ != cluster)).argmin()))
        costs[chosen[-1]] = np.inf
    return chosen
