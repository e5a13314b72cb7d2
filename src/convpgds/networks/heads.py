"""Heads: from w to class logits, through a weighted average and one linear layer.

That form makes each position's share of a logit exact, so explanations are faithful.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from convpgds.errors import check_count
from convpgds.kernels.batch import Batch, group_sums


class Attention(NamedTuple):
    words: Tensor  # [N] sums to 1 in each sentence
    sentences: Tensor  # [T] sums to 1 in each document

    def of_positions(self, batch: Batch) -> Tensor:
        """[N] sums to 1 in each document."""
        return self.words * self.sentences[batch.sentence_of_position]


class Head(nn.Module):
    """Subclass this and override `attend` to swap in your own."""

    def __init__(self, n_filters: int, n_classes: int) -> None:
        super().__init__()
        self.output = nn.Linear(n_filters, n_classes)

    @torch.no_grad()
    def start(self, logits: Tensor) -> None:
        """Begin near `logits` [classes], or the first steps bend w just to say what is rare."""
        if isinstance(self.output, nn.Linear) and self.output.bias is not None:  # unless replaced
            self.output.weight.mul_(0.1)
            self.output.bias.copy_(logits)

    def attend(self, batch: Batch, inputs: Tensor) -> Attention:
        """How much each position counts, given `inputs` [N, K]."""
        raise NotImplementedError

    @staticmethod
    def read(weights: Tensor) -> Tensor:
        """[N, K] w's square root, scaled to a mean square near 1: w itself is too heavy-tailed."""
        return (weights.shape[1] * weights + 1e-8).sqrt()

    def forward(self, batch: Batch, weights: Tensor) -> Tensor:
        """[J, classes] logits from the mean of w, summed over layers [N, K]."""
        inputs = self.read(weights)
        shares = self.attend(batch, inputs).of_positions(batch)
        documents = batch.document_of_sentence[batch.sentence_of_position]
        return self.output(group_sums(shares[:, None] * inputs, documents, batch.n_documents))


class MeanHead(Head):
    """Every position of a document counts the same."""

    def attend(self, batch: Batch, inputs: Tensor) -> Attention:
        return even_attention(batch)


class AttentionHead(Head):
    """Tanh attention with a learned query, over a sentence's positions and then over sentences."""

    def __init__(self, n_filters: int, n_classes: int, attention_size: int = 32) -> None:
        super().__init__(n_filters, n_classes)
        check_count("head.attention_size", attention_size, 1, 4096)
        self.word_scores, self.sentence_scores = (
            nn.Sequential(
                nn.Linear(n_filters, attention_size),
                nn.Tanh(),
                nn.Linear(attention_size, 1, bias=False),
                nn.Flatten(0),
            )
            for _ in range(2)
        )

    def attend(self, batch: Batch, inputs: Tensor) -> Attention:
        owner, n_sentences = batch.sentence_of_position, batch.n_sentences
        words = group_softmax(self.word_scores(inputs), owner, n_sentences)
        scores = self.sentence_scores(group_sums(words[:, None] * inputs, owner, n_sentences))
        scores = scores + batch.lengths.log()  # so that a flat query counts every word the same
        return Attention(
            words, group_softmax(scores, batch.document_of_sentence, batch.n_documents)
        )


def even_attention(batch: Batch) -> Attention:
    lengths = batch.lengths.float()
    totals = group_sums(lengths, batch.document_of_sentence, batch.n_documents)
    words = 1 / lengths[batch.sentence_of_position]
    return Attention(words, lengths / totals[batch.document_of_sentence])


def group_softmax(scores: Tensor, groups: Tensor, n_groups: int) -> Tensor:
    scores = scores.float()
    largest = scores.new_full((n_groups,), -torch.inf)
    largest.scatter_reduce_(0, groups, scores.detach(), "amax")
    weights = (scores - largest[groups]).exp()
    return weights / group_sums(weights, groups, n_groups)[groups]
