"""Our own model, as every section fits it: by the commands' code, in silence, and with no files."""

import time
from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

from convpgds.cli.settings import Explore
from convpgds.config.overrides import load_settings, quoted
from convpgds.config.request import Request
from convpgds.fitted.predictor import Predictor
from convpgds.kernels.devices import choose_device
from convpgds.text import Corpus, prepare
from convpgds.training.learner import Learner
from convpgds.training.preparation import build, plan_run
from convpgds.training.run import running

Result = TypeVar("Result")


class Trained(NamedTuple):
    predictor: Predictor
    corpus: Corpus
    metrics: dict[str, float]


def add_overrides(parser: ArgumentParser, command: str = "train") -> None:
    parser.add_argument("overrides", nargs="*", default=[], help=f"as for `convpgds {command}`")


def data_path(path: str) -> str:
    return f"data.path={quoted(path)}"


def to_train(*overrides: str, kind: type[Request] = Request) -> Request:
    return load_settings(kind, [*overrides, "trainer.enable_progress_bar=false"])


def to_explore(*overrides: str) -> Request:
    return to_train(*overrides, kind=Explore)


def corpus_of(request: Request) -> Corpus:
    return prepare(request.data, request.seed)


def trained(request: Request, corpus: Corpus | None = None) -> Trained:
    """The corpus comes back with any classes that seeds name."""
    with (
        TemporaryDirectory() as out,
        running(replace(request, out=Path(out)), corpus, say=lambda _: None) as run,
    ):
        return Trained(run.predictor, run.corpus, run.metrics)


def untrained(request: Request, corpus: Corpus) -> Learner:
    """The model before its first step. Its `finished()` has the themes and the probe."""
    learner, _ = build(*plan_run(request, corpus))
    return learner.to(choose_device(request.backend, request.trainer.accelerator))


def timed(work: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    """The result, and its CPU seconds over all threads."""
    began = time.process_time()
    return work(*arguments), time.process_time() - began
