"""The `convpgds` command. Heavy libraries load only once a command really runs."""

import io
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from textwrap import indent
from typing import Any

from convpgds import __version__
from convpgds.errors import Interrupted, UserError

# Each has `configs/<name>.yaml` and a module `cli/<name>.py` with `run(config)`.
COMMANDS = {
    "train": "Learn phrase topics, and a classifier if there are labels",
    "evaluate": "Score a checkpoint on test data",
    "predict": "Write each document's class and probabilities",
    "embed": "Write each document's topic proportions",
    "topics": "Show or export the phrase topics",
    "report": "Write a self-contained HTML report",
    "export": "Write the filters, transitions and sentence weights as tables and arrays",
    "tucker": "Fit a sparse Poisson Tucker decomposition to a count tensor",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    command, *overrides = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace", line_buffering=True)
    try:
        if command in ("-h", "--help"):
            print(_overview())
        elif command == "--version":
            print(__version__)
        elif command not in COMMANDS:
            raise UserError(f"There is no command {command!r}; choose from {', '.join(COMMANDS)}.")
        elif {"-h", "--help"} & set(overrides):
            print(_settings(command))
        else:
            _run(command, overrides)
    except UserError as error:
        print(f"convpgds: {error}", file=sys.stderr)
        return 2
    except Interrupted as interruption:
        print(f"convpgds: {interruption}", file=sys.stderr)
        return interruption.exit_status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `convpgds topics ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0


def _run(command: str, arguments: list[str]) -> None:
    from convpgds.config import load_config, overridden_keys

    def run_once(overrides: list[str]) -> Any:
        config = load_config(command, overrides)
        if command != "tucker":  # these inherit from a checkpoint whatever the user did not give
            config["given"] = overridden_keys(overrides)
        return import_module(f"convpgds.cli.{command}").run(config)

    overrides = [argument for argument in arguments if argument not in ("-m", "--multirun")]
    for override in overrides:
        if "=" not in override and not override.startswith("~"):
            raise UserError(f"Cannot understand {override!r}: settings are written key=value.")
    if len(overrides) == len(arguments):
        run_once(overrides)
    else:
        from convpgds.cli.multirun import multirun

        multirun(command, run_once, overrides)


def _overview() -> str:
    commands = "\n".join(f"  {name:<10}{purpose}" for name, purpose in COMMANDS.items())
    return (
        f"usage: convpgds COMMAND [key=value ...] [--multirun]\n\n{commands}\n\n"
        "`convpgds COMMAND --help` lists a command's settings."
    )


def _settings(command: str) -> str:
    """The command's config as it is written, comments included, and then each default group's."""
    from convpgds.config import CONFIG_FOLDER

    parts = [(CONFIG_FOLDER / f"{command}.yaml").read_text("utf-8")]
    for group, option in re.findall(r"^  - (\w+): (?!null)(\w+)", parts[0], re.MULTILINE):
        path = CONFIG_FOLDER / group / f"{'file' if group == 'data' else option}.yaml"
        parts.append(f"{group}:\n{indent(path.read_text('utf-8'), '  ')}")
    usage = f"usage: convpgds {command} [key=value ...]\n\n{COMMANDS[command]}.\n"
    return "\n".join([usage, *parts])
