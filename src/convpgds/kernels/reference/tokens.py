"""The convolution at the entries, and the encoder's Weibull draw."""

import numpy as np
import torch
from torch import Tensor

from convpgds.kernels.batch import Batch, group_sums
from convpgds.kernels.records import INVERSE_SHAPE_RANGE, WeibullDraw, left_padding
from convpgds.kernels.reference.draws import categorical, generator_for, uniform


def covering_positions(batch: Batch, width: int) -> tuple[Tensor, Tensor]:
    """[E, F] the position that puts each entry under each filter column, and whether it exists."""
    sentence = batch.sentence_of_entry[:, None]
    columns = torch.arange(width, device=sentence.device)
    within = batch.columns[:, None] + left_padding(width) - columns
    exists = (within >= 0) & (within < batch.lengths[sentence])
    return batch.position_offsets[sentence] + within * exists, exists


def as_assignments(choices: Tensor, width: int, n_filters: int) -> Tensor:
    """[n, 3] from flat indices into [C, F, K]."""
    parts = choices // (width * n_filters), choices // n_filters % width, choices % n_filters
    return torch.stack(parts, 1).int()


def token_rates(batch: Batch, filters: Tensor, weights: Tensor) -> Tensor:
    positions, exists = covering_positions(batch, filters.shape[1])
    return ((filters[batch.words] * weights.sum(0)[positions]).sum(2) * exists).sum(1)


def allocate(batch: Batch, filters: Tensor, weights: Tensor, key: int) -> Tensor:
    positions, exists = covering_positions(batch, filters.shape[1])
    terms = weights[:, positions] * (filters[batch.words] * exists[:, :, None])  # [C, E, F, K]
    choices = categorical(terms.transpose(0, 1).flatten(1), generator_for(key, weights))
    return as_assignments(choices, *filters.shape[1:])


def draw_posterior(
    batch: Batch, filters: Tensor, log_means: Tensor, shape_logits: Tensor, key: int
) -> WeibullDraw:
    log_means, shape_logits = log_means.float(), shape_logits.float()
    noise = uniform(log_means, generator_for(key, log_means)).log().neg().log()
    return draw_from_noise(batch, filters, log_means, shape_logits, noise)


def draw_from_noise(
    batch: Batch, filters: Tensor, log_means: Tensor, shape_logits: Tensor, noise: Tensor
) -> WeibullDraw:
    """w = scale (-log u)^(1 / shape), for `noise` = log(-log u)."""
    lowest, highest = INVERSE_SHAPE_RANGE
    inverse_shapes = lowest + (highest - lowest) * shape_logits.sigmoid()
    log_scales = log_means - torch.lgamma(1 + inverse_shapes)
    weights = (log_scales + inverse_shapes * noise).clamp_min(-60).exp()

    def by_sentence(values: Tensor) -> Tensor:
        return group_sums(values, batch.sentence_of_position, batch.n_sentences, dim=1)

    return WeibullDraw(
        weights.detach(),
        token_rates(batch, filters, weights),
        by_sentence(weights),
        by_sentence(log_scales - np.euler_gamma * inverse_shapes),
        by_sentence(log_means.exp().sum(2)),
        by_sentence(-inverse_shapes.log().sum(2)),
    )
