"""Adam for parameters of which some, such as word embeddings, get sparse gradients."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from convpgds.config.run import OptimizerSettings
from convpgds.networks.assembly import Model


def parameter_groups(model: Model, rates: OptimizerSettings) -> list[dict[str, Any]]:
    """Runs of parameters that share a rate. Checkpoints rely on the order: the word table last."""
    table = model.encoder.word_table if model.encoder else None
    by_rows = dict.fromkeys(table.parameters() if table else ())
    rate_of = {p: rates.learning_rate for p in model.parameters() if p not in by_rows}
    if model.head is not None and rates.output_rate is not None:
        rate_of |= dict.fromkeys(model.head.output.parameters(), rates.output_rate)
    groups = [{"params": list(run), "lr": rate} for rate, run in groupby(rate_of, rate_of.get)]
    return [*groups, {"params": list(by_rows), "lr": rates.embedding_rate, "by_rows": True}]


class RowSparseAdam(torch.optim.Adam):
    """Adam that moves only the rows in use, given a sparse gradient or a group marked `by_rows`.

    Plain Adam's momentum would carry a rare word on for many steps, about ten times as far, and it
    would overfit. A CPU (sparse) and a GPU (dense) thus take the same steps, with the same state.
    """

    def step(self, closure: Callable[[], Any] | None = None) -> Any:  # type: ignore[override]
        loss = closure() if closure else None
        for group in self.param_groups:
            for parameter in group["params"]:
                gradient = parameter.grad
                if gradient is not None and (gradient.is_sparse or group.get("by_rows")):
                    self._step_rows(parameter, gradient, group)
                    parameter.grad = None
        super().step()
        return loss

    @contextmanager
    def capturable(self, enabled: bool) -> Iterator[None]:
        """Fused Adam always is. But torch wants the mark in a capture, and warns of it outside."""
        for group in self.param_groups:
            group["capturable"] = enabled
        try:
            yield
        finally:
            for group in self.param_groups:
                group["capturable"] = False

    @torch.no_grad()
    def _step_rows(self, parameter: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state = self.state[parameter]
        if not state:
            state["step"] = parameter.new_zeros(())
            state["exp_avg"], state["exp_avg_sq"] = (torch.zeros_like(parameter) for _ in range(2))
        state["step"] += 1
        whole = parameter, state["exp_avg"], state["exp_avg_sq"]
        if gradient.is_sparse:
            gradient = gradient.coalesce()
            rows = gradient.indices()[0]
            named = (tensor.index_select(0, rows) for tensor in whole)
            stepped = _adam(*named, gradient=gradient.values(), step=state["step"], group=group)
            for tensor, new in zip(whole, stepped, strict=True):
                tensor.index_copy_(0, rows, new)
        else:  # a mask, since listing the rows would wait for the GPU
            used = gradient.any(-1, keepdim=True)
            stepped = _adam(*whole, gradient=gradient, step=state["step"], group=group)
            for tensor, new in zip(whole, stepped, strict=True):
                torch.where(used, new, tensor, out=tensor)


def _adam(
    *tensors: Tensor, gradient: Tensor, step: Tensor, group: dict[str, Any]
) -> tuple[Tensor, Tensor, Tensor]:
    """New values of a parameter and its two moments. The host never reads `step`."""
    (values, mean, square), (first, second) = tensors, group["betas"]
    mean, square = mean.lerp(gradient, 1 - first), square.lerp(gradient.square(), 1 - second)
    step = step.double()
    spread = (square / (1 - second**step).float()).sqrt_().add_(group["eps"])
    rate = group["lr"] / (1 - first**step)
    return values.addcdiv(mean * -rate.float(), spread), mean, square
