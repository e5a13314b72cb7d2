"""Hydra's part: overrides in, plain settings out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from convpgds.errors import UserError

Config = dict[str, Any]

_PACKAGED = Path(__file__).with_name("configs")
CONFIG_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "configs"


def load_config(name: str, overrides: Sequence[str] = ()) -> Config:
    """`configs/<name>.yaml` with Hydra overrides applied, resolved into plain values."""
    try:
        with initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
            config = compose(name, list(overrides))
        if missing := sorted(OmegaConf.missing_keys(config)):
            raise UserError(f"Give {' and '.join(f'{key}=...' for key in missing)}")
        return cast(Config, OmegaConf.to_container(config, resolve=True))
    except (HydraException, OmegaConfBaseException) as error:
        cause = str(error).split("Config search path")[0].split("To append")[0].split("See http")[0]
        raise UserError(
            f"Bad override: {' '.join(cause.split())} (`convpgds {name} --help` lists the settings)"
        ) from error
