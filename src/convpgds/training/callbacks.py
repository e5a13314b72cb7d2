"""Callbacks that watch single steps: the progress bar and logs, and the guard against NaN."""

import math
import sys
import time
from typing import Any

import pytorch_lightning as pl
import torch
from tqdm.auto import tqdm

from convpgds.errors import UserError
from convpgds.training.modules import Learner

WARM_UP_STEPS = 2  # these compile kernels, so speeds leave them out
GPU_CHECK_INTERVAL = 10


def is_check_step(learner: Learner) -> bool:
    """Looking at a value makes a GPU wait, so there we look only every few steps."""
    return learner.device.type == "cpu" or learner.steps_done % GPU_CHECK_INTERVAL == 0


class FiniteGuard(pl.Callback):
    """Stops the run at a loss term that is not finite, before a checkpoint can record it."""

    def __init__(self) -> None:
        self.totals: dict[str, torch.Tensor] = {}

    def on_train_batch_end(self, trainer: pl.Trainer, learner: Any, *_: Any) -> None:
        for name, term in learner.terms.items():
            self.totals[name] = self.totals.get(name, 0) + 0 * term  # NaN from then on
        if is_check_step(learner):
            self._check(learner, self.totals)

    def check_everything(self, learner: Learner) -> None:
        state = learner.state_dict()
        self._check(learner, self.totals | {name: value.sum() for name, value in state.items()})

    @staticmethod
    def _check(learner: Learner, values: dict[str, torch.Tensor]) -> None:
        if values:  # summed over the processes, so that all of them stop together
            joint = torch.stack([value.float() for value in values.values()])
            joint = learner.trainer.strategy.reduce(joint, reduce_op="sum")
            refuse_non_finite(learner, dict(zip(values, joint.tolist(), strict=True)))


def refuse_non_finite(learner: Learner, values: dict[str, float]) -> None:
    if broken := [name for name, value in values.items() if not math.isfinite(value)]:
        hybrid = learner.settings.method == "hybrid"
        advice = "a lower optimizer.learning_rate" if hybrid else "less extreme priors"
        raise UserError(
            f"Training stopped by step {learner.steps_done}: {', '.join(broken[:4])} became "
            f"non-finite. Checkpoints written so far are intact. Try {advice}."
        )


class Reporter(pl.Callback):
    """The progress bar, the step's scalars in TensorBoard, and the speed."""

    def __init__(self, n_steps: int, interval: int, show_bar: bool) -> None:
        self.n_steps, self.interval, self.show_bar = n_steps, interval, show_bar
        self.n_tokens, self.seconds, self.steps_seen = 0, 0.0, 0
        self.started: float | None = None
        self.bar = tqdm(disable=True)

    def on_train_start(self, trainer: pl.Trainer, learner: Any) -> None:
        hidden = not (self.show_bar and trainer.is_global_zero)
        self.bar = tqdm(
            desc="Training",
            total=self.n_steps,
            initial=learner.steps_done,
            unit="step",
            postfix="the first run on a machine compiles the kernels",
            disable=hidden,
            mininterval=0.2 if sys.stderr.isatty() else 10,
        )

    def on_train_batch_end(
        self, trainer: pl.Trainer, learner: Any, _: Any, step: Any, *__: Any
    ) -> None:
        self.steps_seen += 1
        if self.steps_seen == 1:  # keep compilation out of the estimated time
            self.bar.set_postfix_str("", refresh=False)
            self.bar.unpause()
        if self.started is not None:
            self.n_tokens += getattr(step, "n_tokens", learner.stream.n_tokens)
        elif self.steps_seen >= WARM_UP_STEPS:
            self.start_clock(learner)
        if learner.steps_done % self.interval == 0 or learner.steps_done == self.n_steps:
            values = {
                f"train/{k}": float(v) for k, v in (learner.terms | learner.summaries()).items()
            }
            if learner.settings.method != "gibbs":
                values["train/step_size"] = learner.settings.step_size_at(learner.steps_done - 1)
            self.log_values(trainer, learner, values)
        self.bar.update()

    def log_values(self, trainer: pl.Trainer, learner: Learner, values: dict[str, float]) -> None:
        for logger in trainer.loggers:
            logger.log_metrics(values, learner.steps_done)
        shown = ("validation/accuracy", "validation/masked_perplexity")
        if postfix := {name.split("/")[1]: values[name] for name in shown if name in values}:
            self.bar.set_postfix(postfix, refresh=False)

    def start_clock(self, learner: Learner) -> None:
        if self.steps_seen >= WARM_UP_STEPS:
            self.started = _now(learner)

    def stop_clock(self, learner: Learner) -> None:
        if self.started is not None:
            self.seconds += _now(learner) - self.started
        self.started = None

    def close(self) -> None:
        self.bar.close()

    def speed(self) -> dict[str, float]:
        return {"train/tokens_per_second": self.n_tokens / self.seconds} if self.n_tokens else {}


def _now(learner: Learner) -> float:
    if learner.device.type == "cuda":
        torch.cuda.synchronize(learner.device)
    return time.perf_counter()
