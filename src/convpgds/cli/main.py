"""The `convpgds` command. Heavy libraries load only once a command really runs."""

import gc
import io
import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from convpgds import __version__
from convpgds.errors import Interrupted, UserError, printable
from convpgds.io.subprocesses import without_working_folder

# Each has a class of settings, and a module `cli/<name>.py` with `run(settings)`.
COMMANDS = {
    "explore": ("cli.settings:Explore", "Find what documents are about, and write a report"),
    "themes": ("cli.settings:Themes", "Show or export the themes"),
    "passages": ("cli.analysis_settings:Passages", "Split documents into stretches of one theme"),
    "trends": ("cli.analysis_settings:Trends", "Write each theme's share by time or by group"),
    "edit": ("cli.analysis_settings:Edit", "Name, merge and hide themes"),
    "update": ("cli.analysis_settings:Update", "Go on with new documents, and keep the themes"),
    "train": ("cli.settings:Train", "Learn phrase topics, and a classifier if there are labels"),
    "suggest": ("cli.analysis_settings:Suggest", "Write the documents most worth labelling next"),
    "evaluate": ("cli.settings:Evaluate", "Score a checkpoint on test data"),
    "predict": ("cli.settings:Predict", "Write each document's class and probabilities"),
    "embed": ("cli.settings:Embed", "Write each document's shares of the topics or themes"),
    "topics": ("cli.settings:Topics", "Show or export the phrase topics"),
    "report": ("cli.settings:Report", "Write a self-contained HTML report"),
    "export": ("cli.settings:Export", "Write the filters, transitions and sentence weights"),
    "tucker": ("tucker.settings:TuckerCommand", "Find patterns and group differences in a tensor"),
}


@without_working_folder()
def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace", line_buffering=True)
    try:
        if command in ("-h", "--help"):
            print(_overview())
        elif command == "--version":
            print(__version__)
        elif command not in COMMANDS:
            raise UserError(f"There is no command {command!r}; choose from {', '.join(COMMANDS)}.")
        else:
            from convpgds.cli.launch import launch

            kind, purpose = COMMANDS[command]
            launch(command, purpose, resolve_name(f"convpgds.{kind}"), rest)
    except KeyboardInterrupt as interruption:
        if isinstance(interruption, Interrupted):
            return _fail(interruption, interruption.exit_status)
        return 130
    except BrokenPipeError:  # as in `convpgds topics ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        return _fail(error, 2)
    return 0


def run(command: str, settings: Any) -> Any:
    if command not in ("explore", "train"):
        return _load(command).run(settings)
    from convpgds.io import progress
    from convpgds.training.forecast import before_reading

    try:
        tempfile.gettempdir()  # Lightning's imports need one
    except FileNotFoundError:
        raise UserError("Cannot write temporary files. Free some space, or set TMPDIR.") from None
    with progress.counting_down(settings.counts_down):
        progress.expect(before_reading(settings))
        with progress.stage("loading"), _reading_ahead(command, settings):
            module = _load(command)
        return module.run(settings)


def _reading_ahead(command: str, settings: Any) -> AbstractContextManager[None]:
    from convpgds.text.early_reading import reading_ahead

    loaded = f"convpgds.cli.{command}" in sys.modules
    spare_core = (os.cpu_count() or 1) > 1 and settings.trainer.strategy != "ddp"
    return reading_ahead(settings.data) if spare_core and not loaded else nullcontext()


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


def _fail(error: BaseException, status: int) -> int:
    print("convpgds:", printable(error, keep="\n"), file=sys.stderr)
    return status


def _overview() -> str:
    commands = "\n".join(f"  {name:<10}{purpose}" for name, (_, purpose) in COMMANDS.items())
    return (
        f"usage: convpgds COMMAND [key=value ...] [Hydra's flags]\n\n{commands}\n\n"
        "`convpgds COMMAND --help` lists a command's settings, and `--hydra-help` the flags."
    )
