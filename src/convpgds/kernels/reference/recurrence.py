"""A GRU over each document's sentences, by PyTorch's own."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from convpgds.kernels.batch import Batch, offsets_of, owners, send

MOST_PACKED_WORK = 1_000_000
"""Steps times sentences. At every step, a packed GRU's gradient fills an array of all sentences."""


def recur(batch: Batch, recurrence: nn.GRU, sentences: Tensor) -> Tensor:
    """With no padding: sentences are packed by their step."""
    sizes = batch.document_sizes
    documents = owners(offsets_of(sizes), batch.n_sentences)
    steps = torch.arange(batch.n_sentences) - offsets_of(sizes)[documents]
    ranks = sizes.argsort(descending=True, stable=True).argsort()
    batch_sizes = torch.bincount(steps)

    def packing(steps: Tensor) -> Tensor:
        """[2, T] the sentence at each packed place, and each sentence's place."""
        places = offsets_of(batch_sizes)[steps] + ranks[documents]
        return send(torch.stack([places.argsort(), places]), sentences.device)

    if len(batch_sizes) * batch.n_sentences <= MOST_PACKED_WORK or not torch.is_grad_enabled():
        order, places = packing(steps)
        states, _ = recurrence(PackedSequence(sentences.index_select(0, order), batch_sizes))
        return states.data.index_select(0, places)
    packings = map(packing, (steps, sizes[documents] - 1 - steps))
    directions = [
        _by_cells(sentences[order].split(batch_sizes.tolist()), weights)[places]
        for weights, (order, places) in zip(recurrence.all_weights, packings, strict=False)
    ]
    return torch.cat(directions, 1)


def _by_cells(steps: tuple[Tensor, ...], weights: list[nn.Parameter]) -> Tensor:
    """One direction's packed states, with a gradient that costs the same at every step."""
    states = [steps[0].new_zeros(len(steps[0]), weights[1].shape[1])]
    for inputs in steps:
        states.append(torch.gru_cell(inputs, states[-1][: len(inputs)], *weights))
    return torch.cat(states[1:])
