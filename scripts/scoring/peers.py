"""Other classifiers on a preset's own splits and labels. Needs the `peers` extra.

accuracy.py peers experiment=imdb_500_labels data.path=imdb.parquet --peers svm nbsvm bert
"""

from argparse import ArgumentParser, Namespace

import numpy as np
import torch
from common import print_table
from sklearn.svm import LinearSVC
from torch import Tensor

from convpgds.evaluation.classification import classification_scores, correct
from convpgds.features.tfidf import TfIdf
from convpgds.labels.baseline import baseline_scores
from convpgds.labels.probe import fit_logistic
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, targets_of
from scoring.lda import LDA
from scoring.runs import (
    add_overrides,
    corpus_of,
    timed,
    to_train,
)


def nbsvm(corpus: Corpus, test: np.ndarray) -> Tensor:
    """Wang and Manning (2012): word and pair presence times log-count ratios, a class at a time."""
    train, validation = (labelled_part(corpus, part) for part in (corpus.train, corpus.validation))
    tfidf, n_classes = TfIdf(corpus, bigrams=True), len(corpus.codebook.classes)
    seen = tfidf.fit_transform(train).sign()
    held_out = tfidf.transform(np.r_[validation, test]).sign()
    marks = targets_of(corpus, train).numpy()
    marks = marks > 0 if marks.ndim == 2 else marks[:, None] == np.arange(n_classes)

    def margins(present: np.ndarray, strength: float, share: float) -> np.ndarray:
        if present.all() or not present.any():
            return np.full(held_out.shape[0], 9.0 if present.all() else -9.0)
        inside, outside = (1 + rows @ seen for rows in (1.0 * present, 1.0 - present))
        ratios = np.log(inside / inside.sum() / (outside / outside.sum()))
        svm = LinearSVC(C=strength, random_state=0).fit(seen.multiply(ratios).tocsr(), present)
        weights = share * svm.coef_[0] + (1 - share) * np.abs(svm.coef_).mean()
        return held_out @ (ratios * weights) + share * svm.intercept_

    candidates = (
        torch.from_numpy(np.stack([margins(column, strength, share) for column in marks.T], 1))
        for strength, share in ((1.0, 0.25), (0.01, 0.25), (0.01, 1.0))
    )
    targets = targets_of(corpus, validation)
    best = max(candidates, key=lambda scores: correct(scores[: len(targets)], targets).sum())
    return best[len(targets) :]


def lda(corpus: Corpus, test: np.ndarray) -> Tensor:
    """tomotopy's LDA with 200 topics, read by the same probe as ours."""

    def words(indices: np.ndarray) -> list[list[str]]:
        return [list(map(str, corpus.batch([index]).words.tolist())) for index in indices]

    def features(shares: np.ndarray) -> Tensor:
        return torch.from_numpy(shares).sqrt()

    model = LDA(words(corpus.train), 200, torch.get_num_threads(), k=200, seed=0)
    train, validation = (labelled_part(corpus, part) for part in (corpus.train, corpus.validation))
    probe = fit_logistic(
        (features(model.shares[corpus.labelled[corpus.train]]), targets_of(corpus, train)),
        (features(model.infer(words(validation), 30)), targets_of(corpus, validation)),
        len(corpus.codebook.classes),
    )
    return probe.scores(features(model.infer(words(test), 30)).numpy())


def bert(corpus: Corpus, test: np.ndarray) -> Tensor:
    from scoring.bert import bert_scores

    return bert_scores(corpus, test)


PEERS = {"svm": baseline_scores, "nbsvm": nbsvm, "lda": lda, "bert": bert}


def add_arguments(parser: ArgumentParser) -> None:
    add_overrides(parser)
    parser.add_argument("--peers", nargs="+", choices=list(PEERS), default=["svm", "nbsvm", "lda"])


def run(options: Namespace) -> None:
    corpus = corpus_of(to_train(*options.overrides))
    test = labelled_part(corpus, corpus.test)

    def row(name: str) -> list[str]:
        logits, seconds = timed(PEERS[name], corpus, test)
        scores = classification_scores(logits, targets_of(corpus, test))
        interval = "{accuracy:.3f} ({accuracy_low:.3f} to {accuracy_high:.3f})".format(**scores)
        return [name, interval, f"{scores['micro_f1']:.3f}", f"{seconds:.0f}"]

    print_table(("Peer", "Accuracy (95%)", "Micro-F1", "CPU seconds"), map(row, options.peers))
