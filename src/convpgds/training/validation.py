"""Turning a learner's running mean into a predictor: quickly during a run, and fully after it."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from convpgds.analysis.scorecard import Metrics, perplexity_scores, prefixed
from convpgds.evaluation.classification import (
    classification_scores,
    fit_temperature,
    log_losses,
    standard_error,
)
from convpgds.evaluation.probe import fit_probe
from convpgds.inference.held import HeldSampler
from convpgds.predict.phrases import Usage, measure_usage
from convpgds.predict.predictor import Predictor
from convpgds.predict.topics import shape_scores
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, sample_by_tokens, targets_of
from convpgds.training.modules import Learner

QUICK_TOKENS = 25_000
PHRASE_TOKENS = 500_000
PROBE_TOKENS = 6_000_000
_PHRASE_SWEEPS = 8


def validate(learner: Learner) -> tuple[Predictor, Metrics]:
    corpus, model = learner.stream.corpus, learner.average.eval()
    parts = learner.config, corpus.codebook, learner.stream.word_counts, corpus.fingerprint
    predictor = Predictor(*parts, model, learner.sampler.kernels, Usage([], []))
    predictor.usage = _usage(predictor, corpus, QUICK_TOKENS)
    metrics = shape_scores(model.globals.filters, predictor.usage)
    metrics |= perplexity_scores(predictor, corpus, "validation", QUICK_TOKENS)

    labelled = labelled_part(corpus, corpus.validation)
    if model.head is not None and len(labelled):
        logits, targets = predictor.summarise(corpus, labelled)[1], targets_of(corpus, labelled)
        predictor.temperature = fit_temperature(logits, targets)
        scores = classification_scores(logits, targets)
        losses = log_losses(logits / predictor.temperature, targets)
        scores |= {"loss": float(losses.mean()), "loss_error": standard_error(losses)}
        metrics |= prefixed("validation/", scores)
    return predictor, metrics


def with_phrases(predictor: Predictor, corpus: Corpus) -> Predictor:
    """Count phrases in a larger sample than a check does."""
    return replace(predictor, usage=_usage(predictor, corpus, PHRASE_TOKENS))


def with_probe(predictor: Predictor, corpus: Corpus) -> Predictor:
    """Fit the probe, if there are labels to fit it to."""
    train = sample_by_tokens(corpus, labelled_part(corpus, corpus.train), PROBE_TOKENS)
    n_classes = len(corpus.codebook.classes)
    if not len(train) or n_classes < 2:
        return predictor

    def examples(indices: np.ndarray) -> tuple[Tensor, Tensor]:
        return predictor.summarise(corpus, indices)[0], targets_of(corpus, indices)

    validation = labelled_part(corpus, corpus.validation)
    balanced = predictor.config["loss"]["class_weights"] == "balanced"
    probe = fit_probe(examples(train), examples(validation), n_classes, balanced)
    return replace(predictor, probe=probe)


def _usage(predictor: Predictor, corpus: Corpus, n_tokens: int) -> Usage:
    sampler = HeldSampler(predictor.kernels, predictor.model.globals, _PHRASE_SWEEPS, kept=0)
    return measure_usage(sampler, corpus, sample_by_tokens(corpus, corpus.train, n_tokens))
