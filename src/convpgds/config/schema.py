"""Settings dataclasses as configs: to and from plain data."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import MISSING, Field, dataclass, field, fields, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, ClassVar, Literal, Self, TypeVar, Union, get_args, get_origin
from typing import get_type_hints as type_hints

from convpgds.errors import UserError
from convpgds.io.validation import Checked

Config = dict[str, Any]
Settings = TypeVar("Settings")


def extra_keys() -> Any:
    """A field named `extra`, which takes the keys that were added to its group with `+`."""
    return field(default_factory=dict, metadata={"key": False})


@dataclass(frozen=True, kw_only=True)
class Command(Checked):
    """The base of a command's settings. A field is a key, and a dataclass field a group of keys.

    A field with no default must be given.
    """

    GROUPS: ClassVar[dict[str, str | None]] = {}  # folders of `configs/`, and the usual option
    MULTIRUN: ClassVar[bool] = False  # whether `out` is a folder that gets a metrics.json

    # What the overrides named, such as `data` or `model.filters`.
    given: tuple[str, ...] = field(default=(), compare=False, metadata={"key": False})
    extra: Config = extra_keys()

    @classmethod
    def defaults(cls, given: Sequence[str]) -> Config:
        """Beneath the groups' options, and the overrides that name `given`."""
        return defaults_of(cls)

    @classmethod
    def from_config(cls, config: Config, given: Sequence[str]) -> Self:
        return from_plain(cls, config, given=tuple(given))


@cache
def _keys_of(kind: Any) -> dict[str, Any]:
    hints = type_hints(kind)
    return {f.name: hints[f.name] for f in fields(kind) if f.metadata.get("key", True)}


def keys_of(kind: Any) -> dict[str, Any]:
    """The type of each key, without its range."""
    return _keys_of(kind)


def to_plain(value: Any) -> Any:
    """Dictionaries, lists and scalars, as YAML and checkpoints hold them."""
    if is_dataclass(value):
        own = {name: getattr(value, name) for name in keys_of(type(value))}
        return to_plain(own | getattr(value, "extra", {}))
    if isinstance(value, dict):
        return {name: to_plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(each) for each in value]
    return str(value) if isinstance(value, Path) else value


def defaults_of(kind: Any) -> Config:
    def default(each: Field[Any]) -> Any:
        value = each.default if each.default_factory is MISSING else each.default_factory()
        return "???" if value is MISSING else to_plain(value)

    return {each.name: default(each) for each in fields(kind) if each.name in keys_of(kind)}


def from_plain(
    kind: type[Settings], config: Any, prefix: str = "", stored: bool = False, **others: Any
) -> Settings:
    """Checked settings. A `stored` config may lack keys, or have some that no longer exist."""
    if not isinstance(config, dict):
        raise UserError(f"{prefix[:-1]} is {config!r}; it must be a group of settings.")
    keys = keys_of(kind)
    if not stored and (gone := [name for name in keys if name not in config]):
        raise UserError(f"The setting {prefix}{gone[0]} cannot be removed.")
    unknown = {name: value for name, value in config.items() if name not in keys}
    if "extra" in kind.__dataclass_fields__:  # type: ignore[attr-defined]
        others["extra"] = unknown
    elif unknown and not stored:
        raise UserError(f"There is no setting {prefix}{next(iter(unknown))}.")
    known = {name: config[name] for name in keys if name in config}
    for name in [name for name in known if is_dataclass(keys[name])]:
        known[name] = from_plain(keys[name], known[name], f"{prefix}{name}.", stored)
    return kind(**known, **others)


def kinds_of(hint: Any, inside: bool = False) -> set[Any]:
    """The types that `hint` allows, with `list` for any sequence; or those `inside` its lists."""
    kinds: set[Any] = set()
    for option in _options(hint):
        origin = get_origin(option) or option
        if origin in (list, tuple):
            kinds |= kinds_of((*get_args(option), Any)[0]) if inside else {list}
        elif not inside:
            kinds |= set(map(type, get_args(option))) if origin is Literal else {origin}
    return kinds


def _options(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def leaves_of(kind: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every key in full, such as `model.filters`, with its type."""
    for name, hint in keys_of(kind).items():
        yield from (
            leaves_of(hint, f"{prefix}{name}.") if is_dataclass(hint) else [(prefix + name, hint)]
        )


def flatten(config: Config) -> Config:
    """By full keys, such as `model.filters`."""
    groups = {name: keys for name, keys in config.items() if isinstance(keys, dict)}
    inner = {f"{name}.{key}": keys[key] for name, keys in groups.items() for key in keys}
    return {name: value for name, value in config.items() if name not in groups} | inner


def overlaid(config: Config, *layers: Config) -> Config:
    """A copy of `config`, with the values of each of `layers` at their full keys."""
    merged = deepcopy(config)
    for key, value in (item for layer in layers for item in layer.items()):
        group, _, name = key.rpartition(".")
        (merged[group] if group else merged)[name] = value
    return merged


def inherit(stored: Config, given: Config, keys: Sequence[str]) -> Config:
    """A checkpoint's config, with what the user named in `keys` taken from `given` instead."""
    merged = deepcopy(stored)
    for key in keys:
        *groups, name = key.split(".")
        source, target = given, merged
        for group in groups:
            source, target = source[group], target.setdefault(group, {})
        if name in source:
            target[name] = source[name]
    return merged
