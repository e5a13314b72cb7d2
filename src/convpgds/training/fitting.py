"""One chain's run, from a corpus to finished checkpoints."""

import math
import signal
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from convpgds.analysis.scorecard import Metrics
from convpgds.config.overrides import save_config
from convpgds.config.run import RunSettings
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
from convpgds.io import progress
from convpgds.kernels.cpu.jit import is_compiled
from convpgds.kernels.devices import choose_device
from convpgds.networks.assembly import Model
from convpgds.text import Corpus
from convpgds.themes.description import with_themes
from convpgds.training.callbacks import Keeper, Reporter, Settler, Stopper
from convpgds.training.data import TextDataModule
from convpgds.training.finishing import with_phrases, with_probe
from convpgds.training.forecast import usual_seconds
from convpgds.training.learner import History
from convpgds.training.preparation import build
from convpgds.training.trainer import build_trainer, explained, quiet_lightning

# A Trainer saves and restores what all threads share: torch's generator, and the warning filters.
_ONE_AT_A_TIME = threading.Lock()


class Fit(NamedTuple):
    predictor: Predictor  # of the best checkpoint
    metrics: Metrics
    traces: dict[str, list[float]]


def fit(
    settings: RunSettings,
    corpus: Corpus,
    say: Callable[[str], None] = print,
    model: Model | None = None,
    chain: int = 0,
    resumed: Content | None = None,
    *,
    out: Path,
) -> Fit | None:
    """Write the settings, checkpoints and curves to `out`. Only rank 0 gets a result."""
    device = choose_device(settings.backend, settings.trainer.accelerator)
    compiled = device == "cuda" or settings.backend == "reference" or is_compiled()
    progress.expect(usual_seconds(settings, int(corpus.token_counts[corpus.train].sum()), compiled))
    with progress.stage("starting"):
        learner, data = build(settings, corpus, model, chain, start=resumed is None)
    settings, stopper = learner.settings, Stopper()
    reporter = Reporter(settings.trainer.enable_progress_bar, compiled)
    keeper, patience = Keeper(out / "checkpoints", stopper), settings.patience or math.inf
    with _ONE_AT_A_TIME, quiet_lightning():
        trainer = build_trainer(data, device, out, [stopper, Settler(), reporter, keeper], resumed)
        if resumed is not None:
            check_resumable(resumed, settings, corpus)
        step, n_steps = resumed["progress"]["step"] if resumed else 0, trainer.max_steps
        if trainer.is_global_zero:
            say(_describe(data, trainer.world_size, step, n_steps, device))
            save_config(out / "config.yaml", to_plain(settings))
            if resumed is not None and settings.resume is not None:
                _carry_over(keeper, resumed, settings.resume)
        history = History(**resumed["progress"]["supervisor"]) if resumed else History()
        over = history.stale_checks >= patience or history.has_settled(settings.tolerance)
        if step < n_steps and (not over or step < (trainer.min_steps or 0)):
            with explained(out), closing(reporter):
                path = settings.resume.absolute() if resumed and settings.resume else None
                trainer.fit(learner, datamodule=data, ckpt_path=path)
            step, history = learner.steps_done, learner.history
    if not trainer.is_global_zero:
        return None
    if stopper.signal:
        name = signal.Signals(stopper.signal).name
        raise Interrupted(f"{name} at step {step:,}; a checkpoint is saved.", stopper.signal)
    if step < n_steps and history.stale_checks >= patience:
        say(f"Stopped at step {step:,}: validation loss stopped falling (patience=null goes on).")
    elif step < n_steps and history.has_settled(settings.tolerance):
        say(f"Stopped at step {step:,}: the themes have settled (tolerance=null goes on).")
    metrics = reporter.speed() | {"train/steps": step, "train/best_step": history.best_step}

    del learner, trainer, data
    best_is_last = history.best_step == step
    source = keeper.last if best_is_last else keeper.best
    predictor, content = _finish(source, settings, corpus, device, probe=True)
    write_checkpoint(keeper.best, without_tokens(content))
    if not best_is_last:  # only a run with a head can differ, and its head classifies
        content = _finish(keeper.last, settings, corpus, device, probe=False)[1]
    write_checkpoint(keeper.last, content)
    return Fit(predictor, metrics, history.traces)


def _carry_over(keeper: Keeper, resumed: Content, path: Path) -> None:
    """Bring the resumed checkpoint, and the best one so far, into this run's folder."""
    step, history = resumed["progress"]["step"], resumed["progress"]["supervisor"]
    best = path.with_name("best.ckpt")
    if history["best_step"] == step:
        best = path
    elif not _is_step_of(best, resumed, history["best_step"]):
        best, history["best_step"], history["best_loss"] = path, step, math.inf
    write_checkpoint(
        keeper.best, without_tokens(resumed if best == path else read_checkpoint(best))
    )
    if path.resolve() != keeper.last.resolve():
        write_checkpoint(keeper.last, resumed)


def _is_step_of(path: Path, run: Content, step: int) -> bool:
    with suppress(UserError):
        content = read_checkpoint(path)
        same_data = content["fingerprint"] == run["fingerprint"]
        return same_data and (content["progress"] or {}).get("step") == step
    return False


def _finish(
    path: Path, settings: RunSettings, corpus: Corpus, device: str, probe: bool
) -> tuple[Predictor, Content]:
    content = read_checkpoint(path)
    predictor = to_predictor(content, settings, settings.backend, device)
    with progress.stage("describing"):
        predictor = with_themes(with_phrases(predictor.remembering(corpus), corpus), corpus)
    predictor = with_probe(predictor, corpus) if probe else predictor
    return predictor, to_content(predictor, content["progress"])


def _describe(data: TextDataModule, world_size: int, step: int, n_steps: int, device: str) -> str:
    model, stream = data.settings.model, data.stream(world_size)
    name = ("CPFA", "conv-PGDS", "bi-conv-PGDS")[model.directions]
    batches = "" if data.method == "gibbs" else f" of {stream.random.size:,} documents"
    resumed = f", resumed after step {step:,}" if step else ""
    if data.settings.tie_themes:
        labels = "Each class has a theme, and a linear probe on the topics classifies."
    elif not data.has_head:
        probe = len(data.corpus.codebook.classes) > 1
        labels = f"The topics are learned without labels{'; a linear probe classifies' * probe}."
    elif stream.labelled is None:
        labels = "Every training document has a label, so training is supervised."
    else:
        labels = "Only some documents have labels, so training is semi-supervised."
    most = "at most " if data.settings.tolerance else ""
    themes = f"{model.themes} themes and " if model.themes else ""
    return (
        f"Training {name} with {themes}{model.filters} filters by {data.method} on the "
        f"{'GPU' if device == 'cuda' else 'CPU'}: {most}{n_steps:,} steps{batches}{resumed}.\n"
        f"{labels}"
    )
