"""The variables that all documents share."""

import torch
from torch import Tensor, nn

from convpgds.kernels.records import SIMPLEX_FLOOR, Dynamics
from convpgds.model.settings import ModelSettings


class Globals(nn.Module):
    """D, and each chain's Pi, v, xi and beta. They are buffers: samplers move them, not SGD."""

    filters: Tensor  # [V, F, K] D; each filter sums to 1 over words and columns
    transitions: Tensor  # [directions, K, K] Pi, as [next, previous]; columns sum to 1
    factor_weights: Tensor  # [C, K] v
    persistence: Tensor  # [C] xi
    factor_rate: Tensor  # [C] beta
    homes: Tensor  # [V] int64: the filter that each word started in
    word_counts: Tensor  # [V] int64: in training; with `homes`, what an anchored prior is made of
    scale: Tensor  # [] the delta that new sentences get: 1, or training's average if it was drawn

    def __init__(self, settings: ModelSettings, n_words: int) -> None:
        """Start flat, at about one token a position, with Pi halfway from uniform to identity."""
        super().__init__()
        settings.check_size(n_words)
        self.settings = settings
        self._anchored: Tensor | None = None
        n_filters, layers = settings.filters, settings.layers
        flat = 1 / (n_words * settings.width)
        mixed = (torch.eye(n_filters) + 1 / n_filters) / 2
        buffers = {
            "filters": torch.full((n_words, settings.width, n_filters), flat),
            "transitions": mixed.repeat(settings.directions, 1, 1),
            "factor_weights": torch.full((layers, n_filters), 1 / (layers * n_filters)),
            "persistence": torch.ones(layers),
            "factor_rate": torch.full((layers,), settings.factor_mass * layers, dtype=torch.float),
            "homes": torch.zeros(n_words, dtype=torch.int64),
            "word_counts": torch.zeros(n_words, dtype=torch.int64),
            "scale": torch.ones(()),
        }
        for name, value in buffers.items():
            self.register_buffer(name, value)

    @property
    def dynamics(self) -> Dynamics:
        return Dynamics(self.transitions, self.factor_weights, self.settings.concentration)

    @property
    def filter_matrix(self) -> Tensor:
        """[V F, K] a view of D whose columns are the simplices."""
        return self.filters.flatten(0, 1)

    def filter_prior(self) -> Tensor:
        """D's Dirichlet parameters: eta as [1, K], or [V F, K] if words are anchored.

        An anchor adds that share of each word's count to the word's home filter, over its columns.
        """
        settings = self.settings
        if not settings.anchor:
            return torch.full_like(self.filter_matrix[:1], settings.filter_prior)
        if self._anchored is None or self._anchored.device != self.filters.device:
            prior = torch.full_like(self.filters, settings.filter_prior)
            extra = settings.anchor / settings.width * self.word_counts[:, None]
            prior[torch.arange(len(prior), device=prior.device), :, self.homes] += extra
            self._anchored = prior.flatten(0, 1)
        return self._anchored

    def transition_prior(self) -> Tensor:
        """[directions, K, K] float64 Dirichlet parameters: v_j v_k, and xi v_k on the diagonal."""
        v = self.factor_weights[: len(self.transitions)].double()
        prior = v[:, :, None] * v[:, None, :]
        prior.diagonal(dim1=1, dim2=2).copy_(self.persistence[: len(v), None] * v)
        return prior

    def start_filters(self, word_counts: Tensor, homes: Tensor | None, key: int) -> None:
        """Set each filter to the word frequencies [V] times noise, to break their symmetry.

        With `homes` [V], each word starts almost wholly in the filter of that number.
        """
        self.filters.exponential_(generator=torch.Generator().manual_seed(key))
        if homes is not None:
            self.homes.copy_(homes)
            self.word_counts.copy_(word_counts)
            self.filters[torch.arange(len(homes)), :, homes] = 1000.0
        self.filters.mul_(word_counts[:, None, None] + 1)
        self.filters.div_(self.filters.sum((0, 1))).clamp_min_(SIMPLEX_FLOOR)
