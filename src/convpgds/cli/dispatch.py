"""From a command's settings to its `run`. Heavy libraries load only here."""

import gc
import os
import sys
import tempfile
from contextlib import ExitStack, nullcontext
from importlib import import_module
from types import ModuleType
from typing import Any

from convpgds.errors import UserError


def run(command: str, settings: Any) -> Any:
    if command not in ("explore", "train"):
        return _load(f"cli.{command}").run(settings)
    from convpgds.cli.early_reading import reading_early
    from convpgds.io import progress

    try:
        tempfile.gettempdir()  # Lightning's imports need one
    except FileNotFoundError:
        raise UserError("Cannot write temporary files. Free some space, or set TMPDIR.") from None
    spare_core = (os.cpu_count() or 1) > 1 and settings.trainer.strategy != "ddp"
    early = spare_core and f"convpgds.cli.{command}" not in sys.modules
    with progress.showing_stages(settings.shows_stages), ExitStack() as whole_run:
        reading = reading_early(settings.data) if early else nullcontext()
        with progress.stage("Loading libraries"), reading:
            if early and settings.backend in ("auto", "cpu"):
                whole_run.enter_context(_load("inference.compiling").compiling_early())
            module = _load(f"cli.{command}")
        return module.run(settings)


def _load(module: str) -> ModuleType:
    """What libraries make lasts, so the collector need not search it: not now, nor at exit."""
    if (name := f"convpgds.{module}") in sys.modules or not gc.isenabled():
        return import_module(name)
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()
