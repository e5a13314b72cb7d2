"""The model that is measured, and the clocks."""

import resource
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import pytorch_lightning as pl
import torch

from bench.generated import generated_documents
from convpgds.config.overrides import load_settings
from convpgds.config.request import Request
from convpgds.text import Corpus, prepare, prepare_documents
from convpgds.training.data import TextDataModule
from convpgds.training.learner import Learner
from convpgds.training.preparation import build, plan_run
from convpgds.training.stream import Step
from convpgds.training.trainer import build_trainer, quiet_lightning


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def milliseconds(work: Callable[[], object], budget: float = 0.6) -> float:
    """The median over about `budget` seconds of calls, after one that warms up."""
    work()
    times, deadline = [], now() + budget
    while not times or now() < deadline:
        started = now()
        work()
        times.append(now() - started)
    return 1e3 * statistics.median(times)


def peak_gigabytes() -> float:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


class _Stopwatch(pl.Callback):
    def __init__(self, n_steps: int, skipped: int) -> None:
        self.n_steps, self.skipped, self.steps_seen, self.n_tokens = n_steps, skipped, 0, 0

    def on_train_batch_end(self, trainer, learner, outputs, step, index) -> None:
        self.steps_seen += 1
        if self.steps_seen == self.skipped:
            self.started = now()
        elif self.steps_seen > self.skipped:
            self.n_tokens += step.n_tokens
        if self.steps_seen == self.skipped + self.n_steps:
            self.seconds, trainer.should_stop = now() - self.started, True


@dataclass
class Setting:
    """IMDB, or generated text of its shape, at K = 200, V = 30,000, F = 3 and batches of 25."""

    imdb: str | None
    device: str
    quick: bool
    # Parquet files of text and label, for whole commands. Generated text stands in for each.
    newsgroups: str | None = None
    banking77: str | None = None
    ag_news: str | None = None
    multilingual: str | None = None
    documents: int | None = None  # at most, of each
    seeds: int = 1
    warmed: set[tuple[str, ...]] = field(default_factory=set)  # see `commands.warm_up`

    def settings(self, *overrides: str) -> Request:
        fixed = "loss=unsupervised", "data.batch_size=25", f"trainer.accelerator={self.device}"
        data = ["data=imdb", f"data.path='{self.imdb}'"] if self.imdb else ["data=file"]
        endless = "trainer.max_steps=1000000", "+trainer.limit_val_batches=0"
        return load_settings(Request, [*data, *fixed, *endless, *overrides])

    @cached_property
    def corpus(self) -> Corpus:
        settings = self.settings().data
        if self.imdb:
            return prepare(settings, 0)
        return prepare_documents(generated_documents(6_000 if self.quick else 25_000), settings, 0)

    def new_learner(
        self, *overrides: str, corpus: Corpus | None = None, start: bool = True
    ) -> Learner:
        planned = plan_run(self.settings(*overrides), self.corpus if corpus is None else corpus)
        return build(*planned, start=start)[0]

    @cached_property
    def learner(self) -> Learner:
        """Trained a little, since an untrained model's sums are denser than a real one's."""
        learner = self.new_learner()
        self.time_steps(learner, 30 if self.quick else 150)
        return learner.to(self.device)

    def variant(self, *overrides: str) -> Learner:
        """A copy of `learner` under other settings."""
        learner = self.new_learner(*overrides, start=False)
        learner.load_state_dict(self.learner.state_dict())
        learner.steps_done = self.learner.steps_done
        return learner

    def step_at(self, step: int) -> Step:
        return _data_of(self.learner).stream().at(step).to(self.learner.device)

    def time_steps(self, learner: Learner, n_steps: int, skipped: int = 2) -> tuple[float, float]:
        """Milliseconds and tokens in each whole step of Lightning's loop."""
        watch, data = _Stopwatch(n_steps, skipped), _data_of(learner)
        with TemporaryDirectory() as out, quiet_lightning():
            trainer = build_trainer(data, self.device, Path(out), [])
            trainer.callbacks.append(watch)
            trainer.fit(learner, datamodule=data)
        return 1e3 * watch.seconds / n_steps, watch.n_tokens / n_steps


def _data_of(learner: Learner) -> TextDataModule:
    return TextDataModule(learner.plan, learner.supervision.sample, learner.key)
