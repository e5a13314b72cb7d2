"""What a trained model gains from its training text: counted phrases, and a probe."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from convpgds.fitted.phrases import measure_usage
from convpgds.fitted.predictor import Predictor
from convpgds.inference.held import HeldSampler
from convpgds.labels.probe import fit_probe
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, sample_by_tokens, targets_of

PHRASE_TOKENS = 500_000
PROBE_TOKENS = 6_000_000
_PHRASE_SWEEPS = 8


def with_phrases(predictor: Predictor, corpus: Corpus, n_tokens: int = PHRASE_TOKENS) -> Predictor:
    """Count phrases in a fixed sample of the training text."""
    sampler = HeldSampler(predictor.kernels, predictor.model.globals, _PHRASE_SWEEPS, kept=0)
    sample = sample_by_tokens(corpus, corpus.train, n_tokens)
    return replace(predictor, usage=measure_usage(sampler, corpus, sample))


def with_probe(predictor: Predictor, corpus: Corpus) -> Predictor:
    """Fit the probe, if there are labels or seeds to fit it to."""
    if predictor.settings.tie_themes:
        from convpgds.labels.tied import tied_probe  # predicting need not import scikit-learn

        return replace(predictor, probe=tied_probe(predictor, corpus), probe_reads_words=True)
    train = sample_by_tokens(corpus, labelled_part(corpus, corpus.train), PROBE_TOKENS)
    n_classes = len(corpus.codebook.classes)
    if not len(train) or n_classes < 2:
        return predictor

    def examples(indices: np.ndarray) -> tuple[Tensor, Tensor]:
        return predictor.summarise(corpus, indices)[0], targets_of(corpus, indices)

    validation = labelled_part(corpus, corpus.validation)
    balanced = predictor.settings.loss.class_weights == "balanced"
    show_bar = predictor.settings.trainer.enable_progress_bar
    probe = fit_probe(examples(train), examples(validation), n_classes, balanced, show_bar)
    return replace(predictor, probe=probe, probe_reads_words=False)
