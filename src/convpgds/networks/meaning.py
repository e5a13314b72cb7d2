"""What a text's vector says of its themes."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax
from torch import Tensor, nn

_NEW_SHARPNESS = 12.0  # logits from a new theme's centre down to its usual text
_NEW_MISSED = 0.05  # the share of a new theme's texts that may favour the old themes


class Meaning(nn.Module):
    """A linear layer from a vector to the chances of the model's M own themes, set at the start."""

    weights: Tensor  # [d, M]
    bias: Tensor  # [M]
    strength: Tensor  # [] the pseudo-counts that one vector's chances share

    def __init__(self, size: int, n_leaves: int) -> None:
        super().__init__()
        self.register_buffer("weights", torch.zeros(size, n_leaves))
        self.register_buffer("bias", torch.zeros(n_leaves))
        self.register_buffer("strength", torch.zeros(()))

    def set(self, weights: ArrayLike, bias: ArrayLike, strength: float) -> None:
        for buffer, values in zip(self.buffers(), (weights, bias, strength), strict=True):
            buffer.copy_(torch.as_tensor(values))

    def go_on_from(self, old: "Meaning", vectors: np.ndarray, memberships: np.ndarray) -> None:
        """Keep `old`'s themes, and add one for each column of `memberships` [n, new].

        The old texts are gone, so a new theme claims only the ball around its own `vectors` [n, d].
        """
        weights, bias = [old.weights.cpu().numpy()], [old.bias.cpu().numpy()]
        common, rivals = weights[0].mean(1), logsumexp(old.logits(vectors), axis=1)
        for own in (memberships > 0.5).T:
            centre = vectors[own].sum(0) / max(np.linalg.norm(vectors[own].sum(0)), 1e-9)
            spread = 1 - (vectors[own] @ centre).sum() / max(own.sum(), 1)
            column = common + centre * _NEW_SHARPNESS / max(spread, 0.02)
            shortfalls = (rivals - vectors @ column)[own]
            weights.append(column[:, None])
            bias.append(
                np.quantile(shortfalls, [1 - _NEW_MISSED]) if own.any() else np.full(1, -1e4)
            )
        self.set(np.hstack(weights), np.concatenate(bias), float(old.strength))

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        """[n, M] in double precision, so that a row's last bits hardly depend on the others."""
        return vectors.astype(np.float64) @ self.weights.cpu().numpy() + self.bias.cpu().numpy()

    def pseudo_counts(self, vectors: np.ndarray) -> np.ndarray:
        """[n, M] for unit `vectors` [n, d]. A vector of zeros says nothing."""
        chances = softmax(self.logits(vectors), axis=1).round(6)
        return float(self.strength) * chances * vectors.any(1, keepdims=True)
