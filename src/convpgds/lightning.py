"""The text models for a Lightning `Trainer` of your own. docs/training.md has an example."""

import logging
import warnings
from collections.abc import Sequence

from convpgds.config.overrides import load_settings
from convpgds.config.run import RunSettings
from convpgds.training import preparation
from convpgds.training.data import TextDataModule
from convpgds.training.distributed import CountExchangingDDP
from convpgds.training.label_route import with_seeds
from convpgds.training.learner import Learner
from convpgds.training.methods import Gibbs, Hybrid, StochasticGradientMCMC
from convpgds.training.planning import plan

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
    settings = load_settings(RunSettings, overrides)
    if unused := [key for key in settings.given if key.partition(".")[0] in _OF_THE_COMMAND]:
        warnings.warn(f"Your Trainer decides these, not build: {', '.join(unused)}.", stacklevel=2)
    settings, corpus = with_seeds(settings, preparation.read_corpus(settings))
    corpus.warn()
    return preparation.build(plan(settings, corpus, logging.getLogger(__name__).info), corpus)
