"""Replaying work from CUDA graphs, which spares the host each of its launches."""

import gc
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, cuda
from torch.utils._pytree import tree_flatten, tree_map_only

from convpgds.kernels.cuda import driver


@dataclass
class _Captured:
    inputs: list[Any]
    graph: Any = None
    outputs: Any = None


class Graphs:
    """A graph of one function for each shape of its arguments.

    A replay runs none of the function's Python. So all that changes between calls must be in
    tensors: those among the arguments, or others that stay at their addresses.
    """

    def __init__(self, device: torch.device) -> None:
        gc.collect()  # freeing an earlier run's graph would spoil a capture
        self.device, (self.stream, self.branch) = device, driver.gpu_of(device).graph_streams
        self.pool = cuda.graph_pool_handle()
        self.by_shape: dict[Hashable, _Captured] = {}

    def run(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """`work(*arguments)`. The next call overwrites the result, as the graphs share memory."""
        leaves, structure = tree_flatten(arguments)
        shape = tuple(leaf.shape if isinstance(leaf, Tensor) else leaf for leaf in leaves)
        if shape not in self.by_shape:
            self.by_shape[shape] = _Captured(tree_map_only(Tensor, torch.empty_like, leaves))
            return self._rehearse(work, arguments)
        captured = self.by_shape[shape]
        for fixed, leaf in zip(captured.inputs, leaves, strict=True):
            if isinstance(leaf, Tensor):
                fixed.copy_(leaf)
        if captured.graph is None:
            graph = cuda.CUDAGraph()
            with cuda.graph(graph, pool=self.pool, stream=self.stream):
                captured.outputs = work(*structure.unflatten(captured.inputs))
            captured.graph = graph
        captured.graph.replay()
        return captured.outputs

    @contextmanager
    def beside(self, work: Callable[[], Any]) -> Iterator[Any]:
        """Yield `work()`, which the GPU does at the same time as the block.

        Neither may write or free a tensor that the other uses.
        """
        current = cuda.current_stream(self.device)
        self.branch.wait_stream(current)
        with cuda.stream(self.branch):
            outputs = work()
        try:
            yield outputs
        finally:
            current.wait_stream(self.branch)

    def _rehearse(self, work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """A shape's first call is plain, so that what is set up once stays out of its graph."""
        current = cuda.current_stream(self.device)
        self.stream.wait_stream(current)
        with cuda.stream(self.stream):
            outputs = work(*arguments)
        current.wait_stream(self.stream)
        return outputs
