"""A model's scores on held-out documents, under the flat names of `metrics.json`."""

from pathlib import Path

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
from convpgds.labels.baseline import fit_baseline
from convpgds.labels.classifiers import Classifier, Sum
from convpgds.labels.text_classifier import TextClassifier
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

    With no test labels, the validation part scores the classes. In other data than training's,
    what the model has already seen is left out.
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
    if not corpus.labelled[indices].any() and is_training_corpus(predictor, corpus):
        part = "validation"
    return metrics | class_scores(predictor, corpus, part)


def class_scores(predictor: Predictor, corpus: Corpus, part: str) -> Metrics:
    """The classifier's, those of its parts alone, and the baseline's, on the same documents."""
    metrics: Metrics = {}
    labelled, _, n_unreadable = scorable(predictor, corpus, getattr(corpus, part))
    if n_unreadable and predictor.can_classify:
        metrics[f"{part}/unscored_no_known_words"] = n_unreadable
    if not len(labelled) or not predictor.can_classify:
        return metrics
    targets = targets_of(corpus, labelled)
    if predictor.plan.seed_words and targets.min() == len(corpus.codebook.classes):
        return metrics  # the seeds' names are not the labels' at all
    classifier = predictor.require_classifier()
    parts: dict[str, Classifier] = {"probe": predictor.probe} if predictor.probe else {}
    if isinstance(classifier, Sum):
        parts |= {"head": classifier.first, "text_classifier": classifier.second}
    classifiers = classifier, *parts.values()
    logits, *by_parts = predictor.reader.gather(
        corpus, labelled, lambda reading: torch.stack([c.logits(reading) for c in classifiers], 1)
    ).unbind(1)
    metrics |= prefixed(f"{part}/", classification_scores(logits, targets))
    metrics[f"{part}/calibration_error"] = calibration_error(logits, targets)
    for name, own in zip(parts, by_parts, strict=True):
        metrics[f"{part}/{name}_accuracy"] = float(correct(own, targets).double().mean())
    if predictor.plan.evaluation.baseline and (baseline := _baseline(predictor, corpus)):
        scores = baseline.scores(corpus, labelled)
        metrics |= prefixed("baseline/tfidf_", classification_scores(scores, targets))
    return metrics


def _baseline(predictor: Predictor, corpus: Corpus) -> TextClassifier | None:
    """Training's own; or, for a model that kept none, one from any training labels here."""
    if predictor.baseline is not None or not corpus.labelled[corpus.train].any():
        return predictor.baseline
    plan = predictor.plan
    return fit_baseline(corpus, plan.loss.class_weights, plan.trainer.enable_progress_bar)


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
