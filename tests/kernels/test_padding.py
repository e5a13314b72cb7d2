"""Padding changes nothing that a step learns from a batch."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close
from torch.utils._pytree import tree_map

from convpgds.inference.elbo import Posterior, count_from_draw, elbo
from convpgds.inference.local import LocalSampler
from convpgds.inference.settings import InferenceSettings
from convpgds.kernels import load_kernels
from convpgds.kernels.batch import Batch, offsets_of
from convpgds.kernels.padding import pad, shared_sizes
from convpgds.kernels.records import Counts
from convpgds.model.settings import ModelSettings
from convpgds.model.state import Globals
from tests.worlds import random_evidence

WORDS, FILTERS = 9, 5
DOCUMENTS = st.lists(st.lists(st.integers(1, 9), max_size=4), min_size=1, max_size=4).filter(any)
AVERAGES = st.tuples(st.floats(0.5, 6), st.floats(1, 8)).map(lambda x: (x[0], x[0] * x[1]))


def batch_of(documents):
    """From the lengths of each document's sentences."""
    torch.manual_seed(0)
    lengths = torch.tensor([length for document in documents for length in document])
    sizes, words = torch.tensor(list(map(len, documents))), torch.randint(WORDS, (lengths.sum(),))
    return Batch.of_text(words, offsets_of(lengths), offsets_of(sizes), torch.arange(len(sizes)))


@settings(max_examples=60)
@given(st.lists(DOCUMENTS, min_size=1, max_size=2), AVERAGES)
def test_a_padded_batch_is_valid_text_that_starts_with_the_real_one(parts, average):
    batches = [batch_of(documents) for documents in parts]
    for batch, size in zip(batches, shared_sizes(batches, *average), strict=True):
        padded = pad(batch, size)
        assert (padded.n_sentences, padded.n_positions) == size
        assert padded.n_documents == batch.n_documents + size.sentences
        assert padded.position_offsets[-1] == len(padded.words) == size.positions
        assert padded.document_offsets[-1] == size.sentences
        assert padded.lengths.min() >= 1
        assert set(padded.document_sizes[batch.n_documents :].tolist()) <= {0, 1}
        for name in ("words", "columns", "position_offsets", "document_offsets", "keys"):
            real = getattr(batch, name)
            assert torch.equal(getattr(padded, name)[: len(real)], real)


def test_batches_of_uneven_documents_come_in_few_sizes():
    torch.manual_seed(0)
    sentences = (torch.randn(200, 25) * 0.7 + 2.3).exp().long() + 1  # as skewed as film reviews
    batches = [batch_of([[18] * n for n in row]) for row in sentences.tolist()]
    average = sentences.float().mean().item()
    sizes = [shared_sizes([batch], average, 18 * average)[0] for batch in batches]
    assert len(set(sizes)) <= 4
    assert sum(size.positions for size in sizes) < 1.2 * 18 * sentences.sum()


def learned(model, batch, posterior):
    """The bound's parts, its gradients and the counts."""
    sampler, inference = LocalSampler(load_kernels("cpu"), model), InferenceSettings(sweeps=2)
    own = Posterior(*(part[:, : batch.n_positions].clone().requires_grad_() for part in posterior))
    bound = elbo(sampler, inference, batch, own, 1)
    cells, *counts = count_from_draw(sampler, inference, batch, bound.draw, 1)
    spare = 0, 0, 0, posterior.shape[2] - batch.n_positions
    gradients = [torch.nn.functional.pad(g, spare) for g in torch.autograd.grad(bound.loss, own)]
    dense = Counts.of_cells(cells, *model.filter_matrix.shape).dense()
    return bound.log_likelihood, bound.kl, bound.theta_kl, gradients, dense, counts


@pytest.mark.parametrize("kind", ["plain", "themes", "evidence"])
@settings(max_examples=8)
@given(DOCUMENTS, st.integers(0, 2))
def test_padding_adds_nothing_to_the_bound_its_gradient_or_the_counts(kind, documents, chains):
    themes = {} if kind == "plain" else {"themes": 2, "background": 1}
    model = Globals(ModelSettings(filters=FILTERS, directions=chains, **themes), WORDS)
    model.start_filters(torch.ones(WORDS), None, 0)
    batch = batch_of(documents)
    if kind == "evidence":
        batch = replace(batch, evidence=random_evidence(len(documents), 2))
    padded = pad(batch, *shared_sizes([batch], 3, 12)).to("cpu")
    padded = tree_map(lambda leaf: leaf, padded)  # as a graph rebuilds it
    posterior = torch.randn(2, model.settings.layers, padded.n_positions, FILTERS) - 1
    assert_close(learned(model, padded, posterior), learned(model, batch, posterior))
