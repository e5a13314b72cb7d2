"""Turning a learner's running mean into a predictor: quickly during a run, and fully after it."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from convpgds.analysis.batches import labelled_part, sample_by_tokens, targets_of
from convpgds.analysis.classification import classification_scores, fit_temperature, log_loss
from convpgds.analysis.evaluation import Metrics, perplexity_scores, prefixed
from convpgds.analysis.phrases import Usage, measure_usage
from convpgds.analysis.predictor import Predictor
from convpgds.analysis.probe import fit_probe
from convpgds.analysis.topics import shape_scores
from convpgds.inference.held import HeldSampler
from convpgds.text import Corpus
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
        scores["loss"] = log_loss(logits / predictor.temperature, targets)
        metrics |= prefixed("validation/", scores)
    return predictor, metrics


def complete(predictor: Predictor, corpus: Corpus, with_probe: bool) -> Predictor:
    """Count phrases in a larger sample, and fit the probe if there are labels."""
    predictor = replace(predictor, usage=_usage(predictor, corpus, PHRASE_TOKENS))
    train = sample_by_tokens(corpus, labelled_part(corpus, corpus.train), PROBE_TOKENS)
    if with_probe and len(train) and len(corpus.codebook.classes) >= 2:

        def examples(indices: np.ndarray) -> tuple[Tensor, Tensor]:
            return predictor.summarise(corpus, indices)[0], targets_of(corpus, indices)

        validation = labelled_part(corpus, corpus.validation)
        balanced = predictor.config["loss"]["class_weights"] == "balanced"
        n_classes = len(corpus.codebook.classes)
        predictor.probe = fit_probe(examples(train), examples(validation), n_classes, balanced)
    return predictor


def _usage(predictor: Predictor, corpus: Corpus, n_tokens: int) -> Usage:
    sampler = HeldSampler(predictor.kernels, predictor.model.globals, _PHRASE_SWEEPS, kept=0)
    return measure_usage(sampler, corpus, sample_by_tokens(corpus, corpus.train, n_tokens))
