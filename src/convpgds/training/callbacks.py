"""The callbacks of our own commands: checkpoints, the end of a run, and its progress."""

import math
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import ModelCheckpoint
from tqdm.auto import tqdm

from convpgds.fitted.checkpoint import Content, without_tokens, write_checkpoint
from convpgds.inference.compiling import COMPILING
from convpgds.inference.themes import theme_movement, word_rates
from convpgds.io import progress
from convpgds.io.signals import deferred_signals
from convpgds.training.board import show_topics
from convpgds.training.learner import Learner

WARM_UP_STEPS = 2  # these compile kernels, so speeds leave them out


class StopAtEndOrSignal(pl.Callback):
    """Ends a run with a check, at its last step or a signal. Lightning's own handlers just exit."""

    def __init__(self) -> None:
        self.signal, self._handlers = 0, ExitStack()

    def on_train_start(self, trainer: pl.Trainer, learner: Any) -> None:
        self._received = self._handlers.enter_context(deferred_signals())

    def on_train_batch_end(self, trainer: pl.Trainer, learner: Any, *_: Any) -> None:
        if learner.may_wait:
            number = torch.tensor(max(self._received, default=0), device=learner.device)
            self.signal = int(trainer.strategy.reduce(number, reduce_op="max"))
        if self.signal or trainer.global_step >= trainer.max_steps:
            trainer.should_stop, trainer.fit_loop.epoch_loop.min_steps = True, None
        ends = trainer.should_stop and trainer.global_step >= (trainer.min_steps or 0)
        # With a head an earlier check may be the best, and only that is worth finishing.
        may_finish = trainer.is_global_zero and not learner.plan.has_head
        learner.is_ending = ends and may_finish and not self.signal

    def on_train_end(self, *_: Any) -> None:
        self._handlers.close()
        self.signal = self.signal or max(self._received, default=0)

    def on_exception(self, *_: Any) -> None:
        self._handlers.close()


class StopWhenSettled(pl.Callback):
    """Stops when a step hardly moves the themes. `EarlyStopping` would wait for the next check."""

    def on_train_start(self, *_: Any) -> None:
        self.rates: torch.Tensor | None = None  # the running mean's, after the last watched step

    def on_train_batch_start(self, trainer: pl.Trainer, learner: Any, *_: Any) -> None:
        inference, step = learner.inference, learner.steps_done
        averaging = step > inference.burn_in and inference.mean_weight_at(step)
        self.watching = learner.plan.tolerance and averaging
        if self.watching and self.rates is None:  # from here on, only watched steps move the mean
            self.rates = word_rates(learner.average.globals)

    def on_train_batch_end(self, trainer: pl.Trainer, learner: Any, *_: Any) -> None:
        if self.watching:
            assert self.rates is not None
            before, self.rates = self.rates, word_rates(learner.average.globals)
            movement = theme_movement(before, self.rates)
            learner.history.movement = float(trainer.strategy.reduce(movement))
            learner.log("train/theme_movement", movement)
            trainer.should_stop |= learner.history.has_settled(learner.plan.tolerance)


class BestAndLast(ModelCheckpoint):
    """Saves last.ckpt at each check, copies it less any tokens to best.ckpt, and stops early.

    The best is the last check within a standard error of the lowest validation loss: phrases keep
    improving after that loss levels off, so noise must not decide. A stock `monitor` has no such
    margin. `EarlyStopping` would count the check of a pause, and restore the old `patience`.
    """

    def __init__(self, folder: Path, stopper: StopAtEndOrSignal) -> None:
        super().__init__(
            folder, "last", save_on_train_epoch_end=False, enable_version_counter=False
        )
        self.last, self.best, self.stopper = folder / "last.ckpt", folder / "best.ckpt", stopper
        self._saved: Content = {}

    def on_save_checkpoint(self, trainer: pl.Trainer, learner: Any, checkpoint: Content) -> None:
        self._saved = checkpoint  # which the learner goes on to fill

    def on_validation_end(self, trainer: pl.Trainer, learner: Any) -> None:
        if self._should_skip_saving_checkpoint(trainer):
            return
        self._judge(trainer, learner)
        learner.history = history = trainer.strategy.broadcast(learner.history)
        super().on_validation_end(trainer, learner)
        if history.best_step == learner.steps_done and trainer.is_global_zero:
            write_checkpoint(self.best, without_tokens(self._saved))
        self._saved = {}
        trainer.should_stop |= history.stale_checks >= (learner.plan.patience or math.inf)

    def on_train_end(self, trainer: pl.Trainer, learner: Any) -> None:
        self.on_validation_end(trainer, learner)  # in case the user has switched validation off

    def _judge(self, trainer: pl.Trainer, learner: Learner) -> None:
        """A check off the schedule must not sway a resumed run."""
        metrics, history, step = learner.checked()[1], learner.history, learner.steps_done
        loss = metrics.get("validation/loss", math.inf), metrics.get("validation/loss_error", 0.0)
        best = history.best_loss, history.best_error
        is_best = loss[0] <= sum(best)
        if step % trainer.val_check_interval == 0:  # type: ignore[operator]
            history.stale_checks = 0 if loss[0] <= best[0] else history.stale_checks + 1
            history.best_loss, history.best_error = min(loss, best)
        elif self.stopper.signal and step < trainer.max_steps:
            is_best = best[0] == math.inf  # only a pause, so a scheduled best stays
        if is_best:
            history.best_step = step


class Reporter(pl.Callback):
    """The speed, the topics in TensorBoard, and one bar: Lightning's starts anew in each epoch."""

    def __init__(self, show_bar: bool, compiled: bool) -> None:
        self.show_bar, self.compiled, self.bar = show_bar, compiled, tqdm(disable=True)
        self._stage = ExitStack()
        self.n_tokens, self.seconds, self.steps_seen = 0, 0.0, 0
        self.started: float | None = None

    def on_train_start(self, *_: Any) -> None:
        title = "Training" if self.compiled else COMPILING
        self._stage.enter_context(progress.stage(title))

    def on_train_batch_start(self, trainer: pl.Trainer, learner: Any, step: Any, _: int) -> None:
        if self.steps_seen >= WARM_UP_STEPS:
            self.started = self.started or _now(learner)
            self.n_tokens += step.n_tokens

    def on_train_batch_end(self, trainer: pl.Trainer, learner: Any, *_: Any) -> None:
        self.steps_seen += 1
        self.bar.update()
        if self.steps_seen == 1:  # the bar begins here, which keeps compilation out of its estimate
            self._stage.close()
            self.bar = tqdm(
                desc="Training",
                total=trainer.max_steps,
                initial=learner.steps_done,
                unit="step",
                disable=not (self.show_bar and trainer.is_global_zero),
                mininterval=0.2 if sys.stderr.isatty() else 10,
            )

    def on_validation_start(self, trainer: pl.Trainer, learner: Any) -> None:
        if self.started is not None:
            self.seconds, self.started = self.seconds + _now(learner) - self.started, None

    def on_validation_end(self, trainer: pl.Trainer, learner: Any) -> None:
        predictor, metrics = learner.checked()
        shown = {
            name: metrics.get(f"validation/{name}") for name in ("accuracy", "masked_perplexity")
        }
        self.bar.set_postfix({k: v for k, v in shown.items() if v is not None}, refresh=False)
        if trainer.logger is not None and trainer.is_global_zero:
            show_topics(trainer.logger.experiment, predictor, learner.steps_done)  # type: ignore[attr-defined]

    def close(self) -> None:
        self.bar.close()
        self._stage.close()

    def speed(self) -> dict[str, float]:
        return {"train/tokens_per_second": self.n_tokens / self.seconds} if self.seconds else {}


def _now(learner: Learner) -> float:
    if learner.device.type == "cuda":
        torch.cuda.synchronize(learner.device)
    return time.perf_counter()
