"""The masked Adam step that a GPU takes, against the sparse one of a CPU."""

import pytest
import torch
from torch.testing import assert_close

from convpgds.training.optimizer import RowSparseAdam

BATCHES = [[0, 1, 1], [2], [1, 4], [0, 2, 2, 4]] * 3  # rows 3 and 5 are never used


class Descent:
    def __init__(self, device, sparse=False):
        torch.manual_seed(0)
        self.table = torch.nn.Embedding(6, 3, sparse=sparse).to(device)
        self.dense = torch.nn.Parameter(torch.randn(3).to(device))
        by_rows = {"params": [self.table.weight], "lr": 0.1, "by_rows": True}
        self.optimizer = RowSparseAdam([{"params": [self.dense]}, by_rows], 0.02, fused=True)

    def backward(self, rows):
        self.optimizer.zero_grad()
        vectors = self.table(torch.tensor(rows, device=self.dense.device))
        ((vectors * self.dense).sum(1) - 1).square().sum().backward()

    def state_after(self, batches):
        for rows in batches:
            self.backward(rows)
            self.optimizer.step()
        return self.table.weight, self.dense, self.optimizer.state_dict()["state"]


def assert_same(ours, theirs):
    assert_close(ours, theirs, rtol=1e-3, atol=1e-5, check_device=False)


def test_the_masked_step_equals_the_sparse_one(device):
    ours = Descent(device).state_after(BATCHES)
    assert_same(ours, Descent("cpu", sparse=True).state_after(BATCHES))
    assert torch.equal(ours[0][[3, 5]], Descent(device).table.weight[[3, 5]])


def test_the_masked_step_goes_on_from_a_cpus_state(device):
    first, second = Descent("cpu", sparse=True), Descent(device)
    table, dense, _ = first.state_after(BATCHES[:5])
    with torch.no_grad():
        second.table.weight.copy_(table)
        second.dense.copy_(dense)
    second.optimizer.load_state_dict(first.optimizer.state_dict())
    assert_same(second.state_after(BATCHES[5:]), Descent("cpu", sparse=True).state_after(BATCHES))


@pytest.mark.gpu
def test_the_masked_step_never_waits_for_the_gpu(gpu, no_synchronisation):
    descent = Descent(gpu)
    before = descent.state_after(BATCHES)[0].clone()
    descent.backward([5])
    with no_synchronisation():
        descent.optimizer.step()
    assert (descent.table.weight != before).any(1).tolist() == [False] * 5 + [True]
