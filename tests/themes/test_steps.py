"""What keeps themes when batches are small."""

import pytest

from convpgds.config.overrides import load_settings
from convpgds.config.request import Request
from convpgds.training.preparation import plan_run
from tests.training.tiny import corpus_of, planted


@pytest.mark.parametrize(
    ("overrides", "size"),
    [
        (["inference=hybrid"], 0.02),
        (["inference=sgmcmc"], 0.05),
        (["trainer=ddp", "loss=unsupervised"], 0.05),
        (["inference=sgmcmc", "inference.step_size=0.5"], 0.5),
        (["inference=sgmcmc", "start=random"], 0.5),
    ],
)
def test_steps_are_small_with_themes_unless_chosen(overrides, size):
    settings = load_settings(Request, ["model.themes=2", "tie_themes=false", *overrides])
    assert plan_run(settings, corpus_of(planted()))[0].inference.step_size == size
