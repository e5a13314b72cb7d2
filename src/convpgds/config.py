"""Hydra's part: overrides in, plain settings out."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any, cast

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from convpgds.errors import UserError
from convpgds.storage import atomic

Config = dict[str, Any]

_PACKAGED = Path(__file__).with_name("configs")
CONFIG_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "configs"

_PATH_KEYS = ("out", "ckpt", "resume", "data.path")
_KINDS = {dict: "a group of settings", list: "a list, such as [a,b]", bool: "true or false"}


def load_config(name: str, overrides: Sequence[str] = ()) -> Config:
    """`configs/<name>.yaml` with Hydra overrides applied, resolved into plain values."""
    hint = f"(`convpgds {name} --help` lists the settings)"
    if any(key.startswith("hydra") for key in overridden_keys(overrides)):
        raise UserError(f"Hydra's own settings have no effect here; out= names the output {hint}")
    try:
        composed = _compose(name, [as_typed(override) for override in overrides])
        missing = sorted(OmegaConf.missing_keys(composed))
        config = cast(Config, OmegaConf.to_container(composed, resolve=True))
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        cause = str(error).split("Config search path")[0].split("To append")[0].split("See http")[0]
        raise UserError(f"Bad override: {' '.join(cause.split())} {hint}") from error
    if missing:
        raise UserError(f"Give {' and '.join(f'{key}=...' for key in missing)} {hint}")
    _check_kinds(config, _defaults(name))
    return config


def as_typed(override: str) -> str:
    """Quote what Hydra would refuse or misread, such as `avis (été).csv` or `out=1.10`."""
    key, equals, text = override.partition("=")
    try:
        value = OverridesParser.create().parse_override(override).value()
        is_text = key in _PATH_KEYS and isinstance(value, int | float)
    except HydraException:
        is_text = bool(equals) and not text.startswith(("[", "{", "'", '"'))
    return f"{key}={quoted(text)}" if is_text else override


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _compose(name: str, overrides: list[str]) -> DictConfig:
    with initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
        return compose(name, overrides)


@cache
def _defaults(name: str) -> Config:
    return cast(Config, OmegaConf.to_container(_compose(name, [])))


def _check_kinds(config: Config, defaults: Config, prefix: str = "") -> None:
    """No key is gone, and groups, lists and switches are still that: `overwrite=no` is not true."""
    for key in ["_target_"] if "_target_" in defaults else defaults:  # a class checks its own
        if key not in config:
            raise UserError(f"The setting {prefix}{key} cannot be removed.")
        value, kind = config[key], type(defaults[key])
        if kind in _KINDS and not isinstance(value, kind):
            raise UserError(f"{prefix}{key} is {value!r}; it must be {_KINDS[kind]}.")
        if prefix + key in _PATH_KEYS and not (value is None and defaults[key] is None):
            _check_path(prefix + key, value)
        if kind is dict:
            _check_kinds(value, defaults[key], f"{prefix}{key}.")


def _check_path(key: str, value: object) -> None:
    if not (value and isinstance(value, str)):
        raise UserError(f"{key} is {value!r}; it must be a path.")
    try:
        Path(value).expanduser()
    except RuntimeError as error:
        raise UserError(f"{key}={value} names no user's home. Write ./{value}.") from error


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
