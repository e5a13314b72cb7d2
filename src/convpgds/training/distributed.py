"""Several processes: each counts its own documents, and all apply one identical update."""

import os
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import torch
import torch.distributed as dist
from filelock import FileLock
from pytorch_lightning.plugins.environments import (
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from pytorch_lightning.strategies import DDPStrategy

from convpgds.inference.local import Statistics
from convpgds.io.storage import cache_folder


class CountExchangingDDP(DDPStrategy):
    """DDP for the gradients alone. Broadcasting buffers would send all of D in every step."""

    def __init__(self) -> None:
        super().__init__(broadcast_buffers=False)

    def _setup_model(self, model: torch.nn.Module) -> Any:
        # The start comes from an SVD and k-means, whose last digits vary with threads and CPUs.
        for tensor in model.state_dict().values():
            dist.broadcast(tensor, 0)
        if any(parameter.requires_grad for parameter in model.parameters()):
            return super()._setup_model(model)
        return model  # a sampler has no gradients, which DDP refuses

    def _register_ddp_hooks(self) -> None:
        if isinstance(self.model, torch.nn.parallel.DistributedDataParallel):
            super()._register_ddp_hooks()


def cluster_of(several: bool) -> Any:
    """Lightning takes any SLURM job's tasks for its own processes, even outside `srun`."""
    if several and TorchElasticEnvironment.detect():
        return TorchElasticEnvironment()
    if several and "SLURM_STEP_ID" in os.environ and os.environ.get("SLURM_NTASKS", "1") != "1":
        return SLURMEnvironment(auto_requeue=False)  # its requeued checkpoints would be loaded
    cluster = LightningEnvironment()
    cluster.set_global_rank(cluster.local_rank() if several else 0)  # and not the task's number
    return cluster


def is_first_process() -> bool:
    cluster = cluster_of(several=True)
    return cluster.node_rank() == cluster.local_rank() == 0


def in_turn() -> AbstractContextManager[Any]:
    """Processes that share a cache go one at a time, so that only the first prepares the data."""
    with suppress(OSError):  # preparing will say what is wrong with the cache
        cache_folder().mkdir(parents=True, exist_ok=True)
        return FileLock(cache_folder() / "preparing.lock").acquire()
    return nullcontext()


def exchange(own: Statistics) -> Statistics:
    """The statistics of all processes together, the same on each."""
    if not dist.is_initialized() or dist.get_world_size() == 1:
        return own
    sizes = own.cells.new_zeros(dist.get_world_size())
    sizes[dist.get_rank()] = len(own.cells)
    totals = torch.cat([part.flatten().double() for part in (sizes, *own[1:])])
    dist.all_reduce(totals)
    sizes, *parts = totals.split([len(sizes), *(part.numel() for part in own[1:])])

    lengths = sizes.long().tolist()
    padded = own.cells.new_zeros(max(lengths), dtype=torch.int32)  # D has under 2^31 entries
    padded[: len(own.cells)] = own.cells
    gathered = [torch.empty_like(padded) for _ in lengths]
    dist.all_gather(gathered, padded)
    cells = torch.cat([each[:length] for each, length in zip(gathered, lengths, strict=True)])
    summed = (part.view(like.shape).to(like) for part, like in zip(parts, own[1:], strict=True))
    return Statistics(cells.long(), *summed)
