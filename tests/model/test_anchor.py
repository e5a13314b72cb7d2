import pytest
import torch

from convpgds.inference.conditionals import draw_filters
from convpgds.kernels import load_kernels
from convpgds.model.settings import ModelSettings
from convpgds.model.state import Globals

COUNTS, HOMES = torch.tensor([600, 0, 900]), torch.tensor([1, 0, 0])


def started(anchor):
    model = Globals(ModelSettings(filters=2, width=3, filter_prior=0.1, anchor=anchor), 3)
    model.start_filters(COUNTS, HOMES, key=0)
    return model


def test_an_anchor_gives_a_share_of_each_count_to_the_words_home():
    expected = torch.full((3, 3, 2), 0.1)
    expected[0, :, 1] += 100
    expected[2, :, 0] += 150
    torch.testing.assert_close(started(0.5).filter_prior(), expected.flatten(0, 1))
    torch.testing.assert_close(started(0.0).filter_prior(), torch.full((1, 2), 0.1))


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_without_data_anchored_filters_hold_their_own_words(backend):
    model = started(1.0)
    draw_filters(load_kernels(backend), model, torch.zeros(0, dtype=torch.int64), key=1)
    by_word = model.filters.sum(1)
    assert by_word[0, 1] > 0.99
    assert by_word[2, 0] > 0.99
