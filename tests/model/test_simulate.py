"""The simulator against moments worked out by hand; the Geweke tests lean on it."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from convpgds.errors import UserError
from convpgds.model import simulate
from convpgds.model.planted import PHRASES, WORDS, planted_documents, planted_globals
from convpgds.model.settings import ModelSettings
from convpgds.model.state import Globals
from tests.worlds import REFERENCE, by_copy, mismatches, random_model, random_tensor, random_text

COPIES = 3000


@pytest.mark.parametrize("directions", [0, 1, 2])
def test_weights_have_the_means_of_their_chain(directions):
    model, lengths = random_model(directions, mass=6.0), [1, 3, 2]
    weights = simulate.draw_weights(model, [lengths] * COPIES, np.random.default_rng(0))
    for layer, draws in enumerate(by_copy(weights, COPIES, 1).unbind(1)):
        v, order = model.factor_weights[layer], -1 if layer else 1
        step = model.transitions[layer] if directions else torch.eye(3)
        means = torch.stack([v, step @ v, step @ step @ v][::order])
        assert not mismatches("mean", draws, means.repeat_interleave(torch.tensor(lengths), 0))
        first = draws[:, -layer]
        assert not mismatches("variance", (first - v) ** 2, v / model.settings.concentration)


@pytest.mark.parametrize("width", [2, 3])
def test_text_draws_each_word_in_proportion_to_its_rate(width):
    model, weights = random_model(1, width=width), random_tensor(1, 3, 3)
    rng, lengths = np.random.default_rng(0), [[3]] * COPIES
    words = simulate.draw_text(model.filters, weights.repeat(1, COPIES, 1), lengths, rng).words
    batch, rates = random_text([[3]]), torch.empty(3, 4)
    for word in range(4):
        batch.words.fill_(word)
        rates[:, word] = REFERENCE.token_rates(batch, model.filters, weights)
    chosen = words.view(COPIES, 3, 1) == torch.arange(4)
    assert not mismatches("word", chosen, rates / rates.sum(1, keepdim=True))


def test_every_source_of_globals_gives_simplices():
    settings, rng = ModelSettings(2, 5, 3, hyperprior=1.0), np.random.default_rng(0)
    started = Globals(settings, 7)
    started.start_filters(torch.arange(7), torch.arange(7) % 5, key=0)
    drawn = simulate.draw_prior(settings, 7, rng)
    for model in (Globals(settings, 7), started, drawn, planted_globals()):
        for simplex in (model.filter_matrix, *model.transitions):
            assert simplex.min() > 0
            assert_close(simplex.sum(0), torch.ones(model.settings.filters))


def test_planted_documents_are_seeded_and_use_the_planted_words():
    documents = list(planted_documents(20, seed=0))
    assert documents == list(planted_documents(20, seed=0)) != list(planted_documents(20, seed=1))
    assert {label for _, label in documents} == set(PHRASES)
    assert {word.strip(".").lower() for text, _ in documents for word in text.split()} == set(WORDS)


def test_filters_too_large_for_memory_are_refused():
    with pytest.raises(UserError, match=r"Lower model\.filters"):
        Globals(ModelSettings(filters=4000, width=3), 1_000_000)
