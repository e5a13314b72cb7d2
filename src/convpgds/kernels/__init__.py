"""Random draws and hot loops behind one interface, `interface.Kernels`."""

from importlib import import_module
from typing import TYPE_CHECKING

from convpgds.errors import UserError, check_choice

if TYPE_CHECKING:
    import torch

    from convpgds.kernels.interface import Kernels

BACKENDS = ("auto", "cpu", "cuda", "reference")


def load_kernels(backend: str = "auto", device: "torch.device | str" = "cpu") -> "Kernels":
    """The named backend, for tensors on `device`. `reference` runs on any device."""
    check_choice("backend", backend, BACKENDS)
    kind = str(device).partition(":")[0]
    name = kind if backend == "auto" else backend
    if name not in (kind, "reference"):
        raise UserError(f"backend={backend} cannot run on the device {device}.")
    return import_module(f"convpgds.kernels.{name}.backend")  # type: ignore[return-value]
