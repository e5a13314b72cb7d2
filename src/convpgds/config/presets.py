"""The files of `configs/`, as plain data."""

from functools import cache
from pathlib import Path

import yaml

from convpgds.config.schema import Config, flatten

_PACKAGED = Path(__file__).parents[1] / "configs"
CONFIG_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "configs"


@cache
def preset(name: str) -> Config:
    """The values of `configs/<name>.yaml` by their full keys. Treat them as read-only."""
    return flatten(yaml.safe_load((CONFIG_FOLDER / f"{name}.yaml").read_bytes()))
