"""A corpus as a Lightning data module."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch

from convpgds.config.plan import Plan
from convpgds.errors import UserError
from convpgds.features.reading import LEAST_CELLS_A_TOKEN
from convpgds.features.sample import Sample
from convpgds.features.source import informed_batch
from convpgds.kernels.batch import Batch
from convpgds.labels.teacher import Guesses, guess_labels
from convpgds.text.batches import in_blocks
from convpgds.training.planning import learned_from
from convpgds.training.stream import Stream, WholeCorpus


@dataclass(frozen=True)
class Loader:
    """Items that are made when they are asked for. Lightning sees that it has nothing to save."""

    length: int
    make: Callable[[int], Any]

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Any]:
        return map(self.make, range(self.length))

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass


def _keyed_by_place(batches: list[Batch]) -> list[Batch]:
    """So that no draw depends on a document's row in the data."""
    sizes = [batch.n_documents for batch in batches]
    places = torch.arange(sum(sizes), device=batches[0].keys.device).split(sizes)
    return [replace(batch, keys=keys) for batch, keys in zip(batches, places, strict=True)]


class TextDataModule(pl.LightningDataModule):
    """An epoch is a pass over the training documents. The batch follows the module's step."""

    def __init__(self, plan: Plan, sample: Sample, key: int) -> None:
        super().__init__()
        self.plan, self.sample, self.corpus, self.key = plan, sample, sample.corpus, key
        self.method, self.indices = plan.inference.method, learned_from(plan.loss.name, self.corpus)
        if plan.fits_distinct_texts:
            self.indices = sample.fitted_rows
        self.n_tokens = int(self.corpus.token_counts[self.indices].sum())

    @property
    def usual_steps(self) -> int:
        """Grows as the cube root of the text: many passes over a small corpus, few over a large."""
        if self.method == "gibbs":
            return 200
        steps = {"hybrid": 800, "sgmcmc": 250}[self.method] * (self.n_tokens / 500_000) ** (1 / 3)
        return max(50 * round(steps / 50), 100)

    def stream(self, world_size: int = 1) -> Stream:
        if (n := len(self.indices)) < world_size:
            raise UserError(f"{world_size} processes need as many documents; there are {n}.")
        assert self.plan.data.batch_size
        sizes = self.plan.data.batch_size, self.key, world_size
        kinds = self.plan.has_head, self.plan.fits_distinct_texts
        return Stream(self.corpus, self.indices, *sizes, *kinds)

    @cached_property
    def guesses(self) -> Guesses:
        return guess_labels(self.sample)

    def train_dataloader(self) -> Loader:
        trainer: Any = self.trainer
        meaning = trainer.lightning_module.model.meaning
        make_batch = partial(informed_batch, self.sample.source, meaning, self.corpus)
        if self.method == "gibbs":
            if trainer.world_size > 1:
                raise UserError("inference=gibbs runs on one device.")
            blocks = in_blocks(self.corpus, self.indices, self.plan.model.filters)
            batches = [make_batch(each).to(trainer.strategy.root_device) for each in blocks]
            if self.plan.fits_distinct_texts:
                batches = _keyed_by_place(batches)
            return Loader(1, lambda _: WholeCorpus(batches, self.n_tokens, self.indices))
        stream, learner = self.stream(trainer.world_size), trainer.lightning_module
        stream.make_batch = make_batch
        if stream.labelled is not None and (weight := self.plan.loss.self_training):
            stream.guesses, stream.guess_weight = self.guesses, weight
        length = stream.random.batches_in_a_pass
        return Loader(length, lambda _: stream.at(learner.steps_done, trainer.global_rank))

    def val_dataloader(self) -> Loader:
        """One item, since calibration and coherence need a whole part. It is read in blocks."""
        return Loader(1, lambda _: self.corpus)

    def test_dataloader(self) -> Loader:
        return self.val_dataloader()

    def predict_dataloader(self) -> Loader:
        """Every document, in the data's order."""
        width = max(self.plan.model.filters, LEAST_CELLS_A_TOKEN)
        blocks = list(in_blocks(self.corpus, np.arange(len(self.corpus)), width))
        return Loader(len(blocks), lambda number: self.corpus.batch(blocks[number]))
