"""The classifier of a model whose themes are tied to its classes.

It is the usual probe. A handful of labels could not fit one, so it learns from the classes that
they spread to all the text. It reads each word's odds of the topics, and not a sample of w: the
sampler commits a document to a theme or two, and so drops the evidence of its other words.
"""

from functools import partial

import numpy as np
import torch

from convpgds.features.reading import Reader
from convpgds.labels.calibration import fit_temperature
from convpgds.labels.classifiers import Probe
from convpgds.labels.probe import fit_logistic
from convpgds.labels.supervision import Supervision
from convpgds.text.batches import labelled_part, sample_by_tokens, targets_of

PROBE_TOKENS = 1_000_000
# Spread classes are partly wrong, so a probe that fits them is too sure, most of all when the
# labels or seeds are one or two a class. These set the temperature before validation does.
_TEMPERATURE, _SCARCITY = 1.75, 2.0
_HALF_TRUSTED = 50  # validation labels; a handful would only add noise


def spread_classes(supervision: Supervision) -> tuple[np.ndarray, np.ndarray]:
    """The sample's documents [n], ascending, and the class that each takes [n]."""
    documents, owners = np.unique(supervision.sample.pieces.documents, return_inverse=True)
    votes = np.zeros((len(documents), supervision.classes.shape[1]))
    np.add.at(votes, owners, supervision.classes)
    return documents, votes.argmax(1)


def tied_probe(reader: Reader, supervision: Supervision, balanced: bool) -> Probe:
    corpus, classes = supervision.sample.corpus, supervision.sample.corpus.codebook.classes
    documents, guesses = spread_classes(supervision)
    labelled = labelled_part(corpus, documents)
    rows = np.union1d(sample_by_tokens(corpus, documents, PROBE_TOKENS), labelled)
    features = reader.gather(corpus, rows, partial(Probe.features, reads_words=True))
    examples = features, torch.from_numpy(guesses[np.searchsorted(documents, rows)])
    # Examples far outnumber weights, so they can tune the probe too.
    probe = Probe(fit_logistic(examples, examples, len(classes), balanced), reads_words=True)

    n_hints = len(labelled) + sum(seed.theme in classes for seed in supervision.seeds)
    usual = _TEMPERATURE + _SCARCITY * (len(classes) / n_hints) ** 2
    validation = labelled_part(corpus, corpus.validation)
    held_out = reader.gather(corpus, validation, probe.logits), targets_of(corpus, validation)
    temperature = fit_temperature(*held_out, usual, _HALF_TRUSTED)
    return Probe(probe.linear.cooled(temperature), reads_words=True)
