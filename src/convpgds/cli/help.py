"""`convpgds COMMAND --help`: each group's options, and each key's default and comment."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import is_dataclass
from textwrap import dedent, indent
from typing import Any

import yaml
from omegaconf import OmegaConf

from convpgds.config.overrides import compose
from convpgds.config.presets import CONFIG_FOLDER
from convpgds.config.schema import Command, keys_of

_FIELD = re.compile(r"^((?:    #.*\n)*)    (\w+): .*?(  # .*)?$", re.MULTILINE)
_FOR_TOOLS = re.compile(r"  # (type: ignore|noqa).*")


def describe(kind: type[Command]) -> str:
    config = OmegaConf.to_container(compose(kind, ["data=file"] * ("data" in kind.GROUPS)))
    lines = [inspect.cleandoc(kind.__doc__ or ""), ""]
    for group, usual in kind.GROUPS.items():
        others = sorted({path.stem for path in CONFIG_FOLDER.glob(f"{group}/*.yaml")} - {usual})
        choice = f"{usual}  # or" if usual else "  # optional:"
        lines += [f"{group}={choice} {', '.join(others)}"] * bool(others)
    return "\n".join([*lines, "", *_keys(kind, config)])


def _keys(kind: Any, config: Any) -> Iterator[str]:
    classes: list[Any] = [each for each in kind.__mro__[::-1] if is_dataclass(each)]
    sources = _FOR_TOOLS.sub("", "".join(map(inspect.getsource, classes)))
    comments = {name: (a, b) for a, name, b in _FIELD.findall(sources) if a or b}
    for name, hint in keys_of(kind).items():
        above, beside = comments.get(name, ("", ""))
        yield from dedent(above).splitlines()
        if is_dataclass(hint):
            yield f"\n{name}:{beside}"
            yield from (indent(line, "  ") for line in _keys(hint, config[name]))
        elif usual := getattr(kind, "GROUPS", {}).get(name):  # a class and its arguments
            text = (CONFIG_FOLDER / name / f"{usual}.yaml").read_text("utf-8")
            yield f"\n{name}:{beside}\n{indent(text.rstrip(), '  ')}"
        else:
            shown = yaml.safe_dump([config[name]], default_flow_style=True, width=200).strip()
            yield f"{name}: {shown[1:-1]}{beside}"
