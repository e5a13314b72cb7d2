"""The launch code: contexts, streams, checks and messages."""

import inspect
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import torch
from torch.testing import assert_close

from convpgds.errors import UserError
from convpgds.kernels import load_kernels
from convpgds.kernels.cpu import backend as cpu
from convpgds.kernels.cuda import backend as cuda
from convpgds.kernels.cuda import driver, layout
from convpgds.kernels.interface import Kernels
from tests.cuda import cases
from tests.cuda.cases import CALLS, Shape, make_case, moved
from tests.cuda.emulator import EmulatorError


@pytest.fixture
def case():
    return make_case(Shape(2, 3, 5))


def test_the_backend_has_the_whole_interface():
    for name, declared in inspect.getmembers(Kernels, inspect.isfunction):
        if not name.startswith("_"):
            _, *parameters = inspect.signature(declared).parameters
            assert list(inspect.signature(getattr(cuda, name)).parameters) == parameters


def test_the_fixture_routes_load_kernels(emulated_cuda):
    assert load_kernels("cuda") is load_kernels("auto") is cuda
    assert load_kernels("cpu") is cpu


def test_one_context_serves_every_thread(emulated_cuda, case):
    first = cases.token_rates(cuda, case)
    with ThreadPoolExecutor(1) as pool:
        assert torch.equal(pool.submit(cases.token_rates, cuda, case).result(), first)
    assert emulated_cuda.retained == 1
    assert list(emulated_cuda.depths.values()) == [0, 0]


def test_a_failed_launch_pops_its_context(emulated_cuda):
    with pytest.raises(EmulatorError, match="bad launch"):
        driver.launch("draw_log_gamma", (1,), 2048, (None, 0), 1, *torch.ones(2, 1).double())
    assert list(emulated_cuda.depths.values()) == [0]


def test_another_stream_waits_both_ways(emulated_cuda, case):
    events = emulated_cuda.launches

    def stream(handle, device=None):
        return SimpleNamespace(
            cuda_stream=handle, wait_stream=lambda other: events.append((handle, other.cuda_stream))
        )

    driver.cuda.current_stream, driver.cuda.ExternalStream = lambda device: stream(7), stream
    cases.token_rates(cuda, case)
    side = events[1][1]
    assert events == [(side.handle, 7), ("token_rates", side), (7, side.handle)]


@pytest.mark.gpu
def test_launches_follow_work_on_another_stream(gpu, case):
    case = moved(case, gpu)
    wanted = 2 * cases.token_rates(cuda, case)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        got = cases.token_rates(cuda, case._replace(weights=2 * case.weights)).cpu()
    assert_close(got, wanted.cpu())


@pytest.mark.gpu
def test_no_kernel_waits_for_the_gpu(gpu, case, no_synchronisation):
    case = moved(case, gpu)
    with no_synchronisation():
        for call in CALLS:
            call(cuda, case)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda weights: weights.double(), "weights is torch.float64; it must be torch.float32"),
        (lambda weights: weights.mT.contiguous().mT, "weights must be contiguous"),
        (lambda weights: weights.to("meta"), "weights is on meta"),
    ],
)
def test_a_wrong_tensor_is_refused_before_the_launch(spoil, message, emulated_cuda, case):
    with pytest.raises(ValueError, match=message):
        cases.token_rates(cuda, case._replace(weights=spoil(case.weights)))
    assert not emulated_cuda.launches


def test_a_tensor_is_not_read_as_a_number(emulated_cuda, case):
    dynamics = case.dynamics._replace(concentration=torch.tensor(1.0))
    with pytest.raises(ValueError, match="tau0 must be a number"):
        cuda.posterior_rates(case.batch, dynamics, case.scales)


def test_host_memory_is_refused(case):
    with pytest.raises(ValueError, match="is on cpu; all tensors must be on one GPU"):
        cases.token_rates(cuda, case)


def test_sizes_beyond_the_limits_are_refused(case):
    with pytest.raises(UserError, match="at most 8,192; it is 9,000"):
        layout.prior_of(case.dynamics._replace(factor_weights=torch.ones(2, 9000)))
    with pytest.raises(UserError, match="width can be at most 480"):
        layout.sweep_threads(481, 1)


@pytest.mark.parametrize("missing", ["gpu", "pycuda", "driver"])
def test_whatever_is_missing_gives_one_message(missing, emulated_cuda, monkeypatch):
    def fail():
        raise emulated_cuda.Error("cuInit failed")

    cuda.check_available()
    if missing == "gpu":
        driver.cuda.is_available = lambda: False
    elif missing == "pycuda":
        monkeypatch.setitem(sys.modules, "pycuda", None)
    else:
        emulated_cuda.init = fail
    cause = {"gpu": "sees no GPU", "pycuda": "pycuda", "driver": "cuInit failed"}[missing]
    with pytest.raises(UserError, match=f"{cause}.*`cuda` extra.*backend=reference"):
        cuda.check_available()
