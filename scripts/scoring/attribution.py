"""What a run scores before its first step: its start, its teacher, and its linear models.

    accuracy.py attribution experiment=imdb_hybrid data.path=imdb.parquet seed=0

With --train it also trains, and scores the result on the same documents.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import numpy as np
import torch
from common import print_table
from torch import Tensor

from convpgds.config.request import Request
from convpgds.evaluation.classification import classification_scores
from convpgds.features.source import Source
from convpgds.labels.probe import fit_logistic
from convpgds.labels.teacher import teach
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, targets_of
from convpgds.training.planning import learned_from
from scoring.runs import (
    add_overrides,
    corpus_of,
    to_train,
    trained,
    untrained,
)


def logits_without_training(
    request: Request, corpus: Corpus, scored: np.ndarray
) -> Iterator[tuple[str, Tensor]]:
    learner = untrained(request, corpus)
    start = learner.finished()  # a head starts at the classes' frequencies, so the probe reads it
    yield "The start, by the probe", start.reader.gather(corpus, scored, start.probe.logits)
    if start.baseline is not None:
        yield "TF-IDF and an SVM", start.baseline.scores(corpus, scored)
    if start.source.provenance.size:
        yield "A probe on the vectors", by_vectors(start.source, corpus, scored)
    if start.text_classifier is not None:
        yield "The text classifier", start.text_classifier.scores(corpus, scored, start.source)
    some_unlabelled = not corpus.labelled[learned_from(learner.plan.loss.name, corpus)].all()
    if learner.plan.has_head and some_unlabelled and learner.plan.loss.self_training:
        yield "The teacher", teach(learner.supervision.sample, scored)


def by_vectors(source: Source, corpus: Corpus, scored: np.ndarray) -> Tensor:
    train, validation = (
        (torch.from_numpy(source.of_documents(corpus, rows)), targets_of(corpus, rows))
        for rows in (labelled_part(corpus, corpus.train), labelled_part(corpus, corpus.validation))
    )
    probe = fit_logistic(train, validation, len(corpus.codebook.classes))
    return probe.scores(source.of_documents(corpus, scored))


def add_arguments(parser: ArgumentParser) -> None:
    add_overrides(parser)
    parser.add_argument("--train", action="store_true")


def run(options: Namespace) -> None:
    corpus = corpus_of(request := to_train(*options.overrides))
    scored = labelled_part(corpus, getattr(corpus, request.evaluation.part))

    def found() -> Iterator[tuple[str, Tensor]]:
        yield from logits_without_training(request, corpus, scored)
        if options.train:
            unscored = "evaluation.baseline=false", "evaluation.perplexity_tokens=1"
            predictor = trained(to_train(*options.overrides, *unscored), corpus).predictor
            yield "Trained", predictor.logits(corpus, scored)

    def row(name: str, logits: Tensor) -> list[str]:
        scores = classification_scores(logits, targets_of(corpus, scored))
        return [name, f"{scores['accuracy']:.4f}", f"{scores['micro_f1']:.4f}"]

    print_table(("Classifier", "Accuracy", "Micro-F1"), (row(*each) for each in found()))
