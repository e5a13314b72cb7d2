"""The classification term of the loss (equation 30)."""

import torch
from torch import Tensor
from torch.nn import functional

from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, targets_of


def class_weights(corpus: Corpus, kind: str | None) -> Tensor:
    """[classes] `balanced` gives each class, or each label's two sides, the same total weight."""
    n_classes = len(corpus.codebook.classes)
    if kind is None:
        return torch.ones(n_classes)
    targets = targets_of(corpus, labelled_part(corpus, corpus.train))
    if corpus.codebook.multilabel:
        counts = targets.sum(0)
        return (len(targets) - counts).clamp_min(1) / counts.clamp_min(1)
    return len(targets) / (n_classes * torch.bincount(targets, minlength=n_classes).clamp_min(1))


def base_logits(corpus: Corpus, weights: Tensor) -> Tensor:
    """[classes] the logits that fit best without reading a document, smoothed by one example."""
    targets = targets_of(corpus, labelled_part(corpus, corpus.train))
    if corpus.codebook.multilabel:
        counts = targets.sum(0)
        return ((weights * counts + 1) / (len(targets) - counts + 1)).log()
    return (weights * torch.bincount(targets, minlength=len(weights)) + 1).log().log_softmax(0)


def classification_losses(
    logits: Tensor, targets: Tensor, weights: Tensor, multilabel: bool
) -> Tensor:
    """[J] cross-entropy against the probabilities `targets` [J, classes]."""
    if multilabel:
        return functional.binary_cross_entropy_with_logits(
            logits.float(), targets, pos_weight=weights, reduction="none"
        ).sum(1)
    return functional.cross_entropy(logits.float(), targets, weights, reduction="none")
