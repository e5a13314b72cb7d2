"""The `convpgds` command. Heavy libraries load only once a command really runs."""

import sys
from collections.abc import Sequence
from importlib import import_module

from convpgds import __version__
from convpgds.errors import UserError

# Each has `configs/<name>.yaml` and a module `cli/<name>.py` with `run(config)`.
COMMANDS = {
    "train": "Learn phrase topics, and a classifier if there are labels",
    "evaluate": "Score a checkpoint on test data",
    "predict": "Write each document's class and probabilities",
    "embed": "Write each document's topic proportions",
    "topics": "Show or export the phrase topics",
    "report": "Write a self-contained HTML report",
    "tucker": "Fit a sparse Poisson Tucker decomposition to a count tensor",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    command, *overrides = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        if command in ("-h", "--help"):
            print(_overview())
        elif command == "--version":
            print(__version__)
        elif command not in COMMANDS:
            raise UserError(f"There is no command {command!r}; choose from {', '.join(COMMANDS)}.")
        elif {"-h", "--help"} & set(overrides):
            print(_settings(command, [item for item in overrides if not item.startswith("-")]))
        else:
            _run(command, overrides)
    except UserError as error:
        print(f"convpgds: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _run(command: str, overrides: list[str]) -> None:
    from convpgds.config import load_config

    config = load_config(command, overrides)
    import_module(f"convpgds.cli.{command}").run(config)


def _overview() -> str:
    commands = "\n".join(f"  {name:<10}{purpose}" for name, purpose in COMMANDS.items())
    return (
        f"usage: convpgds COMMAND [key=value ...]\n\n{commands}\n\n"
        "`convpgds COMMAND --help` lists a command's settings."
    )


def _settings(command: str, overrides: list[str]) -> str:
    from convpgds.config import CONFIG_FOLDER

    text = (CONFIG_FOLDER / f"{command}.yaml").read_text("utf-8")
    return f"usage: convpgds {command} [key=value ...]\n\n{COMMANDS[command]}.\n\n{text}"
