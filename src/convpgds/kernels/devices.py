"""Where a model runs, and with which kernels."""

import logging
from functools import cache
from importlib import import_module

import torch

from convpgds.errors import UserError, check_choice
from convpgds.kernels import BACKENDS

_DEVICES = {"cpu": "cpu", "gpu": "cuda", "cuda": "cuda"}


def choose_device(backend: str, accelerator: str = "auto") -> str:
    """`cpu` or `cuda`, refusing at once what this machine cannot do."""
    check_choice("backend", backend, BACKENDS)
    devices = {_DEVICES[name] for name in (backend, accelerator) if name in _DEVICES}
    if "cuda" in devices and not torch.cuda.is_available():
        cause = "backend=cuda" if backend == "cuda" else f"trainer.accelerator={accelerator}"
        raise UserError(f"{cause} needs an NVIDIA GPU, and torch finds none. Use backend=cpu.")
    if len(devices) > 1:
        raise UserError(f"backend={backend} cannot run with trainer.accelerator={accelerator}.")
    if backend == "cuda":
        import_module("convpgds.kernels.cuda.backend").check_available()
    if devices:
        return devices.pop()
    usable = torch.cuda.is_available() and (backend == "reference" or _has_cuda_kernels("the CPU"))
    return "cuda" if usable else "cpu"


def backend_on(backend: str, device: torch.device | str) -> str:
    """A GPU that was asked for, and has no PyCUDA, gets plain PyTorch."""
    on_gpu = backend == "auto" and torch.device(device).type == "cuda"
    return "reference" if on_gpu and not _has_cuda_kernels("slow, plain PyTorch") else backend


@cache
def _has_cuda_kernels(instead: str) -> bool:
    try:
        import_module("convpgds.kernels.cuda.backend").check_available()
    except UserError as error:
        logging.getLogger(__name__).warning(
            f"Using {instead}, since the GPU's kernels cannot load ({error.__cause__ or error}). "
            "For the fast path: pip install 'convpgds[cuda]'"
        )
        return False
    return True
