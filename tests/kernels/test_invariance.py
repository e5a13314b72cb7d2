"""In the Numba backend, a document's draws depend on neither its neighbours nor the threads."""

from dataclasses import replace

import numba
import pytest
import torch
from torch.testing import assert_close

from convpgds.inference.local import LocalSampler
from convpgds.kernels.records import Counts
from tests.worlds import CPU, random_model, random_tensor, random_text, text_batch

LENGTHS = [[4, 9], [], [1, 7, 2], [3], [6, 6, 6, 6], []]


def run_every_kernel(model, batch):
    """Outputs by entry, position or sentence, on axis 0; then the batch's summed tables."""
    sampler = LocalSampler(CPU, model, "bernoulli")
    log_means = model.filters[batch.words, :2].log().transpose(0, 1).contiguous().requires_grad_()
    draw = CPU.draw_posterior(batch, model.filters, log_means, -log_means, 1)
    (gradient,) = torch.autograd.grad(draw.rates.log().sum() - draw.log_sums.sum(), log_means)
    allocated = CPU.allocate(batch, model.filters, draw.weights, 2)
    state = sampler.start(batch)
    state.latents.assignments.copy_(allocated)
    sampler.sweep(state, 2, 3)
    counts, back = sampler.collect(state, 4)
    state = sampler.draw_sums(batch, state.latents.assignments, back, state.scales, 5)
    weights, rates = sampler.draw_weights(state, 6), sampler.rates(batch, state.scales)
    held = model.filters, model.filters.sum(0), model.dynamics
    inferred = CPU.infer(batch, *held, state.latents, rates, batch.columns == 1, 1, 2, 7)
    layered = draw.weights, *draw[2:], gradient, back, weights, rates, state.latents.sums
    outputs = draw.rates, allocated, *inferred, *(each.transpose(0, 1) for each in layered)
    return outputs, (counts.transitions, counts.first)


@pytest.mark.parametrize("filters", [3, 37])
def test_a_document_gives_the_same_draws_alone_and_in_a_batch(filters):
    model, batch = random_model(2, filters), random_text(LENGTHS)
    texts = batch.words.split(list(map(sum, LENGTHS)))
    alone = [
        run_every_kernel(model, replace(text_batch(words, [lengths]), keys=key[None]))
        for words, lengths, key in zip(texts, LENGTHS, batch.keys, strict=True)
    ]
    outputs, tables = (zip(*parts, strict=True) for parts in zip(*alone, strict=True))
    joined = tuple(map(torch.cat, outputs)), tuple(map(sum, tables))
    assert_close(run_every_kernel(model, batch), joined, rtol=0, atol=0)


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="Numba has only one thread")
def test_one_thread_and_two_give_the_same_draws():
    def run(threads):
        torch.set_num_threads(threads)
        simplex, prior = torch.full((700, 37), 1 / 700), torch.full((1, 37), 0.05)
        counts = Counts.of_matrix(random_tensor(700, 37).round())
        totals = (counts.dense() + prior).sum(0)
        CPU.tlasgr_step(simplex, counts, prior, 1.0, 0.5 / totals, totals, 1.0, 0)
        CPU.cir_step(simplex, counts, prior, 1.0, totals, 0.5, 1)
        assert numba.get_num_threads() == threads
        return simplex, run_every_kernel(random_model(2, 37), random_text(LENGTHS, copies=5))

    usual = torch.get_num_threads()
    try:
        assert_close(run(1), run(2), rtol=0, atol=0)
    finally:
        torch.set_num_threads(usual)
