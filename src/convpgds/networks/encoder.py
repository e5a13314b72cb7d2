"""Encoders: from words to a Weibull posterior over w."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn

from convpgds.errors import UserError, check_choice, check_count
from convpgds.inference.elbo import Posterior
from convpgds.inference.themes import estimate_thetas
from convpgds.io.validation import Weight, checked
from convpgds.kernels.batch import Batch, group_sums
from convpgds.kernels.interface import Kernels
from convpgds.kernels.records import left_padding
from convpgds.kernels.reference.recurrence import recur
from convpgds.model.state import Globals


class Encoder(nn.Module):
    """Subclass this to swap in your own. `__init__` gets `model` and your config's other keys."""

    @property
    def word_table(self) -> nn.Embedding | None:
        """The child named `embedding`, if any: it starts from word vectors and has its own rate."""
        return getattr(self, "embedding", None)

    def use_kernels(self, kernels: Kernels) -> None:
        """Called with the backend before the encoder is used. Most encoders need nothing of it."""

    def forward(self, batch: Batch, model: Globals) -> Posterior:
        raise NotImplementedError


class ConvRecurrentEncoder(Encoder):
    """A convolution over each sentence's words, and a GRU over the sentences for each chain.

    With themes, the mean over the whole document also raises or lowers each theme's filters.
    """

    def __init__(
        self,
        model: Globals,
        embedding_size: int = 128,
        hidden_size: int = 128,
        context_size: int = 64,
        word_dropout: float = 0.0,
        filter_response: bool = True,
    ) -> None:
        super().__init__()
        sizes = {"embedding": embedding_size, "hidden": hidden_size, "context": context_size}
        for name, size in sizes.items():
            check_count(f"encoder.{name}_size", size, 1, 4096)
        if checked("encoder.word_dropout", word_dropout, Weight) >= 1:
            raise UserError(f"encoder.word_dropout is {word_dropout}; give a share below 1.")
        check_choice("encoder.filter_response", filter_response, (True, False))
        n_words, width, n_filters = model.filters.shape
        self.word_dropout, self.filter_response = word_dropout, filter_response
        directions = model.settings.directions

        self.embedding = nn.Embedding(n_words, embedding_size)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.convolution = nn.Linear(width * embedding_size, hidden_size)
        self.local_means = _quiet_linear(hidden_size, n_filters)
        self.local_shapes = _quiet_linear(hidden_size, n_filters)
        self.context = nn.ModuleList(
            _quiet_linear(context_size, 2 * n_filters) for _ in range(directions)
        )
        if directions:
            self.recurrence = nn.GRU(hidden_size, context_size, bidirectional=directions == 2)
        if model.settings.themes:
            self.themes = _quiet_linear(hidden_size, model.settings.leaves)
        self.recur = recur
        # Start at one token a position, shared among the layers and, failing D, the filters.
        shares = model.settings.layers * (1 if filter_response else n_filters)
        nn.init.constant_(self.local_means.bias, -math.log(shares))

    def use_kernels(self, kernels: Kernels) -> None:
        self.recur = kernels.recur

    def forward(self, batch: Batch, model: Globals) -> Posterior:
        words = batch.words
        if self.training and self.word_dropout:  # a dropped word becomes the unknown word
            words = words * (batch.uniforms() >= self.word_dropout)
        neighbours, inside = window = windows(batch, model.settings.width)
        vectors = nn.functional.pad(self.embedding(words), (0, 0, 0, 1))  # one row for "no word"
        stacked = vectors.index_select(0, neighbours.where(inside, len(words)).flatten())
        hidden = self.convolution(stacked.view(len(words), -1)).relu_()

        log_means, shape_logits = self.local_means(hidden), self.local_shapes(hidden)
        if self.filter_response:
            log_means = log_means + filter_responses(batch, model, words, window).log_()
        if model.settings.themes:
            log_means = log_means + self._theme_offsets(batch, model, hidden)
        if not self.context:
            return Posterior(log_means[None], shape_logits[None])

        owner = batch.sentence_of_position
        sentences = group_sums(hidden, owner, batch.n_sentences) / batch.lengths[:, None]
        states = self.recur(batch, self.recurrence, sentences).chunk(len(self.context), 1)
        offsets = torch.stack(
            [linear(state) for linear, state in zip(self.context, states, strict=True)]
        )
        mean_offsets, shape_offsets = (part.contiguous() for part in offsets.chunk(2, 2))
        return Posterior(
            mean_offsets.index_select(1, owner).add_(log_means),
            shape_offsets.index_select(1, owner).add_(shape_logits),
        )

    def _theme_offsets(self, batch: Batch, model: Globals, hidden: Tensor) -> Tensor:
        """[N, K] the same throughout a document and a theme, and 0 for the background."""
        owner = batch.document_of_sentence[batch.sentence_of_position]
        lengths = batch.position_offsets[batch.document_offsets].diff().clamp_min(1)
        offsets = self.themes(group_sums(hidden, owner, batch.n_documents) / lengths[:, None])
        if batch.evidence is not None and not self.filter_response:  # which would bring it in
            offsets = offsets + torch.div(*model.theta_prior(batch)).log()
        by_filter = nn.functional.pad(offsets, (1, 0)).index_select(1, model.theme_of_filter + 1)
        return by_filter.index_select(0, owner)


def _quiet_linear(n_inputs: int, n_outputs: int) -> nn.Linear:
    layer = nn.Linear(n_inputs, n_outputs)
    nn.init.normal_(layer.weight, std=0.3 / math.sqrt(n_inputs))
    nn.init.zeros_(layer.bias)
    return layer


def windows(batch: Batch, width: int) -> tuple[Tensor, Tensor]:
    """[N, F] the token under each filter column at each position, and whether there is one."""
    first = -left_padding(width)
    shifts = torch.arange(first, first + width, device=batch.words.device)
    columns = batch.columns[:, None] + shifts
    inside = (columns >= 0) & (columns < batch.lengths[batch.sentence_of_position, None])
    return torch.arange(batch.n_positions, device=shifts.device)[:, None] + shifts * inside, inside


@torch.no_grad()
def filter_responses(
    batch: Batch, model: Globals, words: Tensor, window: tuple[Tensor, Tensor] | None = None
) -> Tensor:
    """[N, K] tokens that each position and filter would explain if w were flat at v.

    With themes that is v times an estimate of theta, from the document's `words` and evidence.
    """
    width, usage = model.settings.width, model.factor_weights.sum(0)
    if model.settings.themes:
        bases = model.dynamics_given(estimate_thetas(model, replace(batch, words=words))).bases()
        usage = bases.sum(0)[batch.document_of_sentence[batch.sentence_of_position]]
    neighbours, inside = window or windows(batch, width)
    columns = torch.arange(width, device=words.device)
    rows = columns.add(words[:, None], alpha=width)
    rates = nn.functional.embedding_bag(rows, model.filter_matrix, mode="sum")
    rates = rates.mul_(usage).sum(1)
    rows = columns.add(words[neighbours], alpha=width)
    responses = nn.functional.embedding_bag(
        rows, model.filter_matrix, mode="sum", per_sample_weights=inside / rates[neighbours]
    )
    return responses.mul_(usage).add_(1e-8)
