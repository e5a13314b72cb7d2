"""The encoder's GRU in one launch each way. cuDNN takes several for every step of a document."""

from typing import Any

import torch
from torch import Tensor, nn

from convpgds.kernels.batch import Batch
from convpgds.kernels.cuda.driver import launch
from convpgds.kernels.cuda.layout import threads_for
from convpgds.kernels.reference import recurrence as plain

LARGEST_STATE = 256
"""Each block reads all the weights in every step, so a larger state is left to cuDNN."""


def recur(batch: Batch, recurrence: nn.GRU, sentences: Tensor) -> Tensor:
    if recurrence.hidden_size > LARGEST_STATE:
        return plain.recur(batch, recurrence, sentences)
    directions: Any = recurrence.all_weights
    input_weights, weights, input_biases, biases = map(torch.cat, zip(*directions, strict=True))
    inputs = nn.functional.linear(sentences, input_weights, input_biases).float()
    return _Recurrence.apply(batch.document_offsets, inputs, weights, biases)


class _Recurrence(torch.autograd.Function):
    """Takes inputs [T, directions 3 H], weights [directions 3 H, H] and their biases."""

    @staticmethod
    def forward(
        ctx: Any, offsets: Tensor, inputs: Tensor, weights: Tensor, biases: Tensor
    ) -> Tensor:
        n_sentences, size = inputs.shape[0], weights.shape[1]
        weights = weights.view(-1, 3 * size, size)
        n_directions = weights.shape[0]
        states = inputs.new_empty(n_sentences, n_directions * size)
        saved = inputs.new_empty(n_sentences, n_directions, 5, size)
        ctx.layout = (offsets.shape[0] - 1, n_directions), threads_for(3 * size), offsets, size
        tensors = inputs, weights.mT.contiguous(), biases, states, saved
        launch("recur_forward", *ctx.layout, *tensors, shared_bytes=4 * (4 * size + 3))
        ctx.save_for_backward(saved, weights)
        return states

    @staticmethod
    def backward(ctx: Any, of_states: Tensor) -> tuple[Tensor | None, ...]:
        saved, weights = ctx.saved_tensors
        n_sentences, n_directions, _, size = saved.shape
        of_inputs, of_parts = (
            saved.new_empty(n_sentences, n_directions, 3 * size) for _ in range(2)
        )
        tensors = saved, weights, of_states.contiguous(), of_inputs, of_parts
        launch("recur_backward", *ctx.layout, *tensors, shared_bytes=4 * 7 * size)
        of_weights = of_parts.permute(1, 2, 0) @ saved[:, :, -1].transpose(0, 1)
        return None, of_inputs.flatten(1), of_weights.flatten(0, 1), of_parts.sum(0).flatten()
