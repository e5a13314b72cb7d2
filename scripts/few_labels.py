"""Accuracy from a few labels, from seeds or from suggested labels, with default settings.

python scripts/few_labels.py ag_news.parquet --per-class 8
python scripts/few_labels.py ag_news.parquet --seeds scripts/ag_news_seeds.yaml
python scripts/few_labels.py ag_news.parquet --random 40
python scripts/few_labels.py ag_news.parquet --suggested 20 20

The file has a label in every row. Each draw sets a fifth of the rows aside, where training never
reads them, and hides all other labels but those drawn. Further arguments go to `convpgds train`.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from common import print_table, run_quietly

from convpgds.analysis.suggestions import suggest
from convpgds.config.overrides import load_settings
from convpgds.config.request import Request
from convpgds.fitted.predictor import Predictor
from convpgds.labels.tied import spread_classes
from convpgds.text import Corpus, DataSettings, Document, prepare_documents, read_documents
from convpgds.training.finishing import with_probe
from convpgds.training.label_route import with_seeds
from convpgds.training.preparation import build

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

    def fit(self, rows: list[int], *more: str) -> tuple[Predictor, Corpus, dict[str, float]]:
        settings = load_settings(Request, [*self.overrides, *more])
        corpus = prepare_documents(self.with_labels_of(rows), settings.data, settings.seed)
        return run_quietly(*self.overrides, *more, corpus=with_seeds(settings, corpus)[1])

    def chosen(self, options: argparse.Namespace) -> list[int]:
        if options.per_class:
            of_each = (self.read[self.truth[self.read] == name] for name in np.unique(self.truth))
            return [int(row) for rows in of_each for row in rows[: options.per_class]]
        rows = self.read[: options.random].tolist()
        for n in options.suggested:  # the first round asks a model like `explore`'s
            predictor = self.fit(rows, *([] if rows else ["choose_themes=true"]))[0]
            rows += suggest(predictor, self.with_labels_of(rows), n).places
        return rows

    def accuracy(self, rows: np.ndarray, classes: list[str], guesses: np.ndarray) -> float:
        return 100 * float((np.array(classes)[guesses] == self.truth[rows]).mean())

    def scores(self, labelled: list[int]) -> list[float]:
        began = time.process_time()
        predictor, corpus, metrics = self.fit(labelled)
        seconds, classes = time.process_time() - began, corpus.codebook.classes

        def score(model: Predictor, rows: np.ndarray) -> float:
            return self.accuracy(rows, classes, model.probabilities(corpus, rows).argmax(1))

        row = [score(predictor, np.setdiff1d(self.read, labelled)), score(predictor, corpus.test)]
        if predictor.plan.tie_themes:
            rows, guesses = spread_classes(predictor.plan, corpus)
            hidden = ~corpus.labelled[rows]
            start = with_probe(build(predictor.plan, corpus)[0].checked()[0], corpus)
            row += [
                self.accuracy(rows[hidden], classes, guesses[hidden]),
                score(start, corpus.test),
            ]
        else:
            row += [np.nan] * 2
        names = "baseline/tfidf_accuracy", "test/calibration_error"
        return [*row, *(100 * metrics.get(name, np.nan) for name in names), seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--per-class", type=int, help="labels, validation's included")
    parser.add_argument("--random", type=int, default=0, help="labels in all, of any class")
    parser.add_argument("--suggested", type=int, nargs="+", default=[], help="in each round")
    parser.add_argument("--seeds", help="a YAML file whose names are the classes")
    parser.add_argument("--draws", type=int, nargs="+", default=[0, 1, 2])
    options, overrides = parser.parse_known_args()
    overrides += [f"model.seeds={options.seeds}"] if options.seeds else []
    documents = list(read_documents(DataSettings(path=options.path, split=None)))

    def rows() -> Iterator[list[object]]:
        table = []
        for seed in options.draws:
            draw = Draw(documents, seed, overrides)
            table.append(draw.scores(draw.chosen(options)))
            yield [seed, *(f"{value:.1f}" for value in table[-1])]
        yield ["Mean", *(f"{value:.1f}" for value in np.mean(table, 0))]

    print_table(("Draw", *COLUMNS), rows())


if __name__ == "__main__":
    main()
