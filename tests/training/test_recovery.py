import pytest
import torch
from scoring.recovery import recover, score

from convpgds.model.planted import planted_globals
from convpgds.model.settings import ModelSettings
from convpgds.model.state import Globals


def test_the_score_forgives_order_and_shift():
    truth, order = planted_globals(), torch.tensor([3, 0, 7, 1, 2, 6, 5, 4])
    transitions = truth.transitions[:, order][:, :, order]
    assert score(truth.filters[:, :, order], transitions)[:2] == pytest.approx((1, 1), abs=1e-4)
    shifted = truth.filters.roll(1, 1)
    shifted[:, 0] = 0
    assert score(shifted, truth.transitions).cosine > 0.7


@pytest.mark.filterwarnings("ignore:invalid value")
def test_the_score_fails_a_transposed_or_untrained_matrix():
    truth = planted_globals()
    untrained = Globals(ModelSettings(directions=1, filters=8), 2).transitions
    assert score(truth.filters, truth.transitions.mT).correlation < 0
    assert abs(score(truth.filters, untrained).correlation) < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("method", ["gibbs", "sgmcmc", "hybrid"])
@pytest.mark.parametrize("model", ["conv_pgds", "bi_conv_pgds"])
def test_training_finds_the_planted_phrases_and_their_order(model, method):
    found = recover(model, method)[0]
    assert found.cosine >= 0.9
    assert found.correlation >= 0.8
    assert found.transposed < 0.3
