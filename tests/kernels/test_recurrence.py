"""Long documents take another way through the GRU, with the same result at a linear cost."""

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from convpgds.kernels.reference import recurrence
from tests.worlds import random_tensor, random_text


def states_and_gradients(sizes, gru):
    batch = random_text([[1] * size for size in sizes])
    sentences = random_tensor(batch.n_sentences, gru.input_size).requires_grad_()
    states = recurrence.recur(batch, gru, sentences)
    loss = (states * random_tensor(*states.shape, seed=1)).sum()
    return states, torch.autograd.grad(loss, [sentences, *gru.parameters()])


@pytest.mark.parametrize("bidirectional", [False, True])
def test_cell_by_cell_equals_the_packed_gru(bidirectional, monkeypatch):
    sizes, gru = [3, 0, 7, 1, 7], torch.nn.GRU(4, 5, bidirectional=bidirectional)
    packed = states_and_gradients(sizes, gru)
    monkeypatch.setattr(recurrence, "MOST_PACKED_WORK", 0)
    assert_close(states_and_gradients(sizes, gru), packed)
    with torch.autocast("cpu", torch.bfloat16):
        assert_close(states_and_gradients(sizes, gru)[0].float(), packed[0], atol=0.03, rtol=0)


class Work(TorchDispatchMode):
    numbers = 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        self.numbers += result.numel() if isinstance(result, torch.Tensor) else 0
        return result


def test_work_grows_in_line_with_the_sentences(monkeypatch):
    def work(size):
        with Work() as counted:
            states_and_gradients([size] * 3, torch.nn.GRU(4, 4))
        return counted.numbers

    assert work(50) > 20 * work(5)
    monkeypatch.setattr(recurrence, "MOST_PACKED_WORK", 0)
    assert work(50) < 11 * work(5)
