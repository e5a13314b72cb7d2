"""A corpus as a Lightning data module."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pytorch_lightning as pl

from convpgds.config.run import RunSettings
from convpgds.errors import UserError
from convpgds.fitted.predictor import LEAST_CELLS_A_TOKEN
from convpgds.labels.teacher import Guesses, guess_labels
from convpgds.text import Corpus
from convpgds.text.batches import in_blocks, labelled_part
from convpgds.training.forecast import TOKENS_IN_A_BATCH, usual_steps
from convpgds.training.stream import Stream, WholeCorpus

MAX_GIBBS_TOKENS = 50_000_000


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


class TextDataModule(pl.LightningDataModule):
    """An epoch is a pass over the training documents. The batch follows the module's step."""

    def __init__(self, settings: RunSettings, corpus: Corpus, key: int) -> None:
        super().__init__()
        self.settings, self.corpus, self.key, self.indices = settings, corpus, key, corpus.train
        if settings.loss.name == "supervised":
            self.indices = labelled_part(corpus, corpus.train)
        self.method, lengths = settings.inference.method, corpus.token_counts[self.indices]
        self.has_head = self.method == "hybrid" and settings.loss.name != "unsupervised"
        self.n_tokens = int(lengths.sum())
        if self.method == "gibbs" and self.n_tokens > MAX_GIBBS_TOKENS:
            raise UserError(
                f"inference=gibbs holds every token in memory, up to {MAX_GIBBS_TOKENS:,}, and "
                f"there are {self.n_tokens:,}. Use inference=sgmcmc, or lower data.documents."
            )
        self.usual_steps = usual_steps(self.method, self.n_tokens)
        usual = round(
            TOKENS_IN_A_BATCH.get(self.method, TOKENS_IN_A_BATCH["hybrid"]) / lengths.mean()
        )
        self.batch_size = settings.data.batch_size or max(min(usual, len(lengths) // 8), 4)

    def stream(self, world_size: int = 1) -> Stream:
        if (n := len(self.indices)) < world_size:
            raise UserError(f"{world_size} processes need as many documents; there are {n}.")
        sizes = self.batch_size, self.key, world_size
        return Stream(self.corpus, self.indices, *sizes, supervised=self.has_head)

    @cached_property
    def guesses(self) -> Guesses:
        return guess_labels(self.corpus)

    def train_dataloader(self) -> Loader:
        trainer: Any = self.trainer
        if self.method == "gibbs":
            if trainer.world_size > 1:
                raise UserError("inference=gibbs runs on one device.")
            blocks = in_blocks(self.corpus, self.indices, self.settings.model.filters)
            batches = [self.corpus.batch(each).to(trainer.strategy.root_device) for each in blocks]
            return Loader(1, lambda _: WholeCorpus(batches, self.n_tokens))
        stream, learner = self.stream(trainer.world_size), trainer.lightning_module
        if stream.labelled is not None and (weight := self.settings.loss.self_training):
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
        width = max(self.settings.model.filters, LEAST_CELLS_A_TOKEN)
        blocks = list(in_blocks(self.corpus, np.arange(len(self.corpus)), width))
        return Loader(len(blocks), lambda number: self.corpus.batch(blocks[number]))
