"""Training settings that no other layer checks, and the defaults that follow the data."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import torch

from convpgds.config import Config
from convpgds.errors import UserError, check_choice, check_count, check_positive
from convpgds.kernels import BACKENDS
from convpgds.text import Corpus

TOKENS_IN_A_BATCH = 6_000


@dataclass(frozen=True)
class LossSettings:
    """`configs/loss/semi_supervised.yaml` explains each field."""

    name: str
    generative_weight: float
    classification_weight: float
    self_training: float
    class_weights: str | None
    adversarial: float = 0.0  # older checkpoints lack it

    def __post_init__(self) -> None:
        check_choice("loss.name", self.name, ("semi_supervised", "supervised", "unsupervised"))
        check_choice("loss.class_weights", self.class_weights, (None, "balanced"))
        check_positive("loss.classification_weight", self.classification_weight)
        for name in ("generative_weight", "self_training", "adversarial"):
            check_positive(f"loss.{name}", getattr(self, name), or_zero=True)


@dataclass(frozen=True)
class OptimizerSettings:
    """`configs/train.yaml` explains each field."""

    learning_rate: float
    embedding_rate: float
    output_rate: float | None = None  # older checkpoints lack it

    def __post_init__(self) -> None:
        check_positive("optimizer.learning_rate", self.learning_rate)
        check_positive("optimizer.embedding_rate", self.embedding_rate, or_zero=True)
        if self.output_rate is not None:
            check_positive("optimizer.output_rate", self.output_rate)


def build(kind: type, config: Config, group: str) -> Any:
    """A settings class from its config group."""
    try:
        return kind(**config[group])
    except TypeError as error:
        raise UserError(
            f"Bad {group} settings: {str(error).partition('() ')[2] or error}."
        ) from error


def check_evaluation(config: Config) -> None:
    settings = config["evaluation"]
    check_choice("evaluation.part", settings["part"], ("test", "validation"))
    for name in ("sample", "baseline"):
        check_choice(f"evaluation.{name}", settings[name], (True, False))
    for name, least in (("burn_in", 0), ("sweeps", 1), ("perplexity_tokens", 1)):
        check_count(f"evaluation.{name}", settings[name], least)


def check_training(config: Config) -> None:
    check_count("seed", config["seed"], 0)
    check_choice("start", config["start"], ("word_clusters", "random"))
    if config["model"]["anchor"] and config["start"] != "word_clusters":
        raise UserError("model.anchor ties words to their clusters; use start=word_clusters.")
    build(OptimizerSettings, config, "optimizer")
    if config["patience"] is not None:
        check_count("patience", config["patience"])
    for name in ("max_steps", "max_epochs", "val_check_interval", "log_every_n_steps"):
        if config["trainer"][name] not in (None, -1):
            check_count(f"trainer.{name}", config["trainer"][name])
    check_evaluation(config)


def import_modules(names: list[str]) -> None:
    """Import the modules that the user named, so that their encoders and heads can be built."""
    for name in names:
        try:
            import_module(str(name))
        except (ImportError, TypeError, ValueError) as error:
            raise UserError(f"Cannot import {name!r}: {error}. Is it on PYTHONPATH?") from error


def choose_device(backend: str, accelerator: str = "auto") -> str:
    """`cpu` or `cuda`, refusing at once what this machine cannot do."""
    check_choice("backend", backend, BACKENDS)
    check_choice("trainer.accelerator", accelerator, ("auto", "cpu", "gpu", "cuda"))
    wanted = {"cpu": "cpu", "gpu": "cuda", "cuda": "cuda"}
    devices = {wanted[name] for name in (backend, accelerator) if name in wanted}
    if "cuda" in devices and not torch.cuda.is_available():
        cause = "backend=cuda" if backend == "cuda" else f"trainer.accelerator={accelerator}"
        raise UserError(f"{cause} needs an NVIDIA GPU, and torch finds none. Use backend=cpu.")
    if len(devices) > 1:
        raise UserError(f"backend={backend} cannot run with trainer.accelerator={accelerator}.")
    device = devices.pop() if devices else "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cuda" and backend != "reference":
        import_module("convpgds.kernels.cuda.backend").check_available()
    return device


def choose_loss(name: str, corpus: Corpus) -> str:
    """The default loss needs two classes to tell apart, and goes without labels otherwise."""
    codebook = corpus.codebook
    if corpus.labelled[corpus.train].any() and len(codebook.classes) >= 2:
        return name
    if name == "supervised":
        raise UserError(
            f"loss=supervised needs training labels in two classes, and the data has "
            f"{len(codebook.classes)}. Check data.label, or use loss=unsupervised."
        )
    return "unsupervised"


def default_batch_size(method: str, token_counts: np.ndarray) -> int:
    """About 25 film reviews' worth of text; more for SG-MCMC, whose steps are cheap."""
    tokens = TOKENS_IN_A_BATCH * (4 if method == "sgmcmc" else 1)
    return int(np.clip(round(tokens / token_counts.mean()), 4, max(len(token_counts) // 8, 4)))


def default_steps(method: str, token_counts: np.ndarray) -> int:
    """Grows as the cube root of the text: many passes over a small corpus, few over a large one."""
    if method == "gibbs":
        return 200
    steps = {"hybrid": 800, "sgmcmc": 250}[method] * (token_counts.sum() / 500_000) ** (1 / 3)
    return max(50 * round(steps / 50), 100)
