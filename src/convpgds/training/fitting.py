"""One run of Lightning's loop, from a corpus to finished checkpoints."""

import logging
import signal
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pytorch_lightning as pl
import torch
from pytorch_lightning.loggers import TensorBoardLogger
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from convpgds.analysis.evaluation import Metrics
from convpgds.analysis.predictor import Predictor
from convpgds.config import Config, save_config
from convpgds.errors import Interrupted, UserError
from convpgds.text import Corpus
from convpgds.training.callbacks import FiniteGuard, Reporter
from convpgds.training.checkpoint import Content, read_checkpoint, save_checkpoint, to_predictor
from convpgds.training.distributed import CountExchangingDDP
from convpgds.training.modules import Learner
from convpgds.training.preparation import build_learner
from convpgds.training.settings import choose_device, default_steps
from convpgds.training.supervisor import Supervisor, copy_checkpoint
from convpgds.training.validation import complete

CHECKS_IN_A_RUN = 5
_OUR_LOOP_KEYS = ("max_steps", "max_epochs", "val_check_interval", "log_every_n_steps")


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
    """Train, writing checkpoints and TensorBoard events to `out`. Only the first process returns."""
    device = choose_device(config["backend"], config["trainer"]["accelerator"])
    with _quiet_lightning(), torch.random.fork_rng(devices=[]):
        trainer = _build_trainer(config, device, out)
        learner = build_learner(config, corpus, trainer.world_size, chain, resumed)
        supervisor = _attach_callbacks(trainer, learner, out)
        if resumed is not None:
            _carry_over(supervisor, resumed, Path(config["resume"]), trainer.is_global_zero)
        if trainer.is_global_zero:
            say(_describe(learner, supervisor.n_steps, device))
            save_config(out / "config.yaml", learner.config)
        if learner.steps_done < supervisor.n_steps:
            trainer.fit(learner)
    if supervisor.signal is not None:
        raise Interrupted(
            f"{signal.Signals(supervisor.signal).name} at step {learner.steps_done}. Continue with "
            f"`convpgds train resume={supervisor.last} out={out}`.",
            supervisor.signal,
        )
    if not trainer.is_global_zero:
        return None
    metrics = supervisor.reporter.speed() | {"train/steps": learner.steps_done}
    same = supervisor.best_step == learner.steps_done
    del learner, trainer
    predictor = _finish(supervisor.best, config, corpus, device, with_probe=True)
    if same:
        copy_checkpoint(supervisor.best, supervisor.last)
    else:  # only a run with a head can differ, and its head classifies
        _finish(supervisor.last, config, corpus, device, with_probe=False)
    return Fit(predictor, metrics | {"train/best_step": supervisor.best_step}, supervisor.traces)


def _build_trainer(config: Config, device: str, out: Path) -> pl.Trainer:
    options = {key: value for key, value in config["trainer"].items() if key not in _OUR_LOOP_KEYS}
    if options["strategy"] == "ddp":
        options["strategy"] = CountExchangingDDP()
    logger = TensorBoardLogger(out, name="tensorboard", version="", default_hp_metric=False)
    ours: dict[str, Any] = {
        "accelerator": device,
        "logger": logger if options.get("logger", True) else False,
        "max_epochs": -1,  # the supervisor ends the run
        "enable_checkpointing": False,
        "enable_model_summary": False,
        "enable_progress_bar": False,
        "use_distributed_sampler": False,
    }
    try:
        trainer = pl.Trainer(default_root_dir=out, **options | ours)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise UserError(f"Bad trainer settings: {error}") from error
    if trainer.world_size > 1 and not isinstance(trainer.strategy, CountExchangingDDP):
        raise UserError("For several devices or nodes, use trainer=ddp.")
    if trainer.world_size > 1 and config["inference"]["method"] == "gibbs":
        raise UserError(
            "inference=gibbs runs in one process; use sgmcmc or hybrid with trainer=ddp."
        )
    return trainer


def _attach_callbacks(trainer: pl.Trainer, learner: Learner, out: Path) -> Supervisor:
    options, stream, method = learner.config["trainer"], learner.stream, learner.settings.method
    usual = default_steps(method, stream.corpus.token_counts[stream.indices])
    epoch = 1 if method == "gibbs" else stream.random.batches_in_a_pass
    limits = options["max_steps"] or 0, (options["max_epochs"] or 0) * epoch
    n_steps = min((limit for limit in limits if limit > 0), default=usual)
    interval = options["val_check_interval"] or usual // CHECKS_IN_A_RUN

    guard = FiniteGuard()
    reporter = Reporter(n_steps, options["log_every_n_steps"] or 10, options["enable_progress_bar"])
    supervisor = Supervisor(out / "checkpoints", n_steps, interval, guard, reporter)
    trainer.callbacks += [guard, reporter, supervisor]  # type: ignore[attr-defined]
    return supervisor


def _carry_over(supervisor: Supervisor, resumed: Content, path: Path, writes: bool) -> None:
    """Bring the resumed checkpoint, and the best one so far, into this run's folder."""
    supervisor.load_state_dict(resumed["progress"]["supervisor"])
    step, best = resumed["progress"]["step"], path.with_name("best.ckpt")
    if supervisor.best_step == step:
        best = path
    elif not best.is_file() or read_checkpoint(best)["progress"]["step"] != supervisor.best_step:
        best, supervisor.best_step, supervisor.best_loss = path, step, float("inf")
    for source, target in ((best, supervisor.best), (path, supervisor.last)):
        if writes and source.resolve() != target.resolve():
            copy_checkpoint(source, target)


def _finish(path: Path, config: Config, corpus: Corpus, device: str, with_probe: bool) -> Predictor:
    content = read_checkpoint(path)
    predictor = to_predictor(content, backend=config["backend"], device=device)
    predictor = complete(predictor, corpus, with_probe)
    save_checkpoint(path, predictor, content["progress"])
    return predictor


def _describe(learner: Learner, n_steps: int, device: str) -> str:
    config, method = learner.config, learner.settings.method
    model = ("CPFA", "conv-PGDS", "bi-conv-PGDS")[config["model"]["directions"]]
    batches = "" if method == "gibbs" else f" of {learner.stream.random.size:,} documents"
    if learner.model.head is None:
        labels = "The topics are learned without labels"
        labels += (
            "; a linear probe classifies."
            if len(learner.stream.corpus.codebook.classes) > 1
            else "."
        )
    elif learner.stream.labelled is None:
        labels = "Every training document has a label, so training is supervised."
    else:
        labels = "Only some documents have labels, so training is semi-supervised."
    return (
        f"Training {model} with {config['model']['filters']} filters by {method} on the "
        f"{'GPU' if device == 'cuda' else 'CPU'}: {n_steps:,} steps{batches}.\n{labels}"
    )


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Lightning's advice is about loops that it runs in the usual way, and is noise here."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        for logger in loggers:
            logger.setLevel(logging.WARNING)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
