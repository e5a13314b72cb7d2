"""The text models for a Lightning `Trainer` of your own. docs/training.md has an example."""

import logging
import warnings
from collections.abc import Sequence

from convpgds.config.overrides import load_settings
from convpgds.config.request import Request
from convpgds.training import preparation
from convpgds.training.data import TextDataModule
from convpgds.training.distributed import CountExchangingDDP
from convpgds.training.learner import Learner
from convpgds.training.methods import Gibbs, Hybrid, StochasticGradientMCMC

__all__ = [
    "CountExchangingDDP",
    "Gibbs",
    "Hybrid",
    "Learner",
    "StochasticGradientMCMC",
    "TextDataModule",
    "build",
]

_OF_THE_COMMAND = ("trainer", "out", "overwrite", "resume", "patience")


def build(overrides: Sequence[str] = ()) -> tuple[Learner, TextDataModule]:
    """Read the data and start the model, from the overrides that `convpgds train` takes."""
    request = load_settings(Request, overrides)
    if unused := [key for key in request.given if key.partition(".")[0] in _OF_THE_COMMAND]:
        warnings.warn(f"Your Trainer decides these, not build: {', '.join(unused)}.", stacklevel=2)
    plan, supervision = preparation.plan_run(request, preparation.read_corpus(request))
    supervision.sample.corpus.warn()
    logging.getLogger(__name__).info(plan.describe())
    return preparation.build(plan, supervision)
