"""A stand-in for a GPU's separate memory: CPU tensors that are refused wherever a GPU's would be.

A tensor is on `DEVICE` if its storage was made or moved there, or computed from one that was.
"""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE, HOST = torch.device("cpu", 1), torch.device("cpu")
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}
TAKE_HOST_ARGUMENTS = {"__getitem__", "__setitem__"}  # though not the other way round


class WrongDevice(RuntimeError):
    pass


class SeparateMemory(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        own, tensors = bool(args) and _on_device(args[0]), _tensors_in((args, kwargs))
        if own and name in ("numpy", "__array__"):
            raise WrongDevice("NumPy cannot read a tensor on the device")
        if own and function == Tensor.device.__get__:
            return DEVICE
        if name in ("to", "cpu"):
            return _move(*args, **kwargs) if name == "to" else _move(args[0], HOST)
        if name in MAY_MIX:
            return function(*args, **kwargs)
        there = any(map(_on_device, tensors))
        here = any(each.ndim and not _on_device(each) for each in tensors)
        if there and here and not (own and name in TAKE_HOST_ARGUMENTS):
            raise WrongDevice(f"{name} got tensors on the host and on the device")
        there = kwargs["device"] == DEVICE if kwargs.get("device") else there
        return _placed(function(*args, **kwargs), there)


def _tensors_in(values):
    return [value for value in tree_leaves(values) if isinstance(value, Tensor)]


def _storage_of(tensor):
    return (tensor._values() if tensor.is_sparse else tensor).untyped_storage()


def _on_device(value):
    return isinstance(value, Tensor) and hasattr(_storage_of(value), "on_device")


def _placed(values, on_device):
    for tensor in _tensors_in(values) if on_device else ():
        _storage_of(tensor).on_device = True
    return values


def _move(tensor, *args, copy=False, **kwargs):
    device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
    there = device == DEVICE or _on_device(args[0] if args else None)
    there = _on_device(tensor) if device is None else there
    return _placed(
        tensor.to(dtype or tensor.dtype, copy=copy or there != _on_device(tensor)), there
    )
