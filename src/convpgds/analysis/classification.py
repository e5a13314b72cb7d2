"""Scores of a classifier, and the calibration of its probabilities."""

import math

import torch
from scipy.optimize import minimize_scalar
from scipy.stats import binomtest
from torch import Tensor
from torch.nn import functional


def is_multilabel(targets: Tensor) -> bool:
    """Targets are class numbers [n], or marks [n, classes] where a document may have several."""
    return targets.ndim == 2


def to_probabilities(logits: Tensor, multilabel: bool) -> Tensor:
    return logits.sigmoid() if multilabel else logits.softmax(1)


def log_loss(logits: Tensor, targets: Tensor) -> float:
    """Mean negative log probability, over the documents whose class the model knows."""
    if is_multilabel(targets):
        return float(functional.binary_cross_entropy_with_logits(logits, targets))
    return float(functional.cross_entropy(logits, targets, ignore_index=logits.shape[1]))


def fit_temperature(logits: Tensor, targets: Tensor) -> float:
    """The divisor of the logits that fits best (Guo et al. 2017).

    A standard normal prior on its log keeps it sensible when there are only a few documents.
    """

    def cost(log_temperature: float) -> float:
        loss = log_loss(logits / math.exp(log_temperature), targets)
        return targets.numel() * loss + log_temperature**2 / 2

    if not len(targets) or math.isnan(cost(0)):
        return 1.0
    return math.exp(minimize_scalar(cost, bounds=(-4, 4), method="bounded").x)


def correct(scores: Tensor, targets: Tensor) -> Tensor:
    """[n] whether each document is right: with several labels, in every one of them."""
    if is_multilabel(targets):
        return ((scores > 0) == targets.bool()).all(1)
    return scores.argmax(1) == targets


def classification_scores(scores: Tensor, targets: Tensor) -> dict[str, float]:
    """Accuracy, its 95% Wilson interval, and F1. `scores` [n, classes] are logits or margins."""
    from torchmetrics.functional.classification import multiclass_f1_score, multilabel_f1_score

    hits = correct(scores, targets)
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    result = {"accuracy": float(hits.double().mean()), "accuracy_low": low, "accuracy_high": high}
    n_classes = scores.shape[1]
    for average in ("macro", "micro"):
        if is_multilabel(targets):
            marks = (scores > 0).long(), targets.long()
            f1 = multilabel_f1_score(*marks, n_classes, average=average, validate_args=False)
        else:  # one more class, for those that training never saw
            f1 = multiclass_f1_score(scores.argmax(1), targets, n_classes + 1, average=average)
        result[f"{average}_f1"] = f1
    return {name: float(value) for name, value in result.items()}


def calibration_error(logits: Tensor, targets: Tensor) -> float:
    """Expected gap between confidence and accuracy, over 15 bins. Lower is better."""
    from torchmetrics.functional.classification import binary_calibration_error

    if is_multilabel(targets):
        return float(binary_calibration_error(logits.sigmoid().flatten(), targets.long().flatten()))
    confidence = logits.softmax(1).amax(1)
    return float(binary_calibration_error(confidence, correct(logits, targets).to(torch.long)))
