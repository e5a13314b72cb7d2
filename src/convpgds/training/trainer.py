"""Lightning's Trainer, as our own commands set it up."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.plugins import TorchCheckpointIO
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from convpgds.config.schema import Config, to_plain
from convpgds.errors import UserError
from convpgds.fitted.checkpoint import Content, write_checkpoint
from convpgds.training.board import Board
from convpgds.training.data import TextDataModule
from convpgds.training.distributed import CountExchangingDDP, cluster_of

CHECKS_IN_A_RUN = 5


@dataclass
class CheckpointIO(TorchCheckpointIO):
    """Our format alone, written whole or not at all.

    Lightning's own keys are left out. They would hold a resumed run to the old rates, to the old
    length of an epoch, and to the time that is already spent.
    """

    resumed: Content | None  # read and checked before the Trainer was made

    def save_checkpoint(self, checkpoint: Content, path: Any, storage_options: Any = None) -> None:
        write_checkpoint(Path(path), checkpoint)

    def load_checkpoint(self, *_: Any, **__: Any) -> Content:
        assert self.resumed is not None
        return dict(self.resumed)


def build_trainer(
    data: TextDataModule,
    device: str,
    out: Path,
    callbacks: list[pl.Callback],
    resumed: Content | None = None,
) -> pl.Trainer:
    settings = data.plan.trainer
    options = {key: value for key, value in to_plain(settings).items() if value is not None}
    limits = {
        key: options.pop(key, 0) for key in ("max_steps", "max_epochs", "min_steps", "min_epochs")
    }
    several = settings.strategy == "ddp"
    # Purging hides what a killed run had logged after the checkpoint that we resume.
    first = resumed["progress"]["step"] + 1 if resumed else 1
    logger = Board(out, name="tensorboard", version="", default_hp_metric=False, purge_step=first)
    defaults: Config = {
        "val_check_interval": data.usual_steps // CHECKS_IN_A_RUN,
        "num_sanity_val_steps": 0,
        "enable_model_summary": False,
    }
    with explained(out, AttributeError, RuntimeError, TypeError, ValueError):
        ours: Config = {
            "accelerator": device,
            "devices": settings.devices,
            "strategy": CountExchangingDDP() if several else settings.strategy,
            "logger": logger if options.get("logger", True) else False,
            "callbacks": callbacks,
            "plugins": [CheckpointIO(resumed), cluster_of(several)],
            "min_epochs": 0,
            "max_epochs": -1,
            "check_val_every_n_epoch": None,
            "default_root_dir": out,
            "enable_autolog_hparams": False,
            "enable_checkpointing": bool(callbacks),
            "enable_progress_bar": False,
            "fast_dev_run": False,
        }
        trainer = pl.Trainer(**defaults | options | ours)
    if trainer.world_size > 1 and not several:
        raise UserError("For several devices or nodes, use trainer=ddp.")
    # Epochs become steps, which a resumed run goes on counting. Their length needs the world size.
    epoch = (
        1 if data.method == "gibbs" else data.stream(trainer.world_size).random.batches_in_a_pass
    )
    loop, ends = trainer.fit_loop.epoch_loop, (limits["max_steps"], limits["max_epochs"] * epoch)
    loop.min_steps = max(limits["min_steps"], limits["min_epochs"] * epoch)
    loop.max_steps = min(filter(None, ends), default=max(data.usual_steps, loop.min_steps))
    return trainer


@contextmanager
def explained(out: Path, *mistakes: type[Exception]) -> Iterator[None]:
    mistakes = MisconfigurationException, *mistakes
    try:
        yield
    except mistakes as error:
        raise UserError(f"Bad trainer settings: {error}") from error
    except OSError as error:  # TensorBoard's events are the only files not written by `storage`
        raise UserError(
            f"Cannot write to {out}: {error.strerror or error}. Checkpoints written so far are "
            "intact."
        ) from error
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):  # a second Ctrl-C
            raise KeyboardInterrupt from None
        raise


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Lightning's advice is for those who set up the Trainer, and our users do not."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    usual_hook = threading.excepthook

    def hook(failure: threading.ExceptHookArgs) -> None:
        """TensorBoard raises its thread's error again in ours, where `explained` words it."""
        if not type(failure.thread).__module__.startswith("tensorboard."):
            usual_hook(failure)

    with warnings.catch_warnings():
        threading.excepthook = hook
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        for logger in loggers:
            logger.setLevel(logging.WARNING)
        try:
            yield
        finally:
            threading.excepthook = usual_hook
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
