"""From a command's settings to its `run`. Heavy libraries load only here."""

import gc
import os
import sys
import tempfile
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from types import ModuleType
from typing import Any

from convpgds.errors import UserError


def run(command: str, settings: Any) -> Any:
    if command not in ("explore", "train"):
        return _load(command).run(settings)
    from convpgds.io import progress

    try:
        tempfile.gettempdir()  # Lightning's imports need one
    except FileNotFoundError:
        raise UserError("Cannot write temporary files. Free some space, or set TMPDIR.") from None
    with progress.showing_stages(settings.shows_stages):
        with progress.stage("Loading libraries"), _reading_early(command, settings):
            module = _load(command)
        return module.run(settings)


def _reading_early(command: str, settings: Any) -> AbstractContextManager[None]:
    from convpgds.cli.early_reading import reading_early

    loaded = f"convpgds.cli.{command}" in sys.modules
    spare_core = (os.cpu_count() or 1) > 1 and settings.trainer.strategy != "ddp"
    return reading_early(settings.data) if spare_core and not loaded else nullcontext()


def _load(command: str) -> ModuleType:
    """What libraries make lasts, so the collector need not search it: not now, nor at exit."""
    if (name := f"convpgds.cli.{command}") in sys.modules or not gc.isenabled():
        return import_module(name)
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()
