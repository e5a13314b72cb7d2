"""The variables that all documents share."""

from typing import Any

import torch
from torch import Tensor, nn

from convpgds.errors import UserError
from convpgds.kernels.batch import Batch, group_sums
from convpgds.kernels.records import SIMPLEX_FLOOR, Dynamics, Themes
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
    prior_counts: Tensor | None  # see `add_to_filter_prior`
    # These three exist only with themes.
    theme_of_filter: Tensor  # [K] int64; -1 is the background
    background_words: Tensor  # [V] bool: words that no theme's filter may hold
    usual_shares: Tensor  # [M] each theme's share at the start; positive. See `theta_prior`
    theme_of_subtheme: Tensor  # [M] int64, only with subthemes. No draw depends on it

    def __init__(self, settings: ModelSettings, n_words: int) -> None:
        """Start flat, at about one token a position, with Pi halfway from uniform to identity."""
        super().__init__()
        settings.check_size(n_words)
        self.settings = settings
        self._full_prior: tuple[object, Tensor] | None = None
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
        if settings.themes:
            dealt = n_filters - settings.background
            themes = torch.arange(-settings.background, dealt) * settings.leaves // dealt
            buffers["theme_of_filter"] = themes.clamp_min(-1)
            buffers["background_words"] = torch.zeros(n_words, dtype=torch.bool)
            buffers["usual_shares"] = torch.full((settings.leaves,), 1 / settings.leaves)
        if settings.subthemes:
            leaves = torch.arange(settings.subthemes)
            buffers["theme_of_subtheme"] = leaves * settings.themes // settings.subthemes
        for name, value in buffers.items():
            self.register_buffer(name, value)
        self.register_buffer("prior_counts", None, persistent=False)

    @property
    def dynamics(self) -> Dynamics:
        """The prior on w, with every theta at 1."""
        settings = self.settings
        carry = settings.carry if settings.themes else 1.0
        return Dynamics(self.transitions, self.factor_weights, settings.concentration, carry)

    def dynamics_given(self, thetas: Tensor | None) -> Dynamics:
        """The prior on w in documents with these `thetas` [J, M], if any."""
        if thetas is None:
            return self.dynamics
        themes = Themes(self.theme_of_filter, thetas, self.background_words)
        return self.dynamics._replace(themes=themes)

    def theta_prior(self, batch: Batch, weight: float = 1.0) -> tuple[Tensor, Tensor]:
        """The shapes and rates [J, M] of theta's gamma, with the evidence counted `weight` times.

        Evidence e adds to the shape. The rate makes s theta, for `usual_shares` s, have the mean of
        Dir(M alpha s + e): a pseudo-count buys as much of a small theme as of a large one. A
        document without evidence has Gam(alpha, alpha).
        """
        alpha, size = self.settings.theme_prior, (batch.n_documents, self.settings.leaves)
        if batch.evidence is None:
            flat = self.usual_shares.new_full(size, alpha)
            return flat, flat
        if batch.evidence.shape != size or batch.evidence.dtype != torch.float32:
            given = f"{batch.evidence.dtype} {list(batch.evidence.shape)}"
            raise ValueError(f"A batch's evidence must be float32 {list(size)}; it is {given}.")
        evidence = weight * batch.evidence.contiguous()
        shapes, relative = alpha + evidence, alpha + evidence / (size[1] * self.usual_shares)
        return shapes, (shapes / relative).mul_(alpha + evidence.mean(1, keepdim=True))

    def reset_usual_shares(self) -> None:
        """Take them from v. A start does so; a sampler must not, or v would not be conjugate."""
        usage = self.by_theme(self.factor_weights.sum(0))[1:].clamp_min(SIMPLEX_FLOOR)
        self.usual_shares.copy_(usage / usage.sum())

    def _load_from_state_dict(self, stored: dict[str, Any], prefix: str, *others: Any) -> None:
        """A checkpoint from before `usual_shares` takes them from its v."""
        name = prefix + "usual_shares"
        lacking = self.settings.themes and name not in stored
        if lacking:
            stored[name] = self.usual_shares
        super()._load_from_state_dict(stored, prefix, *others)
        if lacking:
            self.reset_usual_shares()

    def by_theme(self, values: Tensor) -> Tensor:
        """[..., 1 + M] `values` [..., K] summed over the background, and then over each theme."""
        if values.is_floating_point():  # so that the order of adding hardly matters
            values = values.double()
        return group_sums(values, self.theme_of_filter + 1, 1 + self.settings.leaves, -1).float()

    @property
    def filter_matrix(self) -> Tensor:
        """[V F, K] a view of D whose columns are the simplices."""
        return self.filters.flatten(0, 1)

    def filter_prior(self) -> Tensor:
        """D's Dirichlet parameters: eta as [1, K], or [V F, K] if they differ by word.

        An anchor adds that share of each word's count to the word's home filter, over its columns.
        A background word has next to none in a theme's filters.
        """
        settings = self.settings
        if not settings.anchor and not settings.themes and self.prior_counts is None:
            return torch.full_like(self.filter_matrix[:1], settings.filter_prior)
        sources = [self.homes, self.word_counts]
        sources += [self.theme_of_filter, self.background_words] if settings.themes else []
        stamp = [(each.device, each.data_ptr(), each._version) for each in sources]
        if self._full_prior is None or self._full_prior[0] != stamp:
            prior = torch.full_like(self.filters, settings.filter_prior)
            extra = settings.anchor / settings.width * self.word_counts[:, None]
            prior[torch.arange(len(prior), device=prior.device), :, self.homes] += extra
            if self.prior_counts is not None:
                prior += self.prior_counts
            self._full_prior = stamp, self._masked(prior).flatten(0, 1)
        return self._full_prior[1]

    def plus_filter_prior(self, counts: Tensor) -> Tensor:
        """Add `filter_prior` to `counts` [V, F, K] in place, if possible without building it."""
        if self.settings.anchor or self.prior_counts is not None or not self.settings.themes:
            counts.flatten(0, 1).add_(self.filter_prior())
            return counts
        eta = torch.full_like(self.factor_weights[0], self.settings.filter_prior)
        common = self.background_words.nonzero()[:, 0]
        barred = counts[common] + eta.masked_fill(self.theme_of_filter >= 0, SIMPLEX_FLOOR)
        return counts.add_(eta).index_copy_(0, common, barred)

    def add_to_filter_prior(self, counts: Tensor) -> None:
        """Add pseudo-counts [V, F, K], or [V, 1, K] for each column alike. The mask still holds.

        They are not in the `state_dict`, so a run that resumes must add them again.
        """
        counts = counts.to(self.filters)
        self.prior_counts = counts if self.prior_counts is None else self.prior_counts + counts
        self._full_prior = None

    def forget_prior_counts(self) -> None:
        self.prior_counts = self._full_prior = None

    def mask_filters(self) -> None:
        """Take the background words out of the themes' filters, and make each sum to 1."""
        self._masked(self.filters).div_(self.filters.sum((0, 1))).clamp_min_(SIMPLEX_FLOOR)

    def _masked(self, values: Tensor) -> Tensor:
        if self.settings.themes:
            barred = self.background_words[:, None, None] & (self.theme_of_filter >= 0)
            values.masked_fill_(barred, SIMPLEX_FLOOR)
        return values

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

    def start_themes(
        self, theme_counts: Tensor, background_counts: Tensor, background_words: Tensor, key: int
    ) -> None:
        """Set the mask [V], and all else from word counts: by theme [V, M], and outside [V].

        A background word's counts in the themes go to the background. A group's filters share its
        counts, each with noise of its own, and lead almost only to each other.
        """
        if background_words.all():
            raise UserError("Every word is a background word, so the themes would have none.")
        self.background_words.copy_(background_words)
        barred = theme_counts * background_words[:, None]
        outside = background_counts + barred.sum(1)
        counts = torch.cat([outside[:, None], theme_counts - barred], 1).float()
        groups = self.theme_of_filter + 1
        together = (groups[:, None] == groups).float()
        counts = counts[:, groups] / together.sum(0)

        self.filters.exponential_(generator=torch.Generator().manual_seed(key))
        self.filters.mul_(counts[:, None] / self.settings.width).add_(self.settings.filter_prior)
        self.mask_filters()
        shares = (counts.sum(0) + 1) / (counts.sum() + len(groups))
        self.factor_weights.copy_(shares / self.settings.layers)
        self.reset_usual_shares()
        within = (torch.eye(len(groups)) + together / together.sum(0)) / 2
        self.transitions.copy_(0.99 * within + 0.01 * shares[:, None])
