"""What a model makes of documents. Results repeat exactly on a CPU, and to rounding on a GPU."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from convpgds.config.run import EvaluationSettings
from convpgds.features.source import WORDS_ALONE, Source, informed_batch
from convpgds.inference.held import HeldSampler
from convpgds.inference.themes import word_shares
from convpgds.kernels.batch import Batch, group_sums, offsets_of
from convpgds.kernels.interface import Kernels
from convpgds.networks.assembly import Model, mean_weights
from convpgds.text import Corpus
from convpgds.text.batches import in_blocks

LEAST_CELLS_A_TOKEN = 64  # the encoder's layers are wide, however few the filters


@dataclass(frozen=True)
class Reader:
    """A model that is held still. Build a new one when it moves."""

    model: Model
    kernels: Kernels
    evaluation: EvaluationSettings
    background_rate: float
    source: Source = WORDS_ALONE  # which attaches no evidence, even for a model with meaning

    @property
    def device(self) -> torch.device:
        return self.model.globals.filters.device

    @property
    def uses_encoder(self) -> bool:
        return self.model.encoder is not None and not self.evaluation.sample

    @cached_property
    def sampler(self) -> HeldSampler:
        sweeps = self.evaluation.burn_in, self.evaluation.sweeps
        return HeldSampler(self.kernels, self.model.globals, *sweeps, self.background_rate)

    @cached_property
    def word_shares(self) -> Tensor:
        return word_shares(self.model.globals)

    def batch(self, corpus: Corpus, rows: np.ndarray) -> Batch:
        """On the model's device, with any evidence of the documents' vectors."""
        meaning = None if self.source is WORDS_ALONE else self.model.meaning
        return informed_batch(self.source, meaning, corpus, rows).to(self.device)

    def tells_of(
        self, corpus: Corpus, rows: ArrayLike, ignored: np.ndarray | None = None
    ) -> np.ndarray:
        """bool [n] whether a document is `Corpus.readable`, or else has a vector."""
        rows = np.asarray(rows, np.int64)
        told = corpus.readable(rows, ignored)
        if self.model.meaning is not None:
            told[~told] = self.source.of_documents(corpus, rows[~told]).any(1)
        return told

    def read_all(self, corpus: Corpus, rows: np.ndarray) -> Iterator["Reading"]:
        """`rows` in order, in batches whose `keys` are the rows. No rows give one empty batch."""
        width = max(self.model.globals.settings.filters, LEAST_CELLS_A_TOKEN)
        for block in in_blocks(corpus, rows, width) if len(rows) else [rows]:
            yield Reading(self, self.batch(corpus, block), corpus)

    def gather(
        self, corpus: Corpus, rows: np.ndarray, feature: Callable[["Reading"], Tensor]
    ) -> Tensor:
        """[n, ..] on the CPU, from a `feature` with a row for each document of a batch."""
        return torch.cat([feature(reading).cpu() for reading in self.read_all(corpus, rows)])


@dataclass(frozen=True)
class Reading:
    """Of one batch, on the model's device. Each part is worked out only when it is asked for.

    For a document that is not `readable` it is only the prior, which no result may show. Its
    evidence alone may still give it themes.
    """

    reader: Reader
    batch: Batch
    corpus: Corpus | None = None  # whose rows the batch's keys are; only vectors need it

    @cached_property
    def readable(self) -> Tensor:
        """bool [J] as `Corpus.readable`."""
        bounds = self.batch.entry_offsets[self.batch.document_offsets]
        return offsets_of(self.batch.words > 0)[bounds].diff() > 0

    @cached_property
    def vectors(self) -> Tensor:
        """[J, d] on the CPU, each document's unit vector, or zeros."""
        assert self.corpus is not None
        rows = self.batch.keys.cpu().numpy()
        return torch.from_numpy(self.reader.source.of_documents(self.corpus, rows))

    @cached_property
    def vector_parts(self) -> Tensor:
        """float64 [T, d] on the CPU, each sentence's part of its document's vector."""
        assert self.corpus is not None
        rows = self.batch.keys.cpu().numpy()
        return torch.from_numpy(self.reader.source.of_sentences(self.corpus, rows))

    @cached_property
    def encoded(self) -> Tensor:
        """[N, K] the encoder's mean of w."""
        model = self.reader.model
        if not self.batch.n_sentences:
            return torch.zeros(0, model.globals.settings.filters, device=self.reader.device)
        assert model.encoder is not None
        with torch.no_grad():
            return mean_weights(model.encoder(self.batch, model.globals))

    @property
    def sentence_weights(self) -> Tensor:
        """[T, K] the mean of w, summed over each sentence."""
        return self._by_sentence[0]

    @property
    def sentence_tokens(self) -> Tensor:
        """[T, K] the tokens that each filter is expected to explain."""
        return self._by_sentence[1]

    @property
    def proportions(self) -> Tensor:
        """[J, K] pooled w. Each row sums to 1, and is flat for an empty document."""
        return _proportions(self.by_document(self.sentence_weights))

    @property
    def word_proportions(self) -> Tensor:
        """[J, K] the mean of `word_shares` over each document, with no sampling."""
        batch, shares = self.batch, self.reader.word_shares
        starts = batch.entry_offsets[batch.document_offsets[:-1]]
        return _proportions(nn.functional.embedding_bag(batch.words, shares, starts, mode="sum"))

    def by_document(self, values: Tensor) -> Tensor:
        """[J, ..] sums of `values` [T, ..]."""
        return group_sums(values, self.batch.document_of_sentence, self.batch.n_documents)

    def blanked(self, values: Tensor) -> Tensor:
        """`values` [J, ..], with NaN for each document that has no known word."""
        return values.where(self.readable[:, None], torch.nan)

    @cached_property
    def _by_sentence(self) -> tuple[Tensor, Tensor]:
        batch = self.batch
        if self.reader.uses_encoder or not batch.n_sentences:
            sums = group_sums(self.encoded, batch.sentence_of_position, batch.n_sentences)
            return sums, sums
        inferred = self.reader.sampler.infer(batch)
        return inferred.mean_sums, inferred.mean_counts


def _proportions(totals: Tensor) -> Tensor:
    totals = totals + 1e-12
    return totals / totals.sum(1, keepdim=True)
