import pytest
import torch
from hypothesis import given, settings
from torch.testing import assert_close

from convpgds.errors import UserError
from convpgds.kernels.batch import group_sums
from convpgds.networks.assembly import build_part
from convpgds.networks.heads import AttentionHead, Head, MeanHead, even_attention, group_softmax
from tests.networks.test_encoder import DOCUMENTS, batch_of


@pytest.mark.parametrize("kind", [MeanHead, AttentionHead])
@settings(max_examples=20)
@given(DOCUMENTS)
def test_a_document_gets_the_same_logits_alone_and_in_a_batch(kind, documents):
    torch.manual_seed(0)
    head, batch = kind(3, 2).eval(), batch_of(documents)
    weights = torch.rand(batch.n_positions, 3)
    own = weights.split([sum(map(len, document)) for document in documents])
    alone = [head(batch_of([each]), w) for each, w in zip(documents, own, strict=True)]
    assert_close(head(batch, weights), torch.cat(alone))

    shares = head.attend(batch, head.read(weights)).of_positions(batch)
    owners = batch.document_of_sentence[batch.sentence_of_position]
    totals = group_sums(shares, owners, len(documents))
    assert_close(totals, torch.tensor([float(bool(document)) for document in documents]))


def test_attention_with_a_flat_query_is_the_mean():
    head, batch = AttentionHead(3, 2), batch_of([[[1, 2, 3], [4]], [[5, 6]]])
    for parameter in head.parameters():
        torch.nn.init.zeros_(parameter)
    assert_close(head.attend(batch, torch.ones(6, 3)), even_attention(batch))


def test_group_softmax_survives_large_scores():
    scores = torch.tensor([1000.0, 1001.0, -1000.0, -1002.0])
    found = group_softmax(scores, torch.tensor([0, 0, 2, 2]), 3)
    assert_close(found, scores.view(2, 2).softmax(1).flatten())


class OwnHead(MeanHead):
    def __init__(self, n_filters, n_classes, colour):
        super().__init__(n_filters, n_classes)
        self.colour = colour


def test_a_target_builds_only_a_known_subclass():
    head = build_part(Head, {"_target_": f"{__name__}.OwnHead", "colour": "red"}, 3, 2)
    assert (type(head), head.colour) == (OwnHead, "red")
    for target in ("builtins.print", "torch.nn.modules.linear.Linear"):
        with pytest.raises(UserError, match="not a known Head"):
            build_part(Head, {"_target_": target}, 3, 2)


def test_a_head_that_replaces_its_last_layer_keeps_its_own_start():
    head = MeanHead(3, 2)
    head.output = torch.nn.Linear(3, 2, bias=False)
    before = head.output.weight.clone()
    head.start(torch.ones(2))
    assert torch.equal(head.output.weight, before)
