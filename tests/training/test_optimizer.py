import pytest
import torch
from torch.testing import assert_close

from convpgds.config.run import OptimizerSettings
from convpgds.networks.assembly import Model
from convpgds.training.optimizer import RowSparseAdam, parameter_groups
from convpgds.training.preparation import plan_run
from tests.training.tiny import corpus_of, planted, tiny_settings


def descend(optimizers, table, dense, batches):
    for rows in batches:
        loss = (table(torch.tensor(rows)) @ dense - 1).square().sum()
        for optimizer in optimizers:
            optimizer.zero_grad()
        loss.backward()
        for optimizer in optimizers:
            optimizer.step()


def parameters(sparse=True):
    torch.manual_seed(0)
    return torch.nn.Embedding(6, 3, sparse=sparse), torch.nn.Parameter(torch.randn(3))


@pytest.mark.parametrize("sparse", [True, False])
def test_it_equals_sparse_adam_beside_adam(sparse):
    batches = [[0, 1, 1], [2], [1, 4], [0, 2, 2, 4]] * 3
    ours, theirs = parameters(sparse), parameters()
    groups = [{"params": [ours[1]]}, {"params": ours[0].parameters(), "lr": 0.1, "by_rows": True}]
    descend([RowSparseAdam(groups, 0.02, fused=True)], *ours, batches)
    pair = torch.optim.SparseAdam([theirs[0].weight], 0.1), torch.optim.Adam([theirs[1]], 0.02)
    descend(pair, *theirs, batches)
    assert_close((ours[0].weight, ours[1]), (theirs[0].weight, theirs[1]))
    assert torch.equal(ours[0].weight[3], parameters()[0].weight[3])


def test_its_state_serves_sparse_and_dense_gradients_alike():
    every_row = [list(range(6))] * 3
    ours, theirs = parameters(), parameters(sparse=False)
    optimizer = RowSparseAdam(
        [{"params": [ours[0].weight], "by_rows": True}, {"params": [ours[1]]}], 0.1, fused=True
    )
    for sparse in (True, False, True):
        ours[0].sparse = sparse
        descend([optimizer], *ours, every_row)
    descend([torch.optim.Adam([theirs[0].weight, theirs[1]], 0.1)], *theirs, every_row * 3)
    assert_close(ours[0].weight, theirs[0].weight)


@pytest.mark.parametrize("output_rate", [None, 0.2, 0.3])
def test_each_part_has_its_rate_in_the_order_that_checkpoints_store(output_rate):
    model = Model.from_plan(plan_run(tiny_settings(), corpus_of(planted()))[0], 20, 2)
    names = {parameter: name for name, parameter in model.named_parameters()}
    groups = parameter_groups(model, OptimizerSettings(0.1, 0.2, output_rate))
    rates = {names[parameter]: group["lr"] for group in groups for parameter in group["params"]}

    table, *others = names.values()
    assert list(rates) == [*others, table]
    assert [names[p] for g in groups if g.get("by_rows") for p in g["params"]] == [table]
    assert rates.pop("encoder.embedding.weight") == 0.2
    assert rates.pop("head.output.weight") == rates.pop("head.output.bias") == (output_rate or 0.1)
    assert set(rates.values()) == {0.1}
