"""Predicting half of a document from its other half."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from convpgds.errors import UserError
from convpgds.fitted.checkpoint import read_checkpoint, to_predictor
from convpgds.kernels.batch import Batch, offsets_of
from convpgds.networks.assembly import mean_weights
from convpgds.networks.halves import OtherHalf, halves
from convpgds.training.preparation import plan_run
from convpgds.training.run import train
from tests.training.tiny import assert_same_runs, corpus_of, last_of, planted, tiny_settings


def plain_loss(documents, matrix):
    """From each document's sentences, whose rows hold K weights and then a word vector."""
    inputs, targets, n_filters = [], [], len(matrix)
    for sentences in (each for each in documents if len(each) > 1):
        middle = len(sentences) // 2
        first, second = torch.cat(sentences[:middle]), torch.cat(sentences[middle:])
        for own, other in ((first, second), (second, first)):
            inputs.append((own[:, :n_filters].sum(0) / own[:, :n_filters].sum()).sqrt())
            targets.append(other[:, n_filters:].mean(0))
    if not inputs:
        return matrix.new_zeros(())
    x, y = (torch.stack(rows) - torch.stack(rows).mean(0) for rows in (inputs, targets))
    x, y = (each / (each.square().sum(1).mean() + 1e-8).sqrt() for each in (x, y))
    return (x @ matrix - y).square().sum(1).mean()


@given(st.lists(st.lists(st.integers(1, 4), max_size=5), min_size=1, max_size=6).filter(any))
def test_the_loss_equals_its_plain_twin_and_has_a_finite_gradient(lengths):
    sizes, random = [n for document in lengths for n in document], np.random.default_rng(0)
    offsets = (offsets_of(torch.tensor(each)) for each in (sizes, list(map(len, lengths))))
    batch = Batch.of_text(torch.zeros(sum(sizes)).long(), *offsets, torch.arange(len(lengths)))
    rows = torch.tensor(random.gamma(1, size=(sum(sizes), 5 + 3)), requires_grad=True)
    other_half, sentences = OtherHalf(5, 3), iter(rows.split(sizes))
    other_half.weight.data = torch.tensor(random.normal(size=(5, 3)))

    loss = other_half(halves(batch), *rows.split([5, 3], 1))
    documents = [[next(sentences) for _ in document] for document in lengths]
    assert_close(loss, plain_loss(documents, other_half.weight))
    assert torch.autograd.grad(loss, rows)[0].isfinite().all()


@pytest.fixture(scope="module")
def corpus():
    return corpus_of(planted(200))


def run(corpus, out, *overrides):
    chosen = "loss=unsupervised", "loss.halves=100", "optimizer.embedding_rate=0", f"out={out}"
    train(tiny_settings(*chosen, *overrides), corpus, say=lambda _: None)


def test_a_saved_model_predicts_the_other_half_of_unread_documents(corpus, tmp_path):
    run(corpus, tmp_path, "trainer.max_steps=40", "optimizer.learning_rate=0.02")
    model = to_predictor(read_checkpoint(last_of(tmp_path))).model
    halved = halves(corpus.batch(corpus.test))
    weights = mean_weights(model.encoder(halved, model.globals))
    assert model.other_half(halved, weights, model.encoder.word_table(halved.words)) < 0.7


def test_a_run_resumes_exactly_and_only_with_the_same_weight(corpus, tmp_path):
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    run(corpus, whole, "trainer.max_steps=4")
    run(corpus, parts)
    with pytest.raises(UserError, match=r"Cannot resume with loss\.halves"):
        run(corpus, parts, f"resume={last_of(parts)}", "loss.halves=0")
    run(corpus, parts, f"resume={last_of(parts)}", "trainer.max_steps=4")
    assert_same_runs(whole, parts)


def test_a_sampler_has_no_encoder_to_train_with_it(corpus):
    with pytest.raises(UserError, match="use inference=hybrid"):
        plan_run(tiny_settings("inference=sgmcmc", "loss.halves=1"), corpus)


def test_themes_keep_the_hybrid_for_it(corpus):
    settings = tiny_settings("loss=unsupervised", "model.themes=2", "loss.halves=1")
    assert plan_run(settings, corpus)[0].inference.method == "hybrid"


def test_documents_of_one_sentence_have_no_halves(tmp_path):
    with pytest.raises(UserError, match="several sentences"):
        run(corpus_of([("Heat olive oil.", None)] * 20), tmp_path)
