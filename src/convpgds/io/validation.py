"""Settings that check themselves. A field's type says what it allows, and pydantic checks it."""

import os
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar, get_type_hints

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from convpgds.errors import UserError

Item = TypeVar("Item")

_IN_OUR_WORDS = {
    "bool_type": "be true or false",
    "dict_type": "be a group of settings",
    "float_type": "be a number",
    "int_type": "be a whole number",
    "is_instance_of": "be a path",
    "string_too_short": "not be empty",
    "string_type": "be text",
    "tuple_type": "be a list, such as [a,b]",
}


class Checked:
    """The base of a frozen dataclass of settings. Its own `__post_init__` relates the fields."""

    PREFIX: ClassVar[str] = ""  # of its keys, such as `model.`

    def __post_init__(self) -> None:
        for name, hint in _types_of(type(self)).items():  # type: ignore[arg-type]
            object.__setattr__(self, name, checked(self.PREFIX + name, getattr(self, name), hint))


def checked(key: str, value: Any, hint: Any) -> Any:
    """`value` as a `hint`, or an error that names the key, the value and what is allowed."""
    value = _without_numpy(value)
    try:
        return _adapter(hint).validate_python(value)
    except ValidationError as error:
        musts = (_IN_OUR_WORDS.get(each["type"], each["msg"]) for each in error.errors())
        musts = (each.removeprefix("Input should ").removeprefix("Value error, ") for each in musts)
        allowed = " or ".join(dict.fromkeys(musts)).replace(" or be ", " or ")
        raise UserError(f"{key} is {_as_text(value, os.PathLike)!r}; it must {allowed}.") from None


@cache
def _types_of(kind: type) -> dict[str, Any]:
    """Without the groups, which have checked themselves."""
    hints = get_type_hints(kind, include_extras=True)
    return {f.name: hints[f.name] for f in fields(kind) if not is_dataclass(hints[f.name])}


@cache
def _adapter(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(hint, config={"strict": True, "allow_inf_nan": False})


def _without_numpy(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_without_numpy, value))
    return value.tolist() if hasattr(value, "tolist") else value


def _as_text(value: Any, kinds: Any = os.PathLike | int | float) -> Any:
    return str(value) if isinstance(value, kinds) and not isinstance(value, bool) else value


def _expanded(value: Any) -> Any:
    """As in a shell, a `~` that names no home is part of the name."""
    if not isinstance(text := _as_text(value), str):
        return value
    text = os.path.expanduser(text)  # noqa: PTH111 (Path's raises for an unknown user)
    return str(Path(text).absolute()) if str(Path(text)).startswith("~") else text


def _as_path(value: Any) -> Any:
    return Path(text) if (text := _expanded(value)) and isinstance(text, str) else value


def _as_tuple(value: Any) -> Any:
    """One item may stand for a list of one, and null for an empty one."""
    if isinstance(_as_text(value), str):
        return (value,)
    is_list = isinstance(value, Iterable | None) and not isinstance(value, dict)
    return tuple(value or ()) if is_list else value


def as_names(value: Any) -> Any:
    """YAML and Hydra read some words of a list as numbers, or as null."""
    items = _as_tuple(value)
    return tuple("null" if x is None else str(x) for x in items) if type(items) is tuple else value


def ending(*suffixes: str) -> AfterValidator:
    def check(path: Path) -> Path:
        if path.suffix.lower() not in suffixes:
            raise ValueError(f"end in {' or '.join(suffixes)}")
        return path

    return AfterValidator(check)


Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Flag = Annotated[bool, Field(strict=False)]  # 0 and 1 too, which stored files may hold
Text = Annotated[str, BeforeValidator(_as_text)]  # YAML reads `2024` as a number
Filled = Annotated[str, Field(min_length=1), BeforeValidator(_as_text)]
PathText = Annotated[str, Field(min_length=1), BeforeValidator(_expanded)]
Place = Annotated[Path, BeforeValidator(_as_path)]
Many = Annotated[tuple[Item, ...], BeforeValidator(_as_tuple)]
Names = Annotated[tuple[str, ...], BeforeValidator(as_names)]
