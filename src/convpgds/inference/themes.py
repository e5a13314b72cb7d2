"""Quick estimates of each document's theta, which start the samplers and guide the encoder."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from convpgds.kernels.batch import Batch, group_sums, offsets_of, owners
from convpgds.model.state import Globals

EM_STEPS = 6


def filter_rates(model: Globals, scale: Tensor | float = 1.0) -> Tensor:
    """[V, K] how often each filter writes each word, times `scale`."""
    return model.filters.sum(1).mul_(scale * model.factor_weights.sum(0))


def word_rates(model: Globals) -> Tensor:
    """[V, 1 + M] each word's rate at a position, from the background and each theme at theta 1."""
    by_filter = filter_rates(model, model.scale)
    return group_sums(by_filter, model.theme_of_filter + 1, 1 + model.settings.leaves, dim=1)


class ThemeRates(NamedTuple):
    """What `estimate_thetas` needs of D. It takes a pass over D, so keep it while D is held."""

    by_word: Tensor  # [V, 1 + M] `word_rates`
    totals: Tensor  # [1 + M]

    @classmethod
    def of(cls, model: Globals) -> Self:
        by_word = word_rates(model)
        return cls(by_word, by_word.sum(0))


def word_shares(model: Globals) -> Tensor:
    """[V, K] the chance that each filter wrote a word, if nothing else of its text is known."""
    rates = filter_rates(model)
    return rates.div_(rates.sum(1, keepdim=True).clamp_min(1e-30))


def theme_movement(before: Tensor, after: Tensor) -> Tensor:
    """The share of the themes' tokens that differs between two `word_rates` [V, 1 + M]."""
    first, second = (rates[:, 1:] / rates[:, 1:].sum() for rates in (before, after))
    return first.sub_(second).abs_().sum() / 2


@torch.no_grad()
def estimate_thetas(
    model: Globals,
    batch: Batch,
    hidden: Tensor | None = None,
    kept: ThemeRates | None = None,
) -> Tensor:
    """[J, M] by a few steps of EM on each document's bag of words, less those `hidden` [E].

    From the prior's mean, a step takes the conditional's mean. Its mode would shut out themes.
    """
    rates, totals = kept or ThemeRates.of(model)
    words, bounds = batch.words, batch.entry_offsets[batch.document_offsets]
    documents = owners(bounds, len(words))
    seen = rates.new_ones(len(words)) if hidden is None else (~hidden).float()
    exposures = group_sums(seen, documents, batch.n_documents)[:, None] * totals
    if words.is_cpu:  # most words are the background's; a GPU would have to wait to count them
        telling = (seen > 0) & ~model.background_words[words]
        words, documents, seen = words[telling], documents[telling], seen[telling]
        bounds = offsets_of(telling.long())[bounds]
    own_rates = rates.index_select(0, words)
    shapes, prior_rates = (nn.functional.pad(x, (1, 0), value=1) for x in model.theta_prior(batch))
    thetas, posterior_rates = shapes / prior_rates, prior_rates + exposures
    products = torch.empty_like(own_rates)
    for _ in range(EM_STEPS):
        torch.index_select(thetas, 0, documents, out=products)
        weights = seen / products.mul_(own_rates).sum(1).clamp_min(1e-30)
        claims = nn.functional.embedding_bag(
            words, rates, bounds[:-1], mode="sum", per_sample_weights=weights
        )
        thetas = claims.mul_(thetas).add_(shapes).div_(posterior_rates)
        thetas[:, 0] = 1
    return thetas[:, 1:].contiguous()


def theta_posterior(
    model: Globals, batch: Batch, sums: Tensor, token_weight: float = 1.0
) -> tuple[Tensor, Tensor]:
    """The shapes and rates [J, M] of a gamma over theta, from w's sentence sums [T, K].

    It weighs the w that a document has in a theme against what it would have at a theta of 1.
    The evidence counts `token_weight` times, as the tokens do.
    """
    totals = group_sums(sums, batch.document_of_sentence, batch.n_documents)
    lengths = batch.position_offsets[batch.document_offsets].diff()
    usual = lengths[:, None] * model.by_theme(model.factor_weights.sum(0))[1:]
    shapes, rates = model.theta_prior(batch, token_weight)
    return shapes + token_weight * model.by_theme(totals)[:, 1:], rates + token_weight * usual
