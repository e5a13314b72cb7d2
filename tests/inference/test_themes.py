"""Themes: the start, the mask, and recovery of planted ones by each method."""

from copy import deepcopy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment
from torch.testing import assert_close

from convpgds.inference import gibbs
from convpgds.inference.elbo import count_from_draw, elbo
from convpgds.inference.held import HeldSampler
from convpgds.inference.local import LocalSampler
from convpgds.inference.settings import InferenceSettings
from convpgds.inference.sgmcmc import GlobalStepper, sample_batch
from convpgds.inference.themes import estimate_thetas, theta_posterior, word_rates
from convpgds.kernels.batch import group_sums
from convpgds.kernels.keys import derive
from convpgds.kernels.records import FILTER
from convpgds.model import simulate
from convpgds.model.settings import ModelSettings
from convpgds.model.state import Globals
from convpgds.networks.assembly import mean_weights
from convpgds.networks.encoder import ConvRecurrentEncoder
from tests.worlds import CPU, on_both_backends, random_model, random_text, text_batch

THEMES, WORDS, COMMON = 4, 90, 10  # the first words are the background's
GIBBS = InferenceSettings("gibbs", sweeps=1)
AVERAGED = "filters", "transitions", "factor_weights"


def settings_of(directions):
    return ModelSettings(directions, 2 * THEMES + 2, 2, themes=THEMES, background=2)


@cache
def planted(directions, n_documents=150):
    """A model whose themes overlap by half, its text, and each document's theta."""
    rng, truth = np.random.default_rng(0), Globals(settings_of(directions), WORDS)
    counts, common = torch.zeros(WORDS, THEMES), torch.arange(WORDS) < COMMON
    for theme in range(THEMES):
        counts[COMMON + (20 * theme + torch.arange(30)) % (WORDS - COMMON), theme] = 100
    truth.start_themes(counts, 1200 * common, common, key=0)
    lengths = [rng.integers(6, 14, 5).tolist() for _ in range(n_documents)]
    thetas = torch.from_numpy(THEMES * rng.dirichlet([0.1] * THEMES, n_documents)).float()
    weights = simulate.draw_weights(truth, lengths, rng, thetas)
    return truth, simulate.draw_text(truth.filters, weights, lengths, rng), thetas


def started(directions, clusters, batch):
    """A model from the words of the documents in each of the `clusters` [J]."""
    model, cells = Globals(settings_of(directions), WORDS), THEMES * batch.words
    cells = cells + clusters[batch.document_of_sentence[batch.sentence_of_entry]]
    counts = torch.bincount(cells, minlength=WORDS * THEMES).view(WORDS, THEMES)
    model.start_themes(counts, torch.zeros(WORDS), torch.arange(WORDS) < COMMON, key=1)
    return model


def themes_of_tokens(model, cells):
    return model.theme_of_filter[cells % model.settings.filters]


def fit(method, model, batch, steps, seed):
    """In place, from draws keyed by `seed`. Returns the hybrid's encoder.

    As in training, Gibbs leaves the mean of its later draws.
    """
    sampler, chunks = LocalSampler(CPU, model), []
    settings = GIBBS if method == "gibbs" else InferenceSettings(method, step_size=1.0)
    stepper = GlobalStepper(model, settings)
    torch.manual_seed(seed)
    draws = []
    encoder = ConvRecurrentEncoder(model, 8, 8, 4)
    optimizer = torch.optim.Adam(encoder.parameters(), 0.01) if method == "hybrid" else None
    for step in range(steps):
        key = derive(seed, step)
        if method == "gibbs":
            gibbs.iterate(sampler, settings, [batch], chunks, key)
            draws.append([getattr(model, name).clone() for name in AVERAGED])
            continue
        if method == "hybrid":
            bound = elbo(sampler, settings, batch, encoder(batch, model), key)
            optimizer.zero_grad()
            bound.loss.backward()
            optimizer.step()
            counts = count_from_draw(sampler, settings, batch, bound.draw, key)
        else:
            counts = sample_batch(sampler, settings, batch, key)
        stepper.update(CPU, model, counts, 1.0, step, key)
    for name, values in zip(AVERAGED, zip(*draws[steps // 2 :], strict=True), strict=False):
        getattr(model, name).copy_(torch.stack(values).mean(0))
    return encoder if method == "hybrid" else None


def agreement(model, encoder, truth, batch, thetas):
    """The worst matched cosine of the themes' words, and the share of heaviest themes found."""
    found, real = (
        torch.nn.functional.normalize(word_rates(each)[:, 1:], dim=0) for each in (model, truth)
    )
    cosines = real.T @ found
    order = linear_sum_assignment(-cosines)[1]
    if encoder is None:
        sums = HeldSampler(CPU, model, 3, 5).infer(batch).mean_counts
    else:
        weights = mean_weights(encoder(batch, model)).detach()
        sums = group_sums(weights, batch.sentence_of_position, batch.n_sentences)
    shapes, _ = theta_posterior(model, batch, sums)
    right = shapes[:, order].argmax(1) == thetas.argmax(1)
    return float(cosines[range(THEMES), order].min()), float(right.float().mean())


def blind_fit(method, directions, batch, seed):
    """From random clusters: the mean log chance of hidden words, the start, model and encoder."""
    clusters = np.random.default_rng(seed).integers(THEMES, size=batch.n_documents)
    start = started(directions, torch.from_numpy(clusters), batch)
    model, hidden = deepcopy(start), torch.arange(len(batch.words)) % 3 == 0
    encoder = fit(method, model, batch, 300 if method == "gibbs" else 80, seed)
    chances = HeldSampler(CPU, model, 3, 10).infer(batch, hidden).probabilities[hidden]
    return float(chances.log().mean()), start, model, encoder


@pytest.mark.slow
@pytest.mark.parametrize("directions", [0, 1, 2])
@pytest.mark.parametrize("method", ["gibbs", "sgmcmc", "hybrid"])
def test_each_method_finds_planted_themes_from_random_clusters(method, directions):
    """A chain may stay in a mode that merges two, so take the likeliest of several."""
    truth, batch, _ = world = planted(directions)
    fits = (blind_fit(method, directions, batch, seed) for seed in range(4))
    _, start, model, encoder = max(fits, key=lambda each: each[0])
    before, after = agreement(start, None, *world), agreement(model, encoder, *world)
    best = agreement(truth, None, *world)
    print(method, directions, *(np.round(each, 2) for each in (before, after, best)))
    assert before[0] < 0.8 < 0.95 < after[0]
    assert after[1] > best[1] - 0.05
    assert model.filters[:COMMON, :, 2:].max() < 1e-12


@on_both_backends
@pytest.mark.parametrize("directions", [0, 2])
def test_a_first_sweep_keeps_each_token_in_its_cluster_or_the_background(kernels, directions):
    batch = planted(directions, 12)[1]
    batch = replace(batch, keys=batch.keys.flip(0))
    clusters = torch.arange(12) % THEMES
    own = clusters[batch.keys][batch.document_of_sentence[batch.sentence_of_entry]]
    model = started(directions, clusters[batch.keys], batch)
    start = torch.eye(THEMES)[clusters]
    counts = gibbs.iterate(LocalSampler(kernels, model), GIBBS, [batch], [], 0, start)
    chosen = themes_of_tokens(model, counts.cells)
    assert torch.equal(chosen, own.where((batch.words >= COMMON) & (chosen >= 0), -1))
    assert (chosen[batch.words >= COMMON] >= 0).float().mean() > 0.9


def test_a_document_with_no_given_start_takes_the_estimate():
    truth, batch, _ = planted(0, 12)
    given = torch.zeros(12, THEMES)
    given[0, 2] = 7
    thetas = LocalSampler(CPU, truth).start(batch, given).thetas
    assert_close(thetas[0], torch.tensor([0.0, 0, THEMES, 0]))
    assert torch.equal(thetas[1:], estimate_thetas(truth, batch)[1:])


def test_the_estimate_finds_the_heaviest_theme_and_shuts_out_none():
    truth, batch, thetas = planted(1)
    estimate = estimate_thetas(truth, batch)
    assert (estimate.argmax(1) == thetas.argmax(1)).float().mean() > 0.8
    assert estimate.min() > 1e-3


@on_both_backends
def test_expected_counts_sum_to_each_sentence_and_respect_the_mask(kernels):
    sampler = HeldSampler(kernels, random_model(2, 5, themes=2), 1, 3)
    batch = text_batch([0, 0, 0, 1, 2, 3, 0, 2], [[3, 4], [], [1]])
    counts = sampler.infer(batch).mean_counts
    assert_close(counts.sum(1), batch.lengths.float())
    assert_close(counts[0, 0], torch.tensor(3.0))


def test_with_themes_a_document_scores_the_same_alone_and_hides_its_hidden_words():
    sampler = HeldSampler(CPU, random_model(2, 37, themes=19), 2, 3)
    batch = random_text([[4, 2], [], [1, 3, 2], [50]])
    together = sampler.infer(batch, batch.columns == 1)
    document = text_batch(batch.words[6:12], [[1, 3, 2]])
    hidden = document.columns == 1
    alone = sampler.infer(replace(document, words=(document.words + hidden) % 4), hidden)
    assert torch.equal(alone.mean_counts, together.mean_counts[2:5])
    assert torch.equal(alone.assignments[:, FILTER], together.assignments[6:12, FILTER])


@pytest.mark.parametrize(
    "options", [{}, {"temperature": 1.0}, {"simplex_step": "cir"}, {"link": "bernoulli"}], ids=str
)
def test_every_step_keeps_background_words_out_of_themes(options):
    model, batch = random_model(1, 4, themes=2), random_text([[5, 6], [], [4]])
    settings = InferenceSettings("sgmcmc", **options)
    sampler, stepper = LocalSampler(CPU, model, settings.link), GlobalStepper(model, settings)
    for step in range(5):
        stepper.update(CPU, model, sample_batch(sampler, settings, batch, step), 2.0, step, step)
    assert model.filters[0, :, 1:].max() < 1e-12 < model.filters[0, :, 0].sum()
    assert_close(model.filter_matrix.sum(0), torch.ones(4))


def test_mean_filters_are_the_counts_plus_the_prior():
    model, batch = random_model(1, 4, themes=2), random_text([[5, 6], [4]])
    settings = replace(GIBBS, mean_filters=True)
    cells = gibbs.iterate(LocalSampler(CPU, model), settings, [batch], [], 0).cells
    expected = 0.7 + torch.bincount(cells, minlength=48).view(4, 3, 4)
    expected[0, :, 1:] = 0
    assert_close(model.filters, expected / expected.sum((0, 1)))


def test_statistics_of_two_halves_sum_to_the_wholes():
    """What several processes rely on."""
    model, batch = random_model(2, 5, themes=2), random_text([[5, 6], [4]], copies=2)
    half = random_text([[5, 6], [4]])
    whole, *halves = (
        sample_batch(LocalSampler(CPU, deepcopy(model)), InferenceSettings("sgmcmc"), each, 0)
        for each in (batch, half, replace(half, keys=half.keys + 2))
    )
    assert_close(type(whole).pool(halves), whole, check_dtype=False)
