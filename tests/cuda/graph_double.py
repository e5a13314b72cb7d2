"""A stand-in for torch's CUDA graphs, on the emulator.

A capture records each operation and launch with its memory and its numbers, and a replay repeats
them and no Python. So whatever a real graph would freeze is frozen, and what it refuses is refused.
"""

from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock, patch

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

NEED_THE_HOST = {
    torch.Tag.data_dependent_output: "reads a value",
    torch.Tag.nondeterministic_seeded: "draws from a generator that nothing seeds",
}


class CaptureError(RuntimeError):
    pass


class Graph(TorchDispatchMode):
    """Shapes come only from running the work, so the capture stands for the first replay too."""

    def __init__(self):
        super().__init__()
        self.tape, self.replays = [], 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        _refuse_what_needs_the_host(operation, args, kwargs or {})
        inputs = tree_map_only(Tensor, Tensor.detach, (args, kwargs or {}))
        result = operation(*args, **(kwargs or {}))
        if not operation.is_view and torch.Tag.inplace_view not in operation.tags:
            outputs = tree_map_only(Tensor, Tensor.detach, result)
            self.tape.append(partial(_repeat, operation, *inputs, outputs))
        return result

    @torch.no_grad()
    def replay(self):
        for action in self.tape if self.replays else ():
            action()
        self.replays += 1


def _refuse_what_needs_the_host(operation, args, kwargs):
    faults = [fault for tag, fault in NEED_THE_HOST.items() if tag in operation.tags]
    name = operation.overloadpacket.__name__
    if name.startswith("index") and isinstance(args[1], list | tuple):
        sized_by_values = any(i is not None and i.dtype == torch.bool for i in args[1])
    else:
        sized_by_values = torch.Tag.dynamic_output_shape in operation.tags
    if sized_by_values and kwargs.get("output_size") is None:
        faults.append("has a size that depends on values")
    if name == "lift_fresh" and args[0].ndim:
        faults.append("copies from the host")
    if faults:
        raise CaptureError(f"{operation} {faults[0]}")


def _repeat(operation, args, kwargs, outputs):
    for fixed, new in zip(*map(tree_leaves, (outputs, operation(*args, **kwargs))), strict=True):
        if isinstance(fixed, Tensor) and fixed.data_ptr() != new.data_ptr():
            fixed.copy_(new)


class CudaDouble:
    """As much of `torch.cuda` as graphs use."""

    def __init__(self, driver):
        self.driver, self.graphs, self.current = driver, [], self.ExternalStream(0)

    def ExternalStream(self, handle, device=None):
        return SimpleNamespace(cuda_stream=handle, wait_stream=partial(self._wait, handle))

    def _wait(self, waiting, other):
        if self.is_current_stream_capturing():
            assert other.cuda_stream in self.captured, "a capture cannot wait for work outside it"
            self.captured.add(waiting)
            self.unawaited = self.unawaited - {other.cuda_stream} | {waiting}

    def is_available(self):
        return True

    def current_stream(self, device):
        return self.current

    @contextmanager
    def stream(self, stream):
        before, self.current = self.current, stream
        try:
            yield
        finally:
            self.current = before

    def graph_pool_handle(self):
        return object()

    def CUDAGraph(self):
        self.graphs.append(Graph())
        return self.graphs[-1]

    def is_current_stream_capturing(self):
        return self.driver.tape is not None

    @contextmanager
    def graph(self, graph, pool, stream):
        assert stream.cuda_stream, "the default stream cannot be captured"
        generator, self.driver.tape = torch.get_rng_state(), graph.tape
        self.captured, self.unawaited = {stream.cuda_stream}, {stream.cuda_stream}
        refuse = Mock(side_effect=CaptureError("a capture cannot copy to the host"))
        no_copies = patch.multiple(Tensor, cpu=refuse, numpy=refuse, tolist=refuse)
        try:
            with self.stream(stream), no_copies, graph:
                yield
        finally:
            self.driver.tape = None
        assert self.unawaited == {stream.cuda_stream}, "a branch must rejoin its capture"
        assert torch.equal(generator, torch.get_rng_state()), "a capture cannot seed a generator"
