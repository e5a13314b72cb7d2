"""A run as the user asks for it. What is left open here, the `Plan` decides."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal, Self

from convpgds.config.presets import preset
from convpgds.config.run import RunSettings
from convpgds.config.schema import Command, Config, flatten, overlaid, to_plain
from convpgds.errors import UserError
from convpgds.io.validation import Checked
from convpgds.model.settings import ModelSettings, Themes


@dataclass(frozen=True)
class ModelRequest(ModelSettings):
    themes: Themes | Literal["auto"] = 0  # type: ignore[assignment]
    subthemes: Themes | Literal["auto"] = "auto"  # type: ignore[assignment]

    def __post_init__(self) -> None:
        """Whether the filters have room for the themes is known only when both are decided."""
        Checked.__post_init__(self)


@dataclass(frozen=True, kw_only=True)
class Request(RunSettings, Command):
    GROUPS: ClassVar = {
        "data": "demo",
        "model": "bi_conv_pgds",
        "inference": "hybrid",
        "loss": "semi_supervised",
        "encoder": "conv_recurrent",
        "head": "attention",
        "trainer": "auto",
        "evaluation": "default",
        "experiment": None,
    }
    MULTIRUN: ClassVar = True
    COMMAND: ClassVar = "train"

    model: ModelRequest = field(default_factory=ModelRequest)

    @classmethod
    def presets(cls, given: Sequence[str]) -> list[str]:
        """The files of `configs/` that change this command's defaults."""
        return []

    @classmethod
    def defaults(cls, given: Sequence[str]) -> Config:
        return overlaid(super().defaults(given), *map(preset, cls.presets(given)))

    @classmethod
    def from_config(cls, config: Config, given: Sequence[str]) -> Self:
        request = super().from_config(config, given)
        if request.data.name == "demo" and request.data.path and "data" not in given:
            raise UserError("An experiment that gives data.path needs `override /data: file`.")
        return request

    @property
    def design(self) -> tuple[str, ...]:
        """Which of data.weight and data.cluster the command allows for."""
        return ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self.data.check_design(self.design)

    def chose(self, *keys: str) -> bool:
        """Whether the user named any of these keys, or chose an option that moves it."""
        return not self._chosen.isdisjoint(keys)

    @property
    def chose_method(self) -> bool:
        return self.chose("inference", "inference.method")

    @cached_property
    def _chosen(self) -> set[str]:
        usual, own = flatten(self.defaults(self.given)), flatten(to_plain(self))
        return {*self.given, *(key for key in usual if own.get(key) != usual[key])}
