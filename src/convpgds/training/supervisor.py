"""The callback that validates, keeps checkpoints, and decides when a run ends."""

import math
import shutil
import signal
import threading
from collections import defaultdict
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch

from convpgds.storage import atomic
from convpgds.training.board import show_topics
from convpgds.training.callbacks import FiniteGuard, Reporter, is_check_step
from convpgds.training.checkpoint import save_checkpoint
from convpgds.training.modules import Learner
from convpgds.training.validation import validate


def copy_checkpoint(source: Path, target: Path) -> None:
    with atomic(target) as partial:
        shutil.copyfile(source, partial)


class Supervisor(pl.Callback):
    """With a head, the best checkpoint has the lowest validation loss; otherwise it is the last.

    Ctrl-C and SIGTERM let the step in hand finish, so that what is saved can be resumed exactly.
    """

    def __init__(
        self, folder: Path, n_steps: int, interval: int, guard: FiniteGuard, reporter: Reporter
    ) -> None:
        self.last, self.best = folder / "last.ckpt", folder / "best.ckpt"
        self.n_steps, self.interval, self.guard, self.reporter = n_steps, interval, guard, reporter
        self.best_loss, self.best_step, self.stale_checks = math.inf, 0, 0
        self.traces: dict[str, list[float]] = defaultdict(list)
        self.signal: int | None = None
        self.saved_step = -1

    def state_dict(self) -> dict[str, Any]:
        names = "best_loss", "best_step", "stale_checks"
        return {name: getattr(self, name) for name in names} | {"traces": dict(self.traces)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state | {"traces": defaultdict(list, state["traces"])})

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
            patience = learner.config["patience"]
            stale = patience is not None and self.stale_checks >= patience
            trainer.should_stop |= trainer.strategy.broadcast(stale)
        if is_check_step(learner):
            number = torch.tensor(self.signal or 0, device=learner.device)
            if agreed := int(trainer.strategy.reduce(number, reduce_op="max")):
                self.signal, trainer.should_stop = agreed, True
        trainer.should_stop |= step >= self.n_steps

    def on_train_end(self, trainer: pl.Trainer, learner: Any) -> None:
        if learner.steps_done != self.saved_step:
            self._checkpoint(trainer, learner)
        self.reporter.stop_clock(learner)

    def _checkpoint(self, trainer: pl.Trainer, learner: Learner) -> None:
        self.reporter.stop_clock(learner)
        self.guard.check_everything(learner)
        self.saved_step = step = learner.steps_done
        if trainer.is_global_zero:
            predictor, metrics = validate(learner)
            self.reporter.log_values(trainer, learner, metrics)
            if trainer.logger is not None:
                show_topics(trainer.logger.experiment, predictor, step)  # type: ignore[attr-defined]

            loss = metrics.get("validation/loss", math.inf)
            on_schedule = step % self.interval == 0
            # A check that a signal forced must not change what a resumed run goes on to choose.
            counts = on_schedule or self.signal is None or not self.best_step
            if improved := counts and not loss > self.best_loss:
                self.best_loss, self.best_step = loss, step
            if on_schedule:
                self.stale_checks = 0 if improved else self.stale_checks + 1
            progress = learner.get_progress() | {"supervisor": self.state_dict()}
            save_checkpoint(self.last, predictor, progress)
            if improved:
                copy_checkpoint(self.last, self.best)
        self.reporter.start_clock(learner)
