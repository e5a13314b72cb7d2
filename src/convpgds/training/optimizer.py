"""Adam for parameters of which some, such as word embeddings, get sparse gradients."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from convpgds.networks.assembly import Model
from convpgds.training.settings import OptimizerSettings


def parameter_groups(model: Model, rates: OptimizerSettings) -> list[dict[str, Any]]:
    """Runs of parameters that share a rate. Checkpoints rely on the order: the word table last."""
    table = model.encoder.word_table if model.encoder else None
    last = dict.fromkeys(table.parameters() if table else (), rates.embedding_rate)
    rate_of = {p: rates.learning_rate for p in model.parameters() if p not in last} | last
    if model.head is not None and rates.output_rate is not None:
        rate_of |= dict.fromkeys(model.head.output.parameters(), rates.output_rate)
    return [{"params": list(run), "lr": rate} for rate, run in groupby(rate_of, rate_of.get)]


class RowSparseAdam(torch.optim.Adam):
    """Adam that touches only the rows that a sparse gradient names.

    Unlike `SparseAdam` it takes dense gradients too, with one layout of state for both, so a run
    can move between a CPU (sparse) and a GPU (dense).
    """

    def step(self, closure: Callable[[], Any] | None = None) -> Any:  # type: ignore[override]
        loss = closure() if closure else None
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None and parameter.grad.is_sparse:
                    self._step_rows(parameter, parameter.grad.coalesce(), group)
                    parameter.grad = None
        super().step()
        return loss

    @torch.no_grad()
    def _step_rows(self, parameter: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state = self.state[parameter]
        if not state:
            state["step"] = torch.zeros(())
            state["exp_avg"], state["exp_avg_sq"] = (torch.zeros_like(parameter) for _ in range(2))
        state["step"] += 1
        rows, values = gradient.indices()[0], gradient.values()
        moments = []
        for name, beta, new in zip(
            ("exp_avg", "exp_avg_sq"), group["betas"], (values, values.square()), strict=True
        ):
            moment = state[name].index_select(0, rows).lerp_(new, 1 - beta)
            state[name].index_copy_(0, rows, moment)
            moments.append(moment.div_(1 - beta ** float(state["step"])))
        change = moments[0].div_(moments[1].sqrt_().add_(group["eps"]))
        parameter.index_add_(0, rows, change, alpha=-group["lr"])
