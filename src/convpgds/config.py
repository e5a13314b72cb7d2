"""Hydra's part: overrides in, plain settings out."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, cast

import yaml
from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from convpgds.errors import UserError
from convpgds.storage import atomic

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


def overridden_keys(overrides: Sequence[str]) -> list[str]:
    """The key or group that each override names, such as `data` or `model.filters`."""
    return [override.partition("=")[0].lstrip("+~") for override in overrides]


def inherit(stored: Config, given: Config, keys: Sequence[str]) -> Config:
    """A checkpoint's config, with what the user named in `keys` taken from `given` instead.

    Stored values never pass through OmegaConf, whose interpolations would run.
    """
    merged = deepcopy(stored)
    for key in keys:
        *groups, name = key.split(".")
        source, target = given, merged
        for group in groups:
            source, target = source[group], target.setdefault(group, {})
        if name in source:
            target[name] = deepcopy(source[name])
    return merged


def save_config(path: Path, config: Config) -> None:
    with atomic(path) as partial:
        partial.write_text(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), "utf-8")
