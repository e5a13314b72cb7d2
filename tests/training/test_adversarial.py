import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from convpgds.errors import UserError
from convpgds.fitted.checkpoint import read_checkpoint
from convpgds.training.adversarial import hardest_vectors, recording, replacing
from convpgds.training.run import train
from tests.networks.test_encoder import DOCUMENTS, N_WORDS, batch_of
from tests.training.tiny import corpus_of, last_of, learner_for, planted, tiny_settings


@settings(max_examples=25)
@given(DOCUMENTS, st.sampled_from([1.0, 1e-25]))
def test_each_document_moves_by_the_radius_along_its_gradient(documents, scale):
    torch.manual_seed(0)
    batch, table = batch_of(documents), nn.Embedding(N_WORDS, 4)
    slopes = torch.randn(len(batch.words), 4)
    with recording(table) as looked_up:
        vectors = table(batch.words)
    moved = hardest_vectors(batch, looked_up, scale * (slopes * vectors).sum(), 0.5)

    sizes = [sum(map(len, document)) for document in documents]
    directions = torch.cat([own / own.norm() for own in slopes.split(sizes)])
    length = vectors.norm() / len(vectors) ** 0.5
    assert_close(moved - vectors, 0.5 * length * directions)


def test_a_document_without_a_label_stays_put():
    batch, table = batch_of([[[1, 2]], [[3]]]), nn.Embedding(N_WORDS, 4)
    vectors = table(batch.words)
    moved = hardest_vectors(batch, [vectors], vectors[:2].sum(), 1.0)
    assert (moved != vectors).any(1).tolist() == [True, True, False]


def test_a_replacement_ends_with_its_block():
    table, words, ones = nn.Embedding(3, 2), torch.arange(3), torch.ones(3, 2)
    with replacing(table, ones):
        assert table(words) is ones
    assert torch.equal(table(words), table.weight)


@pytest.mark.parametrize(
    "looked_up", [[], [torch.ones(2, 4)], [torch.ones(2, 3, 4, requires_grad=True)]]
)
def test_an_encoder_with_no_frozen_or_other_lookups_is_refused(looked_up):
    with pytest.raises(UserError, match=r"loss\.adversarial=0"):
        hardest_vectors(batch_of([[[1, 2]]]), looked_up, torch.zeros(()), 1.0)


def test_both_passes_drop_the_same_words_and_the_labelled_batch_others():
    corpus = corpus_of(planted())
    learner, batch = learner_for(corpus, "encoder.word_dropout=0.5"), corpus.batch(corpus.train[:8])
    assert_close(learner._encode(batch), learner._encode(batch), rtol=0, atol=0)
    assert not torch.equal(*(learner._encode(batch, *name)[1][0] for name in ([], ["labelled"])))


def test_it_changes_the_first_steps_gradient(tmp_path):
    moments = []
    for radius in (0, 1):
        settings = f"out={tmp_path}/{radius}", f"loss.adversarial={radius}", "trainer.max_steps=1"
        train(tiny_settings(*settings), corpus_of(planted()), say=lambda _: None)
        state = read_checkpoint(last_of(tmp_path / str(radius)))["progress"]["optimizer"]
        moments.append(torch.cat([each["exp_avg"].flatten() for each in state.values()]))
    assert moments[1].isfinite().all()
    assert not torch.allclose(*moments)
