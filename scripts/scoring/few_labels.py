"""Accuracy from a few labels, from seeds or names, or from suggested labels, with default settings.

    accuracy.py few-labels ag_news.parquet --per-class 8
    accuracy.py few-labels ag_news.parquet --per-class 8 --known Sports World
    accuracy.py few-labels ag_news.parquet --names
    accuracy.py few-labels ag_news.parquet --seeds scripts/ag_news_seeds.yaml
    accuracy.py few-labels ag_news.parquet --random 40
    accuracy.py few-labels ag_news.parquet --suggested 20 20

Rows without a label are dropped. Each draw sets a fifth of the rest aside as new documents, which
training never reads, and hides all other labels but those drawn. The classifier does not depend
on the themes' sampler, which is therefore not run. Further arguments go to `convpgds train`.
"""

import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import torch
from common import print_table
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.svm import LinearSVC

from convpgds.analysis.coding import code
from convpgds.analysis.suggestions import suggest
from convpgds.evaluation.classification import calibration_error
from convpgds.features.tfidf import TfIdf
from convpgds.fitted.phrases import Usage
from convpgds.fitted.predictor import Predictor
from convpgds.kernels import load_kernels
from convpgds.labels.supervision import Supervision
from convpgds.labels.tied import teach_classes
from convpgds.networks.assembly import Model
from convpgds.text import DataSettings, Document, prepare_documents, read_documents
from convpgds.training.label_route import with_seeds
from convpgds.training.preparation import decide
from scoring.runs import add_overrides, to_train, trained

NEW_SHARE = 0.2
COLUMNS = ("Unlabelled", "New", "Macro-F1", "Calibration error", "Right at 90%", "TF-IDF", "Probe")
COLUMNS += ("Start", "Other, of known", "Other, of the rest")


class Draw:
    def __init__(self, documents: list[Document], seed: int, options: Namespace) -> None:
        self.documents, self.options = documents, options
        seeds = [f"model.seeds={options.seeds}"] * bool(options.seeds)
        self.overrides = ["data=file", f"seed={seed}", *seeds, *options.overrides]
        self.truth = np.array([document.labels[0] for document in documents])
        self.known = options.known or np.unique(self.truth).tolist()
        order = np.random.default_rng(seed).permutation(len(documents))
        self.new, self.read = np.split(order, [round(NEW_SHARE * len(order))])

    def with_labels_of(self, rows: list[int]) -> list[Document]:
        new, shown = set(self.new.tolist()), set(rows)
        return [
            replace(each, split="test" if j in new else "train", labels=None)
            if j not in shown
            else replace(each, split="train")
            for j, each in enumerate(self.documents)
        ]

    def fit(self, rows: list[int], *more: str) -> tuple[Predictor, Supervision]:
        request = to_train(*self.overrides, *more)
        corpus = prepare_documents(self.with_labels_of(rows), request.data, request.seed)
        names = {name: [] for name in self.known} if self.options.names else None
        plan, supervision = decide(request, *with_seeds(request, corpus, names))
        if not plan.tie_themes:
            return trained(request, corpus).predictor, supervision
        corpus, taught = supervision.sample.corpus, teach_classes(supervision)
        model = Model.from_plan(plan, len(corpus.codebook.words), len(corpus.codebook.classes))
        parts = plan, corpus.codebook, corpus.word_counts(corpus.train), corpus.fingerprint
        predictor = Predictor(*parts, model, load_kernels("cpu", "cpu"), Usage([], []))
        learned = {"text_classifier": taught.classifier, "scope": taught.scope}
        return replace(predictor, source=supervision.sample.source, **learned), supervision

    def chosen(self) -> list[int]:
        if n := self.options.per_class:
            of_each = (self.read[self.truth[self.read] == name][:n] for name in self.known)
            return list(map(int, chain(*of_each)))
        rows = self.read[: self.options.random].tolist()
        for n in self.options.suggested:  # the first round asks a model like `explore`'s
            request = to_train(*self.overrides, *([] if rows else ["model.themes=auto"]))
            documents = self.with_labels_of(rows)
            corpus = prepare_documents(documents, request.data, request.seed)
            rows += suggest(trained(request, corpus).predictor, documents, n).places
        return rows

    def scores(self, labelled: list[int]) -> list[float]:
        """All but `New` are of the unlabelled rows. A row with no class counts as wrong."""
        predictor, supervision = self.fit(labelled)
        corpus, unlabelled = supervision.sample.corpus, np.setdiff1d(self.read, labelled)
        coded, is_known = code(predictor, corpus), np.isin(self.truth, self.known)
        guesses = np.array([names[0] if names else "" for names in coded.labels])
        right, rows = guesses == self.truth, unlabelled[is_known[unlabelled]]
        classed = rows[guesses[rows] != ""]
        targets = corpus.codebook.class_numbers(self.truth[classed].tolist())
        logits = torch.from_numpy(coded.probabilities[classed]).log()
        return [
            right[rows].mean(),
            right[self.new[is_known[self.new]]].mean(),
            f1_score(self.truth[rows], guesses[rows], labels=self.known, average="macro"),
            calibration_error(logits, torch.from_numpy(targets).long()),
            right[rows[coded.confidence[rows] >= 0.9]].mean(),
            *self.peers(supervision, np.array(labelled, np.int64), rows),
            coded.other[rows].mean(),
            coded.other[unlabelled[~is_known[unlabelled]]].mean(),
        ]

    def peers(
        self, supervision: Supervision, labelled: np.ndarray, rows: np.ndarray
    ) -> list[float]:
        """An SVM on TF-IDF, a logistic probe on the vectors, and the mixture that starts themes."""
        sample, corpus, scores = supervision.sample, supervision.sample.corpus, [np.nan] * 3
        given, truth = self.truth[labelled], self.truth[rows]
        if len(labelled):
            tfidf = TfIdf(corpus)
            svm = LinearSVC(random_state=0).fit(tfidf.fit_transform(labelled), given)
            scores[0] = svm.score(tfidf.transform(rows), truth)
        if len(labelled) and sample.meaning is not None:
            shown, hidden = (sample.source.of_documents(corpus, own) for own in (labelled, rows))
            scores[1] = LogisticRegression(C=100).fit(shown, given).score(hidden, truth)
        if supervision.tied:
            names = np.array(corpus.codebook.classes)[supervision.lesson.guesses.argmax(1)]
            of_text = dict(zip(corpus.content_keys[sample.rows], names, strict=True))
            pairs = zip(corpus.content_keys[rows], truth, strict=True)
            scores[2] = np.mean([of_text[key] == name for key, name in pairs if key in of_text])
        return scores


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path")
    parser.add_argument("--per-class", type=int, help="labels")
    parser.add_argument("--random", type=int, default=0, help="labels in all, of any class")
    parser.add_argument("--suggested", type=int, nargs="+", default=[], help="in each round")
    parser.add_argument("--seeds", help="a YAML file whose names are the classes")
    parser.add_argument("--names", action="store_true", help="give only the classes' names")
    parser.add_argument("--known", nargs="+", help="the only classes that get labels or names")
    parser.add_argument("--draws", type=int, nargs="+", default=[0, 1, 2])
    add_overrides(parser)


def run(options: Namespace) -> None:
    documents = read_documents(DataSettings(path=options.path, split=None))
    documents = [each for each in documents if each.labels]

    def cells(values: np.ndarray) -> list[str]:
        return ["" if np.isnan(value) else f"{value:.1f}" for value in values]

    def rows() -> Iterator[list[object]]:
        table = []
        for seed in options.draws:
            draw = Draw(documents, seed, options)
            with warnings.catch_warnings(action="ignore"):  # of means of no rows, and of the peers
                table.append(100 * np.array(draw.scores(draw.chosen())))
            yield [seed, *cells(table[-1])]
        yield ["Mean", *cells(np.mean(table, 0))]

    print_table(("Draw", *COLUMNS), rows())
