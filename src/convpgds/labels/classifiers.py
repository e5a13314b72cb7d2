"""What turns a reading into classes. Each is linear in a sum over positions."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from convpgds.features.reading import Reading
from convpgds.kernels.batch import group_sums
from convpgds.labels.linear import Linear
from convpgds.networks.encoder import filter_responses
from convpgds.networks.heads import Attention, Head


class Classifier(Protocol):
    @property
    def linear(self) -> Linear:
        """The last layer, over K features, with the calibration in it."""

    def logits(self, reading: Reading) -> Tensor:
        """[J, classes], calibrated."""

    def by_position(self, reading: Reading) -> tuple[Tensor, Attention]:
        """[N, K] each position's part of its document's features; and any attention, or NaN."""


@dataclass(frozen=True)
class HeadClassifier:
    """The head has only ever read the encoder's w, so it never reads a sample."""

    head: Head
    temperature: float  # divides the logits

    @property
    def linear(self) -> Linear:
        output = self.head.output
        return Linear(output.weight.detach(), output.bias.detach()).cooled(self.temperature)

    @torch.no_grad()
    def logits(self, reading: Reading) -> Tensor:
        return self.head(reading.batch, reading.encoded) / self.temperature

    @torch.no_grad()
    def by_position(self, reading: Reading) -> tuple[Tensor, Attention]:
        inputs = self.head.read(reading.encoded)
        if not reading.batch.n_sentences:
            return inputs, _no_attention(reading)
        attention = self.head.attend(reading.batch, inputs)
        return attention.of_positions(reading.batch)[:, None] * inputs, attention


@dataclass(frozen=True)
class Probe:
    """A logistic regression on the square roots of the topics' proportions."""

    linear: Linear
    reads_words: bool = False  # `Reading.word_proportions`, and not those of w

    @staticmethod
    def features(reading: Reading, reads_words: bool = False) -> Tensor:
        """[J, K]"""
        return (reading.word_proportions if reads_words else reading.proportions).sqrt()

    def logits(self, reading: Reading) -> Tensor:
        features = self.features(reading, self.reads_words)
        return self.linear.scores(features.cpu().numpy()).to(features.device)

    def by_position(self, reading: Reading) -> tuple[Tensor, Attention]:
        """Each topic's feature is divided among the positions in proportion to their weights."""
        reader, batch, owner = reading.reader, reading.batch, reading.batch.sentence_of_position
        if self.reads_words:
            weights = reader.word_shares[batch.words]
        elif reader.uses_encoder or not batch.n_sentences:
            weights = reading.encoded
        else:  # sampled by sentence: a position gets what its words would draw
            responses = filter_responses(batch, reader.model.globals, batch.words)
            fractions = _fractions(responses, owner, batch.n_sentences)
            weights = reading.sentence_weights[owner] * fractions
        documents = batch.document_of_sentence[owner]
        features = self.features(reading, self.reads_words)[documents]
        return features * _fractions(weights, documents, batch.n_documents), _no_attention(reading)


def _fractions(values: Tensor, groups: Tensor, n_groups: int) -> Tensor:
    """`values` [N, K] scaled to sum to 1 in each group; evenly, where they are all 0."""
    values = values + 1e-30
    return values / group_sums(values, groups, n_groups)[groups]


def _no_attention(reading: Reading) -> Attention:
    sizes = reading.batch.n_positions, reading.batch.n_sentences
    return Attention(*(torch.full((n,), torch.nan) for n in sizes))
