"""Mini-batches as a function of the step, so that a resumed run sees what an unbroken one does."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from convpgds.inference.held import content_keys
from convpgds.kernels.batch import Batch, send
from convpgds.kernels.keys import derive
from convpgds.labels.teacher import Guesses
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, targets_of


class Examples(NamedTuple):
    """Documents, with what the head should say of them."""

    batch: Batch
    targets: Tensor  # [J, classes] probabilities
    weights: Tensor  # [J] each document's part in the classification loss

    def to(self, device: torch.device) -> Self:
        moved = (send(tensor, device) for tensor in self[1:])
        return type(self)(self.batch.to(device), *moved)


class Step(NamedTuple):
    """One process's share of a training step."""

    random: Examples  # drawn from all the training documents
    labelled: Examples | None  # drawn beside them, where only some have labels
    n_tokens: int  # in the random documents of all processes
    rho: float  # the corpus's tokens over those

    def to(self, device: torch.device) -> Self:
        labelled = self.labelled and self.labelled.to(device)
        return self._replace(random=self.random.to(device), labelled=labelled)


class WholeCorpus(NamedTuple):
    """A step of the Gibbs sampler, already on its device."""

    batches: list[Batch]
    n_tokens: int
    rows: np.ndarray  # of the corpus, batch after batch


class Shuffled:
    """Endless passes over `indices`, each in a new order. A pass drops an incomplete last batch."""

    def __init__(self, indices: np.ndarray, size: int, key: int) -> None:
        self.size = min(size, len(indices))
        self.batches_in_a_pass = len(indices) // self.size
        self._order = lru_cache(1)(
            lambda epoch: np.random.default_rng(derive(key, epoch)).permutation(indices)
        )

    def at(self, step: int) -> np.ndarray:
        epoch, place = divmod(step, self.batches_in_a_pass)
        return self._order(epoch)[place * self.size : (place + 1) * self.size]


class Stream:
    """`batch_size` documents for each of `world_size` processes, in every step."""

    def __init__(
        self,
        corpus: Corpus,
        indices: np.ndarray,
        batch_size: int,
        key: int,
        world_size: int = 1,
        supervised: bool = False,
        keyed_by_content: bool = False,
    ) -> None:
        self.keyed_by_content = keyed_by_content  # so that no draw depends on a document's row
        self.corpus, self.indices, self.world_size = corpus, indices, world_size
        self.random = Shuffled(indices, batch_size * world_size, derive(key, "random"))
        self.n_tokens = int(corpus.token_counts[indices].sum())
        self.supervised, self.labelled = supervised, None
        self.guesses: Guesses | None = None
        self.guess_weight = 0.0
        self.make_batch: Callable[[np.ndarray], Batch] = corpus.batch
        if supervised and len(labelled := labelled_part(corpus, indices)) < len(indices):
            labelled = np.resize(labelled, max(len(labelled), world_size))
            size = max(batch_size // 3, 1) * world_size
            self.labelled = Shuffled(labelled, size, derive(key, "labelled"))

    def at(self, step: int, rank: int = 0) -> Step:
        joint, own = self.random.at(step), slice(rank, None, self.world_size)
        n_tokens = int(self.corpus.token_counts[joint].sum())
        labelled = self._examples(self.labelled.at(step)[own]) if self.labelled else None
        return Step(self._examples(joint[own]), labelled, n_tokens, self.n_tokens / n_tokens)

    def _examples(self, indices: np.ndarray) -> Examples:
        n_classes = len(self.corpus.codebook.classes) * self.supervised
        targets = torch.zeros(len(indices), n_classes)
        weights = torch.from_numpy(self.corpus.labelled[indices]).float()
        if self.supervised:
            known = targets_of(self.corpus, indices)
            targets = (
                known if known.ndim == 2 else (known[:, None] == torch.arange(n_classes)).float()
            )
        if self.guesses is not None:
            guessed, probabilities = self.guesses
            rows = torch.searchsorted(guessed, torch.from_numpy(indices)).clamp_max(
                len(guessed) - 1
            )
            found = guessed[rows] == torch.from_numpy(indices)
            targets[found], weights[found] = probabilities[rows[found]], self.guess_weight
        batch = self.make_batch(indices)
        if self.keyed_by_content:
            batch = replace(batch, keys=content_keys(batch, batch.words))
        return Examples(batch, targets, weights / len(indices))
