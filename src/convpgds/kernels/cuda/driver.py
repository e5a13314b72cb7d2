"""Launching kernels through PyCUDA, on memory and streams that torch owns."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

import torch
from torch import Tensor, cuda

from convpgds.errors import UserError
from convpgds.kernels.cuda.program import Parameter, machine_code, signatures

DEVICE_TYPE = "cuda"
NON_BLOCKING = 1  # CUDA's flag for a stream that the default one does not wait for

Argument = Tensor | int | float | tuple["Argument", ...] | None
"""A tuple fills a struct. None, like an empty tensor, is a null pointer."""


def open_driver() -> Any:
    """`pycuda.driver`, initialised, once everything that a launch needs is known to be there."""
    if not cuda.is_available():
        raise _unavailable("PyTorch sees no GPU")
    try:
        from cuda.bindings import nvrtc
        from pycuda import driver

        nvrtc.nvrtcVersion()  # loads the library
    except (ImportError, RuntimeError) as error:
        raise _unavailable(str(error)) from error
    try:
        driver.init()
    except driver.Error as error:
        raise _unavailable(str(error)) from error
    return driver


def _unavailable(cause: str) -> UserError:
    return UserError(
        f"backend=cuda cannot run: {cause.strip().rstrip('.')}. It needs an NVIDIA GPU with its "
        "driver, and the `cuda` extra (pip install 'convpgds[cuda]'). backend=reference runs on "
        "any device without them."
    )


def launch(
    kernel: str, grid: tuple[int, ...], threads: int, *arguments: Argument, shared_bytes: int = 0
) -> None:
    """Queue a kernel in order with torch's current stream, and return without waiting."""
    parameters, values = signatures()[kernel], _flatten(arguments, [])
    device = next(value.device for value in values if isinstance(value, Tensor))
    pairs = zip(parameters, values, strict=True)
    packed = [_check(kernel, device, parameter, value) for parameter, value in pairs]
    if all(grid):  # CUDA refuses an empty grid
        gpu_of(device).run(kernel, grid, threads, packed, shared_bytes)


def _flatten(arguments: tuple[Argument, ...], values: list[Argument]) -> list[Argument]:
    for argument in arguments:
        if isinstance(argument, tuple):
            _flatten(argument, values)
        else:
            values.append(argument)
    return values


def _check(kernel: str, device: torch.device, parameter: Parameter, value: Any) -> int | float:
    """The number that PyCUDA packs for `value`. It checks nothing itself."""
    if parameter.dtype is None:
        if isinstance(value, Tensor):  # reading it would wait for the GPU
            raise ValueError(f"{kernel}: {parameter.name} must be a number, not a tensor.")
        return float(value) if parameter.code in "fd" else int(value)
    if value is None:
        return 0
    if value.device != device or device.type != DEVICE_TYPE:
        fault = f"is on {value.device}; all tensors must be on one GPU"
    elif value.dtype != parameter.dtype:
        fault = f"is {value.dtype}; it must be {parameter.dtype}"
    elif not value.is_contiguous():
        fault = "must be contiguous"
    else:
        return value.data_ptr() if value.numel() else 0
    raise ValueError(f"{kernel}: {parameter.name} {fault}.")


class Gpu:
    """One device's primary context, which torch uses too, with the kernels loaded into it."""

    def __init__(self, device: torch.device) -> None:
        driver = open_driver()
        card = driver.Device(device.index)
        cubin = machine_code("sm_{}{}".format(*card.compute_capability()))
        self.device, self.context = device, card.retain_primary_context()
        with self._current():
            self.module = driver.module_from_buffer(cubin)
            self.functions = {
                name: self.module.get_function(name).prepare([each.code for each in parameters])
                for name, parameters in signatures().items()
            }
            self.side_stream = driver.Stream()
        self.streams: dict[int, Any] = {0: None}  # those that PyCUDA takes, by their handles

    @cached_property
    def graph_streams(self) -> list[Any]:
        """Two streams of torch's on which a CUDA graph can capture our launches."""
        with self._current():
            streams = [open_driver().Stream(NON_BLOCKING) for _ in range(2)]
        self.streams |= {stream.handle: stream for stream in streams}
        return [cuda.ExternalStream(stream.handle, self.device) for stream in streams]

    def run(
        self, kernel: str, grid: tuple[int, ...], threads: int, packed: list[Any], shared_bytes: int
    ) -> None:
        with self._ordered_stream() as stream, self._current():
            self.functions[kernel].prepared_async_call(
                grid, (threads, 1, 1), stream, *packed, shared_size=shared_bytes
            )

    @contextmanager
    def _current(self) -> Iterator[None]:
        """Backward passes run on another thread, and a context left pushed aborts the process."""
        self.context.push()
        try:
            yield
        finally:
            self.context.pop()

    @contextmanager
    def _ordered_stream(self) -> Iterator[Any]:
        """PyCUDA takes the default stream or one of its own, which must then wait both ways."""
        current = cuda.current_stream(self.device)
        if current.cuda_stream in self.streams:
            yield self.streams[current.cuda_stream]
            return
        side = cuda.ExternalStream(self.side_stream.handle, self.device)
        side.wait_stream(current)
        yield self.side_stream
        current.wait_stream(side)


gpu_of = cache(Gpu)
"""Contexts are retained for the life of the process."""
