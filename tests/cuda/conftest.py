import sys
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace

import pytest
import torch
from pytorch_lightning.strategies import SingleDeviceStrategy

from convpgds import kernels
from convpgds.errors import UserError
from convpgds.fitted import checkpoint
from convpgds.kernels.cuda import backend, driver, graphs, program
from tests.cuda.driver_double import DriverDouble
from tests.cuda.emulator import Emulator
from tests.cuda.graph_double import CudaDouble
from tests.cuda.memory_double import DEVICE, SeparateMemory


@pytest.fixture(scope="session")
def compiled():
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    try:
        nvrtc.nvrtcVersion()
    except RuntimeError as error:
        pytest.skip(f"NVRTC does not load: {error}")
    return program.compile_for("sm_90")


@pytest.fixture(scope="session")
def emulator():
    return Emulator(program.main_source(), program.signatures(), program.FOLDER)


@pytest.fixture
def emulated_cuda(monkeypatch, emulator, compiled):
    """Let the CUDA backend run on CPU tensors, and yield the stand-in for its driver.

    `load_kernels` then gives that backend for `cuda` and `auto`, and the Numba one for `cpu`.
    """
    double, real_loader = DriverDouble(emulator), kernels.load_kernels
    monkeypatch.setitem(sys.modules, "pycuda", SimpleNamespace(driver=double))
    monkeypatch.setattr(driver, "DEVICE_TYPE", "cpu")
    monkeypatch.setattr(driver, "gpu_of", cache(driver.Gpu))
    monkeypatch.setattr(driver, "cuda", CudaDouble(double))
    monkeypatch.setattr(graphs, "cuda", driver.cuda)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)  # so that shortcuts for a CPU are not taken

    def load_kernels(backend="auto", device="cpu"):
        return real_loader(backend, "cuda" if backend in ("auto", "cuda") else device)

    _replace_everywhere(real_loader, load_kernels)
    yield double
    _replace_everywhere(load_kernels, real_loader)
    assert not any(double.depths.values()), "a context was left pushed"


def _replace_everywhere(old, new):
    for name, module in list(sys.modules.items()):
        if name.startswith(("convpgds", "tests")) and vars(module).get(old.__name__) is old:
            setattr(module, old.__name__, new)


@pytest.fixture
def separate_memory(emulated_cuda, monkeypatch):
    """On the emulator, put models where a GPU would have them: out of the host's reach."""
    real_opener = checkpoint.to_predictor

    def to_predictor(content, settings=None, backend="cpu", device="cpu", source=None):
        device = device if backend == "cpu" else DEVICE
        return real_opener(content, settings, backend, device, source)

    monkeypatch.setattr(SingleDeviceStrategy, "root_device", property(lambda _: DEVICE))
    never = property(lambda _: False, lambda *_: None)  # so that Adam takes its masked step
    monkeypatch.setattr(torch.nn.Embedding, "sparse", never, raising=False)
    _replace_everywhere(real_opener, to_predictor)
    with SeparateMemory():
        yield
    _replace_everywhere(to_predictor, real_opener)


@pytest.fixture
def gpu():
    try:
        backend.check_available()
    except UserError as error:
        pytest.skip(str(error))
    return torch.device("cuda")


@pytest.fixture
def no_synchronisation(gpu):
    """A context in which torch raises an error if the host waits for the GPU."""

    @contextmanager
    def context():
        torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode("default")

    return context


@pytest.fixture(params=["emulated", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    """Where the CUDA backend's tensors go. `torch.empty` gives NaN, so unwritten outputs show."""
    on_gpu = request.param == "gpu"
    request.getfixturevalue("gpu" if on_gpu else "emulated_cuda")
    torch.set_deterministic_debug_mode("default" if on_gpu else "warn")
    yield torch.device("cuda" if on_gpu else "cpu")
    torch.set_deterministic_debug_mode("default")
