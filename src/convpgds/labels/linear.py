"""Linear classifiers from scikit-learn, tuned on validation data and kept as plain tensors."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from convpgds.evaluation.classification import correct, is_multilabel

MANY_CLASSES = 50  # beyond which fits are slow enough to need a progress bar
_NEVER = -20.0  # the logit of a class with no example

Features = Any  # [n, features], dense or sparse
Estimator = Any  # of scikit-learn, which predicting need not import


class Linear(NamedTuple):
    weights: Tensor  # [classes, features]
    bias: Tensor  # [classes]

    def scores(self, features: Features) -> Tensor:
        """[n, classes]"""
        return torch.from_numpy(features @ self.weights.numpy().T).float() + self.bias

    def cooled(self, temperature: float) -> "Linear":
        """With its scores divided by `temperature`."""
        return Linear(self.weights / temperature, self.bias / temperature)


def fit_linear(
    estimator: Estimator, features: Features, targets: Tensor, n_classes: int, **options: Any
) -> Linear:
    """One row for every class of the codebook, whether or not `targets` has an example of it."""
    from sklearn.exceptions import ConvergenceWarning

    weights, bias = np.zeros((n_classes, features.shape[1])), np.full(n_classes, _NEVER)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        if is_multilabel(targets):
            for number, marks in enumerate(targets.T.numpy()):
                if marks.all():
                    bias[number] = -_NEVER
                elif marks.any():
                    estimator.fit(features, marks, **options)
                    weights[number], bias[number] = estimator.coef_[0], estimator.intercept_[0]
        elif len(seen := targets.unique().numpy()) == 1:
            bias[seen] = 0
        else:
            estimator.fit(features, targets.numpy(), **options)
            sides = np.array([-0.5, 0.5]) if len(seen) == 2 else np.ones(len(seen))
            weights[seen] = sides[:, None] * estimator.coef_
            bias[seen] = sides * estimator.intercept_
    return Linear(torch.from_numpy(weights).float(), torch.from_numpy(bias).float())


def tune_linear(
    make: Callable[[float], Estimator],
    strengths: Sequence[float],
    train: tuple[Features, Tensor],
    validation: tuple[Features, Tensor],
    n_classes: int,
    title: str | None = None,
) -> Linear:
    """The fit that is most accurate on validation data. Ties, or no such data, favour the first.

    `title` is that of the progress bar, which is shown only with one.
    """
    features, targets = validation
    tried = strengths if len(targets) else strengths[:1]
    hidden = title is None or n_classes <= MANY_CLASSES
    bar = tqdm(tried, title, unit="fit", disable=hidden, leave=False)
    fits = (fit_linear(make(strength), *train, n_classes) for strength in bar)
    return max(fits, key=lambda fit: int(correct(fit.scores(features), targets).sum()))
