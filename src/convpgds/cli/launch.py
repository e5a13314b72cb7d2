"""From a command's arguments to its help, its one run, or Hydra's own entry point."""

import os
import sys
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from convpgds.cli import sweep
from convpgds.cli.dispatch import run
from convpgds.cli.help import describe
from convpgds.config.overrides import (
    as_typed,
    explained,
    load_settings,
    overridden_keys,
    register,
    to_settings,
)
from convpgds.config.presets import CONFIG_FOLDER
from convpgds.config.schema import Command, Config
from convpgds.errors import UserError

_WITH_A_VALUE = (
    "-c --cfg -p --package -cd --config-dir -cp --config-path -cn --config-name -i --info"
)
_FLAGS = f"{_WITH_A_VALUE} -m --multirun -r --run --resolve --hydra-help".split()
_RAISE = "HYDRA_FULL_ERROR"  # or Hydra prints its own traceback, and exits with status 1


def launch(command: str, purpose: str, kind: type[Command], arguments: list[str]) -> None:
    if {"-h", "--help"} & set(arguments):
        print(f"usage: convpgds {command} [key=value ...]\n\n{purpose}.\n\n{describe(kind)}")
        return
    overrides, flags = [], []
    for before, argument in zip(["", *arguments], arguments, strict=False):
        if argument.partition("=")[0] in _FLAGS or before in _WITH_A_VALUE.split():
            flags.append(argument)
        elif ("=" in argument and argument[0] != "-") or argument.startswith("~"):
            overrides.append(argument)
        else:
            raise UserError(f"Cannot understand {argument!r}: settings are written key=value.")
    if flags or any(key.startswith("hydra") for key in overridden_keys(overrides)):
        _through_hydra(command, kind, overrides, flags)
    else:  # the same, without composing twice
        run(command, load_settings(kind, overrides))


def _through_hydra(
    command: str, kind: type[Command], overrides: list[str], flags: list[str]
) -> None:
    launched_as = sys.argv

    def job(config: DictConfig) -> Any:
        sys.argv, state = launched_as, HydraConfig.get()  # Lightning starts further ranks alike
        own, in_sweep = list(state.overrides.task), state.mode == RunMode.MULTIRUN
        if in_sweep or (state.run.dir != "." and "out" not in overridden_keys(own)):
            config.out = state.runtime.output_dir.replace("${", "\\${")
            own.append("out")
        if in_sweep:
            return sweep.run_job(state, command, to_settings(kind, config, own))
        with sweep.fatal():
            return run(command, to_settings(kind, config, own))

    # Hydra makes no folder and no log of its own, since `out` may be a file, or be refused.
    quiet = [{f"override hydra/{log}_logging": "none"} for log in ("job", "hydra")]
    summary = {"_target_": "convpgds.cli.sweep.Summary", "allowed": kind.MULTIRUN}
    own: Config = {"run": {"dir": "."}, "sweep": {"dir": "${out}"}, "output_subdir": None}
    own |= {"job": {"name": command}, "callbacks": {"summary": summary}}
    name = register(kind, overrides, defaults=quiet, hydra=own)
    typed = [as_typed(kind, each, bool({"-m", "--multirun"} & set(flags))) for each in overrides]
    sys.argv, full_error = [f"convpgds {command}", *typed, *flags], os.environ.get(_RAISE, "")
    os.environ[_RAISE] = "1"
    try:
        with explained(), sweep.CLAIM:
            hydra.main(str(CONFIG_FOLDER), name, version_base="1.3")(job)()
    except SystemExit as stop:
        if stop.code:
            raise stop.__cause__ or stop from None
    finally:
        sys.argv, os.environ[_RAISE] = launched_as, full_error
