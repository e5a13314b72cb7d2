"""The classification term of the loss (equation 30)."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, targets_of


class Balance(NamedTuple):
    weights: Tensor  # [classes] in the loss
    logits: Tensor  # [classes] that fit best without reading a document, smoothed by one example


def balance_classes(corpus: Corpus, kind: str | None) -> Balance:
    """`balanced` gives each class, or each label's two sides, the same total weight."""
    targets = targets_of(corpus, labelled_part(corpus, corpus.train))
    n, weights = len(targets), torch.ones(len(corpus.codebook.classes))
    if corpus.codebook.multilabel:
        counts = targets.sum(0)
        weights = (n - counts).clamp_min(1) / counts.clamp_min(1) if kind else weights
        return Balance(weights, ((weights * counts + 1) / (n - counts + 1)).log())
    counts = torch.bincount(targets, minlength=len(weights))
    weights = n / (len(weights) * counts.clamp_min(1)) if kind else weights
    return Balance(weights, (weights * counts + 1).log().log_softmax(0))


def classification_losses(
    logits: Tensor, targets: Tensor, weights: Tensor, multilabel: bool
) -> Tensor:
    """[J] cross-entropy against the probabilities `targets` [J, classes]."""
    if multilabel:
        return functional.binary_cross_entropy_with_logits(
            logits.float(), targets, pos_weight=weights, reduction="none"
        ).sum(1)
    return functional.cross_entropy(logits.float(), targets, weights, reduction="none")
