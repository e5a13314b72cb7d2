"""One chain's run, from a corpus to finished checkpoints."""

import math
import signal
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, Self

from convpgds.analysis.scorecard import Metrics
from convpgds.config.overrides import save_config
from convpgds.config.plan import Plan
from convpgds.config.schema import to_plain
from convpgds.errors import Interrupted, UserError
from convpgds.fitted.checkpoint import (
    Content,
    check_resumable,
    read_checkpoint,
    to_content,
    to_predictor,
    without_tokens,
    write_checkpoint,
)
from convpgds.fitted.predictor import Predictor
from convpgds.inference.compiling import wait_for_compiler
from convpgds.io import progress
from convpgds.kernels.cpu.jit import is_compiled
from convpgds.kernels.devices import choose_device
from convpgds.labels.supervision import Supervision
from convpgds.networks.assembly import Model
from convpgds.training.callbacks import BestAndLast, Reporter, StopAtEndOrSignal, StopWhenSettled
from convpgds.training.data import TextDataModule
from convpgds.training.finishing import described, finish
from convpgds.training.learner import History
from convpgds.training.preparation import build
from convpgds.training.trainer import build_trainer, explained, quiet_lightning

# A Trainer saves and restores what all threads share: torch's generator, and the warning filters.
_ONE_AT_A_TIME = threading.Lock()


class Resumed(NamedTuple):
    path: Path
    content: Content

    @classmethod
    def read(cls, path: Path) -> Self:
        if (content := read_checkpoint(path))["progress"] is None:
            raise UserError(
                f"{path} was saved for prediction only, and cannot be resumed; give a run's "
                "last.ckpt."
            )
        return cls(path, content)


class Fit(NamedTuple):
    predictor: Predictor  # of the best checkpoint
    metrics: Metrics
    traces: dict[str, list[float]]


def fit(
    plan: Plan,
    supervision: Supervision,
    out: Path,
    say: Callable[[str], None],
    chain: int = 0,
    resume: Resumed | None = None,
    model: Model | None = None,
) -> Fit | None:
    """Write the plan, checkpoints and curves to `out`. Only rank 0 gets a result."""
    device, resumed = (
        choose_device(plan.backend, plan.trainer.accelerator),
        resume and resume.content,
    )
    if resumed is not None:
        check_resumable(resumed, plan, supervision.sample.corpus)
    with progress.stage("Finding a start"):
        learner, data = build(plan, supervision, chain, model, start=resume is None)
    compiled = device == "cuda" or plan.backend == "reference" or is_compiled()
    if not compiled:
        wait_for_compiler()
    stopper = StopAtEndOrSignal()
    reporter = Reporter(plan.trainer.enable_progress_bar, compiled)
    checkpoints, patience = BestAndLast(out / "checkpoints", stopper), plan.patience or math.inf
    with _ONE_AT_A_TIME, quiet_lightning():
        callbacks = [StopWhenSettled(), stopper, reporter, checkpoints]
        trainer = build_trainer(data, device, out, callbacks, resumed)
        step, n_steps = resumed["progress"]["step"] if resumed else 0, trainer.max_steps
        if trainer.is_global_zero:
            say(_describe(data, trainer.world_size, step, n_steps, device))
            save_config(out / "config.yaml", to_plain(plan))
            if resume is not None:
                _carry_over(checkpoints, resume.content, resume.path)
        history = History(**resumed["progress"]["supervisor"]) if resumed else History()
        over = history.stale_checks >= patience or history.has_settled(plan.tolerance)
        if step < n_steps and (not over or step < (trainer.min_steps or 0)):
            with explained(out), closing(reporter):
                path = resume and resume.path.absolute()
                trainer.fit(learner, datamodule=data, ckpt_path=path)
            step, history = learner.steps_done, learner.history
    if not trainer.is_global_zero:
        return None
    if stopper.signal:
        name = signal.Signals(stopper.signal).name
        raise Interrupted(f"{name} at step {step:,}; a checkpoint is saved.", stopper.signal)
    if step < n_steps and history.stale_checks >= patience:
        say(f"Stopped at step {step:,}: validation loss stopped falling (patience=null goes on).")
    elif step < n_steps and history.has_settled(plan.tolerance):
        say(f"Stopped at step {step:,}: the themes have settled (tolerance=null goes on).")
    metrics = reporter.speed() | {"train/steps": step, "train/best_step": history.best_step}

    if learner.is_ending:  # its last check has saved the finished model
        predictor = learner.finished()
        predictor.model.to(trainer.strategy.root_device)  # from where Lightning leaves it
    else:
        del learner, trainer, data
        predictor = _finish_saved(checkpoints, history.best_step == step, plan, supervision, device)
    return Fit(predictor, metrics, history.traces)


def _carry_over(checkpoints: BestAndLast, resumed: Content, path: Path) -> None:
    """Bring the resumed checkpoint, and the best one so far, into this run's folder."""
    step, history = resumed["progress"]["step"], resumed["progress"]["supervisor"]
    best = path.with_name("best.ckpt")
    if history["best_step"] == step:
        best = path
    elif not _is_step_of(best, resumed, history["best_step"]):
        best, history["best_step"], history["best_loss"] = path, step, math.inf
    write_checkpoint(
        checkpoints.best, without_tokens(resumed if best == path else read_checkpoint(best))
    )
    if path.resolve() != checkpoints.last.resolve():
        write_checkpoint(checkpoints.last, resumed)


def _is_step_of(path: Path, run: Content, step: int) -> bool:
    with suppress(UserError):
        content = read_checkpoint(path)
        same_data = content["fingerprint"] == run["fingerprint"]
        return same_data and (content["progress"] or {}).get("step") == step
    return False


def _finish_saved(
    checkpoints: BestAndLast, best_is_last: bool, plan: Plan, supervision: Supervision, device: str
) -> Predictor:
    """Finish the best checkpoint. Where the last is another, its head classifies with no probe."""
    source = supervision.sample.source
    content = read_checkpoint(checkpoints.last if best_is_last else checkpoints.best)
    predictor = finish(to_predictor(content, plan, plan.backend, device, source), supervision)
    content = to_content(predictor, content["progress"])
    write_checkpoint(checkpoints.best, without_tokens(content))
    if not best_is_last:
        content = read_checkpoint(checkpoints.last)
        last = to_predictor(content, plan, plan.backend, device, source)
        content = to_content(described(last, supervision.sample), content["progress"])
    write_checkpoint(checkpoints.last, content)
    return predictor


def _describe(data: TextDataModule, world_size: int, step: int, n_steps: int, device: str) -> str:
    plan, stream = data.plan, data.stream(world_size)
    most = "at most " if plan.tolerance else ""
    batches = "" if data.method == "gibbs" else f" of {stream.random.size:,} documents"
    resumed = f", resumed after step {step:,}" if step else ""
    labels = ""
    if plan.has_head and stream.labelled is None:
        labels = " Every training document has a label, so training is supervised."
    elif plan.has_head:
        labels = " Only some documents have labels, so training is semi-supervised."
    place = "GPU" if device == "cuda" else "CPU"
    return f"Training on the {place}: {most}{n_steps:,} steps{batches}{resumed}.{labels}"
