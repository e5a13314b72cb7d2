"""The linear probe: a logistic regression on the square roots of the topic proportions."""

import torch
from torch import Tensor

from convpgds.evaluation.classification import fit_temperature
from convpgds.labels.linear import Linear, tune_linear


def probe_inputs(proportions: Tensor) -> Tensor:
    return proportions.sqrt()


def fit_probe(
    train: tuple[Tensor, Tensor],
    validation: tuple[Tensor, Tensor],
    n_classes: int,
    balanced: bool = False,
    show_bar: bool = False,
) -> Linear:
    """From pairs of proportions [n, K] and targets. Calibrated, and acting on `probe_inputs`."""
    from sklearn.linear_model import LogisticRegression  # predicting need not import it

    inputs = probe_inputs(train[0])
    centre = inputs.mean(0)
    spread = (inputs - centre).square().mean().sqrt().clamp_min(1e-6)
    scaled = [
        (((probe_inputs(proportions) - centre) / spread).numpy(), targets)
        for proportions, targets in (train, validation)
    ]

    def make(strength: float) -> LogisticRegression:
        weighting = "balanced" if balanced else None
        return LogisticRegression(C=strength, class_weight=weighting, max_iter=300)

    title = "Probe" if show_bar else None
    fit = tune_linear(make, (0.03, 0.003, 0.3), scaled[0], scaled[1], n_classes, title)
    temperature = fit_temperature(fit.scores(scaled[1][0]), validation[1])
    weights = fit.weights / spread
    return Linear(weights / temperature, (fit.bias - torch.mv(weights, centre)) / temperature)
