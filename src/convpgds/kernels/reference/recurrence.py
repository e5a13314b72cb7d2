"""A GRU over each document's sentences, by PyTorch's own."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from convpgds.kernels.batch import Batch, offsets_of, owners, send


def recur(batch: Batch, recurrence: nn.GRU, sentences: Tensor) -> Tensor:
    """With no padding: sentences are packed by their step."""
    sizes = batch.document_sizes
    documents = owners(offsets_of(sizes), batch.n_sentences)
    steps = torch.arange(batch.n_sentences) - offsets_of(sizes)[documents]
    ranks = sizes.argsort(descending=True, stable=True).argsort()
    batch_sizes = torch.bincount(steps)
    places = offsets_of(batch_sizes)[steps] + ranks[documents]
    order, places = send(torch.stack([places.argsort(), places]), sentences.device)
    states, _ = recurrence(PackedSequence(sentences.index_select(0, order), batch_sizes))
    return states.data.index_select(0, places)
