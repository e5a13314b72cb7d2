"""Scores of a classifier."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def is_multilabel(targets: Tensor) -> bool:
    """Targets are class numbers [n], or marks [n, classes] where a document may have several."""
    return targets.ndim == 2


def to_probabilities(logits: Tensor, multilabel: bool) -> Tensor:
    return logits.sigmoid() if multilabel else logits.softmax(1)


def log_losses(logits: Tensor, targets: Tensor) -> Tensor:
    """Negative log probabilities, of the documents whose class the model knows."""
    if is_multilabel(targets):
        losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        return losses.mean(1)
    known = targets < logits.shape[1]
    return functional.cross_entropy(logits[known], targets[known], reduction="none")


def log_loss(logits: Tensor, targets: Tensor) -> float:
    return float(log_losses(logits, targets).mean())


def standard_error(values: Tensor) -> float:
    """Of the mean of `values` [n]; 0 where there are too few to tell."""
    return float(values.double().std()) / math.sqrt(len(values)) if len(values) > 1 else 0.0


def correct(scores: Tensor, targets: Tensor) -> Tensor:
    """[n] whether each document is right: with several labels, in every one of them."""
    if is_multilabel(targets):
        return ((scores > 0) == targets.bool()).all(1)
    return scores.argmax(1) == targets


def classification_scores(scores: Tensor, targets: Tensor) -> dict[str, float]:
    """Accuracy, its 95% Wilson interval, and F1. `scores` [n, classes] are logits or margins."""
    from scipy.stats import binomtest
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
    if is_multilabel(targets):  # with one label, micro-F1 is the accuracy
        result["micro_f1_low"], result["micro_f1_high"] = _micro_f1_interval(scores > 0, targets)
    return {name: float(value) for name, value in result.items()}


def _micro_f1_interval(marks: Tensor, targets: Tensor) -> tuple[float, float]:
    """95%, by the delta method: micro-F1 is a ratio of two sums over documents."""
    agreed, marked = 2 * (marks * targets).sum(1), (marks + targets).sum(1)
    if not marked.any():
        return 0.0, 1.0
    f1 = float(agreed.sum() / marked.sum())
    margin = 1.96 * standard_error(agreed - f1 * marked) / float(marked.mean())
    if margin < 1e-6:  # all documents scored alike, so go by the rule of three
        margin = 3 / len(marks)
    return max(f1 - margin, 0.0), min(f1 + margin, 1.0)


def calibration_error(logits: Tensor, targets: Tensor) -> float:
    """Expected gap between confidence and accuracy, over 15 bins. Lower is better."""
    from torchmetrics.functional.classification import binary_calibration_error

    if is_multilabel(targets):
        return float(binary_calibration_error(logits.sigmoid().flatten(), targets.long().flatten()))
    confidence = logits.softmax(1).amax(1)
    return float(binary_calibration_error(confidence, correct(logits, targets).to(torch.long)))
