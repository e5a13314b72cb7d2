"""Making a classifier as sure as it is right."""

import math

from torch import Tensor

from convpgds.evaluation.classification import log_loss


def fit_temperature(
    logits: Tensor, targets: Tensor, usual: float = 1.0, half_trusted: int = 0
) -> float:
    """The divisor of the logits that fits best (Guo et al. 2017).

    A standard normal prior on its log, around `usual`, keeps it sensible with only a few
    documents. With `half_trusted` of them, it moves only halfway from `usual`.
    """
    from scipy.optimize import minimize_scalar

    def cost(log_temperature: float) -> float:
        loss = log_loss(logits / usual / math.exp(log_temperature), targets)
        return targets.numel() * loss + log_temperature**2 / 2

    if not len(targets) or math.isnan(cost(0)):
        return usual
    best = math.exp(minimize_scalar(cost, bounds=(-4, 4), method="bounded").x)
    return usual * best ** (len(targets) / (len(targets) + half_trusted))
