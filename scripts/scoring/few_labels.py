"""Accuracy from a few labels, from seeds or from suggested labels, with default settings.

    accuracy.py few-labels ag_news.parquet --per-class 8
    accuracy.py few-labels ag_news.parquet --seeds scripts/ag_news_seeds.yaml
    accuracy.py few-labels ag_news.parquet --random 40
    accuracy.py few-labels ag_news.parquet --suggested 20 20

The file has a label in every row. Each draw sets a fifth of the rows aside, where training never
reads them, and hides all other labels but those drawn. Further arguments go to `convpgds train`.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from common import print_table

from convpgds.analysis.suggestions import suggest
from convpgds.fitted.predictor import Predictor
from convpgds.labels.tied import spread_classes
from convpgds.text import DataSettings, Document, prepare_documents, read_documents
from scoring.runs import (
    Trained,
    add_overrides,
    timed,
    to_train,
    trained,
    untrained,
)

UNREAD_SHARE = 0.2
COLUMNS = ("Unlabelled rows", "Unread rows", "Spread labels, unlabelled", "Start, unread")
COLUMNS += ("TF-IDF, unread", "Calibration error", "CPU s")


class Draw:
    def __init__(self, documents: list[Document], seed: int, overrides: list[str]) -> None:
        self.documents, self.overrides = documents, ["data=file", f"seed={seed}", *overrides]
        self.truth = np.array([document.labels[0] for document in documents])
        order = np.random.default_rng(seed).permutation(len(documents))
        self.unread, self.read = np.split(order, [round(UNREAD_SHARE * len(order))])

    def with_labels_of(self, rows: list[int]) -> list[Document]:
        unread, shown = set(self.unread.tolist()), set(rows)
        return [
            replace(each, split="test")
            if j in unread
            else replace(each, split="train", labels=each.labels if j in shown else None)
            for j, each in enumerate(self.documents)
        ]

    def fit(self, rows: list[int], *more: str) -> Trained:
        request = to_train(*self.overrides, *more)
        corpus = prepare_documents(self.with_labels_of(rows), request.data, request.seed)
        return trained(request, corpus)

    def chosen(self, options: Namespace) -> list[int]:
        if options.per_class:
            of_each = (self.read[self.truth[self.read] == name] for name in np.unique(self.truth))
            return [int(row) for rows in of_each for row in rows[: options.per_class]]
        rows = self.read[: options.random].tolist()
        for n in options.suggested:  # the first round asks a model like `explore`'s
            predictor = self.fit(rows, *([] if rows else ["model.themes=auto"])).predictor
            rows += suggest(predictor, self.with_labels_of(rows), n).places
        return rows

    def accuracy(self, rows: np.ndarray, classes: list[str], guesses: np.ndarray) -> float:
        return 100 * float((np.array(classes)[guesses] == self.truth[rows]).mean())

    def scores(self, labelled: list[int]) -> list[float]:
        (predictor, corpus, metrics), seconds = timed(self.fit, labelled)
        classes = corpus.codebook.classes

        def score(model: Predictor, rows: np.ndarray) -> float:
            return self.accuracy(rows, classes, model.probabilities(corpus, rows).argmax(1))

        row = [score(predictor, np.setdiff1d(self.read, labelled)), score(predictor, corpus.test)]
        if predictor.plan.tie_themes:
            start = untrained(to_train(*self.overrides), corpus)
            rows, guesses = spread_classes(start.supervision)
            hidden = ~corpus.labelled[rows]
            row += [
                self.accuracy(rows[hidden], classes, guesses[hidden]),
                score(start.finished(), corpus.test),
            ]
        else:
            row += [np.nan] * 2
        names = "baseline/tfidf_accuracy", "test/calibration_error"
        return [*row, *(100 * metrics.get(name, np.nan) for name in names), seconds]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path")
    parser.add_argument("--per-class", type=int, help="labels, validation's included")
    parser.add_argument("--random", type=int, default=0, help="labels in all, of any class")
    parser.add_argument("--suggested", type=int, nargs="+", default=[], help="in each round")
    parser.add_argument("--seeds", help="a YAML file whose names are the classes")
    parser.add_argument("--draws", type=int, nargs="+", default=[0, 1, 2])
    add_overrides(parser)


def run(options: Namespace) -> None:
    overrides = options.overrides + ([f"model.seeds={options.seeds}"] if options.seeds else [])
    documents = list(read_documents(DataSettings(path=options.path, split=None)))

    def rows() -> Iterator[list[object]]:
        table = []
        for seed in options.draws:
            draw = Draw(documents, seed, overrides)
            table.append(draw.scores(draw.chosen(options)))
            yield [seed, *(f"{value:.1f}" for value in table[-1])]
        yield ["Mean", *(f"{value:.1f}" for value in np.mean(table, 0))]

    print_table(("Draw", *COLUMNS), rows())
