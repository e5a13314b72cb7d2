"""What turns a reading into classes. Each is linear in sums over positions or sentences."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from convpgds.features.reading import Reader, Reading
from convpgds.kernels.batch import group_sums
from convpgds.labels.linear import Linear
from convpgds.networks.encoder import filter_responses
from convpgds.networks.heads import Attention, Head


class Split(NamedTuple):
    """One score for each document, as the sum of its bias and its cells. They are float64."""

    bias: Tensor  # [J]
    cells: Tensor  # [N, K] each position's share through each filter
    meaning: Tensor  # [T] how much of each sentence's cells is due to the document's vector
    attention: Attention  # or NaN


class Classifier(Protocol):
    def logits(self, reading: Reading) -> Tensor:
        """[J, classes], calibrated."""

    def split(self, reading: Reading, contrasts: Tensor) -> Split:
        """Of each document's logits, weighed by its row of `contrasts`, float64 [J, classes]."""

    def by_topic(self, reader: Reader) -> Tensor:
        """[classes, K] how much each topic speaks for each class."""


@dataclass(frozen=True)
class Sum:
    """Two classifiers, whose logits were weighed to be added. The attention is the first's."""

    first: Classifier
    second: Classifier

    def logits(self, reading: Reading) -> Tensor:
        return self.first.logits(reading) + self.second.logits(reading)

    def split(self, reading: Reading, contrasts: Tensor) -> Split:
        a, b = self.first.split(reading, contrasts), self.second.split(reading, contrasts)
        return Split(a.bias + b.bias, a.cells + b.cells, a.meaning + b.meaning, a.attention)

    def by_topic(self, reader: Reader) -> Tensor:
        return self.first.by_topic(reader) + self.second.by_topic(reader)


class _OfTopics:
    """A linear layer over a feature for each topic."""

    linear: Linear  # with the calibration in it

    def by_position(self, reading: Reading) -> tuple[Tensor, Attention]:
        """[N, K] each position's part of its document's features; and any attention, or NaN."""
        raise NotImplementedError

    def split(self, reading: Reading, contrasts: Tensor) -> Split:
        weights, bias = (contrasts @ part.to(contrasts) for part in self.linear)
        batch, (features, attention) = reading.batch, self.by_position(reading)
        cells = features * weights[batch.document_of_sentence[batch.sentence_of_position]]
        return Split(bias, cells, bias.new_zeros(batch.n_sentences), attention)

    def by_topic(self, reader: Reader) -> Tensor:
        return self.linear.weights.to(reader.device)


@dataclass(frozen=True)
class HeadClassifier(_OfTopics):
    """The head has only ever read the encoder's w, so it never reads a sample."""

    head: Head
    temperature: float  # divides the logits

    @property
    def linear(self) -> Linear:  # type: ignore[override]
        output = self.head.output
        return Linear(output.weight.detach(), output.bias.detach()).cooled(self.temperature)

    @torch.no_grad()
    def logits(self, reading: Reading) -> Tensor:
        return self.head(reading.batch, reading.encoded) / self.temperature

    @torch.no_grad()
    def by_position(self, reading: Reading) -> tuple[Tensor, Attention]:
        inputs = self.head.read(reading.encoded)
        if not reading.batch.n_sentences:
            return inputs, no_attention(reading)
        attention = self.head.attend(reading.batch, inputs)
        return attention.of_positions(reading.batch)[:, None] * inputs, attention


@dataclass(frozen=True)
class Probe(_OfTopics):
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
        return features * _fractions(weights, documents, batch.n_documents), no_attention(reading)


def _fractions(values: Tensor, groups: Tensor, n_groups: int) -> Tensor:
    """`values` [N, K] scaled to sum to 1 in each group; evenly, where they are all 0."""
    values = values + 1e-30
    return values / group_sums(values, groups, n_groups)[groups]


def no_attention(reading: Reading) -> Attention:
    sizes = reading.batch.n_positions, reading.batch.n_sentences
    return Attention(*(torch.full((n,), torch.nan) for n in sizes))
