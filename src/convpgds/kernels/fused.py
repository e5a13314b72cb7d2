"""Autograd for backends that fuse the Weibull draw with the likelihood and the KL's sums."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from convpgds.kernels.records import WeibullDraw

Forward = Callable[[Tensor, Tensor], tuple[WeibullDraw, Tensor]]
"""(log_means, shape_logits) -> the draw, and its noise log(-log u) [C, N, K]."""

Backward = Callable[..., tuple[Tensor, Tensor]]
"""(log_means, shape_logits, weights, noise, the five outputs' gradients) -> two gradients."""


def fused_draw(
    forward: Forward, backward: Backward, log_means: Tensor, shape_logits: Tensor
) -> WeibullDraw:
    inputs = (tensor.float().contiguous() for tensor in (log_means, shape_logits))
    return WeibullDraw(*_FusedDraw.apply(forward, backward, *inputs))


class _FusedDraw(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, forward: Forward, backward: Backward, log_means: Tensor, shape_logits: Tensor
    ) -> tuple[Tensor, ...]:
        draw, noise = forward(log_means, shape_logits)
        ctx.kernel = backward
        ctx.shapes = [output.shape for output in draw[1:]]
        ctx.save_for_backward(log_means, shape_logits, draw.weights, noise)
        ctx.mark_non_differentiable(draw.weights)
        ctx.set_materialize_grads(False)  # or torch fills a gradient as large as w with zeros
        return tuple(draw)

    @staticmethod
    def backward(ctx: Any, _: None, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        dense = [
            saved[0].new_zeros(shape) if gradient is None else gradient.contiguous()
            for gradient, shape in zip(gradients, ctx.shapes, strict=True)
        ]
        return None, None, *ctx.kernel(*saved, *dense)
