"""Hydra's part: overrides in, typed settings out."""

import logging
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from convpgds.config.presets import CONFIG_FOLDER
from convpgds.config.schema import Command, Config, keys_of, kinds_of, leaves_of
from convpgds.errors import UserError
from convpgds.io.storage import atomic

Settings = TypeVar("Settings", bound=Command)

_HINT = "(--help lists the settings)"
_ONE_AT_A_TIME = threading.RLock()  # Hydra's parsers and its store are shared by all threads


def load_settings(kind: type[Settings], overrides: Sequence[str] = ()) -> Settings:
    """The defaults of `kind`, under its presets, under Hydra's overrides."""
    with _ONE_AT_A_TIME:
        return to_settings(kind, compose(kind, overrides), overrides)


def compose(kind: type[Command], overrides: Sequence[str]) -> DictConfig:
    """Hydra's `compose` needs its one global instance, which the caller's program may be using."""
    with _ONE_AT_A_TIME, explained():
        setup_globals()
        loader = ConfigLoaderImpl(create_config_search_path(str(CONFIG_FOLDER)))
        typed = [as_typed(kind, override) for override in overrides]
        return loader.load_configuration(register(kind, overrides), typed, RunMode.RUN, False)


def register(kind: type[Command], overrides: Sequence[str], **others: Any) -> str:
    """Store the defaults as a primary config, under a name that no other program's will have."""
    groups = kind.GROUPS.copy()
    if groups.get("data") == "demo" and "data.path" in overridden_keys(overrides):
        groups["data"] = "file"
    choices = [{group: option} for group, option in groups.items()] + others.pop("defaults", [])
    name = f"convpgds_{kind.__name__}"
    node = {"defaults": ["_self_", *choices], **kind.defaults(overridden_keys(overrides)), **others}
    ConfigStore.instance().store(name, node)
    return name


def to_settings(kind: type[Settings], composed: DictConfig, overrides: Sequence[str]) -> Settings:
    with explained():
        own = OmegaConf.masked_copy(composed, [key for key in composed if key != "hydra"])  # type: ignore[misc]
        if missing := sorted(OmegaConf.missing_keys(own)):
            raise UserError(f"Give {' and '.join(f'{key}=...' for key in missing)} {_HINT}")
        config = cast(Config, OmegaConf.to_container(own, resolve=True))
    settings = kind.from_config(config, overridden_keys(overrides))
    for name in settings.extra:
        if name in config and name != "optimized_metric":
            logging.getLogger(__name__).warning(f"{name} is not a setting, and has no effect.")
    return settings


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        cause = re.split(
            "Config search path|To append|See http", str(error) or str(error.__cause__)
        )
        raise UserError(f"Bad override: {' '.join(cause[0].split())} {_HINT}") from error


def as_typed(kind: type[Command], override: str, sweeping: bool = False) -> str:
    """Quote the value of a setting that takes text, so that Hydra neither refuses nor reads it."""
    key, equals, text = override.partition("=")
    if key in kind.GROUPS and text == "null":  # Hydra would raise a bare ValueError
        raise UserError(f"Bad override: {key} names a group, so give an option {_HINT}")
    hint = dict(leaves_of(kind)).get(key.lstrip("+"))
    if not equals or hint is None:
        return override
    kinds, inside = kinds_of(hint), kinds_of(hint, inside=True)
    if str in inside and re.fullmatch(r"\[[^][\\'\"]+]", text):
        items = (_literal(kind, item.strip(), inside, False) for item in text[1:-1].split(","))
        return f"{key}=[{','.join(items)}]"
    kinds |= inside  # one item may stand for a list
    return f"{key}={_literal(kind, text, kinds, sweeping)}" if kinds & {str, Path} else override


def _literal(kind: type[Command], text: str, kinds: set[Any], sweeping: bool) -> str:
    """Hydra still reads its quotes and escapes, and a null, number or list where one is allowed."""
    try:
        parsed = OverridesParser.create().parse_override(f"key={text}")
    except HydraException:
        pass
    else:
        is_sweep = parsed.is_sweep_override()
        value = text if is_sweep else parsed.value()
        if sweeping if is_sweep else value is None or type(value) in kinds - {str}:
            return text
        if text.startswith(("'", '"')) or ("\\" in text and "\\\\" not in text):
            text = str(value)

    def escaped(match: re.Match[str]) -> str:
        """`${seed}` and `${oc.env:HOME}` interpolate, and `${usd}` is text."""
        is_known = match[1].partition(".")[0] in keys_of(kind) or OmegaConf.has_resolver(match[1])
        return match[0] if is_known or match[1] in ("now", "hydra") else f"\\{match[0]}"

    return quoted(re.sub(r"(?<!\\)\$\{([\w.]*)", escaped, text))


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def overridden_keys(overrides: Sequence[str]) -> list[str]:
    """The key or group that each override names, such as `data` or `model.filters`."""
    return [override.partition("=")[0].lstrip("+~") for override in overrides]


def save_config(path: Path, config: Config) -> None:
    with atomic(path) as partial:
        partial.write_text(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), "utf-8")
