"""Phrase-level topics with bi-conv-PGDS, and sparse Poisson Tucker decomposition."""

from importlib import import_module
from typing import Any

from convpgds.errors import UserError

__version__ = "0.1.0"
__all__ = ["ConvPGDS", "HurdleTucker", "UserError"]

# Imported on first use, so that `convpgds --help` does not wait for torch.
_ESTIMATORS = {"ConvPGDS": "convpgds.estimator", "HurdleTucker": "convpgds.tucker.estimator"}


def __getattr__(name: str) -> Any:
    if name not in _ESTIMATORS:
        raise AttributeError(f"module 'convpgds' has no attribute {name!r}")
    return getattr(import_module(_ESTIMATORS[name]), name)
