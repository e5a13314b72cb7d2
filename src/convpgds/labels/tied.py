"""The classifier of a model whose themes are tied to its classes.

It is the usual probe. A handful of labels could not fit one, so it learns from the classes that
they spread to all the text. It reads each word's odds of the topics, and not a sample of w: the
sampler commits a document to a theme or two, and so drops the evidence of its other words.
"""

import numpy as np
import torch

from convpgds.config.run import RunSettings
from convpgds.evaluation.classification import fit_temperature
from convpgds.fitted.predictor import Predictor
from convpgds.labels.linear import Linear
from convpgds.labels.probe import fit_probe, probe_inputs
from convpgds.labels.spreading import spread
from convpgds.labels.supervision import gather_guides
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, sample_by_tokens, targets_of

PROBE_TOKENS = 1_000_000
# Spread classes are partly wrong, so a probe that fits them is too sure, most of all when the
# guides are one or two a class. These set the temperature before any validation label does.
_TEMPERATURE, _SCARCITY = 1.75, 2.0
_HALF_TRUSTED = 50  # validation labels; a handful would only add noise


def spread_classes(settings: RunSettings, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """A sample of the training documents [n], ascending, and the class that each takes [n]."""
    guides = gather_guides(settings, corpus).of_classes(len(corpus.codebook.classes))
    documents, owners = np.unique(guides.pieces.documents, return_inverse=True)
    votes = np.zeros((len(documents), guides.hits.shape[1]))
    np.add.at(votes, owners, spread(guides))
    return documents, votes.argmax(1)


def tied_probe(predictor: Predictor, corpus: Corpus) -> Linear:
    settings, classes = predictor.settings, corpus.codebook.classes
    documents, guesses = spread_classes(settings, corpus)
    labelled = labelled_part(corpus, documents)
    rows = np.union1d(sample_by_tokens(corpus, documents, PROBE_TOKENS), labelled)
    targets = torch.from_numpy(guesses[np.searchsorted(documents, rows)])
    examples = predictor.read_words(corpus, rows), targets
    # Examples far outnumber weights, so they can tune the probe too.
    probe = fit_probe(examples, examples, len(classes), settings.loss.class_weights == "balanced")

    n_guides = len(labelled) + sum(len(settings.seed_words.get(name, ())) for name in classes)
    temperature = _TEMPERATURE + _SCARCITY * (len(classes) / n_guides) ** 2
    validation = labelled_part(corpus, corpus.validation)
    logits = probe.scores(probe_inputs(predictor.read_words(corpus, validation)).numpy())
    trust = len(validation) / (len(validation) + _HALF_TRUSTED)
    temperature *= fit_temperature(logits / temperature, targets_of(corpus, validation)) ** trust
    return Linear(probe.weights / temperature, probe.bias / temperature)
