"""A model's scores on held-out documents, under the flat names of `metrics.json`."""

from pathlib import Path

import numpy as np
import torch

from convpgds.analysis.held_out import is_training_corpus, scorable, to_leave_out
from convpgds.analysis.theme_scores import theme_scores
from convpgds.evaluation.classification import (
    calibration_error,
    classification_scores,
    correct,
)
from convpgds.evaluation.coherence import coherence_scores
from convpgds.evaluation.perplexity import masked_perplexity
from convpgds.fitted.predictor import Predictor
from convpgds.fitted.topics import shape_scores
from convpgds.io.storage import write_json
from convpgds.labels.baseline import baseline_scores
from convpgds.text import Corpus
from convpgds.text.batches import (
    sample_by_tokens,
    sample_documents,
    targets_of,
)

COHERENCE_DOCUMENTS = 5_000

Metrics = dict[str, float]


def evaluate(predictor: Predictor, corpus: Corpus) -> Metrics:
    """Scores on the test part; or on the validation part, if `evaluation.part` says so.

    In other data than training's, what the model has already seen is left out.
    """
    settings, filters = predictor.plan.evaluation, predictor.model.globals.filters
    part = settings.part
    indices = getattr(corpus, part)
    reference = sample_documents(
        corpus.train if len(corpus.train) else indices, COHERENCE_DOCUMENTS
    )
    metrics = shape_scores(filters, predictor.usage) | coherence_scores(filters, corpus, reference)
    metrics |= perplexity_scores(predictor, corpus, part, settings.perplexity_tokens)
    metrics |= theme_scores(predictor, corpus, part)
    if is_training_corpus(predictor, corpus):
        metrics |= prefixed("cross_validation/", predictor.cross_validation)

    labelled, _, n_unreadable = scorable(predictor, corpus, indices)
    if n_unreadable and predictor.can_classify:
        metrics[f"{part}/unscored_no_known_words"] = n_unreadable
    if not len(labelled) or not predictor.can_classify:
        return metrics
    targets = targets_of(corpus, labelled)
    if predictor.plan.seed_words and targets.min() == len(corpus.codebook.classes):
        return metrics  # the seeds' names are not the labels' at all
    classifiers = predictor.require_classifier(), predictor.probe or predictor.require_classifier()
    logits, by_probe = predictor.reader.gather(
        corpus, labelled, lambda reading: torch.stack([c.logits(reading) for c in classifiers], 1)
    ).unbind(1)
    metrics |= prefixed(f"{part}/", classification_scores(logits, targets))
    metrics[f"{part}/calibration_error"] = calibration_error(logits, targets)
    if predictor.probe is not None:
        metrics[f"{part}/probe_accuracy"] = float(correct(by_probe, targets).double().mean())
    if settings.baseline and np.any(corpus.labelled[corpus.train]):
        options = (
            predictor.plan.loss.class_weights,
            predictor.plan.trainer.enable_progress_bar,
        )
        scores = baseline_scores(corpus, labelled, *options)
        metrics |= prefixed("baseline/tfidf_", classification_scores(scores, targets))
    return metrics


def save_metrics(out: Path, metrics: Metrics, corpus: Corpus) -> None:
    """Write metrics.json: the scores, what was read, and any warnings about it."""
    counts, warnings = corpus.account()
    listed = {"warnings": warnings} if warnings else {}
    write_json(out / "metrics.json", metrics | prefixed("data/", dict(counts)) | listed)


def perplexity_scores(predictor: Predictor, corpus: Corpus, part: str, n_tokens: int) -> Metrics:
    rows = getattr(corpus, part)
    sample = sample_by_tokens(corpus, rows[~to_leave_out(predictor, corpus, rows).texts], n_tokens)
    scores = masked_perplexity(predictor.reader.sampler, corpus, sample, predictor.word_counts)
    named = (
        {f"{name}_perplexity": value for name, value in scores._asdict().items()} if scores else {}
    )
    return prefixed(f"{part}/", named)


def prefixed(prefix: str, metrics: Metrics) -> Metrics:
    return {prefix + name: value for name, value in metrics.items()}
