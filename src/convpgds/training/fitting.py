"""One chain's run, from a corpus to finished checkpoints."""

import signal
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import pytorch_lightning as pl
import torch

from convpgds.analysis.scorecard import Metrics
from convpgds.config import Config, save_config
from convpgds.errors import Interrupted, UserError
from convpgds.predict.checkpoint import (
    Content,
    copy_checkpoint,
    read_checkpoint,
    save_checkpoint,
    to_predictor,
)
from convpgds.predict.predictor import Predictor
from convpgds.text import Corpus
from convpgds.training.callbacks import FiniteGuard, Reporter
from convpgds.training.modules import Learner
from convpgds.training.preparation import build_learner
from convpgds.training.settings import choose_device, default_steps
from convpgds.training.supervisor import Supervisor
from convpgds.training.trainer import build_trainer, quiet_lightning, run_trainer
from convpgds.training.validation import with_phrases, with_probe

CHECKS_IN_A_RUN = 5
_OF_AN_EARLIER_RUN = (
    "tensorboard/events.*",
    "chains/*/tensorboard/events.*",
    "chains/*/checkpoints/*.ckpt",
)


class Fit(NamedTuple):
    predictor: Predictor  # of the best checkpoint
    metrics: Metrics
    traces: dict[str, list[float]]


def fit(
    config: Config,
    corpus: Corpus,
    out: Path,
    say: Callable[[str], None] = print,
    chain: int = 0,
    resumed: Content | None = None,
) -> Fit | None:
    """Write checkpoints and TensorBoard events to `out`. Only the first process gets a result."""
    device = choose_device(config["backend"], config["trainer"]["accelerator"])
    with quiet_lightning(), torch.random.fork_rng(devices=[]):
        trainer = build_trainer(config, device, out, resumed["progress"]["step"] if resumed else 0)
        learner = build_learner(config, corpus, trainer.world_size, chain, resumed)
        supervisor, config = _attach_callbacks(trainer, learner, out), learner.config
        if resumed is not None:
            supervisor.load_state_dict(resumed["progress"]["supervisor"])
        if trainer.is_global_zero:
            say(_describe(learner, supervisor.n_steps, device))
            _take_over(out, config, supervisor, resumed)
        if not supervisor.is_done(learner):
            with closing(supervisor.reporter):
                run_trainer(trainer, learner, device)
    if not trainer.is_global_zero:
        return None
    step = learner.steps_done
    if supervisor.signal is not None:
        name = signal.Signals(supervisor.signal).name
        raise Interrupted(f"{name} at step {step:,}; a checkpoint is saved.", supervisor.signal)
    if step < supervisor.n_steps and supervisor.is_done(learner):
        say(f"Stopped at step {step:,}: validation loss stopped falling (patience=null goes on).")
    metrics = supervisor.reporter.speed()
    metrics |= {"train/steps": step, "train/best_step": supervisor.best_step}

    del learner, trainer
    predictor = _finish(supervisor.best, config, corpus, device, with_phrases, with_probe)
    if supervisor.best_step == step:
        copy_checkpoint(supervisor.best, supervisor.last)
    else:  # only a run with a head can differ, and its head classifies
        _finish(supervisor.last, config, corpus, device, with_phrases)
    return Fit(predictor, metrics, supervisor.traces)


def continues_in_place(out: Path, resume: str | None) -> bool:
    last = out / "checkpoints" / "last.ckpt"
    return resume is not None and Path(resume).expanduser().resolve() == last.resolve()


def _attach_callbacks(trainer: pl.Trainer, learner: Learner, out: Path) -> Supervisor:
    stream, method = learner.stream, learner.settings.method
    # Lightning writes "no limit" as -1.
    options = {key: value for key, value in learner.config["trainer"].items() if value != -1}
    usual = default_steps(method, stream.corpus.token_counts[stream.indices])
    epoch = 1 if method == "gibbs" else stream.random.batches_in_a_pass
    limits = options.get("max_steps"), (options.get("max_epochs") or 0) * epoch
    n_steps = min(filter(None, limits), default=usual)
    interval = options.get("val_check_interval") or usual // CHECKS_IN_A_RUN

    guard, show_bar = FiniteGuard(), options["enable_progress_bar"]
    reporter = Reporter(n_steps, options.get("log_every_n_steps") or 10, show_bar)
    supervisor = Supervisor(out / "checkpoints", n_steps, interval, guard, reporter)
    trainer.callbacks += [guard, reporter, supervisor]  # type: ignore[attr-defined]
    return supervisor


def _take_over(out: Path, config: Config, supervisor: Supervisor, resumed: Content | None) -> None:
    """Now that nothing is left to refuse, clear what would be mistaken for this run's results."""
    save_config(out / "config.yaml", config)
    stale = () if continues_in_place(out, config["resume"]) else _OF_AN_EARLIER_RUN
    if resumed is not None:
        _carry_over(supervisor, resumed, Path(config["resume"]).expanduser())
    for pattern in ("metrics.json", *stale):
        for path in out.glob(pattern):
            path.unlink()


def _carry_over(supervisor: Supervisor, resumed: Content, path: Path) -> None:
    """Bring the resumed checkpoint, and the best one so far, into this run's folder."""
    step, best = resumed["progress"]["step"], path.with_name("best.ckpt")
    if supervisor.best_step == step:
        best = path
    elif not _is_step_of(best, resumed, supervisor.best_step):
        best, supervisor.best_step, supervisor.best_loss = path, step, float("inf")

    for source, target in ((path, supervisor.last), (best, supervisor.best)):
        if source.resolve() != target.resolve():
            copy_checkpoint(source, target)


def _is_step_of(path: Path, run: Content, step: int) -> bool:
    with suppress(UserError):
        content = read_checkpoint(path)
        same_data = content["fingerprint"] == run["fingerprint"]
        return same_data and (content["progress"] or {}).get("step") == step
    return False


def _finish(
    path: Path, config: Config, corpus: Corpus, device: str, *stages: Callable[..., Predictor]
) -> Predictor:
    content = read_checkpoint(path)
    predictor = to_predictor(content, config, config["backend"], device)
    for stage in stages:
        predictor = stage(predictor, corpus)
    save_checkpoint(path, predictor, content["progress"])
    return predictor


def _describe(learner: Learner, n_steps: int, device: str) -> str:
    config, method = learner.config, learner.settings.method
    model = ("CPFA", "conv-PGDS", "bi-conv-PGDS")[config["model"]["directions"]]
    batches = "" if method == "gibbs" else f" of {learner.stream.random.size:,} documents"
    resumed = f", resumed after step {learner.steps_done:,}" if learner.steps_done else ""
    if learner.model.head is None:
        probe = len(learner.stream.corpus.codebook.classes) > 1
        labels = f"The topics are learned without labels{'; a linear probe classifies' * probe}."
    elif learner.stream.labelled is None:
        labels = "Every training document has a label, so training is supervised."
    else:
        labels = "Only some documents have labels, so training is semi-supervised."
    return (
        f"Training {model} with {config['model']['filters']} filters by {method} on the "
        f"{'GPU' if device == 'cuda' else 'CPU'}: {n_steps:,} steps{batches}{resumed}.\n{labels}"
    )
