"""The callback that validates, keeps checkpoints, and decides when a run ends."""

import math
import signal
import threading
from collections import defaultdict
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch

from convpgds.predict.checkpoint import copy_checkpoint, save_checkpoint
from convpgds.training.board import show_topics
from convpgds.training.callbacks import FiniteGuard, Reporter, is_check_step, refuse_non_finite
from convpgds.training.modules import Learner
from convpgds.training.validation import validate


class Supervisor(pl.Callback):
    """The best checkpoint is the last one within a standard error of the lowest validation loss.

    Phrases keep improving after that loss levels off, so a difference within noise must not decide.

    Ctrl-C and SIGTERM let the step in hand finish, so that what is saved can be resumed exactly.
    """

    def __init__(
        self, folder: Path, n_steps: int, interval: int, guard: FiniteGuard, reporter: Reporter
    ) -> None:
        self.last, self.best = folder / "last.ckpt", folder / "best.ckpt"
        self.n_steps, self.interval, self.guard, self.reporter = n_steps, interval, guard, reporter
        self.best_step = 0  # of the file `best`
        self.best_loss, self.stale_checks = math.inf, 0  # over the scheduled checks alone
        self.best_error = 0.0  # the standard error of `best_loss`
        self.traces: dict[str, list[float]] = defaultdict(list)
        self.signal: int | None = None
        self.saved_step = -1

    def state_dict(self) -> dict[str, Any]:
        names = "best_loss", "best_error", "best_step", "stale_checks"
        return {name: getattr(self, name) for name in names} | {"traces": dict(self.traces)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.best_loss, self.best_step = state["best_loss"], state["best_step"]
        self.best_error = state.get("best_error", 0.0)  # older checkpoints lack it
        self.stale_checks, self.traces = state["stale_checks"], defaultdict(list, state["traces"])

    def is_done(self, learner: Learner) -> bool:
        patience = learner.config["patience"] or math.inf
        return learner.steps_done >= self.n_steps or self.stale_checks >= patience

    def on_train_start(self, trainer: pl.Trainer, learner: Any) -> None:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):  # Lightning restores the old handlers
                signal.signal(number, self._note_signal)

    def _note_signal(self, number: int, _: Any) -> None:
        self.signal = number
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second Ctrl-C does not wait

    def on_train_batch_end(self, trainer: pl.Trainer, learner: Any, *_: Any) -> None:
        step, settings = learner.steps_done, learner.settings
        if settings.chains > 1 and step > settings.burn_in and settings.mean_weight_at(step - 1):
            for name, value in learner.summaries().items():
                self.traces[name].append(float(value))
        if step % self.interval == 0:
            self._checkpoint(trainer, learner)
        trainer.should_stop |= self.is_done(learner)
        if is_check_step(learner):
            number = torch.tensor(self.signal or 0, device=learner.device)
            if agreed := int(trainer.strategy.reduce(number, reduce_op="max")):
                self.signal, trainer.should_stop = agreed, True

    def on_train_end(self, trainer: pl.Trainer, learner: Any) -> None:
        if learner.steps_done != self.saved_step:
            self._checkpoint(trainer, learner)
        self.reporter.stop_clock(learner)

    def _checkpoint(self, trainer: pl.Trainer, learner: Learner) -> None:
        self.reporter.stop_clock(learner)
        self.guard.check_everything(learner)
        self.saved_step = learner.steps_done
        if trainer.is_global_zero:
            self._validate_and_save(trainer, learner)
        self.stale_checks = trainer.strategy.broadcast(self.stale_checks)  # the others wait here
        self.reporter.start_clock(learner)

    def _validate_and_save(self, trainer: pl.Trainer, learner: Learner) -> None:
        predictor, metrics = validate(learner)
        refuse_non_finite(learner, metrics)
        is_best = self._judge(
            learner,
            metrics.get("validation/loss", math.inf),
            metrics.get("validation/loss_error", 0.0),
        )
        progress = learner.get_progress() | {"supervisor": self.state_dict()}
        save_checkpoint(self.last, predictor, progress)
        if is_best:
            copy_checkpoint(self.last, self.best)
        self.reporter.log_values(trainer, learner, metrics)
        if trainer.logger is not None:
            show_topics(trainer.logger.experiment, predictor, learner.steps_done)  # type: ignore[attr-defined]

    def _judge(self, learner: Learner, loss: float, error: float) -> bool:
        """Whether this step is the best. A check off the schedule must not sway a resumed run."""
        is_best = loss <= self.best_loss + self.best_error
        if learner.steps_done % self.interval == 0:
            self.stale_checks = 0 if loss <= self.best_loss else self.stale_checks + 1
            self.best_loss, self.best_error = min((loss, error), (self.best_loss, self.best_error))
        elif not self.is_done(learner) and self.signal is not None:
            is_best = self.best_loss == math.inf  # only a pause, so a scheduled best stays
        if is_best:
            self.best_step = learner.steps_done
        return is_best
