"""Fitting the probe to labels."""

import numpy as np
import torch
from torch import Tensor

from convpgds.features.reading import Reader
from convpgds.labels.calibration import fit_temperature
from convpgds.labels.classifiers import Probe
from convpgds.labels.linear import Linear, tune_linear
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, sample_by_tokens, targets_of

PROBE_TOKENS = 6_000_000

Examples = tuple[Tensor, Tensor]  # features [n, K] and targets


def labelled_probe(reader: Reader, corpus: Corpus, balanced: bool, show_bar: bool) -> Probe | None:
    """None without labels in two classes."""
    train = sample_by_tokens(corpus, labelled_part(corpus, corpus.train), PROBE_TOKENS)
    if not len(train) or (n_classes := len(corpus.codebook.classes)) < 2:
        return None

    def examples(rows: np.ndarray) -> Examples:
        return reader.gather(corpus, rows, Probe.features), targets_of(corpus, rows)

    validation = examples(labelled_part(corpus, corpus.validation))
    return Probe(fit_logistic(examples(train), validation, n_classes, balanced, show_bar))


def fit_logistic(
    train: Examples,
    validation: Examples,
    n_classes: int,
    balanced: bool = False,
    show_bar: bool = False,
) -> Linear:
    """Tuned and calibrated on `validation`."""
    from sklearn.linear_model import LogisticRegression  # predicting need not import it

    centre = train[0].mean(0)
    spread = (train[0] - centre).square().mean().sqrt().clamp_min(1e-6)
    scaled = [(((each - centre) / spread).numpy(), own) for each, own in (train, validation)]

    def make(strength: float) -> LogisticRegression:
        weighting = "balanced" if balanced else None
        return LogisticRegression(C=strength, class_weight=weighting, max_iter=300)

    title = "Probe" if show_bar else None
    fit = tune_linear(make, (0.03, 0.003, 0.3), scaled[0], scaled[1], n_classes, title)
    temperature = fit_temperature(fit.scores(scaled[1][0]), validation[1])
    weights = fit.weights / spread
    return Linear(weights, fit.bias - torch.mv(weights, centre)).cooled(temperature)
