import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from torch.nn.functional import conv_transpose1d

from convpgds.kernels.records import left_padding
from convpgds.model import simulate
from convpgds.model.likelihood import LINKS, log_likelihood, prior_shapes
from tests.worlds import on_both_backends, random_model, random_tensor, random_text

quick = settings(derandomize=True, deadline=None, max_examples=25)
documents = st.lists(st.lists(st.integers(1, 6), max_size=3), min_size=1, max_size=3).filter(any)
seeds = st.integers(0, 1000)


@on_both_backends
@pytest.mark.parametrize("link", LINKS)
@quick
@given(documents, st.integers(0, 2), st.integers(1, 5), st.integers(1, 4), st.booleans(), seeds)
def test_the_sparse_likelihood_equals_a_dense_convolution(
    kernels, link, lengths, directions, filters, width, as_text, seed
):
    model, batch = random_model(directions, filters, width, seed=seed), random_text(lengths)
    weights = random_tensor(model.settings.layers, batch.n_positions, filters, seed=seed)
    scales = random_tensor(batch.n_sentences, high=2, seed=seed)
    if not as_text:  # empty columns, shared columns, and words in the padding
        rng = np.random.default_rng(seed)
        batch = simulate.draw_counts(model.filters, weights, scales, lengths, link, rng)

    dense, kernel = 0.0, model.filters.permute(2, 0, 1).double()
    for t, sentence in enumerate(weights.sum(0).double().split(batch.lengths.tolist())):
        rates = (scales[t] * conv_transpose1d(sentence.T, kernel)).numpy()  # [V, S + F - 1]
        own, x = batch.sentence_of_entry == t, np.zeros_like(rates)
        np.add.at(
            x, (batch.words[own].numpy(), batch.columns[own].numpy() + left_padding(width)), 1
        )
        if link == "poisson":
            dense += (stats.poisson.logpmf(x, rates) + special.gammaln(x + 1)).sum()
        else:
            dense += stats.bernoulli.logpmf(x, -np.expm1(-rates)).sum()

    rates = kernels.token_rates(batch, model.filters, weights) * scales[batch.sentence_of_entry]
    total = (weights.sum((0, 2)) * scales[batch.sentence_of_position]).sum()
    assert float(log_likelihood(rates, total, link)) == pytest.approx(dense, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("link", LINKS)
def test_extreme_rates_have_a_finite_likelihood_and_gradient(link):
    rates = torch.tensor([0, 1e-35, 1e-20, 1e6], requires_grad=True)
    value = log_likelihood(rates, rates.sum(), link)
    value.backward()
    assert value.isfinite()
    assert rates.grad.isfinite().all()


@quick
@given(documents, st.integers(0, 2))
def test_prior_shapes_follow_each_chain_within_its_document(lengths, directions):
    model, batch = random_model(directions), random_text(lengths)
    sums, owners = random_tensor(model.settings.layers, batch.n_sentences, 3), []
    for j, document in enumerate(lengths):
        owners += [j] * len(document)
    expected = torch.empty_like(sums)
    for layer, t in np.ndindex(sums.shape[:2]):
        previous, means = t + 1 if layer else t - 1, model.factor_weights[layer]
        if directions and 0 <= previous < len(owners) and owners[previous] == owners[t]:
            means = model.transitions[layer] @ sums[layer, previous] / batch.lengths[previous]
        expected[layer, t] = model.settings.concentration * means
    torch.testing.assert_close(prior_shapes(batch, model.dynamics, sums), expected)
