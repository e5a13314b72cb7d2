"""The model run forwards, in NumPy. It shares no code with the samplers that it is used to test."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from convpgds.kernels.batch import Batch, offsets_of
from convpgds.kernels.records import SIMPLEX_FLOOR, left_padding
from convpgds.model.settings import ModelSettings
from convpgds.model.state import Globals

Lengths = Sequence[Sequence[int]]
"""The positions in each sentence of each document."""


def draw_prior(
    settings: ModelSettings, n_words: int, rng: Generator, background_words: Sequence[int] = ()
) -> Globals:
    """All global variables, from their priors. No theme may hold the `background_words`."""
    state = Globals(settings, n_words)
    layers, n_filters, eps0 = settings.layers, settings.filters, settings.hyperprior
    beta = rng.gamma(eps0, 1 / eps0, layers)
    v = rng.gamma(settings.factor_mass / n_filters, 1 / beta[:, None], (layers, n_filters))
    state.factor_rate.copy_(torch.from_numpy(beta))
    state.factor_weights.copy_(torch.from_numpy(v)).clamp_min_(SIMPLEX_FLOOR)
    state.persistence.copy_(torch.from_numpy(rng.gamma(eps0, 1 / eps0, layers)))
    state.transitions.copy_(_dirichlet_columns(state.transition_prior().numpy(), rng))
    shapes = np.full(state.filters.shape, settings.filter_prior)
    for word in background_words:
        state.background_words[word] = True
        shapes[word, :, state.theme_of_filter.numpy() >= 0] = SIMPLEX_FLOOR
    state.filter_matrix.copy_(_dirichlet_columns(shapes.reshape(-1, n_filters), rng))
    return state


def draw_thetas(
    state: Globals, n_documents: int, rng: Generator, evidence: Tensor | None = None
) -> Tensor:
    """[J, M] theta, from its prior given any `evidence` [J, M]."""
    alpha, usual = state.settings.theme_prior, state.usual_shares.double().numpy()
    counts = np.zeros((n_documents, len(usual))) if evidence is None else evidence.double().numpy()
    dirichlet = len(usual) * alpha * usual + counts
    means = dirichlet / dirichlet.sum(1, keepdims=True) / usual
    return torch.from_numpy(rng.gamma(alpha + counts, means / (alpha + counts))).float()


def _dirichlet_columns(shapes: np.ndarray, rng: Generator) -> Tensor:
    logs = np.log(rng.gamma(shapes + 1)) - rng.exponential(size=shapes.shape) / shapes
    return torch.from_numpy(logs).softmax(-2).clamp_min(SIMPLEX_FLOOR)


def draw_weights(
    state: Globals, lengths: Lengths, rng: Generator, thetas: Tensor | None = None
) -> Tensor:
    """[C, N, K] w, from its prior. A model with themes needs `thetas` [J, M]."""
    tau0, layers = state.settings.concentration, []
    carry, emphases = 1.0, np.ones((len(lengths), 1))
    if state.settings.themes:
        assert thetas is not None
        carry, themes = state.settings.carry, state.theme_of_filter.numpy()
        emphases = np.where(themes < 0, 1.0, thetas.numpy()[:, themes])
    for layer, v in enumerate(state.factor_weights.double().numpy()):
        order, blocks = -1 if layer else 1, []
        for document, emphasis in zip(lengths, emphases, strict=True):
            means, sentences = v * emphasis, []
            for length in document[::order]:
                sentences.append(rng.gamma(tau0 * means, 1 / tau0, (length, len(means))))
                if state.settings.directions:
                    carried = state.transitions[layer].numpy() @ sentences[-1].mean(0)
                    means = carry * carried + (1 - carry) * v * emphasis
            blocks += sentences[::order]
        layers.append(np.concatenate(blocks))
    return torch.from_numpy(np.stack(layers)).float()


def dense_rates(filters: Tensor, weights: Tensor, lengths: Lengths) -> list[np.ndarray]:
    """Each sentence's rates as [S + F - 1, V], padding included, for delta = 1."""
    flat_lengths = np.concatenate(list(lengths)).astype(int)
    sentences = np.split(weights.sum(0).double().numpy(), flat_lengths.cumsum()[:-1])
    (n_words, width, _), rates = filters.shape, []
    for sentence in sentences:
        rates.append(np.zeros((len(sentence) + width - 1, n_words)))
        for f in range(width):
            rates[-1][f : f + len(sentence)] += sentence @ filters[:, f].numpy().T
    return rates


def draw_counts(
    filters: Tensor, weights: Tensor, scales: Tensor, lengths: Lengths, link: str, rng: Generator
) -> Batch:
    """X as the model has it: a column may hold no word or several, and so may the padding.

    `scales` is delta [T]. Under the Poisson link an entry is listed once for each of its counts.
    """
    words, columns = [], []
    for rates, scale in zip(dense_rates(filters, weights, lengths), scales.tolist(), strict=True):
        counts = rng.poisson(scale * rates)
        column, word = counts.nonzero()
        times = counts[column, word] if link == "poisson" else 1
        words.append(word.repeat(times))
        columns.append(column.repeat(times) - left_padding(filters.shape[1]))
    return Batch(
        torch.from_numpy(np.concatenate(words)),
        torch.from_numpy(np.concatenate(columns)),
        offsets_of(torch.tensor([len(sentence) for sentence in words])),
        *_offsets(lengths),
        keys=torch.arange(len(lengths)),
        n_positions=weights.shape[1],
    )


def draw_text(filters: Tensor, weights: Tensor, lengths: Lengths, rng: Generator) -> Batch:
    """X as text has it: one word in each column, drawn in proportion to its rate."""
    width, words = filters.shape[1], []
    for rates in dense_rates(filters, weights, lengths):
        inside = rates[left_padding(width) :][: len(rates) - width + 1] + np.finfo(float).tiny
        words.append(np.argmax(np.log(inside) + rng.gumbel(size=inside.shape), axis=1))
    keys = torch.arange(len(lengths))
    return Batch.of_text(torch.from_numpy(np.concatenate(words)), *_offsets(lengths), keys)


def _offsets(lengths: Lengths) -> tuple[Tensor, Tensor]:
    positions = torch.tensor([length for document in lengths for length in document])
    return offsets_of(positions), offsets_of(torch.tensor([len(each) for each in lengths]))
