"""LEGACY: `configs/tucker.yaml` as a class of settings."""

from copy import deepcopy
from dataclasses import field, make_dataclass
from functools import partial
from typing import Any

import yaml

from convpgds.config import CONFIG_FOLDER
from convpgds.schema import Command

_TEXT = (CONFIG_FOLDER / "tucker.yaml").read_text("utf-8")
_DEFAULTS = yaml.safe_load(_TEXT)
_FIELDS = [(k, Any, field(default_factory=partial(deepcopy, v))) for k, v in _DEFAULTS.items()]
Tucker = make_dataclass(
    "Tucker",
    _FIELDS,
    bases=(Command,),
    namespace={"MULTIRUN": True, "__doc__": _TEXT},
    frozen=True,
    kw_only=True,
)
