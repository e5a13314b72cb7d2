"""Compiling the sampler's CPU kernels in a second process, while a first run reads and plans."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, Popen

import torch
from filelock import FileLock

from convpgds.inference import gibbs
from convpgds.inference.local import LocalSampler
from convpgds.inference.settings import InferenceSettings
from convpgds.io import progress
from convpgds.io.storage import cache_folder
from convpgds.io.subprocesses import without_working_folder
from convpgds.kernels import load_kernels
from convpgds.kernels.batch import Batch
from convpgds.kernels.cpu.jit import is_compiled
from convpgds.model.settings import ModelSettings
from convpgds.model.state import Globals

COMPILING = "Compiling kernels, once for this machine"
PATIENCE = 120.0  # seconds; the lock may be that of a run that someone has suspended


@contextmanager
def compiling_early() -> Iterator[None]:
    """Fill the cache during the block. What is left undone is compiled on its first use."""
    if is_compiled():
        yield
        return
    with without_working_folder():
        command = [sys.executable, "-m", __name__]
        compiler = Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
    with compiler:
        try:
            yield
        finally:
            compiler.terminate()


def wait_for_compiler() -> None:
    with progress.stage(COMPILING), suppress(OSError), _lock():  # else it compiles for itself
        pass


def _lock() -> FileLock:
    return FileLock(cache_folder() / "compiling.lock", timeout=PATIENCE)


def use_kernels() -> None:
    """Two iterations of Gibbs on one short sentence. No kernel's types depend on its sizes."""
    model = Globals(ModelSettings(filters=3, themes=2, background=1), n_words=3)
    batch = Batch.of_text(*map(torch.tensor, ([1, 2], [0, 2], [0, 1], [0])))
    sampler, chunks = LocalSampler(load_kernels("cpu"), model), list[gibbs.Chunk]()
    for key in range(2):
        gibbs.iterate(sampler, InferenceSettings("gibbs"), [batch], chunks, key, torch.ones(1, 2))


if __name__ == "__main__":
    with _lock():
        use_kernels()
