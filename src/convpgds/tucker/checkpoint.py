"""A fit in progress, and its stored form. The file holds the data too, so it suffices alone.

Version 2 added the negative binomial and depths, and version 3 the order of times, the reason
for the likelihood and a chain's rival starts.
`Fit.__post_init__` migrates files and pickles alike. Pickles name `Fit`,
`Chain`, `State`, `Prior` and `CountTensor` by their modules, so those classes stay where they are.
"""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from convpgds.errors import UserError
from convpgds.io.staging import complete_around
from convpgds.io.storage import load_versioned, save_versioned
from convpgds.tucker.chain import Chain
from convpgds.tucker.matching import Matched, match_chains
from convpgds.tucker.model import Prior, State
from convpgds.tucker.settings import DataSettings, FitSettings
from convpgds.tucker.tensor import CountTensor
from convpgds.tucker.times import time_positions

_FORMAT, _VERSION = "convpgds Tucker checkpoint", 3


@dataclass
class Fit:
    settings: FitSettings
    tensor: CountTensor  # for training: the held-out cells are missing from it
    heldout_cells: np.ndarray  # [n, modes]
    heldout_counts: np.ndarray  # [n]
    prior: Prior
    chains: list[Chain]
    source: DataSettings = field(default_factory=DataSettings)  # how the command read the data
    reason: str = ""  # why `auto` chose the likelihood in `settings`

    def __post_init__(self) -> None:
        """Files, and pickles of version 1, hold the settings as dictionaries."""
        if isinstance(self.settings, dict):
            self.settings.setdefault("likelihood", "poisson")
            self.settings = FitSettings(**self.settings)
        if isinstance(self.source, dict):
            self.source = DataSettings(**self.source)
        if self.tensor.time is not None and self.tensor.times is None:
            self.tensor = _with_times(self.tensor, self.tensor.time)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def done(self) -> int:
        """The sweeps that every chain has made, warm-up included."""
        return min(len(chain.trace) for chain in self.chains)

    def describe_likelihood(self) -> str:
        name = "Poisson" if self.prior.dispersed is None else "negative binomial"
        return f"The likelihood is {name}. {self.reason}".strip()

    def draws(self) -> list[State]:
        """Of all chains, each in its own numbering."""
        if not all(chain.draws for chain in self.chains):
            raise UserError("This fit stopped during warm-up and has no draws yet; resume it.")
        return [draw for chain in self.chains for draw in chain.draws]

    def sampled_traces(self) -> np.ndarray:
        """[chains, sweeps after warm-up, traced]."""
        self.draws()
        return np.array([chain.trace[self.settings.warmup : self.done] for chain in self.chains])

    def best_chain(self) -> int:
        return int(self.sampled_traces()[..., 0].mean(axis=1).argmax())

    def matched(self) -> Matched:
        return match_chains([chain.draws for chain in self.chains], self.best_chain())

    def in_counts(self, state: State) -> State:
        """A state whose rates are the expected counts of a usual subject at the usual depth."""
        mode = self.prior.dispersed
        return state if mode is None or state.odds is None else state.scaled(mode, state.odds)


def save_fit(path: Path, fit: Fit) -> None:
    import torch

    content = _converted(asdict(fit), np.ndarray, torch.tensor)
    save_versioned(path, _FORMAT, _VERSION, {"fit": content})


def load_fit(path: Path) -> Fit:
    import torch

    complete_around(path)
    content = load_versioned(path, _FORMAT, _VERSION)["fit"]
    content = _converted(content, torch.Tensor, torch.Tensor.numpy)
    content["tensor"], content["prior"] = (
        CountTensor(**content["tensor"]),
        Prior(**content["prior"]),
    )
    content["chains"] = [_chain(**each) for each in content["chains"]]
    return Fit(**content)


def _chain(key: int, state: Any, draws: Any, trace: Any, rivals: Any = ()) -> Chain:
    kept = [State(**draw) for draw in draws]
    return Chain(key, State(**state), kept, trace, [_chain(**rival) for rival in rivals])


def _with_times(tensor: CountTensor, time: str) -> CountTensor:
    """Before version 3, times that show no order were taken as they came."""
    labels = tensor.labels[time]
    try:
        return replace(tensor, times=time_positions(time, labels, None))
    except UserError:
        doubt = f"{time!r} is taken in the file's order. For another, refit with data.time_order."
        times = np.arange(len(labels), dtype=float)
        return replace(tensor, times=times, warnings=[*tensor.warnings, doubt])


def _converted(value: Any, kind: type, convert: Any) -> Any:
    """`value` with every array of type `kind` converted, and no NumPy scalar left in it."""
    if isinstance(value, dict):
        return {key: _converted(item, kind, convert) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_converted(item, kind, convert) for item in value)
    if isinstance(value, np.generic):
        return value.item()
    return convert(value) if isinstance(value, kind) else value
