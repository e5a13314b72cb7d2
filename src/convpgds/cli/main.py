"""The `convpgds` command. Heavy libraries load only once a command really runs."""

import io
import os
import sys
from collections.abc import Sequence
from pkgutil import resolve_name

from convpgds import __version__
from convpgds.errors import Interrupted, UserError, printable
from convpgds.io.subprocesses import without_working_folder

# Each has a class of settings, and a module `cli/<name>.py` with `run(settings)`.
COMMANDS = {
    "explore": ("cli.settings:Explore", "Find what documents are about, and write a report"),
    "themes": ("cli.settings:Themes", "Show or export the themes"),
    "passages": ("cli.analysis_settings:Passages", "Split documents into stretches of one theme"),
    "trends": ("cli.analysis_settings:Trends", "Write each theme's share by time or by group"),
    "effects": ("cli.analysis_settings:Effects", "Regress each theme's share on your columns"),
    "edit": ("cli.analysis_settings:Edit", "Name, merge and hide themes"),
    "update": ("cli.analysis_settings:Update", "Go on with new documents, and keep the themes"),
    "train": ("cli.settings:Train", "Learn phrase topics, and a classifier if there are labels"),
    "suggest": ("cli.analysis_settings:Suggest", "Write the documents most worth labelling next"),
    "prevalence": ("cli.analysis_settings:Prevalence", "Correct each class's share by a sample"),
    "evaluate": ("cli.settings:Evaluate", "Score a checkpoint on test data"),
    "predict": ("cli.settings:Predict", "Write each document's class and probabilities"),
    "embed": ("cli.settings:Embed", "Write each document's shares of the topics or themes"),
    "topics": ("cli.settings:Topics", "Show or export the phrase topics"),
    "report": ("cli.settings:Report", "Write a self-contained HTML report"),
    "export": ("cli.settings:Export", "Write the filters, transitions and sentence weights"),
    "tucker": ("tucker.settings:TuckerCommand", "Find patterns and group differences in a tensor"),
}


# Idle threads of OpenMP and OpenBLAS otherwise spin for milliseconds, on a core that the next
# kernel or another program needs. These are read as the libraries load.
_BRIEF_WAITS = {
    "OMP_WAIT_POLICY": "PASSIVE",
    "GOMP_SPINCOUNT": "2000",
    "OPENBLAS_THREAD_TIMEOUT": "18",  # a power of 2, in cycles
}


@without_working_folder()
def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if not _BRIEF_WAITS.keys() & os.environ.keys():
        os.environ.update(_BRIEF_WAITS)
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


def _fail(error: BaseException, status: int) -> int:
    print("convpgds:", printable(error, keep="\n"), file=sys.stderr)
    return status


def _overview() -> str:
    commands = "\n".join(f"  {name:<12}{purpose}" for name, (_, purpose) in COMMANDS.items())
    return (
        f"usage: convpgds COMMAND [key=value ...] [Hydra's flags]\n\n{commands}\n\n"
        "`convpgds COMMAND --help` lists a command's settings, and `--hydra-help` the flags."
    )
