"""Inference on new documents, against importance sampling from the prior."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from convpgds.inference import held
from convpgds.inference.held import HeldSampler
from convpgds.kernels import load_kernels
from convpgds.kernels.records import left_padding
from tests.worlds import (
    CPU,
    by_copy,
    mismatches,
    on_both_backends,
    on_every_backend,
    random_model,
    random_text,
    text_batch,
)

SENTENCES = [1, 3, 2]
HIDDEN = torch.tensor([False, False, True, False, False, True])


def model_of(directions):
    return random_model(directions, filters=2, mass=2.5)


def draw_from_prior(model, n_draws):
    """w summed over layers, as one [n_draws, S, K] a sentence."""
    rng, tau0 = np.random.default_rng(0), model.settings.concentration
    totals = [0.0] * len(SENTENCES)
    for layer, means in enumerate(model.factor_weights.double().numpy()):
        for t, length in list(enumerate(SENTENCES))[:: -1 if layer else 1]:
            w = rng.gamma(tau0 * means, 1 / tau0, (n_draws, length, model.settings.filters))
            totals[t] += w
            if model.settings.directions:
                means = w.mean(1, keepdims=True) @ model.transitions[layer].numpy().T
    return totals


@cache
def importance_estimates(directions):
    """{name: (estimate, its variance)}."""
    model, words = model_of(directions), random_text([SENTENCES]).words.numpy()
    filters, sentences = model.filters.double().numpy(), draw_from_prior(model, 200_000)
    rates = []  # [E][n_draws, V]
    for w in sentences:
        for column in range(w.shape[1]):
            columns = {s: column + left_padding(3) - s for s in range(w.shape[1])}
            rates.append(sum(w[:, s] @ filters[:, f].T for s, f in columns.items() if 0 <= f < 3))
    of_word = np.stack([rate[:, word] for rate, word in zip(rates, words, strict=True)], 1)
    as_seen = np.where(HIDDEN, np.stack(rates, 1).sum(2), of_word)
    sums = np.concatenate([w.sum(1) for w in sentences], 1)
    weights = as_seen.prod(1) * np.exp(-sums.sum(1))
    weights /= weights.sum()

    def estimate(values):
        mean = weights @ values
        return torch.from_numpy(mean), torch.from_numpy(weights**2 @ (values - mean) ** 2)

    probabilities = HIDDEN.numpy() * of_word / as_seen.clip(1e-300)
    return {"mean_sums": estimate(sums), "probabilities": estimate(probabilities)}


@on_every_backend
@pytest.mark.parametrize("directions", [0, 1, 2])
def test_means_and_probabilities_match_importance_sampling(
    backend, device, directions, monkeypatch
):
    monkeypatch.setattr(held, "content_keys", lambda batch, _: batch.keys)  # independent copies
    copies = 1000
    sampler = HeldSampler(load_kernels(backend, device), model_of(directions).to(device), 10, 8)
    batch = random_text([SENTENCES], copies=copies)
    result = sampler.infer(batch.to(device), HIDDEN.repeat(copies).to(device))
    for name, (expected, variance) in importance_estimates(directions).items():
        assert (variance.sqrt() <= 0.01 * expected).all()
        replicates = by_copy(getattr(result, name), copies).flatten(1)
        assert not mismatches(name, replicates, expected, variance)


@on_both_backends
def test_changing_a_hidden_word_changes_only_its_own_score(kernels):
    sampler, batch = HeldSampler(kernels, random_model(2, 19), 2, 3), random_text([SENTENCES])
    results = []
    for word in range(4):
        words = batch.words.clone()
        words[2] = word
        results.append(sampler.infer(replace(batch, words=words), HIDDEN))
    scores = [float(result.probabilities[2]) for result in results]
    assert len(set(scores)) == 4
    assert sum(scores) == pytest.approx(1, abs=1e-5)
    for result in results:
        result.probabilities[2] = 0
        assert_close(result, results[0], rtol=0, atol=0)


def test_a_document_scores_the_same_alone_and_in_any_batch():
    sampler, lengths = HeldSampler(CPU, random_model(2, 19), 2, 3), [[4, 2], [], SENTENCES, [5]]
    batch = random_text(lengths)
    together = sampler.infer(batch, batch.columns == 1)
    document = text_batch(batch.words[6:12], [SENTENCES])
    alone = sampler.infer(document, document.columns == 1)
    assert torch.equal(alone.mean_sums, together.mean_sums[2:5])
    assert torch.equal(alone.probabilities, together.probabilities[6:12])
