"""A fit in progress, and its stored form. The file holds the data too, so it suffices alone."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from convpgds.storage import load_versioned, save_versioned
from convpgds.tucker.chain import Chain
from convpgds.tucker.model import Prior, State
from convpgds.tucker.tensor import CountTensor

_FORMAT, _VERSION = "convpgds Tucker checkpoint", 1


@dataclass
class Fit:
    settings: dict[str, Any]  # the arguments of `HurdleTucker`
    tensor: CountTensor  # for training: the held-out cells are missing from it
    heldout_cells: np.ndarray  # [n, modes]
    heldout_counts: np.ndarray  # [n]
    prior: Prior
    chains: list[Chain]
    source: dict[str, Any] = field(default_factory=dict)  # the command's `data.*`, for the record


def save_fit(path: Path, fit: Fit) -> None:
    import torch

    content = _converted(asdict(fit), np.ndarray, torch.tensor)
    save_versioned(path, _FORMAT, _VERSION, {"fit": content})


def load_fit(path: Path) -> Fit:
    import torch

    content = load_versioned(path, _FORMAT, _VERSION)["fit"]
    content = _converted(content, torch.Tensor, torch.Tensor.numpy)
    content["tensor"], content["prior"] = (
        CountTensor(**content["tensor"]),
        Prior(**content["prior"]),
    )
    content["chains"] = [
        Chain(
            each["key"], State(**each["state"]), [State(**d) for d in each["draws"]], each["trace"]
        )
        for each in content["chains"]
    ]
    return Fit(**content)


def _converted(value: Any, kind: type, convert: Any) -> Any:
    """`value` with every array of type `kind` converted, and no NumPy scalar left in it."""
    if isinstance(value, dict):
        return {key: _converted(item, kind, convert) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_converted(item, kind, convert) for item in value)
    if isinstance(value, np.generic):
        return value.item()
    return convert(value) if isinstance(value, kind) else value
