"""Lightning's Trainer, set up for a loop that our own callbacks validate, save and end."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.loggers import TensorBoardLogger
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from torch.utils._pytree import tree_map_only

from convpgds.config import Config
from convpgds.errors import UserError, check_choice
from convpgds.training.distributed import CountExchangingDDP
from convpgds.training.modules import Learner

_APPLIED_BY_US = ("max_steps", "max_epochs", "val_check_interval", "log_every_n_steps", "precision")
_TAKE_OBJECTS = {"callbacks", "plugins"}


def check_trainer(config: Config) -> None:
    options, inference = config["trainer"], config["inference"]
    check_choice("trainer.precision", options["precision"], ("32-true", 32, "bf16-mixed"))
    if not isinstance(options["max_time"], str | dict | None):
        raise UserError(f"trainer.max_time is {options['max_time']!r}; write it as DD:HH:MM:SS.")
    if names := sorted(options.keys() & _TAKE_OBJECTS):
        raise UserError(f"trainer.{names[0]} takes Python objects, which settings cannot give.")
    if options["strategy"] == "ddp" and (inference["method"] == "gibbs" or inference["chains"] > 1):
        raise UserError("trainer=ddp is for one chain of inference=hybrid or inference=sgmcmc.")


def build_trainer(config: Config, device: str, out: Path, first_step: int) -> pl.Trainer:
    options = {key: value for key, value in config["trainer"].items() if key not in _APPLIED_BY_US}
    if options["strategy"] == "ddp":
        options["strategy"] = CountExchangingDDP()
    # Purging hides what a killed run had logged after the checkpoint that we resume.
    logger = TensorBoardLogger(
        out, name="tensorboard", version="", default_hp_metric=False, purge_step=first_step + 1
    )
    ours: dict[str, Any] = {
        "accelerator": device,
        "logger": logger if options.get("logger", True) else False,
        "max_epochs": -1,  # the supervisor ends the run
        "default_root_dir": out,
        "enable_checkpointing": False,
        "enable_model_summary": False,
        "enable_progress_bar": False,
        "use_distributed_sampler": False,
    }
    try:
        trainer = pl.Trainer(**options | ours)
    except (MisconfigurationException, AttributeError, TypeError, ValueError) as error:
        raise UserError(f"Bad trainer settings: {error}") from error
    if trainer.world_size > 1 and not isinstance(trainer.strategy, CountExchangingDDP):
        raise UserError("For several devices or nodes, use trainer=ddp.")
    return trainer


def run_trainer(trainer: pl.Trainer, learner: Learner, device: str) -> None:
    if learner.config["trainer"]["precision"] == "bf16-mixed":
        # Lightning would cast the whole step, and with it the samplers and the ELBO.
        for network in filter(None, (learner.model.encoder, learner.model.head)):
            network.forward = _in_bfloat16(network.forward, device)  # type: ignore[method-assign]
    try:
        trainer.fit(learner)
    except MisconfigurationException as error:
        raise UserError(f"Bad trainer settings: {error}") from error
    except OSError as error:  # TensorBoard's events are the only files not written by `storage`
        raise UserError(
            f"Cannot write to {trainer.default_root_dir}: {error.strerror or error}. Checkpoints "
            "written so far are intact."
        ) from error
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):  # a second Ctrl-C
            raise KeyboardInterrupt from None
        raise


def _in_bfloat16(forward: Callable[..., Any], device: str) -> Callable[..., Any]:
    def mixed(*arguments: Any) -> Any:
        with torch.autocast(device, torch.bfloat16):
            return tree_map_only(torch.Tensor, torch.Tensor.float, forward(*arguments))

    return mixed


@contextmanager
def quiet_lightning() -> Iterator[None]:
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
